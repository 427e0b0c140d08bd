import json

import pytest

from t3poll.hook.deeds import Opened, OpenedUnseen, Pushed, PushedUnseen, deeds_in

URL = "https://github.com/acme/widgets/pull/12"
OTHER = "https://github.com/acme/widgets/pull/7"
REMOTE = "github.com:acme/widgets.git"
PUSHED = f"To {REMOTE}\n   1a2b3c4..5d6e7f8  HEAD -> fix\n"
REJECTED = f"To {REMOTE}\n ! [rejected]        fix -> fix (fetch first)\nerror: failed to push some refs\n"
BODY = f"""$(cat <<'EOF'
It's done (see 1) and "quoted.
git push origin main
{OTHER}
EOF
)"""


def ran(command, output="", **fields):
    return deeds_in(
        {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output} | fields
    )


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git add -A && git commit -m 'Do not git push --dry-run' && git push -u origin HEAD 2>&1 | tail -5",
        f'git commit -m "{BODY}"\ngit push',
        "git commit -F - <<-EOF && git push\n\tIt's git push -n\n\tEOF",
        "GIT_TRACE=0 A='b c' env -u X timeout 60 /usr/bin/git -c a.b=c --no-pager push -o ci.skip",
        "if git diff --quiet; then git \\\n  push --force-with-lease; fi",
        "for try in 1 2; do git push && break; done  # it's flaky",
        "bash -lc 'git push'",
        r"& 'C:\Program Files\Git\cmd\git.exe' push",
    ],
)
def test_push_is_seen_however_it_is_typed(command):
    [deed] = ran(command, PUSHED)
    assert (deed.remotes[0], deed.branch) == (REMOTE, "fix")


@pytest.mark.parametrize(
    "command",
    [
        "git push --dry-run",
        "git push -un origin fix",
        "git push origin --delete fix",
        "git stash push",
        "git log --grep push",
        "cat push.log",
        "# git push; gh pr create",
        'echo "gh pr create && git push"',
        "echo git push \\; gh pr create",
        "grep 'gh pr create' <<< 'git push'",
        "cat > notes.md <<EOF\ngit push\ngh pr create\nEOF",
        "ssh build git push",
        "gh pr view 12 --json url -q .url",
        "gh pr comment 12 --body 'after gh pr create'",
        "gh pr create --dry-run",
        "gh pr create --web",
        "gh issue create --title pr",
        "gh api repos/acme/widgets/pulls",
        "gh api -X GET repos/acme/widgets/pulls -f state=open",
        "echo 'git push",
    ],
)
def test_what_only_views_or_mentions_is_no_deed(command):
    assert ran(command, f"{PUSHED}{URL}\n") == []


@pytest.mark.parametrize(
    ("output", "branches"),
    [
        (f"remote: Create a pull request\r\nTo {REMOTE}\r\n * [new branch]      HEAD -> a/b\r\n", ["a/b"]),
        (f"To {REMOTE}\n + 1a2b3c4...5d6e7f8 fix -> fix (forced update)\n * [new tag]   v1 -> v1", ["fix"]),
        (
            f"To {REMOTE}\n \tHEAD:refs/heads/fix\t1a2b3c4..5d6e7f8\n=\ta:refs/heads/a\t[up to date]\nDone",
            ["fix"],
        ),
        (f"{REJECTED}To {REMOTE}\n   1a2b3c4..5d6e7f8  a -> a\n - [deleted]         b\n", ["a"]),
        (f"From {REMOTE}\n   1a2b3c4..5d6e7f8  main -> origin/main\n{PUSHED}", ["fix"]),
        (REJECTED + PUSHED, ["fix"]),
        (PUSHED + REJECTED, []),
        ("Everything up-to-date\n", []),
    ],
)
def test_gits_report_says_which_branches_moved(output, branches):
    assert [deed.branch for deed in ran("git push", output)] == branches


@pytest.mark.parametrize(
    ("command", "steps", "revision"),
    [
        ("cd 'my tree' && git -C sub push -q", ("my tree", "sub"), "HEAD"),
        ("(cd a && make); git push -q origin +fix:other", (), "fix"),
        ('git push origin "$(git branch --show-current)" >/dev/null 2>&1', (), "HEAD"),
    ],
)
def test_quiet_push_is_left_to_the_checkout(command, steps, revision):
    assert ran(command) == [PushedUnseen(steps, revision)]


def test_push_in_the_background_is_taken_at_its_word():
    assert ran("git push fork HEAD:fix", {"backgroundTaskId": "b1"}) == [Pushed((), ("fork",), "fix")]


def test_push_counts_though_the_command_then_failed():
    assert ran("git push && false", None, error=f"Exit code 1\n{PUSHED}")[0].branch == "fix"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (f'gh pr create --title "Fix --web" --body "{BODY}"', f"Warning: 1 uncommitted change\n{URL}\n"),
        ("gh -R acme/widgets pr new -f", {"stdout": f"\x1b[1m{URL}\x1b[0m", "stderr": f"See {OTHER}"}),
        (
            f"echo {OTHER}; gh pr create --body --dry-run && gh pr edit --add-label a",
            f"{OTHER}\n{URL}\n{URL}",
        ),
        ('url=$(gh pr create --fill) && echo "$url"', URL),
        ("gh api repos/acme/widgets/pulls -f head=fix", json.dumps({"html_url": URL, "body": OTHER})),
    ],
)
def test_opened_pull_request_is_the_one_that_gh_prints(command, output):
    assert ran(command, output) == [Opened(URL)]


@pytest.mark.parametrize(
    ("command", "output", "deeds"),
    [
        (
            "gh pr view 7 --json url -q .url; gh pr create -H me:fix",
            f"{OTHER}\n{URL}",
            [OpenedUnseen((), "me:fix")],
        ),
        ("cat notes; gh pr create", f"{OTHER}\n{URL}", [OpenedUnseen((), None)]),
        ("for b in x y; do gh pr create -H $b; done", f"{OTHER}\n{URL}", [Opened(OTHER), Opened(URL)]),
        ("url=`gh pr create --fill`", "", [OpenedUnseen((), None)]),
        ("gh pr create --fill", "GraphQL: No commits between main and fix", []),
        ("gh pr create", f'a pull request for branch "fix" into branch "main" already exists:\n{URL}', []),
    ],
)
def test_unclear_output_is_not_believed(command, output, deeds):
    assert ran(command, output) == deeds


@pytest.mark.parametrize(
    ("tool", "result", "deeds"),
    [
        ("mcp__github__create_pull_request", json.dumps({"id": "1", "url": URL}), [Opened(URL)]),
        (
            "github_create_pull_request",
            [{"text": json.dumps({"body": OTHER, "html_url": URL})}],
            [Opened(URL)],
        ),
        ("mcp__github__create_pull_request", {"content": [{"text": URL}], "isError": True}, []),
        ("mcp__github__create_pull_request_review", json.dumps({"html_url": URL}), []),
        ("mcp__github__get_pull_request", json.dumps({"html_url": URL}), []),
        (
            "mcp__github__push_files",
            json.dumps({"url": "https://api.github.com/repos/acme/widgets/git/refs/heads/fix"}),
            [Pushed((), ("https://api.github.com/acme/widgets",), "fix")],
        ),
    ],
)
def test_githubs_mcp_tools_open_and_push(tool, result, deeds):
    given = {"owner": "acme", "repo": "widgets", "branch": "fix"}
    assert deeds_in({"tool_name": tool, "tool_input": given, "tool_response": result}) == deeds
