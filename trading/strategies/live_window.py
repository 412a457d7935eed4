"""The live desk shows a strategy only its latest candles, and a backtest all of them. That can matter."""

from market.analysis.study import WINDOW, Study, too_few_days
from trading.strategies.loaded import LoadedStrategy
from trading.strategies.look_ahead import Signals, sampled

_SAMPLES = 24


def unlike_live(strategy: LoadedStrategy, signals: Signals) -> str | None:
    """A warning, if the desk would not give the signals that an owner's strategy has in its backtest."""
    if not strategy.code.path:
        return None
    if all(index == len(study.candles) - 1 for study, found in signals.items() for index in found):
        return (
            f"{strategy.name} gave no signal that could be traded. "
            "Its entries must yield those of every candle, not only the latest one's."
        )
    late = {study: {i: s for i, s in found.items() if i >= WINDOW} for study, found in signals.items()}
    tried = sampled(late, _SAMPLES)
    if lost := sum(WINDOW - 1 not in strategy.signals(_as_live(*each)) for each in tried):
        return (
            f"The live desk keeps {WINDOW} candles, and with only those {strategy.name} does not give "
            f"{lost} of the {len(tried)} signals tried. It looks further back, so it would trade differently."
        )
    return None


def _as_live(study: Study, index: int) -> Study:
    candles = study.candles[index + 1 - WINDOW : index + 1]
    daily = study.daily.closed_by(candles.end)[-WINDOW:] if too_few_days(candles) else None
    return Study(study.pair, candles, daily)
