"""The pairs that the desk watches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.chat.reading.arguments import choose_pair, pair_named
from bot.chat.replies import Bold, Command, Reply, Request, in_rows
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.settings.pair_list import PairList, Top, names_with_top, read_top
from market.data.feed import Feed
from market.errors import UserError
from market.pairs import Pair
from market.symbols import find_pairs, read_pair, read_symbol, resolve
from market.text import counted, first_few, sanitize
from trading.model.notices import Button

_POPULAR = ("BTC", "ETH", "SOL", "XRP", "BNB", "DOGE", "ADA", "LINK", "AVAX")
_TOPS = (5, 10, 20, 50)
_MOST_AT_ONCE = 10
_USAGE = "Write /pairs add XRP, /pairs remove SOL, /pairs top10 or /pairs reset."


async def pairs(desk: Desk, request: Request) -> Reply:
    verb, names = [*request.text.lower().split(maxsplit=1), "", ""][:2]
    verb = {"rm": "remove", "del": "remove", "delete": "remove", "drop": "remove"}.get(verb, verb)
    if not verb:
        return await _screen(desk, request)
    if verb == "reset":
        await desk.config.change("pairs", None)
        return await _screen(desk, request, "✅ Back to the pairs in .env")
    if verb == "top" and not names:
        return _offer_tops(request)
    if verb not in ("add", "remove"):
        verb, names = "set", request.text
    top, words = _split(desk.config, names)
    if verb == "set" and top is None:
        raise UserError(_USAGE)
    if not (words or top):
        return _offer(desk.config, verb, request)
    return await _screen(desk, request, *await _change(desk, verb, top, words))


def _split(config: Config, text: str) -> tuple[Top | None, list[str]]:
    """The top that is asked for, in the desk's own market unless it says otherwise, and the other names."""
    try:
        tops = {name: read_top(name, config.settings.pairs[0]) for name in names_with_top(text)}
    except ValueError as error:
        raise UserError(f"{str(error)[0].upper()}{str(error)[1:]}.") from None
    if len(found := set(filter(None, tops.values()))) > 1:
        raise UserError("Name one top, as in /pairs top10.")
    if len(words := [name for name, top in tops.items() if top is None]) > _MOST_AT_ONCE:
        raise UserError(f"Name at most {_MOST_AT_ONCE} pairs at a time.")
    return next(iter(found), None), words


async def _change(desk: Desk, verb: str, top: Top | None, words: list[str]) -> list[str]:
    config, read = desk.config, pair_named if verb == "remove" else _to_add
    named = list(dict.fromkeys(read(config, desk.feed, word) for word in words))
    before, what = config.settings.pairs, [f"the top {top.count}"] if top else []
    if verb == "remove":
        if top and not before.top:
            raise UserError("The desk follows no top. /pairs lists its pairs.")
        await config.remove_pairs(named, top=bool(top))
    else:
        await (config.add_pairs(named, top) if verb == "add" else config.set_pairs(PairList(named, top)))
    done = {"add": "Added", "remove": "Removed", "set": "Now following"}[verb]
    gone = set(before) - set(config.settings.pairs)
    stays = (
        f"#{card.id} {card.pair} stays armed: /orders" for card in desk.cards.armed() if card.pair in gone
    )
    return [f"✅ {done} {', '.join((*what, *map(str, named)))}", *stays]


async def addpair(desk: Desk, request: Request) -> Reply:
    """For a button under a chart, which the answer must not replace."""
    return await pairs(desk, Request(f"add {request.text}"))


async def _screen(desk: Desk, request: Request, *news: str) -> Reply:
    config, in_use = desk.config, [position.pair for position in await desk.positions.active()]
    watched = config.settings.pairs
    lines = [Bold(f"{counted(len(watched), 'pair')} on {config.settings.exchange}"), *news, ""]
    if watched.top:
        lines += [
            Bold(f"Top {watched.top.count} by turnover"),
            desk.top_pairs.state(),
            _coins(watched.ranked),
        ]
        lines += ["", Bold("By name")] if watched.named else []
    if len(watched.named) > _MOST_AT_ONCE:
        lines.append(_coins(watched.named))
    else:
        lines += [f"{pair} · position open" if pair in in_use else str(pair) for pair in watched.named]
    if dropped := [str(pair) for pair in in_use if pair not in watched]:
        lines += ["", f"Off the list, but guarded until closed: {', '.join(dropped)}"]
    buttons = [
        Button("➕ Add", "pairs add"),
        Button("➖ Remove", "pairs remove"),
        Button("Top…", "pairs top"),
    ]
    if "pairs" in config.overrides():
        usual = config.baseline.settings.pairs
        names = [*([f"the top {usual.top.count}"] if usual.top else []), *(pair.base for pair in usual.named)]
        lines += ["", f"✏️ Set here. Otherwise: {first_few(names, _MOST_AT_ONCE)}"]
        buttons.append(Button("Reset", "pairs reset"))
    return Reply(lines, in_rows(buttons), replaces=request.tapped)


def _coins(listed: Sequence[Pair]) -> str:
    """In one paragraph, since a hundred lines would not fit a phone."""
    mixed = len({pair.perpetual for pair in listed}) > 1
    return ", ".join(pair.base + "-perp" * (mixed and pair.perpetual) for pair in listed)


def _offer(config: Config, verb: str, request: Request) -> Reply:
    watched = config.settings.pairs
    offered, last = watched.named, [Button("‹ Back", "pairs")]
    if verb == "add":
        taken = {config.settings.currency, *(pair.base for pair in watched)}
        offered = tuple(replace(watched[0], base=base) for base in _POPULAR if base not in taken)
    elif watched.top:
        last.append(Button(f"The top {watched.top.count}", f"pairs remove {watched.top}"))
    lines = [f"{verb.title()} which pair?", f"Or type /pairs {verb} and any coin."]
    reply = choose_pair(offered, Request(verb, name="pairs", page=request.page), lines)
    return replace(reply, buttons=[*reply.buttons, last], replaces=request.tapped)


def _offer_tops(request: Request) -> Reply:
    lines = [
        Bold("Follow the most traded pairs"),
        "They are ranked again at each month's end. Pairs that you have named stay.",
        "Or type any number, as in /pairs top15, to follow those alone.",
    ]
    buttons = [Button(f"Top {count}", f"pairs add top{count}") for count in _TOPS]
    return Reply(lines, [buttons, [Button("‹ Back", "pairs")]], replaces=request.tapped)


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
    Command("pairs", pairs, "See, add and remove pairs", "[add|remove PAIR] [topN]", trades=True),
    Command("addpair", addpair),
)
