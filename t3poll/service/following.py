"""An agent session's watches and wakes, for a front end that stays open beside it.

The session is an ordinary destination, so a wake needs no front end to be open.
"""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from t3poll.agents import events
from t3poll.agents.availability import prepare
from t3poll.agents.settings import AgentSettings
from t3poll.destinations.agent import binding, turns
from t3poll.destinations.agent.delivery import interrupt, is_active
from t3poll.destinations.agent.route import SessionRoute
from t3poll.destinations.protocol import Address
from t3poll.github.checkout import Checkout
from t3poll.ledger import deliveries, history, watches
from t3poll.ledger.database import open_ledger
from t3poll.service.options import Choices
from t3poll.service.resume import resume
from t3poll.service.views import WatchView, watch_view
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError

if TYPE_CHECKING:
    from t3poll.service.watch import WatchResult


@dataclass(frozen=True, kw_only=True)
class ProvenMode:
    """The mode in which a session answered, and the `Launch.permissions` that gave it."""

    mode: str | None
    permissions: Sequence[str | None]


def find_pull(pull: str | None, folder: Path) -> str:
    """The URL of one that GitHub has. None is that of the folder's branch."""
    from t3poll.service.pulls import GitHub

    with closing(GitHub()) as github:
        _, reference, _ = github.read(github.find(pull, folder))
        return reference.url


def branch_of(folder: Path) -> str | None:
    with suppress(T3pollError):
        return Checkout(folder).branch
    return None


def keep_polled() -> str | None:
    """Why nothing polls, if so. It may wait for GitHub."""
    with closing(open_ledger()) as ledger:
        return resume(ledger).get("error")


class FollowedSession:
    """With all its watches, whoever registered them: the agent can, over MCP."""

    def __init__(self, provider: str, session: str, folder: Path) -> None:
        self.name = f"{provider}:{session}"
        self.live: list[WatchView] = []
        self.branches: set[str] = set()  # Of the live ones' pull requests.
        self.stopped: set[str] = set()
        self.wakes: dict[str, str] = {}  # The text of each that was sent, by command, oldest first.
        self._provider = provider
        self._caller = Caller(folder=folder)
        self._key = binding.key_of(self.name)
        self._ledger = open_ledger()
        self._version: int | None = None

    def close(self) -> None:
        self._ledger.close()

    def refresh(self) -> None:
        if (version := self._ledger.others_version()) == self._version:
            return
        with self._ledger.read() as db:
            found = watches.sent_to(db, self._key)
            views = [watch_view(db, watch.id) for watch in found]
            wakes = [wake for watch in found for wake in history.wakes_after(db, watch.id, 0)]
        self.live = [view for view in views if view["status"] in ("watching", "finishing")]
        self.branches = {watch.standing.branch for watch in found if watch.standing and not watch.ending}
        self.stopped = {view["id"] for view in views if view["status"] == "stopped"}
        self.wakes = {wake.command_id: wake.message for wake in sorted(wakes)}
        self._version = version

    def is_in_a_wake(self) -> bool:
        turn = turns.latest(self.name)
        return turn is not None and is_active(turn)

    def watch(self, pull: str | None, settings: AgentSettings, proven: ProvenMode | None) -> "WatchResult":
        from t3poll.service.watch import register

        return register(pull, Choices(), self._caller, lambda _: self._address(settings, proven))

    def follow_settings(self, settings: AgentSettings, proven: ProvenMode | None) -> None:
        """Wakes start the CLI as a chat with these settings would. It ends `hold_wakes`."""
        route = SessionRoute.opened(self._address(settings, proven).route)
        self._reroute(lambda _: route)

    def hold_wakes(self, reason: str) -> None:
        """News waits in the ledger, and `list` shows why."""
        self._reroute(lambda route: replace(route, held=reason))

    def _reroute(self, change: Callable[[SessionRoute], SessionRoute]) -> None:
        with self._ledger.write(durable=True) as db:
            if old := deliveries.get(db, self._key):
                deliveries.reroute(db, self._key, change(SessionRoute.opened(old.route)).stored())

    def _address(self, settings: AgentSettings, proven: ProvenMode | None) -> Address:
        launch, accept_edits = prepare(self._provider, settings), settings.auto_accept_edits
        # Where the user's own arguments set the mode, only a turn that ran with them shows which it is.
        shown = proven.mode if proven and proven.permissions == launch.permissions(accept_edits) else None
        limit = launch.chat_mode(accept_edits) or shown or launch.adapter.modes[0]
        address = binding.bind(self.name, self._caller, settings)
        route = SessionRoute.opened(address.route)
        route = replace(route, mode=launch.adapter.narrower(route.mode, limit))
        # Its notes are about sessions that someone else's program has open.
        return replace(address, route=route.stored(), notes=())


class FollowedWake:
    """A wake's turn, which runs in a process of its own."""

    def __init__(self, command_id: str) -> None:
        self._command_id = command_id
        self._offset = 0
        self._ending: events.Event | None = None
        self.is_over = False

    def is_running(self) -> bool:
        turn = turns.read(self._command_id)
        return turn is not None and is_active(turn)

    def take(self) -> list[events.Event | str]:
        """What has happened since the last call. Text says why there is no answer to show.

        The turn's one Done or Error comes only once the session is free again.
        """
        # Before the read, so that the last events of a turn that ends just now are not missed.
        self.is_over = not self.is_running()
        written, self._offset = turns.events(self._command_id, self._offset)
        taken = list(map(events.from_json, written))
        if taken and isinstance(taken[-1], events.Done | events.Error):
            self._ending = taken.pop()
        if not self.is_over:
            return [*taken]
        ending = self._ending or self._why_unfinished()
        return [*taken, ending, *([events.Done()] if isinstance(ending, str) else [])]

    def debug_lines(self) -> list[str]:
        try:
            log = turns.folder(self._command_id) / "debug.log"
            return log.read_text(encoding="utf-8", errors="replace").splitlines()
        except FileNotFoundError:
            return []

    def _why_unfinished(self) -> events.Error | str:
        """For a turn that is over without a last event: its failure, or why its answer cannot be shown."""
        if not (outcome := turns.outcome(self._command_id)):
            return "The answer to this wake is no longer kept."
        is_elsewhere = outcome["state"] == turns.TurnState.DELIVERED
        return outcome["summary"] if is_elsewhere else events.Error(outcome["summary"])

    def stop(self) -> None:
        if turn := turns.read(self._command_id):
            interrupt(turn)
