"""`vetodesk demo`: the real desk on paper, fast-forwarded, with the chat in the terminal."""

import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from bot.chat.courier import deliver
from bot.chat.dispatch import dispatch
from bot.chat.terminal import Terminal
from bot.desk.approve import approve
from bot.desk.desk import Desk
from bot.replay import replay
from bot.settings import Settings, load_settings
from bot.wiring import open_desk
from market.candles import Candles
from market.clock import ManualClock, SystemClock, Timeframe
from market.errors import Mistake
from market.files import read_candles
from market.painter import Painter
from market.pairs import Pair
from market.replay import ReplayFeed
from market.simulated import simulate
from market.study import WARM_UP
from storage.cards import CardState

AUTO_CHARTS = 3  # each takes longer to draw than a month takes to replay
_USUAL = Timeframe(240)
_SIMULATED = {"BTC/USDT": (3, 60_000), "ETH/USDT": (8, 3_000), "SOL/USDT": (21, 140)}  # seed, first price
_HOW = "Type a button's number, a /command, Enter to go on, or q to quit."

History = dict[Pair, list[Candles]]


async def demo(files: Sequence[Path], *, auto: bool, agents: bool) -> None:
    history = _read(files) if files else _simulate()
    folder = Path(tempfile.mkdtemp(prefix="vetodesk-demo-"))
    with tempfile.TemporaryDirectory(dir=folder) as books:
        settings = _settings(history, Path(books), agents)
        clock = ManualClock(_start(history, settings.timeframe))
        feed = ReplayFeed(history, clock)
        painter = Painter(AUTO_CHARTS if auto and not agents else None)
        terminal = Terminal(folder, lambda: f"{clock.now().astimezone(settings.timezone):%Y-%m-%d %H:%M}")
        async with open_desk(
            settings, clock, feed, painter=painter, billing=SystemClock(), durable=False
        ) as desk:
            if agents and not desk.runner.policy.endpoints:
                raise Mistake("--agents needs a model. Set VETODESK_MODEL and its provider's key in .env.")
            _introduce(terminal, simulated=not files, auto=auto, agents=agents)
            await (_approve_all if auto else _ask_owner)(desk, terminal, replay(desk, feed, clock, history))
            await _run(desk, terminal, "/status")


def _read(files: Sequence[Path]) -> History:
    history: History = defaultdict(list)
    for pair, candles in map(read_candles, files):
        history[pair].append(candles)
    return dict(history)


def _simulate() -> History:
    end = datetime(2026, 12, 31, tzinfo=UTC)
    return {
        Pair.parse(name): [simulate(seed, _USUAL, end, 1200, price)]
        for name, (seed, price) in _SIMULATED.items()
    }


def _settings(history: History, folder: Path, agents: bool) -> Settings:
    frames = [run.timeframe for runs in history.values() for run in runs]
    coarsest_needed = max(min(run.timeframe for run in runs) for runs in history.values())
    own = load_settings(mode="paper")
    usual = own.timeframe if "timeframe" in own.model_fields_set else min(max(frames), _USUAL)
    if len({pair.quote for pair in history}) > 1:
        raise Mistake("The files' pairs must share one quote currency.")
    changes = {
        "pairs": tuple(history),
        "timeframe": max(usual, coarsest_needed),
        "exchange": "replay",
        "data_dir": folder,
        "agents_enabled": agents and own.agents_enabled,
        "calendar_url": None,
    }
    return own.model_copy(update=changes)


def _start(history: History, timeframe: Timeframe) -> datetime:
    """Where the finest files begin, or as soon after as the indicators have warmed up."""
    runs = [run for runs in history.values() for run in runs]
    finest = min(run.timeframe for run in runs)
    warm = min(run.start for run in runs) + WARM_UP * timeframe.span
    if warm >= max(run.end for run in runs):
        raise Mistake(f"Not enough data: the indicators need {WARM_UP} {timeframe} candles to warm up.")
    return max(warm, min(run.start for run in runs if run.timeframe == finest))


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
    async for _ in steps:
        if desk.store.outbox.posted.is_set():
            desk.store.outbox.posted.clear()
            await deliver(desk, terminal)
            for card in await desk.store.cards.in_state(CardState.PENDING):
                await approve(desk, card.id, card.token)
            await deliver(desk, terminal)
    await deliver(desk, terminal)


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
