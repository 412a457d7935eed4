"""Cards, positions and estimates as lines of text."""
