"""The weekly digest: results against holding, by source, and what the owner's own hand gained or cost."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from bot.desk.config import Config
from bot.desk.results.books import Books, BuyAndHold, Statement
from bot.desk.results.sources import Sources
from market.clock import Clock
from market.errors import Unavailable
from market.pairs import ZERO, exact
from market.text import counted, dollars, money
from storage.store import Store
from trading.analytics.performance import grouped
from trading.analytics.shadow_book import RUNNING, ShadowResult, ShadowTrade, takeable
from trading.model.exits import CloseReason
from trading.model.notices import Button, Notice
from trading.model.position import Position
from trading.model.proposal import OWNER

WEEK = timedelta(days=7)
_LONGEST_PLAN = timedelta(days=180)  # an older one's end is not looked for
_MOST_SOURCES = 6
_BY_HAND = CloseReason.MANUAL, CloseReason.PANIC, CloseReason.OWNER_STOP, CloseReason.OUTSIDE


@dataclass
class Digest:
    _store: Store
    _clock: Clock
    _config: Config
    _books: Books
    _sources: Sources

    async def send_weekly(self) -> None:
        """On Monday at the briefing's time, or once the bot runs again. A desk's first start sends none."""
        zone, at = self._config.settings.timezone, self._config.settings.briefing_time
        now, sent = self._clock.now(), self._store.sent_to_owner.latest("digest")
        monday = (today := now.astimezone(zone).date()) - timedelta(days=today.weekday())
        if at is None or (sent and sent >= monday.isoformat()) or now < datetime.combine(monday, at, zone):
            return
        notice = await self.compose() if sent and await self._books.any_trades() else None
        async with self._store.transaction():
            await self._store.sent_to_owner.supersede("digest", monday.isoformat())
            if notice:
                await self._store.outbox.post(notice)

    async def compose(self) -> Notice:
        """Of the past seven days, or of those in which the desk has been at work."""
        config, statement = self._config, await self._books.statement(self._clock.now() - WEEK)
        holding = await self._books.buy_and_hold(since := statement.since)
        by_source = grouped(statement.trades, await self._sources.naming(since))
        ranked = sorted(by_source.items(), key=lambda each: -abs(each[1].net))
        span = f"{config.in_zone(since):%d %b} to {config.in_zone(statement.until):%d %b}"
        lines = [f"📆 Your week · {span} · {config.settings.label}"]
        lines += self._results(statement, await self._books.made_earlier(statement), holding)
        if ranked:
            lines += ["", "By source"]
            lines += [
                f"{name}: {self._amount(made.net)} on {counted(made.trades, 'trade')}"
                for name, made in ranked[:_MOST_SOURCES]
            ]
            lines += [f"and {len(ranked) - _MOST_SOURCES} more"] if len(ranked) > _MOST_SOURCES else []
        with suppress(Unavailable):
            if own_hand := await self._own_hand(since):
                lines += ["", "Your own decisions", *own_hand]
                lines.append("Compared with following each plan as offered.")
        lines += ["", "One week proves nothing. /scorecard has the whole record."]
        return Notice(
            "digest", "\n".join(lines), buttons=(Button("Trades", "trades"), Button("Scorecard", "scorecard"))
        )

    def _amount(self, value: Decimal) -> str:
        return money(value, self._config.currency, signed=True)

    def _results(
        self, statement: Statement, earlier: Decimal | None, holding: BuyAndHold | None
    ) -> Iterator[str]:
        totals, start = statement.totals, statement.start
        share = statement.share(totals.pnl)
        closed = (
            f"{self._amount(totals.pnl)} {statement.currency}{share} on {counted(totals.trades, 'trade')}"
        )
        yield f"Closed: {closed}, {statement.performance.wins} won" if totals.trades else "Nothing closed"
        if statement.open:
            yield f"Still open: {self._amount(statement.open)} since their entries"
        if earlier is None:
            yield "Made this week alone: unknown, for lack of prices"
        elif earlier or statement.open:
            made = totals.pnl + statement.open - earlier
            yield f"Made this week alone: {self._amount(made)}{statement.share(made)}"
        if holding:
            gain, coins = holding.growth[-1][1] - 1, ", ".join(pair.base for pair in holding.pairs)
            yield f"Had you just held {coins}: {self._amount(exact(gain) * start)} ({gain:+.1%})"
        else:
            yield "Buy and hold: unknown, for lack of prices"
        if statement.model_cost:
            yield f"Models cost {dollars(statement.model_cost)}"

    async def _own_hand(self, since: datetime) -> list[str]:
        """Each counts in the week when both the trade and the plan that it is measured against have ended."""
        recent = partial(_recent, since)
        vetoed, carded = await self._store.shadows.evaluate(
            recent, since - _LONGEST_PLAN, self._config.currency
        )
        closed = {trade.id for trade in await self._books.closed_since(since)}
        ended = {key for key, shadow in carded.items() if shadow.result and shadow.result.ended_at >= since}
        edits = [await self._gain_of_edit(carded[key]) for key in sorted((closed | ended) & carded.keys())]
        lines = []
        for name, gains in (
            ("Vetoes", vetoed),
            ("Edits and exits by hand", [g for g in edits if g is not None]),
        ):
            total = sum(gains, ZERO)
            verdict = f"{'gained' if total >= 0 else 'cost'} {money(abs(total), self._config.currency)}"
            lines += [f"{name}: {verdict} on {counted(len(gains), 'plan')}"] if gains else []
        return lines

    async def _gain_of_edit(self, shadow: ShadowTrade) -> Decimal | None:
        """None if the owner left it alone, or it is not over. A change of size is no part of it."""
        assert shadow.card
        card, position = (
            await self._store.proposals.get(shadow.card),
            await self._store.ledger.position(shadow.card),
        )
        if card is None or card.addition or card.adoption or shadow.plan in (None, RUNNING):
            return None
        offered = shadow.plan if isinstance(shadow.plan, ShadowResult) else None
        if position is None or not position.entry_fills:  # the edited plan's price never came
            waited = card.edited and card.armed_at and shadow.stopped_by != OWNER
            return -offered.money * shadow.share if waited and offered else None
        if position.active or position.estimated or not (card.edited or await self._by_hand(position)):
            return None
        if offered is None:  # as it was offered, it would never have been entered
            return position.pnl
        return position.pnl - exact(offered.r) * position.planned_loss

    async def _by_hand(self, position: Position) -> bool:
        sold = any(order.reason in _BY_HAND and order.fills for order in position.orders)
        return sold or any(entry.kind == "managed" for entry in await self._books.journal(position.id))


def _recent(since: datetime, shadows: list[ShadowTrade]) -> tuple[list[Decimal], dict[int, ShadowTrade]]:
    """What each veto that has played out since then gained, and the approved cards by number."""
    vetoes = takeable(shadow for shadow in shadows if shadow.stopped_by == OWNER)
    gains = [-result.money * shadow.share for shadow, result in vetoes if result.ended_at >= since]
    return gains, {shadow.card: shadow for shadow in shadows if shadow.card and OWNER in shadow.passed_by}
