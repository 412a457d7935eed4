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
SWING = Caller("strategy:swing", "The swing strategy")
THE_AGENTS = Caller("agents", "The agents' own ideas")
BUILT_IN = YOUR_IDEAS, ADOPTIONS, TRADINGVIEW, SWING, THE_AGENTS
