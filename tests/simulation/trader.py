"""The owner at the chat: plans that wait, ladders, additions, adoptions and releases."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from tests.simulation import conditions
from tests.simulation.world import SOL
from trading.model.plan import SizeRequest, SizeUnit
from trading.model.proposal import Origin, Proposal
from trading.model.terms import EntryTerms, Level, Rung, Terms, Unit, Way

WISHES = {"trade": 3, "arm": 4, "arrive": 5, "call_off": 1.2, "climb": 4, "add": 3, "adopt": 3, "release": 1}
MISHAPS = {"touch_unseen": 0.4, "forget_an_entry": 0.8, "mirage": 0.6}
_SIZES = (
    None,
    SizeRequest(SizeUnit.COST, Decimal(150)),
    SizeRequest(SizeUnit.COST, Decimal(20)),  # too little for each part of a ladder
    SizeRequest(SizeUnit.RISK, Decimal(6)),
    SizeRequest(SizeUnit.RISK_SHARE, Decimal("0.005")),
)


def away(share):
    return Level(Decimal(share), Unit.FRACTION)


class Trader:
    """Each public method is an event of the story, and calls what the chat's command would."""

    def __init__(self, story):
        self.story, self.world, self.engine = story, story.world, story.engine
        self.random, self.owner, self.promises = story.random, story.owner, story.promises

    async def trade(self):
        pair = await self.story.pair_to_enter()
        self._propose(pair, self.random.choice(pair.sides), self._terms())

    async def arm(self):
        pair = await self.story.pair_to_enter()
        side = self.random.choice(pair.sides)
        self._propose(pair, side, self._waiting(self._terms(), pair, side))

    async def add(self):
        """Now, or at a price. It may leave the position's exits alone, or set others."""
        if position := await self.story.position():
            random, pair, side = self.random, position.pair, position.side
            stop = random.choice((None, None, away("0.015"), away("0.05"), away("0.09")))
            targets = random.choice((None, self._ladder(), (Rung(away("0.12")),)))
            terms = Terms(stop=stop, targets=targets, size=random.choice(_SIZES))
            self._propose(pair, side, self._waiting(terms, pair, side) if random.random() < 0.3 else terms)

    async def arrive(self):
        """Price comes into an armed plan's zone, or jumps over it, to its stop or to its first target."""
        if armed := self.world.desk.cards.armed():
            plan = self.random.choice(armed).plan
            beyond = [plan.exits.stop * (1 - plan.side.sign * Decimal("0.003"))]
            beyond += [
                target.price * (1 + plan.side.sign * Decimal("0.003")) for target in plan.exits.targets[:1]
            ]
            self._move(plan.pair, self.random.choice(beyond) if self.random.random() < 0.2 else _middle(plan))

    async def climb(self):
        """Up a ladder by a target or two in one tick, and sometimes straight back."""
        active = await self.world.desk.positions.active()
        if ladders := [p for p in active if p.exits.targets and p.exits.steps]:
            position = self.random.choice(ladders)
            target = self.random.choice(position.exits.targets[:1] + position.exits.targets[:2])
            self._move(position.pair, target.price + position.side.sign * Decimal("0.05"))
            await self.world.live(self.random.choice((1, 3, 3)))
            if self.random.random() < 0.2:
                self._move(position.pair, position.entry)

    async def retarget(self, position):
        """A new ladder, one target moved or taken off, or none at all."""
        number = len(position.exits.reached) + self.random.choice((1, 2))
        ladder = Terms(targets=self._ladder())
        one = Terms(targets=self.random.choice(((), (Rung(away("0.03")),))), number=number)
        with self.promises.retargeting(position):
            terms = self.random.choice((ladder, ladder, one, Terms(targets=())))
            if not self.world.copy.desk:  # two copies with different ladders would sell in one instant
                await self.world.desk.positions.move_targets(position, terms)

    async def call_off(self):
        """Cancel, /pause or /panic, just as an armed plan's price comes."""
        desk, random = self.world.desk, self.random
        if not (armed := desk.cards.armed()):
            return
        card, self.story.backup = random.choice(armed), None  # an older one would not know of this

        async def cancel():
            if (await desk.cards.dismiss(card.id, card.token)).state == "cancelled":
                self.promises.called_off([card], "cancelled")

        async def pause():
            await desk.gates.pause("by /pause")
            self.promises.paused()

        async def panic():
            self.owner.closed |= {each.position_id for each in self.world.tapped.values()}
            await desk.positions.panic()
            self.promises.called_off(armed, "panicked")

        if random.random() < 0.4:
            self._move(card.pair, _middle(card.plan))
            await asyncio.sleep(random.choice((0, 0.05, 0.2, 0.4)))
        await self.world.command(random.choice((cancel, cancel, pause, pause, panic))())
        self._move(card.pair, _middle(card.plan))
        await self.world.live(4)
        await self.resume()

    async def resume(self):
        self.promises.resumed()
        if self.world.desk.gates.paused:
            await self.world.run(self.world.desk.gates.resume())

    async def touch_unseen(self):
        """While the desk is down, price passes an armed plan's stop and comes back to its zone."""
        if armed := self.world.desk.cards.armed():
            plan = self.random.choice(armed).plan
            await self.world.host.stop()
            for price in plan.exits.stop * (1 - plan.side.sign * Decimal("0.003")), _middle(plan):
                await self.world.wait(70)
                self.story.in_the_app(self.engine.move, plan.pair, round(price, 2))
            await self.story.away(1)

    async def mirage(self):
        """One side of one ticker is in an armed plan's zone, and the market is not."""
        if armed := self.world.desk.cards.armed():
            plan = self.random.choice(armed).plan
            side = "ask" if plan.side.sign > 0 else "bid"
            self.engine.markets[plan.pair].shown = {side: round(_middle(plan), 2)}
            self.story.start(self.world.show(plan.pair))

    async def forget_an_entry(self):
        """A backup is restored that shows a plan as armed, although it has fired since."""
        story, world = self.story, self.world
        active = {position.pair for position in await world.service.store.ledger.unfinished()}
        if not (armed := [card for card in world.desk.cards.armed() if card.pair not in active]):
            return
        card = self.random.choice(armed)
        world.mend()
        await story.back_up()
        if not story.backup or story.entries_at_backup != story.entries():
            return
        self._move(card.pair, _middle(card.plan))
        await world.live(5 * story.slowness)
        position = await world.desk.positions.get(card.id)
        only_entry = story.entries() == story.entries_at_backup | {card.client_id}
        if not (story.backup and only_entry and position and position.takes_entries) or world.line.late:
            return
        await world.host.stop()
        story.in_the_app(self.owner.take_over, card.pair)
        story.exact, story.entries_at_backup = False, story.entries()
        world.tally["fired, then restored as armed"] += 1
        await story.restore()
        self.owner.close_perpetual()
        story.start(world.show(card.pair))

    async def adopt(self):
        """Some or all of their SOL, or ETH or a perpetual that they have just bought by hand."""
        world, owner, random = self.world, self.owner, self.random
        pair, desk = random.choice((world.pairs[0], *world.pairs)), world.desk
        held = await desk.gates.position_in(pair)
        if (
            world.copy.desk
            or owner.handing_over
            or (pair.perpetual and not await self._perpetual_is_idle(pair))
        ):
            return
        if pair != SOL and not owner.coins[pair] > 1:
            if held:
                return
            owner.open_by_hand(pair, random.choice(pair.sides))
            await world.live(2)
        if not held:
            self.story.in_the_app(owner.cancel_own_stops, pair)
        quantity = None if pair.perpetual else random.choice((None, Decimal("1.5"), Decimal("1.5")))
        paid = random.choice((None, Decimal(80), Decimal(120)))
        terms = replace(self._terms(), size=None) if not held or random.random() < 0.5 else Terms()
        terms = replace(terms, targets=None) if random.random() < 0.3 else terms
        world.tally["adoptions drawn"] += 1

        async def adopt():
            side = await desk.adoptions.side_of(pair, None)
            if isinstance(card := await desk.adoptions.offer(pair, side, quantity, paid, terms), Proposal):
                owner.offered[card.id] = card
                await self._tap(card)

        self.story.backup, owner.adopting = None, world.host.spawn(adopt())

    async def release(self):
        if adopted := [p for p in await self.world.desk.positions.active() if p.adopted]:
            position = self.random.choice(adopted)
            if not (position.hands_off or self.world.copy.desk or position.pair in self.owner.took):
                self.world.tally["releases drawn"] += 1
                self.story.backup = None  # older books would guard the coins again
                self.owner.releasing[position.id] = self.world.host.spawn(
                    self.world.desk.positions.write_off(position.id)
                )

    async def _perpetual_is_idle(self, pair):
        """It is one net position, so they trade it by hand only while the desk has no plans for it."""
        desk, ledger = self.world.desk, self.world.service.store.ledger
        cards = [card for card in desk.cards.open() if not card.adoption]
        busy = any(each.pair == pair for each in (*cards, *await ledger.unfinished()))
        return not (
            busy or self.story.deciding() or any(o.working for o in conditions.ours(self.world, pair))
        )

    def _ladder(self):
        count, first, gap = self.random.randint(2, 5), self.random.choice((3, 5)), self.random.choice((1, 3))
        part = self.random.choice((None, None, Decimal("0.5"), Decimal("0.1")))
        levels = (away(Decimal(first + rung * gap) / 100) for rung in range(count))
        return tuple(Rung(level, None if rung else part) for rung, level in enumerate(levels))

    def _terms(self):
        random = self.random
        return Terms(
            stop=away(random.choice(("0.015", "0.025"))),
            targets=self._ladder() if random.random() < 0.8 else (Rung(Level(Decimal(3), Unit.R)),),
            fixed_stop=random.choice((None, None, None, None, True)),
            size=random.choice(_SIZES),
        )

    def _waiting(self, terms, pair, side):
        def level(share):
            return round(self.engine.markets[pair].bid * (1 + side.sign * Decimal(share)), 2)

        limit, zone = (level("-0.01"),), tuple(sorted((level("-0.012"), level("-0.018"))))
        breakout = EntryTerms(Way(side.winning_way), (level(self.random.choice(("0.01", "0.03"))),))
        entry = self.random.choice((EntryTerms(Way.AT, limit), EntryTerms(Way.AT, zone), breakout))
        valid = self.random.choice((None, None, timedelta(hours=2), timedelta(seconds=20)))
        return replace(terms, entry=entry, valid=valid)

    def _propose(self, pair, side, terms):
        async def propose():
            card = await self.world.desk.analysis.propose(pair, side, terms, Origin.OWNER)
            if isinstance(card, Proposal) and card.pending:
                await self._tap(card)

        self.world.tally["waiting plans drawn" if terms.entry else "plans drawn"] += 1
        self.story.decide(pair, propose)

    async def _tap(self, card):
        self.story.backup = None
        self.story.trace(f"card #{card.id} {card.plan} {card.sizing.quantity} {card.addition or ''}")
        self.promises.shown(card)
        self.promises.answered(await self.world.tap(card))

    def _move(self, pair, price):
        self.story.trace(f"{pair} to {price:.2f}")
        self.story.in_the_app(self.engine.move, pair, round(price, 2))
        self.story.start(self.world.show(pair))


def _middle(plan):
    return sum(plan.zone) / 2
