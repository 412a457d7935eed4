"""What `vetodesk drill` has proved of a live account, and which entries wait for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Self

from bot.desk.config import Config
from bot.settings import Settings
from market.pairs import Pair
from storage.state import PassedDrill, UnfinishedDrill
from storage.store import Store
from trading.model.plan import Denial

RULE = "drill"


def market_of(pair: Pair) -> str:
    return "perpetual" if pair.perpetual else "spot"


def key_digest(settings: Settings) -> str:
    """Another key may belong to another account, so a pass does not carry over to it."""
    key = settings.exchange_key.get_secret_value() if settings.exchange_key else ""
    return sha256(key.encode()).hexdigest()[:16]


def pass_of(settings: Settings, pair: Pair, at: datetime) -> PassedDrill:
    return PassedDrill(market_of(pair), key_digest(settings), at)


@dataclass(frozen=True)
class DrillHistory:
    passed: Sequence[PassedDrill] = ()
    unfinished: Sequence[UnfinishedDrill] = ()

    @classmethod
    def of(cls, store: Store) -> Self:
        return cls(store.passed_drills.all(), store.unfinished_drills.all())

    def has_passed(self, settings: Settings, pair: Pair) -> bool:
        return (market_of(pair), key_digest(settings)) in {(p.market, p.key_digest) for p in self.passed}

    def due(self, settings: Settings, unconfirmed: Collection[str]) -> list[str]:
        """One line for each. `unconfirmed` are the markets on which the venue's stop rests on a guess."""
        if self.unfinished:
            return [_cut_short(drill.pair) for drill in self.unfinished]
        pairs = one_of_each_market(settings.pairs) if settings.mode == "live" else []
        return [
            _required(settings, pair) if market_of(pair) in unconfirmed else _suggested(pair)
            for pair in pairs
            if not self.has_passed(settings, pair)
        ]


def one_of_each_market(pairs: Sequence[Pair]) -> list[Pair]:
    """The first spot pair and the first perpetual."""
    return [pair for pair in pairs if pair is next(p for p in pairs if p.perpetual is pair.perpetual)]


def same_holding(one: Pair, other: Pair) -> bool:
    """Spot pairs of one coin share its balance, while each perpetual is a position of its own."""
    return one == other or (one.base == other.base and not (one.perpetual or other.perpetual))


@dataclass
class Drills:
    _store: Store
    _config: Config
    _unconfirmed: Collection[str]

    def denial(self, pair: Pair) -> Denial | None:
        settings, history = self._config.settings, DrillHistory.of(self._store)
        for drill in history.unfinished:
            if same_holding(drill.pair, pair):
                return Denial(RULE, _cut_short(drill.pair))
        if market_of(pair) in self._unconfirmed and not history.has_passed(settings, pair):
            return Denial(RULE, _required(settings, pair))
        return None

    def advice(self) -> list[str]:
        due = DrillHistory.of(self._store).due(self._config.settings, self._unconfirmed)
        return [f"🧪 {line}" for line in due]


def _required(settings: Settings, pair: Pair) -> str:
    doubt = f"How a {market_of(pair)} stop works on {settings.exchange} is unconfirmed"
    return f"{doubt}, so entries wait for a drill. {_how(pair)}"


def _suggested(pair: Pair) -> str:
    return f"No {market_of(pair)} drill has passed with this key. {_how(pair)}"


def _how(pair: Pair) -> str:
    return f"With the desk stopped, run: vetodesk drill {pair}"


def _cut_short(pair: Pair) -> str:
    return f"A drill on {pair} was cut short and may have left a position. {_how(pair)}"
