"""A pair's chart, on request."""

from dataclasses import replace

from bot.chat.arguments import choose_pair, pair_watched
from bot.chat.paging import refreshable
from bot.chat.replies import PAGE_MARK, Bold, Button, Command, Reply, Request
from bot.desk.analyse import marks
from bot.desk.desk import Desk
from market.clock import DAY, TIMEFRAMES, Timeframe
from market.errors import Mistake
from market.text import outside, plain, rounded

_OFFERED = (Timeframe(15), Timeframe(60), Timeframe(240), DAY)
_SPOKEN = {"daily": "1d", "hourly": "1h"}


async def chart(desk: Desk, request: Request) -> Reply:
    if not request.words:
        return choose_pair(desk, "chart")
    words = [_SPOKEN.get(word, word) for word in request.text.lower().split()]
    coin, *span = reversed(words) if len(words) == 2 and words[0] in map(str, TIMEFRAMES) else words
    pair = await pair_watched(desk, coin)
    timeframe = _timeframe("".join(span)) if span else desk.settings.timeframe
    view = await desk.feed.view(pair, timeframe)
    position = next((held for held in await desk.store.ledger.active() if held.pair == pair), None)
    levels = (
        marks(replace(position.plan, entry=position.instrument.price(position.entry), exits=position.exits))
        if position
        else {}
    )
    picture = await desk.painter.chart(view, levels, desk.settings.timezone)

    quote = desk.feed.last_quote(pair)
    price = plain(quote.bid) if quote else f"closed at {rounded(view.close, 8)}"
    lines = [
        Bold(f"{pair} · {timeframe} · {price}"),
        f"{view.regime.capitalize()} · daily trend {view.daily_trend}",
    ]
    # Price may have crossed a level since the candle closed.
    known, now = (
        sorted((*view.levels.support, *view.levels.resistance)),
        float(quote.bid if quote else view.close),
    )
    above, below = [at for at in known if at >= now], [at for at in reversed(known) if at < now]
    for name, prices in (("Resistance", above), ("Support", below)):
        if prices:
            lines.append(f"{name} {', '.join(map(rounded, prices))}")
    if view.signal:
        lines.append(f"Signal: {view.signal}")
    if position:
        lines.append(f"The marks are those of #{position.id}, {position.side}")
    others = [
        Button("• " * (each == timeframe) + str(each), f"chart {pair} {each} {PAGE_MARK}0")
        for each in _OFFERED
    ]
    return refreshable(request, lines, [others], picture)


def _timeframe(word: str) -> Timeframe:
    try:
        return Timeframe.parse(word)
    except ValueError:
        known = ", ".join(map(str, TIMEFRAMES))
        raise Mistake(f"{outside(word, 20)} is not a timeframe. Use one of {known}.") from None


COMMANDS = (Command("chart", chart, "A pair's chart", "PAIR [TF]"),)
