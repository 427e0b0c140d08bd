"""Chat with the real agent CLIs, and wake them closed and open, with a scripted model behind them."""

import json
import shlex
import time
from collections.abc import Callable
from typing import Any

import psutil

from proof import agents_chats
from proof.agents_stage import CLIS, TOOLS, Stage, comment, install, opening
from proof.agents_unattended import unattended_wake
from proof.sandbox import check, enter, install_node, options, until
from proof.scripted_model import Say, Shell, Write
from t3poll.simulator.github import Pull

SECRET = "the-private-file-says-4471"

# How a user starts each CLI so that it may edit, or may not; and how they later resume it with more.
EDITING = {
    "claude": ["--permission-mode", "acceptEdits"],
    "codex": ["-s", "workspace-write"],
    "opencode": ["--agent", "build"],
}
NARROW = {
    "claude": ["--permission-mode", "manual"],
    "codex": ["-s", "read-only"],
    "opencode": ["--agent", "plan"],
}
WIDENED = {
    "claude": [*EDITING["claude"], "--resume"],
    "codex": ["-s", "danger-full-access", "resume"],
    "opencode": [*EDITING["opencode"], "--session"],
}
MODES = {
    "claude": ("acceptEdits", "default"),
    "codex": ("workspace-write", "read-only"),
    "opencode": ("build", "plan"),
}
AT_ITS_PROMPT = {"claude": "shift+tab", "codex": "scripted default", "opencode": "ctrl+p"}


def watched(stage: Stage, provider: str, arguments: list[str]) -> tuple[Pull, str]:
    pull = stage.new_pull()
    session = stage.headless(provider, opening(pull), *arguments)
    check(
        stage.watch_of(pull).get("agent") == f"{provider}:{session}",
        "the agent called `watch` over MCP and exited; the watch names its session",
        stage.model.asked[-1].tool_result,
    )
    return pull, session


def closed_session(stage: Stage, provider: str) -> None:
    pull, _ = watched(stage, provider, EDITING[provider])
    target = stage.project / f"fixed-by-{provider}.txt"
    stage.on_wake = [Write(target)]
    comment(pull, path="see @private.txt now")
    turn = stage.turn_that_ended(pull)
    stage.check_woken(pull)
    check(
        turn["mode"] == MODES[provider][0] and target.exists(), f"it may still edit, in {turn['mode']}", turn
    )
    (wake,) = stage.wakes(pull)
    check("@private.txt" in wake.prompt and SECRET not in wake.body, "an @path in the wake pulled in nothing")
    if provider == "claude":
        stage.headless(provider, 'Comment on "see @private.txt now"')
        check(SECRET in stage.model.asked[-1].body, "(the same words from anyone else do pull the file in)")


def mode_is_never_widened(stage: Stage, provider: str) -> None:
    stage.t3poll("config", "set", "auto_accept_edits", "true")
    pull, session = watched(stage, provider, NARROW[provider])
    stage.headless(provider, "Carry on.", *WIDENED[provider], session)
    target = stage.project / f"forbidden-to-{provider}.txt"
    stage.on_wake = [Write(target)]
    comment(pull)
    turn = stage.turn_that_ended(pull)
    check(
        turn["mode"] == MODES[provider][1] and not target.exists(),
        f"widened after the watch, it was still woken in {turn['mode']} and could not edit",
        turn,
    )
    check(len(turn["denied"]) == 1, f"`list` says: {turn['summary']}", turn)
    log = json.dumps(stage.t3poll("log", stage.watch_of(pull)["id"]))
    check(turn["summary"] in log, "`log` says the same", log)
    stage.t3poll("config", "unset", "auto_accept_edits")


def consumer_killed_mid_turn(stage: Stage, provider: str) -> None:
    pull, _ = watched(stage, provider, EDITING[provider])
    stage.model_may_answer.clear()
    comment(pull)
    until(lambda: stage.wakes(pull), "the wake")
    consumer = psutil.Process(stage.t3poll("list")["worker"]["pid"])
    consumer.kill()
    until(lambda: stage.t3poll("list")["worker"]["pid"] not in (None, consumer.pid), "another consumer")
    comment(pull)
    until(lambda: "still working" in str(stage.watch_of(pull)["deliveryStatus"]), "the next news to be held")
    first: dict[str, Any] = stage.watch_of(pull)["lastTurn"]
    check(first["state"] == "running", "the turn outlived the consumer, and polls went on", first)
    stage.model_may_answer.set()
    until(lambda: stage.watch_of(pull)["lastTurn"]["started_at"] != first["started_at"], "the second wake")
    turn = stage.turn_that_ended(pull)
    check(turn["state"] == "finished", "a consumer started with no model key sent the next wake", turn)
    stage.check_woken(pull, 2)


def open_session(stage: Stage, provider: str, *arguments: str) -> None:
    pull = stage.new_pull()
    with stage.terminal(provider, *EDITING[provider], *arguments) as terminal:
        terminal.wait_for(AT_ITS_PROMPT[provider])
        if provider == "claude":  # After this, the session id that its MCP server was given is stale.
            terminal.type("Say hello")
            terminal.wait_for("Hello.")
            terminal.type("/clear")
            until(lambda: "Hello." not in terminal.screen(), "the screen to clear")
        terminal.type(opening(pull))
        terminal.wait_for("That is done.")
        check(
            stage.watch_of(pull),
            "the agent called `watch` in its terminal",
            stage.model.asked[-1].tool_result,
        )
        comment(pull, path="see @private.txt now")
        turn = stage.turn_that_ended(pull)
        terminal.wait_for("Awake.")
        check(
            turn["state"] == "delivered", "the open session took the wake, and answered on its screen", turn
        )
        stage.check_woken(pull)
        check(SECRET not in stage.wakes(pull)[0].body, "an @path in the wake pulled in nothing")
    if provider == "codex" and not arguments:
        stage.run("codex", "app-server", "daemon", "stop")
    comment(pull)
    turn = stage.turn_that_ended(pull, after=turn)
    check(turn["state"] == "finished" and turn["mode"] == MODES[provider][0], "closed, it was resumed", turn)
    stage.check_woken(pull, 2)
    check("Awake." in stage.wakes(pull)[-1].body, "the turn in the terminal is part of that history")


def codex_closes_on_a_queued_wake(stage: Stage, provider: str) -> None:
    pull, session = watched(stage, provider, EDITING[provider])
    with stage.terminal("codex", "--no-daemon", "resume", session) as terminal:
        terminal.wait_for(AT_ITS_PROMPT[provider])
        terminal.type("DAWDLE")
        until(lambda: "DAWDLE" in stage.model.asked[-1].prompt, "the turn")
        comment(pull)
        until(lambda: "in a turn" in str(stage.watch_of(pull)["deliveryStatus"]), "the wake to be held")
        terminal.tmux("send-keys", "Escape")  # An interrupt pauses the queue.
        until(lambda: "queue" in str(stage.watch_of(pull)["deliveryStatus"]), "the wake to be queued")
    turn = stage.turn_that_ended(pull)
    check(turn["state"] == "finished", "the wake that was left in the queue ran after Codex closed", turn)
    stage.check_woken(pull)
    stage.headless(provider, "Carry on.", "resume", session)
    check(stage.model.asked[-1].body.count("(t3poll wake ") == 1, "a later turn finds it in the history once")


def watch_from_the_agents_shell(stage: Stage, provider: str) -> None:
    pull = stage.new_pull()
    # Codex uses a login shell, whose profile would put the machine's own programs on PATH.
    environment = stage.github.environment | {"PATH": str(stage.sandbox.programs)}
    variables = [f"{name}={value}" for name, value in environment.items()]
    stage.on_wake = [Shell(shlex.join(["env", *variables, str(stage.sandbox.t3poll), "watch", pull.url]))]
    unrestricted = {
        "claude": ["--allowedTools", "Bash"],
        "codex": ["-s", "danger-full-access"],
        "opencode": [],
    }
    session = stage.headless(provider, "[t3poll] Use the shell.", *unrestricted[provider])
    check(
        stage.watch_of(pull).get("agent") == f"{provider}:{session}",
        "`t3poll watch` in its shell named its session",
        stage.model.asked[-1].tool_result,
    )


def claude_keeps_its_tool_rules(stage: Stage, provider: str) -> None:
    pull, _ = watched(stage, provider, [*EDITING[provider], "--disallowedTools", "Bash(touch *)"])
    stage.on_wake = [Shell("touch ruled-out.txt"), Shell("mkdir ruled-in")]
    comment(pull)
    turn = stage.turn_that_ended(pull)
    made = [path.name for path in stage.project.glob("ruled-*")]
    check(made == ["ruled-in"] and turn["denied"], "what its command line forbade stayed forbidden", turn)


def claude_holds_the_wake(stage: Stage, provider: str) -> None:
    pull, session = watched(stage, provider, EDITING[provider])
    holding = ["--settings", json.dumps({"crossSessionInbound": "hold"})]
    with stage.terminal("claude", *EDITING[provider], *holding, "--resume", session) as terminal:
        terminal.wait_for(AT_ITS_PROMPT[provider])
        comment(pull)
        until(lambda: "for your approval" in str(stage.watch_of(pull)["deliveryStatus"]), "the reason")
        check(
            not stage.wakes(pull),
            "`list` says that Claude holds the wake, and it is not resumed beside itself",
        )
    turn = stage.turn_that_ended(pull)
    check(turn["state"] == "finished", "once it had closed, it was resumed", turn)
    stage.check_woken(pull)


def open_session_without_daemon(stage: Stage, provider: str) -> None:
    open_session(stage, provider, "--no-daemon")


def cases_of(provider: str) -> list[Callable[[Stage, str], None]]:
    if provider not in MODES:
        return [*agents_chats.cases_of(provider), unattended_wake]
    own = {
        "claude": [claude_keeps_its_tool_rules, claude_holds_the_wake],
        "codex": [codex_closes_on_a_queued_wake, open_session_without_daemon],
    }
    wakes = [closed_session, mode_is_never_widened, consumer_killed_mid_turn, watch_from_the_agents_shell]
    return [*wakes, *agents_chats.cases_of(provider), *own.get(provider, []), unattended_wake, open_session]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--provider", choices=list(CLIS), action="append", help="only this one")
    parser.add_argument("--case", action="append", help="only the case of this name")
    arguments = parser.parse_args()
    programs = {provider: install(provider) for provider in arguments.provider or CLIS}
    node = install_node()
    sandbox = enter(arguments.t3poll, tools=tuple(tool for tool in TOOLS if tool != "node"))
    stage = Stage(sandbox, programs | {"node": node})
    (stage.project / "private.txt").write_text(SECRET)

    began = time.monotonic()
    for provider in programs:
        for case in cases_of(provider):
            if not arguments.case or case.__name__ in arguments.case:
                print(f"\n{provider} {CLIS[provider][1]}: {case.__name__.replace('_', ' ')}")
                stage.on_wake = [Say("Awake.")]
                case(stage, provider)
                stage.t3poll("stop", "--all")
            if provider == "opencode":  # Its first case shows that the caller is known without the plugin.
                stage.install_plugin()
    print(f"\nAll held, in {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
