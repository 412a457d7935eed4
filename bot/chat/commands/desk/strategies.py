"""Which strategies are on and how they have done, and pairs that rest from them."""

from collections.abc import Iterator

from bot.chat.reading.arguments import choose_pair, pair_watched
from bot.chat.reading.terms import OFF, span_typed
from bot.chat.replies import Bold, Command, Reply, Request, in_place, in_rows
from bot.chat.views.estimates import KEY, in_words
from bot.desk.desk import Desk
from bot.desk.results.sources import SourceRecord
from bot.desk.strategies.mutes import LONGEST_MUTE
from bot.desk.strategies.roster import OWN_FILE, Listed
from market.errors import UserError
from market.pairs import Pair
from market.text import counted, money
from trading.model.caller import strategy_caller
from trading.strategies.code import StrategyFault

_SPANS = "1d", "3d", "7d", "30d"
_MOST_MUTES = 12


async def strategies(desk: Desk, request: Request) -> Reply:
    await desk.strategies.load()
    news = await _switched(desk, request.words) if request.words else []
    records, positions = (
        {record.key: record for record in await desk.sources.records()},
        await desk.positions.active(),
    )
    lines: list[str] = [*news, Bold(f"Strategies · {desk.config.settings.label}")]
    buttons = []
    for each in desk.strategies.listed():
        lines += [
            "",
            *_described(each),
            *_record(records.get(strategy_caller(each.name).key), desk.config.currency),
        ]
        if held := [f"#{p.id} {p.pair.base}" for p in positions if p.plan.strategy == each.name]:
            lines.append(f"Open: {', '.join(held)}")
        way = "off" if each.enabled else "on"
        buttons.append(in_place(f"Switch {each.name} {way}", f"strategies {each.name} {way}"))
    if muted := desk.mutes.all():
        lines += ["", f"{counted(len(muted), 'pair')} muted: /mute"]
    lines += ["", KEY] if any(r.ended.count for r in records.values()) else []
    return Reply(lines, in_rows(buttons, 2), replaces=request.redraws)


async def _switched(desk: Desk, words: list[str]) -> list[str]:
    name, way = (
        reversed(words) if len(words) == 2 and words[0].lower() in ("on", "off") else (words[0], words[-1])
    )
    if len(words) != 2 or way.lower() not in ("on", "off"):
        raise UserError(f"Write it like /strategies trend on, or /strategies swing off.\n{OWN_FILE}")
    try:
        name = await desk.strategies.switch(name, on=way.lower() == "on")
    except StrategyFault as fault:
        raise UserError(f"It still does not load.\n{fault}.") from fault
    if way.lower() == "on":
        return [f"✅ {name} is on. It looks at the latest close now.", ""]
    armed = [f"#{card.id}" for card in desk.cards.armed() if card.strategy == name]
    still = [f"Still armed: {', '.join(armed)}. /orders can cancel."] if armed else []
    return [f"⏸ {name} is off. It offers no cards, and still manages its open positions.", *still, ""]


def _described(listed: Listed) -> Iterator[str]:
    strategy, state = listed.strategy, "⚠️" if listed.fault else "✅" if listed.enabled else "⏸"
    frame = f" · {strategy.timeframe}" if strategy else ""
    yield Bold(f"{state} {listed.name}{frame} · {'on' if listed.enabled else 'off'}")
    if strategy and strategy.about:
        yield strategy.about
    if listed.fault:
        yield f"Fault: {listed.fault}"


def _record(record: SourceRecord | None, currency: str) -> Iterator[str]:
    if record is None:
        yield "No signal here yet"
        return
    yield f"{counted(record.calls, 'signal')} here, {record.ended.count:,} followed to their end"
    if record.ended.count:
        yield f"Taken or not: {in_words(record.ended, 'signal')}"
    if picks := record.picks:
        made = f"{money(picks.net, currency, signed=True)} {currency}"
        yield f"Your {counted(picks.trades, 'trade')}: {made} · {picks.expectancy:+.2f}R each"


async def mute(desk: Desk, request: Request) -> Reply:
    if not request.words:
        return _muted(desk, request) if desk.mutes.all() else choose_pair(desk.config.settings.pairs, request)
    pair, span = (
        await _pair(desk, request.words[0]),
        "".join(w for w in request.words[1:] if w.lower() != "for"),
    )
    if not span:
        offers = [in_place(each, f"mute {pair} {each}") for each in _SPANS]
        return Reply(
            [f"Rest {pair} from signals for how long? Or type /mute {pair.base.lower()} 12h"], [offers]
        )
    if span.lower() in OFF:
        return await _unmuted(desk, request, pair)
    until = await desk.mutes.mute(pair, span_typed(span, LONGEST_MUTE))
    lines = [
        Bold(f"🔇 {pair} is muted until {desk.config.local(until)}"),
        "No strategy offers a card on it. Your own ideas, alerts, armed plans and any position go on.",
    ]
    return Reply(lines, [[in_place("Unmute", f"unmute {pair}")]], replaces=request.redraws)


async def unmute(desk: Desk, request: Request) -> Reply:
    if not request.words:
        return _muted(desk, request)
    return await _unmuted(desk, request, await _pair(desk, request.words[0]))


async def _unmuted(desk: Desk, request: Request, pair: Pair) -> Reply:
    said = "gets signals again, from the next close" if await desk.mutes.unmute(pair) else "was not muted"
    return _muted(desk, request, f"🔈 {pair} {said}.")


async def _pair(desk: Desk, word: str) -> Pair:
    """Also one that has left the list while it was muted."""
    muted = [each.pair for each in desk.mutes.all() if word.upper() in (str(each.pair), each.pair.base)]
    off_the_list = [pair for pair in muted if pair not in desk.config.settings.pairs]
    return off_the_list[0] if off_the_list else await pair_watched(desk, word)


def _muted(desk: Desk, request: Request, *news: str) -> Reply:
    muted = sorted(desk.mutes.all(), key=lambda each: each.until)
    lines = [f"{each.pair} until {desk.config.local(each.until)}" for each in muted]
    buttons = [in_place(f"Unmute {each.pair.base}", f"unmute {each.pair}") for each in muted[:_MOST_MUTES]]
    rest = [Bold("Muted"), *lines] if muted else [] if news else ["No pair is muted."]
    return Reply([*news, *rest], in_rows(buttons), replaces=request.redraws)


COMMANDS = (
    Command("strategies", strategies, "Each strategy's record, and its switch", "[NAME on|off]"),
    Command("mute", mute, "Rest a pair from signals", "PAIR TIME|off"),
    Command("unmute", unmute),
)
