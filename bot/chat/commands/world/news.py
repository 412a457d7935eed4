"""The world outside the chart: headlines, their sentiment, and the week's releases."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby

from agents.roles.sentiment import Brief
from agents.runtime.runner import Answered, Failed, Skipped
from agents.runtime.sentiment_scores import Reading, brief_for
from bot.chat.paging import refreshable
from bot.chat.reading.arguments import pair_named
from bot.chat.replies import Bold, Command, Mono, Reply, Request, in_rows
from bot.desk.config import Config
from bot.desk.desk import Desk
from market.clock import Clock, start_of_day
from market.data.feed import Feed
from market.errors import UserError
from market.news.calendar import MARGIN
from market.news.feeds import FEAR_GREED, Digest
from market.news.headlines import Headline
from market.text import counted, duration
from trading.model.notices import Button

MOST_COINS = 6  # scored on one screen, each by a call of its own
_LATEST = 6
_LEANING = 0.2


async def news(desk: Desk, request: Request) -> Reply:
    coin = _coin_named(desk.config, desk.feed, request.words[0]) if request.words else None
    await desk.news.refresh()
    digest, troubles = desk.news.digest(), desk.news.troubles()
    if not troubles:
        raise UserError("The news is off. Set VETODESK_NEWS_FEEDS to one or more RSS addresses.")
    named = dict.fromkeys(pair.base for pair in desk.config.settings.pairs if digest.about(pair.base))
    coins = [coin] if coin else sorted(named, key=lambda base: -len(digest.about(base)))[:MOST_COINS]
    briefs = [brief_for(base, digest) for base in coins]
    readings = await desk.agents.score_sentiment(briefs)

    lines: list[str] = [Bold(f"{coin} news · last 24 h" if coin else "News · last 24 h")]
    if coin:
        lines += _one_coin(desk.clock, briefs[0], readings[0])
    else:
        lines += _overview(desk.clock, desk.config, digest, dict(zip(coins, readings, strict=True)))
    if digest.fear_greed:
        lines += ["", f"{FEAR_GREED}: {digest.fear_greed}", Mono("Index by alternative.me")]
    if down := [f"⚠️ {name} is unavailable: {why}" for name, why in troubles.items() if why]:
        lines += ["", *down]
    others = [Button("All news", "news")] if coin else [Button(base, f"news {base}") for base in coins]
    return refreshable(request, lines, in_rows(others))


def _coin_named(config: Config, feed: Feed, word: str) -> str:
    """Spot or perpetual makes no difference here."""
    on_desk = any(pair.base == word.upper() for pair in config.settings.pairs)
    return word.upper() if on_desk else pair_named(config, feed, word).base


def _overview(clock: Clock, config: Config, digest: Digest, readings: dict[str, Reading]) -> Iterator[str]:
    for coin, reading in readings.items():
        icon, score = _gauge(reading)
        yield f"{icon} {coin} {score} · {counted(len(digest.about(coin)), 'headline')}"
    yield from dict.fromkeys(_unscored(r) for r in readings.values() if not isinstance(r, Answered))
    if not digest.headlines:
        yield "No headlines could be read."
    for headline in digest.by_concern(config.settings.pairs, config.settings.exchange).headlines[:_LATEST]:
        yield from _story(clock, headline)


def _one_coin(clock: Clock, brief: Brief, reading: Reading) -> Iterator[str]:
    behind = []
    if not brief.headlines:
        yield f"No headline that could be read names {brief.coin}."
    elif isinstance(reading, Answered):
        behind = reading.answer.behind
        icon, score = _gauge(reading)
        yield from (f"{icon} Sentiment {score} (-1 to +1)", reading.answer.explanation)
    else:
        yield _unscored(reading)
    for number, headline in enumerate(brief.headlines, 1):
        yield from _story(clock, headline, " · behind the score" if number in behind else "")


def _gauge(reading: Reading) -> tuple[str, str]:
    if not isinstance(reading, Answered):
        return "❔", "unscored"
    score = reading.answer.score
    return "🟢" if score >= _LEANING else "🔴" if score <= -_LEANING else "⚪", f"{score:+.1f}"


def _unscored(reading: Skipped | Failed) -> str:
    if isinstance(reading, Failed):
        return f"⚠️ Scoring failed: {reading.cause}"
    return f"Not scored: {reading.reason}"


def _story(clock: Clock, headline: Headline, note: str = "") -> tuple[str, ...]:
    title = f"⚠️ {headline.title}" if headline.alarms else headline.title
    return "", title, f"— {headline.source}, {duration(clock.now() - headline.at)} ago{note}"


async def calendar(desk: Desk, request: Request) -> Reply:
    await desk.calendar.refresh()
    now, zone, outlook = desk.clock.now(), desk.config.settings.timezone, desk.calendar.outlook()
    today = start_of_day(now, zone)
    week_ends = today + timedelta(days=7)
    events = outlook.between(today, week_ends)
    lines: list[str] = [Bold("High-impact US events"), f"Times are for {zone}"]
    if outlook.unknown:
        doubt = f"⚠️ The calendar is {outlook.state}: {outlook.unknown}."
        lines += ["", f"{doubt} There may be events not shown here."]
    elif not events:
        lines += ["", "None for the rest of this week."]
    for day, listed in groupby(events, key=lambda event: event.at.astimezone(zone).date()):
        lines += ["", Bold(f"{day:%a} {day.day} {day:%b}")]
        for at, group in groupby(listed, key=lambda event: event.at):
            together = list(group)
            ends = max(event.blackout_ends for event in together)
            lines += [f"{at.astimezone(zone):%H:%M} {event.title}" for event in together]
            window = f"{(at - MARGIN).astimezone(zone):%H:%M} to {ends.astimezone(zone):%H:%M}"
            lines.append("✓ Over" if ends < now else f"⛔ No entry {window}")
    lines += [] if outlook.unknown else ["", "Next week's releases appear on Sunday."]
    if later := outlook.between(week_ends, week_ends + timedelta(days=90)):
        lines += ["", f"Later: {later[0].title}, {desk.config.local(later[0].at)}"]
    return refreshable(request, lines)


COMMANDS = (
    Command("news", news, "Headlines and their sentiment", "[PAIR]"),
    Command("calendar", calendar, "The week's releases and blackouts"),
)
