"""Everything that a front end may ask or do. It holds no store, broker or executor."""

from dataclasses import dataclass

from bot.desk.agents import Agents
from bot.desk.charts import Charts
from bot.desk.config import Config
from bot.desk.entries.adoption import Adoptions
from bot.desk.entries.alerts import Alerts
from bot.desk.entries.analysis import Analysis
from bot.desk.entries.approvals import Approvals
from bot.desk.entries.autonomy import Autonomy, PollLiveness
from bot.desk.entries.calls import Calls
from bot.desk.entries.cards import Cards
from bot.desk.entries.edits import Edits
from bot.desk.entries.gates import Gates
from bot.desk.entries.scanner import Scanner
from bot.desk.health.monitor import Monitor
from bot.desk.health.outages import Outages
from bot.desk.health.uptime import Uptime
from bot.desk.notices import Notices
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.positions.manage import Positions
from bot.desk.positions.reconciliation import Reconciliation
from bot.desk.positions.second_look import SecondLooks
from bot.desk.positions.valuation import Valuation
from bot.desk.results.assistant import Assistant
from bot.desk.results.books import Books
from bot.desk.results.digest import Digest
from bot.desk.results.learning import Learning
from bot.desk.results.post_mortems import PostMortems
from bot.desk.results.records import Records
from bot.desk.results.scorecard import Scorecard
from bot.desk.results.sources import Sources
from bot.desk.strategies.market_scan import MarketScan
from bot.desk.strategies.mutes import Mutes
from bot.desk.strategies.roster import Strategies
from bot.desk.world.briefing import Briefing
from bot.desk.world.filings import FilingReader
from bot.desk.world.price_alerts import PriceAlerts
from bot.desk.world.top_pairs import TopPairs
from market.charts.renderer import Renderer
from market.clock import Clock
from market.data.feed import Feed
from market.news.calendar import Calendar
from market.news.feeds import News


@dataclass(frozen=True)
class Desk:
    config: Config
    notices: Notices
    agents: Agents
    # The market, to read
    clock: Clock
    feed: Feed
    calendar: Calendar
    news: News
    renderer: Renderer
    charts: Charts
    # Entries
    strategies: Strategies
    mutes: Mutes
    market_scan: MarketScan
    scanner: Scanner
    alerts: Alerts
    calls: Calls
    analysis: Analysis
    cards: Cards
    approvals: Approvals
    edits: Edits
    adoptions: Adoptions
    autonomy: Autonomy
    liveness: PollLiveness
    gates: Gates
    # Positions
    positions: Positions
    second_looks: SecondLooks
    valuation: Valuation
    breakers: BreakerWatch
    reconciliation: Reconciliation
    # Results
    books: Books
    digest: Digest
    post_mortems: PostMortems
    scorecard: Scorecard
    sources: Sources
    learning: Learning
    records: Records
    assistant: Assistant
    # The world, and the desk's health
    briefing: Briefing
    filings: FilingReader
    price_alerts: PriceAlerts
    top_pairs: TopPairs
    monitor: Monitor
    outages: Outages
    uptime: Uptime
