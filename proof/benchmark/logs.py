"""`status` on a log of 100 MB, in shapes that defeat a reader of lines."""

import random
import time

from proof.benchmark.measuring import Session, megabytes, row
from tests.logs import EXIT, chatter, log_of
from tests.world import job, run

PIECE_BYTES, PIECES = 62_500, 1_600
NEEDLE = "--- FAIL: TestNeedle"


def _lines(prefix):
    piece = log_of(*(f"{prefix}{line} in @@@@" for line in chatter(1_000))).encode()[:PIECE_BYTES]
    letters = random.Random(0)
    return lambda: piece.replace(b"@@@@", bytes(letters.choices(b"ghijklmnopqrstuvwxyz", k=4)))


SHAPES = {
    "lines that all differ": _lines(""),
    "every line an error": _lines("##[error]"),
    "one line": lambda: b"x" * PIECE_BYTES,
    "only line endings": lambda: b"\n" * PIECE_BYTES,
    "random bytes": lambda: random.randbytes(PIECE_BYTES),
}


def _ask(stage, piece, pieces):
    """Seconds for the answer and for a search, and the server's peak memory."""

    def log():
        for words in (NEEDLE, EXIT):
            yield from (piece() for _ in range(pieces // 2))
            yield log_of("", words).encode()

    stage.pull.apply(run("failure"), job("test", "failure", log=log))
    session, began = Session(stage), time.perf_counter()
    (failure,) = session.call("status", pr=stage.pull.url)["failures"]
    answered = time.perf_counter()
    found = session.call("status", pr=stage.pull.url, job=failure["jobId"], search=NEEDLE)
    figures = answered - began, time.perf_counter() - answered, megabytes(session.server)
    session.close()
    assert NEEDLE in failure["quotedLog"]
    assert found["matches"] == 1
    return figures


def huge_logs(new_stage):
    stage = new_stage()
    *_, usual = _ask(stage, bytes, 0)
    for shape, piece in SHAPES.items():
        answer, search, memory = _ask(stage, piece, PIECES)
        row(
            f"status on 100 MB, {shape}",
            f"{answer:.1f} s, a search {search:.1f} s, {memory - usual:.0f} MB more",
            "10 s and 30 MB",
            max(answer, search) <= 10 and memory - usual <= 30,
        )
