"""The desk with one safeguard taken out. Run this to find, for each, the first seed that notices."""

import asyncio
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bot.desk.entries import armed
from bot.desk.entries.cards import Cards
from bot.desk.entries.gates import Gates
from bot.desk.positions.manage import Positions
from market.data.quotes import JumpFilter
from market.pairs import Instrument, Quote
from tests.simulation.conditions import Violation
from tests.simulation.story import run_seed
from trading.execution import alarm, stop_placement, sync, wanted_orders
from trading.execution import order_planner as planner
from trading.execution.executor import Executor
from trading.execution.reconciliation import audit
from trading.model.exits import SteppedStop, TakeProfit
from trading.model.order import ExecutionReport, Order, OrderStatus, new_client_id
from trading.model.position import Position, Source

SOLD_TWICE = "the owner's coins|sells no more|quantities|no order outlives|protected"


@dataclass(frozen=True)
class Mutation:
    apply: Callable
    breaks: str  # the conditions that should notice
    seed: int


MUTATIONS = []


def mutation(breaks, seed):
    return lambda apply: MUTATIONS.append(Mutation(apply, breaks, seed))


@mutation(SOLD_TWICE, seed=5)
def a_timeout_is_taken_for_a_refusal(patch):
    async def hasty(self, order):
        if (order := self.position.order(order.client_id)).status is OrderStatus.UNKNOWN:
            self.position = self.position.with_order(order.updated(ExecutionReport(OrderStatus.REJECTED)))

    patch.setattr(sync.PositionSync, "_follow", hasty)


@mutation(SOLD_TWICE, seed=5)
def a_fee_in_coins_is_not_deducted(patch):
    def as_bought(position):
        return position.quantity - sum(fill.quantity for fill in position.exit_fills)

    patch.setattr(Position, "open_qty", property(as_bought))


@mutation("ten seconds|protected", seed=1)
def a_confirmed_stop_is_never_checked(patch):
    patch.setattr(Executor, "_as_booked", lambda *_: True)


@mutation("ten seconds", seed=5)
def the_alarm_waits_a_minute(patch):
    patch.setattr(alarm, "ALARM_AFTER", timedelta(minutes=1))


@mutation("no gap", seed=0)
def a_move_cancels_first(patch):
    patch.setattr(planner, "move_stop", lambda position, stop, *_: planner.Cancel(stop))


@mutation("no gap|coins remain|a true reason", seed=18)
def a_low_quote_makes_a_position_too_small(patch):
    def by_the_quote(position, quote):
        return not position.instrument.can_exit(position.sellable_qty, quote.bid if quote else position.entry)

    patch.setattr(planner, "_nothing_left", by_the_quote)
    patch.setattr(planner, "_finish", _abandon)
    patch.setattr(JumpFilter, "admit", lambda self, quote, polled: quote)


def _abandon(position, context):
    stops = position.live(planner.Role.STOP)
    return planner.Cancel(stops[0]) if stops else position.closed(position.entry, context.now)


@mutation("a true reason|no gap|protected", seed=307)
def a_jump_needs_no_witness(patch):
    patch.setattr(JumpFilter, "admit", lambda self, quote, polled: quote)


@mutation("a true reason|no gap|protected", seed=307)
def one_side_of_a_ticker_is_believed(patch):
    def raw(bid, ask, last, at):
        return Quote(bid, max(bid, ask), at, bid)

    patch.setattr("tests.simulation.exchange.quote_from", raw)
    patch.setattr(JumpFilter, "admit", lambda self, quote, polled: quote)


@mutation("a true reason", seed=189)
def a_target_is_sold_at_market(patch):
    due = wanted_orders._due_sale
    patch.setattr(
        wanted_orders, "_due_sale", lambda *given: (sale := due(*given)) and replace(sale, limit=None)
    )


@mutation("a true reason", seed=292)
def a_wait_counts_as_a_refusal(patch):
    patch.setattr(Order, "refused", property(lambda self: self.failed))


@mutation("protected|a true reason|closes when told|ten seconds", seed=37)
def the_price_band_is_not_read(patch):
    patch.setattr(Instrument, "lowest_stop", lambda *_: Decimal(0))


@mutation(SOLD_TWICE, seed=1)
def the_account_is_not_asked_first(patch):
    for module in planner, stop_placement:
        patch.setattr(module, "if_verified", lambda action, *_: action)


@mutation(SOLD_TWICE, seed=8)
def the_owners_holding_is_not_known(patch):
    patch.setattr(audit, "_ambiguous_qty", lambda *_: Decimal(0))


@mutation(SOLD_TWICE, seed=18)
def the_owners_stop_is_not_recognised(patch):
    patch.setattr(audit, "find_owner_orders", lambda *_: None)


@mutation(f"{SOLD_TWICE}|coins remain|fills are real|cash|a true reason", seed=1)
def our_prefix_is_not_recognised(patch):
    patch.setattr(audit, "is_ours", lambda _: False)


@mutation(SOLD_TWICE, seed=292)
def a_denied_sale_is_given_up_unasked(patch):
    patch.setattr(
        planner,
        "_settle",
        lambda position, order, context: position.with_order(order.given_up(context.now)),
    )


@mutation("one stop", seed=65)
def a_stop_is_sent_again_under_a_new_id(patch):
    patch.setattr(sync, "client_id_after", lambda _: new_client_id())


@mutation("protected|a true reason|closes when told|no false alarms", seed=47)
def fees_in_a_held_coin_are_not_booked(patch):
    patch.setattr(audit, "_fees_paid", lambda position, *_: position)


async def _nothing(*_):
    pass


@mutation("one entry per approval", seed=14)
def a_restored_plan_is_not_looked_up(patch):
    patch.setattr(armed.ArmedPlans, "_rule_out_earlier_entry", _nothing)


@mutation("not once void", seed=13)
def missed_candles_are_not_read(patch):
    patch.setattr(armed.ArmedPlans, "on_missed", _nothing)


@mutation("only in its zone", seed=676)
def an_ask_alone_is_a_breakout(patch):
    patch.setattr(armed, "_only_quoted", lambda *_: False)


@mutation("no entry in a pause", seed=31)
def a_pause_holds_no_plan(patch):
    patch.setattr(Gates, "paused", None)


@mutation("no entry once cancelled", seed=0)
def a_panic_leaves_plans_armed(patch):
    patch.setattr(Cards, "withdraw_all", _nothing)


@mutation("no more than approved|the card's loss", seed=2)
def the_card_does_not_cap_the_size(patch):
    appraise = Gates.appraise
    patch.setattr(Gates, "appraise", lambda *given: appraise(*given[:-1], None))


@mutation("the limit on a trade", seed=55)
def an_addition_ignores_the_risk_that_is_held(patch):
    patch.setattr(Position, "loss_at", lambda *_: Decimal(0))


@mutation("a target sells once", seed=0)
def a_target_is_not_noted_as_taken(patch):
    patch.setattr(TakeProfit, "after_sale", lambda self, exits, reason: exits)


@mutation("the stop steps", seed=8)
def the_stop_does_not_step(patch):
    patch.setattr(SteppedStop, "react", lambda *_: None)


@mutation("never backwards", seed=92)
def a_step_may_loosen_the_stop(patch):
    def regardless(self, exits, tick):
        step = exits.step_due and tick.break_even and exits.step(tick.side, tick.break_even)
        return replace(exits, stop=step, step_due=False) if step else None

    patch.setattr(SteppedStop, "react", regardless)


@mutation("one entry per approval|an adoption buys nothing", seed=0)
def an_adoption_is_bought(patch):
    def buy(self, key, entry, instrument, claim, paid):
        return self.enter(key, Source.ADOPTED, entry, instrument, claim)

    patch.setattr(Executor, "adopt", buy)


@mutation("a true reason", seed=6)
def a_release_sells(patch):
    patch.setattr(Positions, "write_off", Positions.close)


def first_seed_to_notice(mutation, seeds):
    for seed in range(seeds):
        with pytest.MonkeyPatch.context() as patch, TemporaryDirectory() as folder:
            mutation.apply(patch)
            try:
                asyncio.run(run_seed(seed, Path(folder)))
            except Violation as violation:
                if re.match(mutation.breaks, str(violation)):
                    return f"seed {seed}: {violation}"[:100]
    return f"none of {seeds} seeds"


if __name__ == "__main__":
    for each in MUTATIONS:
        if each.apply.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"{each.apply.__name__}: {first_seed_to_notice(each, 1000)}", flush=True)
