"""What a bot's text amounts to, whichever bot wrote it.

To be noise, it must show that it is, and nothing in it may be left unexplained.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from t3poll.news import phrases
from t3poll.news.senses import FINDING, NO_TEXT, REFUSAL, SKIPPED_DRAFT, SUMMARY, UNSURE, VERDICT, Gist, Sense
from t3poll.news.statements import LINK, Form, Statement, statements
from t3poll.news.vocabulary import is_routine

LONGEST_READ = 30_000  # Characters. What lies beyond could say anything.
MOST_STATEMENTS = 600

# How many words a statement may have that are not routine, for the names of products and projects.
_WORDS_FOR_A_NAME = 9
_WORDS_FOR_A_NAME_IN_SMALL_TALK = 4
_NAMES = {Form.HEADING: 2, Form.ROW_NAME: 4, Form.CELL: 1, Form.CODE: 1}
_MOST_WORDS_IN_A_LABEL = 4
_WORD = re.compile(r"[^\W\d_]{2,}+(?:-[^\W\d_]++)*+")
_NAME = re.compile(r"(?<=[a-z,] )[\[*_`]{0,3}([A-Z][A-Za-z]++)|\b([A-Z][a-z]++[A-Z][A-Za-z]*+)")
_TOKEN = re.compile(r"(?<!\S)[^\s\d_/@.:]*+(?:[\d_/@]|[.:][\w/])\S*+")  # A figure, file, branch or account.


class _Said(NamedTuple):
    form: Form
    text: str
    rest: str  # Without what says that all is well.
    all_clear: bool
    names: frozenset[str]  # The words that the post writes as names.


def sense_of(text: str, *, by_reviewer: bool = False, beside_marker: bool = False) -> Sense:
    """`text` is what shows of a post. `beside_marker` says that the rest of it was in known blocks."""
    said, whole = _read(text)
    if not said:
        return NO_TEXT if whole else UNSURE
    if whole and any(
        each.form in (Form.HEADING, Form.SENTENCE) and phrases.SUMMARY.fullmatch(each.text)
        for each in said[:2]
    ):
        return _of_summary(said)
    stated = [each for each in said if each.form is not Form.CODE and not phrases.CONDITION.search(each.text)]
    if refusals := [each for each in stated if phrases.REFUSAL.search(each.text)]:
        others = [each for each in said if each not in refusals]
        if not _has_finding(others):
            return SKIPPED_DRAFT if _is_about_a_draft(said) else REFUSAL
    if _has_finding(said):
        return FINDING
    reviews = by_reviewer or phrases.REVIEW.search(said[0].text)
    if any(phrases.VERDICT.search(each.text) or (reviews and each.all_clear) for each in stated):
        return VERDICT
    if whole and any(phrases.INTRODUCTION.search(each.text) for each in said[:3]):
        return _of_introduction(said)
    if not (whole and all(map(_is_explained, said))):
        return UNSURE
    kind = _kind_of_noise(said) or ("its usual frame" if beside_marker else "")
    return Sense(Gist.NOISE, f"only {kind}") if kind else UNSURE


def only_agrees(text: str, *, marked: bool) -> bool:
    """Of a reply. `marked` says that its bot has flagged it as the end of the thread."""
    said, whole = _read(text)
    if not whole or any(phrases.RESERVATION.search(each.text) or "?" in each.text for each in said):
        return False
    if marked:
        return not any(phrases.ALARM.search(each.rest) for each in said)
    worded = [each for each in said if _words(each.text)]
    return bool(worded) and all(
        phrases.AGREEMENT.search(each.text) and not (_is_troubled(each) or phrases.WISH.search(each.rest))
        for each in worded
    )


def _read(text: str) -> tuple[list[_Said], bool]:
    """And whether that is all of it."""
    found = statements(text[:LONGEST_READ], aside=phrases.HELP_TITLE)
    whole = len(text) <= LONGEST_READ and len(found) <= MOST_STATEMENTS
    names = frozenset((word or compound).lower() for word, compound in _NAME.findall(text[:LONGEST_READ]))
    return [_said(statement, names) for statement in found[:MOST_STATEMENTS]], whole


def _said(statement: Statement, names: frozenset[str]) -> _Said:
    rest, cleared = phrases.ALL_CLEAR.subn("fine", statement.text)
    return _Said(statement.form, statement.text, phrases.HARMLESS.sub("", rest), bool(cleared), names)


def _has_finding(said: Sequence[_Said]) -> bool:
    # A greeting's requests are the same for everyone.
    greets = any(phrases.NOISE["a greeting"].search(each.text) for each in said[:2])
    return any(_is_a_finding(each, or_request=not greets) for each in said)


def _is_a_finding(said: _Said, *, or_request: bool) -> bool:
    if said.form is Form.CODE:
        return "```suggestion" in said.text
    if phrases.ALARM.search(said.rest):
        return True
    found = phrases.FINDING.search(said.rest) or (or_request and phrases.REQUEST.search(said.rest))
    return bool(found) and not phrases.CONDITION.search(said.text)


def _is_about_a_draft(said: Sequence[_Said]) -> bool:
    return any(phrases.DRAFT.search(each.text) for each in said[:3])


def _of_summary(said: Sequence[_Said]) -> Sense:
    if any(phrases.VERDICT.search(each.text) for each in said):
        return VERDICT
    # Its findings will come by themselves, so whatever it says here describes the change.
    review_follows = any(
        "review" in each.text and phrases.NOISE["progress"].search(each.text) for each in said[:5]
    )
    for each in said:
        if phrases.ALARM.search(each.rest) or "⚠" in each.rest:
            return UNSURE
        if review_follows and each.form is not Form.HEADING:
            continue
        if phrases.CRITIC.search(each.rest) or _is_a_finding(each, or_request=True):
            return UNSURE
        is_a_title = each.form in (Form.HEADING, Form.ROW_NAME)
        if not (is_a_title or phrases.DESCRIPTION.search(each.text[:80]) or _is_explained(each)):
            return UNSURE
    return SUMMARY


def _of_introduction(said: Sequence[_Said]) -> Sense:
    in_its_list = False
    for each in said:
        is_a_plan = bool(phrases.PLAN.search(each.text))
        in_its_list = (is_a_plan and each.text.endswith(":")) or (in_its_list and each.form is Form.ITEM)
        if not (is_a_plan or in_its_list or _is_explained(each)):
            return UNSURE
    return Sense(Gist.NOISE, "only a bot's introduction")


def _kind_of_noise(said: Sequence[_Said]) -> str:
    for kind, pattern in phrases.NOISE.items():
        if any(pattern.search(each.text) for each in said):
            return kind
    if any(each.all_clear for each in said):
        return "a report with nothing wrong"
    labels = all(len(_words(each.text)) <= _MOST_WORDS_IN_A_LABEL for each in said)
    return "a link" if labels and any(LINK in each.text for each in said) else ""


def _is_troubled(said: _Said) -> bool:
    return any(pattern.search(said.rest) for pattern in (phrases.ALARM, phrases.WORRY, phrases.TROUBLE))


def _is_explained(said: _Said) -> bool:
    if _is_troubled(said):
        return False
    if said.form is Form.SMALL_PRINT or phrases.ADVERTISING.search(said.text):
        return True
    if phrases.WISH.search(said.rest) or (said.rest.endswith("?") and _words(said.rest)):
        return False
    words = _words(said.rest.split(": ", 1)[-1] if said.form in (Form.ROW_NAME, Form.CELL) else said.rest)
    others = [word for word in words if not is_routine(word)]
    named = min(2, max(said.text.count(LINK), sum(word in said.names for word in others)))
    small_talk = LINK in said.text or phrases.SMALL_TALK.search(said.text)
    room = named + len(words) // (_WORDS_FOR_A_NAME_IN_SMALL_TALK if small_talk else _WORDS_FOR_A_NAME)
    if not all(word.isascii() for word in others):
        return False
    return len(others) <= room or len(others) <= room + _NAMES.get(said.form, _is_terse(said))


def _is_terse(said: _Said) -> bool:
    return not said.text.endswith((".", "!")) or bool(_kind_of_noise([said]))


def _words(text: str) -> list[str]:
    return _WORD.findall(_TOKEN.sub("", text).replace("\u2139", ""))
