"""Weeks in the life of a desk: a moody world, a fickle owner, and the chat as it was shown."""

import gc
import json
import random
import re
from collections import Counter, deque
from datetime import timedelta
from functools import partial
from operator import attrgetter

from aiohttp import web

from bot.chat.notifier import Undelivered
from bot.jobs import core_jobs
from bot.ops.backups import back_up_daily
from market.data.replay import ReplayFeed
from market.errors import Unavailable
from market.news.calendar import NEW_YORK
from tests.fakes.edgar import RELEASE, event, form4
from tests.fakes.news import fear_greed, rss
from tests.fakes.server import until
from tests.harness import Seen
from trading.simulation.fills import prices_within

HOUR = timedelta(hours=1)
# What is down, from which share of the run, and for how many hours. The desk's own stops come
# early, so that most of the run is one process, in which a leak would show.
OUTAGES = (
    ("desk", 0.08, 1),
    ("news", 0.12, 40),
    ("power", 0.20, 9),
    ("telegram", 0.28, 14),
    ("models", 0.36, 40),
    ("exchange", 0.50, 6),
    ("calendar", 0.56, 60),
    ("index", 0.64, 60),
    ("edgar", 0.68, 30),
    ("exchange", 0.86, 2),
)
QUESTIONS = (
    *("/status", "/positions", "/why", "/profit", "/budget", "/lessons", "/news", "/calendar", "/trades"),
    *("/ask how did last week go?", "/scorecard", "/balance", "/analyze eth", "/locks", "/agents"),
    *("/chart btc", "/profit by week", "/filing MSTR 8-K", "/settings", "/pairs", "/help"),
)
_STORIES = (
    "Bitcoin funds take in ${n} million in a day",
    "Ethereum developers set a date for upgrade {n}",
    "Solana exchange volume tops ${n} million",
    "Senate panel delays stablecoin bill {n}",
)
_PACKAGES = ("bot", "agents", "storage", "trading", "market")
_HACK = "Solana bridge hacked, $80 million drained"
_RELEASES = ((2, "CPI m/m"), (2, "Core CPI m/m"), (4, "Non-Farm Employment Change"))


def retained(service):
    """How many objects the desk keeps alive through its own classes and plain containers."""
    seen, waiting = {id(service.desk.feed)}, [service]
    while waiting:
        for each in gc.get_referents(waiting.pop()):
            ours = type(each).__module__.partition(".")[0] in _PACKAGES
            if id(each) not in seen and not isinstance(each, type):
                seen.add(id(each))
                if ours or isinstance(each, dict | list | set | tuple | deque):
                    waiting.append(each)
    return len(seen)


class FlakyFeed(ReplayFeed):
    down = False

    def _answer(self):
        if self.down:
            raise Unavailable("binance cannot be reached")

    async def quote(self, pair):
        self._answer()
        return await super().quote(pair)

    async def candles(self, pair, timeframe):
        self._answer()
        return await super().candles(pair, timeframe)

    async def view(self, *asked):
        self._answer()
        return await super().view(*asked)

    async def history(self, pair, since):
        self._answer()
        return await super().history(pair, since)


class Life:
    """`write` takes each entry of the transcript, with its picture if it has one."""

    def __init__(self, chat, pages, edgar, history, write, seed=0):
        self.chat, self._pages, self._edgar, self._write = chat, pages, edgar, write
        self.down, self.pushed, self.sounded = set(), Counter(), Counter()
        self._seed, self._dice, self._shown, self._unread = seed, random.Random(seed), {}, []
        self._asked, self._renderer, self._running = 0, None, False
        chat.feed = FlakyFeed(history, chat.clock)
        chat.configure(
            pairs=",".join(map(str, history)),
            news_feeds=f"{pages.url}/news",
            fear_greed_url=f"{pages.url}/index",
            calendar_url=f"{pages.url}/calendar",
            edgar_url=edgar.url,
            edgar_contact="me@example.com",
            filings_watch="MSTR:BTC",
            briefing_time="08:00",
        )
        feeds = {"news": self._news, "index": self._index, "calendar": self._calendar}
        pages.pages |= {f"/{name}": self._page(name, body) for name, body in feeds.items()}
        for kind in chat.models.usual:
            chat.models.script(kind, self._opinion)

    async def days(self, start, count, renderer=None):
        """Yields at the end of each day. `renderer` makes the renderer for each start of the desk."""
        self._renderer, hours = renderer, count * 24
        crash = self._worst_hour(start, start + hours * HOUR)
        pace = min(1, count / 10)  # in a short run, whole outages would overlap
        for hour in range(hours):
            now = start + hour * HOUR
            await self._trade_until(now)
            down = {name for name, at, span in OUTAGES if 0 <= hour - int(at * hours) < span * pace}
            await self._break(down)
            self._file(hour)
            if self._running:
                self.chat.clock.time += timedelta(seconds=5)
                await self._work()
                self.chat.clock.time += timedelta(minutes=2)
                tempted = crash - 4 * HOUR < now < crash
                if "telegram" not in self.down and (tempted or 7 <= now.astimezone(NEW_YORK).hour < 23):
                    await (self._buy_everything() if tempted else self._look_at_phone())
            if hour % 24 == 23:
                yield hour // 24 + 1

    # The market

    def _worst_hour(self, start, end):
        archive = self.chat.feed.archive
        runs = archive.runs(archive.pairs[0])
        bars = (bar for run in runs for bar in run.since(start).closed_by(end).bars())
        return min(bars, key=lambda bar: bar.low / bar.open).opened_at

    async def _trade_until(self, now):
        """The past hour, in the finest candles that each pair has for it."""
        chat, bars = self.chat, []
        for pair, runs in chat.feed.archive.history.items():
            for run in reversed(runs):
                if len(found := run.since(now - max(HOUR, run.timeframe.span)).closed_by(now)):
                    bars += [(bar.opened_at + run.timeframe.span, pair, bar) for bar in found.bars()]
                    break
        for chat.clock.time, pair, bar in sorted(bars, key=lambda each: each[0]):
            if "exchange" not in self.down:
                await self._play(pair, bar)
        chat.clock.time = now

    async def _play(self, pair, bar):
        service, feed = self.chat.service, self.chat.feed

        async def held():
            return [p for p in await service.store.ledger.active() if p.pair == pair] if self._running else []

        if positions := await held():
            for price in prices_within(bar, positions[0].side, lambda: positions[0].exits):
                await service.executor.on_price(pair, feed.show(pair, price))
                positions[:] = await held()
                if not positions:
                    break
            await self._deliver()
        feed.show(pair, bar.close)

    # The services

    async def _break(self, down):
        chat, was = self.chat, self.down
        for name in sorted(down ^ was):
            self._note(f"[{name} {'down' if name in down else 'back'}]")
        self.down, chat.feed.down, chat.telegram.down = down, "exchange" in down, "telegram" in down
        if "telegram" in down ^ was:
            chat.telegram.wake()
            await until(lambda: bool(chat.desk.liveness.since) != chat.telegram.down)
        if "exchange" in was - down:
            await self._trade_until(chat.clock.now())
        if self._running and down & {"desk", "power"}:
            if "desk" in down:
                await chat.desk.uptime.end_run("stopped by the owner")
            await chat.stop()
            self._running = False
        elif not self._running and not down & {"desk", "power"}:
            await self._start()
            self._running, absence = True, await chat.desk.uptime.begin_run()
            await chat.service.executor.guard()
            await chat.desk.uptime.greet(absence)

    async def _start(self, **parts):
        await self.chat.start(agents=True, renderer=self._renderer and self._renderer(), **parts)

    async def _work(self):
        service, desk = self.chat.service, self.chat.desk
        others = [
            desk.briefing.send_daily,
            desk.digest.send_weekly,
            partial(back_up_daily, desk.config.settings, desk.clock.now()),
            desk.uptime.note_alive,
        ]
        if self.chat.clock.now().hour == 14:  # requests to EDGAR are spaced in real time
            others.append(service.companies.poll)
        for run in (*map(attrgetter("run"), core_jobs(service)), *others):
            await run()
        await self._deliver()

    def _page(self, name, body):
        async def serve(request):
            return web.Response(status=503) if name in self.down else web.Response(text=body())

        return serve

    def _news(self):
        now = self.chat.clock.now()
        day = now.replace(hour=now.hour // 12 * 12, minute=0)
        dice = random.Random(f"{self._seed} {day}")
        titles = [story.format(n=dice.randrange(10, 900)) for story in dice.sample(_STORIES, 3)]
        return rss(*[_HACK] * (dice.random() < 0.03), *titles, at=day)

    def _index(self):
        return fear_greed(at=self.chat.clock.now())

    def _calendar(self):
        today = self.chat.clock.now().astimezone(NEW_YORK).replace(hour=8, minute=30)
        sunday = today - timedelta(days=today.toordinal() % 7)
        impact = ("High", "Low")[sunday.toordinal() // 7 % 2]
        dated = ((title, (sunday + timedelta(days=day + 1)).isoformat()) for day, title in _RELEASES)
        return json.dumps([{"title": t, "country": "USD", "date": at, "impact": impact} for t, at in dated])

    def _file(self, hour):
        today, listing = self.chat.clock.now(), "/submissions/CIK0001050446.json"
        if hour % (24 * 11) == 40:
            self._edgar.file("MSTR", "8-K", today, event(), {"EX-99.1": RELEASE})
            self._edgar.file("MSTR", "4", today, form4(("S", 1000, 350)))
        page = self._edgar.pages[listing]
        body = page[1] if isinstance(page, tuple) else page
        self._edgar.pages[listing] = (503 if "edgar" in self.down else 200, body)

    def _opinion(self, asked):
        """By the question alone, so that the order in which agents are answered changes nothing."""
        if "models" in self.down:
            return web.json_response({"error": {"message": "Overloaded"}}, status=503)
        luck = random.Random(f"{self._seed} {asked.prompt}").random()
        match asked.kind:
            case "Observation" if luck < 0.15:
                return {"recommendation": "HOLD", "explanation": "Price is mid-range and volume is fading."}
            case "Strategy" if luck < 0.1 or "was refused" in asked.prompt:
                return "I would rather not say."
            case "Assessment" if luck < 0.15:
                return {
                    "verdict": "reject",
                    "risk_level": "high",
                    "explanation": "The stop sits in the noise.",
                }
            case "Assessment" if luck < 0.6:
                return {"warnings": [], "risk_level": "low", "size_factor": 0.5 if luck < 0.3 else 1}
            case "Decision" if luck < 0.1:
                return {"action": "HOLD", "explanation": "The agents agree, but only weakly."}
            case "Clearance" if _HACK in asked.prompt:
                now = self.chat.clock.now()
                span = {"start": now.isoformat(), "end": (now + 24 * HOUR).isoformat()}
                return {"explanation": "A hack.", "bars": [{"item": 1, "coins": ["SOL"]} | span]}
        return {}

    # The owner

    async def _look_at_phone(self):
        await self._ask_around()
        dice = self._dice
        while self._unread:
            message = self._unread.pop(0)
            if "✅ Approve" in message.buttons:
                if choice := dice.choice(("Approve", "Approve", "Approve", "Half", "Veto", None)):
                    await self._tap(message, choice)
            elif re.search(r"R after fees", message.text) and dice.random() < 0.3:
                await self._type(f"/why {re.search(r'#([0-9]+)', message.text)[1]}")
            elif message.buttons and dice.random() < (0.1 if "Details" in message.buttons else 0.3):
                await self._tap(message, dice.choice(list(message.buttons)))

    async def _buy_everything(self):
        """Just before the worst fall, so that the desk never sits it out."""
        held = [position.pair for position in await self.chat.service.store.ledger.active()]
        for pair in self.chat.desk.config.settings.pairs:
            if pair not in held:
                await self._type(f"/trade {pair} long stop 5% target 12%")
                if "✅ Approve" in self.chat.last.buttons:
                    await self._tap(self.chat.last.message, "Approve")

    async def _ask_around(self):
        dice = self._dice
        if self.down & {"exchange", "models", "calendar", "news"} and dice.random() < 0.1:
            await self._type(dice.choice(("/status", "/analyze btc", "/positions")))
        if dice.random() < 0.03:
            await self._type(QUESTIONS[self._asked % len(QUESTIONS)])
            self._asked += 1
        if dice.random() < 0.006:
            coin = dice.choice(self.chat.desk.config.settings.pairs).base
            await self._type(f"/trade {coin} long stop 4% target 9%" + dice.choice(("", " trail 3%")))

    async def _type(self, line, **options):
        self._note(f"> {line}")
        await self.chat.send(line, **options)
        self._read(asked=True)

    async def _tap(self, message, label):
        self._note(f"> taps {label} on message {message.id}")
        if toast := await Seen(self.chat, message).tap(label):
            self._note(f"(toast) {toast}")
        self._read(asked=True)

    # The chat

    async def _deliver(self):
        try:
            await self.chat.deliver()
        except Undelivered:
            assert self.chat.telegram.down
        self._read(asked=False)

    def _note(self, text, picture=None):
        self._write(f"{self.chat.clock.now().astimezone(NEW_YORK):%a %d %b %H:%M} {text}", picture)

    def _read(self, *, asked):
        """Also empties the fakes' records, which would otherwise pass for the desk's own growth."""
        chat, telegram = self.chat, self.chat.telegram
        changed = any(method.startswith(("send", "edit")) for method, _ in telegram.calls)
        for record in (telegram.calls, telegram.answers, chat.models.asked, chat._done):
            record.clear()
        self._pages.requests.clear()
        self._edgar.requests.clear()
        for message in telegram.messages if changed else ():
            buttons = " ".join(f"[{label}]" for label in message.buttons)
            lines, before = (message.text, buttons), self._shown.get(message.id)
            if lines == before:
                continue
            self._shown[message.id] = lines
            if before is None:
                self._unread += [message] * (not asked or "✅ Approve" in message.buttons)
                day = chat.clock.now().date()
                self.pushed[day] += not asked
                self.sounded[day] += not (asked or message.silent)
            marks = ["edited"] if before else ["silent"] * message.silent
            marks += [f"replies to {message.replies_to}"] * bool(message.replies_to and not before)
            picture = message.photo if len(message.photo or b"") > 1 else None
            self._note(
                "\n".join((" · ".join((f"message {message.id}", *marks)), *filter(None, lines))), picture
            )
            message.photo, message.fields = message.photo and b".", {}
