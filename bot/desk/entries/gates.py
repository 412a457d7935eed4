"""What must be true before any entry. Nothing here is ever asked before an exit."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial

from bot.desk.config import Config
from bot.desk.entries.evidence import funding_of
from bot.desk.health.drills import Drills
from bot.desk.health.outages import Dependency, Outages
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.positions.valuation import Valuation
from market.candles import Candles
from market.clock import DAY, Clock
from market.data.feed import Feed
from market.errors import Unavailable
from market.news.calendar import Calendar
from market.order_book import OrderBook
from market.pairs import Instrument, Pair
from market.text import sanitize
from storage.store import Store
from trading.execution.bookkeeping import LOST_ORDER_SOUGHT, lost_orders
from trading.execution.reconciliation.reconciler import Reconciler
from trading.model.notices import Notice
from trading.model.order import Role
from trading.model.plan import Denial, Plan, Sizing
from trading.model.position import Position
from trading.model.proposal import Proposal
from trading.risk.breakers import correlated
from trading.risk.gates import BLACKOUT, adopted_past_limit, halted, no_room
from trading.risk.portfolio import Portfolio
from trading.risk.sizing import size, with_paying_zone

PAUSED, RESTRICTION = "paused", "restriction"
_BOOK_SECONDS = 2


@dataclass
class Gates:
    _store: Store
    _clock: Clock
    _feed: Feed
    _reconciler: Reconciler
    _calendar: Calendar
    _outages: Outages
    _config: Config
    _valuation: Valuation
    _breakers: BreakerWatch
    drills: Drills
    # Entries are judged one at a time, so that two taps cannot both spend the same allowance.
    entering: asyncio.Lock = field(default_factory=asyncio.Lock)
    # Daily candles, kept at hand so that a tap can judge correlation without asking the exchange.
    _daily: dict[Pair, Candles] = field(default_factory=dict)

    async def entry_denial(self, pair: Pair, portfolio: Portfolio) -> Denial | None:
        """Why no plan on this pair can be entered now. Asked before the models, and again at the tap."""
        if why := self.paused:
            return Denial(PAUSED, f"Entries are paused {why}. /resume lifts it")
        for outage in self._outages.current(Dependency.ACCOUNT):
            return Denial("account", f"The account fails its check. {outage.cause.rstrip('.')}")
        if denial := self.drills.denial(pair):
            return denial
        if denial := await self._valuation.other_currency(pair) or await self._unreconciled(pair):
            return denial
        state, now = await self._breakers.at_equity(portfolio.equity), self._clock.now()
        limits, positions = self._config.settings.limits, await self._valuation.positions_in_books()
        halt = halted(pair, state, self._calendar.outlook(), now, self._config.local)
        return halt or adopted_past_limit(positions, portfolio, limits) or no_room(pair, portfolio, limits)

    async def card_denial(self, card: Proposal) -> Denial | None:
        """The same for one card, which may add to a position or have restrictions of its own."""
        portfolio = await self._valuation.portfolio()
        if denial := await self.entry_denial(
            card.pair, portfolio.without(card.pair) if card.addition else portfolio
        ):
            return denial
        for each in card.restrictions:
            if each.start <= self._clock.now() < each.end:
                return Denial(
                    RESTRICTION, f"Compliance bars entry until {self._config.local(each.end)}: {each.event}"
                )
        return None

    async def appraise(
        self, card: Proposal, plan: Plan, instrument: Instrument, share: Decimal, shown: Sizing | None
    ) -> Sizing | Denial:
        """An approved card's size, never more than was `shown`. A plan that waits meets the gates later."""
        if not plan.wait and (denial := await self.card_denial(card)):
            return denial
        sizer = await self.sizer(card, instrument, await self._valuation.portfolio())
        return sizer(plan, share=share, shown=shown)

    async def priced(
        self,
        card: Proposal,
        plan: Plan,
        instrument: Instrument,
        share: Decimal,
        book: OrderBook | Unavailable | None,
    ) -> Proposal | Denial:
        """The card with this plan and its size. It can outlast a blackout, and any gate if it waits."""
        if card.pair.perpetual:
            card = replace(card, funding=await funding_of(self._feed, card.pair))
        blocked = await self.card_denial(card)
        if blocked and not plan.wait and blocked.rule not in (BLACKOUT, RESTRICTION):
            return blocked
        sizer = await self.sizer(card, instrument, await self._valuation.portfolio())
        sizing = sizer(plan, share=share, book=book if isinstance(book, OrderBook) else None)
        if isinstance(sizing, Denial):
            return sizing
        plan = with_paying_zone(plan, sizing, instrument, self._config.settings.limits)
        unknown, reason = isinstance(book, Unavailable), blocked.reason if blocked else ""
        return replace(card, plan=plan, sizing=sizing, book_unknown=unknown, blocked_now=reason)

    async def order_book(self, pair: Pair) -> OrderBook | Unavailable | None:
        """A card does not wait long for it, and says so if it went without."""
        try:
            async with asyncio.timeout(_BOOK_SECONDS):
                return await self._feed.order_book(pair)
        except (Unavailable, TimeoutError) as error:
            return Unavailable(str(error))

    async def sizer(
        self, card: Proposal, instrument: Instrument, portfolio: Portfolio
    ) -> partial[Sizing | Denial]:
        """Sizes plans for this card under every limit as it stands now."""
        free = await self._reconciler.free_cash(card.pair)
        if free is not None:  # the wallet may hold less than the books
            portfolio = replace(portfolio, cash=min(portfolio.cash, free))
        return partial(
            size,
            instrument=instrument,
            portfolio=portfolio,
            limits=self._config.settings.limits,
            correlated=self.moving_with(card.pair, portfolio),
            asked=card.size_asked,
            held=await self.added_to(card),
        )

    async def position_in(self, pair: Pair) -> Position | None:
        return next(
            (position for position in await self._store.ledger.active() if position.pair == pair), None
        )

    async def added_to(self, card: Proposal) -> Position | None:
        """The position that the card adds to, while that is open."""
        held = await self.position_in(card.pair)
        return held if held and card.addition and held.id == card.addition.position else None

    def moving_with(self, pair: Pair, portfolio: Portfolio) -> set[Pair]:
        """The pairs in the portfolio that count as correlated with this one."""
        held = (exposure.pair for exposure in portfolio.exposures)
        return correlated(pair, held, self._daily, self._clock.now())

    @property
    def paused(self) -> str | None:
        """How the pause came about, as in "by /panic"."""
        return self._store.state.now.paused

    async def pause(self, why: str, notice: Notice | None = None) -> None:
        async with self._store.transaction():
            await self._store.state.update(replace(self._store.state.now, paused=why))
            await self._store.outbox.record("pause", f"Paused {why}")
            if notice:
                await self._store.outbox.post(notice)

    async def resume(self) -> None:
        async with self._store.transaction():
            await self._store.state.update(replace(self._store.state.now, paused=None))
            await self._store.outbox.record("pause", "Resumed")

    async def fetch_daily(self, *only: Pair) -> None:
        """The candles that correlation is judged by. A pair without them counts as correlated."""

        async def fetch(pair: Pair) -> None:
            with suppress(Unavailable):
                if len(candles := await self._feed.candles(pair, DAY)):
                    self._daily[pair] = candles

        today = DAY.floor(self._clock.now())
        held = [position.pair for position in await self._store.ledger.active()]
        cards = (card.pair for card in self._store.proposals.open.values())
        pairs = {*self._config.settings.pairs, *held, *cards}
        if only:  # the rest are kept up to date ahead of time
            pairs = set(only) - pairs if held else set()
        else:
            self._daily = {pair: candles for pair, candles in self._daily.items() if pair in pairs}
        await asyncio.gather(*(fetch(p) for p in pairs if p not in self._daily or self._daily[p].end < today))

    async def _unreconciled(self, pair: Pair) -> Denial | None:
        await self._reconciler.catch_up(pair)
        if outage := await self._reconciler.outage():
            return Denial("outage", f"The exchange is not answering: {sanitize(outage.cause, 120)}")
        for mismatch in await self._reconciler.mismatches.all():
            if mismatch.pair == pair or mismatch.halts:
                reason = f"The books and the exchange differ on {mismatch.pair}; see /settle"
                return Denial("mismatch", reason)
        if denial := await self.lost_entry(pair):
            return denial
        if pair not in self._reconciler.cache.listed:
            return Denial("unreconciled", f"The exchange does not show its open orders on {pair}")
        return None

    async def lost_entry(self, pair: Pair) -> Denial | None:
        """While an entry that was given up may yet turn up, nothing says whose the pair's coins are."""
        for position in await self._store.ledger.unfinished():
            sought = lost_orders(position, position.closed_at or self._clock.now())
            for lost in (order for order in sought if order.role is Role.ENTRY and position.pair == pair):
                until = self._config.local((lost.ended_at or lost.created_at) + LOST_ORDER_SOUGHT)
                reason = f"The entry of #{position.id} may yet turn up. Try again after {until}"
                return Denial("lost entry", reason)
        return None
