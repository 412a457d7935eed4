"""Use cases. Drivers call them; they never sleep, schedule or know about Telegram."""
