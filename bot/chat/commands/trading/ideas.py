"""Asking for a card: the desk's view, the owner's own trade, or an adoption."""

from bot.chat.commands.trading.cards import UNKNOWN_CARD, claim
from bot.chat.commands.trading.second_look import look_at
from bot.chat.reading.arguments import choose_pair, pair_listed
from bot.chat.reading.idea import EXAMPLE, Idea, idea_typed
from bot.chat.reading.terms import Reader, amount_typed
from bot.chat.replies import Bold, Command, Reply, Request, in_rows, toast
from bot.desk.desk import Desk
from bot.desk.entries.analysis import Analysis
from bot.desk.entries.cards import Cards
from market.errors import UserError
from market.pairs import Pair, Side
from market.symbols import names_in
from trading.model.notices import Button
from trading.model.plan import Denial
from trading.model.proposal import Origin, Proposal
from trading.risk.gates import NO_ROOM

_ADOPTING = (
    Bold("Hand coins that you hold to the desk"),
    "/adopt sol 2 stop 95 target 110",
    "Without an amount, all that is free.",
    "entry 80 · count its result from that price",
    "Targets, a trail and a deadline go as in /trade.",
)


async def analyze(desk: Desk, request: Request) -> Reply | None:
    if not (names := names_in(request.text)):
        return choose_pair(desk.config.settings.pairs, Request(name="analyze", page=request.page))
    pair = await pair_listed(desk, names[0])
    if held := await desk.gates.position_in(pair):
        return await look_at(desk, held)
    return _unless_posted(await desk.analysis.analyse(pair, Origin.REQUEST))


async def again(analysis: Analysis, cards: Cards, request: Request) -> Reply | None:
    if (card := await cards.find(*claim(request))) is None or card.adoption:
        return toast(UNKNOWN_CARD)
    outcome = await analysis.propose_again(card, nearer_stop=request.words[2:] == ["nearer"])
    if isinstance(outcome, Denial) and outcome.rule == "void":
        afresh = Button("Analyse the market now", f"analyze {card.pair}")
        return Reply([f"The plan of #{card.id} is over.", f"{outcome.reason}."], [[afresh]])
    return _unless_posted(outcome)


async def trade(desk: Desk, request: Request) -> Reply | None:
    if not request.words:
        lines = [Bold("Your own trade"), *EXAMPLE, "", "Or pick a pair for the usual levels:"]
        return choose_pair(desk.config.settings.pairs, Request(name="trade", page=request.page), lines)
    idea = idea_typed(request.text, _known_pairs(desk))
    pair = await pair_listed(desk, idea.pair, idea.side or Side.LONG)
    if idea.side is None and pair.perpetual:
        if idea.terms:
            return Reply([f"Long or short? Add one of the two to /{request.line}"])
        sides = [Button(side.capitalize(), f"trade {pair} {side}") for side in pair.sides]
        return Reply([f"{pair}: long or short?"], in_rows(sides))
    side = idea.side or Side.LONG
    terms = Reader(pair, side, (await desk.feed.quote(pair)).bid).terms(_whole_ladder(idea))
    return _unless_posted(await desk.analysis.propose(pair, side, terms, Origin.OWNER))


async def adopt(desk: Desk, request: Request) -> Reply | None:
    if not request.words:
        return Reply(_ADOPTING)
    try:
        idea = idea_typed(request.text, _known_pairs(desk), with_amount=True)
    except UserError as error:
        raise UserError("\n".join((str(error).splitlines()[0], *_ADOPTING[1:]))) from None
    pair, typed = await pair_listed(desk, idea.pair, idea.side or Side.LONG), _whole_ladder(idea)
    if stray := typed.keys() & {"above", "below", "now", "valid", "risk", "size"}:
        raise UserError("\n".join((f'"{min(stray)}" has no part in an adoption.', *_ADOPTING[1:])))
    side = await desk.adoptions.side_of(pair, idea.side)
    reader = Reader(pair, side, (await desk.feed.quote(pair)).bid)
    said = dict(reader.without_target_as_entry(typed))
    cost = said.pop("at", [])
    if len(cost) > 1:
        raise UserError("Give one entry: the average price that you paid.")
    quantity = amount_typed(idea.amount) if idea.amount else None
    paid = reader.price_in(cost[0]) if cost else None
    return _unless_posted(await desk.adoptions.offer(pair, side, quantity, paid, reader.terms(said)))


def _known_pairs(desk: Desk) -> tuple[Pair, ...]:
    return *desk.config.settings.pairs, *desk.feed.listed_pairs()


def _whole_ladder(idea: Idea) -> dict[str, list[str]]:
    """In a new plan, `tp1` alone is simply its target."""
    return {"target" if name == "target 1" else name: list(words) for name, words in idea.terms.items()}


def _unless_posted(outcome: Proposal | Denial) -> Reply | None:
    if not isinstance(outcome, Denial):
        return None
    onward = [Button("Positions", "positions")] if outcome.rule in NO_ROOM else []
    return Reply([f"🚫 {outcome.reason}."], in_rows(onward))


COMMANDS = (
    Command("analyze", analyze, "Analyse a pair now", "PAIR", trades=True),
    Command(
        "trade",
        trade,
        "Review and size your own idea",
        "PAIR long|short [at PRICE] stop PRICE target PRICE",
        trades=True,
    ),
    Command("adopt", adopt, "Guard coins that you hold", "PAIR [AMOUNT] stop PRICE", trades=True),
    Command("again", again),
)
