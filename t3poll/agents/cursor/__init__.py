"""Cursor Agent."""
