"""t3poll on Windows' own Python, under Wine."""
