"""Finding the T3 servers that this user runs on this machine."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import PositiveInt

from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text
from t3poll.support.web import checked_url, is_loopback
from t3poll.t3.wire import Model, parse


@dataclass(frozen=True, kw_only=True)
class Installation:
    """A running server. Only `home` outlasts a restart."""

    home: Path
    origin: str
    pid: int
    cli: tuple[str, ...] | None  # None if it was started in a way that we do not know.


class _Runtime(Model):
    pid: PositiveInt
    origin: str


def named_path(name: str, caller: Caller) -> Path | None:
    value = variable(name, caller.environ)
    return caller.folder.absolute() / Path(value).expanduser() if value else None


def candidate_homes(caller: Caller) -> list[Path]:
    from t3poll.t3.processes import homes_of, host

    chosen = named_path("T3POLL_BASE_DIR", caller)
    if not chosen and (server := host(caller.environ)):
        chosen = next(homes_of(server), None)
    if chosen:
        return [chosen.resolve()]
    folder = caller.folder.resolve()
    usual = named_path("T3CODE_HOME", caller) or Path.home() / ".t3"
    homes = [usual, *(each / ".t3" for each in (folder, *folder.parents))]
    return list(dict.fromkeys(home.resolve() for home in homes))


def running_in(home: Path) -> Installation | None:
    """None also for what a killed server, or a copy of its home, leaves behind."""
    from t3poll.t3.processes import command_of, matching_cli, serving

    try:
        runtime = parse(_Runtime, read_text(home / "userdata" / "server-runtime.json"))
        if runtime is None:
            return None
        origin = checked_url(runtime.origin, "T3's origin")
    except T3pollError:
        return None
    process = is_loopback(origin) and serving(runtime.pid, home, urlsplit(origin).port or 80)
    if not process:
        return None
    return Installation(
        home=home, origin=origin, pid=runtime.pid, cli=matching_cli(command_of(process), home)
    )


def installations(caller: Caller) -> list[Installation]:
    return [found for home in candidate_homes(caller) if (found := running_in(home))]


def discover(caller: Caller) -> Installation:
    """The one running server."""
    found = installations(caller)
    if not found:
        raise T3pollError(
            f"No T3 is running on localhost from {candidate_homes(caller)[0]}.",
            "Start T3, or set T3POLL_BASE_DIR to its home, or set T3POLL_URL and T3POLL_TOKEN_FILE.",
        )
    if len(found) > 1:
        listed = ", ".join(f"{each.home} ({each.origin})" for each in found)
        raise T3pollError(
            f"Several T3 servers are running: {listed}.", "Set T3POLL_BASE_DIR to one of these homes."
        )
    return found[0]
