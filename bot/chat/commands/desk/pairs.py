"""The pairs that the desk watches."""

from contextlib import suppress
from dataclasses import replace

from bot.chat.reading.arguments import pair_named
from bot.chat.replies import Bold, Command, Reply, Request, in_rows
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.positions.manage import Positions
from market.data.feed import Feed
from market.errors import UserError
from market.pairs import Pair
from market.symbols import find_pairs, names_in, read_pair, read_symbol, resolve
from market.text import counted, sanitize
from trading.model.notices import Button

_POPULAR = ("BTC", "ETH", "SOL", "XRP", "BNB", "DOGE", "ADA", "LINK", "AVAX")
_MOST_AT_ONCE, _MOST_BUTTONS = 10, 90


async def pairs(desk: Desk, request: Request) -> Reply:
    verb, names = [*request.text.lower().split(maxsplit=1), "", ""][:2]
    words = names_in(names)
    verb = {"rm": "remove", "del": "remove", "delete": "remove", "drop": "remove"}.get(verb, verb)
    if verb == "reset":
        await desk.config.change("pairs", None)
        return await _screen(desk.config, desk.positions, request, "✅ Back to the pairs in .env")
    if verb not in ("add", "remove"):
        if verb:
            raise UserError("Write /pairs add XRP, /pairs remove SOL or /pairs reset.")
        return await _screen(desk.config, desk.positions, request)
    if not words:
        return _offer(desk.config, verb, request)
    if len(words) > _MOST_AT_ONCE:
        raise UserError(f"Name at most {_MOST_AT_ONCE} pairs at a time.")
    read = _to_add if verb == "add" else pair_named
    named = list(dict.fromkeys(read(desk.config, desk.feed, word) for word in words))
    await (desk.config.add_pairs(named) if verb == "add" else desk.config.remove_pairs(named))
    done = "Added" if verb == "add" else "Removed"
    armed = [card for card in desk.cards.armed() if card.pair in named and verb == "remove"]
    stays = (f"#{card.id} {card.pair} stays armed: /orders" for card in armed)
    return await _screen(
        desk.config, desk.positions, request, f"✅ {done} {', '.join(map(str, named))}", *stays
    )


async def addpair(desk: Desk, request: Request) -> Reply:
    """For a button under a chart, which the answer must not replace."""
    return await pairs(desk, Request(f"add {request.text}"))


async def _screen(config: Config, positions: Positions, request: Request, *news: str) -> Reply:
    watched, in_use = config.settings.pairs, [position.pair for position in await positions.active()]
    lines = [Bold(f"{counted(len(watched), 'pair')} on {config.settings.exchange}"), *news, ""]
    lines += [f"{pair} · position open" if pair in in_use else str(pair) for pair in watched]
    if dropped := [str(pair) for pair in in_use if pair not in watched]:
        lines += ["", f"Off the list, but guarded until closed: {', '.join(dropped)}"]
    buttons = [Button("➕ Add", "pairs add"), Button("➖ Remove", "pairs remove")]
    if "pairs" in config.overrides():
        usual = ", ".join(pair.base for pair in config.baseline.settings.pairs)
        lines += ["", f"✏️ Set here. Otherwise: {usual}"]
        buttons.append(Button("Reset", "pairs reset"))
    return Reply(lines, [buttons], replaces=request.tapped)


def _offer(config: Config, verb: str, request: Request) -> Reply:
    offered = watched = config.settings.pairs
    if verb == "add":
        taken = {config.settings.currency, *(pair.base for pair in watched)}
        offered = tuple(replace(watched[0], base=base) for base in _POPULAR if base not in taken)
    buttons = [Button(str(pair), f"pairs {verb} {pair}") for pair in offered[:_MOST_BUTTONS]]
    lines = [f"{verb.title()} which pair?", f"Or type /pairs {verb} and any coin."]
    return Reply(lines, [*in_rows(buttons), [Button("‹ Back", "pairs")]], replaces=request.tapped)


def _to_add(config: Config, feed: Feed, name: str) -> Pair:
    """A bare coin is the one on the desk, or else of the same kind as the desk's first pair."""
    with suppress(ValueError):
        return read_pair(str(Pair.parse(name)))  # spelt out, so it says itself whether it is spot
    if on_desk := find_pairs(name, config.settings.pairs, listed := feed.listed_pairs()):
        return on_desk[0]
    first, symbols = config.settings.pairs[0], resolve(name, listed)
    ours = [symbol for symbol in symbols if symbol.quote == first.quote]
    if (symbol := next(iter(ours or symbols), None) or read_symbol(name)) is None:
        raise UserError(f"{sanitize(name, 30)} is not a pair. Write it like XRP or XRP/{first.quote}.")
    return symbol.like(first)


COMMANDS = (
    Command("pairs", pairs, "See, add and remove pairs", "[add|remove PAIR]", trades=True),
    Command("addpair", addpair),
)
