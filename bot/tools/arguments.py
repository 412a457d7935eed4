"""The arguments that several tools take."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bot.chat.reading.arguments import pair_listed
from bot.chat.reading.terms import Reader, Typed
from bot.desk.desk import Desk
from bot.tools.tool import Arguments
from market.clock import EPOCH
from market.errors import UserError
from market.numbers import read_number, unmistakable
from market.pairs import Pair, Side, exact
from trading.model.terms import Terms


def _level(given: object) -> str:
    is_number = isinstance(given, int | float) and not isinstance(given, bool)
    word = unmistakable(exact(given)) if is_number else str(given)  # type: ignore[arg-type]
    if read_number(word) is None:
        raise ValueError("must be one price, such as 97.5, or a distance, such as 3%")
    return "".join(word.split())


Level = Annotated[str, BeforeValidator(_level)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), lt=date(2200, 1, 1))]


class Period(Arguments):
    pair: str | None = None
    since: Day | None = Field(None, description="YYYY-MM-DD")
    until: Day | None = Field(None, description="Last day included")

    def span(self, desk: Desk) -> tuple[datetime, datetime]:
        """In whole days of the owner's time zone."""
        zone, last = desk.config.settings.timezone, self.until or desk.config.in_zone(desk.clock.now()).date()
        if self.since and self.since > last:
            raise UserError(f"since must not be later than {last}.")
        start = datetime.combine(self.since, time(), zone) if self.since else EPOCH
        return start, datetime.combine(last + timedelta(days=1), time(), zone)


def when(desk: Desk, moment: datetime) -> str:
    return f"{desk.config.in_zone(moment):%a %d %b %Y %H:%M}"


class Trade(Arguments):
    pair: str
    side: Literal["long", "short"]
    entry: list[Level] = Field(
        [], max_length=2, description="A price, or a zone's two ends. Omit to enter now"
    )
    enter: Literal["at", "above", "below"] = Field("at", description="above or below wait for a breakout")
    stop: Level | None = None
    targets: list[Level] = Field([], max_length=6)

    @property
    def typed(self) -> Typed:
        """The terms in the words of /trade."""
        terms = {self.enter: self.entry, "stop": [self.stop] if self.stop else [], "target": self.targets}
        return {name: words for name, words in terms.items() if words}

    async def read(self, desk: Desk) -> tuple[Pair, Side, Terms]:
        if self.enter != "at" and not self.entry:
            raise UserError(f"Give the entry that price must go {self.enter}.")
        side = Side(self.side)
        pair = await pair_listed(desk, self.pair, side)
        return pair, side, Reader(pair, side, (await desk.feed.quote(pair)).bid).terms(self.typed)
