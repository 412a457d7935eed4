"""Who made a call. Results are kept for each."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Caller:
    """`key` stays the same when a channel is renamed. `name` is outside text, already cut to one line."""

    key: str
    name: str = field(compare=False)


YOUR_IDEAS = Caller("owner", "Your own ideas")
ADOPTIONS = Caller("adopted", "Adopted positions")
TRADINGVIEW = Caller("tradingview", "TradingView")
THE_AGENTS = Caller("agents", "The agents' own ideas")
BUILT_IN = YOUR_IDEAS, ADOPTIONS, TRADINGVIEW, THE_AGENTS
_STRATEGY = "strategy:"


def strategy_caller(name: str) -> Caller:
    return Caller(_STRATEGY + name, f"The {name} strategy")


def name_of(key: str) -> str:
    """For a caller whose name is not stored."""
    return strategy_caller(key.removeprefix(_STRATEGY)).name if key.startswith(_STRATEGY) else key
