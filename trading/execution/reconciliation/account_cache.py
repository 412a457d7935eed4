"""What the desk has lately seen of the exchange. It is kept in memory, so a restart looks again."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from market.clock import EPOCH
from market.pairs import ZERO, Pair
from trading.account import Holdings
from trading.model.position import Position

_FIRST_RETRY, _LAST_RETRY = timedelta(seconds=1), timedelta(seconds=30)


def elapsed(since: datetime, span: timedelta, now: datetime) -> bool:
    """Also true if the clock has jumped back, so that such a jump makes nothing wait longer."""
    return not since <= now < since + span


@dataclass(frozen=True)
class Outage:
    """An unbroken run of requests without an answer."""

    since: datetime
    last: datetime
    cause: str

    @staticmethod
    def after(earlier: "Outage | None", cause: str, now: datetime) -> "Outage":
        return Outage(earlier.since if earlier else now, now, cause)

    def may_retry(self, now: datetime) -> bool:
        """Each wait is as long as the outage had lasted by the last try, within bounds."""
        return elapsed(self.last, min(max(self.last - self.since, _FIRST_RETRY), _LAST_RETRY), now)


@dataclass
class AccountCache:
    holdings: Holdings = field(default_factory=lambda: Holdings({}, {}))
    read_at: datetime = EPOCH
    paid_for: frozenset[tuple[int, int]] = frozenset()  # the entries whose cost that reading already reflects
    realized: Decimal = ZERO  # the realized P&L at that reading
    outage: Outage | None = None  # in reading the account
    outages: dict[int, Outage] = field(default_factory=dict)  # by position
    listed: dict[Pair, datetime] = field(default_factory=dict)  # when its open orders were last read
    foreign: dict[Pair, datetime] = field(default_factory=dict)  # since when it shows a position not ours
    followed_up: dict[int, datetime] = field(default_factory=dict)  # by position
    owner_coins: dict[Pair, tuple[Decimal, datetime]] = field(default_factory=dict)  # with no position
    traded: set[Pair] = field(default_factory=set)  # pairs where the reading under way may count our coins

    def free_cash(self, pair: Pair, active: Collection[Position], realized: Decimal) -> Decimal | None:
        if (free := self.holdings.free_cash.get(pair)) is None:
            return None
        spent = sum(
            entry.sizing.margin + entry.sizing.cost * position.instrument.fee
            for position in active
            for index, entry in enumerate(position.entries)
            if (position.id, index) not in self.paid_for and not entry.adopted
        )
        return free - spent - max(ZERO, self.realized - realized)

    def exchange_outage(self, active: Collection[Position]) -> Outage | None:
        """Neither one lost reply, nor one failing position among sound ones, is an exchange outage."""
        tradable = [position.id for position in active if not position.untradable]
        outages = [run for key in tradable if (run := self.outages.get(key)) and run.last > run.since]
        if len(outages) < min(2, len(tradable)):
            outages.clear()
        return min(filter(None, (self.outage, *outages)), key=lambda outage: outage.since, default=None)
