import csv
import io
from datetime import timedelta
from decimal import Decimal as D

import pytest

from tests.harness import BTC, ETH, SOL
from tests.markets import then, trending


def rows(message):
    return list(csv.DictReader(io.StringIO(message.document[1].decode("utf-8-sig"))))


async def test_the_digest_prices_a_veto_and_an_early_close_against_the_plans_as_offered(idle_chat):
    later = {SOL: (104, 111), ETH: (2950, 2800), BTC: (61_000, 67_000)}
    first = {SOL: 100.0, ETH: 3000.0, BTC: 60_000.0}
    history = {
        pair: then(trending(first[pair]), *closes, *closes[-1:] * 80) for pair, closes in later.items()
    }
    chat = await idle_chat.start(history=history, strategies="off", briefing_time="08:00")
    await chat.desk.digest.send_weekly()
    await chat.open("sol long stop 95 target 110 risk 10")
    await chat.price(SOL, 102)
    await chat.send("/close sol")
    await (await chat.send("/trade eth long stop 2850 target 3300")).tap("Veto")
    await chat.open("btc long stop 57000 target 66000")
    await chat.price(BTC, 66_000)
    await chat.tick(days=2)

    assert "05 Jan to 07 Jan" in (await chat.send("/week")).text  # holding starts when the desk did
    sol, vetoed = await chat.desk.positions.get(1), await chat.desk.cards.get(2)
    text = (await chat.send("/week")).text
    missed = float(text.split("Edits and exits by hand: cost ")[1].split(" on 1 plan")[0])
    assert missed == pytest.approx(float(sol.quantity * 8), rel=0.01)
    saved = float(text.split("Vetoes: gained ")[1].split(" on 1 plan")[0])
    assert saved == pytest.approx(float(vetoed.sizing.loss), rel=0.03)
    made = sol.pnl + (await chat.desk.positions.get(3)).pnl
    assert f"Your own ideas: {made:+.2f} on 2 trades" in text and "Had you just held BTC, ETH, SOL: +" in text

    counts, asked = [], len(chat.find("Your week"))
    for step in (timedelta(days=3), timedelta(hours=25), timedelta(hours=1)):  # Sunday, then Monday twice
        chat.clock.time += step
        await chat.restart()
        await chat.desk.digest.send_weekly()
        await chat.deliver()
        counts.append(len(chat.find("Your week")))
    assert counts == [asked, asked + 1, asked + 1]
    await chat.tick(days=4)
    assert "Your own decisions" not in (await chat.send("/week")).text


async def test_the_briefing_names_yesterdays_trades_and_each_markets_price_and_trigger(chat):
    await chat.open()
    await chat.price(SOL, 94)
    await chat.price(SOL, 100)
    text = (await chat.send("/briefing")).text
    assert "#1 long SOL -" in text and "· stop" in text
    assert "SOL 100 (+" in text and "swing trigger: above 101" in text


async def test_fills_and_koinlys_rows_add_up_to_the_books(idle_chat):
    chat = await idle_chat.start(pairs="SOL/USDT,ETH/USDT:USDT")
    await chat.open("sol long stop 95 targets 105 110")
    await chat.price(SOL, 110)
    await chat.open("eth short stop 3100 target 2700")
    await chat.send("/close eth")
    await (await chat.send("/adopt sol 1 stop 100")).tap("Approve")
    sol, eth = [await chat.desk.positions.get(key) for key in (1, 2)]

    fills = rows(await chat.send("/export fills"))
    assert [(row["position"], row["side"], row["kind"]) for row in fills] == [
        *[("1", side, "trade") for side in ("buy", "sell", "sell")],
        *[("2", side, "trade") for side in ("sell", "buy")],
        ("3", "buy", "adoption"),
    ]
    message = await chat.send("/export 2027 Koinly")
    assert message.document[1].startswith(b"Date,Sent Amount,") and message.document[0].endswith(
        "koinly-2027.csv"
    )
    assert "Left out: 1 adopted" in message.text and "paper trades" in message.text
    found = rows(message)
    signs = {"Received": 1, "Sent": -1, "Fee": -1}
    net = {
        currency: sum(
            s * D(r[f"{n} Amount"]) for r in found for n, s in signs.items() if r[f"{n} Currency"] == currency
        )
        for currency in ("USDT", "SOL")
    }
    assert net == {"USDT": pytest.approx(sol.pnl + eth.pnl), "SOL": 0}
    assert [(row["Date"], row["Sent Currency"]) for row in found if row["Label"] == "realized gain"] == [
        ("2027-01-05 12:00:00", "USDT")
    ]
    assert "No rows to export from 2026" in (await chat.send("/export koinly 2026")).text
    assert "Write /export" in (await chat.send("/export tax")).text
