import json
import uuid
from dataclasses import replace
from pathlib import Path

from t3poll.destinations import registry
from t3poll.destinations.protocol import Command
from t3poll.destinations.t3 import T3Thread
from t3poll.support import clock
from t3poll.support.caller import Caller

PR = "https://github.com/acme/widgets/pull/12"


def recording(protocol, name):
    return json.loads(
        (Path(__file__).parent / "recordings" / f"protocol{protocol}" / f"{name}.json").read_bytes()
    )


def bind(thread=None, **caller):
    return T3Thread.bind(thread, Caller(**caller), PR)


class Courier:
    """Calls a destination as the delivery task does, with the route and memo passed through JSON."""

    def __init__(self, thread):
        address = bind(thread)
        self.address = replace(address, route=json.loads(json.dumps(address.route)))
        self.memo = {}
        self.command = None

    def hold(self):
        self.destination = registry.reach(self.address)
        hold = self.destination.hold(self.memo)
        self.memo = json.loads(json.dumps(self.memo))
        return hold

    def send_now(self, text):
        self.command = Command(
            command_id=str(uuid.uuid4()), message_id=str(uuid.uuid4()), text=text, created_at=clock.now()
        )
        return self.destination.send(self.command, self.memo)

    def send(self, text="news"):
        return self.hold() or self.send_now(text)

    def repeat(self):
        self.command = replace(self.command, attempts=self.command.attempts + 1)
        return self.hold() or self.destination.send(self.command, self.memo)
