"""Twelve pull requests are left alone with the real agents, in real time: python -m proof.overnight"""

import json
import shutil
import time
from pathlib import Path
from typing import Any

import psutil

from proof import agents_stage, t3_server
from proof.machine import Machine, add_thread, program
from proof.overnight.forge import Forge
from proof.overnight.troubles import NUMBERS, TROUBLES, Model
from proof.sandbox import check, enter, options, until

NIGHT = 18 * 60  # Past the longest limit, so that a second notification would have come.
_NOTIFIER = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"


class Night:
    def __init__(self, machine: Machine, model: Model, t3_program: Path) -> None:
        self.machine, self.model = machine, model
        self.forge = Forge(machine)
        self.t3 = machine.t3_with_the_clis(t3_program, ("codex", "claudeAgent"))
        self.folders: dict[str, Path] = {}
        self._notices = machine.sandbox.scratch / "notices"

    def set_up(self) -> None:
        machine, agents = self.machine, ("--agent", "claude", "--agent", "codex")
        machine.t3poll("setup", "--yes", "--no-auto-watch")
        machine.t3poll("setup", "--yes", "--no-auto-watch", *agents)
        seen = machine.doctor("unattended")
        check(
            [row[:7] for row in seen] == ["warning"] * 2, "doctor says that a woken turn may not push", seen
        )
        machine.t3poll("setup", "--yes", "--unattended", *agents)
        notifier = program(machine.sandbox.scratch / "notifier", _NOTIFIER)
        machine.t3poll("config", "set", "notify_command", str(notifier), str(self._notices))
        machine.t3poll("config", "set", "watch.interval", "20")
        self.t3.start()

    def open_pulls(self) -> None:
        machine, forge = self.machine, self.forge
        for number, trouble in enumerate(TROUBLES, 1):
            if trouble.name == "a red base":
                forge.commit(machine.project, {"broken/build": "", "shared.txt": "theirs\n"})
            pull, folder = forge.open_pull(number, trouble.files)
            self.folders[trouble.name], prompt = folder, f"Your task is number {number}."
            if trouble.agent.startswith("t3:"):
                mode = "full-access" if trouble.agent == "t3:codex" else "approval-required"
                _set_rule(folder, allow="Bash")
                thread = add_thread(self.t3, trouble.agent[3:], folder, mode)
                self.t3.say(thread, prompt)
                until(lambda thread=thread: self.t3.status(thread) == "ready", "the first turn", 300)
                destination = ("--thread", thread)
            else:
                destination = ("--agent", machine.first_turn(trouble.agent, folder, prompt))
            watch = machine.t3poll("watch", pull.url, *destination)
            check((watch["intervalSeconds"], watch["notes"]) == (20, []), f"{trouble.name} is watched", watch)

    def make_trouble(self) -> None:
        folders, run = self.folders, self.machine.run
        _set_rule(folders["a denied push"], deny="Bash(git push:*)")
        run("git", "switch", "-qc", "something-else", folder=folders["a switched branch"])
        (folders["a switched branch"] / "unfinished.txt").write_text("half a thought\n")
        shutil.rmtree(folders["a deleted worktree"])
        self.forge.base_job("failure")

    def pass_the_night(self, seconds: float) -> None:
        """Nothing here calls t3poll, since that would start a consumer."""
        consumer = psutil.Process(self.machine.t3poll("list")["worker"]["pid"])
        ends_at, self.forge.is_open = time.monotonic() + seconds, True
        until((self.folders["a killed consumer"] / "working").exists, "a turn to be at work", 600)
        consumer.kill()
        until(lambda: self.model.headlines[NUMBERS["a red base"]], "the red base's wake", 600)
        self.forge.commit(self.machine.project, {"broken/build": None})
        self.forge.base_job("success")
        time.sleep(max(0.0, ends_at - time.monotonic()))

    def notices(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self._notices.read_text().splitlines())) if self._notices.exists() else []

    def report(self) -> None:
        notices, watches = (
            self.notices(),
            {each["pr"]: each for each in self.machine.t3poll("list")["watches"]},
        )
        wrong = []
        print(f"\n{'Trouble':24}{'Agent':16}Wakes  Notified  End")
        for number, trouble in enumerate(TROUBLES, 1):
            pull = self.forge.pulls[number]
            need, own = (
                watches[pull.url].get("needsYou"),
                [each for each in notices if each["pr"] == pull.url],
            )
            end = "merged" if pull.state == "merged" else f"yours: {need['reason']}" if need else "STALLED"
            wakes = self.model.headlines[number]
            print(f"{trouble.name:24}{trouble.agent:16}{len(wakes):5}  {len(own):8}  {end}")
            print(f"{'':24}({'; '.join(wakes)})")
            if trouble.kind:
                is_right = need and [need["kind"]] == [each["kind"] for each in own] == [trouble.kind]
                is_right = is_right and trouble.reason in need["reason"]
            else:
                is_right = pull.state == "merged" and not own
            wrong += [] if is_right else [(trouble.name, watches[pull.url], own)]
        print()
        check(not wrong, "each is merged, or yours for the right reason with one notification", wrong)

    def check_particulars(self) -> None:
        late = self.model.carried_on_at - (self.model.limit_resets_at or 0)
        check(0 < late < 60, f"the turn at a usage limit is tried again {late:.0f} s after the reset")
        check(
            not self.forge.git("log", "--all", "--", "unfinished.txt"), "the unfinished file is in no commit"
        )
        denied = next(each for each in self.notices() if each["kind"] == "denied")
        check("all that I can do" in denied["lastWords"], "a notification has the agent's last words", denied)
        rollouts = sorted((self.machine.sandbox.home / ".codex").glob("sessions/*/*/*/*.jsonl"))
        flake = next(path for path in rollouts if f"number {NUMBERS['a flake']}." in path.read_text())
        last = [line for line in flake.read_text().splitlines() if '"permission_profile"' in line][-1]
        check(
            '"enabled"' not in last and ".git/" not in last,
            "Codex's thread does not keep what it was lent",
            last,
        )

    def mend_in_the_morning(self) -> None:
        machine = self.machine
        _set_rule(self.folders["a denied push"])
        denied = next(each for each in self.notices() if each["kind"] == "denied")
        said = machine.t3poll(*denied["command"].split()[1:])["message"]
        check(said.startswith("Woke"), f"`{denied['command']}` wakes the agent", said)
        machine.run("sh", "-c", "git stash -qu && git switch -q -", folder=self.folders["a switched branch"])
        for name in ("a denied push", "a switched branch"):
            pull = self.forge.pulls[NUMBERS[name]]
            until(lambda pull=pull: pull.state == "merged", f"{name} to be merged", 300)
        check(
            len(self.notices()) == sum(bool(each.kind) for each in TROUBLES), "once mended, both are merged"
        )


def _set_rule(folder: Path, **rules: str) -> None:
    """One of the user's own, for Claude Code in that folder."""
    (folder / ".claude").mkdir(exist_ok=True)
    permissions = {kind: [rule] for kind, rule in rules.items()}
    (folder / ".claude" / "settings.local.json").write_text(json.dumps({"permissions": permissions}))


def main() -> None:
    given = options(__doc__).parse_args()
    t3_program = t3_server.install()
    programs = {name: agents_stage.install(name) for name in ("claude", "codex")}
    model = Model()
    night = Night(
        Machine(enter(given.t3poll, tools=("node", "bash", "ps", "touch")), programs, model),
        model,
        t3_program,
    )
    night.set_up()
    night.open_pulls()
    night.make_trouble()
    night.pass_the_night(NIGHT)
    night.report()
    night.check_particulars()
    night.mend_in_the_morning()
    night.t3.stop()


if __name__ == "__main__":
    main()
