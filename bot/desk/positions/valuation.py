"""What the account is worth and what it has at stake.

Each quote currency has its own books, and one set is in use at a time. A position left open in another
currency is guarded to its end, and counts in its own books alone.
"""

from dataclasses import dataclass, replace
from decimal import Decimal

from bot.desk.config import Config
from market.data.feed import Feed
from market.pairs import Pair
from market.text import plain
from storage.store import Store
from trading.model.notices import Notice
from trading.model.plan import Denial
from trading.model.position import Position
from trading.risk.portfolio import Portfolio, at_stake


@dataclass
class Valuation:
    _store: Store
    _feed: Feed
    _config: Config

    async def portfolio(self) -> Portfolio:
        positions = await self.positions_in_books()
        realized = await self._store.ledger.realized(self._config.currency)
        return Portfolio.of(self._config.settings.capital, realized, positions, self.unrealized_pnl)

    async def snapshot(self) -> tuple[Portfolio, list[Position]]:
        """The portfolio and every active position, as of one moment."""
        async with self._store.db.reading():
            return await self.portfolio(), await self._store.ledger.active()

    def unrealized_pnl(self, position: Position) -> Decimal:
        """If it were sold now. Without a fresh price it counts as stopped out, never as unchanged."""
        quote = self._feed.last_quote(position.pair)
        return position.expected_pnl(quote.exit(position.side) if quote else position.resting_stop)

    def at_stake(self, position: Position) -> Decimal | None:
        """What it would lose from the present price to its stop. None without a fresh price."""
        quote = self._feed.last_quote(position.pair)
        return at_stake(position, quote.exit(position.side)) if quote else None

    async def positions_in_books(self) -> list[Position]:
        """The active positions whose amounts may be added to the capital."""
        return [p for p in await self._store.ledger.active() if p.pair.quote == self._config.currency]

    async def other_currency(self, pair: Pair) -> Denial | None:
        """Limits in one currency cannot count a risk in another, so none is added while both are about."""
        currency = self._config.currency
        if pair.quote != currency:
            return Denial("currency", f"The books are now in {currency}, so no risk can be added in {pair}")
        for position in await self._store.ledger.active():
            if position.pair.quote != currency:
                still_open = f"#{position.id} is still open in {position.pair.quote}"
                return Denial("currency", f"{still_open}. Entries in {currency} wait until it closes")
        return None

    async def announce_currency(self) -> None:
        """At start. The capital is a bare number, and 1000 means something else in BTC."""
        settings, before = self._config.settings, self._store.state.now.currency
        if before == settings.currency:
            return
        lines = [
            f"💱 The books are now in {settings.currency}",
            f"Capital is {plain(settings.capital)} {settings.currency}. VETODESK_CAPITAL changes it.",
            f"The {before} books and breakers are kept for your return.",
        ]
        if waiting := await self.other_currency(settings.pairs[0]):
            lines.append(f"{waiting.reason}. Its stop and target go on.")
        async with self._store.transaction():
            await self._store.state.update(replace(self._store.state.now, currency=settings.currency))
            if before:
                await self._store.outbox.post(Notice("setting", "\n".join(lines)))
