"""Pairs, numbers, zones and timeframes as owners really type them, in the chat and in the settings."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.settings.loading import settings_from, value_of
from market.errors import UserError
from market.pairs import Pair
from tests.fakes.exchange import FakeExchange
from tests.harness import BTC, SOL
from tests.markets import NOW, trending
from tests.process import World


def said(message):
    return " ".join(message.text.split())


def markets(*symbols):
    return {Pair.parse(symbol): trending() for symbol in symbols}


def loaded(**given):
    return settings_from({f"VETODESK_{name.upper()}": text for name, text in given.items()})


@given(
    st.integers(-48, 56),
    st.sampled_from(["GMT", "UTC", "utc ", ""]),
    st.sampled_from(["{}:{:02}", "{:02}{:02}"]),
)
def test_an_offset_is_ahead_of_utc_when_it_says_plus(quarters, prefix, form):
    typed = prefix + "+-"[quarters < 0] + form.format(*divmod(abs(quarters) * 15, 60))
    zone = value_of("timezone", typed)
    assert (
        zone.utcoffset(None)
        == value_of("timezone", str(zone)).utcoffset(None)
        == quarters * timedelta(minutes=15)
    )


@settings(max_examples=25)
@given(
    st.sampled_from(sorted(name for name in available_timezones() if name.count("/") and "Etc" not in name))
)
def test_a_city_is_its_own_zone_or_is_asked_about(name):
    try:
        zone = value_of("timezone", name.rpartition("/")[2].replace("_", " ").lower())
    except UserError as error:
        assert name in str(error)
    else:
        for moment in (NOW, NOW + timedelta(days=182)):
            assert moment.astimezone(zone).utcoffset() == moment.astimezone(ZoneInfo(name)).utcoffset()


@pytest.mark.parametrize("typed", ["GMT+15", "UTC+5.30", "3", "IST", "West"])
def test_a_doubtful_zone_is_refused(typed):
    with pytest.raises(UserError):
        loaded(timezone=typed)


async def test_gmt_plus_three_is_three_hours_ahead_and_outlives_a_restart(idle_chat):
    chat = await idle_chat.start(timezone="GMT+3")
    assert "Next scan 19:00" in said(await chat.send("/status"))  # 16:00 UTC
    await chat.send("/settings timezone gmt−5")
    await chat.restart()
    assert "Next scan 11:00" in said(await chat.send("/status"))


MINUTES = {
    "m": 1,
    "min": 1,
    " minutes": 1,
    "h": 60,
    "H": 60,
    " hours": 60,
    "d": 1440,
    "D": 1440,
    " day": 1440,
}
MINUTES |= {"w": 10080, "W": 10080, "mo": 43200, " month": 43200}


@settings(max_examples=300)
@given(st.sampled_from([0, 1, 2, 3, 4, 5, 7, 12, 15, 24, 60, 240]), st.sampled_from(list(MINUTES)))
def test_a_timeframe_is_as_long_as_it_says_or_is_refused(count, unit):
    minutes = count * MINUTES[unit]
    if minutes in (1, 3, 5, 15, 30, 60, 120, 240, 360, 480, 720, 1440):
        assert value_of("timeframe", f"{count}{unit}").minutes == minutes
    else:
        with pytest.raises(UserError, match="is not a timeframe"):
            value_of("timeframe", f"{count}{unit}")


async def test_a_month_is_never_taken_for_a_minute(chat):
    for line in (
        "/chart sol 1M",
        "/settings timeframe 1 M",
        "/settings timeframe 3M",
        "/trade sol stop 95 deadline 1M",
    ):
        assert "months" in (await chat.send(line)).text
    with pytest.raises(UserError, match="VETODESK_TIMEFRAME: 1M means months"):
        loaded(timeframe="1M")
    assert [loaded(timeframe=typed).timeframe.minutes for typed in ("15M", "H4", "Daily")] == [15, 240, 1440]


async def test_a_coin_that_ends_in_the_quote_currency_is_that_coin(idle_chat):
    chat = await idle_chat.start(pairs="ETH/BTC,W/BTC", history=markets("WBTC/BTC", "SOL/BTC"))
    assert "LONG WBTC/BTC" in (await chat.send("/trade WBTC long")).text
    await chat.send("/pairs remove w")
    await chat.send("/pairs add WBTC solbtc")
    assert list(map(str, chat.desk.config.settings.pairs)) == ["ETH/BTC", "WBTC/BTC", "SOL/BTC"]


@pytest.mark.parametrize("typed", ["btc-perp", "btc perp", "BTCUSDT.P"])
async def test_a_perpetual_is_added_and_removed_by_its_usual_names(idle_chat, typed):
    chat = await idle_chat.start(
        pairs="BTC/USDT,SOL/USDT:USDT", history=markets("BTC/USDT:USDT", "PERP/USDT")
    )
    before = chat.desk.config.settings.pairs
    await chat.send(f"/pairs add {typed}")
    assert chat.desk.config.settings.pairs == (*before, Pair("BTC", "USDT", True))
    assert "LONG BTC/USDT:USDT" in (await chat.send(f"/trade {typed} long")).text
    await chat.send(f"/pairs remove {typed}")
    assert chat.desk.config.settings.pairs == before


async def test_names_are_resolved_against_the_exchanges_own_list(telegram, models):
    async with World(telegram, models) as world:
        for coin in ("SOL", "A", "AUSDT", "币安人生"):
            world.exchange.engine.add(Pair(coin, "USDT"), 100, candles=trending())
        await world.run(pairs="solusdt")
        await world.send("/pairs add ausdt 币安人生", "Added AUSDT/USDT, 币安人生/USDT")
        card = await world.send("/trade 币安人生 long stop 95 target 110", "LONG 币安人生/USDT")
        await world.tap(card, "Approve")
        await world.process.until(lambda: telegram.find("Filled #1"))
        await world.send("/close 币安人生", "#1")


async def test_a_download_takes_a_listed_coin_before_a_pair_spelt_alike(vetodesk, monkeypatch, tmp_path):
    async with FakeExchange("binance") as exchange:
        for symbol in ("SOLV/BTC", "SOLVBTC/USDT", "ETH/BTC"):
            exchange.engine.add(Pair.parse(symbol), 100, candles=trending(end=datetime.now(UTC), count=10))
        monkeypatch.setenv("VETODESK_EXCHANGE_URL", exchange.url)
        since = f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d}"
        await vetodesk("candles", "download", "solvbtc", "ethbtc", "--from", since)
    assert {file.name for file in tmp_path.glob("candles/*.csv")} == {"SOLVBTC_USDT-4h.csv", "ETH_BTC-4h.csv"}


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("btc long stop 58\u00a0000 target 66\u202f000", "Stop 58000 -3.3% Target 66000"),
        ("btc long stop 58 000 usdt target 66 000 $", "Stop 58000 -3.3% Target 66000"),
        ("long stop 58000 target 66 000 btc", "Stop 58000 -3.3% Target 66000"),
        ("btc long stop −3% target +10 %", "Stop 58200 -3.0% Target 66000"),
        ("btc long stop 58000 target −3%", "lies above the price"),
        ("sol long stop 95 target 110 120", "TP 1 110 +10.0% TP 2 120"),
    ],
)
async def test_numbers_in_a_trade(chat, typed, shown):
    assert shown in said(await chat.send(f"/trade {typed}"))


async def test_a_price_in_euros_is_read_on_a_euro_desk_and_asked_about_on_another(idle_chat):
    chat = await idle_chat.start()
    question = await chat.send("/trade btc long sl=58\u00a0000€, target 66000")
    assert "is in EUR, but the price is in USDT" in question.text
    await question.tap("58000 USDT")
    assert "Stop 58000 " in said(chat.last)
    chat.feed = None
    await chat.restart(pairs="BTC/EUR")
    await chat.deliver()
    assert "Stop 58000 " in said(await chat.send("/trade btc long stop 58000€ target 66000"))


async def test_a_grouped_price_is_one_level_and_two_numbers_are_a_ladder(chat):
    async def levels():
        return {
            p.pair: (p.exits.stop, *(t.price for t in p.exits.targets))
            for p in await chat.service.store.ledger.active()
        }

    await chat.open("btc stop 57000 target 66000")
    await (await chat.send("/tp 67 000")).tap("#1")
    await chat.open()
    for line in ("/sl 1 58\u00a0000", "/tp 2 115", "/tp sol 120 130", "/sl sol −3%"):
        await chat.send(line)
    assert await levels() == {BTC: (58000, 67000), SOL: (97, 120, 130)}


@pytest.mark.parametrize(
    ("typed", "coin"),
    [
        ("take long stop 95 target 110 take 50%", "TAKE"),
        ("long TAKE stop 95 target 110 take 50%", "TAKE"),
        ("long long stop 95 target 110 take 50%", "LONG"),
        ("a stop at 95 target 110 take 50%", "A"),
        ("a long sol stop 95 target 110 take 50%", "SOL"),
    ],
)
async def test_a_coin_may_be_named_like_a_word_of_the_command(idle_chat, typed, coin):
    chat = await idle_chat.start(pairs="SOL/USDT,TAKE/USDT,LONG/USDT,A/USDT")
    card = said(await chat.send(f"/trade {typed}"))
    assert f"LONG {coin}/USDT" in card and "Stop 95 " in card and "Closes 50% at the target" in card


def test_settings_take_the_same_pairs_and_numbers_as_the_chat():
    read = loaded(
        pairs="btcusdt, eth-usdt; SOLUSDT.P",
        capital="$25\u00a0000",
        risk_per_trade_pct="1,5 %",
        daily_budget_usd="$0,50",
        cache_ttl_seconds="14,400",
    )
    assert list(map(str, read.pairs)) == ["BTC/USDT", "ETH/USDT", "SOL/USDT:USDT"]
    assert (read.capital, read.risk_per_trade_pct) == (25000, Decimal("1.5"))
    assert (read.daily_budget_usd, read.cache_ttl_seconds) == (Decimal("0.5"), 14400)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"capital": "25.000"}, "two numbers. Write 25 or 25000"),
        ({"daily_budget_usd": "1,500"}, "two numbers. Write 1.5 or 1500"),
        ({"capital": "1000 USDT", "pairs": "ETH/BTC"}, "it is in BTC, not USDT"),
        ({"risk_per_trade_pct": "$2"}, "it is in %, not USD"),
        ({"max_positions": "2,5"}, "write a whole number"),
        ({"pairs": "ETH/BTC,WBTC"}, "'WBTC' is not a pair"),
    ],
)
def test_a_setting_that_could_be_two_things_stops_the_start(given, words):
    with pytest.raises(UserError, match=words):
        loaded(**given)


@pytest.mark.parametrize("levels", ["sl=95,tp=110", "sl 95;tp 110.", "sl @95 tp @110!"])
async def test_punctuation_around_levels(chat, levels):
    assert "Stop 95 -5.0% Target 110" in said(await chat.send(f"/trade sol long {levels}"))


async def test_krakens_code_for_bitcoin_adds_bitcoin(idle_chat):
    chat = await idle_chat.start(pairs="SOL/USDT", history=markets("BTC/USDT"))
    assert "Added BTC/USDT" in (await chat.send("/pairs add XBT/USDT")).text


def test_the_fee_is_written_as_any_percentage():
    assert loaded(fee_pct="0,25 %").fee_pct == 0.25
