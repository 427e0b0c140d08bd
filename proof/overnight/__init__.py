"""A night of twelve pull requests, each with a trouble of its own."""
