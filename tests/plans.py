"""Exits, written briefly."""

from decimal import Decimal

from trading.model.exits import Exits, Trail
from trading.model.ladder import Target


def exits_of(stop, target, take=1, trail=None, trailing=False, deadline=None, then=None):
    """`take` is sold at the target, and with `then` the rest at that second one."""
    targets = (Target(target, Decimal(take)), *([Target(then)] if then else []))
    return Exits(stop, targets, trail and Trail(trail, started=trailing), deadline)
