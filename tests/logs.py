"""Made-up logs of GitHub Actions."""

import re

STAMP = "2027-01-01T10:00:00.1234567Z "
EXIT = "##[error]Process completed with exit code 1."
_GAP = re.compile(r"\[lines? (\d+)(?:-(\d+))? left out\]")


def log_of(*lines):
    return "".join(f"{STAMP}{line}\r\n" for line in lines)


def step(command, *lines):
    return [f"##[group]Run {command}", "shell: /usr/bin/bash -e {0}", "##[endgroup]", *lines]


def name(number):
    """Different for each number, and without digits."""
    return "".join("bdgkmprstv"[int(digit)] + "aeiou"[place % 5] for place, digit in enumerate(str(number)))


def chatter(count, start=0):
    return [f"{name(n)} has been looked at, and took its time" for n in range(start, start + count)]


def buried(*lines, depth=300):
    """The lines in the middle of a failed step."""
    return log_of(*step("make check", *chatter(depth), *lines, *chatter(depth, depth), EXIT))


def numbered(quoted):
    """The lines that are shown, by number, and how many lines there are with those left out."""
    shown, number = {}, 0
    for line in quoted.split("\n"):
        number += 1
        if gap := _GAP.fullmatch(line):
            assert int(gap[1]) == number
            number = int(gap[2] or gap[1])
        else:
            shown[number] = line
    return shown, number
