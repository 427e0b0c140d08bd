"""It runs after each of an agent's commands, so it loads nothing more until one has pushed or opened."""

import json
import sys
from typing import Any

import click

from t3poll.agents.registry import PROVIDERS
from t3poll.cli.output import examples

LARGEST_EVENT = 4_000_000
_TELLING_WORDS = (b"push", b"pull", b"gh ", b"gh.exe", b"create_or_update_file")


@click.command("hook", epilog=examples("hook claude < event.json"))
@click.argument("provider", type=click.Choice(PROVIDERS, case_sensitive=False), metavar="PROVIDER")
@click.option(
    "--t3",
    type=(str, str),
    metavar="HOME ID",
    help="Act only in the turns of the T3 in HOME, with the server's entry for its provider ID.",
)
def command(provider: str, t3: tuple[str, str] | None) -> None:
    """Watch the pull request that an agent's tool call has opened or pushed to.

    It reads a hook's event on stdin, and never fails: `t3poll doctor` shows its troubles. `t3poll setup`
    installs it for claude, codex and opencode.
    """
    if sys.stdin.isatty():
        raise click.UsageError("It reads a hook's event on stdin.")
    if not (event := _read_event()):
        return
    from t3poll.hook.deeds import deeds_in

    try:
        deeds = deeds_in(event)
    except RecursionError:
        return
    if not deeds:
        return
    from t3poll.service.hook import watch_for

    if line := watch_for(deeds, provider=provider, event=event, t3=t3):
        answer = {"hookEventName": event.get("hook_event_name", "PostToolUse"), "additionalContext": line}
        click.echo(json.dumps({"hookSpecificOutput": answer}))


def _read_event() -> dict[str, Any] | None:
    data = sys.stdin.buffer.read(LARGEST_EVENT + 1)
    while sys.stdin.buffer.read(1 << 20):  # An agent takes a broken pipe for a failed hook.
        pass
    if len(data) > LARGEST_EVENT or not any(word in data for word in _TELLING_WORDS):
        return None
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) else None
