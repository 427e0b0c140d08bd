import json
import random
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t3poll.excerpts.excerpt import excerpt_of
from tests.logs import EXIT, buried, chatter, log_of, name, numbered, step

_SECTIONS = ("\n" + Path(__file__).with_name("reports.txt").read_text(encoding="utf-8")).split("\n## ")
REPORTS = {tool: lines for tool, *lines in map(str.splitlines, _SECTIONS[1:])}


def excerpt(log, room=2_000):
    return excerpt_of([log.encode()], room).text(room)


@pytest.mark.parametrize("tool", REPORTS)
def test_a_tools_report_is_found_far_from_the_end(tool):
    assert "\n".join(REPORTS[tool]) in excerpt(buried(*REPORTS[tool], depth=100))


def test_red_is_a_signal_whatever_the_words():
    assert "The gizmo is askew" not in excerpt(buried("The gizmo is askew"), 4_000)
    assert "The gizmo is askew" in excerpt(buried("\x1b[1;31mThe gizmo is askew\x1b[0m"), 4_000)


def test_unknown_tool_gets_its_command_and_its_end_and_no_clean_up():
    log = log_of(
        *step("frob", *chatter(200), "The gizmo is askew", EXIT), "Post job cleanup.", "Error: no cache"
    )
    shown = excerpt(log)
    assert shown.startswith("##[group]Run frob\n")
    assert shown.endswith(f"The gizmo is askew\n{EXIT}\n[lines 206-207 left out]")


def test_log_that_breaks_off_gives_its_end():
    assert excerpt(log_of(*step("frob", *chatter(200), "half a wo"))).endswith("half a wo")


def test_cause_in_an_earlier_step_is_shown():
    earlier = step("./install", *chatter(100), "error: the mirror is gone", *chatter(100, 100))
    assert "the mirror is gone" in excerpt(log_of(*earlier, *step("frob", "Nothing to run", EXIT)))


def test_passing_tests_and_a_steps_own_script_are_no_failures():
    script = ["##[group]Run ./check", *(f"echo 'Error: no {name(n)}'" for n in range(40)), "##[endgroup]"]
    passes = [f"test_errors.py::test_{name(n)}[Error: x] PASSED" for n in range(100)]
    assert "src/a.c:1:1: error: real" in excerpt(
        log_of(*script, *passes, "src/a.c:1:1: error: real", *passes, EXIT)
    )


def test_rare_failure_is_not_drowned_by_a_common_one():
    common = [f"Error: connection {number} was reset" for number in range(300)]
    shown = excerpt(log_of(*step("frob", *common, "Error: the schema is newer", *common, EXIT)))
    assert "the schema is newer" in shown


def test_long_list_of_failures_leaves_room_for_the_first_report():
    names = [f"test_a.py::test_{name(n)} FAILED" for n in range(200)]
    assert "E   KeyError: 'port'" in excerpt(buried(*names, "____ test_ba ____", "E   KeyError: 'port'"))


def test_room_past_the_ample_goes_only_to_failures():
    quiet, loud = buried(), buried(*(f"a.c:1:1: error: no {name(n) * 40}" for n in range(50)))
    sizes = [len(excerpt_of([log.encode()], 9_000).text(9_000, ample=5_000)) for log in (quiet, loud)]
    assert sizes[0] <= 5_000 < 8_000 < sizes[1]


def test_passing_tests_do_not_fill_what_is_ample():
    log = log_of(*step("go test", *(f"ok  example.com/{name(n)}" for n in range(400)), EXIT))
    assert len(excerpt_of([log.encode()], 9_000).text(9_000, ample=7_000)) < 2_500


def test_terminal_sequences_leave_no_trace():
    assert excerpt(log_of("\x1b]0;a title\x07\x1b[2Jplain\x00\u202e\x9b text")) == "plain text"


def test_long_line_keeps_its_error_and_a_progress_bar_its_last_state():
    shown = excerpt(log_of(f"{'a' * 50_000} error: no disk {'z' * 50_000}", "10%\r50%\r100%", EXIT))
    assert "error: no disk" in shown
    assert shown.split("\n")[1:] == ["100%", EXIT]


_LINES = st.sampled_from(["", "}", "ok 1", "FAIL x", "##[group]Run a", EXIT, 'é🐛\t"' * 9, *chatter(3)])


@settings(max_examples=50, deadline=None, database=None)
@given(st.lists(_LINES, max_size=60), st.integers(200, 1_500))
def test_every_line_is_shown_in_its_place_or_named_in_a_mark(lines, room):
    quoted = excerpt(log_of("start", *lines, EXIT), room)
    shown, total = numbered(quoted)
    assert total == len(lines) + 2
    assert shown.items() <= dict(enumerate(["start", *lines, EXIT], 1)).items()
    assert len(json.dumps(quoted)) <= room


@pytest.mark.parametrize("size", [7, 4096])
def test_excerpt_does_not_depend_on_where_chunks_end(size):
    data = buried("é" * 40_000, "FAIL é").encode()
    assert excerpt_of((data[at : at + size] for at in range(0, len(data), size)), 4_000) == excerpt_of(
        [data], 4_000
    )


FILLERS = {
    "one line": b"x" * 65_536,
    "binary": random.Random(0).randbytes(65_536),
    "all errors": log_of(*(f"##[error]No {name(n)} in {'the place ' * 30}" for n in range(200))).encode(),
}


def huge(filler, pieces):
    yield from [filler] * pieces
    yield log_of("", "--- FAIL: TestNeedle (0.1s)").encode()
    yield from [filler] * pieces
    yield log_of("", "The last words", EXIT).encode()


@pytest.mark.parametrize("filler", FILLERS)
def test_log_too_large_to_keep_gives_a_failure_in_its_middle_and_its_end(filler):
    quoted = excerpt_of(huge(FILLERS[filler], 60), 8_000).text(8_000)
    shown, total = numbered(quoted)
    assert shown[60 * FILLERS[filler].count(b"\n") + 2] == "--- FAIL: TestNeedle (0.1s)"
    assert (shown[total - 1], shown[total]) == ("The last words", EXIT)
    assert not any(character < " " and character not in "\t\n" for character in quoted)


def test_memory_does_not_grow_with_the_log():
    tracemalloc.start()
    try:
        excerpt_of(huge(FILLERS["one line"], 300), 8_000)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()
