"""Prices counted in significant figures, and a least value for the sale of a part."""

from decimal import Decimal as D

import pytest

from market.pairs import Instrument, Pair
from trading.model.ladder import Target, ladder, merged

RULES = Instrument(
    Pair("SOL", "USDC", perpetual=True),
    *(D("0.0001"), D("0.01"), D(0), D(10), D(0)),
    figures=5,
    min_part_value=D(10),
)


@pytest.mark.parametrize(
    ("wanted", "down", "up"),
    [
        ("0.012345", "0.0123", "0.0124"),
        ("99.9994", "99.999", "100"),
        ("100.004", "100", "100.01"),
        ("1234.56", "1234.5", "1234.6"),
        ("123456.7", "123456", "123457"),
    ],
)
def test_the_tick_grows_with_the_price_up_to_a_whole_number(wanted, down, up):
    assert (RULES.price(D(wanted), -1), RULES.price(D(wanted), 1)) == (D(down), D(up))


def test_any_rest_can_be_closed_but_a_small_part_cannot_be_sold():
    assert RULES.can_exit(D("0.01"), D(100))
    splits = [RULES.can_split(D(1), D(part), D(100)) for part in ("0.09", "0.1", "0.9", "0.91")]
    assert splits == [False, True, True, False]


def test_a_shorts_part_that_is_too_small_at_its_target_waits_for_the_next():
    targets = ladder([(D(90), D("0.1")), (D(80), D("0.4")), (D(70), D("0.5"))])
    first, last = merged(targets, D(1), RULES, D(100))
    assert (first.price, RULES.quantity(first.share), last) == (80, D("0.5"), Target(D(70)))
