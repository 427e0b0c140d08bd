"""Who is a bot, and the markers of those that have any. Every bot's words are judged by the same rules."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from t3poll.news import senses
from t3poll.news.items import plain_login
from t3poll.news.senses import Gist, Sense
from t3poll.news.snapshot import Post


class Block(NamedTuple):
    """A part of a comment between two hidden markers. The first entry that fits says what it is."""

    name: str  # Both markers hold it.
    sense: Sense
    holds: str = ""  # A pattern that its text must have.


class State(NamedTuple):
    """A pattern that says what a whole comment is. It is searched in hidden text too."""

    pattern: str
    sense: Sense


@dataclass(frozen=True, kw_only=True)
class Bot:
    logins: tuple[str, ...]
    accounts: tuple[str, ...] = ()  # Its plain accounts, which only their owner can post from.
    reviews: bool = False  # So that "nothing found" is a verdict.
    has_check: bool = False  # What goes wrong also fails a check, so its comment can come with that news.
    shared: bool = False  # Many tools post under this login.
    blocks: tuple[Block, ...] = ()
    states: tuple[State, ...] = ()
    progress: str = ""  # What a placeholder can turn into and still be one.
    agrees: str = ""  # In a reply that ends a thread.


_FRAME = Sense(Gist.NOISE, "only its usual frame")
_CODERABBIT_BLOCKS = (
    Block("review in progress by coderabbit", senses.WORKING),
    Block("skip review by coderabbit", senses.SKIPPED_DRAFT, holds=r"(?<![\w/`])drafts?\b(?![/_-]|\.\w)"),
    Block("skip review by coderabbit", senses.REFUSAL),
    Block("review paused by coderabbit", senses.REFUSAL),
    Block("rate limited by coderabbit", senses.REFUSAL),
    Block("failure by coderabbit", senses.REFUSAL),
    Block("recent_review", senses.FINDING, holds=r"(?:nitpick|diff range|duplicate) comments"),
    Block("recent_review", senses.VERDICT),
    Block("final_review_risk", senses.FINDING, holds=r"\b(?:high|critical)\b"),
    Block("final_review_risk", senses.UNSURE),
    Block("pre_merge_checks_walkthrough", senses.FINDING, holds=r"❌ error|failed checks\W{1,3}\d+ error"),
    Block("pre_merge_checks_walkthrough", senses.UNSURE, holds=r"failed checks|[❌⚠❓]"),
    Block("pre_merge_checks_walkthrough", _FRAME),
    Block("walkthrough", senses.SUMMARY),
    Block("finishing_touch_checkbox", _FRAME),
    Block("review_stack_entry", _FRAME),
    Block("announcements", _FRAME),
    Block("tips", _FRAME),
)
_CODEX_SUMMARY = r"\A(?=.*codex-pull-request-review-summary).*"
_CODEX_STATES = (
    State(
        _CODEX_SUMMARY + r'(?:"status":\s*"(?:running|queued|pending|in_progress)"'
        r"|\*\*(?:Running|Queued|In progress)\*\*)",
        senses.WORKING,
    ),
    State(_CODEX_SUMMARY + r'(?:"status":\s*"failed"|\*\*Failed\*\*)', senses.FINDING),
    State(_CODEX_SUMMARY + r'(?:"status":\s*"completed"|\*\*Completed\*\*)', senses.VERDICT),
    State(r"\A[^\n]{0,40}Didn.t find any (?:major )?issues", senses.VERDICT),
)
_CLAUDE_STATES = (
    State(r"\*\*Claude (?:finished|encountered an error)", Sense(Gist.FINDING, "a bot's answer")),
    State(r"\A\W*+Claude Code is working|^- \[ \][^\n]{0,300}<img ", senses.WORKING),
    State(r"\A(?=.*^- \[[ x]\]).*\[View job run\]", senses.WORKING),
)
_QODO_STATES = (State(r"\A\s*+<h3>(?:PR|Review) Summary by Qodo</h3>", senses.SUMMARY),)

BOTS = (
    Bot(
        logins=("coderabbitai",),
        reviews=True,
        blocks=_CODERABBIT_BLOCKS,
        agrees=r"<review_comment_(?:addressed|withdrawn)>|✅ Review thread resolved",
    ),
    Bot(logins=("copilot-pull-request-reviewer", "copilot"), reviews=True),
    Bot(logins=("chatgpt-codex-connector",), reviews=True, states=_CODEX_STATES),
    Bot(logins=("cursor",), reviews=True),
    Bot(logins=("greptile-apps",), reviews=True),
    Bot(logins=("claude",), reviews=True, states=_CLAUDE_STATES, progress=r"^- \[[ x]\]"),
    Bot(logins=("sourcery-ai",), reviews=True, blocks=(Block("review_guide", senses.SUMMARY),)),
    Bot(logins=("qodo-code-review", "qodo-merge-pro"), reviews=True, states=_QODO_STATES),
    Bot(logins=("github-actions",), shared=True, states=_CLAUDE_STATES),
    Bot(logins=("linear",), states=(State(r"\A<!-- linear-linkback", Sense(Gist.NOISE, "only a link")),)),
    Bot(logins=("vercel",), has_check=True),
    Bot(logins=("netlify",), has_check=True),
    Bot(logins=("cloudflare-workers-and-pages", "cloudflare-pages"), has_check=True),
    Bot(logins=("codecov",), accounts=("codecov-commenter", "codecov-io"), has_check=True),
    Bot(logins=("coveralls",), accounts=("coveralls",), has_check=True),
    Bot(logins=("sonarqubecloud", "sonarcloud")),
    Bot(logins=("cla-assistant",), accounts=("claassistant",)),
)
# Well-known robots with plain accounts and no markers.
_ROBOTS = (
    *("bors", "rustbot", "rust-timer", "rust-log-analyzer", "k8s-ci-robot", "k8s-triage-robot"),
    *("openshift-ci-robot", "googlebot", "facebook-github-bot", "pytorchmergebot", "elasticmachine"),
    "snyk-bot",
)
_BY_LOGIN = {login: bot for bot in BOTS for login in bot.logins}
_BY_ACCOUNT = {
    **{account: Bot(logins=(account,)) for account in _ROBOTS},
    **{account: bot for bot in BOTS for account in bot.accounts},
}
# Talbot is a person.
_ROBOT_NAME = re.compile(r"(?:[-_](?:ro)?|ci|cla|merge|build|test|review|lint|size|release)bot\d*$|^bot[-_]")
# Tools that post with a person's own token, by a line that they write.
_SIGNATURES = {
    "graphite": re.compile(
        r"\A#+ Merge activity\s++\* \*\*|^This stack of pull requests is managed by", re.M
    ),
    "snyk": re.compile(r"\A#+ \S+ \*\*Snyk checks have (?:passed|failed)"),
}


def known_bot(login: str) -> Bot:
    return _BY_LOGIN.get(plain_login(login)) or Bot(logins=(plain_login(login),))


def is_vouched_for(post: Post) -> bool:
    """Anyone can take a robot's kind of name, or copy its words."""
    return post.by_app or post.by_listed_robot or (post.author or "").lower() in _BY_ACCOUNT


def bot_of(post: Post) -> Bot | None:
    if post.author is None:
        return None
    if post.by_app:
        return known_bot(post.author)
    login = post.author.lower()
    if login in _BY_ACCOUNT:
        return _BY_ACCOUNT[login]
    if post.by_listed_robot or _ROBOT_NAME.search(login):
        return Bot(logins=(login,))
    tool = next((name for name, signature in _SIGNATURES.items() if signature.search(post.body)), None)
    return Bot(logins=(f"{login} {tool}",)) if tool else None
