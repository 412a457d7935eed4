"""What `vetodesk drill` has proved of a live account, and which entries wait for it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from bot.desk.config import Config
from bot.settings import Settings
from market.pairs import Pair
from storage.state import PassedDrill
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


def has_passed(store: Store, settings: Settings, pair: Pair) -> bool:
    return store.passed_drills.get(market_of(pair), key_digest(settings)) is not None


def undrilled(store: Store, settings: Settings) -> list[Pair]:
    """The desk's first pair in each market on which no drill has passed."""
    first = {market_of(pair): pair for pair in reversed(settings.pairs)}
    return [p for p in settings.pairs if p in first.values() and not has_passed(store, settings, p)]


def same_holding(one: Pair, other: Pair) -> bool:
    """Spot pairs of one coin share its balance, while each perpetual is a position of its own."""
    return one == other or (one.base == other.base and not (one.perpetual or other.perpetual))


@dataclass
class Drills:
    _store: Store
    _config: Config
    _unconfirmed: Collection[str]  # the markets on which the venue's stop rests on a guess

    def denial(self, pair: Pair) -> Denial | None:
        settings = self._config.settings
        for drill in self._store.unfinished_drills.all():
            if same_holding(drill.pair, pair):
                return Denial(RULE, _cut_short(drill.pair))
        if market_of(pair) in self._unconfirmed and not has_passed(self._store, settings, pair):
            doubt = f"How a {market_of(pair)} stop works on {settings.exchange} is unconfirmed"
            return Denial(RULE, f"{doubt}, so entries wait for a drill. {_how(pair)}")
        return None

    def advice(self) -> list[str]:
        """One line for each drill that is due."""
        settings = self._config.settings
        lines = [f"⚠️ {_cut_short(drill.pair)}" for drill in self._store.unfinished_drills.all()]
        for pair in undrilled(self._store, settings) if settings.mode == "live" and not lines else ():
            denial = self.denial(pair)
            untried = f"No {market_of(pair)} drill has passed with this key. {_how(pair)}"
            lines.append(f"🔒 {denial.reason}" if denial else f"🧪 {untried}")
        return lines


def _how(pair: Pair) -> str:
    return f"Stop the desk and run: vetodesk drill {pair}"


def _cut_short(pair: Pair) -> str:
    return f"A drill on {pair} was cut short and may have left a position. {_how(pair)}"
