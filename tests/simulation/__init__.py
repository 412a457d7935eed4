"""The real desk, executor and SQLite against an exchange that keeps its own books, under seeded faults."""
