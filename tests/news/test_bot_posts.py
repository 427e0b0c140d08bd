"""Single posts by bots. All are made up in the shape of real ones, and model-labelled."""

import json
from pathlib import Path

import pytest

from t3poll.news import markup
from t3poll.news.bots import bot_of
from t3poll.news.parts import parts_of
from t3poll.news.senses import Gist
from t3poll.news.snapshot import Post, PostKind
from t3poll.news.wording import LONGEST_READ
from tests.world import comment, only, op, running

POSTS = [json.loads(line) for line in Path(__file__).with_name("bot-posts.jsonl").read_bytes().splitlines()]


def labelled(label):
    return [post for post in POSTS if post["label"] == label]


@pytest.mark.parametrize("post", labelled("needs the agent"), ids=lambda post: post["what"])
def test_finding_wakes_while_ci_runs(world, post):
    by = post["login"]
    world.pull.apply(op("association", by=by, value="NONE"), *running("test"))
    world.pull.apply(*(comment("c", by, body) for body in post.get("before", ())))
    world.pull.apply(*(comment("earlier", by, body) for body in post.get("earlier", ())))
    world.watch()
    push = [op("push"), *running("test", name="b")] * ("earlier" in post)
    assert by in only(world.step(*push, comment("c", by, post["body"])))


def test_noise_is_silent_even_with_no_ci(world):
    world.pull.apply(op("inline", id="thread", by="coderabbitai[bot]", body="This leaks."))
    world.watch()
    for post in labelled("noise"):
        place = {"reply_to": "thread"} if post.get("reply") else {}
        world.pull.apply(op(post["kind"], id=post["what"], by=post["login"], body=post["body"], **place))
    assert only(world.step(comment("c"))).count("\n- ") == 1


def gist(body, by="tool[bot]", **more):
    post = Post(**{"kind": PostKind.COMMENT, **more}, id=1, author=by, by_app=True, body=body)
    return parts_of(bot_of(post), post)[0].sense.gist


NOISE = [
    "Checking your changes…",
    "Thanks for opening this pull request! Please read our contributing guide.",
    "### :white_check_mark: Deploy preview for *widgets* ready!\n| Log | https://example.com |",
    "## Test results\n| Suite | Passed | Failed |\n|-|-|-|\n| upload with retries | 120 | 0 |",
    "<table><tr><th>Scan</th><th>Errors</th></tr><tr><td>api</td><td>none</td></tr></table>",
    "**Quality Gate passed**\nIssues\n![](https://example.com/i) [0 New issues](https://example.com)",
    "## Size report\n| File | Size |\n|-|-|\n| `dist/error-page.js` | 2 kB (+0.1%) |",
    "## PR summary\nFixes the error that broke retries.\n```mermaid\nA->>B: failed\n```",
    "No vulnerabilities or license issues found.\n<details><summary>Help</summary>Fix errors so.</details>",
    "[W-12](https://example.com/W-12)",
    "Try this pull request in [the editor](https://example.com/12).",
    "Up to date. You can ask `@tool rebuild` at any time, which overwrites nothing.",
    "I'm here to help. I will:\n- Mend failing checks. Slow ones too.\n\nI can only act when asked.",
]
FINDINGS = [
    "Found 2 new problems.",
    ":x: The title has no prefix.",
    "## Test results\n| Passed | Failed |\n|-|-|\n| 118 | 2 |",
    "This pull request has conflicts.",
    "Please add a changelog entry.",
    "All checks passed.\n```suggestion\nclose()\n```",
    "This pull request has been marked as stale.",
]
UNRECOGNISED = [
    "The lock is released twice.",
    "This commit deletes the database.",
    "- upload.py: unbounded recursion",
    "Coverage fell from 91% to 62%.",
    "I left 3 comments.",
    "Waiting for you to approve the deployment.",
    "```\nlock released twice\n```",
    "Your commit deletes the database.",
    "Approve the deployment here: https://example.com",
    "Was that intended?",
    "I will close this in a week.",
    "锁被释放了两次",
    "![failing](https://example.com/badge.svg)",
    "2 security hotspots",
    "Plan: 1 to add, 0 to change, 0 to destroy.",
    "<table><tr><th>Notes</th></tr><tr><td>\n\nThe migration drops a column.\n</td>\n</tr></table>",
    "<details><summary>More</summary>The token goes into every log line.</details>",
    "Use `<!--` here. The lock is released twice. Use `-->` there.",
    "<!-- The lock is released twice.",
    "[^1]: The lock is released twice.",
]


@pytest.mark.parametrize("body", NOISE)
def test_noise_is_known_by_its_words(body):
    assert gist(body) is Gist.NOISE


@pytest.mark.parametrize("body", FINDINGS)
def test_finding_is_known_by_its_words(body):
    assert gist(body) is Gist.FINDING


@pytest.mark.parametrize("finding", FINDINGS + UNRECOGNISED)
def test_no_noise_around_a_finding_silences_it(finding):
    for noise in NOISE:
        assert gist(f"{noise}\n\n{finding}") is not Gist.NOISE, noise
        assert gist(f"{finding}\n\n{noise}") is not Gist.NOISE, noise


def test_post_too_long_to_read_is_not_noise():
    assert gist("Build passed." + " " * LONGEST_READ + "The lock is released twice.") is Gist.UNSURE


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("## Code review\nNo issues found.", Gist.VERDICT),
        ("## Dependency review\nNo issues found.", Gist.NOISE),
        ("You have reached your usage limit for reviews.", Gist.REFUSAL),
        ("Review skipped: this is a draft.", Gist.NOISE),
        ("Review skipped: this is a draft.\n\nThe build failed.", Gist.FINDING),
        ("Welcome! Please add tests for what you change.", Gist.UNSURE),
        ("Build started. If a check failed, see the guide.", Gist.UNSURE),
        ("Tests failed. [View job run](https://example.com)", Gist.FINDING),
    ],
)
def test_context_decides_what_the_same_words_mean(body, expected):
    assert gist(body, "github-actions[bot]") is expected


def block(name, text, *, closed=True):
    end = f"<!-- end of auto-generated comment: {name} by coderabbit.ai -->\n" * closed
    return f"<!-- This is an auto-generated comment: {name} by coderabbit.ai -->\n> {text}\n{end}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (block("skip review", "Draft detected."), Gist.NOISE),
        (block("skip review", "Too many files, such as `draft.py`."), Gist.REFUSAL),
        (block("review in progress", "Looking.") + "Found 2 problems.", Gist.FINDING),
        (block("review in progress", "Looking.", closed=False) + "\nFound 2 problems.", Gist.FINDING),
        (f"```\n{block('review in progress', 'Looking.')}```\nThis marker is wrong.", Gist.UNSURE),
        ("<!-- final_review_risk_start -->Merge risk: High<!-- final_review_risk_end -->", Gist.FINDING),
        ("<!-- walkthrough_start -->Mends 2 bugs.<!-- walkthrough_end -->\nIt leaks.", Gist.UNSURE),
    ],
)
def test_marker_speaks_only_for_its_own_block(body, expected):
    assert gist(body, "coderabbitai[bot]") is expected


@pytest.mark.parametrize(
    ("body", "agrees"),
    [
        ("You're right, that makes sense. Thanks!", True),
        ("The error is no longer swallowed.\n<!-- <review_comment_addressed> -->", True),
        ("Good. However, it stays open on a timeout.\n<!-- <review_comment_addressed> -->", False),
        ("Thanks. The second call has the same flaw.", False),
        ("Thanks! Is the handle closed now?", False),
    ],
)
def test_reply_is_noise_only_if_all_of_it_agrees(body, agrees):
    assert (gist(body, "coderabbitai[bot]", kind=PostKind.INLINE, reply_to=1) is Gist.NOISE) == agrees


@pytest.mark.parametrize(
    "body",
    [
        "Write `<!-- KEPT -->` there.",
        "```html\n<!-- KEPT -->\n![KEPT](a.png)\n```",
        "Example:\n\n    <!-- KEPT -->",
        "An opening <!-- is never closed. KEPT",
        "An opening <!-- here.\n\nKEPT\n\nAn arrow --> there.",
        "<!-- one\nKEPT\n<!-- hidden -->",
        "[error]: KEPT is not closed",
        "[^1]: KEPT",
        "![KEPT](https://example.com/p1.svg) <img alt='KEPT' src='hidden'>",
        "<!-- hidden\n\nhidden -->KEPT\n[vc]: #hidden",
    ],
)
def test_stripping_hidden_text_keeps_all_that_shows(body):
    text = markup.readable(body)
    assert (text.count("KEPT"), "hidden" in text) == (body.count("KEPT"), False)
