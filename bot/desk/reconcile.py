"""Holds the books against the exchange's: before the first entry, on a timer, and after an outage."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.desk.desk import Desk
from bot.desk.mismatches import check_foreign, check_orders, mismatches
from market.clock import EPOCH
from market.errors import Unavailable
from market.pairs import Instrument, Pair
from market.text import duration, outside
from trading.broker import Unanswered
from trading.executor import together
from trading.notices import Notice, Urgency
from trading.orders import State
from trading.positions import Position, Stage
from trading.reconcile import SETTLING, funded, relisted, revived, shortfall
from trading.values import Denial
from trading.watch import Trouble, elapsed

EVERY = timedelta(minutes=1)
OUTAGE_AFTER = timedelta(seconds=30)  # a shorter one refuses entries, but wakes nobody
FUNDING_EVERY = timedelta(minutes=15)
LOST_ENTRY_SOUGHT = timedelta(minutes=10)
AT_A_TIME = 5  # pairs or positions that need a request each
_OUTAGE = "outage"


async def reconcile(desk: Desk, *, at_once: bool = False) -> None:
    """Does what is due. Running it twice changes nothing."""
    async with desk.executor.reconciling:
        if at_once or await _due(desk):
            await _compare(desk)
        await _announce_outage(desk)
    if desk.executor.watch.trouble is None:
        await _follow_up(desk)


async def catch_up(desk: Desk, pair: Pair) -> None:
    """Makes no request unless the pair has not been reconciled since the start or an outage."""
    watch = desk.executor.watch
    if pair not in watch.listed or watch.trouble:
        async with desk.executor.reconciling:
            if watch.trouble.may_retry(desk.clock.now()) if watch.trouble else pair not in watch.listed:
                await _compare(desk, pair)


async def barred(desk: Desk, pair: Pair) -> Denial | None:
    await catch_up(desk, pair)
    if trouble := desk.executor.watch.outage(await desk.store.ledger.active()):
        return Denial(_OUTAGE, f"The exchange is not answering: {outside(trouble.cause, 120)}")
    for mismatch in await mismatches(desk):
        if mismatch.pair == pair or mismatch.halts:
            return Denial("mismatch", f"The books and the exchange differ on {mismatch.pair}; see /settle")
    for position in await desk.store.ledger.unfinished():
        if position.pair == pair and position.stage is Stage.UNFILLED:
            until = desk.local(position.opened_at + LOST_ENTRY_SOUGHT)
            return Denial(
                "lost entry", f"The entry of #{position.id} may yet turn up. Try again after {until}"
            )
    if pair not in desk.executor.watch.listed:
        return Denial("unreconciled", f"The exchange does not show its open orders on {pair}")
    return None


def health(desk: Desk) -> str:
    """A few words for the status screen."""
    watch = desk.executor.watch
    if since := desk.store.controls.get(_OUTAGE):
        return f"not answering since {desk.local(datetime.fromisoformat(since))}"
    if watch.read_at == EPOCH:
        return "not reconciled yet"
    return f"reconciled {duration(desk.clock.now() - watch.read_at)} ago"


async def _due(desk: Desk) -> bool:
    watch, ledger, now = desk.executor.watch, desk.store.ledger, desk.clock.now()
    if watch.trouble:
        return watch.trouble.may_retry(now)
    traded = (
        _paid_for(await ledger.active()) != watch.paid_for
        or await ledger.realised(desk.settings.currency) != watch.realised
    )
    return traded or elapsed(watch.read_at, OUTAGE_AFTER / 2 if watch.troubles else EVERY, now)


async def _compare(desk: Desk, *also: Pair) -> None:
    executor, ledger, watch = desk.executor, desk.store.ledger, desk.executor.watch
    before, realised = await ledger.active(), await ledger.realised(desk.settings.currency)
    pairs = sorted({*desk.settings.pairs, *also, *(position.pair for position in before)})
    try:
        holdings = await executor.broker.holdings(pairs)
    except Unanswered as error:
        watch.trouble = Trouble.after(watch.trouble, str(error), desk.clock.now())
        return
    returning = watch.trouble is not None or watch.read_at == EPOCH
    for position in before:
        await _check_listing(desk, position)
    await together(
        *(
            executor.tend(position.id, suspect=short)
            for position in before
            if (short := bool(shortfall(position, holdings))) or returning
        )
    )
    watch.holdings, watch.paid_for, watch.realised = holdings, _paid_for(before), realised
    await check_foreign(desk, holdings, before)
    unread = [pair for pair in pairs if pair not in watch.listed]
    stalest = sorted(set(pairs) - set(unread), key=lambda pair: (watch.listed[pair], pair))[:AT_A_TIME]
    listed = {}
    for pair in (*unread, *stalest):
        with suppress(Unanswered):
            await check_orders(desk, pair)
            listed[pair] = desk.clock.now()
    # Only now may entries go ahead.
    watch.listed |= listed
    watch.trouble, watch.read_at = None, desk.clock.now()


def _paid_for(positions: list[Position]) -> frozenset[int]:
    return frozenset(position.id for position in positions if position.stage is Stage.OPEN)


async def _rules(desk: Desk, pair: Pair) -> Instrument | None:
    try:
        return await desk.feed.instrument(pair)
    except Unavailable:
        return None


async def _check_listing(desk: Desk, position: Position) -> None:
    rules = await _rules(desk, position.pair)
    if relisted(position, rules) != position:
        await desk.executor.amend(position.id, partial(relisted, rules=rules))


async def _announce_outage(desk: Desk) -> None:
    store, watch, now = desk.store, desk.executor.watch, desk.clock.now()
    trouble, told = watch.outage(await store.ledger.active()), store.controls.get(_OUTAGE)
    if trouble and not told and trouble.last - trouble.since >= OUTAGE_AFTER:
        lines = (
            "🔌 The exchange is not answering",
            f"Since {desk.local(trouble.since)}: {outside(trouble.cause, 160)}",
            "Stops stay in place. Entries are refused, and targets wait.",
        )
        notice, since = Notice(_OUTAGE, "\n".join(lines), urgency=Urgency.ALERT), trouble.since.isoformat()
    elif told and not trouble:
        lasted = duration(now - datetime.fromisoformat(told))
        notice, since = (
            Notice("outage over", f"✅ The exchange is back\nAfter {lasted}. The books are checked."),
            None,
        )
    else:
        return
    async with store.transaction():
        await store.controls.set(_OUTAGE, since)
        await store.outbox.post(notice)


async def _follow_up(desk: Desk) -> None:
    """Funding, and entries that were given up for lost."""
    watch, now = desk.executor.watch, desk.clock.now()
    waiting = [
        position
        for position in await desk.store.ledger.unfinished()
        if position.recheck or (position.pair.perpetual and position.stage is Stage.OPEN)
    ]
    asked = watch.followed_up = {p.id: watch.followed_up.get(p.id, EPOCH) for p in waiting}
    due = [p for p in waiting if elapsed(asked[p.id], SETTLING if p.recheck else FUNDING_EVERY, now)]
    for position in sorted(due, key=lambda position: asked[position.id])[:AT_A_TIME]:
        asked[position.id] = now
        try:
            await (_seek_entry if position.stage is Stage.UNFILLED else _book_funding)(desk, position)
        except Unanswered:
            if await _rules(desk, position.pair) is None:  # no answer will ever come
                await desk.executor.amend(position.id, partial(replace, recheck=False))


async def _book_funding(desk: Desk, position: Position) -> None:
    if position.active and not position.protected:
        return  # its stop may have closed it before the payment
    now, payments = desk.clock.now(), await desk.executor.broker.funding(position)
    await desk.executor.amend(position.id, partial(funded, payments=payments, now=now))


async def _seek_entry(desk: Desk, position: Position) -> None:
    entry = position.orders[0]
    report = await desk.executor.broker.look_up(entry)
    if report and report.filled:
        found = replace(entry, state=State.UNKNOWN, note="").updated(report)
        await desk.executor.amend(position.id, lambda now: revived(now, found) if now.recheck else now)
        await desk.executor.tend(position.id)
    elif report or desk.clock.now() - entry.created_at >= LOST_ENTRY_SOUGHT:
        await desk.executor.amend(position.id, partial(replace, recheck=False))
