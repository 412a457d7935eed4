"""The running desk loses its prices, candles, key or clock. The owner hears of it once, and of its end."""

import asyncio
import math
import socket
import sqlite3
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta

import pytest

from bot import wiring
from bot.cli import serve
from bot.desk.entries import scanner
from bot.desk.health import outages
from bot.desk.positions import reconciliation
from bot.jobs import Job
from bot.settings import load_settings
from market.clock import to_ms
from market.data import live_prices
from market.errors import UserError
from tests.fakes.exchange import KEY, SECRET, FakeExchange
from tests.fakes.server import until
from tests.fakes.telegram import Refusal
from tests.harness import ETH, SOL, QuickRenderer
from tests.host_clock import HostClock
from tests.markets import FOUR_HOURS, NOW, trending

LIVE = {"mode": "live", "exchange_key": KEY, "exchange_secret": SECRET}
IDEA = "/trade sol long stop 95 target 110"
SPEED = 50  # jobs take their turns this much faster
GRACE = 0.2


class Running:
    """All that `vetodesk run` starts, in this process."""

    def __init__(self, chat, exchange, host):
        self.telegram, self.exchange, self.engine, self.host = chat.telegram, exchange, exchange.engine, host
        self.configure, self._stack = chat.configure, AsyncExitStack()
        self.telegram.now = host.world.now
        self.configure(exchange_url=exchange.url, pairs="SOL/USDT,ETH/USDT")

    async def start(self, *more, **settings):
        self.configure(**settings)
        self.service, jobs = await self._stack.enter_async_context(wiring.open_exchange_desk(load_settings()))
        self.desk = self.service.desk
        jobs = [replace(job, seconds=max(job.seconds / SPEED, 0.05)) for job in jobs]
        stopping, greeted = asyncio.Event(), len(self.telegram.find("▶️ Desk"))
        running = asyncio.create_task(serve.Host(self.service, (*jobs, *more)).run(stopping))
        self._stack.push_async_callback(lambda: stopping.set() or running)
        await until(lambda: len(self.telegram.find("▶️ Desk")) > greeted)

    async def stop(self):
        await self._stack.aclose()

    async def send(self, text, expecting):
        before = len(self.telegram.find(expecting))
        self.telegram.type(text)
        return (await until(lambda: self.telegram.find(expecting)[before:], 10))[0]

    async def buy(self):
        self.telegram.press(await self.send(IDEA, "LONG SOL"), "Approve")
        await self.hear("Filled")

    async def hear(self, words):
        return await self.telegram.wait_for(words, 10)

    def lose_prices(self):
        self.exchange.stream = "silent"
        self.exchange.fail("5xx", "ticker", times=math.inf)

    def mend(self):
        self.exchange.stream = "live"
        self.exchange.mend()

    def headlines(self):
        """Of the notices that begin or end an outage."""
        first_lines = [message.text.splitlines()[0] for message in self.telegram.messages]
        return [
            line
            for line in first_lines
            if line[0] in "🚨⚠🔌✅" and "SOL/USDT ·" not in line and "Filled" not in line
        ]


@pytest.fixture
async def running(idle_chat, monkeypatch):
    for module, name, value in (
        (outages, "GRACE", timedelta(seconds=GRACE)),
        (outages, "CALM", timedelta(seconds=GRACE)),
        (serve, "OUTAGE_WATCH_SECONDS", 0.02),
        (serve.Host, "_warm_up", lambda self: asyncio.sleep(0)),
        (serve.Pace, "take", lambda *given: 0),
        (wiring, "Renderer", QuickRenderer),
        (live_prices, "POLL_SECONDS", 0.01),
        (live_prices, "QUIET", timedelta(seconds=0.1)),
        (scanner, "RETRY", timedelta(seconds=0.05)),
    ):
        monkeypatch.setattr(module, name, value)
    host = HostClock(monkeypatch, NOW + timedelta(minutes=20))
    async with FakeExchange(clock=host.world) as exchange:
        exchange.heartbeat = 0.03
        exchange.engine.add(SOL, 100, candles=trending())
        exchange.engine.add(ETH, 3000, candles=trending(3000.0))
        monkeypatch.setattr("market.data.pacing.TokenBucket.spend", lambda self, cost: 0)
        running = Running(idle_chat, exchange, host)
        yield running
        await running.stop()


@pytest.mark.parametrize("seconds", [-3600, 150])
async def test_a_step_of_the_hosts_clock_changes_nothing(running, seconds):
    await running.start(**LIVE)
    await running.buy()
    running.host.step(seconds)
    running.exchange.requests.clear()
    await until(lambda: running.exchange.sent("open"), 10)
    await running.send("/close 1 50%", "at market?")
    running.engine.move(SOL, 111)
    await running.hear("Target hit")
    assert (running.engine.working(), running.headlines()) == ([], [])


async def test_a_command_sent_while_the_machine_slept_is_known_to_be_old(running):
    await running.start()
    await running.buy()
    running.host.sleep(60)
    running.telegram.type("/close 1")
    running.host.sleep(3600)
    await running.hear("sent 60 min ago")
    await running.hear("This machine slept for 61 min")


async def test_lost_prices_are_one_alert_and_one_end_across_a_restart(running, caplog):
    await running.start(**LIVE)
    await running.buy()
    running.lose_prices()
    alert = await running.hear("No prices for ETH/USDT, SOL/USDT")
    assert alert.text.startswith("🚨") and "Targets and trails of #1 wait" in alert.text
    assert "No prices for ETH/USDT, SOL/USDT" in caplog.text
    assert "No prices for" in (await running.send("/status", "Equity")).text
    await running.stop()
    await running.start()
    await asyncio.sleep(2 * GRACE)
    running.mend()
    await running.hear("Prices are back")
    assert running.headlines() == [
        "🚨 No prices for ETH/USDT, SOL/USDT",
        "✅ Prices are back for ETH/USDT, SOL/USDT",
    ]


async def test_one_held_pair_without_a_price_is_an_alert_and_another_pair_is_not(running):
    await running.start(**LIVE)
    await running.buy()
    running.engine.markets[ETH].spread = -1
    await running.hear("⚠️ No prices for ETH/USDT")
    running.engine.markets[SOL].spread = -1
    assert "impossible price" in (await running.hear("🚨 No prices for SOL/USDT")).text


async def test_prices_that_the_desk_fails_to_act_on_count_as_lost(running, monkeypatch):
    async def broken(*given):
        raise KeyError

    monkeypatch.setattr("trading.execution.executor.Executor.on_price", broken)
    await running.start()
    assert "KeyError" in (await running.hear("No prices")).text


async def test_an_outage_of_the_whole_exchange_is_told_once(running, monkeypatch):
    monkeypatch.setattr(reconciliation, "OUTAGE_AFTER", timedelta(seconds=3 * GRACE))
    await running.start(**LIVE)
    running.exchange.stream = "silent"
    running.exchange.fail("5xx", times=math.inf)
    await running.hear("The exchange is not answering")
    running.mend()
    await running.hear("The exchange is back")
    await asyncio.sleep(2 * GRACE)
    assert running.headlines() == ["🔌 The exchange is not answering", "✅ The exchange is back"]


async def test_lost_candles_are_told_with_their_end(running):
    running.exchange.fail("5xx", "candles", times=math.inf)
    await running.start()
    await running.hear("No candles")
    running.mend()
    await running.hear("Candles are back")
    assert running.headlines() == [
        "⚠️ No candles for ETH/USDT, SOL/USDT",
        "✅ Candles are back for ETH/USDT, SOL/USDT",
    ]


async def test_a_card_names_the_candles_that_could_not_be_had(running):
    gone, serve_candles = {to_ms(NOW) - n * FOUR_HOURS.ms for n in (5, 6, 7)}, running.exchange.candles
    running.exchange.candles = lambda *asked: [row for row in serve_candles(*asked) if row[0] not in gone]
    await running.start()
    assert "Missing 3 of the last 100 candles" in (await running.send(IDEA, "LONG SOL")).text


async def test_commands_that_cannot_be_fetched_are_told(running, monkeypatch):
    monkeypatch.setattr("bot.chat.telegram.sender.RETRY_SECONDS", 0.02)
    await running.start()
    running.telegram.faults["getUpdates"] = [Refusal("Bad Gateway", 502)] * 1000
    running.telegram.wake()
    await running.hear("Your commands are not reaching")
    running.telegram.faults.clear()
    await running.hear("Commands reach the desk again")


@pytest.mark.parametrize("first_back", ["getUpdates", "sendMessage"])
async def test_an_outage_of_all_telegram_is_one_message_afterwards(running, monkeypatch, caplog, first_back):
    monkeypatch.setattr("bot.chat.telegram.sender.RETRY_SECONDS", 0.02)
    await running.start()
    faults = running.telegram.faults
    faults |= {method: [Refusal("Bad Gateway", 502)] * 1000 for method in ("getUpdates", "sendMessage")}
    running.telegram.wake()
    await until(lambda: "A notice waits for Telegram" in caplog.text)
    del faults[first_back]
    await asyncio.sleep(0.1)
    faults.clear()
    assert "Telegram was out of reach for " in (await running.hear("Commands reach the desk again")).text
    assert running.headlines() == ["✅ Commands reach the desk again"]


async def test_the_pinned_message_says_that_the_desk_is_stopped_until_it_runs_again(running):
    await running.start(**LIVE, pinned_status="true")
    await running.buy()
    pinned = await running.hear("Updated: ")
    await running.stop()
    assert pinned.text.startswith("⏹ Desk stopped · LIVE") and "No faults" not in pinned.text
    assert "stops rest on the exchange" in pinned.text and "wait for a restart" in pinned.text
    await running.start()
    await until(lambda: "#1 SOL long" in pinned.text, 10)


async def test_a_stuck_job_is_told_shown_and_stops_the_heartbeat(running, pages):
    pages.pages["/ping"], released = "OK", asyncio.Event()
    await running.start(
        Job("hanging", 0.05, lambda: released.wait(), limit=0.1), heartbeat_url=f"{pages.url}/ping"
    )
    assert "stuck" in (await running.hear("A fault in the desk: hanging")).text
    assert "A fault in the desk: hanging" in (await running.send("/status", "Equity")).text
    heartbeat = wiring.Heartbeat(running.desk.config.settings.heartbeat_url, running.desk.monitor)
    await heartbeat.beat()
    assert pages.requests == []
    released.set()
    await running.hear("Working again: hanging")
    await heartbeat.beat()
    assert pages.requests
    assert len(running.headlines()) == 2


@pytest.mark.parametrize(
    ("error", "name"), [(asyncio.CancelledError(), "fragile"), (sqlite3.OperationalError("full"), "database")]
)
async def test_a_job_outlives_any_error_and_its_recovery_is_told(running, error, name):
    errors = [error] * 3

    async def fragile():
        if errors:
            raise errors.pop()

    await running.start(Job("fragile", 0.02, fragile))
    await running.hear("Working again")
    assert running.headlines() == [f"🚨 A fault in the desk: {name}", f"✅ Working again: {name}"]


async def test_a_key_refused_at_a_restart_is_an_alert_and_the_desk_recovers(running):
    await running.start(**LIVE)
    await running.buy()
    await running.stop()
    running.exchange.fail("key", "balance", times=math.inf)
    await running.start()
    alert = await running.hear("account fails its check")
    assert "VETODESK_EXCHANGE_KEY" in alert.text and not alert.silent
    await running.send("/trade eth long stop 2900 target 3300", "The account fails its check")
    running.mend()
    await running.hear("account passes its check")
    running.engine.move(SOL, 111)
    await running.hear("Target hit")


async def test_a_key_that_can_withdraw_bars_entries_and_still_guards(running):
    await running.start(**LIVE)
    await running.buy()
    await running.stop()
    running.engine.can_withdraw = True
    await running.start()
    await running.hear("can withdraw")
    await running.send("/trade eth long stop 2900 target 3300", "cannot be traded live")
    running.engine.move(SOL, 111)
    await running.hear("Target hit")
    await running.stop()
    with pytest.raises(UserError, match="can withdraw"):
        await running.start()


async def test_a_webhook_port_in_use_does_not_leave_a_position_unguarded(running):
    await running.start()
    await running.buy()
    await running.stop()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        await running.start(webhook_port=taken.getsockname()[1], webhook_secret="long enough to be a secret")
        assert "VETODESK_WEBHOOK_PORT" in (await running.hear("alerts cannot arrive")).text
    await running.hear("alerts arrive again")


async def test_a_start_that_is_refused_with_a_live_position_open_is_told_once(running):
    await running.start(**LIVE)
    await running.buy()
    await running.stop()
    running.configure(mode="paper")
    for _ in range(2):
        with pytest.raises(UserError, match="Positions are open"):
            await serve.serve(load_settings())
    [alert] = running.telegram.find("The desk cannot run")
    assert "Positions are open on live" in alert.text
