"""What the consumer does: poll, deliver and tidy."""
