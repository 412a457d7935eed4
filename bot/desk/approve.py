"""What becomes of a pending card. An approval is a stored, single-use, expiring claim on one exact card."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from bot.desk.desk import Desk
from bot.desk.gates import barred, sizer
from bot.desk.portfolio import portfolio
from storage.cards import Card, CardState
from trading.notices import Notice
from trading.risk import drifted
from trading.values import ONE, Denial

OWNER = "owner"
_CLOCK_SLACK = timedelta(minutes=1)


async def approve(desk: Desk, card_id: int, token: str, share: Decimal = ONE, by: str = OWNER) -> Card | None:
    """Prices the card again and enters it. Gives the card as it then stands, or None if it is unknown.

    Raises `Unavailable` without a fresh price; the card then stays open, and nothing is queued.
    """
    async with desk.entering:
        card = await _find(desk, card_id, token)
        if card is None or card.state is not CardState.PENDING or card.plan is None:
            return card
        if _has_expired(desk, card):
            await _decide(desk, card, CardState.EXPIRED, "")
            return await desk.store.cards.get(card_id)
        instrument = await desk.feed.instrument(card.pair)
        price = (await desk.feed.quote(card.pair)).entry(card.plan.side)
        plan, held = replace(card.plan, entry=price), await portfolio(desk)
        size = await sizer(desk, instrument, held, share, shown=card.ticket)
        ticket = drifted(card.plan, price) or await barred(desk, card.pair, held) or size(plan)
        if isinstance(ticket, Denial):
            await _decide(desk, card, CardState.REFUSED, by, ticket)
        else:
            await desk.executor.enter(
                card.id, plan, ticket, instrument, lambda: _decide(desk, card, CardState.APPROVED, by)
            )
    return await desk.store.cards.get(card_id)


async def veto(desk: Desk, card_id: int, token: str) -> Card | None:
    if (card := await _find(desk, card_id, token)) is None:
        return None
    await _decide(desk, card, CardState.VETOED, OWNER, Denial(OWNER, "You vetoed it"))
    return await desk.store.cards.get(card_id)


async def expire_cards(desk: Desk) -> None:
    for card in await desk.store.cards.in_state(CardState.PENDING):
        if _has_expired(desk, card):
            await _decide(desk, card, CardState.EXPIRED, "")


async def _find(desk: Desk, card_id: int, token: str) -> Card | None:
    card = await desk.store.cards.get(card_id)
    return card if card and card.token == token else None


def _has_expired(desk: Desk, card: Card) -> bool:
    # A clock that has jumped back to before the card was made cannot vouch for it either.
    return not card.created_at - _CLOCK_SLACK <= desk.clock.now() < card.expires_at


async def _decide(desk: Desk, seen: Card, state: CardState, by: str, denial: Denial | None = None) -> bool:
    """One change wins. False if another got there first, or the card ran out meanwhile."""
    async with desk.store.transaction():
        card = await _find(desk, seen.id, seen.token)
        if card is None or card.state is not CardState.PENDING:
            return False
        if _has_expired(desk, card):
            state, by, denial = CardState.EXPIRED, "", Denial("expiry", "Nobody answered in time")
        await desk.store.cards.save(
            replace(card, state=state, denial=denial, decided_at=desk.clock.now(), decided_by=by)
        )
        text = f"{state.capitalize()}" + (f": {denial.reason}" if denial else f" by {by}")
        await desk.store.outbox.post(Notice("card changed", text, card.id))
        return state is not CardState.EXPIRED
