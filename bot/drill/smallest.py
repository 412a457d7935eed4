"""The smallest trade that can be split in two, with a stop that a minute's prices will not reach. Pure."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal

from market.currencies import is_dollar
from market.errors import UserError
from market.pairs import ONE, ZERO, Instrument, Pair, Quote, Side
from trading.model.exits import Exits
from trading.model.plan import Plan
from trading.model.position import Entry
from trading.risk.sizing import sized

_STOP_DISTANCE = Decimal("0.05")
_MOVED = Decimal("0.8")  # of that distance
_USUAL_MINIMUM = Decimal(5)  # dollars, where none is listed: the fees of a few cents would be mostly rounding


@dataclass(frozen=True)
class SmallestTrade:
    """The stop is placed at `stop`, and then raised to `moved_stop`."""

    instrument: Instrument
    entry: Entry
    moved_stop: Decimal

    @property
    def pair(self) -> Pair:
        return self.instrument.pair

    @property
    def quantity(self) -> Decimal:
        return self.entry.sizing.quantity

    @property
    def stop(self) -> Decimal:
        return self.entry.plan.exits.stop

    @property
    def fees(self) -> Decimal:
        return 2 * self.entry.sizing.cost * self.instrument.fee

    @property
    def outlay(self) -> Decimal:
        """What must be free. A perpetual's margin, at 1x, is its whole value."""
        return self.entry.sizing.cost + self.fees


def smallest_trade(instrument: Instrument, quote: Quote) -> SmallestTrade:
    distance = min(_STOP_DISTANCE, (instrument.band or 1) / Decimal(2))
    stop, moved = (instrument.price(quote.bid * (1 - share)) for share in (distance, distance * _MOVED))
    if not 0 < stop < moved < quote.bid:
        raise UserError(f"{instrument.pair} is priced in steps too coarse to move a stop. Name another pair.")

    def at_least(quantity: Decimal) -> Decimal:
        return max(ONE, (quantity / instrument.step).to_integral_value(ROUND_CEILING)) * instrument.step

    min_value = instrument.min_value or (_USUAL_MINIMUM if is_dollar(instrument.pair.quote) else ZERO)
    least_value = instrument.min_part_value if instrument.pair.perpetual else min_value
    half = at_least(max(instrument.min_quantity, least_value / stop))
    kept = 1 if instrument.pair.perpetual else 1 - 2 * instrument.fee  # the fee may be taken in coins
    quantity = at_least(max(2 * half / kept, min_value / stop))
    plan = Plan(instrument.pair, Side.LONG, "drill", quote.ask, (quote.ask, quote.ask), Exits(stop))
    return SmallestTrade(instrument, Entry(plan, sized(plan, instrument, quantity)), moved)
