"""How candles become a signal, and a signal a plan. The owner's strategies import from here."""

from market.pairs import Side
from trading.strategies.base import Exit, NearMiss, Raise, Signal, Strategy, Trade, Trigger

__all__ = ["Exit", "NearMiss", "Raise", "Side", "Signal", "Strategy", "Trade", "Trigger"]
