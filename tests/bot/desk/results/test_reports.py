"""/profit, /trades, /balance and /export, from the chat."""

import csv
import io
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from market.clock import EPOCH
from market.pairs import Pair, Side
from tests.books import book
from tests.harness import BTC, ETH, SOL
from tests.markets import NOW
from trading.model.exits import CloseReason
from trading.model.pnl import Funding


def ago(days):
    return NOW - timedelta(days=days)


def says(message, *rows):
    """Whatever the padding."""
    lines = [" ".join(line.split()) for line in message.text.splitlines()]
    assert [row for row in rows if row not in lines] == [], message.text


async def spend(chat, cost, card=None):
    await chat.service.store.calls.begin("analyst", "a-model", card, "prompt", Decimal(cost))


@pytest.fixture
async def traded(chat):
    """Results of +9.80, -5.20, -5.20 and +19.30, in that order."""
    await book(chat.service, SOL, 110, at=ago(40))
    await book(chat.service, SOL, 95, at=ago(10), reason="stop")
    await book(chat.service, ETH, 95, at=ago(3), reason="stop", setup="breakout")
    await book(chat.service, BTC, 80, side=Side.SHORT, payments=(Funding("1", NOW, Decimal("-0.5")),))
    return chat


@pytest.mark.parametrize("command", ["profit", "profit by pair", "trades", "export"])
async def test_an_empty_desk_says_so(chat, command):
    assert (await chat.send(f"/{command}")).text.startswith("No ")


async def test_profit_is_net_of_every_cost(traded):
    await spend(traded, "0.70")
    report = await traded.send("/profit")
    says(report, "Net +18.00 USDT (+1.8%)", "Before costs +20.00", "Fees -0.80", "Funding -0.50")
    says(report, "Closed trades +18.70", "Model cost -0.70", "Trades 4", "Win rate 50%")
    says(report, "Profit factor 2.80", "Expectancy +0.94R", "Best +19.30", "Worst -5.20", "Max drawdown 1.0%")
    assert report.photo
    books = await traded.desk.books.statement(EPOCH)
    assert (books.curve[0][1], books.curve[-1][1]) == (1000, 1018)


async def test_holding_is_equal_parts_from_the_periods_start(idle_chat):
    chat = await idle_chat.start(pairs="SOL/USDT,ADA/USDT")
    await book(chat.service, SOL, 110, at=NOW + timedelta(hours=1))  # entered as both closed at 100
    chat.clock.time += timedelta(hours=1)
    await chat.price(SOL, 130)
    await chat.price(Pair("ADA", "USDT"), 90)
    says(await chat.send("/profit"), "Had you just held SOL, ADA: +10.0%")


async def test_holding_says_when_its_candles_begin_after_the_trades(chat):
    await book(chat.service, SOL, 110, at=ago(900))
    assert "Had you just held BTC, ETH, SOL since 1" in (await chat.send("/profit")).text


async def test_period_buttons_redraw_the_report_and_its_chart(traded):
    report = await traded.send("/profit")
    picture = report.photo
    await report.tap("7 days")
    says(report, "Profit · 7 days · PAPER", "Net +14.10 USDT (+1.4%)", "Trades 2")
    assert report.photo != picture
    await book(traded.service, SOL, 101)
    await report.tap("Refresh")
    says(report, "Profit · 7 days · PAPER", "Trades 3")
    assert len(traded.telegram.messages) == 1


@pytest.mark.parametrize(
    ("typed", "trades"),
    [
        ("today", 1),
        ("week", 2),
        ("Month", 3),
        ("11", 3),
        ("10 days", 2),
        ("90d", 4),
        ("all", 4),
        ("2026", 2),
        ("2027", 2),
        ("2026d", 4),
        ("2026 days", 4),
    ],
)
async def test_periods_as_typed(traded, typed, trades):
    split = await traded.send(f"/profit {typed} by side")
    assert sum(int(line.split()[0]) for line in split.text.splitlines() if " won " in line) == trades


@pytest.mark.parametrize("typed", ["0", "-3", "yesterday", "9" * 40, "by colour"])
async def test_an_unknown_period_lists_the_known_ones(traded, typed):
    assert "Give a period" in (await traded.send(f"/profit {typed}")).text


async def test_a_calendar_year_has_its_own_trades_and_costs_and_no_later_ones(traded):
    await spend(traded, 2)
    await traded.open()
    await traded.price(SOL, 104)
    report = await traded.send("/profit 2026")
    says(report, "Profit · 2026 · PAPER", "Net +4.60 USDT (+0.5%)", "Trades 2")
    await traded.price(ETH, 6000)
    assert (await traded.send("/profit 2026")).text == report.text
    says(await traded.send("/profit 2027"), "Closed trades +14.10", "Model cost -2.00")
    says(await traded.send("/profit 2025"), "The desk began after 2025.")
    assert "has not begun" in (await traded.send("/profit 2028")).text


async def test_every_split(traded):
    report = await traded.send("/profit")
    await report.tap("By pair")
    split = traded.last
    assert split.id != report.id
    says(split, "BTC/USDT +19.30", "SOL/USDT +4.60", "2 trades · 50% won · +0.46R", "ETH/USDT -5.20")
    for button, *rows in (
        ("By setup", "pullback +23.90", "breakout -5.20"),
        ("By exit", "target +29.10", "stop -10.40"),
        ("By side", "short +19.30", "long -0.60"),
        ("By day", "Tue 05 Jan 2027 +19.30", "Sat 02 Jan 2027 -5.20"),
        ("By week", "Week of 04 Jan 2027 +19.30", "Week of 28 Dec 2026 -5.20"),
        ("By month", "January 2027 +14.10", "December 2026 -5.20", "November 2026 +9.80"),
        ("Today", "January 2027 +19.30"),
    ):
        await split.tap(button)
        says(split, *rows)


async def test_a_day_is_the_owners_day(chat):
    await book(chat.service, SOL, 110, at=datetime(2027, 1, 5, 4, 59, tzinfo=UTC))  # 23:59 in New York
    says(await chat.send("/profit daily"), "Mon 04 Jan 2027 +9.80")
    says(await chat.send("/profit last 7 days per coin"), "By pair · 7 days · USDT")
    says(await chat.send("/profit today"), "No trade closed in this period.")


async def test_more_capital_is_not_profit(traded):
    await traded.tick()
    await traded.restart(capital=5000)
    says(await traded.send("/profit"), "Net +18.70 USDT (+0.4%)")
    says(await traded.send("/balance"), "Capital 5,000.00", "Equity 5,018.70")
    assert "4,0" not in (await traded.send("/status")).text


async def test_a_part_sold_counts_as_open_until_the_rest_closes(chat):
    position = await book(chat.service, SOL)
    await chat.price(SOL, 108)
    await chat.service.executor.change(
        position.id, lambda held: held.selling(CloseReason.MANUAL, Decimal("0.5"))
    )
    await chat.price(SOL, 100)
    # Half at 107.94 and half at 99.95, less three fees.
    says(await chat.send("/profit"), "Open, if sold +3.74", "No trade closed in this period.")
    await chat.send("/close SOL")
    says(await chat.send("/profit"), "Closed trades +3.74", "Trades 1", "Profit factor no losses")


async def test_a_position_without_a_price_is_counted_at_its_stop(chat, monkeypatch):
    await book(chat.service, SOL)
    monkeypatch.setattr(chat.feed, "last_quote", lambda pair: None)
    report = await chat.send("/profit")
    says(report, "Open, if sold -5.24", "⚠️ A position with no fresh price is counted at its stop.")
    assert "No fresh price, so counted at the stop: #1" in (await chat.send("/status")).text


async def test_dollars_and_other_currencies_are_never_added_up(idle_chat):
    chat = await idle_chat.start()
    await book(chat.service, SOL, 150)
    chat.feed = None
    await chat.restart(pairs="SOL/EUR")
    await chat.deliver()
    await book(chat.service, Pair("SOL", "EUR"), 110)
    await spend(chat, "2")
    says(await chat.send("/profit"), "Net +9.80 EUR (+1.0%)", "Models cost $2.00 besides.")


async def test_another_accounts_trades_and_bill_stay_out(chat):
    theirs = await book(chat.service, SOL, 150)
    await chat.restart(exchange="kraken")
    ours = await book(chat.service, SOL, 110)
    for card in (theirs.id, ours.id, None):
        await spend(chat, "1", card)
    says(await chat.send("/profit"), "Closed trades +9.80", "Model cost -2.00")
    assert "no card or trade" in (await chat.send(f"/why {theirs.id}")).text


async def test_trades_page_from_the_newest_and_lead_to_their_trails(chat):
    for day in range(20, 0, -1):
        await book(chat.service, SOL, 100 + day, at=ago(day))
    listed = await chat.send("/trades")
    says(listed, "20 closed trades · USDT", "🟢 #20 LONG SOL/USDT", "+0.80 · +0.16R", "Page 1 of 3")
    await listed.tap("Next")
    await listed.tap("Next")
    says(listed, "🟢 #1 LONG SOL/USDT", "Page 3 of 3")
    await listed.tap("Previous")
    await listed.tap("Why #12")
    says(chat.last, "#12 SOL/USDT · 4h · closed", "+8.80 USDT · +1.76R · target")


async def test_balance_adds_up(traded):
    screen = await traded.send("/balance")
    await book(traded.service, SOL)
    await screen.tap("Refresh")
    says(screen, "Capital 1,000.00", "Closed trades +18.70", "Open, if sold -0.25", "Equity 1,018.45")
    says(screen, "In positions 100.00", "Free to trade 899.90", "SOL/USDT 1")


async def test_the_export_adds_up_and_holds_no_formula(traded):
    await book(traded.service, SOL, 100, setup='=HYPERLINK("x"),\n+1')
    name, content = (await traded.send("/export")).document
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert name == "vetodesk-paper-2027-01-05.csv"
    assert [row["result"] for row in rows] == ["9.8", "-5.2", "-5.2", "19.3", "-0.2"]
    assert (rows[0]["closed_at"], rows[0]["entry"], rows[0]["exit"]) == ("2026-11-26T12:00:00Z", "100", "110")
    assert rows[-1]["setup"] == '\'=HYPERLINK("x"),\n+1'


async def test_a_guessed_result_is_marked_and_kept_out_of_the_ratios(traded):
    await book(traded.service, SOL, 150, reason="outside", estimated=True)
    report = await traded.send("/profit")
    says(report, "Closed trades +68.50", "Trades 4", "Win rate 50%", "Best +19.30")
    assert "1 trade ended at an unknown price, for about +49.80" in report.text
    says(await traded.send("/profit by pair"), "SOL/USDT +4.60")
    says(await traded.send("/trades"), "About +49.80 · +9.96R")
