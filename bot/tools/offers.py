"""The changes that the assistant may offer. Each is a button that runs the usual command, and none acts.

Code writes every word of an offer from its typed arguments. There is none to approve a card, to resume
entries or to change a setting.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from pydantic import Field

from agents.case.brief import plan_line
from bot.chat.reading.arguments import pair_listed, pairs_meant, position_named, price_for
from bot.chat.reading.terms import Reader, Typed
from bot.chat.replies import BUTTON_BYTES, PAGE_MARK, Bold, Button, Reply, in_place
from bot.chat.views.position import name, position_lines
from bot.desk.desk import Desk
from bot.desk.positions import manage
from bot.tools.arguments import Level, Trade
from bot.tools.tool import Arguments, table
from market.errors import UserError
from market.numbers import unmistakable
from market.pairs import ZERO, Pair, Side
from market.text import money, plain
from trading.strategies.drafting import Scale


@dataclass(frozen=True)
class Offer:
    """`levels` are the prices and amounts that were asked for, as they were written."""

    question: str
    details: Sequence[str]
    button: Button
    levels: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(f"{self.button.command} {PAGE_MARK}0".encode()) > BUTTON_BYTES:
            raise UserError(f"That is too long for a button. Send /{self.button.command}")


def offered(offers: Sequence[Offer]) -> Reply:
    """A lone offer gives way to its outcome. One of several must leave the others' buttons standing."""
    lines = [line for offer in offers for line in (Bold(offer.question), *offer.details, "")]
    buttons = [offer.button for offer in offers]
    rows = [[each] for each in buttons] if buttons[1:] else [[in_place(buttons[0].label, buttons[0].command)]]
    return Reply([*lines, "Nothing changes until you tap."], rows)


class OnPosition(Arguments):
    position: str = Field(description="Its id or coin")


class Close(OnPosition):
    percent: float = Field(100, ge=1, le=100)


async def offer_close(desk: Desk, asked: Close) -> Offer:
    """Close a position at market, or a percent of it."""
    position = await position_named(desk.feed, desk.positions, asked.position)
    details, percent = list(position_lines(desk, position)), Decimal(f"{asked.percent:.2f}")
    if percent == 100:
        button = Button(f"Close all of {name(position)}", f"close {position.id}")
        return Offer(f"Close all of {name(position)} at market?", details, button)
    sale = manage.reduced(position, percent / 100).pending_sale
    amount = f"{plain(sale.from_qty - sale.target_qty if sale else ZERO)} {position.pair.base}"
    share = "half" if percent == 50 else f"{plain(percent)}%"
    command = f"reduce {position.id} {plain(position.sellable_qty)} {plain(percent)}%"
    button = Button(f"Close {share} of {name(position)}", command)
    return Offer(f"Close {share} of {name(position)}, {amount}, at market?", details, button)


class Stop(OnPosition):
    to: Literal["breakeven"] | Level = Field(json_schema_extra={"anyOf": [{"type": "string"}]})


async def offer_stop(desk: Desk, asked: Stop) -> Offer:
    """Move a stop to a price, to a distance such as 3%, or to "breakeven"."""
    position = await position_named(desk.feed, desk.positions, asked.position)
    price, side = await desk.positions.price_of(position), position.side
    if asked.to == "breakeven":
        stop, command = position.break_even, f"breakeven {position.id}"
    else:
        stop = await _price(desk, position.pair, asked.to, price, -side.sign)
        command = f"sl {position.id} {unmistakable(stop)}"
    if side.is_stopped(price, stop):
        raise UserError(
            f"A {side}'s stop goes {side.losing_way} the price, now {plain(price)}, not at {plain(stop)}."
        )
    verb = "Widen" if manage.widens(position, stop) else "Move"
    if_hit = f"At the new stop: {money(position.expected_pnl(stop), position.pair.quote, signed=True)} if hit"
    return Offer(
        f"{verb} the stop of {name(position)} to {plain(stop)}?",
        [*position_lines(desk, position), if_hit],
        Button(f"Stop of {name(position)} to {plain(stop)}", command),
        [asked.to],
    )


class Targets(OnPosition):
    to: list[Level] = Field(max_length=6)


async def offer_targets(desk: Desk, asked: Targets) -> Offer:
    """Set a position's targets: prices, or distances such as 5%. An empty list removes them."""
    position = await position_named(desk.feed, desk.positions, asked.position)
    details, price = list(position_lines(desk, position)), await desk.positions.price_of(position)
    if not asked.to:
        button = Button(f"No target for {name(position)}", f"tp {position.id} off")
        return Offer(f"Let {name(position)} run without a target?", details, button)
    levels = [await _price(desk, position.pair, word, price, position.side.sign) for word in asked.to]
    if any(position.side.has_reached(price, level) for level in levels):
        raise UserError(
            f"A {position.side}'s targets go {position.side.winning_way} the price, now {plain(price)}."
        )
    noun, shown = "targets" if levels[1:] else "target", ", ".join(map(plain, levels))
    command = f"tp {position.id} {' '.join(map(unmistakable, levels))}"
    button = Button(f"{noun.capitalize()} of {name(position)} to {shown}", command)
    return Offer(f"Move the {noun} of {name(position)} to {shown}?", details, button, asked.to)


class Alert(Arguments):
    pair: str
    when: Literal["above", "below"]
    level: Level


async def offer_alert(desk: Desk, asked: Alert) -> Offer:
    """Ring once at a price, or at a distance such as 5%."""
    pair = await pair_listed(desk, asked.pair)
    price = (await desk.feed.quote(pair)).mark
    level = await _price(desk, pair, asked.level, price, 1 if asked.when == "above" else -1)
    command = f"alert {desk.config.spelt_out(pair)} {asked.when} {unmistakable(level)}"
    button = Button(f"🔔 {pair.base} {asked.when} {plain(level)}", command)
    question = f"Ring when {pair} is {asked.when} {plain(level)}?"
    return Offer(question, [f"It is at {plain(price)} now"], button, [asked.level])


class Unalert(Arguments):
    pair: str
    level: Level | None = None


async def offer_remove_alert(desk: Desk, asked: Unalert) -> Offer:
    """Remove a price alert."""
    standing = desk.price_alerts.all()
    pairs = pairs_meant(desk.feed, list({alert.pair for alert in standing}), asked.pair)
    of_pair = found = [alert for alert in standing if alert.pair in pairs]
    if of_pair and asked.level:
        level = await price_for(desk.feed, of_pair[0].pair, asked.level)
        found = [alert for alert in of_pair if alert.level == level]
    if len(found) != 1:
        listed = ", ".join(map(str, of_pair[:10]))
        raise UserError(f"Which alert? There are: {listed}." if of_pair else "That pair has no alert.")
    return Offer(
        f"Remove the alert at {found[0]}?", [], Button(f"🔕 {found[0]}", f"unalert {found[0].token}")
    )


class Order(Arguments):
    id: int


async def offer_cancel(desk: Desk, asked: Order) -> Offer:
    """Cancel an armed plan or a waiting card."""
    if (card := next((each for each in desk.cards.open() if each.id == asked.id), None)) is None:
        raise UserError(f"#{asked.id} is no armed plan or waiting card.")
    button = Button(
        f"Cancel #{card.id} {card.pair.base}", f"{'cancel' if card.armed else 'veto'} {card.id} {card.token}"
    )
    question = f"Cancel {'the armed plan' if card.armed else 'card'} #{card.id} {card.pair}?"
    return Offer(question, [plan_line(card.plan).capitalize()] if card.plan else [], button)


async def offer_pause(desk: Desk) -> Offer:
    """Pause all new entries."""
    if why := desk.gates.paused:
        raise UserError(f"Entries are already paused {why}.")
    return Offer(
        "Pause entries in every pair?", ["Stops and targets go on"], Button("⏸ Pause entries", "pause")
    )


class OwnTrade(Trade):
    size: Level | None = Field(None, description="Money to spend")
    risk: Level | None = None

    @property
    def typed(self) -> Typed:
        sizes = {"size": self.size, "risk": self.risk}
        return {**super().typed, **{term: [word] for term, word in sizes.items() if word}}


async def offer_trade(desk: Desk, asked: OwnTrade) -> Offer:
    """Make a card of the owner's own trade idea. Leave out what they did not say."""
    pair, side, _ = await asked.read(desk)
    terms = [f"{term} {' '.join(words)}" for term, words in asked.typed.items()]
    key = desk.assistant.keep_draft(" ".join((desk.config.spelt_out(pair), side, *terms)))
    return Offer(
        f"Make a card for {side.upper()} {pair}?",
        [
            *(term.capitalize() for term in terms),
            "It is reviewed and sized, and then waits for your approval",
        ],
        Button(f"Make the {pair.base} card", f"drafted {key}"),
        [word for words in asked.typed.values() for word in words],
    )


async def _price(desk: Desk, pair: Pair, word: str, price: Decimal, direction: int) -> Decimal:
    """A distance becomes a price now, so that the button does what its label says whenever it is tapped."""
    level = Reader(pair, Side.LONG, price).level(word, direction)
    exact = (await desk.feed.instrument(pair)).price(Scale(price, price, ZERO).level(level, direction))
    if exact <= 0:
        raise UserError(f"That is no price for {pair}, which is at {plain(price)}.")
    return exact.normalize()


OFFERS = table(
    offer_close,
    offer_stop,
    offer_targets,
    offer_alert,
    offer_remove_alert,
    offer_cancel,
    offer_pause,
    offer_trade,
)
