"""A GitHub on loopback, whose pull requests follow timelines."""

from t3poll.simulator.github.api import GitHubSimulator
from t3poll.simulator.github.pull import Pull

__all__ = ["GitHubSimulator", "Pull"]
