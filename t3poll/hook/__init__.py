"""What an agent's tool call shows of pushes and new pull requests. Pure, and quick to load."""
