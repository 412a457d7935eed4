"""One run of `vetodesk drill`: it cleans up after any earlier drill, asks, drills, and says what is left.

It holds the desk's database throughout, so no desk runs beside it. Its trade goes into books of its own,
which last only until nothing of it is left at the exchange.
"""

import asyncio
import logging
import shutil
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from bot.desk.config import standing_overrides
from bot.desk.health.drills import DrillHistory, key_digest, market_of, pass_of
from bot.drill import leftovers
from bot.drill.admission import admit, cheapest, checked_account, require_unheld
from bot.drill.comparison import Balances, compare
from bot.drill.recording import Recorder
from bot.drill.screen import Failed, Screen, Step
from bot.drill.smallest import SmallestTrade
from bot.drill.steps import POSITION, Driver, Interrupted, Steps
from bot.ops.hosting import require_lasting_folder
from bot.ops.probes import public_market
from bot.settings import Settings, load_settings
from bot.settings.baseline import Baseline
from bot.settings.pair_list import PairList
from bot.settings.proxy import require_http_proxy
from bot.wiring import live_broker
from market.clock import Clock, SystemClock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.errors import Unavailable, UserError
from market.pairs import Pair
from market.symbols import read_symbol
from market.text import counted, money, plain, rounded, sanitize
from storage.db import open_database
from storage.state import UnfinishedDrill
from storage.store import Store
from trading.broker import Broker, OutcomeUnknown
from trading.execution.executor import Executor
from trading.venues import ExchangeBroker

log = logging.getLogger(__name__)

_LEEWAY = Decimal("1.03")  # for the price to move while the owner reads
_ABOUT_STOPS = Step.STOP, Step.FIND, Step.MOVE, Step.PART
_BY_HAND = "Or close it in the exchange's app, cancel its stop, and run: vetodesk drill --forget"


async def drill(name: str | None, *, forget: bool = False, discount: bool = False) -> None:
    """Returns only if every drill has passed. It uses the live account, also if the desk is on paper."""
    settings, screen = load_settings(mode="live"), Screen()
    require_http_proxy()
    require_lasting_folder(settings)
    named = _read(name, settings) if name else None
    async with AsyncExitStack() as stack:
        desk = await stack.enter_async_context(_open_store(settings.database, settings, SystemClock()))
        if forget:
            return await _forget(settings, desk, screen)
        baseline = Baseline.of(settings)
        settings, _ = baseline.changed(standing_overrides(baseline, desk.overrides.all())[0])
        settings = settings.model_copy(update={"pairs": PairList([named])} if named else {})
        try:
            feed, clock, client = await stack.enter_async_context(public_market(settings))
            broker = live_broker(settings, feed, clock, client)
            stack.push_async_callback(broker.close)
            run = _Run(settings, desk, broker, feed, clock, screen, discount)
            await run.finish_earlier()
            for market in dict.fromkeys(map(market_of, settings.pairs)):
                pairs = [pair for pair in settings.pairs if market_of(pair) == market]
                await run.drill(await cheapest(pairs, await desk.ledger.unfinished(), feed))
        except (Unavailable, OutcomeUnknown) as error:
            cause = f"{settings.exchange}: {str(error).rstrip('.')}."
            if desk.unfinished_drills.all():
                raise UserError("\n".join([cause, *await _remains(settings, desk)])) from None
            raise UserError(f"{cause} Nothing is left open.") from None


@dataclass
class _Run:
    settings: Settings
    desk: Store
    broker: ExchangeBroker
    feed: Feed
    clock: Clock
    screen: Screen
    discount: bool

    async def finish_earlier(self) -> None:
        unfinished = self.desk.unfinished_drills.all()
        if not _books(self.settings).exists():
            if unfinished:
                raise UserError("\n".join(await _remains(self.settings, self.desk)))
            return
        async with _open_store(_books(self.settings), self.settings, self.clock) as books:
            if position := await books.ledger.position(POSITION):
                require_unheld(position.pair, await self.desk.ledger.unfinished())
                self.screen.say(f"An earlier drill on {position.pair} was cut short. Finishing it first.")
                await self.desk.unfinished_drills.put(UnfinishedDrill(position.pair))
                driver = self._driver(self.broker, books, position.pair)
                with _signals_to(driver):
                    await driver.price()
                    await driver.executor.audit(POSITION, Priority.PATIENT)  # the owner may have sold since
                    await self._clean_up(driver)
                self.screen.say("")
                if driver.signalled:
                    raise UserError("Interrupted.")
        await _discard(self.settings, self.desk)

    async def drill(self, pair: Pair) -> None:
        trade, before = await self._agreed(pair)
        recorder, failure = Recorder(self.broker, self.settings, pair, self.clock), None
        async with _open_store(_books(self.settings), self.settings, self.clock) as books:
            await self.desk.unfinished_drills.put(UnfinishedDrill(pair))
            driver = self._driver(recorder, books, pair)
            driver.executor.cache.owner_coins[pair] = before.coins, before.at
            with _signals_to(driver):
                try:
                    failure = await self._attempt(driver, trade, before)
                finally:  # also after a fault of our own
                    try:
                        await self._clean_up(driver)
                    finally:
                        self._save(recorder)
        await _discard(self.settings, self.desk)
        if failure:
            raise UserError(failure)
        self.screen.say(f"The {market_of(pair)} drill has passed on {self._account}.", "")
        if driver.signalled:
            raise UserError("Interrupted.")

    @property
    def _account(self) -> str:
        return (
            f"{self.settings.exchange}'s test account"
            if self.settings.exchange_testnet
            else self.settings.exchange
        )

    async def _agreed(self, pair: Pair) -> tuple[SmallestTrade, Balances]:
        self.screen.say(f"A {market_of(pair)} drill on {self._account}, with {pair}")
        with hurry(Priority.PATIENT):
            for found in await checked_account(pair, self.broker):
                self.screen.passed(Step.ACCOUNT, found)
            trade, before = await admit(pair, self.broker, self.feed, self.clock)
            most = trade.entry.sizing.cost * _LEEWAY
            self.screen.say("", *_terms(trade, most, len(await self.desk.ledger.active())), "")
            if self.settings.exchange_testnet:
                return trade, before
            self.screen.say("This is real money.")
            if not self.screen.agrees():
                raise UserError("\nNothing was bought.")
            trade, before = await admit(pair, self.broker, self.feed, self.clock)
        if trade.entry.sizing.cost > most:
            raise UserError("Price has moved, and it would now cost more than that. Nothing was bought.")
        return trade, before

    async def _attempt(self, driver: Driver, trade: SmallestTrade, before: Balances) -> str | None:
        """Why it did not pass."""
        record = pass_of(self.settings, trade.pair, self.clock.now())
        try:
            await Steps(driver, trade, self.screen).run()
            await compare(driver, before, self.screen, discount=self.discount)
        except Interrupted:
            return "The drill was interrupted."
        except Failed as failure:
            self.screen.failed(failure)
            withdrawn = failure.proven and failure.step in _ABOUT_STOPS
            if withdrawn and DrillHistory.of(self.desk).has_passed(self.settings, trade.pair):
                await self.desk.passed_drills.remove(record)
                return f"The drill failed at: {failure.step}. Its earlier pass no longer counts."
            return f"The drill failed at: {failure.step}."
        await self.desk.passed_drills.put(record)
        return None

    async def _clean_up(self, driver: Driver) -> None:
        """Raises `UserError`, naming all that is left, unless the exchange shows that nothing is."""
        if (position := await driver.ledger.position(POSITION)) is None:
            self.screen.say("Nothing was bought.")
            return
        if not driver.clean:
            driver.cleaning = True
            driver.interrupted.clear()
            if position.active:  # said first, as a kill may follow a SIGTERM
                closing = f"Closing: {'. '.join(leftovers.still_open(position))}"
                self.screen.warn(Step.CLEAN_UP, f"{closing}. Ctrl-C would leave it open")
            try:
                position = await driver.close(Step.CLEAN_UP)
            except Exception as failure:  # also a full disk, without which no order is sent
                if isinstance(failure, Failed):
                    self.screen.failed(failure)
                elif not isinstance(failure, Interrupted):
                    log.exception("The clean-up broke off")
                raise UserError(
                    "\n".join(_still_open(leftovers.still_open(await driver.position())))
                ) from None
        spent = leftovers.cost(position) if position.entry_fills else "Nothing was bought."
        self.screen.say("", spent, leftovers.left_behind(position))

    def _driver(self, broker: Broker, books: Store, pair: Pair) -> Driver:
        executor = Executor(broker, books.ledger, self.feed, self.clock)
        return Driver(executor, books.ledger, self.feed, self.clock, pair)

    def _save(self, recorder: Recorder) -> None:
        try:
            if path := recorder.save(self.settings.folder / "drills"):
                self.screen.say(f"Recording: {path}")
        except OSError as error:
            self.screen.say(f"The recording could not be saved: {error.strerror}.")


def _read(name: str, settings: Settings) -> Pair:
    """What the name leaves unsaid is as on the desk's first pair."""
    if (symbol := read_symbol(name)) is None:
        raise UserError(
            f"{sanitize(name, 40)} is not a pair. Write SOL/USDT, or SOL/USDT:USDT for the perpetual."
        )
    # The desk's advice writes a spot pair as SOL/USDT, also where its first pair is a perpetual.
    return symbol.like(replace(settings.pairs[0], perpetual=False) if symbol.quote else settings.pairs[0])


def _terms(trade: SmallestTrade, most: Decimal, desk_positions: int) -> Iterator[str]:
    pair, quote = trade.pair, trade.pair.quote
    yield (
        f"It buys about {plain(trade.quantity)} {pair.base} for at most {money(most, quote)} {quote}, "
        f"places a stop at about {plain(trade.stop)}, moves it, sells half, and sells the rest."
    )
    yield (
        f"Expect to pay {rounded(trade.fees, 2)} {quote} in fees, and the spread. If price fell to the stop "
        f"meanwhile, you would lose about {rounded(trade.entry.sizing.loss, 2)} {quote}."
    )
    if pair.perpetual:
        yield f"It sets {pair} to isolated margin at 1x, and leaves it so."
    if desk_positions:
        theirs = counted(desk_positions, "open position")
        yield f"It leaves alone the desk's {theirs}. Start the desk again afterwards, to guard them."


@contextmanager
def _signals_to(driver: Driver) -> Iterator[None]:
    loop, caught = asyncio.get_running_loop(), {}
    with suppress(RuntimeError):  # not the main thread, which alone gets signals
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            usual = signal.getsignal(number)
            loop.add_signal_handler(number, driver.on_signal, number)
            caught[number] = usual
    try:
        yield
    finally:
        for number, usual in caught.items():
            loop.remove_signal_handler(number)
            signal.signal(number, usual)


@asynccontextmanager
async def _open_store(path: Path, settings: Settings, clock: Clock) -> AsyncIterator[Store]:
    async with open_database(path) as db:
        store = Store(db, settings.account, clock, clock)
        await store.load()
        yield store


def _books(settings: Settings) -> Path:
    """Named after the key too, so that a clean-up never sells in another account."""
    return settings.folder / "drills" / settings.account.replace(" ", "-") / f"{key_digest(settings)}.db"


async def _discard(settings: Settings, desk: Store) -> None:
    """The desk's note goes first, as books without it are simply cleaned up again."""
    for unfinished in desk.unfinished_drills.all():
        await desk.unfinished_drills.remove(unfinished)
    _books(settings).unlink(missing_ok=True)
    shutil.rmtree(_books(settings).parent, ignore_errors=True)


def _still_open(lines: list[str]) -> list[str]:
    again = "Run vetodesk drill again to close it."
    return ["", "Still at the exchange:", *(f"  {line}" for line in lines), again, _BY_HAND]


async def _last_known(settings: Settings) -> list[str] | None:
    """None without the books."""
    if not _books(settings).exists():
        return None
    async with _open_store(_books(settings), settings, SystemClock()) as books:
        position = await books.ledger.position(POSITION)
    return leftovers.still_open(position) if position else ["Nothing: it had sent no order"]


async def _remains(settings: Settings, desk: Store) -> list[str]:
    pairs = ", ".join(str(unfinished.pair) for unfinished in desk.unfinished_drills.all())
    cut_short = f"An earlier drill on {pairs} was cut short"
    if (lines := await _last_known(settings)) is not None:
        return [f"{cut_short}.", *_still_open(lines)]
    return [f"{cut_short}, with another key or in books that are gone. Run it with that key.", _BY_HAND]


async def _forget(settings: Settings, desk: Store, screen: Screen) -> None:
    if not (desk.unfinished_drills.all() or _books(settings).exists()):
        raise UserError("No drill is unfinished, so there is nothing to forget.")
    lines = ["Unknown, as its books cannot be read"]
    with suppress(UserError):
        lines = await _last_known(settings) or lines
    await _discard(settings, desk)
    screen.say("The drill is forgotten, and nothing was sent. Whatever remains of this is yours:", *lines)
