"""A pair's chart, on request."""

from contextlib import suppress
from decimal import Decimal

from bot.chat.paging import refreshable
from bot.chat.reading.arguments import choose_pair, pair_listed
from bot.chat.replies import Bold, Button, Command, Reply, Request, in_place
from bot.desk.desk import Desk
from market.analysis.evidence import Evidence
from market.clock import DAY, TIMEFRAMES, Timeframe
from market.errors import Unavailable, UserError
from market.symbols import names_in
from market.text import plain, rounded, sanitize

_OFFERED = (Timeframe(15), Timeframe(60), Timeframe(240), DAY)


async def chart(desk: Desk, request: Request) -> Reply:
    if not (words := names_in(request.text)):
        return choose_pair(desk.config.settings.pairs, Request(name="chart", page=request.page))
    coin, *span = reversed(words) if len(words) == 2 and words[0].lower() in map(str, TIMEFRAMES) else words
    pair = await pair_listed(desk, coin)
    timeframe = _timeframe("".join(span)) if span else desk.config.settings.timeframe
    view = await desk.feed.view(pair, timeframe)
    position = next((each for each in await desk.positions.active() if each.pair == pair), None)
    # Read once, so that the caption and the picture agree however long the drawing takes.
    try:
        label, price = "Now", (await desk.feed.quote(pair)).bid.normalize()
    except Unavailable:
        label, price = "Close", Decimal(rounded(view.close, 8))
    picture = await desk.charts.of_market(view, position, **{label: price})

    lines = [
        Bold(f"{pair} · {timeframe} · {'' if label == 'Now' else 'closed at '}{plain(price)}"),
        f"{view.regime.capitalize()} · daily trend {view.daily_trend}",
    ]
    now = float(price)
    daily = Evidence(view, view.candles).daily_levels(now) if timeframe == DAY else None
    drawn = daily or view.levels
    # Price may have crossed a level since the candle closed.
    known = sorted(level.price for level in (*drawn.support[:2], *drawn.resistance[:2]))
    above, below = [at for at in known if at >= now], [at for at in reversed(known) if at < now]
    for name, prices in (("Resistance", above), ("Support", below)):
        if prices:
            lines.append(f"{name} {', '.join(map(rounded, prices))}")
    for strategy in (each for each in desk.strategies.enabled() if each.timeframe == timeframe):
        with suppress(Unavailable):
            if signal := (await desk.strategies.look(strategy, pair)).signal:
                lines.append(f"Signal: {signal.reason}")
    if position:
        lines.append(f"The marks are those of #{position.id}, {position.side}")
    name = desk.config.spelt_out(pair)
    buttons = [
        [in_place("• " * (each == timeframe) + str(each), f"chart {name} {each}") for each in _OFFERED]
    ]
    if pair not in desk.config.settings.pairs:
        buttons.append([Button(f"➕ Add {pair} to the desk", f"addpair {pair}")])
    return refreshable(request, lines, buttons, picture)


def _timeframe(word: str) -> Timeframe:
    try:
        return Timeframe.parse(word)
    except ValueError as error:
        raise UserError(f"{sanitize(str(error), 150)}.") from None


COMMANDS = (Command("chart", chart, "A pair's chart", "PAIR [TF]"),)
