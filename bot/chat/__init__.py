"""One command table and pure rendering, carried by Telegram or the terminal."""
