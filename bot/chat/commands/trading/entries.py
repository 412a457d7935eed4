"""Stopping and restarting entries."""

from datetime import timedelta
from zlib import crc32

from bot.chat.commands.trading.positions import not_closed_yet
from bot.chat.paging import Page
from bot.chat.reading.arguments import id_typed
from bot.chat.replies import Bold, Command, Mono, Reply, Request, in_place, toast
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.entries.cards import Cards
from bot.desk.entries.gates import Gates
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.positions.manage import Positions
from market.clock import Clock, to_ms
from market.pairs import ZERO
from market.text import counted, money, plain
from trading.model.notices import Button
from trading.risk.breakers import Breaker, Lock

PANIC_LIFE = timedelta(minutes=5)  # an old confirmation must not close tomorrow's positions
_LIFTING = {
    Breaker.DAILY_LOSS: "Lifting counts the day from here.",
    Breaker.DRAWDOWN: "Lifting resets the peak.",
}


async def pause(gates: Gates, cards: Cards, request: Request) -> Reply:
    await gates.pause("by you")
    held = (
        [f"{counted(len(armed), 'armed plan')} will not fire meanwhile."] if (armed := cards.armed()) else []
    )
    one = ["To drop one pair instead: /pairs remove"] if request.words else []
    return Reply(
        [Bold("⏸ Entries paused in every pair"), "Stops and targets go on. /resume lifts it.", *held, *one]
    )


async def resume(breakers: BreakerWatch, gates: Gates) -> Reply:
    await gates.resume()
    if halts := [lock.breaker for lock in (await breakers.current()).locks if lock.pair is None]:
        lines = [Bold("▶️ Pause lifted"), f"Entries are still stopped by: {', '.join(halts)}."]
        return Reply(lines, [[Button("🔒 Locks", "locks")]])
    return Reply([Bold("▶️ Entries resumed")])


async def locks(desk: Desk, request: Request) -> Reply:
    await desk.breakers.watch()
    state, settings = await desk.breakers.current(), desk.config.settings
    listed: list[tuple[list[str], Button]] = []
    if why := desk.gates.paused:
        listed.append(([Bold("⏸ Paused"), f"Entries are paused {why}"], Button("▶️ Resume", "resume")))
    for mismatch in await desk.reconciliation.mismatches():
        text = [Bold(f"⚠️ Books differ on {mismatch.pair}"), *mismatch.text.splitlines()]
        listed.append((text, Button(f"Settle {mismatch.pair.base}", "settle")))
    for lock in sorted(state.locks, key=lambda lock: lock.pair is not None):  # those on every pair first
        listed.append(_describe(desk.config, lock))
    event = desk.calendar.outlook().blackout(desk.clock.now())
    count = len(listed) + bool(event)
    lines = [
        Bold(f"🔒 {counted(count, 'lock')} on entries" if count else "🔓 No locks on entries"),
        Mono(f"Lost today  {max(ZERO, state.daily_loss):.1%} of {plain(settings.max_daily_loss_pct)}%"),
        Mono(f"Drawdown    {state.drawdown:.1%} of {plain(settings.max_drawdown_pct)}%"),
        Mono(f"Stop streak {state.streak} of {settings.max_stop_streak}"),
    ]
    if state.drawdown > 0:
        fall = money(state.peak - state.equity, settings.currency)
        basis = money(min(state.capital, state.peak), settings.currency)
        lines += ["", f"Drawdown: {fall} below the peak, open results included, as a share of {basis}."]
    if event:
        ends = desk.config.local(event.blackout_ends)
        lines += ["", Bold(f"📅 Blackout for {event.title}"), f"No entry until {ends}. It cannot be lifted."]
    page = Page(request, len(listed), size=6)
    lines += [line for text, _ in page.of(listed) for line in ("", *text)]
    return page.reply(lines, [[button] for _, button in page.of(listed)])


async def lift(desk: Desk, request: Request) -> Reply:
    lock = next((lock for lock in (await desk.breakers.current()).locks if _key(lock) == request.text), None)
    if lock is None:
        return toast("That lock has ended or changed. Refresh for the current ones.")
    await desk.breakers.lift(lock)
    return await locks(desk, Request(tapped=True, name="locks", page=request.page))


def _describe(config: Config, lock: Lock) -> tuple[list[str], Button]:
    title = f"{lock.breaker}" + (f" on {lock.pair.base}" if lock.pair else "")
    lines = [Bold(f"⛔ {title[0].upper()}{title[1:]}"), lock.reason, f"No entry {lock.lasts(config.local)}."]
    lines += [_LIFTING[lock.breaker]] if lock.breaker in _LIFTING else []
    return lines, in_place(f"Lift {title}", f"lift {_key(lock)}")


def _key(lock: Lock) -> str:
    """Names this very lock, so that an old button cannot lift a later one."""
    return f"{crc32(f'{lock.breaker} {lock.pair} {lock.reason} {lock.until}'.encode()):x}"


async def panic(desk: Desk) -> Reply:
    active, pending = await desk.positions.active(), await desk.cards.pending()
    lines: list[str] = [Bold(f"🚨 Close everything? · {desk.config.settings.label}")]
    lines += [f"Closes {counted(len(active), 'position')} at market."] if active else []
    lines += ["That sells your adopted coins too."] if any(position.adopted for position in active) else []
    lines += [f"Withdraws {counted(len(pending), 'card')}."] if pending else []
    lines += [f"Cancels {counted(len(armed), 'armed plan')}."] if (armed := desk.cards.armed()) else []
    lines.append("Pauses entries until /resume.")
    yes = Button("🚨 Yes, close all", f"panic_now {to_ms(desk.clock.now())}")
    return Reply(lines, [[yes, Button("Cancel", "panic_cancel")]])


async def panic_now(clock: Clock, positions: Positions, request: Request) -> Reply:
    if abs(to_ms(clock.now()) - (id_typed(request.text) or 0)) > PANIC_LIFE.total_seconds() * 1000:
        return Reply(["That question is too old, so nothing was done. Send /panic again."], replaces=True)
    waiting = await positions.panic()
    outcome = not_closed_yet(waiting) if waiting else ["No position or card is open."]
    return Reply([Bold("🚨 Panic stop"), *outcome, "Entries are paused until /resume."], replaces=True)


async def panic_cancel() -> Reply:
    return Reply(["Cancelled. Nothing was changed."], replaces=True)


COMMANDS = (
    Command("pause", pause, "Stop entries; exits go on"),
    Command("resume", resume, "Allow entries again", trades=True),
    Command("locks", locks, "What is stopping entries, and lifting it"),
    Command("panic", panic, "Close everything and pause"),
    Command("lift", lift),
    Command("panic_now", panic_now),
    Command("panic_cancel", panic_cancel),
)
