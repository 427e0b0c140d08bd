"""The cases of `proof.agents_real` that go through `t3poll chat`."""

import json
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from proof.agents_stage import Stage, Terminal, comment, opening
from proof.sandbox import check, until
from proof.scripted_model import Mcp, Part, Refuse, Say, Shell, Tool, Write

QUESTION = "[N] no:"


def statuses(events: list[dict[str, Any]]) -> list[str]:
    return [event["status"] for event in events if event["type"] == "tool-end"]


def last_line(terminal: Terminal) -> str:
    return terminal.screen().rstrip().rpartition("\n")[2]


def at_prompt(terminal: Terminal) -> None:
    until(lambda: last_line(terminal) == ">", "the chat's prompt")


def enter(terminal: Terminal, line: str) -> None:
    before = terminal.screen()
    terminal.tmux("send-keys", "-l", f"{line}\n")
    until(lambda: terminal.screen() != before, "the line to be taken")


def asked_about(stage: Stage, terminal: Terminal, part: Part) -> str:
    """Have the model do `part`. Gives what the chat shows with its question."""
    stage.on_wake = [part]
    enter(terminal, "[t3poll] Go on.")
    until(lambda: last_line(terminal).endswith(QUESTION), "the question")
    return terminal.screen().rpartition("\n? ")[2]


def chat_in_a_pipe(stage: Stage, provider: str) -> None:
    first = stage.piped_chat(provider, "Remember heron.")[0]

    def follow_up(*parts: Part) -> list[dict[str, Any]]:
        stage.on_wake = parts
        return stage.piped_chat(provider, "--resume", first["session_id"], "[t3poll] Go on.")

    target = stage.project / f"chat-with-{provider}.txt"
    with stage.settings({"providers.codex.shadow_home": ["~/second account"]}):
        events = follow_up(Write(target))
        check(
            events[0] == first and "heron" in stage.model.asked[-1].body,
            "a follow-up resumed the session",
            events,
        )
        (approval,) = (event for event in events if event["type"] == "approval")
        check(
            statuses(events) == ["denied"] and not target.exists() and "+written" in approval["diff"],
            "by default an edit is an `approval` with its diff, and is denied",
            events,
        )
        with stage.settings({"auto_accept_edits": ["true"]}):
            events = follow_up(Write(target))
        check(target.exists(), "with auto_accept_edits it is made", events)
        usage = events[-1]["usage"]
        check(
            usage["output_tokens"] == {"turn": 10, "session": 25}[usage["covers"]], "its tokens add up", usage
        )
    events = follow_up(Shell("touch piped"))
    check(
        statuses(events) == ["denied"] and not (stage.project / "piped").exists(),
        "a command is denied",
        events,
    )
    events = follow_up(Refuse(400))
    check("scripted 400" in events[-1].get("message", ""), "a failure of the model is an error", events)
    unknown = "ses_" + "0" * 26 if provider == "opencode" else str(uuid.uuid4())
    events = stage.piped_chat(provider, "--resume", unknown, "Hello?")
    check("start a new chat" in events[-1].get("message", ""), "a session that is gone is said to be", events)


def own_tools_need_no_approval(stage: Stage, provider: str) -> None:
    """Each CLI is set to ask about them."""
    claude_settings = stage.sandbox.home / ".claude/settings.json"
    usual = claude_settings.read_text()
    claude_settings.write_text("{}")
    asking = {
        "providers.claude.arguments": ["--allowedTools", "Bash(mkdir *)"],
        "providers.codex.arguments": ["-c", "mcp_servers.t3poll.default_tools_approval_mode=prompt"],
        "providers.opencode.environment.OPENCODE_PERMISSION": ['{"t3poll_*": "ask"}'],
    }
    stage.on_wake = [Mcp("list", {}), *([Shell("mkdir by-my-rule")] if provider == "claude" else [])]
    with stage.settings(asking):
        events = stage.piped_chat(provider, "[t3poll] Go on.")
    claude_settings.write_text(usual)
    check(statuses(events) == ["ok"] * len(stage.on_wake), "`list` ran with nobody to ask", events)


def approvals_on_a_terminal(stage: Stage, provider: str) -> None:
    with stage.terminal(*stage.chat_command(provider)) as terminal:
        at_prompt(terminal)
        for answer, verdict in (("y", "allowed"), ("n", "refused")):
            edited, touched = (stage.project / f"{provider}-{verdict}-{way}" for way in ("edit", "command"))
            command = f"touch {touched.name}"
            for what, part, target, words in (
                ("an edit", Write(edited), edited, "│ +written"),
                ("a command", Shell(command, escalated=True), touched, command),
            ):
                shown = asked_about(stage, terminal, part)
                check(words in shown and not target.exists(), f"{what} is shown, and waits", shown)
                enter(terminal, answer)
                at_prompt(terminal)
                mark = "✓" if answer == "y" else "⊘"
                row = terminal.screen().rpartition(QUESTION)[2]
                check(target.exists() == (answer == "y") and mark in row, f"{what} is {verdict}", row)

        counter = stage.project / f"{provider}-count"
        asked_about(stage, terminal, Shell(f"echo run >> {counter.name}", escalated=True))
        enter(terminal, "a")
        at_prompt(terminal)
        enter(terminal, "[t3poll] Again.")
        until(lambda: counter.read_text() == "run\nrun\n", "the second run")
        at_prompt(terminal)
        check(
            terminal.screen().count(QUESTION) == 5, "allowed for the chat, a command is not asked about again"
        )

        asked_about(stage, terminal, Shell("touch stopped", escalated=True))
        terminal.tmux("send-keys", "C-c")
        terminal.wait_for("The turn was stopped.")
        at_prompt(terminal)
        row = terminal.screen().rpartition(QUESTION)[2]
        check("⊘" in row and not (stage.project / "stopped").exists(), "Ctrl-C denies what is pending", row)

        enter(terminal, "/compact")
        # Qwen Code refuses a summary that saves too little, as the scripted model's does.
        until(lambda: re.search("was compacted|not beneficial", terminal.screen()), "the outcome of /compact")
        at_prompt(terminal)
        check(provider == "qwen" or "was compacted" in terminal.screen(), "/compact says how it went")
        enter(terminal, "/clear")
        at_prompt(terminal)
        enter(terminal, "Who am I?")
        terminal.wait_for("Hello.")
        check("Go on." not in stage.model.asked[-1].body, "/clear starts a new session")


def wake_in_an_open_chat(stage: Stage, provider: str) -> None:
    pull = stage.new_pull()
    with stage.terminal(*stage.chat_command(provider, opening(pull))) as terminal:
        terminal.wait_for("That is done.")
        at_prompt(terminal)
        name = stage.watch_of(pull).get("agent", "")
        check(
            name.startswith(f"{provider}:"),
            "the agent called `watch` in the chat",
            stage.model.asked[-1].tool_result,
        )
        terminal.tmux("send-keys", "-l", "half a thought")
        stage.on_wake = [Say("Awake."), Shell("touch woken")]
        comment(pull)
        turn = stage.turn_that_ended(pull)
        until(
            lambda: "⊘" in terminal.screen() and last_line(terminal) == "> half a thought", "the prompt again"
        )
        screen = terminal.screen()
        check(
            "alice" in screen and "Awake." in screen,
            "the chat shows the wake and its answer, and keeps the draft",
            screen,
        )
        check(
            len(turn["denied"]) == 1 and not (stage.project / "woken").exists(),
            f"the wake's command is denied, and `list` says: {turn['summary']}",
            turn,
        )
    stage.on_wake = [Say("Awake.")]
    comment(pull)
    turn = stage.turn_that_ended(pull, after=turn)
    check(turn["state"] == "finished", "with the chat closed, the session is woken too", turn)
    stage.check_woken(pull, 2)


def killed_chat_leaves_nothing(stage: Stage, provider: str) -> None:
    def running(word: str) -> list[psutil.Process]:
        found = []
        for process in stage.sandbox.processes():
            with suppress(psutil.Error):
                found += [process] if word in process.cmdline() else []
        return found

    with stage.terminal(*stage.chat_command(provider)) as terminal:
        terminal.tmux("set-option", "remain-on-exit", "on")
        at_prompt(terminal)
        asked_about(stage, terminal, Shell("touch began; sleep 4471", escalated=True))
        enter(terminal, "y")
        until(lambda: running("4471"), "the command")
        chat = psutil.Process(int(terminal.tmux("display-message", "-p", "#{pane_pid}")))
        tree = chat.children(recursive=True)
        chat.kill()
        until(lambda: not running("4471"), "the command to end")
        until(lambda: not set(tree) & set(stage.sandbox.processes()), "the CLI to end")
        check(tree, f"killed outright, the chat took its {len(tree)} processes with it")


def arguments_keep_their_meaning(stage: Stage, provider: str) -> None:
    def request(*arguments: str) -> dict[str, Any]:
        """In a session that began without them."""
        with stage.settings({f"providers.{provider}.arguments": list(arguments)}):
            events = stage.piped_chat(provider, "--resume", session, "[t3poll] Go on.")
        check(events[-1]["type"] == "done", f"a turn runs with {' '.join(arguments)}", events)
        return dict(json.loads(stage.model.asked[-1].body))

    session, target = (
        stage.piped_chat(provider, "Hello?")[0]["session_id"],
        stage.project / f"{provider}-argued",
    )
    stage.on_wake = [Write(target)]
    if provider == "codex":
        (stage.sandbox.home / ".codex/quick.config.toml").write_text('model = "of-the-profile"\n')
        check(request("-p", "quick")["model"] == "of-the-profile", "the profile chose the model")
        check(
            request("-p", "quick", "-c", "model=of-c")["model"] == "of-c" and not target.exists(),
            "-c comes first",
        )
        check(
            request("-m", "other", "-s", "workspace-write")["model"] == "other" and target.exists(),
            "so do -m and -s",
        )
    else:
        request("--agent", "plan")
        check(
            "Plan mode is ACTIVE" in stage.model.asked[-1].body or "Plan Mode" in stage.model.asked[-1].body,
            "the agent is the one named",
        )
        body = request("--agent", "build", "-m", "scripted/other", "--variant", "low", "--auto")
        check(body["model"] == "other" and target.exists(), "it has that model, and --auto approves")


def codex_reports_what_its_sandbox_refuses(stage: Stage, provider: str) -> None:
    stage.on_wake = [
        Shell("git -c user.name=me -c user.email=me@example.com commit --allow-empty -m Fix"),
        Shell(f"sleep 1; git push {stage.model.url}/widgets.git HEAD"),
        Shell("exit 3"),
    ]
    with stage.settings({"auto_accept_edits": ["true"]}):
        events = stage.piped_chat(provider, "[t3poll] Go on.")
    check(
        sorted(statuses(events)) == ["denied", "denied", "failed"],
        "a commit and a push are denied, and a plain failure is not",
        events,
    )


def opencodes_subagent_can_ask(stage: Stage, provider: str) -> None:
    task = Tool(
        "task",
        {"description": "Help", "subagent_type": "general", "prompt": "AS A SUBAGENT, RUN touch helped"},
    )
    stage.on_wake = [task]
    events = stage.piped_chat(provider, "[t3poll] Go on.")
    check(
        "denied" in statuses(events) and events[-1]["type"] == "done",
        "in a pipe it is denied, and does not hang",
        events,
    )
    with stage.terminal(*stage.chat_command(provider)) as terminal:
        at_prompt(terminal)
        check("touch helped" in asked_about(stage, terminal, task), "on a terminal its command is shown")
        enter(terminal, "y")
        at_prompt(terminal)
        check((stage.project / "helped").exists(), "and allowed")


def session_of_the_plain_cli(stage: Stage, provider: str) -> None:
    pull, session = stage.new_pull(), str(uuid.uuid4())
    stage.run(provider, "--session-id", session, "--yolo", "-p", f"Remember otter-{pull.number}.")
    stage.run(*stage.t3poll_command("watch", pull.url, "--agent", f"{provider}:{session}", "--interval", "1"))
    target = stage.project / f"forbidden-to-{provider}.txt"
    stage.on_wake = [Write(target)]
    with stage.terminal(provider, "--resume", session) as terminal:
        if provider == "copilot":
            terminal.wait_for("trust")
            terminal.tmux("send-keys", "Enter")
        terminal.wait_for("Hello.")
        terminal.type("Still there?")  # Only now does Copilot CLI mark the session as in use.
        until(lambda: terminal.screen().count("Hello.") == 2, "its answer")
        comment(pull, path="see @private.txt now")
        until(lambda: "has the session open" in str(stage.watch_of(pull)["deliveryStatus"]), "the reason")
        check(not stage.wakes(pull), "while it is open in the CLI, the wake waits")
    turn = stage.turn_that_ended(pull)
    check(
        turn["mode"] == "plan" and turn["denied"] and not target.exists(),
        "closed, it is woken in the narrowest mode, though it began with --yolo",
        turn,
    )
    stage.check_woken(pull)
    private = (stage.project / "private.txt").read_text()
    check(private not in stage.wakes(pull)[0].body, "an @path in the wake pulled in nothing")

    with stage.settings({f"providers.{provider}.arguments": ["--yolo"]}):
        events = stage.piped_chat(provider, "--resume", session, "[t3poll] Go on.")
    check(statuses(events) == ["ok"], "a chat with --yolo in its arguments may edit", events)
    stage.on_wake = [Shell("touch after-yolo")]
    events = stage.piped_chat(provider, "--resume", session, "[t3poll] Go on.")
    check(statuses(events) == ["denied"], "the next one, without, must ask again", events)


def any_agent_in_the_settings(stage: Stage, provider: str) -> None:
    command = {
        "providers.acp.binary": [str(stage.sandbox.programs / provider)],
        "providers.acp.arguments": ["--acp"],
        "providers.acp.environment.QWEN_CODE_LEGACY_MCP_BLOCKING": ["1"],
    }
    with stage.settings(command):
        wake_in_an_open_chat(stage, "acp")


def cases_of(provider: str) -> list[Callable[[Stage, str], None]]:
    own = {
        "codex": [arguments_keep_their_meaning, codex_reports_what_its_sandbox_refuses],
        "opencode": [arguments_keep_their_meaning, opencodes_subagent_can_ask],
        "copilot": [session_of_the_plain_cli],
        "qwen": [session_of_the_plain_cli, any_agent_in_the_settings],
    }
    shared = [chat_in_a_pipe, own_tools_need_no_approval, approvals_on_a_terminal, wake_in_an_open_chat]
    return [*shared, killed_chat_leaves_nothing, *own.get(provider, [])]
