"""500 pull requests in one repository for an hour on a simulated clock, 20 of them busy."""

import os
import re
from collections import Counter, defaultdict
from itertools import cycle
from statistics import mean
from unittest import mock

from proof.benchmark.measuring import row
from tests.shortcut import shortcut_to
from tests.world import World, comment, job, op, run, running


def afternoon(number):
    """A change a minute. Gives each change, and whether it ends CI."""
    for round_ in range(1000):
        name = f"run {round_}"
        result = "failure" if (number + round_) % 2 else "success"
        yield [op("push"), *running("lint", "test", name=name)], False
        yield [job("lint", "success", name)], False
        yield [comment(f"bot {round_}", "vercel[bot]", "Ready.")], False
        yield [job("test", result, name), run(result, name)], True
        yield [comment(f"alice {round_}")], False


def five_hundred_pulls(new_stage):
    home = new_stage().home
    with mock.patch.dict(os.environ, T3POLL_HOME=str(home)), World() as world, shortcut_to(world.github):
        github = world.github
        pulls = [github.add_pull(number) for number in range(100, 600)]
        github.hourly_limit = 10**6  # Registering them all is more than one hour's work.
        for pull in pulls:
            world.watch(pull, to=str(pull.number))
            world.run(0)
        world.run(300)
        github.begin_hour(5000)
        points, served, verdicts = Counter(github.points), len(github.served), 0
        busy = cycle([(pull, afternoon(pull.number)) for pull in pulls[:20]])
        changed_at = defaultdict(list)
        end = world.now + 3600
        for step in range(1200):
            pull, changes = next(busy)
            change, ends_ci = next(changes)
            pull.apply(*change)
            verdicts += ends_ci
            if ends_ci or change[0].get("by") == "alice":
                changed_at[str(pull.number)].append(world.now)
            world.run(end - 3600 + 3 * (step + 1) - world.now)
        spent, requests = github.points - points, len(github.served) - served
        world.run(120)

        text = "\n".join(message for inbox in world.inboxes.values() for message in inbox.messages)
        named = Counter(map(int, re.findall(r"#issuecomment-(\d+)", text)))
        posts = Counter(
            post["id"] for pull in pulls for post in pull.comments.values() if post["by"] == "alice"
        )
        told = len(re.findall(r"^- CI (?:failed|passed)", text, re.MULTILINE))
        delays = [
            min((at for at in world.inboxes[name].times if at >= moment), default=world.now) - moment
            for name, moments in changed_at.items()
            for moment in moments
        ]
    row("Change to wake in that hour", f"mean {mean(delays):.1f} s, worst {max(delays):.0f} s")
    row(
        "500 PRs for an hour, 20 busy",
        f"REST {spent['core'] / 5000:.0%}, GraphQL {spent['graphql'] / 5000:.0%}, "
        f"{requests / 60:.0f} requests a minute; {named.total()} of {posts.total()} comments and "
        f"{told} of {verdicts} CI results told",
        "inside 60%, nothing missed",
        max(spent.values()) <= 3000 and named == posts and told == verdicts,
    )
