import click

from t3poll.cli.output import examples, json_option, say, show
from t3poll.support.caller import Caller


@click.command("wake", epilog=examples("wake acme/widgets#12 --unattended"))
@click.argument("target", metavar="ID|PR")
@click.option("--unattended", is_flag=True, help="Let this one turn edit, run commands, commit and push.")
@json_option
def command(target: str, unattended: bool, as_json: bool) -> None:
    """Wake the agent with what needs doing now, and lift any pause.

    If nothing needs doing, nothing is sent.
    """
    from t3poll.service.wake import wake

    show(wake(target, Caller(), unattended=unattended), as_json, lambda result: say(result["message"]))
