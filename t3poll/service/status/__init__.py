"""`status`: what a pull request needs now, in one bounded answer."""

from t3poll.service.status.report import status

__all__ = ["status"]
