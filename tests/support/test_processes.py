import sys

import pytest

from t3poll.support.processes import run_program


def python(source, seconds=30):
    return run_program([sys.executable, "-S", "-c", source], seconds=seconds)


def test_program_gets_no_input_and_may_print_any_bytes():
    done = python(r"import os; os.write(1, os.read(0, 9) + b'\xc3\xa9\xff'); os._exit(3)")
    assert (done.returncode, done.stdout) == (3, "é\ufffd")


def test_program_that_hangs_is_ended_and_its_arguments_are_not_quoted():
    with pytest.raises(TimeoutError, match=r"it took over 0\.01 s") as failure:
        python("import time; time.sleep(600) # secret", seconds=0.01)
    assert "secret" not in str(failure.value)
