"""What the desk does unasked, and how often. The scheduler and the replay both follow this table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.service import Service

SLOW = 900  # seconds, for a job that waits for models or asks about every pair


@dataclass(frozen=True)
class Job:
    """Each decides for itself whether anything is due, so a missed turn or a restart loses nothing."""

    name: str
    seconds: float
    run: Callable[[], Awaitable[object]]
    at_start: bool = True
    limit: float = 45  # seconds after which a turn counts as stuck
    guards: bool = False  # open positions depend on it
    overlaps: bool = False  # a turn starts on time even while an earlier one waits for the exchange


def core_jobs(service: Service) -> tuple[Job, ...]:
    """The jobs of every desk, a replay's included. One on a real market has more."""
    desk = service.desk
    return (
        Job("protection", 1, service.executor.guard, limit=90, guards=True, overlaps=True),
        Job("reconciliation", 5, desk.reconciliation.run, limit=300, guards=True),  # slow on Kraken
        Job("strategy exits", 1, service.strategy_exits.run, limit=300, guards=True, overlaps=True),
        Job("breakers", 5, desk.breakers.watch),
        Job("top pairs", 1, desk.top_pairs.update, limit=4 * SLOW),
        Job("daily candles", 60, desk.gates.fetch_daily, limit=SLOW),
        Job("card expiry", 5, desk.cards.expire),
        Job("armed plans", 5, service.armed.prepare, limit=SLOW),
        Job("waiting prices", 1, service.price_watch.check, limit=SLOW, overlaps=True),
        Job("autonomy", 1, desk.autonomy.close_windows, limit=120),
        Job("calendar", 10, desk.calendar.refresh),
        Job("news", 60, desk.news.refresh),
        Job("event warnings", 30, service.event_warnings.send_due),
        Job("shadow book", 30, service.shadows.update, limit=SLOW),
        Job("post-mortems", 30, desk.post_mortems.update, limit=SLOW),
        Job("review", 5, desk.learning.review, limit=SLOW),
        Job("scan", 1, desk.scanner.scan, limit=SLOW),
        Job("second looks", 30, desk.second_looks.look_at_due, limit=SLOW),
        Job("second look scores", 3600, desk.scorecard.follow_second_looks, limit=SLOW),
    )
