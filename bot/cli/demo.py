"""`vetodesk demo`: the real desk on paper, fast-forwarded, with the chat in the terminal."""

import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from itertools import filterfalse
from pathlib import Path
from textwrap import indent

from bot.chat.dispatch import dispatch
from bot.chat.replies import Reply
from bot.chat.words.messages import Forwarded, Incoming, receive
from bot.cli.demo_screen import Screen
from bot.cli.history import capital_in, chosen_timeframe
from bot.cli.strategies import first_trade, strategies_on
from bot.desk.desk import Desk
from bot.replay import replay, stand_in
from bot.settings import Settings, load_settings
from bot.settings.pair_list import PairList, Top
from bot.settings.proxy import require_http_proxy
from bot.wiring import open_desk
from market.analysis.turnover import TurnoverRanking, conditions
from market.charts.renderer import Renderer
from market.clock import DAY, ManualClock, SystemClock, Timeframe
from market.data.replay import ReplayFeed
from market.data.simulated import simulate
from market.errors import UserError
from market.history.archive import Archive
from market.history.files import files_in
from market.history.funding import is_funding_file
from market.history.notes import summed_up
from market.pairs import Pair
from trading.model.caller import Caller
from trading.simulation.stand_in import StandIn
from trading.strategies.look_ahead import checked_signals

AUTO_CHARTS = 3  # each takes longer to draw than a month takes to replay
_SIMULATED = {"BTC/USDT": (3, 60_000), "ETH/USDT": (8, 3_000), "SOL/USDT": (21, 140)}  # seed, first price
# Made up for the simulated market, where price dips into its zone and then takes each target.
_CHANNEL = Caller("demo", "Alpha Calls")
CALL = "🚀 #SOL/USDT LONG\nEntry: 171 - 173\nTargets: 185 / 195 / 210\nSL: 162"
_CALLED_AT = datetime(2026, 6, 30, 16, tzinfo=UTC)
_HOW = "Type a button's number or a /command (try /help). Enter lets time run on; q quits."


async def demo(files: Sequence[Path], *, auto: bool, agents: bool) -> None:
    archive = Archive.read(filterfalse(is_funding_file, files_in(files))) if files else _simulate()
    with tempfile.TemporaryDirectory() as books:
        own = load_settings(mode="paper")
        if agents:
            require_http_proxy()
        capital, remarks = capital_in(archive.currency, own)
        settings = _settings(own, archive, Path(books), agents).model_copy(update={"capital": capital})
        clock = ManualClock(_first_candle(archive, settings))
        if files and own.pairs.top:
            pairs, clock.time = _top_of(archive, own.pairs, own.pairs.top, clock.time)
            settings = settings.model_copy(update={"pairs": pairs})
        feed = ReplayFeed(archive.history, clock)
        renderer = Renderer(AUTO_CHARTS if auto and not agents else None)
        async with open_desk(
            settings, clock, feed, renderer=renderer, billing=SystemClock(), durable=False
        ) as service:
            desk = service.desk
            if agents and not desk.agents.policy.endpoints:
                raise UserError("--agents needs a model. Set VETODESK_MODEL and its provider's key in .env.")
            screen = Screen(
                desk,
                Path(tempfile.mkdtemp(prefix="vetodesk-demo-")),
                lambda: f"{clock.now().astimezone(settings.timezone):%Y-%m-%d %H:%M}",
            )
            _introduce(screen, simulated=not files, auto=auto, agents=agents)
            for note in (*remarks, *summed_up(archive.notes())):
                screen.say(note)
            if any(pair.perpetual for pair in archive.pairs):
                screen.say(
                    "Candle files hold no funding rates, so the perpetuals pay and earn no funding here."
                )
            for pair in archive.pairs:
                if (label := archive.labels[pair]) != str(pair):
                    screen.say(f"{label} until {archive.finest(pair).end:%Y-%m-%d} is traded here as {pair}.")
            screen.stopped = bool(files)  # at the start of their own history, the owner may have an idea
            steps = replay(service, feed, clock)
            steps = steps if files else _after_a_call(desk, screen, steps)
            await (_approve_all if auto else _ask_owner)(desk, screen, steps)
            if not files:
                screen.say("The market was simulated, so its results say nothing about a real one.")


def _first_candle(archive: Archive, settings: Settings) -> datetime:
    """A replay shows a strategy the same future as a backtest does, so it makes the same check."""
    frame = archive.timeframe(settings.timeframe)
    strategies = strategies_on(archive, frame, settings.strategies)
    for strategy in strategies:
        checked_signals(strategy, (archive.study(pair, strategy.timeframe) for pair in archive.pairs))
    return first_trade(archive, strategies) if strategies else archive.start(frame)


def _simulate() -> Archive:
    end, markets = datetime(2026, 12, 31, tzinfo=UTC), _SIMULATED.items()
    return Archive(
        {
            Pair.parse(name): [simulate(seed, Timeframe(240), end, 1200, price)]
            for name, (seed, price) in markets
        }
    )


def _settings(own: Settings, archive: Archive, folder: Path, agents: bool) -> Settings:
    """The owner's limits and models. Today's feeds would mean nothing in the past, so they are off."""
    changes = {
        "pairs": PairList(archive.pairs),
        "timeframe": max(chosen_timeframe(own) or archive.timeframe(), archive.coarsest),
        "exchange": "replay",
        "data_dir": folder,
        "agents_enabled": agents and own.agents_enabled,
        "autonomy": "manual",
        "reanalyze_seconds": None,
        "calendar_url": None,
        "news_feeds": (),
        "fear_greed_url": None,
        "finbert_model": None,
        "briefing_time": None,
        "heartbeat_url": None,
    }
    return own.model_copy(update=changes)


def _top_of(archive: Archive, wanted: PairList, top: Top, start: datetime) -> tuple[PairList, datetime]:
    """The setting, applied to the files' market, and when that first has a ranking."""
    ranking = TurnoverRanking({pair: archive.candles(pair, DAY) for pair in archive.pairs})
    if (first := ranking.first_month_end()) is None or first >= archive.end:
        raise UserError(
            f"VETODESK_PAIRS is top{top.count}, but no pair in the files has {conditions(archive.currency)}. "
            "Name pairs there instead, and the demo follows every file."
        )
    start, coins = max(start, first), {pair.base for pair in wanted.named}
    ours = Top(top.count, archive.currency, all(pair.perpetual for pair in archive.pairs))
    named = (pair for pair in archive.pairs if pair.base in coins)
    return PairList(named, ours, ranking.top(top.count, start) or archive.pairs), start


def _introduce(screen: Screen, *, simulated: bool, auto: bool, agents: bool) -> None:
    screen.say(f"vetodesk demo: paper trades on {'a simulated market' if simulated else 'your candles'}.")
    if agents:
        screen.say("Model calls are real, and the whole run stays within one day's budget.")
        if not simulated:
            screen.say("A model may remember this history, so the results do not judge it.")
    else:
        screen.say(
            "It runs on signals only. To add the agents, set VETODESK_MODEL and its key, and pass --agents."
        )
    if auto and not agents:
        screen.say(f"Every card is approved. The first {AUTO_CHARTS} get a chart.")
    if not auto:
        screen.say(_HOW)


async def _after_a_call(
    desk: Desk, screen: Screen, steps: AsyncIterator[datetime]
) -> AsyncIterator[datetime]:
    """With other settings the demo may start too late for it."""
    async for now in steps:
        if now == _CALLED_AT:
            screen.say(f'\nYou forward a call from "{_CHANNEL.name}". It is made up, to show each step:\n')
            screen.say(indent(CALL, "    ") + "\n")
            await _hear(desk, screen, Incoming(CALL, now, Forwarded(_CHANNEL, now)))
        yield now


async def _approve_all(desk: Desk, screen: Screen, steps: AsyncIterator[datetime]) -> None:
    owner = StandIn()
    async for _ in steps:
        if desk.notices.posted.is_set() or owner.waiting_since:
            desk.notices.posted.clear()
            await screen.deliver()
            await stand_in(desk, owner)
            await screen.deliver()
    await _results(desk, screen)
    screen.say(str(owner))


async def _ask_owner(desk: Desk, screen: Screen, steps: AsyncIterator[datetime]) -> None:
    listening = True
    async for _ in steps:
        await screen.deliver()
        try:
            if listening and screen.stopped and not await _converse(desk, screen):
                return
        except EOFError:
            if screen.messages:
                screen.say("\nNo more input, so no more cards. Approved plans run to their end.")
                listening = False
                for strategy in desk.strategies.enabled():
                    await desk.strategies.switch(strategy.name, on=False)
        screen.stopped = False
        if not listening and not (desk.cards.armed() or await desk.positions.active()):
            break
    await _results(desk, screen)


async def _results(desk: Desk, screen: Screen) -> None:
    await screen.deliver()
    if reply := await dispatch(desk, "/profit all"):
        await screen.send(Reply(reply.lines, picture=reply.picture))


async def _converse(desk: Desk, screen: Screen) -> bool:
    """False when the owner quits."""
    while typed := screen.read():
        if typed.lower() in ("q", "quit", "exit"):
            return False
        if typed.startswith("/"):
            await _run(desk, screen, typed)
        elif button := screen.button(typed):
            await _run(desk, screen, button.command, tapped=True)
        elif typed.lower() in ("help", "?"):
            await _run(desk, screen, "/help")
        elif " " in typed:
            await _hear(desk, screen, Incoming(typed, desk.clock.now()))
        elif screen.messages or sys.stdin.isatty():
            screen.say(_HOW)
        else:  # piped input, meant for the first card
            screen.typed_ahead = typed
            break
    return True


async def _hear(desk: Desk, screen: Screen, message: Incoming) -> None:
    async def acknowledge(reply: Reply) -> None:
        screen.say(reply.text)

    if reply := await receive(desk, message, acknowledge):
        await screen.send(reply)
    await screen.deliver()


async def _run(desk: Desk, screen: Screen, line: str, *, tapped: bool = False) -> None:
    reply = await dispatch(desk, line, tapped=tapped)
    if reply and reply.toast:
        screen.say(reply.text)
    elif reply:
        await screen.send(reply)
    await screen.deliver()
