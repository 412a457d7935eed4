"""Messages that are no command: calls, updates on them, and sentences."""
