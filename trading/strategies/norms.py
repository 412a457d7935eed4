"""What is usual for each of the swing strategy's setups, and how they have done.

`python -m benchmarks.criteria` gives these figures from the long signals of seven coins on 4h candles.
"""

from bisect import bisect
from dataclasses import dataclass

from market.pairs import Side
from trading.model.plan import Plan
from trading.strategies.base import SWING

PERCENTILES = 10, 25, 50, 75, 90
_RANKS = "lowest tenth", "low", "usual", "usual", "high", "highest tenth"
_SIGNED = "ema21_dist_atr", "ema200_dist_atr", "strength_vs_btc_pct"


@dataclass(frozen=True)
class Norms:
    """`mean_r` is before 2025 and since. `warning_signs` were rare, and those that had them did worse."""

    idea: str
    signals: int
    won: float
    mean_r: tuple[float, float]
    percentiles: dict[str, tuple[float, ...]]
    warning_signs: str

    def rank(self, name: str, value: float, side: Side) -> tuple[str, float]:
        """Where a reading stands among signals of this kind, and their median. A short mirrors a long."""
        edges, mirrored = self.percentiles[name], side is Side.SHORT and name in (*_SIGNED, "rsi")
        middle = 100 if name == "rsi" else 0
        if mirrored:  # "high" is then far in the trade's direction, as it is for a long
            return f"{_RANKS[bisect(edges, middle - value)]} in its direction", middle - edges[2]
        return _RANKS[bisect(edges, value)], edges[2]


NORMS = {
    "breakout": Norms(
        idea="It buys strength at a new extreme. Most fail, and a few long trends pay for them",
        signals=1018,
        won=0.30,
        mean_r=(0.30, 0.0),
        percentiles={
            "rsi": (66.5, 69.1, 72.6, 76.5, 80.8),
            "adx": (18.4, 23.4, 32.1, 41.8, 49.9),
            "volume_ratio": (1.0, 1.4, 1.8, 2.5, 3.4),
            "ema21_dist_atr": (1.8, 2.1, 2.5, 3.1, 3.6),
            "ema200_dist_atr": (3.2, 4.4, 5.9, 7.4, 8.8),
            "strength_vs_btc_pct": (-11.0, -4.2, 3.2, 17.2, 36.1),
            "room_atr": (0.2, 0.6, 1.1, 2.2, 3.6),
        },
        warning_signs="a choppy regime, BTC's daily trend not with it, volume under its average",
    ),
    "pullback": Norms(
        idea="It buys the first dip to EMA 21 in a trend. Most fail, and a few long trends pay for them",
        signals=529,
        won=0.33,
        mean_r=(0.39, 0.06),
        percentiles={
            "rsi": (52.9, 54.0, 55.6, 58.2, 61.0),
            "adx": (26.5, 29.0, 34.5, 40.8, 48.9),
            "volume_ratio": (0.6, 0.8, 1.0, 1.4, 1.9),
            "ema21_dist_atr": (0.0, 0.1, 0.3, 0.6, 0.9),
            "ema200_dist_atr": (1.6, 2.8, 4.1, 5.6, 6.8),
            "strength_vs_btc_pct": (-11.8, -5.0, 3.2, 19.5, 42.4),
            "room_atr": (0.2, 0.6, 1.3, 2.6, 4.3),
        },
        warning_signs="BTC's daily trend not with it",
    ),
}


def norms_of(plan: Plan) -> Norms | None:
    """Another strategy may give its setups the same names."""
    return NORMS.get(plan.setup) if plan.strategy in ("", SWING) else None


# Each of these was true of most signals, or of those that went on to do better.
NO_OBJECTION = (
    "distance from the averages, a high or low RSI, light volume on a pullback, lagging BTC, "
    "a level near the stop or before the target, a release during the trade"
)
