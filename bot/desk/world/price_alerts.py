"""The owner's price alerts. Each rings once, at a live price or from the candles of a time without any."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from secrets import token_hex

from bot.desk.config import Config
from bot.desk.price_watch import PriceWatch
from market.candles import Bar
from market.clock import EPOCH, Clock
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import Pair, Quote
from market.price_alert import PriceAlert
from market.text import plain
from storage.store import Store
from trading.model.notices import Button, Notice

MOST_ALERTS = 200
MOST_PAIRS = 60  # each is streamed or polled, within the exchange's rate limit
_SLIP = 10  # a level this many times the price, or the price this many times it, is a typing mistake
_AWAY = timedelta(minutes=1)  # without a price for this long, the level may have been reached long before
_UNSEEN = "It got there while the desk had no live prices."


class PriceAlerts:
    urgent = False

    def __init__(self, store: Store, clock: Clock, feed: Feed, config: Config, watch: PriceWatch) -> None:
        self._store, self._clock, self._feed, self._config, self._watch = store, clock, feed, config, watch
        self._priced_at: dict[Pair, datetime] = {}
        self._index()

    def all(self) -> list[PriceAlert]:
        """By pair, the highest level first."""
        return sorted(self._store.price_alerts.all(), key=lambda alert: (alert.pair, -alert.level))

    async def add(self, pair: Pair, level: Decimal, price: Decimal) -> tuple[PriceAlert, bool]:
        """It rings when the pair gets from `price` to `level`. Gives the alert, and whether it is new."""
        if level == price:
            raise UserError(f"{pair} is at {plain(price)} now. Give a level above or below that.")
        if not price / _SLIP < level < price * _SLIP:
            way = "ten times that or more" if level > price else "a tenth of that or less"
            slip = f"{pair} is at {plain(price)}, and {plain(level)} is {way}."
            raise UserError(f"{slip} Write the level in full, or a distance such as -5%.")
        rising, instrument = level > price, await self._feed.instrument(pair)
        # No trade falls between two ticks, so this changes only how the level reads.
        level = instrument.price(level, toward=1 if rising else -1) or level
        async with self._store.transaction():
            for alert in self._by_pair.get(pair, ()):
                if (alert.level, alert.rising) == (level, rising):
                    return alert, False
            self._require_room(pair)
            alert = PriceAlert(token_hex(4), pair, level, rising, self._clock.now())
            await self._store.price_alerts.put(alert)
            await self._store.outbox.record("price alert set", str(alert))
            self._store.db.after_commit(self._index)
        return alert, True

    async def cancel(self, token: str) -> PriceAlert | None:
        """None if it has rung or been cancelled already."""
        async with self._store.transaction():
            if alert := self._store.price_alerts.get(token):
                await self._remove(alert)
                await self._store.outbox.record("price alert cancelled", str(alert))
        return alert

    def waiting(self) -> Mapping[Pair, datetime]:
        return self._waiting

    async def on_price(self, pair: Pair, quote: Quote) -> None:
        if not (alerts := self._by_pair.get(pair)):
            return
        price, priced_at = quote.mark, self._priced_at.get(pair, EPOCH)
        if reached := [alert for alert in alerts if alert.is_reached(price) and quote.at >= alert.set_at]:
            remark = ""
            if quote.at - max(priced_at, self._waiting[pair]) > _AWAY:
                try:  # the candles can tell when it got there, and then they ring it
                    await self._watch.catch_up(pair)
                except Unavailable:
                    remark = _UNSEEN
            await self._ring(dict.fromkeys(reached, remark), price)
        if pair in self._by_pair:
            self._priced_at[pair] = max(priced_at, quote.at)

    async def on_missed(self, pair: Pair, bars: Sequence[Bar]) -> None:
        reached = {
            alert: f"It got there in the candle of {self._config.local(bar.opened_at)}."
            for alert in self._by_pair.get(pair, ())
            if (bar := next(filter(alert.is_reached_in, bars), None))
        }
        if reached:
            await self._ring(reached, bars[-1].close)

    async def _ring(self, remarks: Mapping[PriceAlert, str], price: Decimal) -> None:
        """The levels that one move has passed share a notice, which is headed by the furthest."""
        async with self._store.transaction():
            # Another price, or the owner, may have taken some while this one waited for the database.
            standing = [alert for alert in remarks if self._store.price_alerts.get(alert.token)]
            for rising in (True, False):
                passed = [alert for alert in standing if alert.rising is rising]
                passed.sort(key=lambda alert: alert.level, reverse=rising)
                for alert in passed:
                    await self._remove(alert)
                if passed:
                    await self._store.outbox.post(self._notice(passed, remarks[passed[0]], price))

    def _notice(self, passed: Sequence[PriceAlert], remark: str, price: Decimal) -> Notice:
        furthest, *others = passed
        back = "" if furthest.is_reached(price) else f", back {'below' if furthest.rising else 'above'} it"
        lines = (
            f"🔔 {furthest.pair} {'rose' if furthest.rising else 'fell'} to {plain(furthest.level)}",
            remark,
            f"Now {plain(price)}{back}",
            f"Also passed: {', '.join(plain(alert.level) for alert in others)}" if others else "",
            f"You set this alert at {self._config.local(furthest.set_at)}.",
        )
        name = self._config.spelt_out(furthest.pair)
        buttons = (Button("Chart", f"chart {name}"), Button("Analyse", f"analyze {name}"))
        return Notice("price alert", "\n".join(filter(None, lines)), buttons=buttons)

    def _require_room(self, pair: Pair) -> None:
        if len(self._store.price_alerts.all()) >= MOST_ALERTS:
            raise UserError(f"You have {MOST_ALERTS} alerts, which is the limit. Cancel one in /alerts.")
        if pair not in self._by_pair and len(self._by_pair) >= MOST_PAIRS:
            limit = f"You have alerts on {MOST_PAIRS} pairs, which is the limit."
            raise UserError(f"{limit} Cancel those of one pair in /alerts.")

    async def _remove(self, alert: PriceAlert) -> None:
        await self._store.price_alerts.remove(alert)
        self._store.db.after_commit(self._index)

    def _index(self) -> None:
        """Every streamed price is looked up here."""
        self._by_pair: dict[Pair, list[PriceAlert]] = {}
        for alert in self._store.price_alerts.all():
            self._by_pair.setdefault(alert.pair, []).append(alert)
        self._waiting = {pair: min(each.set_at for each in alerts) for pair, alerts in self._by_pair.items()}
        self._priced_at = {pair: at for pair, at in self._priced_at.items() if pair in self._by_pair}
