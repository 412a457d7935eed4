"""`VETODESK_PAIRS=top10`, from the setting to the chat."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.settings import load_settings
from market.errors import Unavailable, UserError
from market.pairs import Pair
from tests.harness import BTC, ETH, SOL
from tests.markets import NOW, traded

XRP, SUI, USDC = (Pair(base, "USDT") for base in ("XRP", "SUI", "USDC"))
FEBRUARY = datetime(2027, 2, 1, tzinfo=UTC)
# Millions a day: until the new year, and then. XRP takes SOL's place at the end of January.
MILLIONS = {BTC: (90, 90), ETH: (50, 50), SOL: (30, 5), XRP: (10, 70), SUI: (3, 3), USDC: (500, 500)}
MARKET = {pair: traded(before * 1e6, after * 1e6) for pair, (before, after) in MILLIONS.items()}


@pytest.fixture
async def chat(idle_chat):
    await idle_chat.start(pairs="top3", timeframe="1d", history=MARKET)
    await idle_chat.tick()
    return idle_chat


def followed(chat):
    return " ".join(pair.base for pair in chat.desk.config.settings.pairs)


def spoil(chat, monkeypatch, *pairs, serving=None):
    """Their daily candles cannot be had, or come as `serving` leaves them."""
    candles = chat.feed.candles

    async def faulty(pair, timeframe):
        if pair in pairs and serving is None:
            raise Unavailable("the exchange did not answer in time")
        found = await candles(pair, timeframe)
        return serving(found) if pair in pairs else found

    monkeypatch.setattr(chat.feed, "candles", faulty)
    return lambda: monkeypatch.setattr(chat.feed, "candles", candles)


async def february(chat, tries=1):
    chat.clock.time = FEBRUARY
    for attempt in range(tries):
        await chat.tick(minutes=10 * attempt)


@pytest.mark.parametrize(
    ("exchange", "typed", "meant"),
    [
        ("binance", "top10", "top10/USDT"),
        ("binance", "TOP 100", "top100/USDT"),
        ("binance", "Top1/usdc", "top1/USDC"),
        ("binance", "sui, top10", "top10/USDT,SUI/USDT"),
        ("binance", "top10,SUI/EUR", "top10/EUR,SUI/EUR"),
        ("binance", "top5-perp,SUI,BTC/USDT", "top5/USDT:USDT,SUI/USDT:USDT,BTC/USDT"),
        ("binance", "top5/USDT:USDT", "top5/USDT:USDT"),
        ("binance", "top5/BTC", "top5/BTC"),
        ("Hyperliquid", "top10,HYPE", "top10/USDC:USDC,HYPE/USDC:USDC"),
        ("binance", "TOP/USDT,STOP1/USDT", "TOP/USDT,STOP1/USDT"),
    ],
)
def test_the_setting_is_read(monkeypatch, exchange, typed, meant):
    monkeypatch.setenv("VETODESK_EXCHANGE", exchange)
    for text in (typed, meant):
        monkeypatch.setenv("VETODESK_PAIRS", text)
        assert str(load_settings().pairs) == meant


@pytest.mark.parametrize(
    "typed",
    ["top0", "top101", "topten", "top10,top20", "top10.5", "top10/USDC,SUI/USDT", "top100,SUI", "top", ""],
)
def test_a_doubtful_setting_is_refused(monkeypatch, typed):
    monkeypatch.setenv("VETODESK_PAIRS", typed)
    with pytest.raises(UserError, match="VETODESK_PAIRS: " + ("it is blank" if not typed else "")):
        load_settings()


async def test_it_starts_on_one_pair_and_then_follows_the_ranking_quietly(idle_chat):
    chat = await idle_chat.start(pairs="top3,SUI,ETH", timeframe="1d", history=MARKET)
    assert followed(chat) == "BTC SUI ETH"
    assert "Being ranked" in (await chat.send("/pairs")).text
    await chat.tick()
    await chat.tick(hours=5)
    assert followed(chat) == "BTC ETH SOL SUI"
    [notice] = chat.find("Following: BTC, ETH, SOL, SUI")
    assert notice.silent
    assert {pair for _, pair in await chat.service.store.scans.latest()} == {BTC, ETH, SOL, SUI}


async def test_a_restart_keeps_the_ranking_without_asking_again(chat, monkeypatch):
    monkeypatch.setattr(chat.feed, "day_turnovers", None)
    await chat.restart()
    assert followed(chat) == "BTC ETH SOL"
    await chat.tick(days=3)
    await chat.send("/settings depth fast")
    assert followed(chat) == "BTC ETH SOL"
    assert len(chat.find("Top 3")) == 1


async def test_a_pair_that_drops_out_keeps_its_position_plan_and_alert(chat):
    await chat.open("SOL long stop 95 target 110 size 100")
    await chat.send("/alert sol 104")
    chat.clock.time = FEBRUARY - timedelta(hours=1)
    await chat.tick()
    assert followed(chat) == "BTC ETH SOL"
    await chat.open("SOL long at 98 stop 95 target 110")
    await february(chat)
    assert followed(chat) == "BTC XRP ETH"
    [notice] = chat.find("Joined: XRP\nLeft: SOL")
    assert "in SOL go on" in notice.text
    assert [card.pair for card in chat.desk.cards.armed()] == [SOL]
    assert await chat.desk.alerts.pair_for("BINANCE:SOLUSDT") == SOL
    await chat.price(SOL, 104)
    assert not chat.desk.price_alerts.all()
    await chat.price(SOL, 111)
    assert not await chat.desk.positions.active()


@pytest.mark.parametrize(
    "serving", [None, lambda all_: all_[:0], lambda all_: all_[:-1], lambda all_: all_[-100:]]
)
async def test_a_member_that_cannot_be_read_keeps_its_place_until_it_can(chat, monkeypatch, serving):
    mend = spoil(chat, monkeypatch, SOL, serving=serving)
    await february(chat, tries=2)
    assert followed(chat) == "BTC ETH SOL"
    await chat.tick(minutes=10)
    assert followed(chat) == "BTC XRP SOL"
    await chat.restart()
    mend()
    await chat.tick()
    assert followed(chat) == "BTC XRP ETH"


async def test_an_outage_keeps_the_last_ranking_and_is_told_once(chat, monkeypatch):
    async def away(*_, **__):
        raise Unavailable("the exchange cannot be reached")

    turnovers, chat.feed.day_turnovers = chat.feed.day_turnovers, away
    await february(chat, tries=4)
    await chat.restart()
    await february(chat, tries=4)
    assert followed(chat) == "BTC ETH SOL"
    assert len(chat.find("could not be ranked")) == 1
    assert "cannot be reached" in (await chat.send("/pairs")).text
    chat.feed.day_turnovers = turnovers
    await chat.tick(hours=1)
    assert followed(chat) == "BTC XRP ETH"


async def test_a_market_that_is_too_thin_says_so(idle_chat):
    chat = await idle_chat.start(pairs="top3", timeframe="1d", history={BTC: traded(1e5)})
    for _ in range(3):
        await chat.tick(minutes=10)
    assert followed(chat) == "BTC" and chat.find("2,000,000 USDT")


async def test_the_chat_changes_it_and_the_change_is_kept(idle_chat):
    chat = await idle_chat.start(pairs="ETH/USDT,SUI/USDT", timeframe="1d", history=MARKET)
    await chat.send("/pairs add top 2")
    assert followed(chat) == "ETH SUI"  # until it is ranked
    await chat.tick()
    assert followed(chat) == "BTC ETH SUI"
    assert "top 2" in (await chat.send("/pairs remove btc")).text
    await chat.send("/pairs remove sui")
    await chat.send("/pairs add btc")  # it now stays, whatever its rank
    await chat.restart()
    assert str(chat.desk.config.settings.pairs) == "top2/USDT,ETH/USDT,BTC/USDT"
    await chat.send("/settings pairs TOP10")
    await chat.tick()
    assert followed(chat) == "BTC ETH SOL XRP SUI" and chat.find("Only 5 had")
    await chat.send("/pairs top1, xrp")
    assert followed(chat) == "BTC XRP"
    for refused in ("top5/USDC", "top500", "top5-perp", "top5, nosuch"):
        await chat.send(f"/pairs {refused}")
        assert followed(chat) == "BTC XRP"
    await chat.send("/pairs remove top1")
    assert (followed(chat), chat.desk.config.settings.pairs.top) == ("XRP", None)
    await chat.send("/pairs reset")
    assert followed(chat) == "ETH SUI"


async def test_every_list_of_a_hundred_pairs_fits_a_phone(idle_chat):
    market = {Pair(f"COIN{n}", "USDT"): traded(3e6 + n, until=NOW) for n in range(100)} | {BTC: MARKET[BTC]}
    chat = await idle_chat.start(pairs="top100", timeframe="1d", history=market)
    await chat.tick()
    assert len(chat.desk.config.settings.pairs) == 100
    choosing = ("chart", "analyze", "trade", "alert", "mute", "pairs remove")
    for command in (*choosing, "pairs", "pairs remove zzz", "status", "why", "balance", "briefing"):
        await chat.send(f"/{command}")
    for message in chat.telegram.messages:
        assert len(message.text) < 1000 and message.text.count("\n") < 30 and len(message.buttons) <= 24
    chooser = await chat.send("/chart")
    await chooser.tap("Next ›")
    assert "COIN80/USDT" in chooser.buttons
