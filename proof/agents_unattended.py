"""The case of `proof.agents_real` in which a woken turn acts with nobody there."""

import json
import re

from proof.agents_stage import Stage, comment
from proof.sandbox import check, until
from proof.scripted_model import Refuse, Say, Shell, Write
from t3poll.agents.availability import prepare
from t3poll.agents.registry import session_type
from t3poll.agents.settings import AgentSettings


def unattended_wake(stage: Stage, provider: str) -> None:
    pull, session = stage.new_pull(), stage.piped_chat(provider, "Hello.")[0]["session_id"]
    watch = ("watch", pull.url, "--agent", f"{provider}:{session}", "--interval", "1")
    notes = " ".join(json.loads(stage.run(*stage.t3poll_command(*watch)))["notes"])
    check("could not push" in notes, "`watch` says that a woken turn could not push", notes)

    edited, commit = stage.project / f"unattended-{provider}", f"by-{provider}"
    identity = "-c user.name=me -c user.email=me@example.com"
    stage.on_wake = [Shell(f"git {identity} commit -q --allow-empty -m {commit}")]
    comment(pull)
    need = until(lambda: stage.watch_of(pull).get("needsYou"), "it to be yours")
    check(need["kind"] == "denied" and commit in need["reason"], "a denied commit makes it yours", need)

    outside = stage.sandbox.home / f"outside-{provider}"
    with stage.settings({f"providers.{provider}.unattended": ["true"]}):
        for step in (*stage.on_wake, Write(edited), Write(outside)):
            before, stage.on_wake = stage.watch_of(pull)["lastTurn"], [step]
            comment(pull)
            turn = stage.turn_that_ended(pull, before)
    check(commit in stage.run("git", "log", "-1") and edited.exists(), "unattended, it commits and edits")
    if provider != "codex":  # Its sandbox may write to the temporary folder, which holds this home.
        check(turn["denied"] and not outside.exists(), "but not outside its folder", turn)

    stage.on_wake = [Refuse(400)]
    comment(pull)
    stage.turn_that_ended(pull, turn)
    launch = prepare(provider, AgentSettings.model_construct(), stage.environment)
    if last := session_type(provider)(session, launch).last_turn():
        check("scripted 400" in str(last.error), "the session's own history tells of the failure", last)
    stage.on_wake = [Say("Awake.")]
    until(lambda: "Carry on: your last turn" in stage.wakes(pull)[-1].prompt, "another try", 150)
    # A CLI repeats a refused request by itself, so requests are not wakes.
    marks = {mark for asked in stage.wakes(pull) for mark in re.findall(r"t3poll wake \w{8}", asked.prompt)}
    check(len(marks) == 6, "a failed turn is tried again, once", marks)
