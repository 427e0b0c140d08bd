"""A pull request on a GitHub that others wrote wakes the real T3: python -m proof.github_emulated"""

import json
import subprocess
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from proof import t3_server
from proof.sandbox import Sandbox, check, enter, install_node, npm_package, options, until
from proof.t3_real import User
from proof.t3_server import RealT3

EMULATE = "0.12.2"  # Vercel Labs' emulator. Later versions under this name are another program.
URL = "http://127.0.0.1:4001"  # Every port is free in the sandbox's network.
PULL = "https://github.com/me/widgets/pull/1"
REMARK = "Please close the file."
READY, BLOCKED = "Ready to merge.", "Still blocks the merge:"
QUIET_POLLS = 4


class Emulator:
    """One repository, whose `main` requires the check `test` and an approval, and one pull request."""

    def __init__(self, node: Path, package: Path, sandbox: Sandbox) -> None:
        logins = ("me", "alice")
        seed = {
            "tokens": {f"token_{login}": {"login": login, "scopes": ["repo", "user"]} for login in logins},
            "github": {
                "users": [{"login": login} for login in logins],
                "repos": [{"owner": "me", "name": "widgets", "auto_init": True}],
            },
        }
        (seed_file := sandbox.scratch / "seed.json").write_text(json.dumps(seed))
        start = ["start", "--service", "github", "--port", URL.rpartition(":")[2], "--seed", seed_file]
        self.process = subprocess.Popen(
            [node, package / "dist" / "index.js", *start],
            env=sandbox.environment(),
            cwd=sandbox.scratch,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        base = until(self._tip_of_main, "the emulator to start")
        self.send("PUT", "collaborators/alice", permission="push")
        self.send(
            "PUT",
            "branches/main/protection",
            required_status_checks={"strict": False, "contexts": ["test"]},
            required_pull_request_reviews={"required_approving_review_count": 1},
        )
        self.send("POST", "git/refs", ref="refs/heads/retry", sha=base)
        content = b64encode(b"file = open(path)\n").decode()
        self.send("PUT", "contents/upload.py", branch="retry", message="Retry uploads", content=content)
        self.head = self.send("POST", "pulls", title="Retry uploads", head="retry", base="main")["head"][
            "sha"
        ]

    def send(self, method: str, path: str, *, by: str = "me", **body: object) -> Any:
        headers = {"Authorization": f"Bearer token_{by}"}
        url = f"{URL}/repos/me/widgets/{path}"
        response = httpx.request(method, url, json=body or None, headers=headers, verify=False)
        return response.raise_for_status().content and response.json()

    def start_check(self) -> int:
        return self.send("POST", "check-runs", name="test", head_sha=self.head, status="in_progress")["id"]

    def finish_check(self, check_id: int, conclusion: str, **output: object) -> None:
        self.send("PATCH", f"check-runs/{check_id}", status="completed", conclusion=conclusion, output=output)

    def _tip_of_main(self) -> str | None:
        with suppress(httpx.ConnectError):
            return self.send("GET", "branches/main")["commit"]["sha"]
        return None


class Thread:
    """A thread of T3 that watches the pull request."""

    def __init__(self, server: RealT3, user: User) -> None:
        self._server, self._user = server, user
        self._id = server.add_thread("Retry uploads")
        self._wakes = 0
        user.run("watch", PULL, "--thread", self._id, "--interval", "1")

    def expect_wake(self, label: str, *has: str, merge: str | None) -> None:
        """`merge` is the one line that says where the merge stands."""
        self._wakes += 1
        until(lambda: len(self._server.prompts()) >= self._wakes, f"the wake `{label}`")
        texts = [message["text"] for message in self._server.messages(self._id)]
        text = texts[-1]
        standing = [line for line in text.splitlines() if line.startswith((READY, BLOCKED))]
        check(
            len(texts) == self._wakes
            and label in text.splitlines()[0]
            and all(part in text for part in (PULL, '"retry" into "main"', *has))
            and standing == ([merge] if merge else [])
            and REMARK not in text
            and text in self._server.prompts()[-1]["text"],
            f"wake {self._wakes} is `{label}`" + (f", and says `{merge}`" if merge else ""),
            texts,
        )
        self._server.await_status(self._id, "ready")

    def expect_quiet(self, claim: str) -> None:
        for _ in range(QUIET_POLLS):
            before = self._watch()["lastPoll"]
            until(lambda before=before: self._watch()["lastPoll"] != before, "another poll")
        watch, messages = self._watch(), self._server.messages(self._id)
        check(len(messages) == self._wakes and not watch["error"], claim, (watch, messages))

    def expect_end(self) -> None:
        until(lambda: not self._user.processes(), "the consumer to exit")
        seen = self._watch()["status"], len(self._server.messages(self._id)), len(self._server.prompts())
        check(
            seen == ("completed", self._wakes, self._wakes), f"the watch ends after {self._wakes} wakes", seen
        )

    def _watch(self) -> Any:
        return self._user.run("list")["watches"][0]


def follow_to_the_merge(github: Emulator, server: RealT3, user: User) -> None:
    first = github.start_check()
    thread = Thread(server, user)
    thread.expect_quiet("a check under way wakes nobody")

    note = {
        "path": "upload.py",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "failure",
        "message": "Leak.",
    }
    github.finish_check(first, "failure", title="Tests", summary="One test failed.", annotations=[note])
    thread.expect_wake("CI failed", '"test"', merge=f"{BLOCKED} 1 check failed.")
    failures = user.run("status", PULL)["failures"]
    check([failure["name"] for failure in failures] == ["test"], "`status` has the failed check", failures)

    inline = {"path": "upload.py", "position": 1, "body": REMARK}
    github.send(
        "POST", "pulls/1/reviews", by="alice", event="REQUEST_CHANGES", body=REMARK, comments=[inline]
    )
    both = f"{BLOCKED} 1 check failed; changes are requested."
    thread.expect_wake("Changes requested", "alice", "upload.py", merge=both)

    github.send("POST", "issues/1/comments", body="It is closed now.\n\n<!-- t3poll -->")
    second = github.start_check()  # A push does not move the emulator's head, so this is a re-run.
    thread.expect_quiet("the agent's own reply and a re-run under way wake nobody")

    github.finish_check(second, "success")
    thread.expect_wake("CI passed", merge=f"{BLOCKED} changes are requested.")

    github.send("POST", "pulls/1/reviews", by="alice", event="APPROVE")
    thread.expect_wake("Approved", "alice", merge=READY)
    thread.expect_quiet("nothing is told twice")

    github.send("PUT", "pulls/1/merge", merge_method="squash")  # It refuses unless that was so.
    thread.expect_wake("Merged", merge=None)
    thread.expect_end()


def main() -> None:
    arguments = options(__doc__).parse_args()
    executable, node = t3_server.install(), install_node()
    package = npm_package("emulate", EMULATE, run_scripts=False)
    sandbox = enter(arguments.t3poll)
    github = Emulator(node, package, sandbox)
    server = RealT3(executable, sandbox, sandbox.home / ".t3")
    user = User(sandbox, "state", T3POLL_GITHUB_API_URL=URL, GH_TOKEN="token_me")
    follow_to_the_merge(github, server, user)
    server.stop()
    github.process.terminate()
    github.process.wait()
    print(f"Passed against emulate {EMULATE} and T3 {t3_server.VERSION}.")


if __name__ == "__main__":
    main()
