"""Untrusted text as HTML that can run nothing and load nothing."""

import re
from collections.abc import Sequence
from html import escape
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from t3poll.sidebar.code import code_html
from t3poll.sidebar.workspace import Workspace
from t3poll.support.text import printable

_BARE_URL = re.compile(r"""(https?://[^\s<>"]*[^\s<>"'.,;:!?)\]])""")
_WORD = re.compile(r"""([^\s"'(),;<>\[\]]+)""")


def markdown(source: str, workspace: Workspace) -> str:
    # Afterwards too, since a character reference can spell what was removed.
    return printable(_PARSER.render(printable(source), {"workspace": workspace}))


def linked(text: str, workspace: Workspace) -> str:
    """Plain text, with its web addresses and the workspace's files as links."""
    parts = _BARE_URL.split(printable(text))
    return "".join(
        web_link(part, part) if place % 2 else _with_files(part, workspace)
        for place, part in enumerate(parts)
    )


def web_link(url: str, label: str) -> str:
    return f"{_anchor(url)}{escape(label)}</a>"


def file_link(named: str, workspace: Workspace) -> str:
    """Plain text, unless it names a file of the workspace."""
    label = escape(workspace.shortened(named))
    return f"{_file_anchor(named)}{label}</a>" if workspace.place(named) else label


def _with_files(text: str, workspace: Workspace) -> str:
    parts = []
    for word in _WORD.split(text):
        named = word.rstrip(".:!?")
        is_file = ("." in named or "/" in named) and workspace.place(named)
        parts.append(
            f"{_file_anchor(named)}{escape(named)}</a>{word[len(named) :]}" if is_file else escape(word)
        )
    return "".join(parts)


def _anchor(target: object) -> str:
    """Only the web can be opened, and the tooltip is always the true target."""
    quoted = escape(str(target))
    is_web = re.match(r"https?://", quoted, re.IGNORECASE)
    return f'<a href="{quoted}" title="{quoted}">' if is_web else f'<a title="{quoted}">'


def _file_anchor(named: str) -> str:
    return f'<a role="link" tabindex="0" data-file="{escape(named)}" title="{escape(named)}">'


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = True
        target = str(tokens[idx].attrs["href"])
        return _file_anchor(unquote(target)) if env["workspace"].place(unquote(target)) else _anchor(target)

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return "</a>"

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        text = tokens[idx].content
        return escape(text) if env.get("in_link") else linked(text, env["workspace"])

    def code_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        text = tokens[idx].content
        is_file = not env.get("in_link") and env["workspace"].place(text)
        return f"<code>{file_link(text, env['workspace']) if is_file else escape(text)}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        language, *_ = re.split(r"[\s:{,]", tokens[idx].info.strip())
        return f"<pre><code>{code_html(tokens[idx].content, language)}</code></pre>\n"

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        label = escape(f"[image: {tokens[idx].content}]" if tokens[idx].content else "[image]")
        return label if env.get("in_link") else f"{_anchor(tokens[idx].attrs['src'])}{label}</a>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        # The content security policy refuses the style attribute that aligns a column.
        side = str(tokens[idx].attrs.get("style", "left")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">'

    th_open = td_open


_PARSER = MarkdownIt("commonmark", {"html": False}, renderer_cls=_Renderer).enable(["strikethrough", "table"])
