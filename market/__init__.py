"""What the market and the world did."""
