import json

import pytest

from t3poll.excerpts.blocks import BLOCK_BYTES
from t3poll.excerpts.lookup import look_up
from tests.logs import chatter, log_of, numbered

EVERYWHERE = range(1, 10**9)
LINES = chatter(1_500)


def find(log, search="", wanted=EVERYWHERE, room=3_000):
    return look_up([log.encode()], wanted, search, room)


def test_search_is_plain_text_in_any_case_and_sees_no_stamp_or_colour():
    log = log_of("abc", "\x1b[31mA.*\x1b[0m(É", "hidden\rdrawn")
    assert [find(log, text).matches for text in ("a.*(é", "a.c", "2027", "31m", "hidden")] == [1, 0, 0, 0, 1]


def test_match_has_its_context_across_blocks():
    edge = log_of(*LINES)[:BLOCK_BYTES].count("\n")
    for number in range(edge - 1, edge + 3):
        shown, total = numbered(find(log_of(*LINES), LINES[number - 1]).text)
        assert (shown, total) == ({n: LINES[n - 1] for n in range(number - 2, number + 3)}, len(LINES))


@pytest.mark.parametrize("at", [500, BLOCK_BYTES - 3, BLOCK_BYTES - 200, 3 * BLOCK_BYTES])
def test_text_is_found_once_anywhere_in_an_enormous_line(at):
    passage = find("x" * at + "needle" + "x" * 100_000, "needle")
    assert (passage.matches, passage.total) == (1, 1)
    assert "needle" in passage.text


@pytest.mark.parametrize("search", ["", "ba"])
def test_what_does_not_fit_is_counted_and_can_be_had(search):
    wanted = {n: line for n, line in enumerate(LINES, 1) if search in line and 100 <= n < 1_400}
    seen, start = {}, 100
    assert find(log_of(*LINES), "took", range(start, 1_400)).matches == 1_300
    while start:
        passage = find(log_of(*LINES), search, range(start, 1_400), room=9_000)
        assert len(json.dumps(passage.text)) <= 9_000
        seen |= numbered(passage.text)[0]
        start = passage.resume
    assert {n: line for n, line in seen.items() if search in line} == wanted
