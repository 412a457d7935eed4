"""The repeats on further venues, which `./run test` leaves to `./run test --other-venues`. CI runs both."""

from collections import defaultdict
from zlib import crc32

_REGIONAL = ("myokx", "okxus")  # they run OKX's own code
_VENUES_EACH = 2


def among(items):
    """All on OKX's regional sites, and each slow test beyond two venues, which differ from test to test."""
    found, venues_of = set(), defaultdict(list)
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if item.path.name == "test_okx_sites.py":
            continue
        if any(isinstance(value, str) and value in _REGIONAL for value in given.values()):
            found.add(item)
        elif item.path.parent.name == "guard" and "rig" in given:
            venues_of[item.path, item.name.replace(given["rig"], "")].append(item)
        elif item.path.name == "test_live_desk.py" and "kind" in given:  # each starts a real process
            venues_of[item.path, item.originalname].append(item)
    for same in venues_of.values():
        found.update(sorted(same, key=lambda item: crc32(item.name.encode()))[_VENUES_EACH:])
    return found
