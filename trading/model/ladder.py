"""Targets, and the part of a position that each sells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_UP, Decimal

from market.pairs import ONE, Instrument

MOST_TARGETS = 5
_SHARE_STEP = Decimal("1e-12")


@dataclass(frozen=True)
class Target:
    price: Decimal
    share: Decimal = ONE  # of what is open when price gets there


def ladder(rungs: Iterable[tuple[Decimal, Decimal]]) -> tuple[Target, ...]:
    """From each price and its part of the whole position."""
    targets, left = [], ONE
    for price, part in rungs:
        targets.append(Target(price, _share(part / left)))
        left -= part
    return tuple(targets)


def parts(targets: Sequence[Target]) -> list[Decimal]:
    """What each sells of the whole position. They add up to less than one if a rest is left to run."""
    found, left = [], ONE
    for target in targets:
        found.append(left * target.share)
        left -= found[-1]
    return found


def merged(
    targets: Sequence[Target], quantity: Decimal, instrument: Instrument, price: Decimal
) -> tuple[Target, ...]:
    """A part too small to sell waits for the next target. A rest too small to keep goes with the sale."""
    kept, unsold = [], ONE
    for target in targets:
        unsold *= ONE - target.share
        part = instrument.quantity(quantity * (share := _share(ONE - unsold)))
        lowest = min(price, target.price)  # a short's part is worth least at its target
        if instrument.can_split(quantity, part, lowest):
            kept.append(Target(target.price, share))
            quantity, unsold = quantity - part, ONE
        elif instrument.can_sell_part(part, lowest) or target is targets[-1]:
            return (*kept, Target(target.price))
    return tuple(kept)


def _share(exact: Decimal) -> Decimal:
    """Rounded up, so that a third of three coins is one coin, and the last third is all that is left."""
    share = exact.quantize(_SHARE_STEP, ROUND_UP).normalize()
    return ONE if share > ONE - 1000 * _SHARE_STEP else share
