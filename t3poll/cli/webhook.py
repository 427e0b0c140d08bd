from contextlib import closing
from pathlib import Path

import click

from t3poll.cli.output import examples, json_option, say, show


@click.command("webhook", epilog=examples("webhook --secret-file ~/.t3poll-secret"))
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8737, show_default=True)
@click.option(
    "--secret-file",
    type=click.Path(path_type=Path),
    help="Default: T3POLL_WEBHOOK_SECRET, or one made for you.",
)
@json_option
def command(host: str, port: int, secret_file: Path | None, as_json: bool) -> None:
    """Receive GitHub's webhooks, and poll at once when one comes.

    It is optional, and runs until it is interrupted. Polling goes on either way.
    """
    from t3poll.service.webhook import Receiver, read_secret

    secret, source = read_secret(secret_file)
    with closing(Receiver(host, port, secret)) as receiver:
        url = f"http://{f'[{host}]' if ':' in host else host}:{receiver.port}/"
        show(
            {"url": url, "secretIn": source},
            as_json,
            lambda _: say(f"Listening at {url}. The secret is in {source}."),
        )
        receiver.serve_forever()
