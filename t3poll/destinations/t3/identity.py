"""Which thread is calling. A thread is never guessed."""

from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line
from t3poll.t3.protocol2 import native_ids
from t3poll.t3.server import Server
from t3poll.t3.shell import Shell, read_shell
from t3poll.t3.threads import State, Thread, includes

ID_LIMIT = 200
SUGGESTIONS = 5

# The first two come from T3. The others come from the user, or from the entry that `setup` writes.
_MARKS = ("T3CODE_THREAD_ID", "T3_MCP_BEARER_TOKEN", "T3POLL_THREAD_ID", "T3POLL_BASE_DIR")


def is_calling(caller: Caller) -> bool:
    """Whether the caller runs under T3. Uses no network."""
    if any(variable(name, caller.environ) for name in _MARKS):
        return True
    # Codex strips the environment of its MCP servers, and protocol 1 puts no mark in Claude's.
    from t3poll.t3.processes import host_home

    return host_home(caller.environ) is not None


def named_thread(given: str | None, caller: Caller) -> str | None:
    name = (
        (given or "").strip()
        or variable("T3POLL_THREAD_ID", caller.environ)
        or variable("T3CODE_THREAD_ID", caller.environ)
    )
    if name and (len(name) > ID_LIMIT or not name.isprintable()):
        raise T3pollError(
            f"A thread id is at most {ID_LIMIT} printable characters. See `t3poll list --threads`."
        )
    return name


def proven_thread(server: Server, caller: Caller, pr_url: str) -> Thread:
    """The thread whose Codex session made this MCP call. Only protocol 2 can tell."""
    shell = read_shell(server)
    if isinstance(native := caller.meta.get("threadId"), str):
        # The caller is in the middle of a turn.
        working = (thread for thread in shell.threads if thread.active_run)
        matches = [thread for thread in working if native in native_ids(server, thread)]
        if len(matches) == 1:
            return matches[0]
    raise T3pollError(f"T3 does not say which thread is calling. {suggestion(shell, caller, pr_url)}")


def suggestion(shell: Shell, caller: Caller, pr_url: str) -> str:
    threads = [thread for thread in shell.threads if thread.state is not State.SUBAGENT]
    if not threads:
        return "T3 has no threads. Start one."
    threads.sort(
        key=lambda thread: (not includes(thread.pull_requests, pr_url), thread.state is not State.RUNNING)
    )
    likely = "; ".join(_described(thread, pr_url) for thread in threads[:SUGGESTIONS])
    how = "threadId" if caller.client else "--thread"
    more = "the list tool with threads" if caller.client else "`t3poll list --threads`"
    return f"Pass the right one as {how}. Likely: {likely}. For more, use {more}."


def _described(thread: Thread, pr_url: str) -> str:
    facts = [str(thread.state)]
    if thread.branch:
        facts.append(f"on {one_line(thread.branch, 40)}")
    if includes(thread.pull_requests, pr_url):
        facts.append("links this PR")
    title = one_line(thread.title, 50).replace('"', "'")
    return f'{one_line(thread.id, ID_LIMIT)} "{title}" ({", ".join(facts)})'
