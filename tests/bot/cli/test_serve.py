"""Starting, running and stopping, with Telegram there or not."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from bot.chat.telegram import sender
from bot.cli import serve
from bot.jobs import Job, core_jobs
from market.errors import UserError
from market.pairs import exact
from tests.fakes.exchange import KEY, SECRET
from tests.fakes.server import until
from tests.fakes.telegram import OWNER, Refusal
from tests.harness import SOL
from trading.broker import OutcomeUnknown
from trading.model.notices import Notice, Urgency
from trading.model.order import Role
from trading.simulation.paper import PaperBroker

IDEA = "/trade SOL long stop 95 target 110"
GROUP = -1001
LIVE = {"exchange_key": KEY, "exchange_secret": SECRET}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0.01)


@asynccontextmanager
async def hosted(chat, *jobs):
    """The host takes over the chat's desk, and is stopped on leaving. Gives the event that stops it."""
    await chat.channel.close()
    stopping = asyncio.Event()
    protection = [job for job in core_jobs(chat.service) if job.name == "protection"]
    running = asyncio.create_task(serve.Host(chat.service, (*protection, *jobs)).run(stopping))
    try:
        yield stopping
    finally:
        stopping.set()
        await asyncio.wait_for(running, 30)


async def test_trading_goes_on_while_telegram_is_down_at_the_start(chat, telegram):
    await chat.open()
    telegram.down, turns = True, []

    async def fall():
        await chat.service.executor.on_price(SOL, chat.feed.show(SOL, exact(97 - len(turns))))
        turns.append(await chat.service.store.ledger.active())

    async with hosted(chat, Job("prices", 0.01, fall)):
        await until(lambda: turns and not turns[-1])
        assert not chat.find("Stop hit")
        telegram.down = False
        await telegram.wait_for("Stop hit")


async def test_a_refused_token_ends_only_a_desk_with_nothing_to_guard(chat, telegram, caplog):
    telegram.faults["getMe"] = [Refusal("Unauthorized", 401)]
    with pytest.raises(UserError, match="TELEGRAM_BOT_TOKEN"):
        async with hosted(chat):
            await until(lambda: not telegram.faults["getMe"])
            await until(lambda: "chat" not in {task.get_name() for task in asyncio.all_tasks()})
    await chat.restart()
    async with hosted(chat):
        assert "Desk started" in (await telegram.wait_for("▶️ Desk")).text, "the failed start does not count"
    await chat.restart()
    await chat.open()
    telegram.faults["getMe"] = [Refusal("Unauthorized", 401)]
    async with hosted(chat):
        await until(lambda: "still being guarded" in caplog.text)


async def test_a_failing_job_is_reported_once_and_tried_again(chat, telegram):
    turns = []

    async def broken():
        turns.append(1)
        raise OSError("disk full")

    async with hosted(chat, Job("backup", 0.01, broken)):
        await until(lambda: len(turns) > 3 and chat.find("disk full"))
    assert len(chat.find("A fault in the desk: backup")) == 1


async def test_an_alert_does_not_wait_behind_a_groups_flood_wait(idle_chat, telegram, caplog):
    chat = await idle_chat.start(chat_id=GROUP)
    telegram.shut[GROUP] = Refusal("Too Many Requests: retry after 900", 429, retry_after=900)
    async with hosted(chat):
        await until(lambda: "A notice waits" in caplog.text)
        await chat.service.store.outbox.post(Notice("test", "Unprotected", urgency=Urgency.ALERT))
        assert (await telegram.wait_for("Unprotected", 5)).chat == OWNER
        assert len(telegram.messages) == 1, "the greeting can wait"
        await chat.service.store.outbox.delivered(await chat.service.store.outbox.next())


async def test_a_fault_that_a_group_refuses_reaches_the_owner(idle_chat, telegram):
    async def broken():
        raise OSError("disk full")

    chat = await idle_chat.start(chat_id=GROUP)
    telegram.shut[GROUP] = Refusal("Bad Request: CHAT_RESTRICTED")
    async with hosted(chat, Job("backup", 60, broken)):
        assert (await telegram.wait_for("disk full", 5)).chat == OWNER


async def test_a_shutdown_never_comes_between_an_entry_and_its_stop(idle_chat, telegram):
    asked, willing = asyncio.Event(), asyncio.Event()

    class SlowStops(PaperBroker):
        async def place(self, order):
            if order.role is Role.STOP:
                asked.set()
                await willing.wait()
            return await super().place(order)

    chat = await idle_chat.start(broker=lambda chat: SlowStops(chat.feed, chat.clock))
    card = await chat.send(IDEA)
    async with hosted(chat) as stopping:
        telegram.press(card.message, "Approve")
        await asked.wait()
        stopping.set()
        await asyncio.sleep(0.2)
        assert not chat.find("Desk stopped")
        willing.set()
    [position] = await chat.service.store.ledger.active()
    assert position.protected
    assert chat.find("Filled")
    assert "Paper stops are settled from the missed candles" in chat.last.text
    assert chat.last.silent


async def test_a_shutdown_waits_for_a_stop_that_is_being_moved(idle_chat, telegram):
    asked, willing = asyncio.Event(), asyncio.Event()

    class SlowMoves(PaperBroker):
        async def place(self, order):
            if order.role is Role.STOP and order.price == 97:
                asked.set()
                await willing.wait()
            return await super().place(order)

    chat = await idle_chat.start(broker=lambda chat: SlowMoves(chat.feed, chat.clock))
    await chat.open()
    async with hosted(chat) as stopping:
        telegram.type("/sl 1 97")
        await asked.wait()
        stopping.set()
        await asyncio.sleep(0.2)
        willing.set()
    [position] = await chat.service.store.ledger.active()
    assert position.protected
    assert position.live(Role.STOP)[0].price == 97


async def test_a_stop_that_cannot_be_confirmed_in_time_is_named(idle_chat, monkeypatch):
    class NoAnswer(PaperBroker):
        async def place(self, order):
            if order.role is Role.STOP:
                raise OutcomeUnknown("timeout")
            return await super().place(order)

        async def look_up(self, order):
            raise OutcomeUnknown("timeout")

    monkeypatch.setattr(serve, "SECURING_SECONDS", 0.1)
    chat = await idle_chat.start(broker=lambda chat: NoAnswer(chat.feed, chat.clock), mode="live", **LIVE)
    await chat.open()
    async with hosted(chat):
        await chat.telegram.wait_for("Desk started")
    assert "#1 SOL/USDT has no confirmed stop" in chat.last.text
    assert not chat.last.silent


async def test_a_restart_says_what_happened_meanwhile(chat, telegram):
    await chat.open()
    await chat.send("/trade eth long stop 2900 target 3300")
    async with hosted(chat):
        assert "/help" in (await telegram.wait_for("Desk started")).text
    await chat.restart()
    chat.clock.time += timedelta(hours=13)
    chat.feed.show(SOL, exact(94))
    async with hosted(chat):
        greeting = await telegram.wait_for("Desk restarted")
    result = (await chat.service.store.ledger.position(1)).pnl
    assert greeting.text.splitlines()[1:] == [
        "It was stopped for 13 h.",
        f"#1 SOL/USDT closed meanwhile: {result:.2f}",
        "1 card ended meanwhile",
        "No open positions",
    ]


async def test_the_greeting_names_a_pair_that_is_not_traded(chat, telegram):
    await chat.restart(pairs="SOL/USDT,SOLL/USDT")
    async with hosted(chat):
        warning = (await telegram.wait_for("Desk started")).text.splitlines()[2:]
    assert len(warning) == 1
    assert "SOLL/USDT" in warning[0]


@pytest.mark.parametrize(
    ("method", "refusal"),
    [
        ("setMyCommands", Refusal("Too Many Requests: retry after 900", 429, retry_after=900)),
        ("deleteWebhook", Refusal("Not Found", 404)),
    ],
)
async def test_the_chat_opens_though_a_formality_is_refused(idle_chat, telegram, method, refusal):
    telegram.faults[method] = [refusal]
    chat = await idle_chat.start()
    assert "PAPER" in (await chat.send("/status")).text


async def test_a_refused_token_also_points_at_a_self_hosted_server(idle_chat, telegram):
    telegram.faults["getMe"] = [Refusal("Not Found", 404)]
    with pytest.raises(UserError, match="VETODESK_TELEGRAM_URL"):
        await idle_chat.start()


async def test_a_stop_amid_busy_duties_logs_no_error(chat, telegram, caplog):
    jobs = [Job(f"busy {number}", 0.002, lambda: asyncio.sleep(0)) for number in range(5)]
    async with hosted(chat, *jobs):
        await telegram.wait_for("Desk started")
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
