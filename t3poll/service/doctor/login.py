"""Whether anything resumes the watches after a reboot."""

from collections.abc import Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError

from t3poll.service.doctor.findings import Finding, Health
from t3poll.support.files import read_text
from t3poll.support.system.login_entries import login_entry

CHECK = "login"
_MEND = "Run `t3poll setup --at-login`."


def check_login() -> Iterator[Finding]:
    entry = login_entry()
    if not entry.path.exists():
        summary = "After a reboot, watches rest until an agent starts or you run `t3poll list`."
        yield Finding(CHECK, Health.UNUSED, summary, _MEND)
        return
    try:
        program = entry.program(read_text(entry.path))
    except (LookupError, ValueError, ExpatError):
        yield Finding(CHECK, Health.WARNING, f"{entry.path} names no program.", _MEND)
        return
    if not Path(program).exists():
        yield Finding(CHECK, Health.WARNING, f"The login entry runs {program}, which is gone.", _MEND)
    elif obstacle := entry.obstacle():
        mend = "Run `t3poll list` from your own startup script."
        yield Finding(CHECK, Health.WARNING, obstacle, mend)
    else:
        yield Finding(CHECK, Health.OK, "The watches are resumed at login.")
