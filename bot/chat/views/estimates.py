"""A mean result and its interval, in words."""

from trading.analytics.evidence import Estimate

KEY = "R is the loss that a stop allows. ± is the 95% interval."


def in_words(estimate: Estimate, unit: str) -> str:
    if not estimate.count:
        return f"No {unit} has ended"
    if estimate.margin is None:
        return f"{estimate.mean:+.2f}R a {unit} over {estimate.count:,}: too few to say"
    return f"{estimate.mean:+.2f}R ±{estimate.margin:.2f} a {unit} over {estimate.count:,}"
