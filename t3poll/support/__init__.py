"""What any part may need: the clock, errors, private files, locks, processes and HTTP."""
