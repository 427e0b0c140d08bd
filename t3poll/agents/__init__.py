"""Agent CLIs. Each provider is a folder here, and a line in `registry`."""
