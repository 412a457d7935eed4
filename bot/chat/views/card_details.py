"""A card's Details: each agent's full answer, the size, and the readings."""

from collections.abc import Iterator

from agents.runtime.policy import AGENTS
from bot.chat.replies import Bold, Mono, Reply
from bot.chat.views.card import left_off, mark
from bot.desk.config import Config
from market.news.calendar import Calendar
from market.text import dollars, plain
from trading.model.proposal import Opinion, Proposal

_READINGS = {
    "macd_hist_atr": "MACD histogram, ATRs",
    **{f"ema{bars}_dist_atr": f"Above EMA {bars}, ATRs" for bars in (21, 50, 200)},
    "band_position": "Place in bands, 0-1",
    "atr_pct": "ATR, % of price",
    "volume_ratio": "Volume to average",
    "btc_trend": "BTC's trend, -1 to 1",
    "strength_vs_btc_pct": "Against BTC, 30d, %",
    "room_atr": "To daily level, ATRs",
    "funding_pct": "Funding per 8 h, %",
    "oi_change_pct": "Open interest, 1d, %",
    "spread_pct": "Spread, %",
}
_SMALL = "funding_pct", "spread_pct"


def details_reply(calendar: Calendar, config: Config, card: Proposal) -> Reply:
    lines: list[str] = [Bold(f"Card #{card.id} · {card.pair} · {card.timeframe}")]
    lines += left_off(calendar, config, card)
    if card.denial:
        lines.append(card.denial.reason)
    lines += [line for opinion in (() if card.signals_only else card.opinions) for line in _answer(opinion)]
    if card.plan and card.sizing:
        low, high = map(plain, card.plan.zone)
        lines += ["", Bold("Size"), f"Tightest limit: {card.sizing.bound_by}", f"Entry zone {low} to {high}"]
        lines.append(f"Worst entry allowed: {plain(card.sizing.limit_price)}")
        lines.append("Figures include fees and slippage. A gap past the stop can cost more.")
    if card.calendar_unknown:
        state = "incomplete" if card.calendar_incomplete else "unknown"
        lines += ["", f"The calendar is {state}: {card.calendar_unknown}. FOMC dates are built in."]
    lines += ["", Bold(f"Readings · {card.regime} market")]
    for name, value in card.readings.items():
        lines.append(Mono(f"{_READINGS.get(name, name.upper()):<21}{value:>7.{3 if name in _SMALL else 2}f}"))
    return Reply(lines)


def _answer(opinion: Opinion) -> Iterator[str]:
    sure = f" · {opinion.confidence:.0%}" if opinion.confidence is not None else ""
    yield from ("", Bold(f"{mark(opinion)} {AGENTS[opinion.agent]}: {opinion.verdict}{sure}"))
    said = {"": opinion.detail, "👍 ": opinion.reason_for, "👎 ": opinion.reason_against}
    said |= {"Would change its mind: ": opinion.would_change}
    yield from (label + text for label, text in said.items() if text)
    yield from (f"⚠️ {warning}" for warning in opinion.warnings)
    yield from (f"🚫 Not used, as its figures are not in the evidence: {text}" for text in opinion.withheld)
    if opinion.model:
        yield Mono(opinion.model)
        used = "{:,} tokens in, {:,} out · ".format(*opinion.tokens) if opinion.tokens else ""
        yield f"{used}{dollars(opinion.cost)}"
