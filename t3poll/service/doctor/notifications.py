"""Whether the owner would hear that a pull request needs them."""

from collections.abc import Iterator

from t3poll.config import Settings
from t3poll.engine import notify
from t3poll.ledger.follow_ups import Need
from t3poll.service.doctor.findings import Finding, Health
from t3poll.support import clock
from t3poll.support.processes import find_program
from t3poll.support.system import desktop

CHECK = "notifications"


def check_notifications() -> Iterator[Finding]:
    settings = Settings.load()
    command, mend = settings.notify_command, "Mend that, and try it with `t3poll doctor --notify`."
    ways = ["on the desktop"] if settings.notify_desktop and desktop.notifier("", "") else []
    ways += ["through notify_command"] if command else []
    if command and not find_program(command[0]):
        yield Finding(CHECK, Health.FAULT, f"notify_command's program was not found ({command[0]}).", mend)
    elif failures := notify.last_failures():
        yield Finding(CHECK, Health.FAULT, f"The last one was not delivered. {' '.join(failures)}", mend)
    elif ways:
        yield Finding(CHECK, Health.OK, f"They go {' and '.join(ways)}.")
    else:
        yield Finding(
            CHECK, Health.UNUSED, "There is no desktop or notify_command, so only `list` tells you."
        )


def send_test() -> None:
    reason = "This is a test, and nothing needs you."
    need = Need(kind="test", key="test", reason=reason, since=clock.now(), command="t3poll list")
    notice = notify.notification(need, watch_id="", url="", title="")
    notify.send({**notice, "heading": "t3poll"})
