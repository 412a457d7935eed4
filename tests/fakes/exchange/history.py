"""A market's candles: those that the test gave it or a made-up trend, then the prices it moved through."""

from market.clock import DAY, from_ms
from tests.markets import trending

_LONGEST = 1500


def day_volume(market, now):
    """The coins traded in the past day. A market that was given no candles trades 1,000."""
    past = market.candles.closed_by(from_ms(now)) if market.candles else ()
    return past.volume[-(DAY.ms // past.timeframe.ms) :].sum().item() if len(past) else 1000.0


def candle_rows(market, timeframe, now, *, running=True, since=None):
    """Oldest first, up to the candle that is open at `now`. Ask with `since` for moves of long ago."""
    given, span = market.candles, timeframe.ms
    if given is not None and timeframe.ms % given.timeframe.ms == 0:
        given = given.resample(timeframe)
    if given is None or given.timeframe != timeframe or (given is not market.candles and len(given) < 60):
        listed_at, price = market.tape[0]
        given = trending(float(price), end=from_ms(listed_at), timeframe=timeframe)
    rows = [[int(time), *rest] for time, *rest in given.rows.tolist() if time <= now]
    first = max(rows[-1][0] + span if rows else 0, min(now // span - _LONGEST, (since or now) // span) * span)
    prices = [float(price) for at, price in market.tape if at < first][-1:] or [float(market.tape[0][1])]
    for opened in range(first, min(now, first + 2 * _LONGEST * span) + 1, span):
        prices = prices[-1:] + [float(price) for at, price in market.tape if opened <= at < opened + span]
        rows.append([opened, prices[0], max(prices), min(prices), prices[-1], 1000.0])
    return rows if running else [row for row in rows if row[0] + span <= now]
