import pytest

from t3poll.support.errors import T3pollError
from t3poll.support.stored import Format

FIRST = Format("a note")
SECOND = Format("a note", lambda fields: {"lines": [fields["text"]]})


@pytest.mark.parametrize(
    "stored", [{"text": "a"}, FIRST.stamped({"text": "a"}), SECOND.stamped({"lines": ["a"]})]
)
def test_each_older_version_opens_as_the_newest(stored):
    assert SECOND.opened(stored) == {"lines": ["a"]}


def test_newer_version_is_refused_instead_of_misread():
    with pytest.raises(T3pollError, match="A newer t3poll stored a note"):
        FIRST.opened(SECOND.stamped({"lines": ["a"]}))
