"""What a bot's post, or a part of one, can amount to."""

from enum import Enum, auto
from typing import NamedTuple


class Gist(Enum):
    FINDING = auto()  # Or a request.
    VERDICT = auto()
    REFUSAL = auto()  # A review will not come.
    UNSURE = auto()
    WORKING = auto()  # A placeholder that its bot is known to fill in.
    NOISE = auto()


class Sense(NamedTuple):
    gist: Gist
    rule: str  # For the log.


FINDING = Sense(Gist.FINDING, "a bot's finding")
VERDICT = Sense(Gist.VERDICT, "a reviewer's verdict")
REFUSAL = Sense(Gist.REFUSAL, "a reviewer has stopped")
UNSURE = Sense(Gist.UNSURE, "neither a finding nor plain noise")
WORKING = Sense(Gist.WORKING, "a placeholder for work in progress")
SUMMARY = Sense(Gist.NOISE, "only a summary of the change")
SKIPPED_DRAFT = Sense(Gist.NOISE, "a reviewer skips a draft")
NO_TEXT = Sense(Gist.NOISE, "no text")
