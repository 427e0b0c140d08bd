"""t3poll wakes threads of the makers' T3 server: python -m proof.t3_real"""

import asyncio
import json
import ssl
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import trustme
from mcp import Client, StdioServerParameters

from proof import t3_server
from proof.sandbox import Sandbox, check, enter, options, until
from proof.t3_rules import prove_rules
from proof.t3_server import RealT3
from t3poll.simulator.github import GitHubSimulator, Pull


class User:
    """Runs the t3poll under test, with a state folder of its own."""

    def __init__(self, sandbox: Sandbox, name: str, **variables: str | Path) -> None:
        self.state = sandbox.scratch / name
        self.environment = sandbox.environment(T3POLL_HOME=self.state, **variables)
        self._sandbox = sandbox

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        command = [str(self._sandbox.t3poll), *arguments]
        return subprocess.Popen(
            command, env=self.environment, cwd=self._sandbox.home, stdout=subprocess.PIPE, text=True
        )

    def run(self, *arguments: str) -> Any:
        return _result(self.start(*arguments))

    def call(self, tool: str, **arguments: object) -> Any:
        """Connect over MCP, call one tool and disconnect."""
        server = StdioServerParameters(
            command=str(self._sandbox.t3poll), args=["mcp"], env=self.environment, cwd=self._sandbox.home
        )

        async def session() -> Any:
            async with Client(server) as client:
                return await client.call_tool(tool, arguments)

        return asyncio.run(session())

    def processes(self) -> list[int]:
        found = []
        for process in self._sandbox.processes():
            with suppress(psutil.Error):
                if process.environ().get("T3POLL_HOME") == str(self.state):
                    found.append(process.pid)
        return found


def _result(process: subprocess.Popen[str]) -> Any:
    output, _ = process.communicate(timeout=180)
    if process.returncode:
        raise SystemExit(f"FAILED  {process.args!r} exited with {process.returncode}")
    return json.loads(output)


class Story:
    """One watch, from its registration over MCP to the merge."""

    def __init__(self, server: RealT3, user: User, pull: Pull) -> None:
        self.server, self.user, self.pull = server, user, pull
        self.thread = server.add_thread("Fix the upload")
        self.wakes = 0

        unnamed = user.call("watch", pr=pull.url)
        check(unnamed.is_error and self.thread in unnamed.content[0].text, "a thread is not guessed", unnamed)
        watch = user.call("watch", pr=pull.url, threadId=self.thread, intervalSeconds=1)
        check(not watch.is_error, "an MCP client registers a watch", watch)
        consumer = watch.structured_content["worker"]["pid"]
        check(user.processes() == [consumer], "it disconnects, and only the consumer stays", user.processes())

    def comment(self) -> None:
        self.pull.do("comment", id=f"comment {self.wakes}", by="reviewer", body="Please rename this.")

    def expect_wake(self, label: str, claim: str, *, steered: bool = False) -> None:
        self.wakes += 1
        until(lambda: len(self.server.prompts()) >= self.wakes, f"the provider to be run: {claim}")
        recorded, prompts = self.server.messages(self.thread), self.server.prompts()
        text = recorded[-1]["text"]
        check(
            len(recorded) == len(prompts) == self.wakes
            and text.startswith("[t3poll]")
            and label.lower() in text.splitlines()[0].lower()
            and text in prompts[-1]["text"]
            and prompts[-1]["steered"] == steered,
            claim,
            (recorded, prompts),
        )
        if not steered and not (self.server.provider / "busy").exists():
            self.server.await_status(self.thread, "ready")

    def wake_steer_and_repeat(self) -> None:
        with self.server.turns("busy"):
            self.comment()
            self.expect_wake("comment", "after a comment, T3 records a message and runs the provider")
            self.server.await_status(self.thread, "running")
            self.pull.do("status", context="build", state="failure")
            self.expect_wake("CI failed", "a failed check steers the running turn", steered=True)
        self.server.await_status(self.thread, "ready")

        last = self.server.messages(self.thread)[-1]

        def recorded_delivery() -> Any:
            delivery = self.user.run("list")["watches"][0]["lastDelivery"]
            return delivery and delivery["messageId"] == last["id"] and delivery

        sent = until(recorded_delivery, "t3poll to record the delivery")
        again = self.server.say(self.thread, last["text"], sent["commandId"], sent["messageId"])
        unchanged = len(self.server.messages(self.thread)) == self.wakes
        check(again["sequence"] == sent["sequence"] and unchanged, "a repeated command adds nothing", again)

    def merge(self) -> None:
        self.pull.do("merge")
        self.expect_wake("Merged", "the merge is the last message")
        until(lambda: not self.user.processes(), "the consumer to exit", 15)
        status = self.user.run("list")["watches"][0]["status"]
        check(status == "completed" and not self.user.processes(), "the consumer is gone", status)
        counts = len(self.server.messages(self.thread)), len(self.server.prompts())
        check(counts == (self.wakes, self.wakes), f"{self.wakes} changes gave {self.wakes} wakes", counts)


def with_url_and_token(executable: Path, sandbox: Sandbox) -> None:
    print("With T3POLL_URL and T3POLL_TOKEN_FILE")
    server = RealT3(executable, sandbox, sandbox.scratch / "T3 hôme")
    token_file = sandbox.scratch / "token"
    token_file.touch(mode=0o600)
    token_file.write_text(server.token)
    with GitHubSimulator() as github:
        user = User(
            sandbox, "named", T3POLL_URL=server.url, T3POLL_TOKEN_FILE=token_file, **github.environment
        )
        story = Story(server, user, github.add_pull())
        story.wake_steer_and_repeat()
        story.merge()
    check(not server.sessions("t3poll"), "no token was issued")

    listing = server.run_in_turn(story.thread, [str(sandbox.t3poll), "list", "--threads"])
    check(
        story.thread in listing, "an agent with a stripped environment finds T3 in an unusual home", listing
    )
    server.stop()


def with_no_configuration(executable: Path, sandbox: Sandbox) -> None:
    print("With no T3POLL_* variable but T3POLL_HOME")
    server = RealT3(executable, sandbox, sandbox.home / ".t3")
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(certificates := sandbox.scratch / "authority.pem")
    with GitHubSimulator(tls=tls) as github:
        user = User(sandbox, "discovered", SSL_CERT_FILE=certificates, **github.environment)
        _start_ten_together(server, user)
        story = Story(server, user, github.add_pull())
        story.wake_steer_and_repeat()
        _force_renewals(story)

        server.stop()
        story.comment()
        until(lambda: user.run("list")["watches"][0]["deliveryStatus"], "list to say why the wake waits")
        server.start()
        story.expect_wake("comment", "news from while T3 was off arrives after its restart on another port")
        story.merge()

    print("Holds and retries, with this checkout's code")
    prove_rules(server)
    server.stop()


def _start_ten_together(server: RealT3, user: User) -> None:
    thread = server.add_thread("Listed")
    listings = [_result(process) for process in [user.start("list", "--threads") for _ in range(10)]]
    check(all(each["threads"][0]["id"] == thread for each in listings), "ten processes find T3", listings)
    scopes = [sorted(session["scopes"]) for session in server.sessions("t3poll")]
    narrow = ["orchestration:operate", "orchestration:read"]
    check(scopes == [narrow], "they issue one token, which can only read and operate", scopes)


def _force_renewals(story: Story) -> None:
    server, user = story.server, story.user
    [stored] = (user.state / "credentials").glob("t3-*.json")
    [revoked] = server.sessions("t3poll")
    server.cli("auth", "session", "revoke", revoked["sessionId"])
    story.comment()
    story.expect_wake("comment", "the detached consumer replaces a revoked token and delivers")

    # The consumer looks for a token that is due when it starts, and then only every ten minutes.
    due = json.loads(stored.read_text()) | {"renewAt": 0}
    stored.write_text(json.dumps(due))
    psutil.Process(user.run("list")["worker"]["pid"]).kill()
    until(lambda: not user.processes(), "the consumer to die")
    user.run("list")
    until(lambda: json.loads(stored.read_text())["token"] != due["token"], "the renewal")
    sessions = server.sessions("t3poll")
    check(len(sessions) == 2, "a restarted consumer renews a token that is due, with no news", sessions)


def main() -> None:
    arguments = options(__doc__).parse_args()
    executable = t3_server.install()
    sandbox = enter(arguments.t3poll)
    with_url_and_token(executable, sandbox)
    with_no_configuration(executable, sandbox)
    print(f"Passed against T3 {t3_server.VERSION}.")


if __name__ == "__main__":
    main()
