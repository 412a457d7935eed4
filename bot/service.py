"""Builds each of the desk's parts from the few others that it needs."""

from dataclasses import dataclass

from agents.runtime.pipeline import Pipeline
from agents.runtime.runner import Runner
from bot.desk.agents import Agents
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.entries.alerts import Alerts
from bot.desk.entries.analysis import Analysis
from bot.desk.entries.approvals import Approvals
from bot.desk.entries.autonomy import Autonomy, PollLiveness
from bot.desk.entries.gates import Gates
from bot.desk.entries.scanner import Scanner
from bot.desk.health.monitor import Monitor
from bot.desk.health.outages import Outages
from bot.desk.health.uptime import Uptime
from bot.desk.notices import Notices
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.positions.manage import Positions
from bot.desk.positions.reconciliation import Reconciliation
from bot.desk.positions.valuation import Valuation
from bot.desk.price_watch import PriceWatch
from bot.desk.results.assistant import Assistant
from bot.desk.results.books import Books
from bot.desk.results.learning import Learning
from bot.desk.results.scorecard import Scorecard
from bot.desk.results.shadow_book import ShadowTracker
from bot.desk.world.briefing import Briefing
from bot.desk.world.companies import WatchList
from bot.desk.world.event_warnings import EventWarnings
from bot.desk.world.filings import FilingReader
from bot.settings.baseline import Baseline
from market.charts.renderer import Renderer
from market.clock import Clock
from market.data.feed import Feed
from market.filings.edgar import Edgar
from market.news.calendar import Calendar
from market.news.feeds import News
from storage.store import Store
from trading.broker import Broker
from trading.execution.executor import Executor
from trading.execution.reconciliation.reconciler import Reconciler


@dataclass(frozen=True)
class Service:
    """The desk, and the machinery that only its jobs and drivers may touch."""

    desk: Desk
    store: Store
    executor: Executor
    reconciler: Reconciler
    runner: Runner
    pipeline: Pipeline
    shadows: ShadowTracker
    companies: WatchList
    event_warnings: EventWarnings
    price_watch: PriceWatch


def assemble(
    baseline: Baseline,
    store: Store,
    clock: Clock,
    feed: Feed,
    broker: Broker,
    runner: Runner,
    renderer: Renderer,
) -> Service:
    settings = baseline.settings
    config = Config(store, clock, feed, runner, baseline, settings)
    calendar = Calendar(settings.calendar_url, settings.folder / "calendar.json", clock)
    news = News(settings.news_feeds, settings.fear_greed_url, clock)
    edgar = Edgar(settings.edgar_contact, settings.edgar_url, settings.folder / "tickers.json", clock)
    executor = Executor(broker, store.ledger, feed, clock)
    reconciler = Reconciler(executor, store.ledger, clock, lambda: config.settings.pairs)
    pipeline = Pipeline(runner, settings.finbert_model)
    outages, liveness = Outages(clock, store.told_outages.all()), PollLiveness()

    agents = Agents(store, runner, pipeline, config)
    watch = PriceWatch(store, clock, feed)
    valuation = Valuation(store, feed, config)
    breakers = BreakerWatch(store, clock, feed, reconciler, config, valuation)
    reconciliation = Reconciliation(store, clock, executor, reconciler, outages, config)
    gates = Gates(store, clock, feed, reconciler, calendar, outages, config, valuation, breakers)
    learning = Learning(store, clock, runner)
    books = Books(store, clock, feed, config, valuation)
    shadows = ShadowTracker(store, clock, feed, broker, config, learning)
    filings = FilingReader(runner, edgar, config)
    companies = WatchList(store, clock, edgar, config, filings)
    # fmt: off
    analysis = Analysis(store, clock, feed, broker, runner, pipeline, calendar, news, renderer,
                        config, agents, valuation, gates, learning, companies)
    approvals = Approvals(store, clock, feed, broker, executor, reconciler, renderer,
                          config, valuation, breakers, gates)
    briefing = Briefing(store, clock, feed, runner, pipeline, calendar, news,
                        config, agents, valuation, books)
    uptime = Uptime(store, clock, feed, executor, config, gates, analysis)
    monitor = Monitor(store, clock, feed, reconciler, runner, calendar, news, outages, liveness,
                      config, reconciliation, companies, uptime)
    # fmt: on
    desk = Desk(
        config=config,
        notices=Notices(store, clock, liveness),
        agents=agents,
        clock=clock,
        feed=feed,
        calendar=calendar,
        news=news,
        renderer=renderer,
        scanner=Scanner(store, clock, feed, config, valuation, gates, shadows, analysis),
        alerts=Alerts(store, feed, config, analysis),
        analysis=analysis,
        approvals=approvals,
        autonomy=Autonomy(store, clock, calendar, liveness, config, approvals),
        liveness=liveness,
        gates=gates,
        positions=Positions(store, feed, executor, config, valuation, breakers, gates, approvals),
        valuation=valuation,
        breakers=breakers,
        reconciliation=reconciliation,
        books=books,
        scorecard=Scorecard(store, broker, config, books),
        learning=learning,
        assistant=Assistant(store, clock, runner, config, agents, valuation),
        briefing=briefing,
        filings=filings,
        monitor=monitor,
        outages=outages,
        uptime=uptime,
    )
    warnings = EventWarnings(store, clock, calendar, news, config)
    return Service(desk, store, executor, reconciler, runner, pipeline, shadows, companies, warnings, watch)
