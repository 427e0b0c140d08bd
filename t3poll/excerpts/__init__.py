"""Choosing the lines of a job's log that are worth reading. Bytes go in, and text comes out."""
