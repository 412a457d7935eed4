"""The home of python-telegram-bot."""

from bot.chat.telegram.carrier import Telegram

__all__ = ["Telegram"]
