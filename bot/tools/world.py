"""The market and the news. No tool asks a model."""

from datetime import timedelta

from pydantic import Field

from bot.chat.reading.arguments import pair_listed
from bot.desk.desk import Desk
from bot.tools.account import OnePair
from bot.tools.arguments import when
from bot.tools.tool import Arguments, Result, quoted
from market.analysis.study import View
from market.clock import Timeframe, start_of_day
from market.errors import UserError
from market.symbols import read_symbol
from market.text import counted, duration, plain, rounded, sanitize

_HEADLINES = 12


class Market(Arguments):
    pair: str
    timeframe: str | None = Field(None, description="Such as 1h or 1d")


async def readings(desk: Desk, asked: Market) -> Result:
    """Any coin's price, trend, support, resistance, indicators and signal."""
    return Result(await _described(desk, await _view(desk, asked)))


async def chart(desk: Desk, asked: Market) -> Result:
    """The readings, with a chart for the owner to see."""
    view = await _view(desk, asked)
    held = next((each for each in await desk.positions.active() if each.pair == view.pair), None)
    picture = await desk.charts.of_market(view, held)
    note = "The chart is attached" if picture else "The chart could not be drawn"
    return Result([*await _described(desk, view), note], picture)


async def _view(desk: Desk, asked: Market) -> View:
    try:
        timeframe = Timeframe.parse(asked.timeframe) if asked.timeframe else desk.config.settings.timeframe
    except ValueError as error:
        raise UserError(f"{sanitize(str(error), 150)}.") from None
    return await desk.feed.view(await pair_listed(desk, asked.pair), timeframe)


async def _described(desk: Desk, view: View) -> list[str]:
    price, levels = (await desk.feed.quote(view.pair)).bid, view.levels
    lines = [
        f"{view.pair} is at {plain(price)}",
        f"On {view.timeframe} candles: last close {rounded(view.close, 8)}, ATR {rounded(view.atr, 4)}, "
        f"{view.regime}, daily trend {view.daily_trend}",
        f"Support: {', '.join(rounded(level.price) for level in levels.support[:2]) or 'none'}",
        f"Resistance: {', '.join(rounded(level.price) for level in levels.resistance[:2]) or 'none'}",
        ", ".join(f"{name} {value:g}" for name, value in view.readings.items()),
    ]
    for look in await desk.strategies.looks(view.pair):
        whose = f"{look.strategy.name}, on {look.view.timeframe} candles"
        lines.append(f"{'Signal' if look.signal else 'No signal'} of {whose}: {look.reason}")
    day = timedelta(days=1) // view.timeframe.span
    if 0 < day <= view.index:
        change = view.close / view.study.candles.close.item(view.index - day) - 1
        lines.append(f"{change:+.1%} over the {day} candles (24 h) to the last close")
    return lines


async def news(desk: Desk, asked: OnePair) -> Result:
    """The last day's headlines, and the Fear and Greed index."""
    await desk.news.refresh()
    if not desk.news.troubles():
        return Result(["The news is off"])
    settings = desk.config.settings
    digest = desk.news.digest().by_concern(settings.pairs, settings.exchange)
    headlines = list(digest.headlines)
    if asked.pair:
        if (symbol := read_symbol(asked.pair)) is None:
            raise UserError("Name one coin, such as SOL, or leave pair out.")
        headlines = digest.about(symbol.base)
    lines = [f"{counted(len(headlines), 'headline')} in the last 24 h"]
    lines += [f"Some may be missing: {quoted(digest.gaps)}"] if digest.gaps else []
    lines += [f"Fear and Greed: {quoted(str(digest.fear_greed))}"] if digest.fear_greed else []
    for each in headlines[:_HEADLINES]:
        lines.append(
            f"{duration(desk.clock.now() - each.at)} ago, {quoted(each.source, 40)}: {quoted(each.title)}"
        )
    return Result(lines)


async def calendar(desk: Desk) -> Result:
    """High-impact US releases ahead, around which no entry is made."""
    await desk.calendar.refresh()
    outlook, today = desk.calendar.outlook(), start_of_day(desk.clock.now(), desk.config.settings.timezone)
    lines = ["This week's releases, and later FOMC dates:"]
    lines += [f"Some may be missing: {quoted(outlook.unknown)}"] if outlook.unknown else []
    for event in outlook.between(today, today + timedelta(days=60)):
        ends = desk.config.in_zone(event.blackout_ends)
        lines.append(f"{when(desk, event.at)} {quoted(event.title)}, blackout ends {ends:%H:%M}")
    return Result(lines)
