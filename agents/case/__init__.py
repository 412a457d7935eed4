"""What the panel is shown of a market, and the check of what it quotes back."""
