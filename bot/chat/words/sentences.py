"""The nearest command for a sentence, by its words alone. It is offered, and never run unasked."""

import json
import re
from contextlib import suppress

from bot.chat.replies import Button, Reply
from bot.desk.desk import Desk
from bot.tools.offers import OFFERS, offered
from market.errors import UserError
from market.numbers import read_number, words_of
from market.pairs import Pair
from market.symbols import find_pairs

CAN_READ = "I can read commands, a call that you forward or paste, and a reply to a card such as: stop 95"
_ALERT = r"ping|alert|notify|ring|wake|(tell me|let me know) (if|when)"
_CLOSE = r"get out|close|sell|exit|dump"
_FALLS = r"loses|below|under|drops|falls|dips"
_RISES = r"above|over|rises|climbs|reclaims"
_ASKS_OR_DENIES = r"why|what|how|did|was|should|not|never|don['’]?t|except|but|keep"
_SHARES = {"half": 50, "third": 33.33, "quarter": 25}
_SPLITS = {"setup": r"breakouts?|pullbacks?|setups?", "pair": r"pairs?|coins?", "exit": r"stops|exits?"}
# The first that fits wins. {} is for a coin, where the sentence names one.
_TOPICS = (
    (rf"alerts|{_ALERT}", "alerts"),
    (r"why|skip(ped)?", "why {}"),
    (r"adopt|protect|guard", "adopt"),
    (r"paused?|locked|locks?", "locks"),
    (r"los[et]|loss(es)?|made|make|earn(ed)?|w[io]n|profits?|pnl|results?", "profit"),
    (r"orders?|armed|cancel", "orders"),
    (r"news|headlines?", "news"),
    (r"calendar|fomc|cpi|releases?", "calendar"),
    (r"chart|price|support|resistance|rsi", "chart {}"),
    (r"balance|equity|cash", "balance"),
    (r"limits?|settings?", "settings"),
    (r"budget|bill", "budget"),
    (rf"positions?|stop|targets?|{_CLOSE}", "positions"),
)


async def nearest_command(desk: Desk, text: str) -> Reply:
    if not _says(_ASKS_OR_DENIES, text) and (change := await _change(desk, text)):
        with suppress(UserError):  # a screen leads to the same change
            return offered([await OFFERS[change[0]].run(desk, json.dumps(change[1]))])
    if screen := await nearest_screen(desk, text):
        return Reply([f"The nearest command is {screen.label}"], [[screen, Button("Help", "help")]])
    return Reply([], [[Button("Status", "status"), Button("Help", "help")]])


async def nearest_screen(desk: Desk, text: str) -> Button | None:
    """A command that only shows something."""
    held = {position.pair: position.id for position in await desk.positions.active()}
    pair = await _pair_named(desk, text)
    line = next((line for topic, line in _TOPICS if _says(topic, text)), None)
    if line == "profit":
        period = re.findall(r"\b(today|week|month|year)\b", text.lower())[:1]
        split = [f"by {group}" for group, topic in _SPLITS.items() if _says(topic, text)][:1]
        line = " ".join((line, *period, *(split or ["by pair"] * bool(pair))))
    elif line in (None, "why {}") and (number := re.search(r"#([0-9]{1,9})\b", text)):
        line = f"why {number[1]}"
    elif pair in held and line in (None, "positions"):
        line = f"positions {held[pair]}"
    elif pair and line is None:
        line = "chart {}"
    if line is None:
        return None
    line = line.format(desk.config.spelt_out(pair) if pair else "").strip()
    return Button(f"/{line}", line)


async def _change(desk: Desk, text: str) -> tuple[str, dict[str, object]] | None:
    """The offer that the words ask for, with its arguments, where they leave no doubt."""
    if _says(r"pause|halt|stop (trading|buying)", text):
        return "offer_pause", {}
    words, pair = _words(text), await _pair_named(desk, text)
    numbers = {word: number for word in words if (number := read_number(word))}
    if _says(_ALERT, text):
        ways = [way for way, said in (("below", _FALLS), ("above", _RISES)) if _says(said, text)]
        if not (pair and len(numbers) == 1):
            return None
        [(level, number)] = numbers.items()
        if not ways and number.unit != "%" and (quote := desk.feed.last_quote(pair)):
            ways = ["above" if number.near(quote.mark)[0] > quote.mark else "below"]
        alert: dict[str, object] = {
            "pair": desk.config.spelt_out(pair),
            "level": level,
            "when": " ".join(ways),
        }
        return "offer_alert", alert
    active = await desk.positions.active()
    ids = [word for word in words if re.fullmatch(r"#\d+", word)]
    alone = (
        [str(active[0].id)]
        if len(active) == 1 and _says(r"it|my (position|stop|target)|the (stop|target)", text)
        else []
    )
    if not (named := ids or ([str(pair)] if pair else alone)) or _says(r"if|when|once", text):
        return None
    position = named[0]
    if _says(r"stop|sl", text):
        levels = ["breakeven"] if _says(r"break[- ]?even|to entry", text) else list(numbers)
        return ("offer_stop", {"position": position, "to": levels[0]}) if len(levels) == 1 else None
    if _says(r"targets?|tp|take[- ]profit", text):
        return ("offer_targets", {"position": position, "to": list(numbers)}) if numbers else None
    if _says(_CLOSE, text) and all(number.unit == "%" for number in numbers.values()):
        shares = [float(number.sizes[0]) for number in numbers.values()]
        shares += [percent for share, percent in _SHARES.items() if _says(share, text)]
        if not shares and _says(r"some|bit|little|part|partials?|most", text):
            return None
        return "offer_close", {"position": position, "percent": shares[0] if shares else 100}
    return None


async def _pair_named(desk: Desk, text: str) -> Pair | None:
    """Off the desk, a coin must be in capitals, since exchanges list ME, IF and ALL."""
    words = _words(text)
    ours = [*(position.pair for position in await desk.positions.active()), *desk.config.settings.pairs]
    listed = [pair for pair in desk.feed.listed_pairs() if pair.quote == desk.config.currency]
    capitals = [word for word in words if word.isupper() and len(word) > 1][:5]
    for among, names in ((ours, words), (listed, capitals)):
        for word in names:
            if found := find_pairs(word, among):
                return found[0]
    return None


def _words(text: str) -> list[str]:
    return [word.rstrip(",.?!") for word in words_of(text)]


def _says(pattern: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", text, re.IGNORECASE))
