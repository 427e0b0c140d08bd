"""`t3poll chat`."""

import json
import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from t3poll.agents import events
from t3poll.agents.registry import PROVIDERS
from t3poll.cli.output import examples, wants_json
from t3poll.support.errors import T3pollError

if TYPE_CHECKING:
    from t3poll.service.chat import Conversation

PROMPT_LIMIT = 4_000_000


@click.command("chat", epilog=examples('chat --provider codex "Why does the upload retry?"'))
@click.argument("words", metavar="[PROMPT | -]", nargs=-1)
@click.option("--provider", type=click.Choice(list(PROVIDERS), case_sensitive=False), help="The agent CLI.")
@click.option("--resume", metavar="ID", help="Go on with this session. PROVIDER:ID works too.")
@click.option(
    "--json", "as_json", is_flag=True, help="Run one turn and print an event a line, as into a pipe."
)
@click.option(
    "--debug", is_flag=True, help="Also show the CLI's stderr and the lines that were not understood."
)
def command(
    words: tuple[str, ...], provider: str | None, resume: str | None, as_json: bool, debug: bool
) -> None:
    """Chat with a coding agent in this folder. `-` reads the prompt from stdin."""
    from t3poll.agents import availability
    from t3poll.agents.settings import AgentSettings
    from t3poll.service.chat import CLEAR, Conversation

    settings = AgentSettings.load()
    if resume is not None:
        named, _, resume = resume.strip().rpartition(":")
        if named and provider not in (None, named.lower()):
            raise click.UsageError("--provider and --resume name different providers.")
        provider = named.lower() or provider
    prepared = availability.prepare(provider or availability.default_provider(settings), settings)
    conversation = Conversation(prepared, Path.cwd(), resume)

    is_piped = words == ("-",) or not (words or sys.stdin.isatty())
    prompt = _read_stdin() if is_piped else " ".join(words)
    as_json = wants_json(as_json)
    one_turn = as_json or is_piped or not sys.stdin.isatty()
    if one_turn and not prompt.strip():
        raise click.UsageError("Give a prompt.")
    if prompt.strip() == CLEAR:
        raise click.UsageError(
            f"{CLEAR} works only inside a chat. Leave out --resume to start a new session."
        )

    # The CLI runs in its own process group, so it ends with us only if we unwind.
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda number, _: sys.exit(128 + number))

    if as_json:
        last = _print_events(conversation, prompt, settings.auto_accept_edits, debug)
        if isinstance(last, events.Error):
            raise T3pollError(last.message)
        return

    from t3poll.cli.chat_terminal import TerminalChat

    chat = TerminalChat(conversation, settings, debug=debug)
    if not one_turn:
        chat.run(prompt)
    elif not chat.turn(prompt, attended=False):
        sys.exit(1)


def _read_stdin() -> str:
    data = sys.stdin.buffer.read(PROMPT_LIMIT + 1)
    if len(data) > PROMPT_LIMIT:
        raise T3pollError(
            f"The prompt is larger than {PROMPT_LIMIT:,} bytes.", "Name the file in it instead."
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise T3pollError("The prompt on stdin is not UTF-8 text.", "Save it as UTF-8.") from None


def _print_events(conversation: "Conversation", prompt: str, accept_edits: bool, debug: bool) -> events.Event:
    def on_debug(source: str, line: str) -> None:
        if debug:
            click.echo(f"{source}: {line}", err=True)

    signal.signal(signal.SIGINT, lambda *_: conversation.cancel())
    with closing(conversation.ask(prompt, accept_edits=accept_edits, on_debug=on_debug)) as stream:
        for event in stream:
            print(json.dumps(events.as_json(event)), flush=True)
    return event
