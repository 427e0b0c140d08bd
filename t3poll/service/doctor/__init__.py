"""What is wrong, and how to mend it. No check writes, starts the consumer or has a token issued."""

from typing import TypedDict

from t3poll.service.doctor import github, hook, login, notifications, registrations, state, t3
from t3poll.service.doctor.findings import Health, guarded
from t3poll.support.text import one_line

_CHECKS = {
    "settings": state.check_settings,
    "github": github.check_github,
    "t3": t3.check_t3,
    "registration": registrations.check_registrations,
    "hook": hook.check_hook,
    "unattended": registrations.check_unattended,
    "notifications": notifications.check_notifications,
    "ledger": state.check_ledger,
    "login": login.check_login,
}


class FindingView(TypedDict):
    check: str
    status: Health
    summary: str
    mend: str | None


class Diagnosis(TypedDict):
    ok: bool
    checks: list[FindingView]


def diagnose() -> Diagnosis:
    rows: dict[str, FindingView] = {}
    for name, check in _CHECKS.items():
        for found in guarded(name, check):
            summary, mend = one_line(found.summary, 1000), found.mend and one_line(found.mend, 1000)
            # A broken settings file stops several checks, and is still one fault.
            rows.setdefault(
                summary, {"check": found.check, "status": found.status, "summary": summary, "mend": mend}
            )
    return {
        "ok": all(row["status"] is not Health.FAULT for row in rows.values()),
        "checks": list(rows.values()),
    }
