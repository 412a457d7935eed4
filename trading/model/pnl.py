"""Profit and loss: of the fills so far, and at the prices that an order is assumed to get."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from market.pairs import ZERO, Instrument, Pair, Side
from trading.model.order import Fill, Order, Role, total_quantity, total_value

SLIPPAGE = Decimal("0.0005")
ENTRY_BOUND = Decimal("0.001")  # an entry is a limit order this far past the price


def entry_limit(instrument: Instrument, side: Side, price: Decimal) -> Decimal:
    return instrument.price(price * (1 + side.sign * ENTRY_BOUND), toward=side.sign)


def entry_price(instrument: Instrument, side: Side, price: Decimal) -> Decimal:
    return instrument.price(price * (1 + side.sign * SLIPPAGE), toward=side.sign)


def exit_price(instrument: Instrument, side: Side, price: Decimal) -> Decimal:
    return entry_price(instrument, side.opposite, price)


def net_pnl(instrument: Instrument, side: Side, entry: Decimal, level: Decimal) -> Decimal:
    """Per coin, after both fees, of having filled at `entry` and leaving when price is at `level`."""
    return _net_proceeds(instrument, side, level) - entry * (side.sign + instrument.fee)


def _net_proceeds(instrument: Instrument, side: Side, level: Decimal) -> Decimal:
    return exit_price(instrument, side, level) * (side.sign - instrument.fee)


@dataclass(frozen=True)
class Funding:
    """`amount` is received, so it is negative when paid."""

    id: str
    at: datetime
    amount: Decimal


@dataclass(frozen=True, kw_only=True)
class PositionPnl:
    """The money side of a position, which is the sum of its fills and its funding."""

    instrument: Instrument
    side: Side
    orders: tuple[Order, ...] = ()
    payments: tuple[Funding, ...] = ()
    left_at: Decimal | None = None  # the price when the rest became too little to sell

    @property
    def pair(self) -> Pair:
        return self.instrument.pair

    @cached_property
    def entry_fills(self) -> tuple[Fill, ...]:
        return tuple(fill for order in self.orders if order.role is Role.ENTRY for fill in order.fills)

    @cached_property
    def exit_fills(self) -> tuple[Fill, ...]:
        fills = (fill for order in self.orders if order.role is not Role.ENTRY for fill in order.fills)
        return tuple(sorted(fills, key=lambda fill: fill.at))

    @property
    def fills(self) -> tuple[Fill, ...]:
        return self.entry_fills + self.exit_fills

    @property
    def quantity(self) -> Decimal:
        return total_quantity(self.entry_fills)

    @cached_property
    def open_qty(self) -> Decimal:
        """Net of fees taken in coins. After the close, this is the dust."""
        return self.quantity - total_quantity(self.exit_fills) - sum(fill.fee_coins for fill in self.fills)

    def open_qty_at(self, moment: datetime) -> Decimal:
        bought = total_quantity(fill for fill in self.entry_fills if fill.at < moment)
        return bought - total_quantity(fill for fill in self.exit_fills if fill.at < moment)

    def funding_due(self, at: datetime, rate: Decimal, price: Decimal) -> Funding:
        """At a positive rate, a long pays that share of its value."""
        return Funding(at.isoformat(), at, -self.side.sign * self.open_qty_at(at) * price * rate)

    @property
    def entry(self) -> Decimal:
        """The average price paid, or until then the first order's limit."""
        return total_value(self.entry_fills) / self.quantity if self.entry_fills else self.orders[0].price

    @property
    def exit(self) -> Decimal:
        """The average price of the sales, or until then the entry price."""
        fills = self.exit_fills
        return total_value(fills) / total_quantity(fills) if fills else self.entry

    @property
    def fees(self) -> Decimal:
        return sum((fill.fee for fill in self.fills), ZERO)

    @property
    def funding(self) -> Decimal:
        return sum((payment.amount for payment in self.payments), ZERO)

    @cached_property
    def _cash_flow(self) -> Decimal:
        # A fee in coins has already shrunk the holding, so it is not taken off a second time.
        fees = self.fees - sum(fill.fee_coins * fill.price for fill in self.fills)
        traded = total_value(self.exit_fills) - total_value(self.entry_fills)
        return traded * self.side.sign - fees + self.funding

    def pnl_at(self, price: Decimal) -> Decimal:
        """Net of fees and funding so far, with what is still open valued at `price`."""
        return self._cash_flow + self.open_qty * price * self.side.sign

    def pnl_if_sold(self, level: Decimal) -> Decimal:
        """The same if what is open were sold with price at `level`, after slippage and the fee."""
        return self._cash_flow + self.open_qty * _net_proceeds(self.instrument, self.side, level)

    def expected_pnl(self, level: Decimal) -> Decimal:
        """`pnl_if_sold`, with the fills that are counted but not yet listed taken at their order's price."""
        pnl, instrument, side = self.pnl_if_sold(level), self.instrument, self.side
        for order in self.orders:
            if not (unlisted := order.unlisted):
                continue
            if order.role is Role.ENTRY:
                pnl += unlisted * net_pnl(instrument, side, order.price, level)
            else:
                sold, held = (_net_proceeds(instrument, side, price) for price in (order.price, level))
                pnl += unlisted * (sold - held)
        return pnl

    @cached_property
    def pnl(self) -> Decimal:
        """Of a closed position. Dust is valued at the exit price."""
        return self.pnl_at(self.left_at or self.exit)

    @property
    def realized_pnl(self) -> Decimal:
        """Of what has been sold, with its share of the entry's fees."""
        entry_fees = sum(fill.fee for fill in self.entry_fills)
        return self.pnl_at(self.entry) + entry_fees * self.open_qty / self.quantity

    @property
    def break_even(self) -> Decimal:
        """The nearest stop at which neither the whole trade nor what is left of it loses, after all costs."""
        return self._break_even(self.entry, ZERO)

    def _break_even(self, entry: Decimal, left_out: Decimal) -> Decimal:
        """For coins that count as bought at `entry`, which leaves that much of the P&L out."""
        instrument, sign = self.instrument, self.side.sign
        whole = (left_out - self._cash_flow) / (self.open_qty * (sign - instrument.fee))
        rest = entry * (sign + instrument.fee) / (sign - instrument.fee)
        fill = instrument.price(max(whole, rest, key=lambda price: price * sign), toward=sign)
        return instrument.price(fill / (1 - sign * SLIPPAGE), toward=sign)
