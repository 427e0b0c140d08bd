"""From a caller's request to a thread's lasting address. A thread is never guessed."""

from contextlib import suppress

from t3poll.destinations.protocol import Address
from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line
from t3poll.t3.protocol2 import native_ids
from t3poll.t3.route import Route, choose_route, connect, renew_token
from t3poll.t3.server import T3Server
from t3poll.t3.shell import Shell, read_shell, read_threads
from t3poll.t3.threads import ID_LIMIT, Thread, ThreadState, includes

SUGGESTIONS = 5

# The first two come from T3. The others come from the user, or from the entry that `setup` writes.
_MARKS = ("T3CODE_THREAD_ID", "T3_MCP_BEARER_TOKEN", "T3POLL_THREAD_ID", "T3POLL_BASE_DIR")
_WATCHED_TWICE = (
    "T3's own watcher also covers this PR in this thread, so some changes will wake it twice."
    " Call T3's unwatch_pull_request, or stop this watch."
)

_UNUSABLE = {
    ThreadState.GONE: "is unknown to T3, archived or deleted",
    ThreadState.SUBAGENT: "is a subagent's, and takes no messages",
}


def bind(thread_id: str | None, caller: Caller, pr_url: str) -> Address:
    name = named_thread(thread_id, caller)
    route = choose_route(caller)
    server = connect(route)
    server.check_access()
    thread = read_threads(server, [name])[name] if name else proven_thread(server, route, caller, pr_url)
    if fault := _UNUSABLE.get(thread.state):
        advice = suggestion(read_shell(server), caller, pr_url)
        raise T3pollError(f"Thread {one_line(thread.id)} {fault}.", advice)
    address = Address(
        kind="t3",
        key=f"t3:{route.environment_id}:{thread.id}",
        name=thread.id,
        title=one_line(thread.title, 120),
        route=route.stored(),
        notes=(_WATCHED_TWICE,) if includes(thread.watched_by_t3, pr_url) else (),
    )
    with suppress(T3pollError):  # The token in hand has just worked.
        renew_token(route)
    return address


def is_calling(caller: Caller) -> bool:
    """Whether the caller runs under T3. Uses no network."""
    if any(variable(name, caller.environ) for name in _MARKS):
        return True
    # Codex strips the environment of its MCP servers, and protocol 1 puts no mark in Claude's.
    from t3poll.t3.descent import descent

    return (found := descent(caller.environ)) is not None and not found.is_terminal


def named_thread(given: str | None, caller: Caller) -> str | None:
    name = (
        (given or "").strip()
        or variable("T3POLL_THREAD_ID", caller.environ)
        or variable("T3CODE_THREAD_ID", caller.environ)
    )
    if name and (len(name) > ID_LIMIT or not name.isprintable()):
        raise T3pollError(
            f"A thread id is at most {ID_LIMIT} printable characters.", "See `t3poll list --threads`."
        )
    return name


def proven_thread(server: T3Server, route: Route, caller: Caller, pr_url: str) -> Thread:
    """The caller is in the middle of a turn. Protocol 2 knows its session, and protocol 1 only its folder."""
    shell = read_shell(server)
    matches = _working_where_called(shell, route, caller)
    if isinstance(native := caller.meta.get("threadId"), str):
        working = (thread for thread in shell.threads if thread.active_run)
        matches += [thread for thread in working if native in native_ids(server, thread)]
    if len(matches) == 1:
        return matches[0]
    raise T3pollError("T3 does not say which thread is calling.", suggestion(shell, caller, pr_url))


def _working_where_called(shell: Shell, route: Route, caller: Caller) -> list[Thread]:
    from t3poll.t3.descent import descent

    turn = descent(caller.environ)
    if not (turn and turn.is_turn_under(route.home)):
        return []
    working = [
        (thread, folder.resolve())
        for thread in shell.threads
        if thread.protocol == 1
        and not (thread.between_turns or thread.state is ThreadState.ERROR)
        and (folder := shell.folder_of(thread))
    ]
    # A worktree may lie inside its project. And the agent may have gone into another thread's folder, so the
    # one in which T3 started it counts too.
    here, folders = caller.folder.resolve(), {folder for _, folder in working}
    nearest = next((folder for folder in (here, *here.parents) if folder in folders), None)
    started_in = turn.folder and turn.folder.resolve()
    return [thread for thread, folder in working if folder in (nearest, started_in)]


def suggestion(shell: Shell, caller: Caller, pr_url: str) -> str:
    threads = [thread for thread in shell.threads if thread.state is not ThreadState.SUBAGENT]
    if not threads:
        return "T3 has no threads. Start one."
    threads.sort(
        key=lambda thread: (
            not includes(thread.pull_requests, pr_url),
            thread.state is not ThreadState.RUNNING,
        )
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
