"""What a session's agent is doing: from our record of a resumed turn, or from the session's own files."""

from t3poll.agents import events
from t3poll.agents.session import LastTurn, Session
from t3poll.destinations.agent import turns
from t3poll.destinations.agent.delivery import is_active
from t3poll.destinations.agent.turns import TurnRecord, TurnState
from t3poll.destinations.protocol import Activity, Conversation, Doing
from t3poll.support.text import one_line

_SAME_TURN = 5  # Seconds by which a history can be behind our record.


def activity(session: Session) -> Activity:
    turn, opened = turns.latest(session.name), session.presence(at_a_glance=True)
    if (turn and is_active(turn)) or (opened and opened.is_busy):
        return Activity(Doing.WORKING)
    if opened and opened.is_asking:
        return Activity(Doing.ASKING, opened.wait or "")
    last = session.last_turn()
    resets_at = last.resets_at if last else None
    if not (turn := _if_still_the_last(session, last)):
        if last and last.error:
            return Activity(Doing.FAILED, one_line(session.launch.redact(last.error)), resets_at=resets_at)
        return Activity(Doing.IDLE)
    if turn.state == TurnState.FINISHED or turn.cause == "cancelled":
        return Activity(Doing.IDLE, denied=turn.denied, was_unattended=turn.unattended)
    # What timed out, or never arrived, would only do so again.
    may_retry = turn.cause == "failed"
    return Activity(Doing.FAILED, turn.error or turns.CUT_OFF, may_retry=may_retry, resets_at=resets_at)


def conversation(session: Session) -> Conversation:
    last = session.last_turn()
    turn = _if_still_the_last(session, last)
    words = (_last_words(turn) if turn else "") or (session.launch.redact(last.words) if last else "")
    return Conversation(words or None, session.person_wrote_at())


def _if_still_the_last(session: Session, last: LastTurn | None) -> TurnRecord | None:
    """The turn that t3poll ran, unless the session has had another since."""
    turn = turns.latest(session.name)
    if turn is None or turn.state in (TurnState.STARTING, TurnState.REFUSED, TurnState.DELIVERED):
        return None
    return None if last and turn.ended_at and last.at > turn.ended_at + _SAME_TURN else turn


def _last_words(turn: TurnRecord) -> str:
    passages = [""]
    for event in map(events.from_json, turns.events(turn.command_id)[0]):
        if isinstance(event, events.Text):
            passages[-1] += event.text
        elif passages[-1].strip() and isinstance(event, events.ToolStart):
            passages.append("")
    return next((passage for passage in reversed(passages) if passage.strip()), "")
