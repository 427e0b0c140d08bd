from pathlib import Path

from t3poll.agents.availability import prepare
from t3poll.agents.registry import adapter_for
from t3poll.agents.runner import Turn
from t3poll.agents.settings import AgentSettings
from tests.programs import stand_in

RECORDINGS = Path(__file__).parent / "recordings"
THREAD = "01a2d4ef-53ea-7520-bba4-a5aabbb95e1c"

PRELUDE = """\
import json, os, sys, time
def say(**line): print(json.dumps(line), flush=True)
if sys.argv[1:2] == ["agents"]: sys.exit(print("[]"))
def prompt(): return json.loads(input())["message"]["content"]
def begin(session="s1"): say(type="system", subtype="init", session_id=session)
def text(words): say(type="assistant", message={"content": [{"type": "text", "text": words}]})
def done(): say(type="result", is_error=False, total_cost_usd=0.5, usage={"input_tokens": 1200})
def use(name="Bash", **given):
    say(type="assistant", message={"content": [dict(type="tool_use", id="t", name=name, input=given)]})
    request = dict(subtype="can_use_tool", tool_name=name, tool_use_id="t", input=given)
    say(type="control_request", request_id="r", request=request)
    answer = json.loads(input())["response"]["response"]
    say(type="user", message={"content": [dict(type="tool_result", tool_use_id="t", content="")]})
    text(f"<{answer['behavior']}>")
"""


def install(provider, source):
    """Put a program with this provider's name on the scratch PATH."""
    return stand_in(adapter_for(provider).program or provider, source)


def fake(source, provider="claude"):
    """A CLI written in Python, with helpers that speak Claude's stream."""
    return install(provider, PRELUDE + source)


def turn(provider="claude", prompt="hi", *, mode=None, **options):
    return Turn(
        prepare(provider, AgentSettings.load()), prompt, **{"folder": Path.cwd(), "mode": mode} | options
    )


def outline(events):
    """The events in a few words each, with pieces of text joined."""
    words = []
    for event in events:
        if event.type in ("text", "reasoning") and words and words[-1].startswith(event.type):
            words[-1] += event.text
        else:
            detail = (
                getattr(event, "text", None) or getattr(event, "name", None) or getattr(event, "status", None)
            )
            words.append(f"{event.type}: {detail}" if detail else event.type)
    return words
