"""From a caller's request to a thread's lasting address."""

from contextlib import suppress

from t3poll.destinations.protocol import Address
from t3poll.destinations.t3.identity import named_thread, proven_thread, suggestion
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line
from t3poll.t3.route import choose_route, connect, renew_token
from t3poll.t3.shell import read_shell, read_threads
from t3poll.t3.threads import State, includes

_WATCHED_TWICE = (
    "T3's own watcher also covers this PR in this thread, so some changes will wake it twice."
    " Call T3's unwatch_pull_request, or stop this watch."
)

_UNUSABLE = {
    State.GONE: "is unknown to T3, archived or deleted",
    State.SUBAGENT: "is a subagent's, and takes no messages",
}


def bind(thread_id: str | None, caller: Caller, pr_url: str) -> Address:
    name = named_thread(thread_id, caller)
    route = choose_route(caller)
    server = connect(route)
    server.check_access()
    thread = read_threads(server, [name])[name] if name else proven_thread(server, caller, pr_url)
    if fault := _UNUSABLE.get(thread.state):
        advice = suggestion(read_shell(server), caller, pr_url)
        raise T3pollError(f"Thread {one_line(thread.id)} {fault}. {advice}")
    address = Address(
        kind="t3",
        key=f"t3:{route.environment_id}:{thread.id}",
        name=thread.id,
        title=one_line(thread.title, 120),
        route=route.model_dump(mode="json"),
        notes=(_WATCHED_TWICE,) if includes(thread.watched_by_t3, pr_url) else (),
    )
    with suppress(T3pollError):  # The token in hand has just worked.
        renew_token(route)
    return address
