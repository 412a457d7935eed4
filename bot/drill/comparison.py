"""The books of a finished drill against the exchange's trades, balances and quoted fee."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from bot.drill.screen import Failed, Screen, Step
from bot.drill.steps import Driver
from market.pairs import ZERO, Pair
from market.text import plain, rounded
from trading.broker import Broker, OutcomeUnknown
from trading.execution.bookkeeping import funded
from trading.model.order import Fill, Role, total_value
from trading.model.position import Position

_CASH_ROUNDING = Decimal("0.00005")  # of the turnover, and well under any venue's fee
_FEE_ROUNDING = Decimal("0.02")  # of the fee
_CLOCK_ERROR = timedelta(seconds=5)


@dataclass(frozen=True)
class Balances:
    coins: Decimal
    cash: Decimal
    at: datetime


async def balances(broker: Broker, pair: Pair, now: datetime) -> Balances:
    holdings = await broker.holdings([pair])
    if pair not in holdings.coins or pair not in holdings.free_cash:
        raise OutcomeUnknown(f"the exchange shows no balance for {pair}; the account may be empty")
    return Balances(holdings.coins[pair], holdings.free_cash[pair], now)


async def compare(driver: Driver, before: Balances, screen: Screen, *, discount: bool) -> None:
    position, broker, pair = await driver.position(), driver.executor.broker, driver.pair
    cash_seen = set[Decimal]()

    async def trades_fault() -> str:
        ours = {order.exchange_id for order in position.orders}
        trades = await broker.trades(pair, before.at - _CLOCK_ERROR)
        if any(trade.order_id not in ours and trade.fill.at > position.opened_at for trade in trades):
            raise Failed(Step.BOOKS, f"Something else traded {pair} meanwhile. Run the drill again")
        listed = sorted(_terms(trade.fill) for trade in trades if trade.order_id in ours)
        booked = sorted(_terms(f) for o in position.orders if o.role is not Role.OUTSIDE for f in o.fills)
        differing = [f"{side} {each}" for side, each in _differences(booked, listed)]
        return f"The trades differ. {'; '.join(differing)}" if differing else ""

    async def balances_fault() -> str:
        now = driver.clock.now()
        after = await balances(broker, pair, now)
        paid = funded(position, await broker.funding(position), now)
        cash_seen.add(after.cash)
        # Free margin follows the prices of the owner's other positions, and then it can prove nothing.
        return _coins_fault(paid, before, after) or (
            "" if len(cash_seen) > 2 else _cash_fault(paid, before, after)
        )

    await driver.witness(Step.BOOKS, trades_fault)
    await driver.witness(Step.BOOKS, balances_fault)
    agreed = f"The exchange's {len(position.fills)} trades and its {pair.base}"
    if len(cash_seen) > 2:
        screen.warn(
            Step.BOOKS, f"{agreed} agree with ours. Its free {pair.quote} keeps changing, so was not compared"
        )
    else:
        screen.passed(Step.BOOKS, f"{agreed} and {pair.quote} agree with ours")
    _compare_fees(position, screen, discount=discount)


def _terms(fill: Fill) -> str:
    fee = f"{plain(fill.fee_paid)} {fill.fee_currency}" if fill.fee_paid else "none"
    return f"trade {fill.trade_id}, {plain(fill.quantity)} at {plain(fill.price)} with a fee of {fee}"


def _differences(booked: list[str], listed: list[str]) -> list[tuple[str, str]]:
    ours = [("Only we have", each) for each in booked if each not in listed]
    return ours + [("Only the exchange has", each) for each in listed if each not in booked]


def _coins_fault(position: Position, before: Balances, after: Balances) -> str:
    """Coins that the executor found gone, and wrote off as fees, are a difference too."""
    expected = position.open_qty + sum((o.filled for o in position.orders if o.role is Role.OUTSIDE), ZERO)
    if abs(after.coins - before.coins - expected) < position.instrument.step / 1000:
        return ""
    return _changed(position.pair.base, after.coins - before.coins, expected)


def _cash_fault(position: Position, before: Balances, after: Balances) -> str:
    quote = position.pair.quote
    fees = sum((fill.fee for fill in position.fills if fill.fee_currency == quote), ZERO)
    expected = total_value(position.exit_fills) - total_value(position.entry_fills) - fees + position.funding
    if abs(after.cash - before.cash - expected) <= total_value(position.fills) * _CASH_ROUNDING:
        return ""
    return _changed(f"free {quote}", after.cash - before.cash, expected)


def _changed(what: str, seen: Decimal, expected: Decimal) -> str:
    found = f"The account's {what} changed by {rounded(seen)}, and its trades explain {rounded(expected)}"
    return f"{found}. Unless something else used the account meanwhile, it pays a fee that no trade shows"


def _compare_fees(position: Position, screen: Screen, *, discount: bool) -> None:
    """Cards are sized with the quoted rate, so paying more would lose more at a stop than they show.

    Paying less means that we misread the rate or the trades, unless the owner has a `discount`.
    """
    quoted, pair = position.instrument.fee, position.pair
    rates = [sum(f.fee for f in o.fills) / total_value(o.fills) for o in position.orders if o.fills]
    mean, told = position.fees / total_value(position.fills), f"the {_percent(quoted)} that it quotes"
    if max(rates) > quoted * (1 + _FEE_ROUNDING):
        raise Failed(Step.FEES, f"The exchange charged {_percent(max(rates))}, not {told}", proven=True)
    if mean >= quoted * (1 - _FEE_ROUNDING):
        screen.passed(Step.FEES, f"It charged {told}")
        return
    less = f"It charged {_percent(mean)}, less than {told}"
    in_fee_coin = any(fill.fee_currency not in (None, pair.base, pair.quote) for fill in position.fills)
    if not (discount or in_fee_coin):  # such as BNB, which exchanges reward
        advice = f"If your account has a discount, run: vetodesk drill {pair} --discount"
        raise Failed(Step.FEES, f"{less}. {advice}", proven=True)
    screen.warn(Step.FEES, f"{less}. Cards allow for the higher")


def _percent(rate: Decimal) -> str:
    return f"{rounded(rate * 100, 3)}%"
