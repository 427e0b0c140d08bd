"""Whether a resumed turn may act with nobody there to approve it."""

from contextlib import suppress

from t3poll.agents.adapter import Adapter
from t3poll.agents.registry import providers_with
from t3poll.agents.session import Session
from t3poll.support.errors import T3pollError


def is_on(adapter: type[Adapter]) -> bool:
    """Read for each wake, so that turning it off needs no new `watch`."""
    from t3poll.agents.settings import AgentSettings  # A wake's own process is spared loading pydantic.

    with suppress(T3pollError):  # `doctor` reports a broken file, and that allows nothing.
        return adapter.can_be_unattended and AgentSettings.load().provider(adapter.provider).unattended
    return False


def cannot_push(session: Session, mode: str) -> T3pollError | None:
    adapter = session.launch.adapter
    if session.could_push(mode) or (is_on(adapter) and not adapter.only_plans(mode)):
        return None
    cause = f"Once this {adapter.title} session is closed, a woken turn could not push in its mode ({mode})."
    if not adapter.can_be_unattended:
        return T3pollError(cause, f"Only {adapter.title}'s own rules can allow that.")
    if is_on(adapter):
        return T3pollError(cause, "Take it out of planning, and repeat `watch`.")
    if adapter.provider in providers_with("installation"):
        return T3pollError(
            cause, f"Its user can allow that: `t3poll setup --agent {adapter.provider} --unattended`."
        )
    setting = f"providers.{adapter.provider}.unattended"
    return T3pollError(cause, f"Its user can allow that: `t3poll config set {setting} true`.")
