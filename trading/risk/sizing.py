"""Sizes a plan from its stop, or denies it. Limits only shrink a trade, and the tightest wins."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from market.order_book import OrderBook
from market.pairs import ONE, ZERO, Instrument, Pair, Side
from market.text import money, plain, rounded
from trading.model.exits import Exits, trailed
from trading.model.ladder import merged
from trading.model.plan import Denial, Plan, SizeRequest, SizeUnit, Sizing, WaitKind
from trading.model.pnl import ENTRY_BOUND, SLIPPAGE, entry_limit, exit_price, net_pnl
from trading.model.position import Position
from trading.risk.gates import no_room
from trading.risk.margin import exit_fee_reserve, leverages, liquidation, outlay, worst_entry
from trading.risk.portfolio import Limits, Portfolio

MINIMUM_ORDER, POOR_REWARD = "minimum order", "reward to risk"
ASKED, SLOT, RISK_OFFICER, THIN_BOOK = "your size", "position size", "the Risk Officer", "a thin book"
SHOWN, CORRELATED_RISK = "the card", "correlated risk"
THIN_BOOK_REACH = Decimal("0.01")  # no size is offered that the book cannot take within this of the price
FARTHEST_STOP = Decimal("0.5")  # of the price; also well inside liquidation without leverage
_FEWEST_TICKS = 5
_REWARD_TO_SPARE = Decimal("1.1")  # so that a small move before the tap does not refuse it again


def unsound_levels(plan: Plan, instrument: Instrument) -> Denial | None:
    side, entry, exits, distance = plan.side, plan.entry, plan.exits, plan.stop_distance
    if side not in plan.pair.sides:
        return Denial("side", f"Spot cannot be shorted; the perpetual {plan.pair}:{plan.pair.quote} can")
    if distance < 0:
        where = f"{side.losing_way} the entry {plain(entry)}"
        return Denial("stop", f"A {side}'s stop goes {where}, not at {plain(exits.stop)}")
    if denial := unsound_distance("stop", distance, entry, instrument):
        return denial
    if denial := outside_band(exits.stop, entry, instrument):
        return denial
    waits_for_zone = plan.wait is not None and plan.wait.kind is WaitKind.ZONE
    if side.is_stopped(min(plan.zone, key=lambda edge: edge * side.sign), exits.stop) and waits_for_zone:
        return Denial("stop", f"The stop, {plain(exits.stop)}, lies inside the entry zone")
    if denial := unsound_targets(exits, side, entry):
        return denial
    return unsound_distance("trail", exits.trail.distance, entry, instrument) if exits.trail else None


def unsound_targets(exits: Exits, side: Side, start: Decimal, named: str = "the entry") -> Denial | None:
    """Each lies beyond the one before it, and the first beyond `start`."""
    for nearer, target in pairwise([start, *(target.price for target in exits.targets)]):
        if target <= 0 or side.has_reached(nearer, target):
            before = named if nearer is start else "the one at"
            return Denial("target", f"A {side} needs a target {side.winning_way} {before} {plain(nearer)}")
    return None


def outside_band(stop: Decimal, price: Decimal, instrument: Instrument) -> Denial | None:
    if stop >= (lowest := instrument.lowest_stop(price)):
        return None
    return Denial("stop", f"The exchange's price band takes no stop below {plain(lowest)} at this price")


def unsound_distance(name: str, distance: Decimal, price: Decimal, instrument: Instrument) -> Denial | None:
    """Denies a stop or a trail that is too near the price, or too far from it."""
    if distance <= (round_trip := _round_trip(price, instrument)):
        costs = f"fees and slippage alone come to {rounded(round_trip, 3)}"
        return Denial(name, f"The {name} is {plain(distance)} away, inside costs: {costs}")
    if distance < instrument.tick * _FEWEST_TICKS:
        return Denial(name, f"Prices move in steps of {plain(instrument.tick)}, too coarse for this {name}")
    if distance > price * FARTHEST_STOP:
        return Denial(name, f"The {name} is {distance / price:.0%} away; the most is {FARTHEST_STOP:.0%}")
    return None


def least_distance(price: Decimal, instrument: Instrument) -> Decimal:
    """The nearest that a stop or a trail may be."""
    past_costs = instrument.price(_round_trip(price, instrument), toward=-1) + instrument.tick
    return max(past_costs, instrument.tick * _FEWEST_TICKS)


def _round_trip(price: Decimal, instrument: Instrument) -> Decimal:
    return price * (2 * instrument.fee + SLIPPAGE + ENTRY_BOUND)


def risk_allowances(
    side: Side, portfolio: Portfolio, limits: Limits, correlated: Collection[Pair] = ()
) -> dict[str, Decimal]:
    """The most that one more stop may lose, under each limit."""
    basis = portfolio.basis(limits)
    allowances = {
        "risk per trade": basis * limits.risk_per_trade,
        "open risk": basis * limits.open_risk - portfolio.open_risk,
    }
    alike = [other.risk for other in portfolio.exposures if other.side is side and other.pair in correlated]
    if alike:
        allowances[CORRELATED_RISK] = basis * limits.correlated_risk - sum(alike)
    return allowances


def size(
    plan: Plan,
    instrument: Instrument,
    portfolio: Portfolio,
    limits: Limits,
    *,
    share: Decimal = ONE,
    shown: Sizing | None = None,
    correlated: Collection[Pair] = (),
    asked: SizeRequest | None = None,
    held: Position | None = None,
    book: OrderBook | None = None,
) -> Sizing | Denial:
    """`share` scales the size down. With `held`, the plan adds to that position, and the two count as one.

    `shown` is the sizing that the owner saw: neither quantity nor loss will exceed `share` of it, and the
    leverage will be no higher. A size is found at the most that is safe, and takes the least that it needs.
    A plan that waits is sized as if no other position were open, as it holds no slot or money until it fires.
    """
    others = portfolio.without(plan.pair) if held else portfolio
    room = others.emptied() if plan.wait else others
    if denial := no_room(plan.pair, room, limits) or unsound_levels(plan, instrument):
        return denial
    per_coin, basis = sized(plan, instrument, ONE), portfolio.basis(limits)
    if denial := _poor_reward(per_coin, limits):
        return denial

    highest = min(limits.leverage, shown.leverage) if shown and not held else limits.leverage
    safe = leverages(instrument, plan.side, per_coin.limit_price, plan.exits.stop, highest, held)
    if isinstance(safe, Denial):
        return safe

    loss, price = per_coin.loss, max(per_coin.limit_price, plan.entry)
    held_qty, held_loss = (held.sellable_qty, held.loss_at(plan.exits.stop)) if held else (ZERO, ZERO)
    slot = basis / limits.positions - (held_qty * held.price_at_entry / held.leverage if held else ZERO)
    allowances = risk_allowances(plan.side, room, limits, correlated)
    caps = {rule: (allowed - max(ZERO, held_loss)) / loss for rule, allowed in allowances.items()}
    paid_for = {leverage: _paid_for(instrument, price, leverage, slot, room.cash) for leverage in safe}
    caps |= paid_for[safe[-1]]
    if instrument.max_quantity:
        caps["exchange maximum"] = instrument.max_quantity - held_qty
    if book and (depth := book.depth(THIN_BOOK_REACH)) is not None:
        caps[THIN_BOOK] = depth - held_qty
    wanted = {ASKED: _asked_quantity(asked, basis, loss, outlay(instrument, price, 1))} if asked else {}
    if shown:
        most = shown.loss if shown.whole_loss is None else min(shown.loss, shown.whole_loss - held_loss)
        caps[SHOWN] = min(shown.quantity, most / loss) * min(share, ONE)
    elif share < ONE:
        caps[RISK_OFFICER] = min((caps if asked and asked.edited else caps | wanted).values()) * share
    rule = min(caps := wanted | caps, key=caps.__getitem__)
    quantity = instrument.quantity(max(ZERO, caps[rule]))
    if denial := _too_small(plan, instrument, quantity, rule, held):
        return denial

    sizing = with_merged_targets(plan, instrument, sized(plan, instrument, quantity), quantity + held_qty)
    if plan.pair.perpetual:
        least = next(leverage for leverage in safe if quantity <= min(paid_for[leverage].values()))
        entry = worst_entry(plan.side, sizing.limit_price, held)
        sizing = replace(sizing, leverage=least, liquidation=liquidation(instrument, plan.side, entry, least))
    return _poor_reward(sizing, limits) or replace(
        sizing,
        bound_by=rule,
        open_risk_after=(others.open_risk + max(ZERO, sizing.loss + held_loss)) / basis,
        risk_share=sizing.loss / basis,
        whole_loss=sizing.loss + held_loss if held else None,
        impact=telling_impact(book, quantity + held_qty) if book else None,
    )


def _paid_for(
    instrument: Instrument, price: Decimal, leverage: int, slot: Decimal, cash: Decimal
) -> dict[str, Decimal]:
    """The quantity that the slot pays for, and that the cash does."""
    each = outlay(instrument, price, leverage)
    return {SLOT: slot / each, "free cash": cash / (each + exit_fee_reserve(instrument, price))}


def telling_impact(book: OrderBook, quantity: Decimal) -> Decimal | None:
    """None if it is within what the figures allow for."""
    return impact if (impact := book.impact(quantity)) > ENTRY_BOUND else None


def sized(plan: Plan, instrument: Instrument, quantity: Decimal, *, adopted: bool = False) -> Sizing:
    """What that quantity costs, risks and can make. Coins that are `adopted` cost nothing to enter."""
    side, exits = plan.side, plan.exits
    limit = plan.entry if adopted else entry_limit(instrument, side, plan.entry)

    def pnl(level: Decimal) -> Decimal:
        return net_pnl(instrument, side, limit, level) + (limit * instrument.fee if adopted else ZERO)

    realized, left, gain = ZERO, quantity, None
    for target in exits.targets:
        gain = realized + left * pnl(target.price)
        realized += left * target.share * pnl(target.price)
        left *= ONE - target.share
    secured = None
    if (first := exits.next_target) and first.share < ONE:
        at_stop = pnl(trailed(exits.after_target(), instrument, side, first.price).stop)
        rest = max(ZERO, at_stop) if exits.steps and pnl(first.price) > 0 else at_stop
        secured = quantity * (first.share * pnl(first.price) + (ONE - first.share) * rest)
    return Sizing(quantity, limit, quantity * limit, -quantity * pnl(exits.stop), gain, secured=secured)


def with_merged_targets(plan: Plan, instrument: Instrument, sizing: Sizing, whole: Decimal) -> Sizing:
    """For the targets that a position of `whole` can really take, after a fee that is paid in coins."""
    left = instrument.quantity(whole if plan.pair.perpetual else whole * (1 - instrument.fee))
    targets = merged(plan.exits.targets, left, instrument, min(plan.exits.stop, plan.entry))
    if targets == plan.exits.targets:
        return sizing
    real = sized(plan.with_targets(targets), instrument, sizing.quantity)
    return replace(sizing, gain=real.gain, secured=real.secured, merged_targets=targets)


def _poor_reward(sizing: Sizing, limits: Limits) -> Denial | None:
    """After costs: with a 1% stop, a 0.2% round trip is a fifth of the risk."""
    if (ratio := sizing.reward_risk) is None or round(ratio, 20) >= limits.min_reward_risk:
        return None
    found = f"Reward to risk is {max(ZERO, ratio):.2f} after costs"
    return Denial(POOR_REWARD, f"{found}, under your minimum of {plain(limits.min_reward_risk)}")


def stop_for_reward(plan: Plan, instrument: Instrument, limits: Limits) -> Decimal:
    """Its stop, or a nearer one if its targets pay too little for that."""
    per_coin = sized(plan, instrument, ONE)
    if per_coin.gain is None or not _poor_reward(per_coin, limits):
        return plan.exits.stop
    too_much = per_coin.loss - per_coin.gain / (limits.min_reward_risk * _REWARD_TO_SPARE or ONE)
    return instrument.price(plan.exits.stop + plan.side.sign * too_much)


def with_paying_zone(plan: Plan, sizing: Sizing, instrument: Instrument, limits: Limits) -> Plan:
    """A plan that waits, with its zone cut off where an entry would be denied for its reward to risk."""
    sign, (low, high) = plan.side.sign, plan.zone
    ladders = plan, plan.with_targets(sizing.merged_targets or plan.exits.targets)

    def price(ticks: int) -> Decimal:
        return instrument.price(plan.entry + sign * ticks * instrument.tick, toward=-sign)

    def poor(ticks: int) -> bool:
        entered = (replace(each, entry=price(ticks)) for each in ladders)
        return any(_poor_reward(sized(each, instrument, ONE), limits) for each in entered)

    chase = int(((high - plan.entry) if sign > 0 else (plan.entry - low)) / instrument.tick)
    if not plan.wait or chase <= 0 or not poor(chase):
        return plan
    edge = price(bisect_left(range(1, chase), True, key=poor))
    return replace(plan, zone=(min(low, edge), edge) if sign > 0 else (edge, max(high, edge)))


def _asked_quantity(asked: SizeRequest, basis: Decimal, loss: Decimal, cost: Decimal) -> Decimal:
    per_coin = {SizeUnit.RISK_SHARE: loss / basis, SizeUnit.RISK: loss, SizeUnit.COST: cost}
    return asked.amount / per_coin.get(asked.unit, ONE)


def _too_small(
    plan: Plan, instrument: Instrument, quantity: Decimal, rule: str, held: Position | None
) -> Denial | None:
    if quantity >= (least := _least_quantity(plan, instrument)):
        return None
    if held and rule != ASKED:
        return Denial(MINIMUM_ORDER, f"#{held.id} leaves no room to add (the limit: {rule})")
    value = f"{money(least * plan.entry, plan.pair.quote)} {plan.pair.quote}"
    needed = f"The exchange's minimum for this trade is {plain(least)} {plan.pair.base} ({value})"
    return Denial(MINIMUM_ORDER, f"{needed}; {rule} allows {plain(quantity)}")


def _least_quantity(plan: Plan, instrument: Instrument) -> Decimal:
    """Never enter what cannot be exited: at the stop, after a fee taken in coins, rounded down."""
    worst = min(plan.entry, exit_price(instrument, plan.side, plan.exits.stop))

    def rounded_up(quantity: Decimal) -> Decimal:
        return -instrument.quantity(-quantity)

    sellable_qty = rounded_up(max(instrument.step, instrument.min_quantity, instrument.min_value / worst))
    return sellable_qty if plan.pair.perpetual else rounded_up(sellable_qty / (1 - instrument.fee))
