"""How the chat bears 2,000 events. No real CLI makes hundreds of tool calls in seconds, so a script does."""

import sys
import time

from playwright.sync_api import expect

from proof.sandbox import check
from proof.sidebar_real.editor import Editor
from proof.sidebar_real.story import Story

STEPS = 500  # Each is four events and three rows.
SLOWEST_KEY = 200  # Milliseconds.

_CLI = f"""\
import json, time
def say(**line): print(json.dumps(line), flush=True)
def block(role, **content): say(type=role, message=dict(content=[content]))
say(type="system", subtype="init", session_id="long")
for step in range({STEPS}):
    block("assistant", type="thinking", thinking=f"Step {{step}} needs a look at the tests.")
    block("assistant", type="text", text=f"**{{step}}**:\\n\\n- one\\n- two\\n\\n```\\nprint({{step}})\\n```")
    block("assistant", type="tool_use", id=str(step), name="Bash", input=dict(command=f"pytest -k {{step}}"))
    block("user", type="tool_result", tool_use_id=str(step), content="passed\\n" * 200)
    time.sleep(0.01)
say(type="result")
"""

# From the moment that the browser got each key to the end of the frame that shows it.
_TIME_KEYS = """prompt => {
    window.delays = [];
    prompt.addEventListener("keydown", (key) =>
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - key.timeStamp))));
}"""


def long_chat(story: Story) -> None:
    editor, cli = story.editor, story.sandbox.scratch / "busy-cli"
    cli.write_text(f"#!{sys.executable}\n{_CLI}")
    cli.chmod(0o755)
    editor.configure(
        {"t3poll.defaultProvider": "claude", "t3poll.providers": {"claude": {"binary": str(cli)}}}
    )
    editor.command("t3poll: Open Settings")
    expect(editor.settings.locator('[id="providers.claude.binary"]')).to_have_value(str(cli))
    editor.command("View: Close All Editors")
    editor.command("t3poll: New Chat")
    expect(editor.chat.locator(".row")).to_have_count(0)

    prompt = editor.chat.locator("#prompt")
    editor.send("Work through the list.")
    prompt.evaluate(_TIME_KEYS)
    while editor.chat.locator("#stop").is_visible():
        prompt.press_sequentially("typing ", delay=50)
    _judge(editor, f"while {4 * STEPS:,} events stream in")
    expect(editor.chat.locator('.tool[data-status="ok"]')).to_have_count(STEPS)
    expect(editor.rows("tool").last).to_be_in_viewport()
    prompt.press_sequentially("and typing afterwards " * 2, delay=50)
    _judge(editor, f"below {editor.chat.locator('.row').count():,} rows")

    began = time.monotonic()
    editor.reload()
    expect(editor.rows("tool").last).to_be_in_viewport()
    in_all = time.monotonic() - began
    in_page = prompt.evaluate("() => performance.now()") / 1000
    check(
        editor.rows("tool").count() == STEPS,
        f"the long chat is back {in_all:.1f} s after a reload, {in_page:.1f} s after its page began to load",
    )


def _judge(editor: Editor, when: str) -> None:
    delays = sorted(editor.chat.locator("#prompt").evaluate("() => delays.splice(0)"))
    median, usual_worst = delays[len(delays) // 2], delays[len(delays) * 95 // 100]
    figures = f"median {median:.0f} ms, 95% within {usual_worst:.0f} ms, slowest {delays[-1]:.0f} ms"
    check(usual_worst < SLOWEST_KEY, f"typing stays quick {when}: {figures}, of {len(delays)} keys")
