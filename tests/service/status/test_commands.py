import shlex

import pytest

from t3poll.github.reference import parse_reference
from t3poll.service.status.commands import commands
from tests.world import comment, job, op, run


def test_post_in_the_given_form_does_not_wake_the_agent(world, ask):
    world.pull.apply(op("inline", id="i", by="alice", body="Why?"), comment("c"))
    world.watch()
    report = ask()
    reply, answer = (
        shlex.split(report[how].replace("TEXT", "It is $done."))[-1].removeprefix("body=")
        for how in ("howToReply", "howToComment")
    )
    assert reply.startswith("It is $done.\n")
    posts = op("inline", id="r", by="me", body=reply, reply_to="i"), comment("a", "me", answer)
    assert world.step(*posts) == []
    assert world.step(comment("b", "me", "It is $done."))


def test_commands_come_only_with_something_to_use_them_on(world, ask):
    assert not [field for field in ask() if field.startswith("howTo")]
    world.pull.apply(run("failure"), job("test", "failure"))
    assert [field for field in ask() if field.startswith("howTo")] == ["howToRerun"]


@pytest.mark.parametrize(
    ("host", "opening"),
    [
        ("git.example.com", "gh api --hostname git.example.com "),
        ("git.example.com:8443", "GH_HOST=git.example.com:8443 gh api "),
    ],
)
def test_commands_name_the_host(host, opening):
    reference = parse_reference(f"https://{host}/acme/widgets/pull/12")
    found = commands(reference, runs=True, threads=True, thread_ids=True, feedback=True)
    assert [command.startswith(opening) for command in found.values()] == [True] * 4
