"""A second look at an open position, asked for or due. Its advice waits for the owner's tap."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from agents.case.case import Case
from agents.roles.second_look import SECOND_LOOK, Brief, opinion
from agents.runtime.runner import Answered, Failed, Runner
from bot.desk.agents import Agents
from bot.desk.charts import Charts
from bot.desk.config import Config
from bot.desk.entries.evidence import evidence_on
from bot.desk.entries.gates import Gates
from bot.desk.positions import second_look_wording as wording
from bot.desk.positions.manage import Positions, hands_off_text
from bot.desk.positions.valuation import Valuation
from bot.desk.world.event_warnings import EventWarnings
from market.analysis.study import View
from market.clock import DAY, Clock, Timeframe
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.news.calendar import Calendar
from market.news.feeds import News
from storage.second_looks import Occasion, SecondLook
from storage.store import Store
from trading.execution.executor import together
from trading.model.position import Position
from trading.model.proposal import Opinion
from trading.risk.adjustment import Action, Adjustment
from trading.risk.sizing import size
from trading.simulation.adjusted_trade import AdjustedTrade

log = logging.getLogger(__name__)

LIFE = timedelta(hours=12)  # of an Apply button: it outlasts a night's sleep
PAUSE = timedelta(hours=2)  # after a look that failed, and between looks at a story that keeps coming
NO_REPEAT = timedelta(days=7)  # of advice that the owner has let pass


class Outdated(UserError):
    """The advice cannot be applied, but a new look at that position is possible."""

    def __init__(self, why: str, position_id: int) -> None:
        super().__init__(f"{why}. Nothing was changed.")
        self.position_id = position_id


@dataclass
class SecondLooks:
    _store: Store
    _clock: Clock
    _feed: Feed
    _runner: Runner
    _calendar: Calendar
    _news: News
    _charts: Charts
    _config: Config
    _agents: Agents
    _valuation: Valuation
    _gates: Gates
    _positions: Positions
    _warnings: EventWarnings
    _asked: set[int] = field(default_factory=set)
    # By position, the message that waits for its verdict and when it was sent. If lost, a new one is sent.
    waiting_messages: dict[int, tuple[int, datetime]] = field(default_factory=dict)

    def off(self) -> str | None:
        return self._agents.off(SECOND_LOOK.name)

    async def request(self, position: Position) -> None:
        """Posts the chart at once, and then the verdict or why there is none."""
        _require_at_rest(position)
        if position.id in self._asked:
            raise UserError(f"#{position.id} is being looked at already.")
        self._asked.add(position.id)
        try:
            view, price = await self._market(position)
            if limited := await self._agents.take_analysis(SECOND_LOOK.name):
                raise UserError(f"🚫 {limited.reason}.")

            async def show() -> bytes | None:
                picture = await self._chart(position, view)
                await self._store.outbox.post(wording.looking(position, price, self._clock.now()), picture)
                return picture

            look = self._begin(position, Occasion.REQUEST)
            picture, answer = await asyncio.gather(show(), self._consult(position, view, price))
            if isinstance(answer, str):
                await self._store.outbox.post(wording.unanswered(position, answer), picture)
            else:
                look = replace(look, advice=answer[0], told=True)
                await self._conclude(look, position, price, answer[1], picture)
        finally:
            self._asked.discard(position.id)

    async def look_at_due(self) -> None:
        """Those of one turn count as one of the hour's analyses, so that they leave room for signals."""
        if self.off():
            return
        due = []
        for position in await self._positions.active():
            if _at_rest(position) and position.id not in self._asked:
                earlier = await self._store.second_looks.of_position(
                    position.id, self._clock.now() - NO_REPEAT
                )
                if occasion := self._occasion(position, earlier):
                    due.append(partial(self._look_unasked, position, occasion, earlier))
        if due and not await self._agents.take_analysis(SECOND_LOOK.name):
            await together(*(look() for look in due))

    async def apply(self, look_id: int, token: str) -> tuple[Adjustment, Position]:
        """The advice, and the position after it. A refusal is a `UserError`, and changes nothing."""
        looks = self._store.second_looks
        look = await looks.get(look_id)
        if not (look and look.token == token and (advice := look.advice)):
            raise UserError("That button is out of date. /review takes a new look.")
        used = UserError("That advice has been used already.")
        if look.claimed_at:
            raise used
        if (seen := await self._positions.get(look.position)) is None or not seen.active:
            raise UserError(f"#{look.position} has closed.")
        if not look.at <= self._clock.now() < look.at + LIFE:
            raise Outdated("That advice has expired", seen.id)
        if any(later.told and later.id > look.id for later in await looks.of_position(seen.id, look.at)):
            raise Outdated("A later look has replaced that advice", seen.id)
        price = await self._positions.price_of(seen) if advice.stop else seen.last_price  # a sale needs none

        def change(position: Position) -> Position:
            if why := _changed_since(look, position) or advice.fault(position, price):
                raise Outdated(why, position.id)
            _require_at_rest(position)
            return advice.applied_to(position)

        change(seen)  # a refusal that may pass must not use the advice up
        if not await looks.claim(look):
            raise used
        after = await self._positions.change(seen, change, f"You applied the second look: {advice.action}")
        return advice, after

    def _occasion(self, position: Position, earlier: Sequence[SecondLook]) -> Occasion | None:
        now, answered = self._clock.now(), [look for look in earlier if look.advice]
        if any(
            now - look.at < PAUSE and (look.occasion is Occasion.HEADLINE or not look.advice)
            for look in earlier
        ):
            return None
        read = {title for look in answered for title in look.alarms}
        if any(headline.title not in read for headline in self._warnings.threats_to(position)):
            return Occasion.HEADLINE
        last = max((*(look.at for look in answered), *(fill.at for fill in position.entry_fills)))
        return Occasion.DAILY if now - last >= DAY.span else None

    async def _look_unasked(
        self, position: Position, occasion: Occasion, earlier: Sequence[SecondLook]
    ) -> None:
        look = self._begin(position, occasion)
        try:
            view, price = await self._market(position)
            answer = await self._consult(position, view, price)
        except Unavailable as error:
            answer = str(error)
        if isinstance(answer, str):
            log.info("#%d: no second look: %s", position.id, answer)
            await self._store.second_looks.add(look, None)
            return
        advice, said = answer
        look = replace(look, advice=advice, told=_is_news(advice, look, earlier))
        await self._conclude(
            look, position, price, said, await self._chart(position, view) if look.told else None
        )

    def _begin(self, position: Position, occasion: Occasion) -> SecondLook:
        alarms = tuple(headline.title for headline in self._warnings.threats_to(position))
        return SecondLook(
            position.id, self._clock.now(), occasion, position.sellable_qty, len(position.entries), alarms
        )

    async def _market(self, position: Position) -> tuple[View, Decimal]:
        """On its strategy's candles, if that has a say in it."""
        if rule := position.exits.rule:
            view = await self._feed.view(position.pair, Timeframe.parse(rule.timeframe), 1)
        else:
            view = await self._feed.view(position.pair, self._config.settings.timeframe)
        return view, await self._positions.price_of(position)

    def _chart(self, position: Position, view: View) -> Awaitable[bytes | None]:
        return self._charts.of_market(view, position)

    async def _consult(
        self, position: Position, view: View, price: Decimal
    ) -> tuple[Adjustment, Opinion] | str:
        """The advice and its words, or why there is none."""
        try:
            brief = await self._brief(position, view, price)
            result = await self._runner.ask(SECOND_LOOK, brief, card=position.id)
            if isinstance(result, Answered):
                return result.answer.adjustment(position), opinion(brief, result.answer)
        except Exception:  # the chart in the chat must not wait for ever, nor the job pay every turn
            log.exception("#%d: the second look broke", position.id)
            return "a fault in vetodesk; see the log"
        return result.cause if isinstance(result, Failed) else result.reason

    async def _brief(self, position: Position, view: View, price: Decimal) -> Brief:
        evidence = await evidence_on(self._feed, view, self._gates.order_book(position.pair))
        limits, portfolio = self._config.settings.limits, await self._valuation.portfolio()
        news = self._news.digest()
        headlines = dict.fromkeys((*self._warnings.threats_to(position), *news.about(position.pair.base)))
        case = Case(
            card=position.id,
            now=self._clock.now(),
            evidence=evidence,
            instrument=position.instrument,
            price=price,
            idea=None,
            fixed=True,
            portfolio=portfolio,
            limits=limits,
            size=partial(size, instrument=position.instrument, portfolio=portfolio, limits=limits),
            outlook=self._calendar.outlook(),
            policy=self._runner.policy,
            playbook=self._agents.playbook,
            news=replace(news, headlines=tuple(headlines)),
        )
        return Brief(case, position, await self._store.proposals.get(position.id))

    async def _conclude(
        self, look: SecondLook, seen: Position, price: Decimal, said: Opinion, picture: bytes | None
    ) -> None:
        """Advice is scored whether or not it is told. It is not told once the position has changed."""
        assert look.advice
        acts = look.advice.action is not Action.KEEP
        trade = AdjustedTrade.of(seen, look.advice, price, look.at) if acts else None
        position = await self._positions.get(seen.id) or seen
        overtaken = _changed_since(look, position) or look.advice.fault(position, price)
        async with self._store.transaction():
            look = await self._store.second_looks.add(replace(look, told=look.told and not overtaken), trade)
            if look.told:
                notice = wording.verdict(self._config, look, position, price, said, look.at + LIFE)
                await self._store.outbox.post(notice, picture)
            elif overtaken and look.occasion is Occasion.REQUEST:
                await self._store.outbox.post(wording.unanswered(position, overtaken), picture)


def _is_news(advice: Adjustment, look: SecondLook, earlier: Sequence[SecondLook]) -> bool:
    """Advice that the owner has let pass returns sooner only with a headline, once its button has expired."""
    since = look.at - (LIFE if look.occasion is Occasion.HEADLINE else NO_REPEAT)
    passed = (
        old.advice.action
        for old in earlier
        if old.advice and old.told and not old.claimed_at and old.at > since
        if (old.quantity, old.entries) == (look.quantity, look.entries)
    )
    return advice.action not in (Action.KEEP, *passed)


def _changed_since(look: SecondLook, position: Position) -> str | None:
    if position.closing or not position.active:
        return f"#{position.id} has been closed since"
    if len(position.entries) != look.entries:
        return f"#{position.id} has been added to since"
    if position.sellable_qty != look.quantity:
        return f"Part of #{position.id} has been closed since"
    return None


def _at_rest(position: Position) -> bool:
    """A move of the stop would cancel a ladder's step that is still due, which may be the tighter one."""
    return position.takes_entries and not position.exits.step_due


def _require_at_rest(position: Position) -> None:
    if position.hands_off:
        raise UserError(hands_off_text(position))
    if not _at_rest(position):
        raise UserError(f"An order of #{position.id} is under way. Try again in a moment.")
