import pytest

from t3poll.news.items import Options
from t3poll.service.list import list_watches
from t3poll.service.options import Choices
from t3poll.support.errors import T3pollError

SPELLINGS = {
    "ci": ["CI"],
    "bots": ["bot"],
    "merged": ["Merged"],
    "watch-ended": ["ended"],
    "watch-problem": ["problems"],
    "merge-conflict": ["conflict", "Merge conflicts"],
    "left-merge-queue": ["left", "queue", "merge_queue", "left merge"],
    "ci-failed": ["failed"],
    "ci-blocked": ["blocked"],
    "ci-finished": ["finished"],
    "ci-passed": ["passed"],
    "behind-base": ["behind", "base"],
    "changes-requested": ["requested"],
    "review": ["reviews"],
    "comment": ["comments"],
    "reminder": ["reminders"],
}


def chosen(**choices):
    return Choices(**choices).applied_to(Options())


def test_mute_keeps_its_spellings_among_labels_that_share_their_words():
    sharing = ("ready-to-merge", "merge-blocked", "base-changed", "base-recovered")
    for kind, spellings in SPELLINGS.items():
        assert {chosen(mute=[spelling]).mute for spelling in (kind, *spellings)} == {(kind,)}
    assert chosen(mute=sharing).mute == sharing
    with pytest.raises(T3pollError, match="cannot be muted"):
        chosen(mute=["merge"])


def test_ignored_checks_are_kept_as_typed_until_they_are_changed(world):
    names = [" test (3.11, linux) ", "CI / Lint", "off", "CI / Lint"]
    kept = ["test (3.11, linux)", "CI / Lint", "off"]
    assert world.watch(ignore_checks=names)["ignoreChecks"] == kept
    world.watch(interval=30)
    assert list_watches()["watches"][0]["ignoreChecks"] == kept
    assert "ignoreChecks" not in world.watch(ignore_checks=["None"])


@pytest.mark.parametrize(
    ("names", "says"),
    [
        ([str(number) for number in range(201)], "At most 200 checks"),
        (["x" * 501], "not a check's name"),
        (["one\ntwo"], "not a check's name"),
        (["\x1b[31mred"], "not a check's name"),
    ],
)
def test_bad_check_names_are_refused_before_any_request(world, names, says):
    with pytest.raises(T3pollError, match=says):
        world.watch(ignore_checks=names)
    assert world.github.served == []
