"""For tests that trade live on a venue whose stops are unconfirmed, and are not about the drill."""

from bot.desk.health.drills import pass_of
from bot.settings.loading import settings_from
from market.clock import SystemClock
from market.pairs import Pair
from storage.db import open_database
from storage.store import Store
from trading.venues import VENUES


async def note_passes(store, settings):
    for perpetual in (False, True):
        await store.passed_drills.put(pass_of(settings, Pair("SOL", "USDT", perpetual), SystemClock().now()))


async def pass_required_drills(environment):
    """Before the desk starts, as it holds the database."""
    given = {name: text for name, text in environment.items() if name.startswith("VETODESK_")}
    venue = VENUES.get(given.get("VETODESK_EXCHANGE"))
    if given.get("VETODESK_MODE") == "live" and venue and venue.unconfirmed_stops:
        settings, clock = settings_from(given), SystemClock()
        async with open_database(settings.database) as db:
            await note_passes(Store(db, settings.account, clock, clock), settings)
