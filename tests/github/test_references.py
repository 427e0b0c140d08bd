import pytest

from t3poll.github.reference import parse_reference
from t3poll.service.list import list_watches
from t3poll.support.errors import T3pollError

URL = "https://github.com/acme/widgets/pull/12"
SPELLINGS = [
    URL,
    f"{URL}/",
    f"{URL}/files",
    f"{URL}/files?diff=split#diff-3",
    f"{URL}/commits/9d1c04b",
    f"{URL}#issuecomment-93",
    f"{URL}.diff",
    URL.upper(),
    "http://www.github.com/Acme/Widgets/pull/12",
    "github.com/acme/widgets/pull/12",
    "https://api.github.com/repos/acme/widgets/pulls/12",
    "acme/widgets#12",
    "acme/widgets/pull/12",
    f"<{URL}>",
    f"({URL}).",
    f'"{URL}",',
    f"`{URL}`",
    f"**{URL}**",
    f"\u201c{URL}\u201d",
    f"[Retry uploads]({URL})",
    f"<{URL}|#12>",
    f"\ufeff {URL}\u200b\r\n",
]


def test_every_spelling_gives_the_same_watch(world):
    results = [world.watch(text=spelling) for spelling in SPELLINGS]
    assert {(result["id"], result["pr"]) for result in results} == {(results[0]["id"], URL)}


def test_old_name_of_a_repository_gives_the_same_watch(world):
    first = world.watch()
    world.pull.do("rename", to="acme/gadgets")
    assert world.watch(text=URL)["id"] == world.watch(text="acme/gadgets#12")["id"] == first["id"]


@pytest.mark.parametrize(
    "text",
    [
        "https://github.com/acme/widgets",
        "https://github.com/acme/widgets/issues/12",
        "https://github.com/acme/widgets/pull/0",
        "https://github.com/acme/widgets/pull/12abc",
        "https://github.com/acme/../pull/12",
        "https://user:ghp_secret@github.com/acme/widgets/pull/12",
        f"{URL} {URL}3",
        "ghp_secret",
        "x" * 5000,
    ],
)
def test_what_is_not_a_pull_request_is_refused_in_one_line(text):
    with pytest.raises(T3pollError, match="not a pull request") as refusal:
        parse_reference(text)
    assert "ghp_secret" not in str(refusal.value)
    assert len(str(refusal.value)) < 250


@pytest.mark.parametrize(("change", "says"), [("close", "already closed"), ("merge", "already merged")])
def test_ended_pull_request_stores_nothing(world, change, says):
    world.pull.do(change)
    with pytest.raises(T3pollError, match=says):
        world.watch()
    assert list_watches()["watches"] == []
