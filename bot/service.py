"""Builds each of the desk's parts from the few others that it needs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from agents.runtime.pipeline import Pipeline
from agents.runtime.runner import Runner
from bot.desk.agents import Agents
from bot.desk.charts import Charts
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.entries.adoption import Adoptions
from bot.desk.entries.alerts import Alerts
from bot.desk.entries.analysis import Analysis
from bot.desk.entries.approvals import Approvals
from bot.desk.entries.armed import ArmedPlans
from bot.desk.entries.autonomy import Autonomy, PollLiveness
from bot.desk.entries.calls import Calls
from bot.desk.entries.cards import Cards
from bot.desk.entries.edits import Edits
from bot.desk.entries.gates import Gates
from bot.desk.entries.review import Review
from bot.desk.entries.scanner import Scanner
from bot.desk.health.drills import Drills
from bot.desk.health.monitor import Monitor
from bot.desk.health.outages import Outages
from bot.desk.health.uptime import Uptime
from bot.desk.notices import Notices
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.positions.manage import Positions
from bot.desk.positions.reconciliation import Reconciliation
from bot.desk.positions.second_look import SecondLooks
from bot.desk.positions.valuation import Valuation
from bot.desk.previews import Previews
from bot.desk.price_watch import PriceWatch
from bot.desk.results.assistant import Assistant
from bot.desk.results.books import Books
from bot.desk.results.digest import Digest
from bot.desk.results.learning import Learning
from bot.desk.results.post_mortems import PostMortems
from bot.desk.results.records import Records
from bot.desk.results.scorecard import Scorecard
from bot.desk.results.shadow_book import ShadowTracker
from bot.desk.results.sources import Sources
from bot.desk.strategies.exits import StrategyExits
from bot.desk.strategies.market_scan import MarketScan
from bot.desk.strategies.mutes import Mutes
from bot.desk.strategies.roster import Strategies
from bot.desk.world.briefing import Briefing
from bot.desk.world.companies import WatchList
from bot.desk.world.event_warnings import EventWarnings
from bot.desk.world.filings import FilingReader
from bot.desk.world.price_alerts import PriceAlerts
from bot.desk.world.top_pairs import TopPairs
from bot.settings.baseline import Baseline
from market.charts.renderer import Renderer
from market.clock import Clock
from market.data.feed import Feed
from market.filings.edgar import Edgar
from market.news.calendar import Calendar
from market.news.feeds import News
from market.pairs import Pair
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
    armed: ArmedPlans
    strategy_exits: StrategyExits


def assemble(
    baseline: Baseline,
    store: Store,
    clock: Clock,
    feed: Feed,
    broker: Broker,
    runner: Runner,
    renderer: Renderer,
    unconfirmed_stops: Collection[str] = (),
) -> Service:
    settings = baseline.settings
    config = Config(store, clock, feed, runner, baseline, settings)
    calendar = Calendar(settings.calendar_url, settings.folder / "calendar.json", clock)
    news = News(settings.news_feeds, settings.fear_greed_url, clock)
    edgar = Edgar(settings.edgar_contact, settings.edgar_url, settings.folder / "tickers.json", clock)
    cards = Cards(store, clock)
    executor = Executor(broker, store.ledger, feed, clock)
    reconciler = Reconciler(executor, store.ledger, clock, partial(_traded_pairs, config, cards))
    pipeline = Pipeline(runner, settings.finbert_model)
    outages, liveness = Outages(clock, store.told_outages.all()), PollLiveness()

    agents = Agents(store, runner, pipeline, config)
    charts = Charts(clock, feed, renderer, config)
    watch = PriceWatch(store, clock, feed)
    valuation = Valuation(store, feed, config)
    breakers = BreakerWatch(store, clock, feed, reconciler, config, valuation)
    reconciliation = Reconciliation(store, clock, executor, reconciler, outages, config)
    drills = Drills(store, config, unconfirmed_stops)
    gates = Gates(store, clock, feed, reconciler, calendar, outages, config, valuation, breakers, drills)
    learning = Learning(store, clock, runner)
    books = Books(store, clock, feed, config, valuation)
    strategies, mutes = Strategies(store, clock, feed, config, cards), Mutes(store, clock, config, cards)
    strategy_exits = StrategyExits(store, clock, executor, strategies)
    shadows = ShadowTracker(store, clock, feed, broker, config, learning, strategies)
    sources, previews = Sources(store, config), Previews(store.outbox.posted)
    filings = FilingReader(runner, edgar, config)
    companies = WatchList(store, clock, edgar, config, filings)
    # fmt: off
    review = Review(store, clock, feed, runner, pipeline, calendar, news, charts,
                    config, agents, valuation, gates, cards, learning, companies, shadows, sources, previews,
                    strategies, mutes)
    analysis = Analysis(clock, feed, broker, config, gates, review, strategies)
    scanner = Scanner(store, clock, calendar, config, valuation, gates, shadows, analysis,
                      strategies, strategy_exits, mutes)
    adoptions = Adoptions(clock, feed, broker, executor, reconciler, charts,
                          config, valuation, gates, cards)
    approvals = Approvals(clock, feed, broker, executor, reconciler,
                          config, watch, breakers, gates, cards, adoptions)
    armed = ArmedPlans(clock, broker, store.ledger, cards, approvals)
    watch.watchers.append(armed)
    briefing = Briefing(store, clock, feed, runner, pipeline, calendar, news,
                        config, agents, valuation, books, strategies, breakers)
    uptime = Uptime(store, clock, feed, executor, config, gates, review)
    monitor = Monitor(store, clock, feed, reconciler, runner, calendar, news, outages, liveness,
                      config, reconciliation, companies, uptime, watch, strategies)
    positions = Positions(store, feed, executor, config, valuation, breakers, gates, cards)
    warnings = EventWarnings(store, clock, calendar, news, config)
    second_looks = SecondLooks(store, clock, feed, runner, calendar, news, charts,
                               config, agents, valuation, gates, positions, warnings)
    # fmt: on
    price_alerts = PriceAlerts(store, clock, feed, config, watch)
    watch.watchers.append(price_alerts)  # last, so that no entry waits for a notice
    desk = Desk(
        config=config,
        notices=Notices(store, clock, liveness, previews),
        agents=agents,
        clock=clock,
        feed=feed,
        calendar=calendar,
        news=news,
        renderer=renderer,
        charts=charts,
        strategies=strategies,
        mutes=mutes,
        market_scan=MarketScan(feed, config, strategies),
        scanner=scanner,
        alerts=Alerts(store, clock, feed, config, analysis),
        calls=Calls(store, clock, feed, runner, config, agents, cards, analysis),
        analysis=analysis,
        cards=cards,
        approvals=approvals,
        edits=Edits(store, clock, feed, broker, charts, config, gates, cards, adoptions),
        adoptions=adoptions,
        autonomy=Autonomy(store, clock, calendar, liveness, config, cards, approvals),
        liveness=liveness,
        gates=gates,
        positions=positions,
        second_looks=second_looks,
        valuation=valuation,
        breakers=breakers,
        reconciliation=reconciliation,
        books=books,
        digest=Digest(store, clock, config, books, sources),
        scorecard=Scorecard(store, clock, feed, broker, config, books, strategies),
        post_mortems=PostMortems(store, clock, feed, renderer, config),
        sources=sources,
        learning=learning,
        records=Records(store),
        assistant=Assistant(store, clock, runner, config),
        briefing=briefing,
        filings=filings,
        price_alerts=price_alerts,
        top_pairs=TopPairs(store, clock, feed, config),
        monitor=monitor,
        outages=outages,
        uptime=uptime,
    )
    return Service(
        desk,
        store,
        executor,
        reconciler,
        runner,
        pipeline,
        shadows,
        companies,
        warnings,
        watch,
        armed,
        strategy_exits,
    )


def _traded_pairs(config: Config, cards: Cards) -> tuple[Pair, ...]:
    """A perpetual that is about to be adopted is no mismatch, so such a card does not count."""
    return (*config.settings.pairs, *(card.pair for card in cards.open() if not card.adoption))
