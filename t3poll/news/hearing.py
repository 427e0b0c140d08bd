"""One pass of the rules over one snapshot: what they are given, and what they find."""

from dataclasses import dataclass, field, replace

from t3poll.news.items import News, Options, Situation
from t3poll.news.quoting import link
from t3poll.news.snapshot import Snapshot
from t3poll.news.told import Doubt

_LOOKS_FOR_A_DOUBT = 9


@dataclass(kw_only=True)
class Hearing:
    snapshot: Snapshot
    options: Options
    now: float
    doubts: dict[str, Doubt]
    baseline: bool = False  # Whatever is there counts as told.
    hurried: bool = False  # No poll follows this one, so no rule waits to be sure.

    news: list[News] = field(default_factory=list)
    reworded: list[News] = field(default_factory=list)
    silences: list[str] = field(default_factory=list)  # What changed, and the rule that kept it quiet.
    still_true: set[str] = field(default_factory=set)  # The subjects of fleeting news that hold.
    look_at: float | None = None  # When a rule needs a read, changed or not.
    situation: Situation | None = None
    concluded: bool = False  # Every rule has had its turn.
    ci_awaited: bool = False
    changed: bool = False
    pushed: bool = False
    person_wrote: bool = False  # The token's account too, since its owner is a person.
    other_person_wrote: bool = False
    doubt_has_lasted: bool = False
    _doubted: set[str] = field(default_factory=set)

    def tell(self, news: News) -> None:
        if self.options.mutes(news.label):
            self.keep_quiet(news.text.removesuffix("."), "muted")
        else:
            self.news.append(replace(news, url=link(news.url)))

    def keep_quiet(self, change: str, rule: str) -> None:
        self.silences.append(f"{change}: {rule}.")

    def has_lasted(self, since: float, seconds: float) -> bool:
        """If not yet, a poll is booked for the moment when it will have."""
        if self.now >= since + seconds:
            return True
        self.look_again(since + seconds)
        return False

    def has_settled(self, since: float) -> bool:
        """Unchanged on the next poll. One that a webhook brings at once does not count."""
        if self.baseline or self.now >= since + self.options.busy_gap / 2:
            return True
        self.look_again(since + self.options.busy_gap)
        return False

    def believes(self, claim: str, seconds: float | None = None) -> bool:
        """Whether something that a lagging server could be showing has lasted.

        Time in which it shows counts for it, and time in which it does not counts against it. So it makes
        no difference that some of the answers are stale, whichever way they point.
        """
        seconds = seconds or self.options.longest_lag
        self._doubted.add(claim)
        doubt = self.doubts.setdefault(claim, Doubt(at=self.now, gap=max(1, seconds / _LOOKS_FOR_A_DOUBT)))
        if not doubt.believed:
            self._weigh(doubt, +1)
            doubt.believed = self.baseline or self.hurried or doubt.lead > seconds - 0.01
            self.doubt_has_lasted = self.doubt_has_lasted or doubt.believed
        if not doubt.believed:
            self.look_again(self.now + doubt.gap)
        return doubt.believed

    def weigh_absent_doubts(self) -> None:
        for claim in self.doubts.keys() - self._doubted:
            doubt = self.doubts[claim]
            self._weigh(doubt, -1)
            if doubt.believed or doubt.lead <= 0:
                del self.doubts[claim]
            else:
                self.look_again(self.now + doubt.gap)

    def look_again(self, moment: float) -> None:
        self.look_at = moment if self.look_at is None else min(self.look_at, moment)

    def _weigh(self, doubt: Doubt, sign: int) -> None:
        # Time without a look, as in a laptop's sleep, is no evidence.
        doubt.lead += sign * min(self.now - doubt.at, 2 * doubt.gap)
        doubt.at = self.now
