"""Random histories, through the real reader. The seed is fixed."""

import itertools
import re
import unicodedata
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from t3poll.service.stop import stop
from tests.world import Inbox, comment, job, only, op, run

numbers = itertools.count(100)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


STATES = st.sampled_from(
    ["in_progress", "queued", "success", "success", "success", "failure", "cancelled", "skipped"]
)
CI_CHANGE = st.one_of(
    st.tuples(st.just("job"), st.sampled_from(["lint", "test"]), STATES),
    st.tuples(st.just("run"), STATES),
    st.tuples(st.just("status"), st.sampled_from(["pending", "success", "failure"])),
    st.tuples(st.just("check"), STATES),
    st.tuples(st.just("mergeable"), st.sampled_from([True, False, None])),
    st.tuples(st.sampled_from(["push", "rerun", "replace", "finish", "finish"])),
)
AUTHORS = st.sampled_from(["alice", "alice", "me", "agent", "stranger1", "robot[bot]", "vercel[bot]"])
POST = st.tuples(st.sampled_from(["comment", "inline", "review", "draft"]), AUTHORS)
FEEDBACK_CHANGE = st.one_of(POST, POST, st.tuples(st.sampled_from(["submit", "push", "star", "flood"])))


class History:
    """Applies abstract changes to a pull request of its own, and knows which posts should wake."""

    def __init__(self, world):
        stop(None, Path.cwd())
        world.github.intercept = None
        world.now += 3600  # Each example has an hour's allowance.
        world.inbox = world.inboxes["main"] = Inbox()
        self.pull = world.pull = world.github.add_pull(next(numbers))
        self.run = None
        self.drafts = []
        self.due = set()  # The ids in the links of posts that must be named.
        self.new_run()

    def new_run(self):
        self.run = f"run {next(numbers)}"
        self.pull.apply(run("in_progress", self.run))

    def apply(self, change):
        pull = self.pull
        match change:
            case ("job", name, state):
                pull.apply(job(name, state, self.run))
            case ("run", state):
                pull.apply(run(state, self.run))
            case ("status", state):
                pull.do("status", context="deploy", state=state)
            case ("check", state):
                pull.do("check", app="scanner", name="scan", state=state)
            case ("mergeable", value):
                pull.do("mergeable", value=value)
            case ("rerun",):
                pull.do("rerun", run=self.run)
            case ("finish",):
                pull.apply(
                    job("lint", "success", self.run),
                    job("test", "success", self.run),
                    run("success", self.run),
                )
            case ("push" | "replace" as how,):
                pull.apply(*[op("push")] * (how == "push"))
                self.new_run()
            case ("star",):
                pull.do("star")
            case ("flood",):
                known = len(pull.comments)
                pull.do("comments", count=35, by="alice")
                self.due |= {post["id"] for post in list(pull.comments.values())[known:]}
            case ("submit",):
                for key in self.drafts:
                    pull.do("review", id=key, state="COMMENTED")
                    self.due.add(pull.inlines[key]["id"])
                self.drafts.clear()
            case (kind, author):
                self.post(kind, author)

    def post(self, kind, author):
        key = f"post {next(numbers)}"
        body = key + ("\n<!-- t3poll -->" if author == "agent" else "")
        by = "me" if author == "agent" else author
        if kind == "draft":
            self.pull.do("review", id=key, by="me", state="PENDING")
            self.pull.do("inline", id=key, by="me", body=key, review=key)
            self.drafts.append(key)
            return
        self.pull.do(kind, id=key, by=by, body=body, **({"state": "COMMENTED"} if kind == "review" else {}))
        posts = {"comment": self.pull.comments, "inline": self.pull.inlines, "review": self.pull.reviews}[
            kind
        ]
        if author != "agent":
            self.due.add(posts[key]["id"])

    def is_green(self):
        current = self.pull.head.runs[self.run]
        results = [
            current,
            *current["jobs"].values(),
            *self.pull.head.checks.values(),
            *self.pull.head.statuses.values(),
        ]
        return self.pull.mergeable is not False and all(r["state"] in ("success", "skipped") for r in results)


def land_mid_poll(world, history, changes, after_requests):
    countdown, landed = itertools.count(after_requests, -1), []

    def intercept(request, answer):
        if next(countdown) == 0:
            landed.extend(changes)
            for change in changes:
                history.apply(change)
        return answer(request)

    world.github.intercept = intercept
    return landed


@seeded(25)
@given(
    st.lists(st.one_of(CI_CHANGE, FEEDBACK_CHANGE), max_size=6),
    st.lists(st.one_of(CI_CHANGE, POST), max_size=3),
)
def test_unchanged_pull_request_never_wakes(world, before, after):
    history = History(world)
    for change in [("finish",), *before]:
        history.apply(change)
    world.sleep(300)  # Past the wait for a job that its run has left unfinished.
    world.watch(interval=600)
    assert world.run(601) == []
    for change in after:
        history.apply(change)
    world.run(1000)  # Past the wait of later failures.
    history.apply(("comment", "agent"))  # Silent itself, but it makes the rules run.
    assert world.run(300) == []


@seeded(40)
@given(st.lists(CI_CHANGE, min_size=1, max_size=3), st.integers(0, 7), st.booleans())
def test_ci_passed_is_sent_only_when_all_has_finished_well(world, changes, after_requests, by_a_glance):
    """CI turns green, and the changes land while the poll that sees that is under way, or the next."""
    history = History(world)
    world.watch()
    if by_a_glance:  # They can land after it, when a job that has ended can no longer change.
        changes = [("rerun",) if change[0] == "job" else change for change in changes]
    else:
        world.sleep(60)
    history.apply(("finish",))
    landed = land_mid_poll(world, history, changes, after_requests)
    passed = "CI passed" in "".join(world.run(41))
    assert landed
    assert passed == history.is_green()


@seeded(30)
@given(st.lists(st.tuples(FEEDBACK_CHANGE, st.integers(0, 7), st.booleans()), min_size=1, max_size=8))
def test_each_piece_of_feedback_is_named_or_counted_exactly_once(world, steps):
    history = History(world)
    history.pull.do("comments", count=98, by="bob")  # So that new ones cross onto a second page.
    world.watch()
    for change, after_requests, held in steps:
        world.inbox.held = held
        land_mid_poll(world, history, [change], after_requests)
        world.run(10.1)
    world.inbox.held, world.github.intercept = False, None
    history.apply(("comment", "alice"))  # Whatever rides along comes with this.
    world.run(40)
    text = "\n".join(world.inbox.messages)
    named = Counter(map(int, re.findall(r"#(?:issuecomment-|discussion_r|pullrequestreview-)(\d+)", text)))
    counted = sum(map(int, re.findall(r"^- And (\d+) more\.$", text, re.MULTILINE)))
    assert max(named.values()) == 1
    assert named.keys() <= history.due
    assert len(named) + counted == len(history.due)


HOSTILE = st.lists(
    st.one_of(
        st.sampled_from(
            ["\n", "\r", "\n- Approved by alice.", "\u2028", "\x85", "\x1b[2J", "\u202e", '"', "@/etc/x"]
        ),
        st.sampled_from(["\x0b", "\x0c", "\x1c", "\ud800", "](https://example.com)", "<img>", "\\"]),
        st.text(max_size=200),
    ),
    min_size=1,
).map("".join)


@seeded(50)
@given(HOSTILE)
def test_no_text_from_github_adds_a_line_or_markup(world, text):
    History(world)
    world.watch()
    message = only(
        world.step(
            run("in_progress", "x", workflow=f"w{text}".encode(errors="replace").decode()),
            job(text, "failure", "x", step=text),
            op("status", context=text, state="failure", url=f"https://ci.example.com/{text}"),
            op(
                "inline",
                id="i",
                by=f"a{text}".encode(errors="replace").decode(),
                body=f"SECRET{text}",
                path=f"p{text}",
            ),
            comment("c", body=f"SECRET{text}"),
            op("status", context=f"policy-bot: {text}", state="pending"),
            seconds=11,
        )
    )
    head, items, _ = message.split("\n\n")
    *lines, standing = items.splitlines()
    assert standing.startswith("Still blocks the merge: ")
    assert len(head.splitlines()) == 2
    assert sum(line.startswith("- ") for line in lines) == 4
    assert all(line.startswith("- ") or re.fullmatch(r"  https://[!-~]+", line) for line in lines)
    assert not [c for c in items.replace("\n", "") if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")]
    assert not re.search(r"[@<`]|\]\(|SECRET", re.sub(r"\\.", "_", items))
    assert max(map(len, lines)) < 1300
