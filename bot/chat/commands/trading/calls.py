"""From a call that has been read to its card, with a question where the pair or a number is in doubt."""

from zlib import crc32

from bot.calls.coins import unbundled
from bot.calls.readings import Call, Levels
from bot.chat.reading.arguments import Ambiguous, pair_listed
from bot.chat.replies import Command, Reply, Request, in_rows
from bot.desk.desk import Desk
from bot.desk.entries.calls import OLDEST, Repeat
from market.currencies import same_money
from market.errors import Unavailable, UserError
from market.pairs import Pair
from market.symbols import read_symbol
from market.text import plain
from trading.model.notices import Button
from trading.model.plan import Denial
from trading.model.proposal import Proposal, ProposalState
from trading.model.received_call import ReceivedCall
from trading.model.terms import Unit
from trading.risk.gates import NO_ROOM


async def take_up(desk: Desk, request: Request) -> Reply | None:
    """Its button holds the call's token, and then what has been answered: the pair, and the reading."""
    token, named, chosen = [*request.words, "", "", ""][:3]
    if (received := desk.calls.kept(token)) is None:
        raise UserError(f"I keep a call for {OLDEST.days} days, and no longer have that one.")
    if repeat := await desk.calls.repeat(received):
        return _repeated(repeat.card)
    if not isinstance(call := desk.calls.read(received.text), Call):  # the exchange's list has changed
        raise UserError("I can no longer read that call. Send it again.")
    retry = Button("Try again", request.line)
    try:
        pair = await (pair_listed(desk, named, call.readings[0].side) if named else _pair_for(desk, call))
        readings, price = await desk.calls.readings(call, pair)
        if not (left := [levels for levels in readings if chosen in ("", _mark(levels))]):
            raise UserError("That reading no longer fits the price")
        if len(left) > 1 or (call.in_doubt and not chosen):
            return _which_reading(received, call, pair, left)
        outcome = await desk.calls.propose(received, call, left[0], pair, price)
    except Ambiguous as ambiguous:
        return _which_pair(received, call, ambiguous)
    except UserError as error:
        return _no_card(call, str(error))
    except Unavailable as error:
        return _no_card(call, f"It cannot be checked, as {error}", retry)
    if isinstance(outcome, Denial):
        onward = [Button("Positions", "positions")] if outcome.rule in NO_ROOM else []
        return _no_card(call, outcome.reason, retry, *onward)
    return _repeated(outcome.card) if isinstance(outcome, Repeat) else None


def title(call: Call) -> str:
    return f"{call.symbol.base} {call.readings[0].side}"


async def _pair_for(desk: Desk, call: Call) -> Pair:
    """As `/trade` would choose it. Where the desk trades both markets, the call says which."""
    symbol, side, settings = call.symbol, call.readings[0].side, desk.config.settings
    if not same_money(symbol.quote or settings.currency, settings.currency):
        raise UserError(f"It is priced in {symbol.quote}, and the desk trades in {settings.currency}")
    coin = unbundled(symbol.base)[0]
    if ours := [pair for pair in settings.pairs if unbundled(pair.base)[0] == coin and side in pair.sides]:
        return min(ours, key=lambda pair: pair.perpetual != bool(symbol.perpetual or call.is_leveraged))
    try:
        return await pair_listed(desk, symbol.base, side)
    except UserError:
        if coin == symbol.base:
            raise
        return await pair_listed(desk, coin, side)


def _which_pair(received: ReceivedCall, call: Call, ambiguous: Ambiguous) -> Reply:
    """Only other markets of the same coin. One with a like name has nothing to do with the call."""
    coin = unbundled(call.symbol.base)[0]
    buttons = [
        Button(f"Use {label}", f"call {received.token} {name}")
        for label, name in ambiguous.meanings.items()
        if (symbol := read_symbol(name)) and unbundled(symbol.base)[0] == coin
    ]
    if not buttons:
        return _no_card(call, f"The exchange does not list {coin}")
    return Reply([f"❓ {title(call)}", str(ambiguous)], in_rows(buttons, 2))


def _which_reading(received: ReceivedCall, call: Call, pair: Pair, readings: list[Levels]) -> Reply:
    several = len(readings) > 1
    lines, buttons = [f"❓ {title(call)}"], []
    lines += ["I cannot tell whether this is a new call, or only talk about one."] * call.in_doubt
    lines += ["Its numbers can be read in more than one way. Which is meant?"] * several
    for number, levels in enumerate(readings, 1):
        targets = [rung.level.amount for rung in levels.targets if rung.level.unit is Unit.PRICE]
        stop = [levels.stop.amount] if levels.stop and levels.stop.unit is Unit.PRICE else []
        named = {"entry": levels.entry, "targets": targets, "stop": stop}
        said = ", ".join(
            f"{name} {' · '.join(map(plain, prices))}" for name, prices in named.items() if prices
        )
        if said:
            lines += ["", f"{number}) {said}" if several else said.capitalize()]
        market = f"{pair.base}-{'perp' if pair.perpetual else 'spot'}"
        label = f"Reading {number}" if several else "Make the card"
        buttons.append(Button(label, f"call {received.token} {market} {_mark(levels)}"))
    return Reply(lines, in_rows(buttons))


def _mark(levels: Levels) -> str:
    """Names a reading, whichever others still fit when its button is pressed."""
    return f"{crc32(repr((levels.targets, levels.stop, levels.from_market or levels.entry)).encode()):x}"


def _no_card(call: Call, reason: str, *buttons: Button) -> Reply:
    return Reply([f"🚫 No card for {title(call)}", f"{reason.rstrip('.')}."], in_rows(buttons))


def _repeated(card: Proposal) -> Reply:
    if card.state is ProposalState.APPROVED:
        onward = Button("Manage", f"position {card.position_id}")
    elif card.is_open:
        onward = Button("Details", f"details {card.id} {card.token}")
    else:
        onward = Button("🔄 Analyse afresh", f"again {card.id} {card.token}")
    return Reply([f"That call has had a card: #{card.id} {card.pair}, {card.state}."], [[onward]])


COMMANDS = (Command("call", take_up),)
