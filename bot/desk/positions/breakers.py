"""Keeps the breakers up to date with the books, and across restarts. Each quote currency has its own."""

from dataclasses import dataclass, replace
from decimal import Decimal

from bot.desk.config import Config
from bot.desk.positions.valuation import Valuation
from market.clock import EPOCH, Clock
from market.data.feed import Feed
from storage.store import Store
from trading.execution.reconciliation.reconciler import Reconciler
from trading.model.notices import Button, Notice, Urgency
from trading.model.position import Position, Stage
from trading.risk.breakers import Breaker, Breakers, Lock

_WORTH_A_WRITE = Decimal("0.001")  # of capital: equity moves with every price


@dataclass
class BreakerWatch:
    _store: Store
    _clock: Clock
    _feed: Feed
    _reconciler: Reconciler
    _config: Config
    _valuation: Valuation

    async def watch(self) -> None:
        """Records what the breakers have seen, and says when one trips."""
        if any(self._in_doubt(position) for position in await self._valuation.positions_in_books()):
            return
        state = await self.current()
        stored, step = self._stored(), state.capital * _WORTH_A_WRITE
        only_equity_moved = stored and replace(state, equity=stored.equity) == stored
        if stored and only_equity_moved and state.equity // step == stored.equity // step:
            self._store.breakers.hold(state)
        else:
            await self._record()

    async def lift(self, lock: Lock) -> None:
        await self._record(lifting=lock)

    async def current(self) -> Breakers:
        return await self.at_equity((await self._valuation.portfolio()).equity)

    async def at_equity(self, equity: Decimal) -> Breakers:
        """The breakers now, given the equity. It writes nothing, so that a tap waits for no disk."""
        limits = self._config.settings.thresholds
        state, ledger = self._stored() or Breakers.start(limits, equity), self._store.ledger
        active = {position.id for position in await self._valuation.positions_in_books()}
        ended = [position for key in state.followed - active if (position := await ledger.position(key))]
        for position in sorted(ended, key=lambda position: (position.ended_at, position.id)):
            if position.stage is Stage.CLOSED:
                state = state.exited(position, limits)
        return replace(state, followed=frozenset(active)).marked(equity, self._clock.now(), limits)

    async def follow(self, position_id: int) -> None:
        """Its exit will be counted once, however soon it comes and whether or not the bot is up."""
        state = self._stored() or await self.current()
        await self._store.breakers.put(replace(state, followed=state.followed | {position_id}))

    async def _record(self, lifting: Lock | None = None) -> None:
        outbox = self._store.outbox
        async with self._store.transaction():
            stored, state = self._stored(), await self.current()
            if lifting:
                # Its figures may have moved since it was shown, if it had not been recorded yet.
                for lock in state.locks:
                    if (lock.breaker, lock.pair) == (lifting.breaker, lifting.pair):
                        state = state.lifted(lock)
                        await outbox.record("lock lifted", f"Lifted the {lock.breaker} lock: {lock.reason}")
            for lock in state.locks:
                if lock.breaker is not Breaker.COOLDOWN and not (stored and lock in stored.locks):
                    await outbox.post(self._tripped(lock))
            await self._store.breakers.put(state)

    def _in_doubt(self, position: Position) -> bool:
        """Its value may be far out, and would record a false peak or loss. Entries are still judged."""
        quote = self._feed.last_quote(position.pair)
        unpriced = (quote is None or quote.sudden) and not position.untradable
        account = self._reconciler.cache
        unchecked = account.read_at == EPOCH or account.outage is not None  # its stop may have gone off
        return unpriced or unchecked

    def _tripped(self, lock: Lock) -> Notice:
        halt = f"No entry {lock.lasts(self._config.local)}."
        text = f"⛔ Breaker tripped: {lock.breaker}\n{lock.reason}\n{halt}\nStops and targets go on."
        return Notice("breaker", text, urgency=Urgency.ALERT, buttons=(Button("🔒 Locks", "locks"),))

    def _stored(self) -> Breakers | None:
        return self._store.breakers.get(self._config.currency)
