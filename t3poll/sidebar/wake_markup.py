"""A wake for a person to read: short rows and named links, where the agent got URLs and ids."""

import re
from html import escape
from urllib.parse import urlsplit

from t3poll.sidebar.markup import web_link
from t3poll.support.text import printable, short_pr

_HEADLINE = re.compile(r"(?:\[t3poll\] )?(?!- )(.+): (https://\S+/pull/\d+)")
_IDS = re.compile(r'Watch \w+\. Head \w+\.(?: Branch "(?:\\.|[^"\\])*" into "(?:\\.|[^"\\])*"\.)?')
_ITEM = re.compile(r"- (.*)(?:\n  (https://\S+))?")
_LINK_NAMES = {
    "/actions/runs/": "Log",
    "/runs/|/checks": "Check",
    "#pullrequestreview|#discussion_r|#issuecomment": "Read",
    "/compare/|/commits?/": "Changes",
}


def wake_html(news: str) -> str:
    parts, host = [], None
    for passage in re.split(r"\n(?!  https://)", printable(news)):
        if headline := _HEADLINE.fullmatch(passage):
            words, url = headline.groups()
            host = urlsplit(url).netloc
            parts.append(f'<div class="headline"><b>{escape(words)}</b> {web_link(url, short_pr(url))}</div>')
        elif item := _ITEM.fullmatch(passage):
            link = f" {web_link(item[2], _name_of(item[2], host))}" if item[2] else ""
            parts.append(f'<div class="item">{_plain(item[1])}{link}</div>')
        elif rest := _IDS.sub("", passage, 1).strip():
            parts.append(f'<div class="aside">{_plain(rest)}</div>')
    return "".join(parts)


def _name_of(url: str, github: str | None) -> str:
    """A check may link anywhere, so another site goes by its own name."""
    if (host := urlsplit(url).netloc) != github:
        return host
    return next((name for pattern, name in _LINK_NAMES.items() if re.search(pattern, url)), "Open")


def _plain(text: str) -> str:
    """Without the backslashes that keep a quoted name inert for the agent."""
    return escape(re.sub(r"\\(\W)", r"\1", text))
