"""Setup's last steps: where the owner trades, the exchange's key, and the strategies."""

import math
from pathlib import Path

import pytest

from bot.ops.venue_probe import OFFERED
from bot.settings import load_settings
from market.data.exchange import connect
from tests.fakes.exchange import KEY, PASSWORD, SECRET, FakeExchange
from tests.fakes.exchange.account import LIVE, pair_of
from tests.fakes.telegram import OWNER, TOKEN

SAVED = f"TELEGRAM_BOT_TOKEN={TOKEN}\nVETODESK_OWNER_IDS={OWNER}\nVETODESK_PAIRS=SOL/USDT\n"
EARLIER = ["", "", "none"]  # the bot, its owner and the model stay as they are


@pytest.fixture
def exchanges(telegram, monkeypatch):
    """One fake for each exchange that is offered."""
    fakes = {name: FakeExchange(name.replace("binanceus", "binance")) for name in OFFERED}
    for kind in (*LIVE, "binanceus"):
        fakes[kind.split()[0]].engine.add(pair_of(kind))

    def plugged(name, *more, **options):
        client = connect(name, *more, **options)
        return fakes[name].plug(client)

    for module in ("bot.ops.probes", "bot.ops.venue_probe", "trading.venues"):
        monkeypatch.setattr(f"{module}.connect", plugged)
    monkeypatch.setenv("VETODESK_TELEGRAM_URL", telegram.url)
    Path(".env").write_text(SAVED)
    return fakes


async def test_it_offers_what_answers_with_its_fee_and_names_each_refusal(vetodesk, exchanges, monkeypatch):
    monkeypatch.setattr("bot.ops.venue_probe.SECONDS", 3)
    exchanges["binance"].blocked = lambda request: None if "vision" in request.host else (451, "")
    exchanges["bybit"].blocked = lambda request: (403, "blocked access from your country")
    exchanges["okx"].fail("hang", times=math.inf)
    ran = await vetodesk("setup", typed=[*EARLIER, "99", "krakn", "2", "n"])
    expected = (
        "✗ bybit: the exchange refuses this region",
        "✗ okx: no answer within 3 s",
        "1 binance Binance, spot, fee 0.1%, paper only, as it refuses trading from this region",
        "2 kraken Kraken, spot, fee 0.8% 3",
        "a number from the list",
        "Did you mean kraken?",
    )
    assert ran.status == 0 and [words for words in expected if words not in ran.text] == []
    assert Path(".env").read_text() == f"{SAVED}VETODESK_EXCHANGE=kraken\n"


async def test_answers_that_end_before_the_question_change_nothing(vetodesk, exchanges):
    assert (await vetodesk("setup", typed=EARLIER)).status == 0
    assert Path(".env").read_text() == SAVED


@pytest.mark.parametrize("venue", [name for name in OFFERED if name != "binanceus"])
async def test_a_key_is_checked_and_kept_in_the_keychain(vetodesk, exchanges, keychain, monkeypatch, venue):
    monkeypatch.setattr("bot.ops.setup.OFFERED", [venue])
    ran = await vetodesk(
        "setup", "--keyring", typed=[*EARLIER, *[venue] * (venue != "binance"), "y", KEY, SECRET, PASSWORD]
    )
    settings, written = load_settings(), Path(".env").read_text() + ran.text
    assert ran.status == 0 and "cannot withdraw" in ran.text and "vetodesk drill" in ran.text
    assert (settings.exchange, settings.mode, settings.exchange_secret.get_secret_value()) == (
        venue,
        "paper",
        SECRET,
    )
    assert settings.pairs[0] in exchanges[venue].engine.markets and not exchanges[venue].engine.orders
    assert not any(secret in written for secret in (KEY, SECRET, PASSWORD))


async def test_a_wrong_key_and_one_that_can_withdraw_are_not_saved(vetodesk, exchanges, monkeypatch):
    monkeypatch.setattr("bot.ops.setup.OFFERED", [])
    exchanges["binance"].engine.can_withdraw = True
    ran = await vetodesk("setup", typed=[*EARLIER, "y", KEY, "wrong-secret", "y", KEY, SECRET, "n"])
    assert ran.status == 0 and "refuses the key" in ran.text and "this key can withdraw" in ran.text
    assert Path(".env").read_text() == SAVED


async def test_a_live_desk_keeps_its_exchange_and_an_old_key_goes_to_no_other(vetodesk, exchanges):
    account = f"{SAVED}VETODESK_EXCHANGE_KEY={KEY}\nVETODESK_EXCHANGE_SECRET={SECRET}\n"
    Path(".env").write_text(f"{account}VETODESK_MODE=live\n")
    ran = await vetodesk("setup", typed=[*EARLIER, ""])
    assert ran.status == 0 and "Where do you trade" not in ran.text and not exchanges["kraken"].requests
    Path(".env").write_text(account)
    ran = await vetodesk("setup", typed=[*EARLIER, "kraken", "n"])
    assert "still another exchange's" in ran.text
    assert not any(KEY in str(request.headers) for fake in exchanges.values() for request in fake.requests)


async def test_it_offers_each_strategy_in_a_line_and_enter_keeps_the_choice(vetodesk, exchanges):
    ran = await vetodesk("setup", typed=[*EARLIER, "", "n", "trnd", "mine.py", "2"])
    assert "no edge since 2022" in ran.text and "none since 2025" in ran.text and "cannot be read" in ran.text
    await vetodesk("setup", typed=[*EARLIER, "", "n", ""])
    assert Path(".env").read_text() == f"{SAVED}VETODESK_STRATEGIES=trend\n"


@pytest.mark.parametrize(("typed", "zone"), [("berlin", "Europe/Berlin"), ("utc+5:30", "UTC+05:30")])
async def test_a_model_without_a_key_can_be_skipped_and_the_zone_is_asked_and_kept(
    vetodesk, exchanges, monkeypatch, typed, zone
):
    monkeypatch.setattr("bot.ops.setup.OFFERED", [])
    ran = await vetodesk("setup", typed=["", "", "1", "", "Skip", "n", "", "atlantis", typed])
    assert "nothing was given" in ran.text and "Signals only" in ran.text and "a time zone such" in ran.text
    assert f"Times are in {zone}" in (await vetodesk("setup", typed=[*EARLIER, "n", "", ""])).text
    assert Path(".env").read_text() == f"{SAVED}VETODESK_TIMEZONE={zone}\n"


@pytest.mark.parametrize(
    ("answer", "locked", "kept"), [("y", False, True), ("", False, False), ("y", True, False)]
)
async def test_it_offers_the_keychain_where_there_is_one(vetodesk, exchanges, keychain, answer, locked, kept):
    keychain.locked = locked
    ran = await vetodesk("setup", typed=[*EARLIER, "", "n", "", "", answer])
    assert ran.status == 0 and (TOKEN not in Path(".env").read_text()) == bool(keychain.secrets) == kept
    assert load_settings().telegram()[0] == TOKEN
