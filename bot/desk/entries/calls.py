"""Other people's calls. Their text is data: it ends as numbers on a card that waits for a tap."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from typing import TypeVar
from weakref import WeakValueDictionary

from agents.roles.call_reader import CALL_READER, NAME, TRANSCRIBER, Brief, CallRead
from agents.runtime.answers import A
from agents.runtime.runner import Agent, Answered, Failed, Runner
from bot.calls.coins import unbundled
from bot.calls.pricing import fitting
from bot.calls.reader import numbers_in, prices_besides, read, symbols_in
from bot.calls.readings import Call, Levels, Reading
from bot.calls.spelling import plain_text
from bot.calls.terms import already_reached, notes, price_factor, terms_of, unread
from bot.desk.agents import Agents
from bot.desk.config import Config
from bot.desk.entries.analysis import Analysis
from bot.desk.entries.cards import Cards
from market.candles import Bar
from market.clock import Clock
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import Pair, Side
from market.runtime.secrets import redact
from market.symbols import Symbol, read_symbol
from market.text import duration
from storage.store import Store
from trading.model.caller import Caller
from trading.model.plan import Denial
from trading.model.position import Position
from trading.model.proposal import Origin, Proposal
from trading.model.received_call import ReadBy, ReceivedCall

B = TypeVar("B")

PASTED = Caller("pasted", "Pasted calls")
OLDEST = timedelta(days=7)  # and for as long, a call is remembered
FRESH = timedelta(minutes=5)
_CHECK_IT = {
    ReadBy.MODEL: "⚠️ Read by a model: check the levels",
    ReadBy.PICTURE: "⚠️ Read from a picture: check the levels",
}


@dataclass(frozen=True)
class Repeat:
    """The same caller's same call has had this card."""

    card: Proposal


@dataclass
class Calls:
    _store: Store
    _clock: Clock
    _feed: Feed
    _runner: Runner
    _config: Config
    _agents: Agents
    _cards: Cards
    _analysis: Analysis
    # Forwards come in bursts, and a pair has one analysis at a time.
    _turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def __post_init__(self) -> None:
        read("long 多")  # compiles the keywords, which the first forward would otherwise wait for

    def read(self, text: str, *, own: bool = False) -> Reading:
        """By code alone. It never waits."""
        return read(text, self._listed(), own=own)

    def cannot_read(self, *, picture: bool) -> str | None:
        """Why no model will be asked, if none will."""
        blind = "VETODESK_VISION is off" if picture and not self._runner.policy.vision else None
        return self._runner.off(NAME) or blind

    async def transcribe(self, picture: bytes) -> str:
        return "\n".join((await self._ask(TRANSCRIBER, None, picture)).lines)

    async def restate(self, text: str) -> str | None:
        """The call as a model reads it, in words that code can read. None if the model sees none."""
        answer = await self._ask(CALL_READER, Brief(plain_text(text), numbers_in(text)))
        if not answer.is_new_call:
            return None
        named = read_symbol(answer.coin)
        for symbol in symbols_in(text, self._listed()):
            if named and unbundled(symbol.base)[0] == unbundled(named.base)[0]:
                return _in_plain_words(symbol, answer, text)
        raise UserError("the model named a coin that is not in it")

    async def keep(
        self, text: str, call: Call, caller: Caller, posted_at: datetime, read_by: ReadBy
    ) -> ReceivedCall:
        """A repeat gives the earlier one, if that had a card."""
        same = caller.key, call.symbol.base, [replace(levels, unused=()) for levels in call.readings]
        token, calls = sha256(repr(same).encode()).hexdigest()[:12], self._store.received_calls
        async with self._store.transaction():
            if (earlier := self.kept(token)) and earlier.card:
                return earlier
            for old in calls.all():
                if not self.kept(old.token):
                    await calls.remove(old)
            storable = redact(text).encode(errors="replace").decode()
            await calls.put(
                kept := ReceivedCall(token, caller.key, caller.name, storable, read_by, posted_at)
            )
        return kept

    def kept(self, token: str) -> ReceivedCall | None:
        received = self._store.received_calls.get(token)
        return received if received and self._clock.now() - received.posted_at <= OLDEST else None

    async def readings(self, call: Call, pair: Pair) -> tuple[list[Levels], Decimal]:
        """Those that fit the pair's live price, and that price."""
        price = (await self._feed.quote(pair)).entry(call.readings[0].side)
        return fitting(call, price, price_factor(call.symbol.base, pair.base)), price

    async def propose(
        self, received: ReceivedCall, call: Call, levels: Levels, pair: Pair, price: Decimal
    ) -> Proposal | Repeat | Denial:
        async with self._turns.setdefault(pair.base, asyncio.Lock()):
            if repeat := await self.repeat(received):
                return repeat
            said = await self._notes(received, call, levels, pair, price)
            terms, caller = terms_of(levels, price), received.caller
            card = await self._analysis.propose(
                pair, levels.side, terms, Origin.CALL, unread(call, levels), sender=caller, notes=said
            )
            if isinstance(card, Proposal):
                await self._store.received_calls.put(replace(received, card=card.id))
            return card

    async def repeat(self, received: ReceivedCall) -> Repeat | None:
        latest = self.kept(received.token)
        card = await self._cards.get(latest.card) if latest and latest.card else None
        return Repeat(card) if card else None

    async def followed(self, caller: Caller, coins: frozenset[str]) -> list[Position | Proposal]:
        """That caller's open trades and cards: in these coins, if any are named."""
        found: list[Position | Proposal] = [card for card in self._cards.open() if card.caller == caller]
        for position in await self._store.ledger.active():
            if (card := await self._cards.get(position.id)) and card.caller == caller:
                found.append(position)
        return [each for each in found if not coins or unbundled(each.pair.base)[0] in coins]

    async def _notes(
        self, received: ReceivedCall, call: Call, levels: Levels, pair: Pair, price: Decimal
    ) -> tuple[str, ...]:
        age, bars = self._clock.now() - received.posted_at, list[Bar]()
        said = [_CHECK_IT[received.read_by]] if received.read_by in _CHECK_IT else []
        if age > FRESH:
            said.append(f"It was {duration(age)} old when it came")
            with suppress(Unavailable):
                bars = await self._feed.bars_since(pair, received.posted_at)
        said += already_reached(levels, price, [bar for bar in bars if bar.opened_at >= received.posted_at])
        if levels.side is Side.SHORT and not any(ours.perpetual for ours in self._config.settings.pairs):
            said.append("A short, so on the perpetual")
        return *said, *notes(call, levels, pair, price)

    async def _ask(self, agent: Agent[B, A], brief: B, picture: bytes | None = None) -> A:
        if reason := self.cannot_read(picture=bool(picture)):
            raise UserError(reason)
        if limited := await self._agents.take_analysis(NAME):
            raise UserError(limited.reason)
        result = await self._runner.ask(agent, brief, image=picture)
        if isinstance(result, Answered):
            return result.answer
        raise UserError(result.detail if isinstance(result, Failed) else result.reason)

    def _listed(self) -> Sequence[Pair]:
        return *self._config.settings.pairs, *self._feed.listed_pairs()


def _in_plain_words(symbol: Symbol, answer: CallRead, text: str) -> str:
    name = "#" + "/".join(filter(None, (symbol.base, symbol.quote))) + ".P" * bool(symbol.perpetual)
    leverage = re.search(r"\d{1,3}", answer.leverage)
    # Code then sees a level that the model dropped, and does not say that none was given.
    others = prices_besides(text, (*answer.entry, *answer.targets, answer.stop))
    lines = (
        f"Also {'; '.join(others)}" if others else "",
        f"{name} {answer.side}",
        f"Entry: {answer.way} {'; '.join(answer.entry)}" if answer.entry else "Entry: market",
        f"Targets: {'; '.join(answer.targets)}" if answer.targets else "",
        f"Stop: {answer.stop}" if answer.stop else "",
        f"Leverage: {leverage[0]}x" if leverage and leverage[0] in plain_text(text) else "",
    )
    return "\n".join(filter(None, lines))
