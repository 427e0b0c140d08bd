"""What a line says about a failure, by itself. All knowledge of particular tools is in this table."""

import re
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import NamedTuple

STEP_START = "##[group]Run "
GROUP_END = "##[endgroup]"
RUNNER_ERROR = "##[error]"
CLEAN_UP = ("Post job cleanup", "Cleaning up orphan processes")


class Signal(Enum):
    """With how much it says. A line has the first signal that it matches."""

    ECHO = 0.3  # It repeats that something failed, and not what.
    PASS = 0.0
    FAILURE = 1.0  # It opens the report of one failure.
    ROUTINE = 0.01
    CAUSE = 0.75
    RED = 0.5  # By its colour alone.
    HINT = 0.35
    NONE = 0.02

    def __init__(self, strength: float) -> None:
        self.strength = strength
        self.is_dull = self.name in ("PASS", "ROUTINE")


# A row that begins with ^ is tried at the start of a line, past its indent and its prefixes. Any other is
# tried everywhere, which is quick only if it begins with a plain character.
_PATTERNS: dict[Signal, tuple[str, ...]] = {
    Signal.ECHO: (
        r"^##\[error\](?:Process completed with exit code|The process .* failed with exit code)",
        r"^npm (?:ERR!|error) *(?:$|A complete log|This is |Failed at the|code ELIFE|errno|Exit status)",
        r"^(?:ELIFECYCLE|error Command failed with exit code|info Visit https://yarnpkg)",
        r"^g?make(?:\[\d+\])?: \*\*\* (?:\[|Waiting)",
        r"^\[ERROR\] *(?:$|-> \[Help|\[Help|To see the full|Re-run Maven|For more info|After correct)",
        r"^> Run with --|^> Get more help at",  # Gradle
    ),
    Signal.PASS: (
        r"^(?:[✓✔√]|ok\b|PASS(?:ED)?\b|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT|NAME)|\[\+\]|Passed |SKIP)",
        r"^\[ *(?:OK|RUN|PASSED) *\]|^\? .*\[no test files\]|^\[gw\d+\].* (?:PASSED|SKIPPED|XFAIL)",
        r" (?:PASSED|SKIPPED|XFAIL)\b|\.\.\. ?(?:ok|OK|Passed|Skipped|ignored|skipped)\b|\.\.\. +Passed",
        r"' passed \(|Failures: 0, Errors: 0",
    ),
    Signal.FAILURE: (
        r"^##\[error\]",
        r"^(?:--- FAIL|FAIL(?:ED|URE)?\b|Fail(?:ed|ure)(?::|$| \S+ \[)|not ok\b|\[-\] |!! )",
        r"^[✗✘✕✖×●❌⨯] *(?!Console)\S",  # noqa: RUF001
        r"^\d+\) +\S",  # RSpec, PHPUnit, Mocha, ExUnit, Playwright
        r"^_{2,} .+ _{2,}$|^=+ (?:FAILURES|ERRORS|short test summary)|^E {2,}\S",  # pytest
        r"^---- .+ ----$|^failures:$|^thread '.* panicked at",  # Rust
        r"^(?:panic|fatal error): |^WARNING: DATA RACE",  # Go
        r"^\* What went wrong|^e: ",  # Gradle, Kotlin
        r"^(?:Fail(?:ures|ed|ing)(?: tests| examples)?|Tests in error|Errors?):$",
        r"^\d+ (?:failing|failed)\b|^Found [1-9]\d* errors?\b|^=+ \d+ (?:failed|error)|^Tests?: +\d+ failed",
        r"^Traceback \(most recent|^Exception in thread|^Unhandled [eE]xception",
        r"^(?:error|ERROR|Error|fatal|FATAL|Fatal error|PHP (?:Fatal|Parse) error)(?:\[\w+\]| [A-Z]+\d+)?:",
        r"^(?:Uncaught )?[\w.:\\$]*(?:Error|Exception|Failure)(?: \[\w+\])?(?::(?!:)|$)",
        r"^\[FAIL\]|^\(fail\) |^⎯+ (?:Failed|Unhandled)|^(?:TIMEOUT|SIG[A-Z]+) +\[",  # Ginkgo, Bun, Vitest
        r"^│ Error: |^fatal: \[|^── (?:Failure|Error) |^-- .+ -{5,} \S+$",  # Terraform, Ansible, R, Elm
        r"^CMake Error|^Error in |^! (?:LaTeX|Undefined|Package)|^# +Failed test|^Diff in |^would reformat",
        r": (?:fatal )?error(?: [A-Z]+\d+|\[\w+\])?:| - error TS\d",  # Compilers
        r"^\d+:\d+ +(?:error|✖) ",  # ESLint, Stylelint
        r"<<< (?:FAILURE|ERROR)|\*\*\* FAILED|\[ *FAIL(?:ED)? *\]| FAILED(?:$| +[\[(]| in )|\*\*\*Failed",
        r"\.\.\. ?(?:FAIL|ERROR|Failed)|Sanitizer: |Segmentation fault|undefined reference to",
    ),
    Signal.ROUTINE: (
        r"^(?:Download(?:ing|ed)|Compiling|Collecting|Installing|Fetching|Using|Checking) ",
        r"^(?:Unpacking|Setting up|Selecting previously|Preparing to) |^(?:Get|Hit):\d",  # apt
        r"^Requirement already|^go: (?:downloading|finding)",
        r"^(?:remote: |Receiving objects|Resolving deltas|\[command\]|##\[(?:debug|endgroup)\]|Progress)",
        r"^npm (?:WARN|warn|http|info)|^\[ *\d+%\] Buil|^\[\d+/\d+\] (?:Building|Compiling)",
        r"^[\w./-]+ +\|? *\d+[\d |.]+%|^[\w./-]+ *(?:\| +[\d.]+ +){4}\|",  # Tables of coverage
    ),
    Signal.CAUSE: (
        r"^(?:\[(?:ERROR|error|FATAL)\]|ERROR\b|error\b|FATAL\b|npm (?:ERR!|error)|ERR_|E: |Caused by)",
        r"^(?:Expected|Received|Actual|expected|actual|got|want|left|right)\b|^Failure/Error",
        r"^[\w./\\:-]+\.\w+:\d+:(?:\d+:)? (?:[A-Z]+\d+|[CEFW]:) ",  # A linter's code
        r"^[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]|^[\w./-]+\.go:\d+:\d+: |^\^-+\^? SC\d",  # Linters
        r"^diff --git |^@@ -\d|^\[warn\] Code style",
        r"Assertion ?(?:Error|[fF]ail)|assertion .*failed|Error: |Exception: |ERROR: |error: |fatal: |FAIL",
        r"command not found|: not found|No such file or directory|Permission denied|No space left|Killed",
        r"timed out|Timed out|Timeout of|out of memory|OutOfMemory|core dumped|Connection refused",
    ),
    Signal.HINT: (
        r"[fF]ail(?:ed|ures?|ing|s)?\b(?![-_/]|\.\w|[:=] ?0\b)(?<!\b0 failed)(?<!\b0 failures)",
        r" [eE]rrors?\b(?![-_/]|\.\w|[:=] ?0\b)(?<!\b0 errors)|ERROR|Exception\b",
        r"[cC]annot |[cC]an't |[cC]ould not |[cC]ouldn't |[uU]nable to |not found|[uU]nexpected|[iI]nvalid ",
        r"[iI]llegal |denied|[aA]bort(?:ed|ing)|mismatch|not match|out of date|vulnerabilit|[uU]ndefined ",
        r"^[\w./\\:-]+\.\w+[:(]\d+[:,](?!.*(?:arning|note):)",
    ),
}

# What to look for in a log that is too long to try the table on every line.
TELLTALES = (
    *(RUNNER_ERROR, "FAIL", "Fail", "failed", "failing", "ERR", "Error", "error:", "error ", "error["),
    *("Exception", "Traceback", "panic", "fatal", "not ok", "not found", "fault", "✗", "✘", "✕", "✖", "●"),
)

# What Docker, Compose, Turborepo, pnpm, sbt, Maven and loggers put before another tool's line.
_PREFIXES = re.compile(
    r"\s*(?:(?:#\d+ [\d.]+|[\w.-]+-\d +\||[@\w/.-]+:(?:test|build|lint)[\w:-]*:|\S+ (?:test|build|lint):"
    r"|\[(?:info|INFO)\]|\[?\d\d:\d\d:\d\d[\d.]*\]?)\s+)*"
)


class Match(NamedTuple):
    signal: Signal
    row: str = ""  # Lines that match one row of the table are of one kind.


_NO_MATCH = Match(Signal.NONE)


def match(line: str) -> Match:
    said = _PREFIXES.sub("", line, count=1)
    for found, matches in _rows():
        if matches(said):
            return found
    return _NO_MATCH


@cache
def _rows() -> list[tuple[Match, Callable[[str], object]]]:
    return [
        (Match(signal, row), re.compile(row).match if row.startswith("^") else re.compile(row).search)
        for signal, rows in _PATTERNS.items()
        for row in rows
    ]
