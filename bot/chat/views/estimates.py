"""A mean result and its interval, in words."""

from market.text import counted
from trading.analytics.evidence import Estimate

KEY = "R is the loss that a stop allows. ± is the 95% interval."


def in_words(estimate: Estimate, unit: str) -> str:
    if not estimate.count:
        return f"No {unit} has ended"
    over = f"{'on' if estimate.count == 1 else 'each over'} {counted(estimate.count, unit)}"
    if estimate.margin is None:
        return f"{estimate.mean:+z.2f}R {over}: too few to say"
    return f"{estimate.mean:+z.2f}R ±{estimate.margin:.2f} {over}"
