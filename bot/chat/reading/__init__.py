"""Reads what is typed after a command."""
