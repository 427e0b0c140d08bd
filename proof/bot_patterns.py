"""No pattern takes over 50 ms on a post of GitHub's greatest length: python -m proof.bot_patterns"""

import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from t3poll.news import bots, markup, parts, phrases, statements, wording
from t3poll.news.snapshot import Post, PostKind

LENGTH = 65_536
LIMIT = 0.050
# Each is repeated to the full length: openings that never close, and what almost fits.
UNITS = (
    *" \n\t`~>|-_*#[(<a1:./@\\",
    *(
        "<!--",
        "<!--\n",
        "x<!--x",
        "<!-- tips -->",
        "``x",
        "`` ",
        "```\n",
        "![",
        "![a](",
        "](",
        "[a]: #",
        "<a ",
    ),
    *(
        "<img ",
        "<details>",
        "<details><summary>",
        "<summary>",
        "</th> ",
        "|a|\n|-|\n",
        "| a ",
        "http://",
        "a. ",
    ),
    *(
        "- [ ] ",
        "- [ ] a\n",
        "no ",
        "no new ",
        "0 ",
        "1 ",
        "1,",
        "a/",
        "a-",
        "Aa",
        "issue/",
        "preview ",
        "view ",
    ),
    *(
        "view in ",
        "all ",
        "test ",
        "running ",
        "addressed in commit ",
        "in 1s ",
        "abcdef1",
        "<relative-time ",
    ),
    *("codex-pull-request-review-summary ", '"status": ', "Thanks for the build, which is ready. ", "<h2>"),
)


def compiled_in(value: object) -> Iterator[re.Pattern[str]]:
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from compiled_in(item)


def searches() -> dict[str, Callable[[str], object]]:
    """Each pattern, run on all that it can be given and in the way that it is used."""
    anchored = (
        phrases.SUMMARY,
        phrases.HELP_TITLE,
        statements._RULE,
        statements._FENCE,
        statements._FOLD_TITLE,
    )
    found: dict[str, Callable[[str], object]] = {}
    for module in (markup, bots, parts, statements, phrases, wording):
        for pattern in compiled_in(vars(module)):
            run = pattern.match if pattern in (*anchored, parts._QUOTE) else pattern.findall
            most = LENGTH if module in (markup, bots, parts) else wording.LONGEST_READ
            found.setdefault(pattern.pattern, lambda text, run=run, most=most: run(text[:most]))
    for bot in bots.BOTS:
        table = (bot.progress, bot.agrees, *(b.holds for b in bot.blocks), *(s.pattern for s in bot.states))
        found |= {pattern: partial(parts._found, pattern) for pattern in table if pattern}
    return found


def judge_whole(body: str) -> None:
    post = Post(kind=PostKind.COMMENT, id=1, author="coderabbitai[bot]", by_app=True, body=body)
    parts.parts_of(bots.known_bot("coderabbitai"), post)


def slowest(run: Callable[[str], object]) -> tuple[float, str]:
    def seconds(unit: str) -> float:
        body = (unit * LENGTH)[:LENGTH]
        began = time.process_time()
        run(body)
        return time.process_time() - began

    worst = max(UNITS, key=seconds)
    return min(seconds(worst) for _ in range(3)), worst


def main() -> None:
    results = sorted(((*slowest(run), pattern) for pattern, run in searches().items()), reverse=True)
    print(f"{len(results)} patterns, {len(UNITS)} posts. The slowest, in processor time:")
    for seconds, unit, pattern in results[:5]:
        print(f"{seconds * 1000:6.1f} ms on {unit!r}: {' '.join(pattern.split())[:60]}")
    seconds, unit = slowest(judge_whole)
    print(f"{seconds * 1000:6.1f} ms on {unit!r}: one whole post, through all the rules")
    sys.exit(results[0][0] > LIMIT)


if __name__ == "__main__":
    main()
