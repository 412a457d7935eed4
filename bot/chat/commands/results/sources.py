"""Which sources pay."""

from collections.abc import Iterator

from bot.chat.paging import Page
from bot.chat.replies import Bold, Command, Reply, Request
from bot.chat.views.estimates import KEY, in_words
from bot.desk.config import Config
from bot.desk.results.sources import SourceRecord, Sources
from market.text import counted, money
from trading.model.notices import Button

_VERDICTS = {1: " · ✅ has paid", -1: " · ❌ has lost", 0: ""}
_METHOD = (
    "Each call or signal is followed as it was written, taken or not, after costs. "
    "One that was over when it came is left out, so forward them promptly."
)


async def show(sources: Sources, config: Config, request: Request) -> Reply:
    if not (records := await sources.records()):
        return Reply(["No calls yet.", "Forward one to me, or send /trade, and I keep score of its source."])
    page = Page(request, len(records), size=6)
    lines: list[str] = [Bold(f"Sources · {config.settings.label}")]
    lines += [line for record in page.of(records) for line in _lines(record, config.currency)]
    return page.reply([*lines, "", _METHOD, KEY], [[Button("Profit by source", "profit all by source")]])


def _lines(record: SourceRecord, currency: str) -> Iterator[str]:
    yield from ("", Bold(f"{record.name}{_VERDICTS[record.ended.sign]}"))
    yield f"{counted(record.calls, 'call')}, {record.ended.count:,} ended"
    if record.ended.count:
        yield in_words(record.ended, "call")
    if picks := record.picks:
        made = f"{money(picks.net, currency, signed=True)} {currency}"
        yield f"Your {counted(picks.trades, 'pick')}: {made} · {picks.expectancy:+.2f}R each"


COMMANDS = (Command("sources", show, "Which channels and strategies pay"),)
