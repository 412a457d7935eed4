"""An alert from outside is a signal for the same review and card as any other. It is never an order."""

from dataclasses import dataclass, field, replace
from decimal import Decimal

from bot.desk.config import Config
from bot.desk.entries.analysis import Analysis
from market.clock import Clock
from market.currencies import QUOTES, same_money
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import Pair, Side
from market.symbols import resolve
from storage.store import Store
from trading.model.notices import Button, Notice, Urgency
from trading.model.plan import Denial
from trading.model.proposal import Origin
from trading.model.terms import Level, Rung, Terms

_VERBS = {Side.LONG: "buy", Side.SHORT: "sell", None: "exit"}


@dataclass(frozen=True)
class Alert:
    """Without a side, it says that a strategy has left its trade."""

    pair: Pair
    side: Side | None
    stop: Decimal | None
    target: Decimal | None
    unread: tuple[str, ...] = field(default=(), compare=False)  # the names of its other fields


@dataclass
class Alerts:
    _store: Store
    _clock: Clock
    _feed: Feed
    _config: Config
    _analysis: Analysis

    async def act_on(self, alert: Alert) -> None:
        title = f"📡 TradingView: {_VERBS[alert.side]} {alert.pair}"
        for position in await self._store.ledger.active():
            if position.pair == alert.pair and position.side is not alert.side:
                text = f"{title}\nYou are {position.side} in #{position.id}. Close it?"
                close = Button(f"Close #{position.id}", f"close {position.id}")
                await self._store.outbox.post(Notice("alert", text, position.id, buttons=(close,)))
                return
        for card in self._store.proposals.open.values():
            if card.armed and card.plan and card.pair == alert.pair and card.plan.side is not alert.side:
                text = f"{title}\n#{card.id} is armed to go {card.plan.side}. Cancel it?"
                cancel = Button(f"Cancel #{card.id}", f"veto {card.id} {card.token}")
                await self._store.outbox.post(Notice("alert", text, card.id, buttons=(cancel,)))
                return
        if denial := await self._review(alert):
            text = f"{title}\nNo card: {denial.reason}"
            await self._store.outbox.post(Notice("alert", text, urgency=Urgency.SILENT))

    async def tell_unreadable(self, fault: str) -> None:
        text = f"📡 A TradingView alert could not be read\n{fault}"
        await self._store.outbox.post(Notice("alert", text, urgency=Urgency.SILENT))

    async def pair_for(self, ticker: str) -> Pair | None:
        """As in BINANCE:SOLUSDT or SOLUSDT.P. Spot stands in for a perpetual, and the reverse.

        A pair that has left the desk's list counts while it has a position or an armed plan.
        """
        armed = [card.pair for card in self._store.proposals.open.values() if card.armed]
        held = [position.pair for position in await self._store.ledger.active()]
        pairs = dict.fromkeys((*self._config.settings.pairs, *held, *armed))
        # A chart in one dollar serves a desk in another.
        charts = [replace(p, quote=q) for p in pairs for q in (p.quote, *QUOTES) if same_money(p.quote, q)]
        for symbol in resolve(ticker, (*charts, *self._feed.listed_pairs())):
            of_coin = [pair for pair in pairs if pair.base == symbol.base]
            if found := [pair for pair in of_coin if same_money(pair.quote, symbol.quote or pair.quote)]:
                return min(found, key=lambda pair: pair.perpetual != bool(symbol.perpetual))
        return None

    async def _review(self, alert: Alert) -> Denial | None:
        if alert.side is None:
            return Denial("side", "there is no position to close")
        if alert.side not in alert.pair.sides:
            return Denial("side", "there is no position to close, and spot cannot be shorted")
        candle = self._config.settings.timeframe.floor(self._clock.now())
        latest = await self._store.proposals.latest(alert.pair)
        # A later candle's alert replaces the card.
        fresh = latest and latest.pending and latest.created_at >= candle
        if latest and fresh and latest.plan and latest.plan.side is alert.side:
            return Denial("card", f"#{latest.id} is still waiting for you")
        targets = (Rung(Level(alert.target)),) if alert.target else None
        terms = Terms(stop=Level(alert.stop) if alert.stop else None, targets=targets)
        try:
            card = await self._analysis.propose(alert.pair, alert.side, terms, Origin.OUTSIDE, alert.unread)
        except Unavailable as error:
            return Denial("no data", str(error))
        return card if isinstance(card, Denial) else None
