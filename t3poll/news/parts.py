"""A bot's post as its parts, each with its own sense. A marker speaks for its block, and for no more."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from t3poll.news import markup, senses
from t3poll.news.bots import Block, Bot
from t3poll.news.markup import Kind, Piece
from t3poll.news.senses import Gist, Sense
from t3poll.news.snapshot import Post, PostKind

_ON_THE_CODE = Sense(Gist.FINDING, "a bot's review or inline comment")
_AGREES = Sense(Gist.NOISE, "a bot's reply that only agrees")
_WITH_ITS_CHECK = Sense(Gist.UNSURE, "its check tells of it too")
_LONGEST_MARKER = 150
_END = re.compile(r"(?<![a-z])end(?![a-z])")
_QUOTE = re.compile(r"\s*+(?:>[^\n]*+\n?)*+")


class Part(NamedTuple):
    sense: Sense
    text: str
    marker: str = ""  # What gave it its sense, if its words did not.

    @property
    def is_noise(self) -> bool:
        return self.sense.gist in (Gist.NOISE, Gist.WORKING)


def parts_of(bot: Bot, post: Post, *, was_working: bool = False) -> list[Part]:
    """The weightiest first. There is always one."""
    from t3poll.news import wording  # Its patterns are slow to compile, and only a bot's post needs them.

    pieces = list(markup.pieces(post.body))
    text = markup.shown(pieces)
    if post.kind is not PostKind.COMMENT:
        agrees = post.reply_to and wording.only_agrees(text, marked=_found(bot.agrees, post.body))
        return [Part(_AGREES if agrees else _ON_THE_CODE, text)]
    if state := next((state for state in bot.states if _found(state.pattern, post.body)), None):
        return [Part(state.sense, text, "state")]
    if was_working and _found(bot.progress, post.body):
        return [Part(senses.WORKING, text, "state")]

    parts, rest = _split(pieces, bot.blocks)
    sense = wording.sense_of(rest, by_reviewer=bot.reviews, beside_marker=bool(parts))
    parts.append(Part(_WITH_ITS_CHECK if bot.has_check and sense.gist is Gist.FINDING else sense, rest))
    return sorted(parts, key=lambda part: part.sense.gist.value)


def is_noise(bot: Bot, post: Post) -> bool:
    weightiest = parts_of(bot, post)[0]
    return weightiest.is_noise or not (weightiest.marker or weightiest.text.strip())


def _found(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text, re.IGNORECASE | re.DOTALL | re.MULTILINE))


def _split(pieces: list[Piece], blocks: tuple[Block, ...]) -> tuple[list[Part], str]:
    """The known blocks, and what shows outside them."""
    markers = list(_markers(pieces, blocks))
    ends = {name: place for place, name, is_end in reversed(markers) if is_end}
    parts: dict[str, Part] = {}
    rest, taken = [], 0
    for place, name, is_end in markers:
        if is_end or place < taken or name in parts:
            continue
        rest += pieces[taken:place]
        if ends.get(name, 0) > place:
            text, taken = markup.shown(pieces[place : ends[name]]), ends[name]
        else:
            # With no end, it speaks only for the quotation that follows it.
            following = pieces[place + 1].text
            after = _QUOTE.sub("", following, count=1)
            text, taken = following.removesuffix(after), place + 2
            rest.append(Piece(Kind.TEXT, after))
        block = next(b for b in blocks if b.name == name and (not b.holds or _found(b.holds, text)))
        parts[name] = Part(block.sense, text, name)
    return list(parts.values()), markup.shown([*rest, *pieces[taken:]])


def _markers(pieces: list[Piece], blocks: tuple[Block, ...]) -> Iterator[tuple[int, str, bool]]:
    """Each one's place, its block's name, and whether it ends that block."""
    names = "|".join(dict.fromkeys(re.escape(block.name) for block in blocks))
    marker = re.compile(rf"(?<!\w)({names})(?:_start|_end)?(?!\w)")
    for place, (kind, text) in enumerate(pieces if blocks else ()):
        if kind is Kind.HIDDEN and len(text) < _LONGEST_MARKER and (found := marker.search(text)):
            yield place, found[1], bool(_END.search(text))
