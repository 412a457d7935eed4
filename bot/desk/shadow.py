"""Keeps the shadow book: follows every signal and every plan to its end, traded or not."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from bot.desk.desk import Desk
from bot.desk.review import circumstances, judge_lessons
from market.candles import Candles
from market.clock import DAY, Timeframe
from market.errors import Unavailable
from market.pairs import Instrument, Pair, exact
from market.study import View
from storage.cards import Card, CardState, Origin, Stance
from storage.chances import Leg, Running
from trading import risk
from trading.outcome import enter, follow
from trading.plans import default_plan
from trading.shadow import Chance, Circumstances, Result
from trading.values import ZERO, Plan, Portfolio, Ticket

_FOLLOWED_AT = "shadow.followed"
_STOPPERS = {CardState.EXPIRED: "expiry", CardState.FAILED: "failure", CardState.WAITING: "strategist"}


async def book_signal(desk: Desk, view: View, rule: str) -> None:
    """A signal that a rule stopped before it had a card."""
    assert view.signal
    side, setup, now = view.signal.side, view.signal.setup.value, desk.clock.now()
    with suppress(Unavailable):
        instrument, quote = await desk.feed.instrument(view.pair), desk.feed.last_quote(view.pair)
        plan = default_plan(instrument, side, setup, view, quote.entry(side) if quote else exact(view.close))
        chance = Chance(
            now, str(view.pair), Circumstances(view.pair.base, view.regime, setup, view.readings), rule
        )
        await desk.store.chances.add(chance, _legs(desk, instrument, now, signal=plan))


async def keep_book(desk: Desk) -> None:
    """Every six candles, and at least daily. Nothing is lost by waiting: the candles keep."""
    period = min(Timeframe(6 * desk.settings.timeframe.minutes), DAY)
    if desk.store.controls.get(_FOLLOWED_AT) == (turn := period.floor(desk.clock.now()).isoformat()):
        return
    for key in await desk.store.chances.unbooked_cards():
        if card := await desk.store.cards.get(key):
            with suppress(Unavailable):
                await _book_card(desk, card)

    by_pair: defaultdict[str, list[Running]] = defaultdict(list)
    for row in await desk.store.chances.running():
        by_pair[row.chance.pair].append(row)
    followed = []
    for pair, rows in by_pair.items():
        with suppress(Unavailable):
            since = min(leg.outcome.until for row in rows for leg in row.legs)
            candles = await desk.feed.history(Pair.parse(pair), since)
            followed += [_followed(row, candles) for row in rows]
    await desk.store.chances.update(followed)
    await judge_lessons(desk)
    await desk.store.controls.set(_FOLLOWED_AT, turn)


async def _book_card(desk: Desk, card: Card) -> None:
    signal = card.idea if card.origin is Origin.SIGNAL else None
    plan = (
        card.idea if card.state is CardState.WAITING else card.plan
    )  # a waiting plan has no entry to follow
    decision = card.opinion("decision")
    spoke = [opinion for opinion in card.opinions if opinion.stance is Stance.FOR]
    tapped = card.decided_by == "owner" and card.state is not CardState.VETOED
    chance = Chance(
        at=card.created_at,
        pair=str(card.pair),
        circumstances=circumstances(card),
        stopped_by=_STOPPERS.get(card.state) or (card.denial.rule if card.denial else ""),
        card=card.id,
        passed_by=(*(opinion.agent for opinion in spoke), *(["owner"] if tapped else [])),
        offered=card.ticket is not None,
        share=card.share,
        confidence=decision.confidence if decision in spoke and decision else None,
        model=spoke[-1].model if spoke else "",
    )
    instrument = await desk.feed.instrument(card.pair)
    await desk.store.chances.add(chance, _legs(desk, instrument, card.created_at, signal=signal, plan=plan))


def _legs(desk: Desk, instrument: Instrument, at: datetime, **plans: Plan | None) -> tuple[Leg, ...]:
    limits = replace(desk.settings.limits, min_reward_risk=ZERO)
    legs = []
    for plan in dict.fromkeys(plans.values()):
        if plan and not risk.unsound_levels(plan, instrument):
            ticket = risk.size(plan, instrument, Portfolio(limits.capital, limits.capital), limits)
            fills = tuple(name for name, same in plans.items() if same == plan)
            legs.append(
                Leg(fills, enter(plan, instrument, at), ticket.loss if isinstance(ticket, Ticket) else ZERO)
            )
    return tuple(legs)


def _followed(row: Running, candles: Candles) -> Running:
    chance, legs = row.chance, [replace(leg, outcome=follow(leg.outcome, candles)) for leg in row.legs]
    for leg in legs:
        if leg.outcome.closed:
            result = Result(float(leg.outcome.r_multiple), leg.stake, leg.outcome.until)
            signal = result if "signal" in leg.fills else chance.signal
            chance = replace(chance, signal=signal, plan=result if "plan" in leg.fills else chance.plan)
    return Running(row.id, chance, tuple(leg for leg in legs if not leg.outcome.closed))
