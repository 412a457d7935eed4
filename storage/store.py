"""All of one account's storage, in one place."""

from market.clock import EPOCH, Clock
from market.price_alert import PriceAlert
from storage.calls import Calls
from storage.db import Database
from storage.filings import Filings
from storage.history import History
from storage.ledger import SqlLedger
from storage.lessons import Lessons
from storage.outbox import Outbox
from storage.post_mortems import PostMortems
from storage.proposals import Proposals
from storage.rates import Rates
from storage.reports import Reports
from storage.scans import Scans
from storage.second_looks import SecondLookBook
from storage.shadow_book import ShadowBook
from storage.state import (
    ChatMove,
    Company,
    DeferredSignal,
    Desks,
    DisabledAgent,
    MutedPair,
    Override,
    PassedDrill,
    PinnedMessage,
    Playbook,
    Ranking,
    Records,
    SentNotices,
    StrategySwitch,
    ToldOutage,
    UnfinishedDrill,
    WatchedPair,
)
from trading.model.caller import Caller
from trading.model.received_call import ReceivedCall
from trading.risk.breakers import Breakers


class Store:
    def __init__(self, db: Database, account: str, clock: Clock, billing: Clock) -> None:
        """`billing` is the real time, by which models are paid for even when `clock` runs fast."""
        self.db = db
        self.transaction = db.transaction
        self.outbox = Outbox(db, account, clock)
        self.state, self.sent = Desks(db, account), SentNotices(db, account)
        self.ledger = SqlLedger(db, account, clock, self.outbox, self.sent)
        self.proposals = Proposals(db, account, clock, self.outbox)
        self.scans = Scans(db, account, clock)
        self.breakers = Records(db, account, "breakers", Breakers, nested=["locks", "followed"])
        self.overrides = Records(db, account, "overrides", Override)
        self.told_outages = Records(db, account, "told_outages", ToldOutage, keys=2)
        self.chat_moves = Records(db, account, "chat_moves", ChatMove)
        self.watched = Records(db, account, "watched_pairs", WatchedPair)
        self.rankings = Records(db, account, "rankings", Ranking, nested=["pairs"])
        self.deferred_signals = Records(db, account, "deferred_signals", DeferredSignal, keys=2)
        self.strategy_switches = Records(db, account, "strategy_switches", StrategySwitch)
        self.muted_pairs = Records(db, account, "muted_pairs", MutedPair)
        self.price_alerts = Records(db, account, "price_alerts", PriceAlert)
        self.received_calls = Records(db, account, "received_calls", ReceivedCall)
        self.passed_drills = Records(db, account, "passed_drills", PassedDrill, keys=2)
        self.unfinished_drills = Records(db, account, "unfinished_drills", UnfinishedDrill)
        # These are the owner's, whichever account is in use.
        self.sent_to_owner = SentNotices(db, "")
        self.pinned_messages = Records(db, "", "pinned_messages", PinnedMessage)
        self.disabled_agents = Records(db, "", "disabled_agents", DisabledAgent)
        self.companies = Records(db, "", "companies", Company)
        self.playbooks = Records(db, "", "playbooks", Playbook)
        self.callers = Records(db, "", "callers", Caller)
        self.calls = Calls(db, account, billing)
        self.rates = Rates(db, account, billing)
        self.reports = Reports(db, account, clock)
        self.post_mortems = PostMortems(db, account, clock)
        self.shadows = ShadowBook(db, account, clock)
        self.second_looks = SecondLookBook(db, account, clock)
        self.filings = Filings(db, account, clock)
        self.history = History(db, account, clock)
        self.lessons = Lessons(db, account, clock)

    async def load(self) -> None:
        await self._load_records()
        await self.proposals.load()

    async def _load_records(self) -> None:
        for table in (*vars(self).values(), self.ledger.strays):
            if isinstance(table, Records):
                await table.load()
        await self.ledger.unfinished()  # so that one which cannot be read stops the start, and not a job

    async def check(self, currency: str) -> None:
        """Reads the books from end to end, and raises `Unreadable` at the first damaged row."""
        await self._load_records()
        await self.ledger.all()
        await self.ledger.realized(currency)
        await self.reports.closed(currency, EPOCH)
        await self.post_mortems.all()
        await self.proposals.all()
        await self.scans.latest()
        await self.scans.history(EPOCH, limit=-1)
        await self.lessons.active()
        await self.lessons.retired(-1)
        await self.shadows.running()
        await self.shadows.evaluate(len)
        await self.second_looks.running()
        await self.calls.spending(EPOCH)
