"""Changing a value in a JSON or TOML text, and leaving the rest as its owner wrote it."""
