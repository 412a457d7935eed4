"""What the news feeds send."""

import json
from datetime import timedelta
from email.utils import format_datetime
from html import escape

from tests.markets import NOW


def rss(*titles, at=NOW):
    """Newest first, a minute apart."""
    item = "<item><title>{}</title><pubDate>{}</pubDate></item>"
    items = "".join(
        item.format(escape(title), format_datetime(at - timedelta(minutes=n)))
        for n, title in enumerate(titles)
    )
    return f'<?xml version="1.0" encoding="UTF-8"?><rss version="2.0"><channel>{items}</channel></rss>'


def fear_greed(value=23, at=NOW):
    reading = {
        "value": str(value),
        "value_classification": "Extreme Fear",
        "timestamp": str(int(at.timestamp())),
    }
    return json.dumps({"data": [reading], "metadata": {"error": None}})
