"""What `doctor` says of orders and drills, without placing an order."""

from decimal import Decimal as D

import pytest

from bot.drill.validation import validated
from bot.ops.doctor import doctor
from bot.ops.findings import FAULT, GOOD, WARNING
from market.errors import UserError
from storage.state import UnfinishedDrill
from tests.bot.drill.rig import DrillRig
from tests.fakes.exchange.account import LIVE, open_account

VALIDATES = {"binance": 2, "binance perpetual": 1, "kraken": 2}  # of the entry and the stop


async def findings(account):
    return [each async for each in validated(account.pair, account.broker, account.feed, account.clock)]


@pytest.mark.parametrize("kind", LIVE)
async def test_orders_are_checked_where_the_venue_can_and_none_is_placed(kind):
    async with open_account(kind) as account:
        account.engine.spot["SOL"] = D(3)  # so that a stop which was placed would rest
        found = await findings(account)
        assert {each.sign for each in found} == {GOOD}
        assert sum("accepts" in each.text for each in found) == VALIDATES.get(kind, 0)
        assert ("only a drill" in found[-1].text) == (VALIDATES.get(kind, 0) < 2)
        assert not account.engine.orders and not account.exchange.sent("configure")


@pytest.mark.parametrize("kind", VALIDATES)
async def test_an_order_that_would_be_refused_is_a_fault_and_an_outage_is_not(kind):
    async with open_account(kind) as account:
        await findings(account)
        account.market.tick = D(7)  # the exchange's rule is not the one that it lists
        assert [each.sign for each in await findings(account)].count(FAULT) == VALIDATES[kind]
        account.exchange.fail("503", times=9)
        assert FAULT not in [each.sign for each in await findings(account)]


async def test_a_stop_with_no_coins_to_sell_is_no_fault():
    async with open_account("kraken") as account:
        assert [each.sign for each in await findings(account)] == [GOOD, WARNING]


async def test_an_exchange_that_places_what_it_should_check_buys_nothing_and_is_named():
    async with open_account("kraken") as account:
        place = account.engine.place
        account.engine.place = lambda *order, **terms: place(*order, **terms | {"only_check": False})
        first, _ = await findings(account)
        assert first.sign == FAULT and "instead of checking it" in first.text and not account.engine.trades


async def test_the_doctor_suggests_a_drill_until_one_has_passed_and_names_one_cut_short(capsys):

    async def report(mode):
        rig.configure(mode=mode)
        with pytest.raises(UserError):  # Telegram is not set up
            await doctor()
        return " ".join(capsys.readouterr().out.split())

    with DrillRig("binance") as rig:
        before = await report("live")
        assert "✓ Orders The exchange accepts an entry" in before and not rig.engine.orders
        assert "! Drill No spot drill has passed" in before
        await rig.run()
        assert "✓ Drill Passed" in await report("live")
        await rig.desk(lambda store: store.unfinished_drills.put(UnfinishedDrill(rig.pair)))
        assert "! Drill A drill on SOL/USDT was cut short" in await report("paper")
