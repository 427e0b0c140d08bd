"""An exception that nothing expected is its task's outcome, like any other failure."""

import logging

from t3poll.engine import consumer
from t3poll.support.errors import T3pollError, system_failure

logger = logging.getLogger("huey.t3poll")


class Bug(T3pollError):
    """It names only the exception's type, since the rest can quote other people's text."""


def as_failure(error: Exception) -> T3pollError:
    if isinstance(error, T3pollError):
        return error
    logger.error("A task failed.", exc_info=error)
    if isinstance(error, OSError):
        return system_failure(error)
    return Bug(
        f"t3poll hit a bug ({type(error).__name__}).",
        f"Upgrade t3poll, or report the traceback in {consumer.log_path().name}.",
    )
