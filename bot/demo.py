"""`vetodesk demo`: the real desk on paper, fast-forwarded, with the chat in the terminal."""

import tempfile
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from bot.backtest.owner import StandIn
from bot.chat.courier import deliver
from bot.chat.dispatch import dispatch
from bot.chat.terminal import Terminal
from bot.desk.desk import Desk
from bot.history import chosen_timeframe
from bot.replay import replay, stand_in
from bot.settings import Settings, load_settings
from bot.wiring import open_desk
from market.archive import Archive
from market.clock import ManualClock, SystemClock, Timeframe
from market.errors import Mistake
from market.painter import Painter
from market.pairs import Pair
from market.replay import ReplayFeed
from market.simulated import simulate

AUTO_CHARTS = 3  # each takes longer to draw than a month takes to replay
_USUAL = Timeframe(240)
_SIMULATED = {"BTC/USDT": (3, 60_000), "ETH/USDT": (8, 3_000), "SOL/USDT": (21, 140)}  # seed, first price
_HOW = "Type a button's number, a /command, Enter to go on, or q to quit."


async def demo(files: Sequence[Path], *, auto: bool, agents: bool) -> None:
    archive = Archive.read(files) if files else _simulate()
    with tempfile.TemporaryDirectory() as books:
        settings = _settings(archive, Path(books), agents)
        clock = ManualClock(archive.start(settings.timeframe))
        feed = ReplayFeed(archive.history, clock)
        painter = Painter(AUTO_CHARTS if auto and not agents else None)
        async with open_desk(
            settings, clock, feed, painter=painter, billing=SystemClock(), durable=False
        ) as desk:
            if agents and not desk.runner.policy.endpoints:
                raise Mistake("--agents needs a model. Set VETODESK_MODEL and its provider's key in .env.")
            terminal = Terminal(
                Path(tempfile.mkdtemp(prefix="vetodesk-demo-")),
                lambda: f"{clock.now().astimezone(settings.timezone):%Y-%m-%d %H:%M}",
            )
            _introduce(terminal, simulated=not files, auto=auto, agents=agents)
            for note in archive.notes():
                terminal.say(note)
            await (_approve_all if auto else _ask_owner)(desk, terminal, replay(desk, feed, clock))


def _simulate() -> Archive:
    end = datetime(2026, 12, 31, tzinfo=UTC)
    markets = {Pair.parse(name): start for name, start in _SIMULATED.items()}
    return Archive(
        {pair: [simulate(seed, _USUAL, end, 1200, price)] for pair, (seed, price) in markets.items()}
    )


def _settings(archive: Archive, folder: Path, agents: bool) -> Settings:
    own = load_settings(mode="paper")
    changes = {
        "pairs": archive.pairs,
        "timeframe": max(chosen_timeframe(own) or archive.timeframe(), archive.coarsest),
        "exchange": "replay",
        "data_dir": folder,
        "agents_enabled": agents and own.agents_enabled,
        "calendar_url": None,
    }
    return own.model_copy(update=changes)


def _introduce(terminal: Terminal, *, simulated: bool, auto: bool, agents: bool) -> None:
    terminal.say(f"vetodesk demo: paper trades on {'a simulated market' if simulated else 'your candles'}.")
    if not agents:
        terminal.say(
            "It runs on signals only. To add the agents, set VETODESK_MODEL and its key, and pass --agents."
        )
    if auto and not agents:
        terminal.say(f"Every card is approved. The first {AUTO_CHARTS} get a chart.")
    if not auto:
        terminal.say(_HOW)


async def _approve_all(desk: Desk, terminal: Terminal, steps: AsyncIterator[datetime]) -> None:
    owner = StandIn()
    async for _ in steps:
        if desk.store.outbox.posted.is_set() or owner.waiting_since:
            desk.store.outbox.posted.clear()
            await deliver(desk, terminal)
            await stand_in(desk, owner)
            await deliver(desk, terminal)
    await deliver(desk, terminal)
    await _run(desk, terminal, "/profit all")
    terminal.say(str(owner))


async def _ask_owner(desk: Desk, terminal: Terminal, steps: AsyncIterator[datetime]) -> None:
    listening = True
    async for _ in steps:
        seen = terminal.messages
        await deliver(desk, terminal)
        try:
            if listening and terminal.messages > seen and not await _converse(desk, terminal):
                return
        except EOFError:  # piped input has run out: see the open trades to their end
            listening = False
        if not listening and not await desk.store.ledger.active():
            return


async def _converse(desk: Desk, terminal: Terminal) -> bool:
    """False when the owner quits."""
    while typed := terminal.console.input("> ").strip():
        if typed.lower() in ("q", "quit", "exit"):
            return False
        if typed.startswith("/"):
            await _run(desk, terminal, typed)
        elif button := terminal.button(typed):
            await _run(desk, terminal, button.command, tapped=True)
        else:
            terminal.say(_HOW)
    return True


async def _run(desk: Desk, terminal: Terminal, line: str, *, tapped: bool = False) -> None:
    reply = await dispatch(desk, line, tapped=tapped)
    if reply and reply.toast:
        terminal.say(reply.text)
    elif reply:
        await terminal.send(reply)
    await deliver(desk, terminal)
