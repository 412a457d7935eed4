"""The pairs that a backtest of the top N may enter, month by month."""

from datetime import datetime, timedelta

from market.analysis.turnover import TurnoverRanking, conditions, ranked_at
from market.clock import DAY
from market.errors import UserError
from market.history.archive import Archive
from market.pairs import Pair


class TopPairs:
    """`months` has each list by the midnight from which it holds, from the first that is not empty."""

    def __init__(self, archive: Archive, count: int) -> None:
        ranking = TurnoverRanking({pair: archive.candles(pair, DAY) for pair in archive.pairs})
        if (month := ranking.first_month_end()) is None or month >= archive.end:
            raise UserError(f"--top: no pair in the files has {conditions(archive.currency)}.")
        self.count, self.start, self.months = count, month, dict[datetime, tuple[Pair, ...]]()
        while month < archive.end:
            self.months[month] = ranking.top(count, month)
            month = ranked_at(month + timedelta(days=32))

    def at(self, moment: datetime) -> tuple[Pair, ...]:
        return self.months.get(ranked_at(moment), ())

    def since(self, start: datetime) -> dict[datetime, tuple[Pair, ...]]:
        """The lists from `start` on, the first dated at `start`."""
        return {start: self.at(start)} | {month: top for month, top in self.months.items() if month > start}
