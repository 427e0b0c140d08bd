import json
import sys
from pathlib import Path

import pytest

from t3poll.destinations.protocol import Conversation
from t3poll.engine import notify
from t3poll.service.doctor.notifications import check_notifications, send_test
from t3poll.service.settings import change_settings
from t3poll.support.errors import T3pollError
from tests.programs import stand_in
from tests.world import comment, green

RECORDS = """
import json, os, sys
with open(os.path.expanduser("~/told"), "a") as told:
    print(json.dumps([sys.argv[1:], sys.stdin.read(), dict(os.environ)]), file=told)
"""
HOSTILE = '$(touch x) `id` <b>\\n "; --urgency'


def told():
    return [json.loads(line) for line in (Path.home() / "told").read_text().splitlines()]


def leave_ready(world, interval=600):
    world.follows_up = True
    world.pull.apply(*green())
    world.watch(interval=interval)
    world.inbox.said = Conversation(HOSTILE)
    world.run(600)


def doctor():
    (finding,) = check_notifications()
    return f"{finding.status}: {finding.summary}"


def test_command_gets_json_once_and_its_own_words_as_they_are(world):
    stand_in("push", RECORDS)
    change_settings({"notify_command": ["push", "two words", "{title}"]})
    leave_ready(world)
    ((arguments, text, environment),) = told()
    notice = json.loads(text)
    assert (arguments, notice["kind"], notice["lastWords"]) == (["two words", "{title}"], "ready", HOSTILE)
    assert (notice["heading"], notice["title"]) == ("acme/widgets#12 needs you", "Retry failed uploads")
    assert "GH_TOKEN" not in environment
    assert doctor() == "ok: They go through notify_command."


@pytest.mark.skipif(sys.platform != "linux", reason="notify-send is Linux's")
def test_desktop_gets_text_and_can_be_turned_off(world, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nowhere")
    stand_in("notify-send", RECORDS)
    leave_ready(world)
    change_settings({"notify_desktop": False})
    send_test()
    ((arguments, _, _),) = told()
    assert arguments[-3:-1] == ["--", "acme/widgets#12 needs you"]
    assert '$(touch x) `id` &lt;b&gt;\\\\n "; --urgency' in arguments[-1]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("import sys; sys.exit(f'refused {sys.argv[1]}')", "exited with code 1: refused [hidden]"),
        ("import time; time.sleep(60)", "it took over"),
    ],
)
def test_notifier_that_fails_holds_up_nothing_and_shows_until_one_works(world, monkeypatch, source, shown):
    monkeypatch.setattr(notify, "TIME_LIMIT", 0.1 if "sleep" in source else 30)
    stand_in("push", source)
    change_settings({"notify_command": ["push", "a-secret-topic"]})
    leave_ready(world)
    assert len(world.step(comment("c"), seconds=120)) == 1
    assert doctor().startswith("fault") and shown in doctor()
    monkeypatch.setattr(notify, "TIME_LIMIT", 30)
    stand_in("push", RECORDS)
    send_test()
    assert doctor().startswith("ok")


@pytest.mark.parametrize(("refusals", "tries"), [(1, 2), (99, 5)])
def test_command_that_fails_is_tried_again_until_it_works_but_not_for_ever(world, refusals, tries):
    stand_in("push", f"{RECORDS}sys.exit(len(open(told.name).readlines()) <= {refusals})")
    change_settings({"notify_command": ["push"]})
    leave_ready(world, interval=3600)
    world.run(14 * 3600)
    assert len(told()) == tries


def test_doctor_finds_a_missing_program_before_the_night():
    assert doctor().startswith("unused")
    change_settings({"notify_command": ["pushh"]})
    assert doctor() == "fault: notify_command's program was not found (pushh)."


@pytest.mark.parametrize("value", ["curl -d @- x", ["curl -d @- x"], ["./push"], [""]])
def test_command_that_is_not_a_list_of_words_is_refused(value):
    with pytest.raises(T3pollError, match="notify_command must be a"):
        change_settings({"notify_command": value})
