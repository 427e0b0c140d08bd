"""Watch a GitHub pull request and wake the coding agent that owns it."""

__version__ = "0.2.0"
