"""Watches prices for the open cards: voids those whose trade is over, and fires the armed ones."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.desk.entries.approvals import BUSY, Approvals
from bot.desk.entries.cards import SENT_BEFORE, Cards
from market.candles import Bar
from market.clock import EPOCH, Clock
from market.data.pacing import Priority, hurry
from market.errors import Unavailable
from market.pairs import Pair, Quote
from market.text import plain, sanitize
from storage.ledger import SqlLedger
from trading.broker import Broker, OutcomeUnknown
from trading.execution.reconciliation.account_cache import elapsed
from trading.model.order import Order, OrderStatus, Role
from trading.model.plan import Denial, Plan
from trading.model.position import Stage
from trading.model.proposal import Proposal, ProposalState
from trading.risk.gates import BLACKOUT, DRIFT, ONE_PER_PAIR, ZONE, voided

_RETRY = timedelta(seconds=3)  # for a plan that is held back while its price keeps streaming in
MOST_TRIES = 5  # of one approval
_AFTER_A_MISS = timedelta(seconds=10)  # and three times as long after each further one
_UNTOLD = ZONE, DRIFT, BLACKOUT, BUSY.rule  # an armed plan waits these out without a word
_ARMED_AGAIN_WITHIN = timedelta(seconds=30)  # any later, and the owner may have acted on "Not filled"
_FOLLOWED_FOR = timedelta(minutes=10)
_SENT_BEFORE = Denial(
    SENT_BEFORE,
    "Its entry was sent before a backup was restored, and is not in these books. "
    "Check the exchange: /adopt guards whatever is still held",
)


def _only_quoted(plan: Plan, quote: Quote) -> bool:
    """A wide spread, or one wrong number, lifts the ask into a zone that no trade has risen to."""
    side = plan.side
    return not side.has_reached(quote.mark, min(plan.zone, key=lambda edge: edge * side.sign))


def _voided_in(plan: Plan, bars: Sequence[Bar]) -> Denial | None:
    for bar in bars:
        if denial := voided(plan, bar.low, bar.high):
            return denial
        plan = plan.touched_by(bar.low, bar.high)
    return None


@dataclass
class ArmedPlans:
    _clock: Clock
    _broker: Broker
    _ledger: SqlLedger
    _cards: Cards
    _approvals: Approvals
    _firing: set[int] = field(default_factory=set)
    _held_back_at: dict[int, datetime] = field(default_factory=dict)
    urgent = True

    def __post_init__(self) -> None:
        # These were armed before this start, so they may have come from a backup.
        self._unchecked = {card.id for card in self._cards.armed()}

    async def prepare(self) -> None:
        """Makes ahead of time the requests that firing would wait for."""
        armed = {card.id: card for card in self._cards.armed()}
        self._held_back_at = {key: at for key, at in self._held_back_at.items() if key in armed}
        for card in self._cards.open():
            if card.plan and (denial := await self._approvals.outlived(card, card.plan)):
                await self._cards.decide(card, ProposalState.VOID, "", denial)
        await self._withdraw_overtaken()
        for card in armed.values():
            with suppress(Unavailable):
                await self._broker.instrument(card.pair)
                await self._rule_out_earlier_entry(card)
        await self._follow_up()

    async def _withdraw_overtaken(self) -> None:
        """A signal's card must not go on offering Approve in a pair that is held by now."""
        unasked = [card for card in self._cards.open() if card.pending and card.origin.unasked]
        for position in await self._ledger.active() if unasked else ():
            for card in unasked:
                if card.pair == position.pair and position.stage is Stage.OPEN:
                    held = Denial(ONE_PER_PAIR, f"#{position.id} is open in {card.pair} by now")
                    await self._cards.decide(card, ProposalState.REFUSED, "", held)

    def waiting(self) -> Mapping[Pair, datetime]:
        newest_first = sorted(self._cards.open(), key=lambda card: card.priced_at, reverse=True)
        return {card.pair: card.priced_at for card in newest_first}

    async def on_price(self, pair: Pair, quote: Quote) -> None:
        for card, plan in self._open(pair):
            price = quote.entry(plan.side)
            if quote.at >= card.priced_at and (denial := voided(plan, quote.mark)):
                await self._cards.decide(card, ProposalState.VOID, "", denial)
            elif card.armed and plan.admits(price) and not _only_quoted(plan, quote):
                await self._fire(card)
            elif card.armed and plan.overshot(price) and ZONE not in card.told:
                low, high = map(plain, plan.zone)
                past = f"Price, at {plain(price)}, is past its zone of {low} to {high}, and must come back"
                await self._cards.tell_held_back(card, Denial(ZONE, past))
            if quote.at >= card.priced_at:
                await self._cards.note_prices(card, quote.mark)

    async def on_missed(self, pair: Pair, bars: Sequence[Bar]) -> None:
        for card, plan in self._open(pair):
            later = [bar for bar in bars if bar.opened_at >= card.priced_at]
            if denial := _voided_in(plan, later):
                await self._cards.decide(card, ProposalState.VOID, "", denial)
            else:
                await self._cards.note_prices(
                    card, *(price for bar in later for price in (bar.low, bar.high))
                )

    def _open(self, pair: Pair) -> list[tuple[Proposal, Plan]]:
        return [(card, card.plan) for card in self._cards.open() if card.pair == pair and card.plan]

    async def _fire(self, card: Proposal) -> None:
        now = self._clock.now()
        if card.id in self._firing or not elapsed(self._held_back_at.get(card.id, EPOCH), _RETRY, now):
            return
        if card.misses and not elapsed(card.decided_at or EPOCH, _AFTER_A_MISS * 3 ** (card.misses - 1), now):
            return
        self._firing.add(card.id)
        try:
            with hurry(Priority.WATCHFUL):  # soon after a start, some checks have yet to be made
                await self._rule_out_earlier_entry(card)
                denial = await self._approvals.fire(card)
        except Unavailable as error:
            denial = Denial("no data", f"It cannot be checked, as {sanitize(str(error), 160)}")
        finally:
            self._firing.remove(card.id)
        if denial and denial.rule != ZONE:
            self._held_back_at[card.id] = now
        if denial and denial.rule not in _UNTOLD:
            await self._cards.tell_held_back(card, denial)
        if not denial:
            await self._follow_up()

    async def _follow_up(self) -> None:
        """A price that was gone before the order arrived must not end a plan that the owner sleeps on.

        Only an order that the exchange took and ended is sure to have bought nothing.
        """
        now = self._clock.now()
        for card in await self._cards.fired_since(now - _FOLLOWED_FOR):
            position = await self._ledger.position(card.position_id)
            order = (
                next((o for o in position.orders if o.client_id == card.client_id), None)
                if position
                else None
            )
            if order and order.settled and not order.fills:
                missed = order.status in (OrderStatus.EXPIRED, OrderStatus.CANCELED)
                fresh = now - order.created_at < _ARMED_AGAIN_WITHIN and not card.has_expired(now)
                await self._cards.after_a_miss(card, again=missed and fresh and card.misses + 1 < MOST_TRIES)

    async def _rule_out_earlier_entry(self, card: Proposal) -> None:
        """Restored books may show a plan as armed that has fired since. Its order's id is known ahead."""
        if card.id not in self._unchecked or not (card.plan and card.sizing):
            return
        terms = card.sizing.quantity, card.sizing.limit_price, card.armed_at or card.created_at
        try:
            sent = await self._broker.look_up(
                Order(card.client_id, card.pair, card.plan.side, Role.ENTRY, *terms)
            )
        except OutcomeUnknown as error:
            raise Unavailable(str(error)) from error
        if sent:
            await self._cards.decide(card, ProposalState.VOID, "", _SENT_BEFORE)
        self._unchecked.discard(card.id)
