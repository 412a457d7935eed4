"""The desk at a glance, for the pinned message. Its first line is what Telegram shows in the bar."""

from collections.abc import Iterator

from bot.chat.replies import Bold, Button, Reply, Timed
from bot.chat.views.attention import attention
from bot.chat.views.plan_lines import entry_words
from bot.desk.desk import Desk
from bot.desk.health.outages import Dependency
from bot.desk.health.wording import headline
from market.text import counted, money, plain
from trading.model.position import Position, Stage
from trading.model.proposal import Proposal

_MOST_POSITIONS, _MOST_ARMED = 20, 8  # so that it stays one message


async def overview(desk: Desk) -> Reply:
    config, now = desk.config, desk.clock.now()
    (portfolio, positions), armed = await desk.valuation.snapshot(), desk.cards.armed()
    state = await desk.breakers.at_equity(portfolio.equity)
    warnings, troubles = await attention(desk, positions, state), list(_troubles(desk))
    sign = "🚨 " if any(line.startswith("🚨") for line in warnings) else ""
    equity, today = money(portfolio.equity, config.currency), money(state.today, config.currency, signed=True)
    standing = f"{sign}{equity} {config.currency} · today {today}"
    if any(desk.feed.last_quote(position.pair) is None for position in positions):
        # Such a position counts at its stop, and the bar would show that as a loss that has happened.
        standing = f"{sign or '⚠️ '}No fresh price · equity unknown"
    lines: list[str] = [Bold(f"{standing} · {config.settings.label}"), ""]
    lines += [line for position in positions[:_MOST_POSITIONS] for line in _position(desk, position)]
    lines += _more(len(positions) - _MOST_POSITIONS, "position") if positions else ["No open position"]
    lines += [
        *[""] * bool(armed),
        *map(_armed, armed[:_MOST_ARMED]),
        *_more(len(armed) - _MOST_ARMED, "armed plan"),
    ]
    lines += [
        "",
        *warnings,
        *(f"⚠️ {each}" for each in troubles if not any(each in line for line in warnings)),
    ]
    if not (troubles or any(line.startswith(("🚨", "⚠️")) for line in warnings)):
        lines.append("✅ No faults")
    lines.append(Timed("Updated: ", now, f"{config.in_zone(now):%d %b %H:%M}", age=True))
    buttons = [
        Button("Positions", "positions"),
        *[Button("Orders", "orders")] * bool(armed),
        Button("Status", "status"),
    ]
    return Reply(lines, [buttons], silent=True)


def _troubles(desk: Desk) -> Iterator[str]:
    for dependency in Dependency:
        if told := [outage for outage in desk.outages.current(dependency) if outage.told]:
            yield headline(told)
    if desk.reconciliation.exchange_is_away():
        yield "The exchange does not answer"


def _position(desk: Desk, position: Position) -> Iterator[str]:
    name, quote = f"#{position.id} {position.pair.base} {position.side}", desk.feed.last_quote(position.pair)
    if position.stage is Stage.OPENING:
        yield f"⏳ {name} · being entered"
        return
    stop = f"stop {plain(position.resting_stop)}" + " not confirmed" * (not position.protected)
    if quote is None:
        yield f"⚠️ {name} · no fresh price · {stop}"
        return
    pnl = position.expected_pnl(price := quote.exit(position.side))
    result = f"{money(pnl, position.pair.quote, signed=True)} ({position.in_r(pnl):+.2f}R)"
    yield f"{'🟢' if pnl >= 0 else '🔴'} {name} · {result}"
    yield f"Now {plain(price)} · {stop} ({position.resting_stop / price - 1:+.1%})"


def _armed(card: Proposal) -> str:
    assert card.plan
    return f"⏳ #{card.id} {card.pair.base}: {entry_words(card.plan)}"


def _more(count: int, noun: str) -> list[str]:
    return [f"and {counted(count, f'more {noun}')}"] if count > 0 else []
