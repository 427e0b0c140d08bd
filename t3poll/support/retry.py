"""The waits that grow with each failure, as tenacity policies. Nothing here sleeps."""

from tenacity import RetryCallState, Retrying, wait_exponential, wait_random_exponential
from tenacity.wait import wait_base


def _wait(policy: wait_base, failures: int, asked: float = 0.0) -> float:
    state = RetryCallState(Retrying(), None, (), {})
    state.attempt_number = failures
    return max(asked, policy(state))


def _doubling(first: float, most: float, failures: int) -> wait_base:
    """Jittered over the upper half of each step, so that watches which fail together spread out."""
    floor = max(first, min(most, first * 2.0 ** min(failures - 1, 30)) / 2)
    return wait_random_exponential(multiplier=first, min=min(floor, most), max=most)


def after_delivery_failure(failures: int) -> float:
    return _wait(_doubling(1, 60, failures), failures)


def after_rare_failure(failures: int) -> float:
    """For what costs a turn or a person's attention each time: a wake's turn, and a notification."""
    return _wait(wait_exponential(multiplier=60, exp_base=5), failures)


def after_poll_failure(failures: int, gap: float) -> float:
    return _wait(_doubling(gap, 15 * 60, failures), failures)


def after_part_failure(failures: int, retry_after: float) -> float:
    """For one list of a pull request. Most outages are short, and a verdict may be waiting for it."""
    return _wait(_doubling(5, 30 if failures <= 20 else 300, failures), failures, retry_after)


def after_rate_limit(refusals: int, retry_after: float | None) -> float:
    """GitHub asks for at least a minute when it names no time."""
    if retry_after is not None:
        return _wait(_doubling(1, 60, refusals), refusals, retry_after)
    return _wait(_doubling(60, 15 * 60, refusals), refusals)


def after_refusal(refusals: int) -> float:
    """For a bad token, whose repeated use locks the user out of GitHub, and for a failing GraphQL."""
    return _wait(_doubling(10, 15 * 60, refusals), refusals)
