"""T3's threads, few and short enough for an agent to read."""

from typing import TypedDict

from t3poll.support.caller import Caller
from t3poll.support.text import one_line
from t3poll.t3.route import choose_route, connect
from t3poll.t3.shell import read_shell
from t3poll.t3.threads import ID_LIMIT, ThreadState

THREAD_LIMIT = 30
PULL_REQUEST_LIMIT = 5


class ThreadView(TypedDict):
    id: str
    title: str
    project: str | None
    branch: str | None
    state: str
    pullRequests: list[str]


class ThreadList(TypedDict):
    threads: list[ThreadView]
    moreThreads: int


def list_threads(caller: Caller) -> ThreadList:
    shell = read_shell(connect(choose_route(caller)))
    threads = [thread for thread in shell.threads if thread.state is not ThreadState.SUBAGENT]
    shown: list[ThreadView] = [
        {
            "id": one_line(thread.id, ID_LIMIT),
            "title": one_line(thread.title, 120),
            "project": one_line(shell.projects.get(thread.project_id, ""), 60) or None,
            "branch": one_line(thread.branch or "", 100) or None,
            "state": thread.state.value,
            "pullRequests": [one_line(url, 200) for url in thread.pull_requests[:PULL_REQUEST_LIMIT]],
        }
        for thread in threads[:THREAD_LIMIT]
    ]
    return {"threads": shown, "moreThreads": len(threads) - len(shown)}
