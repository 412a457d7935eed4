"""A proposal: one analysis, and what became of it. The owner sees it as a card."""

import secrets
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum

from market.clock import DAY, Timeframe
from market.pairs import ONE, ZERO, Pair, Side
from trading.analytics.evidence import Estimate
from trading.model.caller import ADOPTIONS, THE_AGENTS, TRADINGVIEW, YOUR_IDEAS, Caller, strategy_caller
from trading.model.exits import Exits
from trading.model.order import client_id_after
from trading.model.plan import Denial, Plan, SizeRequest, Sizing
from trading.model.position import Position, Source
from trading.strategies.base import SWING

OWNER, AUTONOMY = "owner", "autonomy"  # who can approve one
_CLOCK_SLACK = timedelta(minutes=1)
SAME_SIGNAL = 7  # candles after a card, in which a signal like its own is no news


def new_token() -> str:
    return secrets.token_hex(4)


def card_life(timeframe: Timeframe) -> timedelta:
    return min(3 * timeframe.span, DAY.span)


class Origin(StrEnum):
    SIGNAL = "signal"
    SCHEDULE = "schedule"  # a candle without a signal, under `every_candle`
    REQUEST = "request"  # /analyze
    OWNER = "owner"  # /trade
    OUTSIDE = "outside"  # a webhook
    CALL = "call"  # a message that the owner forwarded or pasted
    AGENT = "agent"  # an outside agent, over MCP
    ADOPTION = "adoption"  # /adopt

    @property
    def source(self) -> Source:
        if self in (Origin.OUTSIDE, Origin.CALL, Origin.AGENT):
            return Source.CHANNEL
        return {Origin.OWNER: Source.OWNER, Origin.ADOPTION: Source.ADOPTED}.get(self, Source.STRATEGY)

    @property
    def unasked(self) -> bool:
        return self in (Origin.SIGNAL, Origin.SCHEDULE)

    @property
    def brought(self) -> bool:
        """The owner brought the plan, and has the last word on it."""
        return self in (Origin.OWNER, Origin.CALL)

    @property
    def awaited(self) -> bool:
        """The owner has just asked for its card."""
        return self in (Origin.REQUEST, Origin.OWNER, Origin.CALL)


_CALLERS = {Origin.OWNER: YOUR_IDEAS, Origin.OUTSIDE: TRADINGVIEW, Origin.ADOPTION: ADOPTIONS}


class ProposalState(StrEnum):
    ANALYSING = "analysing"
    # What an analysis ends in:
    PENDING = "pending"
    BLOCKED = "blocked"  # by code
    REJECTED = "rejected"  # by the Risk Officer or Compliance
    HELD = "held"
    FAILED = "failed"
    ARMED = "armed"  # approved, and waiting for its price
    # What a pending or an armed one ends in:
    APPROVED = "approved"  # and sent to the exchange
    VETOED = "vetoed"  # by the owner
    CANCELLED = "cancelled"  # by the owner, once armed
    EXPIRED = "expired"
    VOID = "void"  # price reached its stop or its first target
    REPLACED = "replaced"  # by a newer card for the same plan
    REFUSED = "refused"  # by code, at the tap


OPEN_STATES = ProposalState.PENDING, ProposalState.ARMED


class Stance(StrEnum):
    FOR = "for"
    AGAINST = "against"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True)
class Opinion:
    """One agent's part in a proposal. `verdict` is a few words; `detail` is its explanation, or the cause.

    The reasons and `would_change` each fit a line of the card. `withheld` is what else it said that the card
    and the other agents do not get, as it quotes a figure that is not in the evidence.
    """

    agent: str
    stance: Stance
    verdict: str
    detail: str = ""
    warnings: tuple[str, ...] = ()
    confidence: float | None = None
    model: str = ""
    cost: Decimal = ZERO
    tokens: tuple[int, int] | None = None  # read and written
    reason_for: str = ""
    reason_against: str = ""
    would_change: str = ""
    watch_price: Decimal | None = None
    withheld: tuple[str, ...] = ()


@dataclass(frozen=True)
class Restriction:
    """A time in which Compliance allows no entry."""

    event: str
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Addition:
    """The position that a card adds to, and its exits when the card was made."""

    position: int
    exits: Exits


@dataclass(frozen=True)
class Adoption:
    """`paid` is the owner's cost of each coin. `under_orders` is what their own orders would sell."""

    quantity: Decimal
    paid: Decimal | None = None
    under_orders: Decimal = ZERO
    liquidation: Decimal | None = None  # of a perpetual, where the exchange tells it


@dataclass(frozen=True)
class Proposal:
    """`idea` is the plan before any agent saw it, `advised` is the agents' version, and `plan` is that
    version with the owner's edits. What was actually traded is recorded in the position.

    `denial` names the agent, rule or person that said no. An agent's `objection` to the owner's own plan
    leaves the card open, and so does its failure.
    Buttons carry `token`, so that one from an older card or another database can never match.
    """

    pair: Pair
    timeframe: str
    origin: Origin
    created_at: datetime
    expires_at: datetime
    price: Decimal
    headline: str
    regime: str
    readings: dict[str, float]
    id: int = 0
    token: str = field(default_factory=new_token)
    state: ProposalState = ProposalState.ANALYSING
    idea: Plan | None = None
    advised: Plan | None = None
    plan: Plan | None = None
    edited: bool = False
    interrupted: bool = False  # the owner answered it while it was being analysed
    share: Decimal = ONE  # of the full size, as the Risk Officer advised
    sizing: Sizing | None = None
    denial: Denial | None = None
    opinions: tuple[Opinion, ...] = ()
    calendar_unknown: str = ""
    calendar_incomplete: bool = False
    missing_candles: int = 0
    defaulted: tuple[str, ...] = ()  # the levels that somebody's own idea left out
    unread: tuple[str, ...] = ()  # the fields of an alert that were not used
    sender: Caller | None = None  # of a call, or of an outside agent's proposal
    notes: tuple[str, ...] = ()  # what the desk assumed or left out when it read a call
    record: Estimate | None = None  # the R of its caller's earlier calls
    objection: Denial | None = None
    restrictions: tuple[Restriction, ...] = ()
    size_asked: SizeRequest | None = None
    addition: Addition | None = None
    adoption: Adoption | None = None
    outage: bool = False  # its analysis failed because a model was not reached
    book_unknown: bool = False
    funding: float | None = None  # a perpetual's rate for eight hours, when the card was last sized
    blocked_now: str = ""  # what last stood in its way, or what an adoption would block
    signal_at: datetime | None = None  # of a signal that is offered late, or again
    edited_at: datetime | None = None
    armed_at: datetime | None = None
    told: tuple[str, ...] = ()  # the rules that the owner knows to have held it back while armed
    misses: int = 0  # how many earlier cards of this approval fired and found no seller
    beside: tuple[str, ...] = ()  # what other armed plans in its pair mean for it
    veto_seconds: int | None = None  # it is entered without a tap, this long after its card has arrived
    needs_tap: str | None = None  # why it waits for a tap although autonomy is on
    decided_at: datetime | None = None
    decided_by: str = ""
    message_id: int | None = None
    previewed_at: datetime | None = None  # when its message was sent, if that was ahead of the verdict
    posted_at: datetime | None = None  # when the verdict arrived, which starts a veto window
    stop_message: tuple[int, datetime] | None = None  # the id and time of the last stop-move message

    @property
    def pending(self) -> bool:
        return self.state is ProposalState.PENDING

    @property
    def armed(self) -> bool:
        return self.state is ProposalState.ARMED

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def caller(self) -> Caller | None:
        """None if the analysis came to no plan, or was one more try that got nowhere."""
        if self.fruitless_retry:
            return None
        if self.idea is None:
            return THE_AGENTS if self.advised else None
        return strategy_caller(self.strategy) if self.strategy else self.sender or _CALLERS.get(self.origin)

    @property
    def strategy(self) -> str | None:
        """Of a card that is the desk's own. A look without a signal counts as the swing strategy's."""
        if self.origin.source is not Source.STRATEGY:
            return None
        return (self.idea.strategy if self.idea else "") or SWING

    @property
    def to_be_retried(self) -> bool:
        """Nobody asked for a signal's card, so nobody would ask again."""
        return self.outage and self.origin is Origin.SIGNAL

    @property
    def fruitless_retry(self) -> bool:
        return self.to_be_retried and self.signal_at is not None

    @property
    def unreviewed(self) -> bool:
        """Its `objection` is no opinion, but an agent's failure to give one."""
        said = self.opinion(self.objection.rule) if self.objection else None
        return bool(self.objection and (self.outage or (said and said.stance is Stance.FAILED)))

    @property
    def objector(self) -> str | None:
        return self.objection.rule if self.objection and not self.unreviewed else None

    @property
    def repeats_until(self) -> datetime:
        timeframe = Timeframe.parse(self.timeframe)
        return timeframe.floor(self.created_at) + SAME_SIGNAL * timeframe.span

    def is_repeated_by(self, side: Side, setup: str, at: datetime) -> bool:
        """For a later signal of the same strategy and pair."""
        same = self.idea is not None and (self.idea.side, self.idea.setup) == (side, setup)
        return same and at < self.repeats_until

    @property
    def position_id(self) -> int:
        return self.addition.position if self.addition else self.id

    @property
    def priced_at(self) -> datetime:
        """Earlier prices say nothing about its levels."""
        return self.edited_at or self.created_at

    @property
    def client_id(self) -> str:
        """Of its entry. It follows from the card, so that restored books can ask whether that was sent."""
        return client_id_after(f"{self.id} {self.token} {self.created_at.timestamp()}")

    def joining(self, plan: Plan, held: Position | None) -> Plan:
        """An addition sets only the exits that its card changed, and keeps a stop that has risen since."""
        if not (held and self.addition):
            return plan
        names, stop = set(plan.exits.differences(self.addition.exits)), held.exits.stop
        if stop != self.addition.exits.stop and plan.side.has_reached(stop, plan.exits.stop):
            names.discard("stop")
        return replace(plan, exits=held.exits.taking(plan.exits, names))

    def has_expired(self, now: datetime) -> bool:
        # A clock that has jumped back to before it was made cannot vouch for it either.
        return not self.created_at - _CLOCK_SLACK <= now < self.expires_at

    def decided(self, state: ProposalState, by: str, now: datetime, denial: Denial | None) -> "Proposal":
        """An answer that comes too late lets it expire instead."""
        if self.has_expired(now):
            cause = "Its price did not come in time" if self.armed else "Nobody answered in time"
            if self.armed and self.plan and self.plan.wait and self.plan.wait.touched:
                cause = "Its price came only while it could not be entered"
            state, by, denial = ProposalState.EXPIRED, "", Denial("expiry", cause)
        card = replace(self, state=state, denial=denial, decided_at=now, decided_by=by, veto_seconds=None)
        if card.armed and card.plan and card.plan.wait:
            return replace(card, armed_at=now, expires_at=now + card.plan.wait.valid)
        return card

    def opinion(self, agent: str) -> Opinion | None:
        return next((opinion for opinion in self.opinions if opinion.agent == agent), None)

    @property
    def signals_only(self) -> bool:
        return all(opinion.stance is Stance.SKIPPED for opinion in self.opinions)

    @property
    def cost(self) -> Decimal:
        return sum((opinion.cost for opinion in self.opinions), ZERO)


@dataclass(frozen=True)
class Scan:
    """`candle` is the close that was looked at. `outcome` is the gate that said no, or the proposal."""

    strategy: str
    pair: Pair
    candle: datetime
    at: datetime
    outcome: Denial
