"""Editing an open card."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from bot.chat.commands.trading.cards import claim, outcome
from bot.chat.reading.arguments import Ambiguous, id_typed, pairs_meant
from bot.chat.reading.idea import terms_typed
from bot.chat.reading.terms import Reader
from bot.chat.replies import Bold, Command, Reply, Request, in_rows
from bot.chat.views.plan_lines import entry_words, level_lines
from bot.desk.desk import Desk
from market.errors import UserError
from market.numbers import unmistakable
from market.pairs import Instrument
from market.text import plain, sanitize
from trading.model.exits import Exits
from trading.model.notices import Button
from trading.model.plan import Plan
from trading.model.proposal import Proposal
from trading.model.terms import Terms, Unit

_OFFERS = (("-0.5", "1.5"), ("-0.75", "2.5"), ("-1.25", "4"))  # stops and targets, in stop distances


async def edit(desk: Desk, request: Request) -> Reply:
    """A button names the card by its number and token. Typed, its number or its pair will do."""
    if request.tapped and re.match(r"\d+ [0-9a-f]{8}\b", request.text):
        if (card := await desk.cards.find(*claim(request))) is None:
            return outcome(None)
        reply = await edit_card(desk, card, " ".join(request.words[2:]))
        return replace(reply, replaces=len(request.words) > 2 and not reply.buttons)
    if not request.words:
        buttons = [
            Button(f"#{c.id} {c.pair.base}", f"edit {c.id} {c.token}") for c in desk.cards.open()[-12:]
        ]
        return Reply(["Edit which card?" if buttons else "No card is open."], in_rows(buttons))
    name, _, text = request.text.partition(" ")
    if (card := await card_named(desk, name)) is None:
        raise UserError(f"No open card matches {sanitize(name, 30)}. For a position, use /sl or /tp.")
    return await edit_card(desk, card, text)


async def edit_card(desk: Desk, card: Proposal, text: str) -> Reply:
    """Without words, it offers some."""
    if not (card.is_open and (plan := card.plan)):
        return outcome(card)
    card = await desk.edits.begin(card)
    if not (typed := terms_typed(text, card.pair)):
        return _offers(card, plan, await desk.feed.instrument(card.pair))
    terms = Reader(card.pair, plan.side, (await desk.feed.quote(card.pair)).bid).terms(typed)
    if question := which_target(plan.exits, terms, f"edit {card.id} {card.token}"):
        return question
    await desk.edits.apply(card, terms)
    if card.armed:
        return Reply(
            [f"✏️ Card #{card.id} is no longer armed.", "Approve it again to arm it with its new terms."]
        )
    return Reply(
        [f"✏️ Card #{card.id} is sized again for its new {terms}, and waits for your answer."], silent=True
    )


def which_target(exits: Exits, terms: Terms, command: str) -> Reply | None:
    """One price for a ladder could move any of its targets, or replace them all."""
    if (
        len(exits.targets) < 2
        or terms.number
        or not terms.targets
        or terms.targets[1:]
        or terms.targets[0].part
    ):
        return None
    level = terms.targets[0].level
    words = {Unit.FRACTION: f"{plain(level.amount * 100)}%", Unit.R: f"{plain(level.amount)}R"}
    word = words.get(level.unit) or unmistakable(level.amount)
    numbered = enumerate(exits.targets, len(exits.reached) + 1)
    buttons = [Button(f"TP {n} · {plain(target.price)}", f"{command} tp{n} {word}") for n, target in numbered]
    only = Button("Make it the only target", f"{command} targets {word} (100%)")
    return Reply([f"Move which target to {word}?"], [*in_rows(buttons), [only]])


async def card_named(desk: Desk, word: str) -> Proposal | None:
    cards = [*desk.cards.open(), *await desk.cards.analysing()]
    pairs = pairs_meant(desk.feed, [card.pair for card in cards], word)
    found = [card for card in cards if card.id == id_typed(word) or card.pair in pairs]
    if len(found) > 1:
        raise Ambiguous(word, {f"card #{card.id}": str(card.id) for card in found})
    if found and not found[0].is_open:
        raise await desk.cards.interrupt(found[0])
    return found[0] if found else None


def _offers(card: Proposal, plan: Plan, instrument: Instrument) -> Reply:
    command = f"edit {card.id} {card.token}"

    def offer(term: str, distances: str) -> Button:
        price = instrument.price(plan.entry + plan.side.sign * plan.stop_distance * Decimal(distances))
        label = f"{'Wait for' if term == 'at' else term.capitalize()} {price / plan.entry - 1:+.1%}"
        return Button(label, f"{command} {term} {unmistakable(price)}")

    buttons = [[offer("stop", stop), offer("target", target)] for stop, target in _OFFERS]
    buttons.append([Button("Ladder 1R 2R 3R", f"{command} targets 1r 2r 3r")])
    if not card.adoption:
        buttons[-1].append(Button("Enter now", f"{command} now") if plan.wait else offer("at", "-0.3"))
        buttons.append(
            [Button(f"Risk {share}", f"{command} risk {share}") for share in ("0.25%", "0.5%", "1%")]
        )
    return Reply(list(_edit_lines(card, plan)), buttons)


def _edit_lines(card: Proposal, plan: Plan) -> Iterator[str]:
    yield Bold(f"✏️ Edit card #{card.id} · {card.pair}")
    yield from [entry_words(plan)] if plan.wait else []
    yield from level_lines(plan.exits, plan.entry, named="Entry")
    yield "Pick a change and it is sized again. Or type your own:"
    yield f"/edit {card.id} stop PRICE targets PRICE PRICE"
    if not card.adoption:
        yield f"/edit {card.id} at PRICE size AMOUNT"
    yield from ["An edit disarms it until you approve it again."] if card.armed else []


COMMANDS = (Command("edit", edit, "Change an open card", "ID|PAIR [TERMS]", trades=True),)
