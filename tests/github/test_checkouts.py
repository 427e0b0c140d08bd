from pathlib import Path

import pytest

from t3poll.support.errors import T3pollError
from tests.checkout import ORIGIN, Git
from tests.programs import stand_in

URL = "https://github.com/acme/widgets/pull/12"
FORK = "git@github.com:me/widgets.git"
SSH = """
import sys
hosts = {"github-work": "github.com", "work": "ssh.github.com", "github-mirror": "git.example.com"}
print(f"user git\\nhostname {hosts.get(sys.argv[-1], sys.argv[-1])}\\nport 22")
"""


def found(world):
    return world.watch(text=" ")["pr"]


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/widgets.git",
        ORIGIN,
        "ssh://git@ssh.github.com:443/acme/widgets",
        "github-work:acme/widgets",
        "ssh://git@work/acme/widgets.git",
        "git@github.com-work:acme/widgets.git",
    ],
)
def test_number_or_nothing_in_a_checkout(world, remote):
    stand_in("ssh", SSH)
    Git(remote)
    assert world.watch(text="#12")["pr"] == found(world) == URL


@pytest.mark.parametrize(
    "remote", ["github-mirror:acme/widgets", "github.com/acme/widgets", "../acme/widgets"]
)
def test_remote_that_only_looks_like_github_is_not_asked_about(world, remote):
    stand_in("ssh", SSH)
    Git(remote)
    with pytest.raises(T3pollError, match="not a checkout with a GitHub remote"):
        found(world)
    assert not world.github.served


@pytest.mark.parametrize(
    ("origin", "key", "value"),
    [
        (FORK, "remote.upstream.url", ORIGIN),
        (FORK, "remote.origin.gh-resolved", "acme/widgets"),
        (FORK, "remote.origin.gh-resolved", "github.com/acme/widgets"),
        (ORIGIN, "remote.origin.pushurl", FORK),
        (ORIGIN, f"url.{FORK}.pushInsteadOf", ORIGIN),
    ],
)
def test_fork_checkout_means_its_upstream(world, origin, key, value):
    world.pull.from_fork = True
    Git(origin)("config", key, value)
    assert world.watch(text="12")["pr"] == found(world) == URL


def test_remote_whose_repository_is_gone_is_passed_over(world):
    Git()("remote", "add", "upstream", "git@github.com:gone/widgets.git")
    assert found(world) == URL


def test_remote_that_is_rewritten_to_a_mirror_is_still_on_github(world):
    Git()("config", f"url.{Path.home().as_posix()}/mirror.insteadOf", ORIGIN)
    assert found(world) == URL


def test_branch_that_was_pushed_under_another_name_is_found_also_after_more_commits(world):
    git = Git(branch="mine")
    git.commit()
    git.push("origin", "HEAD:feature-12")
    git.commit()
    assert found(world) == URL


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("branch.12.merge", "refs/heads/feature-12"),
        ("remote.origin.push", "refs/heads/*:refs/heads/feature-*"),
    ],
)
def test_branch_that_is_set_to_another_name_is_found(world, key, value):
    Git(branch="12")("config", key, value)
    assert found(world) == URL


def test_branch_does_not_mean_the_pull_request_that_it_is_stacked_on(world):
    git = Git()
    git.commit()
    git.push("origin", "HEAD")
    git("switch", "-c", "other", "--track", "origin/feature-12")
    with pytest.raises(T3pollError, match='"other" has no open pull request'):
        found(world)
