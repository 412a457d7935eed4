"""Settings: cleaned and checked once, at start."""

from bot.settings.loading import load_settings
from bot.settings.schema import Settings

__all__ = ["Settings", "load_settings"]
