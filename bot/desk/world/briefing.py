"""The daily briefing. Its figures come from code and arrive whether or not the agent does."""

import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import inf

from agents.roles.briefing import BRIEFING, Brief, checked
from agents.runtime.budget import allowances
from agents.runtime.pipeline import Pipeline
from agents.runtime.runner import Answered, Failed, Runner, Skipped
from agents.runtime.sentiment_scores import brief_for
from bot.desk.agents import Agents
from bot.desk.config import Config
from bot.desk.levels import stop_text
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.positions.valuation import Valuation
from bot.desk.results.books import Books, Statement
from bot.desk.strategies.roster import Look, Strategies
from market.analysis.study import Trend, View
from market.clock import DAY, Clock
from market.data.feed import Feed
from market.errors import Unavailable
from market.news.calendar import Calendar
from market.news.feeds import FEAR_GREED, News
from market.pairs import Pair, Quote, Side
from market.text import counted, dollars, money, plain, rounded
from storage.store import Store
from trading.analytics.performance import ClosedTrade
from trading.model.notices import Button, Notice
from trading.model.plan import Denial
from trading.model.position import Position
from trading.model.proposal import Proposal, ProposalState

_LISTED, _HEADLINES = 8, 3


@dataclass
class Briefing:
    _store: Store
    _clock: Clock
    _feed: Feed
    _runner: Runner
    _pipeline: Pipeline
    _calendar: Calendar
    _news: News
    _config: Config
    _agents: Agents
    _valuation: Valuation
    _books: Books
    _strategies: Strategies
    _breakers: BreakerWatch

    async def send_daily(self) -> None:
        """By the date on the owner's wall, so that no restart or change of the clocks repeats or skips it."""
        zone, at = self._config.settings.timezone, self._config.settings.briefing_time
        now, sent = self._clock.now(), self._store.sent_to_owner.latest("briefing")
        today = now.astimezone(zone).date()
        if at is None or (sent and sent >= today.isoformat()):
            return
        if now < (due := datetime.combine(today, at, zone)):
            return
        # A desk first started in the afternoon has nothing to report yet.
        wanted = sent or now - due < timedelta(hours=1) or await self._books.any_trades()
        notice = await self.compose() if wanted else None
        async with self._store.transaction():
            await self._store.sent_to_owner.supersede("briefing", today.isoformat())
            if notice:
                await self._store.outbox.post(notice)

    async def on_request(self) -> Notice:
        """Its comment counts as one of the hour's analyses."""
        return await self.compose(await self._agents.take_analysis(BRIEFING.name))

    async def compose(self, limited: Denial | None = None) -> Notice:
        """With `limited`, no model is asked for a comment."""
        now, positions = self._clock.now(), await self._store.ledger.active()
        pairs = dict.fromkeys([*(position.pair for position in positions), *self._config.settings.pairs])
        views = dict(zip(pairs, await asyncio.gather(*(self._view(pair) for pair in pairs)), strict=True))
        held, settings = {position.pair for position in positions}, self._config.settings
        missed = [card for card in await self._missed(now) if card.pair not in held]
        open_cards, day = (
            list(self._store.proposals.open.values()),
            await self._books.statement(now - DAY.span),
        )
        facts = [
            f"☀️ Briefing · {now.astimezone(settings.timezone):%a %d %b} · {settings.label}",
            *await self._results(day),
            *_section("🏁 Closed", [_trade_line(trade, day.currency) for trade in day.trades]),
            *_section("📌 Open", [self._position_line(position) for position in positions]),
            *_section("📈 Markets", await self._market_lines(views, held)),
            *_section("📅 Next 24 hours", list(self._events(now))),
            *_section("📰 News", await self._news_lines(positions)),
            *_section("📨 Waiting for you", [self._card_line(card) for card in open_cards if card.pending]),
            *_section("⏳ Armed", [self._card_line(card) for card in open_cards if card.armed]),
            *_section("📭 Cards that you missed", [self._card_line(card) for card in missed]),
        ]
        turned = (position for position in positions if _trend_turned(position, views[position.pair], now))
        exits = {position.id: "the daily trend has turned against it" for position in turned}
        brief = Brief(facts, {position.id for position in positions})
        said = Skipped(limited.reason) if limited else await self._runner.ask(BRIEFING, brief)
        comment = []
        if isinstance(said, Answered):
            note = checked(said.answer, brief)
            words = f"💬 {note.comment}" if note.comment else "⚠️ No comment that kept to the figures"
            comment = ["", words, *(f"• {catalyst}" for catalyst in note.catalysts[:3])]
            exits |= {suggestion.position: suggestion.reason for suggestion in note.exits}
        elif not self._runner.off(BRIEFING.name):
            comment = ["", f"⚠️ No comment: {said.cause if isinstance(said, Failed) else said.reason}"]
        hands_off = {position.id for position in positions if position.hands_off}
        exits = {key: reason for key, reason in exits.items() if key not in hands_off}
        _, month = await allowances(self._store, self._runner.policy, self._runner.clock.now())
        lines = [
            *facts,
            *comment,
            *_section("🚪 Consider closing", [f"#{key}: {reason}" for key, reason in exits.items()]),
            *("", f"Models this month: {dollars(month.spent)} of {dollars(month.cap)}"),
        ]
        buttons = [Button("❓ Answer", "settle")] * any(position.discrepancy for position in positions)
        buttons += [Button(f"Close #{key}", f"closing {key}") for key in exits]
        again = {card.pair: card for card in missed}.values()
        buttons += [Button(f"🔄 Analyse {card.pair.base}", f"again {card.id} {card.token}") for card in again]
        return Notice("briefing", "\n".join(lines), buttons=tuple(buttons[:_LISTED]))

    async def _view(self, pair: Pair) -> View | None:
        with suppress(Unavailable):
            return await self._feed.view(pair, self._config.settings.timeframe)
        return None

    async def _results(self, day: Statement) -> list[str]:
        portfolio = await self._valuation.portfolio()
        at_risk = portfolio.share_at_risk(self._config.settings.limits)
        pnl, trades = money(day.totals.pnl, day.currency, signed=True), day.totals.trades
        closed = f"{pnl} on {counted(trades, 'trade')}" if trades else "nothing closed"
        breakers, paused = await self._breakers.at_equity(portfolio.equity), self._store.state.now.paused
        return [
            f"Equity {money(portfolio.equity, day.currency)} {day.currency}",
            f"Past 24 hours: {closed}",
            f"Open risk {at_risk:.1%} of {plain(self._config.settings.max_open_risk_pct)}%",
            *([f"⏸ Entries are paused {paused}"] if paused else []),
            *(lock.line(self._config.local) for lock in breakers.locks if lock.pair is None),
        ]

    async def _market_lines(self, views: Mapping[Pair, View | None], held: Collection[Pair]) -> list[str]:
        """Where the list will be cut, those nearest to a signal come first."""
        free = [pair for pair in views if pair not in held]  # no signal gets a card in the others
        looks = dict(zip(free, await asyncio.gather(*map(self._strategies.looks, free)), strict=True))
        markets = [_market(pair, views[pair], self._feed.last_quote(pair), looks.get(pair)) for pair in views]
        return [text for _, text in (sorted(markets) if len(markets) > _LISTED else markets)]

    def _position_line(self, position: Position) -> str:
        pnl = "no price"
        if self._feed.last_quote(position.pair):
            pnl = money(self._valuation.unrealized_pnl(position), position.pair.quote, signed=True)
        stop = f"stop {stop_text(position)}" if position.protected else "🚨 no confirmed stop"
        asked = "\n   ❓ A question waits for your answer" if position.discrepancy else ""
        return f"#{position.id} {position.side} {position.pair.base} {pnl} · {stop}{asked}"

    def _events(self, now: datetime) -> Iterator[str]:
        outlook = self._calendar.outlook()
        events = outlook.between(now, now + DAY.span)
        yield from (f"{self._config.local(event.at)} {event.title}" for event in events)
        if outlook.unknown:
            yield f"⚠️ Economic calendar {outlook.state}"
        elif not events:
            yield "No high-impact US event"

    async def _news_lines(self, positions: list[Position]) -> list[str]:
        """Sentiment is scored only for the coins held, since each costs a call."""
        digest = self._news.digest().by_concern(self._config.settings.pairs, self._config.settings.exchange)
        coins = list(dict.fromkeys(position.pair.base for position in positions))[:_HEADLINES]
        briefs = [brief_for(coin, digest) for coin in coins]
        readings = zip(coins, await asyncio.gather(*map(self._pipeline.sentiments.read, briefs)), strict=True)
        scores = {coin: reading.answer.score for coin, reading in readings if isinstance(reading, Answered)}
        return [
            *(f"• {headline.title}" for headline in digest.headlines[:_HEADLINES]),
            *(f"{coin} sentiment {score:+.1f} (-1 to +1)" for coin, score in scores.items()),
            *([f"{FEAR_GREED}: {digest.fear_greed}"] if digest.fear_greed else []),
            *(["⚠️ Some news is unavailable: /status"] if any(self._news.troubles().values()) else []),
        ]

    async def _missed(self, now: datetime) -> list[Proposal]:
        """Those that have run out unanswered in the past day. A card lives a day at most."""
        expired = await self._store.history.since(ProposalState.EXPIRED, now - 2 * DAY.span)
        cards = [card for card_id in expired if (card := await self._store.proposals.get(card_id))]
        unseen = (card for card in cards if not (card.armed_at or card.objection or card.adoption))
        return [card for card in unseen if card.expires_at > now - DAY.span]

    def _card_line(self, card: Proposal) -> str:
        assert card.plan  # it was once pending
        plan = f"{card.plan.side} {card.pair.base} at {plain(card.plan.entry)}"
        ends = "until" if card.is_open else "expired"
        return f"#{card.id} {plan} · {ends} {self._config.local(card.expires_at)}"


def _trade_line(trade: ClosedTrade, currency: str) -> str:
    pnl = "about " * trade.estimated + money(trade.pnl, currency, signed=True)
    name = f"#{trade.id} {trade.side} {Pair.parse(trade.pair).base}"
    return f"{name} {pnl} ({trade.r_multiple:+z.1f}R) · {trade.reason}"


def _market(
    pair: Pair, view: View | None, quote: Quote | None, looks: list[Look] | None
) -> tuple[float, str]:
    """How far it is from a signal, as a share of its price, and its lines. A held pair has no `looks`."""
    if view is None:
        return inf, f"{pair.base}: no data"
    price, candles = float(quote.bid) if quote else view.close, view.candles
    day_ago = candles.closed_by((quote.at if quote else view.closed_at) - DAY.span)
    change = f" ({price / day_ago.close[-1] - 1:+z.1%})" if day_ago else ""
    line = f"{pair.base} {rounded(price)}{change} · daily {view.daily_trend}"
    if looks is None:
        return 0, f"{line} · held"
    if signal := next((look for look in looks if look.signal), None):
        return 0, f"{line}\n   {signal.strategy.name} signal is on: see /why"
    triggers = [
        (look, each) for look in looks for each in (look.near_miss.triggers if look.near_miss else ())
    ]
    if not triggers:
        return inf, f"{line} · no trigger"
    look, nearest = min(triggers, key=lambda each: abs(each[1].level - price))
    away, way = nearest.level / price - 1, "above" if nearest.rising else "down to"
    return abs(away), f"{line}\n   {look.strategy.name} trigger: {way} {rounded(nearest.level)} ({away:+.1%})"


def _trend_turned(position: Position, view: View | None, now: datetime) -> bool:
    """Since its entry and in the past day, so that it is said once. An exit rule knows better."""
    if view is None or position.exits.rule:
        return False
    earlier = view.candles.closed_by(max(position.opened_at, now - DAY.span))
    contrary = Trend.DOWN if position.side is Side.LONG else Trend.UP
    before = View(view.study, max(0, len(earlier) - 1)).daily_trend
    return view.daily_trend is contrary and before is not contrary


def _section(title: str, lines: Sequence[str]) -> list[str]:
    more = [f"and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
    return ["", title, *lines[:_LISTED], *more] if lines else []
