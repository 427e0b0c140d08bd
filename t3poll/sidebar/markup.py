"""Untrusted text as HTML that can run nothing and load nothing."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from t3poll.support.text import printable

_BARE_URL = re.compile(r"""(https?://[^\s<>"]*[^\s<>"'.,;:!?)\]])""")


def markdown(source: str) -> str:
    # Afterwards too, since a character reference can spell what was removed.
    return printable(_PARSER.render(printable(source)))


def linked(text: str) -> str:
    """Plain text, with its web addresses as links."""
    parts = _BARE_URL.split(printable(text))
    return "".join(
        f"{_anchor(part)}{escape(part)}</a>" if place % 2 else escape(part)
        for place, part in enumerate(parts)
    )


def _anchor(target: object) -> str:
    """Only the web can be opened, and the tooltip is always the true target."""
    quoted = escape(str(target))
    is_web = re.match(r"https?://", quoted, re.IGNORECASE)
    return f'<a href="{quoted}" title="{quoted}">' if is_web else f'<a title="{quoted}">'


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = True
        return _anchor(tokens[idx].attrs["href"])

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return "</a>"

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return (escape if env.get("in_link") else linked)(tokens[idx].content)

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        label = escape(f"[image: {tokens[idx].content}]" if tokens[idx].content else "[image]")
        return label if env.get("in_link") else f"{_anchor(tokens[idx].attrs['src'])}{label}</a>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        # The content security policy refuses the style attribute that aligns a column.
        side = str(tokens[idx].attrs.get("style", "left")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">'

    th_open = td_open


_PARSER = MarkdownIt("commonmark", {"html": False}, renderer_cls=_Renderer).enable(["strikethrough", "table"])
