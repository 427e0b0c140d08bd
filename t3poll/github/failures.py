"""Why a read failed, sorted by who can mend it."""

from t3poll.support.errors import T3pollError


class Unreadable(T3pollError):
    """It will go on failing until a person acts. The message is in our own words, fit for a wake."""


class BadToken(Unreadable):
    pass


class Denied(Unreadable):
    """403, 404 or 410: this resource is not for this token."""

    def __init__(
        self, cause: str, mend: str = "", *, status: int = 403, lacks_permission: bool = False
    ) -> None:
        super().__init__(cause, mend)
        self.status = status
        self.lacks_permission = lacks_permission


class Outage(T3pollError):
    """It should pass by itself."""

    def __init__(self, cause: str, mend: str = "", *, retry_after: float = 0.0) -> None:
        super().__init__(cause, mend)
        self.retry_after = retry_after


class TooSlow(Outage):
    """No answer came in time, or GitHub gave up on the work. A smaller request may do."""


class RateLimited(T3pollError):
    """GitHub, or our own budget, allows no request before `until`."""

    def __init__(self, cause: str, until: float) -> None:
        super().__init__(cause)
        self.until = until
