"""The seeds of the suite, and proof that the simulation notices a missing safeguard."""

from dataclasses import replace

import pytest

from tests.simulation.conditions import Violation
from tests.simulation.story import run_seed
from trading import turn
from trading.executor import Executor
from trading.orders import Order, Report, State
from trading.positions import Position


@pytest.mark.parametrize("seed", range(200))
async def test_the_books_and_the_stops_survive(seed, tmp_path):
    """A broken condition raises `Violation`. To see what happened: python -m tests.simulation --seed N"""
    await run_seed(seed, tmp_path)


async def test_a_seed_replays(tmp_path):
    assert await run_seed(7, tmp_path) == await run_seed(7, tmp_path) != await run_seed(8, tmp_path)


def without_the_look_up(monkeypatch):
    """A timeout is taken for a refusal."""
    ask = turn.Turn._ask

    async def hasty(self, order, request):
        await ask(self, order, request)
        if self.position.order(order.client_id).state is State.UNKNOWN:
            self.position = self.position.with_order(order.updated(Report(State.REJECTED)))

    monkeypatch.setattr(turn.Turn, "_ask", hasty)


def without_the_fee_deduction(monkeypatch):
    def gross(self):
        return self.quantity - sum(fill.quantity for fill in self.sales)

    monkeypatch.setattr(Position, "held", property(gross))


def without_the_stop_check(monkeypatch):
    """A stop, once confirmed, is believed for good."""
    updated = Order.updated

    def trusting(self, report):
        believed = self.resting and self.role == "stop" and not report.filled
        return self if believed and not self.withdrawn else updated(self, report)

    monkeypatch.setattr(Order, "updated", trusting)


def without_the_alarm(monkeypatch):
    monkeypatch.setattr("trading.executor.alarmed", lambda position, *_: replace(position, alarmed=False))
    monkeypatch.setattr("trading.watch.Watch.outage", lambda *_: None)
    monkeypatch.setattr(Executor, "_note", lambda *_: None)


@pytest.mark.parametrize(
    ("removed", "broken"),
    [
        (without_the_look_up, "quantities|one stop|sells no more|protected"),
        (without_the_fee_deduction, "sells no more|quantities"),
        (without_the_stop_check, "protected"),
        (without_the_alarm, "protected"),
    ],
)
async def test_it_fails_when_a_safeguard_is_removed(removed, broken, monkeypatch, tmp_path):
    removed(monkeypatch)
    with pytest.raises(Violation, match=f"^({broken})"):
        for seed in range(2, 25):
            await run_seed(seed, tmp_path)
