"""From an approval to an order. An approval is a stored, single-use, expiring claim on one exact card."""

from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from bot.desk.config import Config
from bot.desk.entries.adoption import Adoptions
from bot.desk.entries.cards import Cards
from bot.desk.entries.gates import PAUSED, RESTRICTION, Gates
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.price_watch import PriceWatch
from market.clock import Clock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.errors import UserError
from market.pairs import ONE, Instrument, Quote
from trading.broker import Broker
from trading.execution.executor import Executor
from trading.execution.reconciliation.reconciler import Reconciler
from trading.model.plan import Denial, Plan, SizeRequest, SizeUnit
from trading.model.position import Entry
from trading.model.proposal import OWNER, Proposal, ProposalState
from trading.risk.gates import BLACKOUT, DRIFT, FREE_SLOT, OPEN_RISK, ZONE, drifted, voided
from trading.risk.sizing import MINIMUM_ORDER, with_paying_zone

MOST_ARMED = 20
WAITED_OUT = ZONE, DRIFT, BLACKOUT, RESTRICTION  # a tap that meets one of these is offered to arm the plan
BUSY = Denial("busy", "The position that it adds to has an order under way")
_PASSING = *WAITED_OUT, FREE_SLOT, OPEN_RISK, PAUSED, BUSY.rule  # these leave the card open


class NotNow(UserError):
    """The card stays open. `instead` is its plan made to wait, where waiting would help."""

    def __init__(self, card: Proposal, denial: Denial, instead: Plan | None = None) -> None:
        super().__init__(f"🚫 {denial.reason}.\nCard #{card.id} is still open.")
        self.denial, self.instead = denial, instead


@dataclass
class Approvals:
    _clock: Clock
    _feed: Feed
    _broker: Broker
    _executor: Executor
    _reconciler: Reconciler
    _config: Config
    _watch: PriceWatch
    _breakers: BreakerWatch
    _gates: Gates
    _cards: Cards
    _adoptions: Adoptions

    async def approve(
        self, card_id: int, token: str, share: Decimal = ONE, by: str = OWNER, *, wait: bool = False
    ) -> Proposal | None:
        """Prices the card again, and enters or arms it. Gives it as it then stands, or None if it is unknown.

        With `wait`, a plan to enter now is armed to wait for its zone. `Unavailable` and `UserError` leave
        the card open, and nothing is queued.
        """
        if (card := await self._cards.find(card_id, token)) and card.pending:
            try:
                await self._watch.catch_up(card.pair)
                async with self._gates.entering:
                    await self._answer(card, share, by, wait=wait)
            except UserError:
                if by == OWNER:  # they have answered, so the full size must not now go in by itself
                    async with self._cards.window_lock:
                        await self._cards.withdraw_window(card, "your answer could not be carried out")
                raise
        return card and await self._cards.get(card_id)

    async def fire(self, seen: Proposal) -> Denial | None:
        """Enters an armed plan, or gives what holds it back. Raises `Unavailable` without sure prices."""
        await self._watch.catch_up(seen.pair)
        async with self._gates.entering:
            if (found := await self._priced(seen)) is None:
                return None
            return await self._enter(*found, ONE, seen.decided_by)

    async def _answer(self, seen: Proposal, share: Decimal, by: str, *, wait: bool) -> None:
        if (found := await self._priced(seen)) is None:
            return
        card, plan, instrument, quote = found
        waiting = plan if plan.wait else plan.waiting(quote.entry(plan.side), instrument)
        if card.sizing and not plan.wait:
            waiting = with_paying_zone(waiting, card.sizing, instrument, self._config.settings.limits)
        if card.adoption:
            await self._adoptions.take(card, instrument, partial(self._claim, card, by))
        elif plan.wait or wait:
            await self._arm(card, waiting, instrument, share, by)
        elif denial := await self._enter(*found, share, by):
            if denial.rule in _PASSING or (denial.rule == MINIMUM_ORDER and share < ONE):
                raise NotNow(card, denial, waiting if denial.rule in WAITED_OUT else None)
            await self._cards.decide(card, ProposalState.REFUSED, by, denial)

    async def _priced(self, seen: Proposal) -> tuple[Proposal, Plan, Instrument, Quote] | None:
        """The card with the market as it is now. None if the card has changed, or ends here."""
        card = await self._cards.find(seen.id, seen.token)
        if card is None or card.state is not seen.state or (plan := card.plan) is None:
            return None
        if card.has_expired(self._clock.now()):
            await self._cards.decide(card, ProposalState.EXPIRED, "")
            return None
        # After a restart the books may be behind, so this comes before they or the price are read.
        await self._reconciler.catch_up(card.pair)
        with hurry(Priority.WATCHFUL):  # the fee may have to be read
            instrument = await self._broker.instrument(card.pair)
        quote = await self._feed.quote(card.pair)
        if denial := voided(plan, quote.mark) or await self.outlived(card, plan):
            await self._cards.decide(card, ProposalState.VOID, "", denial)
            return None
        return card, plan, instrument, quote

    async def outlived(self, card: Proposal, plan: Plan) -> Denial | None:
        """Why the card can never be entered, whatever price does."""
        if plan.exits.deadline and plan.exits.deadline <= self._clock.now():
            return Denial("deadline", f"Its deadline passed at {self._config.local(plan.exits.deadline)}")
        if card.addition and await self._gates.added_to(card) is None:
            return Denial("void", f"#{card.position_id}, which it adds to, has closed")
        return None

    async def _arm(self, card: Proposal, plan: Plan, instrument: Instrument, share: Decimal, by: str) -> None:
        if len(self._cards.armed()) >= MOST_ARMED:
            raise NotNow(
                card, Denial("armed", f"{MOST_ARMED} plans are armed already. Cancel one in /orders")
            )
        armed = replace(card, plan=plan)
        if share < ONE:
            sizing = await self._gates.appraise(card, plan, instrument, share, card.sizing)
            if isinstance(sizing, Denial):
                raise NotNow(card, sizing)
            halved = SizeRequest(SizeUnit.RISK, sizing.loss, edited=True)  # so that an edit keeps it
            armed = replace(armed, sizing=sizing, size_asked=halved)
        await self._cards.decide(armed, ProposalState.ARMED, by)

    async def _enter(
        self, card: Proposal, approved: Plan, instrument: Instrument, quote: Quote, share: Decimal, by: str
    ) -> Denial | None:
        price, held = quote.entry(approved.side), await self._gates.added_to(card)
        plan = card.joining(approved.entered(price, self._clock.now()), held)
        denial = drifted(approved, price) or (BUSY if held and not held.takes_entries else None)
        sizing = denial or await self._gates.appraise(card, plan, instrument, share, card.sizing)
        if isinstance(sizing, Denial):
            return sizing
        entry = Entry.of(plan, sizing, card.id, held)
        claim = partial(self._claim, card, by)
        position = await self._executor.enter(
            card.position_id, card.origin.source, entry, instrument, claim, card.client_id
        )
        if position is None and self._gates.paused:
            return await self._gates.card_denial(card)
        return BUSY if held and position is None else None

    async def _claim(self, card: Proposal, by: str) -> bool:
        if self._gates.paused and not card.adoption:  # it began after the gates were asked
            return False
        if claimed := await self._cards.decide(card, ProposalState.APPROVED, by):
            await self._breakers.follow(card.position_id)
        return claimed
