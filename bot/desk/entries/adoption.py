"""Puts coins, or a perpetual, that the owner already holds under the desk's guard. No limit refuses that."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from bot.desk.charts import Charts
from bot.desk.config import Config
from bot.desk.entries.cards import Cards
from bot.desk.entries.gates import Gates
from bot.desk.positions.manage import widens
from bot.desk.positions.valuation import Valuation
from market.clock import Clock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.errors import Unavailable, UserError
from market.order_book import OrderBook
from market.pairs import ZERO, Instrument, Pair, Side
from market.text import money, plain
from trading.broker import Broker
from trading.execution.executor import Claim, Executor
from trading.execution.reconciliation.holding import Holding
from trading.execution.reconciliation.reconciler import Reconciler
from trading.model.plan import Denial, Plan
from trading.model.position import Entry
from trading.model.proposal import Addition, Adoption, Origin, Proposal, ProposalState, card_life
from trading.model.terms import Terms
from trading.risk.sizing import sized, telling_impact, unsound_levels, with_merged_targets
from trading.strategies.drafting import drafted

_RISK_TOLERANCE = Decimal("1.05")  # the stop sells for the same, but is further from a better price


@dataclass
class Adoptions:
    _clock: Clock
    _feed: Feed
    _broker: Broker
    _executor: Executor
    _reconciler: Reconciler
    _charts: Charts
    _config: Config
    _valuation: Valuation
    _gates: Gates
    _cards: Cards

    async def side_of(self, pair: Pair, said: Side | None) -> Side:
        """The account knows which way a perpetual is held."""
        await self._broker.vet(pair)
        holding = await self._reconciler.holding(pair) if pair.perpetual and not said else None
        return said or (holding.side if holding else Side.LONG)

    async def offer(
        self, pair: Pair, side: Side, quantity: Decimal | None, paid: Decimal | None, terms: Terms
    ) -> Proposal | Denial:
        """Without a quantity, all that is free. No target is assumed, as the owner may never mean to sell."""
        with hurry(Priority.WATCHFUL):  # the fee may have to be read
            instrument = await self._broker.instrument(pair)
        held = await self._gates.position_in(pair)
        holding, view, settings = await self._holding(pair), None, self._config.settings
        quantity = _quantity(instrument, holding, side, quantity)
        with suppress(Unavailable):  # a coin that is too new for a chart can still have a stop
            view = await self._feed.view(pair, settings.timeframe)
        if not (view or terms.stop or held):
            raise UserError(f"{pair} has too few candles for a default stop. Give one.")
        if held and held.side is not side:
            raise UserError(f"#{held.id} is {held.side} in {pair}, so a {side} cannot join it.")
        price, now = (await self._feed.quote(pair)).exit(side), self._clock.now()
        terms = terms if held or terms.targets else replace(terms, targets=())
        atr = view.atr if view else 0
        plan = drafted(instrument, side, "adopted", terms, atr, price, now, held.exits if held else None)
        liquidation = instrument.price(holding.liquidation) if holding and holding.liquidation else None
        draft = Proposal(
            pair=pair,
            timeframe=str(settings.timeframe),
            origin=Origin.ADOPTION,
            created_at=now,
            expires_at=now + card_life(settings.timeframe),
            price=price,
            headline=f"Your own {'position' if pair.perpetual else 'coins'}, handed to the desk",
            regime=view.regime if view else "unknown",
            readings={},
            state=ProposalState.PENDING,
            idea=plan,
            defaulted=() if terms.stop or held else ("stop",),
            addition=Addition(held.id, held.exits) if held else None,
            adoption=Adoption(quantity, paid, holding.orders if holding else ZERO, liquidation),
        )
        if isinstance(card := await self.priced(draft, plan, instrument), Denial):
            return card
        picture = await self._charts.of_plan(view, plan) if view else None
        return await self._cards.post(card, picture)

    async def priced(self, card: Proposal, plan: Plan, instrument: Instrument) -> Proposal | Denial:
        assert card.adoption
        held, quantity = await self._gates.added_to(card), card.adoption.quantity
        whole = quantity + (held.sellable_qty if held else ZERO)
        if denial := unsound_levels(plan, instrument):
            return denial
        if held and widens(
            held, plan.exits.stop
        ):  # protection is never refused, but this would take some away
            return Denial("stop", f"That would widen the stop of #{held.id}. Move it first with /sl")
        if not instrument.can_exit(whole, plan.exits.stop):
            return Denial("minimum", f"At that stop, {plain(whole)} {plan.pair.base} is too little to sell")
        portfolio, limits = await self._valuation.portfolio(), self._config.settings.limits
        sizing = with_merged_targets(plan, instrument, sized(plan, instrument, quantity, adopted=True), whole)
        loss = sizing.loss + (held.loss_at(plan.exits.stop) if held else ZERO)
        basis, open_risk = portfolio.basis(limits), portfolio.without(plan.pair).open_risk + max(ZERO, loss)
        sizing = replace(sizing, whole_loss=loss if held else None)
        if isinstance(book := await self._gates.order_book(plan.pair), OrderBook):
            sizing = replace(sizing, impact=telling_impact(book, whole))
        if basis:
            sizing = replace(sizing, risk_share=sizing.loss / basis, open_risk_after=open_risk / basis)
        passed = self._limits_passed(loss, open_risk, basis, len(portfolio.without(plan.pair).exposures) + 1)
        return replace(card, plan=plan, sizing=sizing, blocked_now=next(passed, ""))

    async def take(self, card: Proposal, instrument: Instrument, claim: Claim) -> None:
        """Reads the account once more. A `UserError` leaves the card open."""
        assert card.plan and card.adoption
        held, side = await self._gates.position_in(card.pair), card.plan.side
        if (held.id if held else card.id) != card.position_id:
            raise UserError(f"A position in {card.pair} has been opened since. Send /adopt again.")
        _quantity(instrument, await self._holding(card.pair), side, card.adoption.quantity)
        quote = await self._feed.quote(card.pair)  # reading the account can take long
        if side.is_stopped(quote.mark, card.plan.exits.stop):
            raise UserError(
                f"Price, at {plain(quote.mark)}, is past that stop, so the desk would sell at once."
            )
        plan = card.joining(card.plan.entered(quote.exit(side), self._clock.now()), held)
        sizing = sized(plan, instrument, card.adoption.quantity, adopted=True)
        if card.sizing and sizing.loss > card.sizing.loss * _RISK_TOLERANCE:
            if isinstance(priced := await self.priced(card, plan, instrument), Denial):
                raise UserError(f"{priced.reason}.")
            await self._cards.reprice(priced)
            now, then = (money(each.loss, card.pair.quote) for each in (sizing, card.sizing))
            moved = f"Price has moved, so from here that stop loses {now}, not {then}."
            raise UserError(f"{moved}\nCard #{card.id} has the new figures. Approve it again.")
        entry = replace(Entry.of(plan, sizing, card.id, held), adopted=True)
        paid = card.adoption.paid or plan.entry
        if not await self._executor.adopt(card.position_id, entry, instrument, claim, paid) and held:
            raise UserError(f"#{held.id} has an order under way. Try again in a moment.")

    async def _holding(self, pair: Pair) -> Holding | None:
        """The coins of a lost entry or a drill look like the owner's, and adopting would book them twice."""
        if denial := self._gates.drills.denial(pair) or await self._gates.lost_entry(pair):
            raise UserError(f"{denial.reason}.")
        return await self._reconciler.holding(pair)

    def _limits_passed(
        self, loss: Decimal, open_risk: Decimal, basis: Decimal, positions: int
    ) -> Iterator[str]:
        limits, currency = self._config.settings.limits, self._config.currency
        if loss > (most := basis * limits.risk_per_trade):
            yield f"It risks more than your {money(most, currency)} a trade"
        if open_risk >= (most := basis * limits.open_risk):
            yield f"Open risk would be over your {money(most, currency)}"
        if positions >= limits.positions:
            yield "Every slot would be in use"


def _quantity(
    instrument: Instrument, holding: Holding | None, side: Side, quantity: Decimal | None
) -> Decimal:
    """How much to adopt. A paper desk has no `holding`, and takes the owner's word."""
    pair, base = instrument.pair, instrument.pair.base
    if holding is None:
        if quantity is None:
            raise UserError(f"On paper there is no account to read. Give the amount: /adopt {base.lower()} 2")
        return _at_least_a_step(instrument, quantity)
    free = instrument.quantity(holding.free)
    locked = (
        "" if pair.perpetual or not holding.orders else f" Your own orders hold {plain(holding.orders)} more."
    )
    if free <= 0:
        raise UserError(f"The account has no free {pair if pair.perpetual else base} to adopt.{locked}")
    if side is not holding.side:
        raise UserError(f"The account is {holding.side} in {pair}, not {side}.")
    if quantity is not None and pair.perpetual and quantity != free:
        raise UserError(
            f"A perpetual is one net position, so it is adopted whole. It is {plain(free)} {base}."
        )
    if quantity is not None and instrument.quantity(quantity) > free:
        raise UserError(f"Only {plain(free)} {base} is free, not {plain(quantity)}.{locked}")
    return _at_least_a_step(instrument, quantity or free)


def _at_least_a_step(instrument: Instrument, quantity: Decimal) -> Decimal:
    if quantity < instrument.step:
        raise UserError(f"{instrument.pair.base} is traded in steps of {plain(instrument.step)}.")
    return instrument.quantity(quantity)
