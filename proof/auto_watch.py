"""The real agents open pull requests, never call `watch`, and are woken: python -m proof.auto_watch"""

import json
import resource
import shlex
import statistics
import subprocess
import time
from pathlib import Path

import psutil

from proof import agents_stage, t3_server
from proof.auto_watch_stage import Stage
from proof.machine import T3_MODELS, add_thread
from proof.sandbox import check, enter, options, until
from proof.scripted_model import Mcp, Part, Shell, Tool

PARTS = ("events", "agents", "t3")
PROVIDERS = ("claude", "codex", "opencode")

COMMIT = 'git commit -q --allow-empty -m "Fix $(git branch --show-current)"'
PUSH = Shell(f"{COMMIT} && git push -u origin HEAD")
CREATE = Shell("gh pr create --title Fix --body \"$(cat <<'EOF'\nIt's done (no git push needed).\nEOF\n)\"")


def prove_events(machine: Stage) -> None:
    """With the very command that setup registers."""
    python, *words = machine.t3poll("setup", "--agent", "claude", "--dry-run")["command"][:-1]

    def event(command: str, output: str = "") -> bytes:
        fields = {
            "session_id": "s",
            "cwd": str(machine.project),
            "tool_name": "Bash",
            "tool_response": output,
        }
        return json.dumps(fields | {"tool_input": {"command": command}}).encode()

    hook = [python, *words, "hook", "claude"]
    cases = {
        "importing click": ([python, "-I", "-c", "import click"], b""),
        "`npm test`": (hook, event("npm test", "ok\n" * 5000)),
        "`gh pr view`": (hook, event("gh pr view 1 && echo git push", "title\n" * 2000)),
        "a malformed event": (hook, event("git push")[:-9]),
        "a 50 MB event": (hook, event("git push", "x" * 50_000_000)),
    }
    times: dict[str, list[float]] = {name: [] for name in cases}
    said = set()
    for name, (_, given) in cases.items():
        (machine.sandbox.scratch / name).write_bytes(given)
    for _ in range(100):
        for name, (command, _) in cases.items():
            with (machine.sandbox.scratch / name).open("rb") as stdin:
                began = _processor_time()
                done = subprocess.run(command, stdin=stdin, env=machine.environment, capture_output=True)
            times[name].append(_processor_time() - began)
            said.add((done.returncode, done.stdout, done.stderr))
    check(said == {(0, b"", b"")}, "every such event gets a quiet exit with status 0", said)
    floor = statistics.median(times.pop("importing click"))
    print(f"        importing click takes {floor * 1000:.0f} ms")
    for name, taken in times.items():
        ratio = statistics.median(taken) / floor
        check(ratio <= (3 if "MB" in name else 1.5), f"{name} takes {ratio:.2f} times that")


def _processor_time() -> float:
    """An idle hook waits for nothing, and on a busy machine the clock would time the other programs."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def prove_agents(machine: Stage) -> None:
    home, own_log = machine.sandbox.home, machine.sandbox.scratch / "own hook"
    own = {"matcher": "Bash", "hooks": [{"type": "command", "command": f"echo >> '{own_log}'"}]}
    settings = home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"hooks": {"PostToolUse": [own]}}))
    files = (settings, home / ".codex/config.toml")
    before = [path.read_bytes() for path in files]
    agents = [word for name in PROVIDERS for word in ("--agent", name)]
    machine.t3poll("setup", "--yes", *agents)
    seen = machine.doctor("hook")
    check([row[:2] for row in seen] == ["ok"] * 2, "Codex itself says that it trusts the hook", seen)

    for name in PROVIDERS:
        session = machine.headless(name, machine.worktree(name), PUSH, CREATE)
        machine.check_watched(name, session, f"{name} pushes and opens one, and it is watched")
        opens = Mcp("create_pull_request", {}, server="github")
        session = machine.headless(name, machine.worktree(f"{name}-mcp"), opens)
        machine.check_watched(f"{name}-mcp", session, "so is one that it opens with GitHub's MCP tool")
    check(own_log.exists(), "the user's own hook still runs")
    check(
        any("unless t3poll has told you" in asked.body for asked in machine.model.asked),
        "instructions arrive",
    )

    tools = {"claude": ("Agent", "general-purpose"), "opencode": ("task", "general")}
    for name, (tool, kind) in tools.items():
        task = {"description": "Ship", "prompt": machine.prompt(PUSH, CREATE), "subagent_type": kind}
        session = machine.headless(name, machine.worktree(f"{name}-sub"), Tool(tool, task))
        machine.check_watched(
            f"{name}-sub", session, f"what a subagent of {name} opens is watched for its parent"
        )

    folder = machine.worktree("by-hand")
    machine.run("gh", "pr", "create", folder=folder)
    pull = machine.pulls["by-hand"]
    idle = f'gh pr view {pull.number}; echo "gh pr create"; git push --dry-run origin HEAD'
    machine.headless("claude", folder, Shell(idle), Mcp("list", {}))
    check("watches" in str(machine.model.asked[-1].tool_result), "Claude calls t3poll's tools unasked")
    listed = [each["pr"] for each in machine.t3poll("list", "--unwatched")["unwatched"]]
    check(listed == [pull.url], "one that was only viewed is the one that `list --unwatched` shows", listed)

    there = shlex.quote(str(folder))
    session = machine.headless("claude", folder, Shell(f"{PUSH.command} && false"))
    machine.check_watched("by-hand", session, "a push to it is watched, though the command then fails")
    quietly = Shell(f"cd {there} && {COMMIT} && git push -q 2>&1 | cat")
    session = machine.headless("codex", machine.worktree("taker"), quietly)
    machine.check_watched("by-hand", session, "a quiet push by Codex moves the watch there")
    machine.check_woken_once(*PROVIDERS, "by-hand")

    prove_login(machine)
    machine.t3poll("stop", "--all")
    machine.t3poll("setup", "--yes", "--no-auto-watch", *agents)
    for name in PROVIDERS:
        machine.headless(name, machine.worktree(f"{name}-off"), PUSH, CREATE)
        check(
            not machine.watchers(machine.pulls[f"{name}-off"]),
            f"after --no-auto-watch, {name} watches nothing",
        )
    machine.t3poll("setup", "--yes", "--auto-watch", *agents)
    machine.t3poll("setup", "--yes", "--remove", *agents)
    check(settings.read_bytes() == before[0], "--remove restores Claude's settings", settings.read_text())
    check("hook" not in files[1].read_text(), "and leaves no trust in Codex's", files[1].read_text())
    check(not list(home.glob(".config/systemd/**/t3poll*")), "nor a login entry")


def prove_login(machine: Stage) -> None:
    """No login can be had here, so the unit's own command is run as systemd would run it."""
    [unit, _] = (Path(file["path"]) for file in machine.t3poll("setup", "--at-login", "--yes")["files"])
    lines = dict(line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line)
    consumer = psutil.Process(machine.t3poll("list")["worker"]["pid"])
    consumer.kill()
    until(
        lambda: not consumer.is_running() or consumer.status() == psutil.STATUS_ZOMBIE, "the consumer to end"
    )
    command = ["env", *shlex.split(lines["Environment"]), *shlex.split(lines["ExecStart"])]
    subprocess.run(command, env=machine.sandbox.environment(), cwd="/", stdout=subprocess.DEVNULL, check=True)
    seen = machine.doctor("consumer")
    check(seen[0].startswith("ok"), "the login entry's command starts the consumer again, and exits", seen)


def prove_t3(machine: Stage, executable: Path) -> None:
    t3 = machine.t3_with_the_clis(executable, list(T3_MODELS))
    machine.t3poll("setup", "--yes")
    machine.t3poll("setup", "--yes", "--agent", "opencode")
    t3.start()
    time.sleep(5)  # T3 ends a turn that begins while it takes up its settings.

    def begin(instance: str, folder: Path | None, *steps: Part) -> str:
        mode = "approval-required" if instance == "claudeAgent" else "full-access"
        thread = add_thread(t3, instance, folder, mode)
        t3.say(thread, machine.prompt(*steps))
        return thread

    def finish(thread: str) -> str:
        until(lambda: t3.has_finished(thread), "the turn to end", 300)
        return thread

    gate = machine.sandbox.scratch / "gate"
    rival = begin("codex", None, *[Shell(f"until [ -e {gate} ]; do sleep 1; done")] * 60)
    t3.await_status(rival, "running")
    for instance in T3_MODELS:
        branch = f"t3-{instance}"
        thread = finish(begin(instance, machine.worktree(branch), PUSH, CREATE))
        claim = f"T3's {instance} pushes and opens one while another thread runs, and its thread watches"
        machine.check_watched(branch, thread, claim)

    finish(begin("claudeAgent", None, CREATE))
    seen = machine.doctor("hook")
    check(
        not machine.watchers(machine.pulls["main"]) and "which thread" in seen[-1],
        "of two threads at work in one folder neither is guessed, and doctor says so",
        seen,
    )
    gate.touch()
    finish(rival)
    thread = finish(begin("claudeAgent", None, Mcp("watch", {"pr": machine.pulls["main"].url})))
    seen = machine.watchers(machine.pulls["main"])
    check(seen == [thread], "alone there, Claude calls `watch` with no thread id and no approval", seen)

    for name in ("claude", "codex"):
        machine.headless(name, machine.worktree(f"{name}-outside"), PUSH, CREATE)
        check(not machine.watchers(machine.pulls[f"{name}-outside"]), f"{name} outside T3 is left alone")
    machine.check_woken_once(*(f"t3-{instance}" for instance in T3_MODELS))
    machine.t3poll("stop", "--all")
    t3.stop()


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--only", choices=PARTS, help="run one part")
    given = parser.parse_args()
    parts = [given.only] if given.only else PARTS
    executable = t3_server.install()
    programs = {name: agents_stage.install(name) for name in PROVIDERS}
    machine = Stage(enter(given.t3poll, tools=("node", "bash", "ssh", "id", "ps")), programs)
    if "events" in parts:
        prove_events(machine)
    if "agents" in parts:
        prove_agents(machine)
    if "t3" in parts:
        prove_t3(machine, executable)


if __name__ == "__main__":
    main()
