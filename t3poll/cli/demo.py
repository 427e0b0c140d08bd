import json
from dataclasses import asdict
from textwrap import indent

import click

from t3poll.cli.output import examples, json_option, say, wants_json


@click.command("demo", epilog=examples("demo"))
@json_option
def command(as_json: bool) -> None:
    """Play a pull request's afternoon, and show what wakes an agent and what does not.

    It needs no account, network or T3: both are simulated on loopback, and the state folder is a scratch one.
    """
    from t3poll.demo import play

    steps = []
    for number, step in enumerate(play(), 1):
        steps.append(step)
        if wants_json(as_json):
            continue
        say(f"{number:2}. {step.change}", bold=True)
        for wake in step.wakes:
            # Each ends with the same instructions; once is enough here.
            is_first = sum(len(earlier.wakes) for earlier in steps) == 1
            say(
                indent(wake if is_first else wake.rpartition("\n\n")[0], "    │ ", lambda _: True),
                colour="green",
            )
        for silence in [] if step.wakes else step.silences:
            say(f"    silent: {silence}", dim=True)
    wakes = sum(len(step.wakes) for step in steps)
    if wants_json(as_json):
        click.echo(
            json.dumps({"changes": len(steps), "wakes": wakes, "steps": list(map(asdict, steps))}, indent=2)
        )
    else:
        say(f"\n{len(steps)} changes, {wakes} wakes. The consumer has exited.", bold=True)
