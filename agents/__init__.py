"""What the models think. Advice only."""
