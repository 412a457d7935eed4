"""What each card promised, held against the orders that reach the exchange."""

from collections import Counter, defaultdict
from contextlib import contextmanager
from decimal import Decimal
from itertools import pairwise

from market.clock import MINUTE, to_ms
from tests.markets import NOW
from tests.simulation.conditions import ROUNDING, Violation, recorded, require
from tests.simulation.owner import change
from trading.model.order import Role, is_ours

_BOUND = Decimal("0.0012")  # an entry's limit lies this far past the price, with a tick of rounding
_UNSEEN = 25_000  # milliseconds: a shorter touch can fall between two quotes, and between two requests
_ON_ITS_WAY = 90_000  # milliseconds from the last check to the order's arrival, with a wrong clock


class Promises:
    """Looks at the engine after every request."""

    def __init__(self, world, owner):
        self.world, self.engine, self.owner, self.tally = world, world.engine, owner, world.tally
        self._orders = 0  # how many of the engine's have been judged
        self._armed, self._called_off = {}, set()  # by the client id of the entry
        self._sent_before_pause = None
        self._target_sales = {}  # by client id: the position and the target
        self._unsold = defaultdict(dict)  # by position and target price: what that target may still sell
        self._retargeting = Counter()
        self._tightest = {}  # by position: the best stop that has rested, times its sign
        self._seen_stops = set()
        self._named = defaultdict(set)  # by position: the stops that the owner has asked for since the entry
        self._own_way = set()  # the positions whose stop need not follow the ladder

    # ---- what the owner has said

    def shown(self, card):
        if card.addition and card.plan.exits.stop != card.addition.exits.stop:
            self.asked_for_stop(card.position_id, card.plan.exits.stop)

    def answered(self, card):
        if card and card.armed_at:
            self._armed[card.client_id] = card
            self.tally[f"armed: {card.plan.wait.kind}"] += 1

    def asked_for_stop(self, key, price):
        self._named[key].add(price)
        self._own_way.add(key)

    def called_off(self, cards, how):
        sent = recorded(self.world.machine)
        self._called_off |= (waiting := {card.client_id for card in cards} - sent.keys())
        self.tally[f"armed, then {how}"] += len(waiting)

    def paused(self):
        self._sent_before_pause = recorded(self.world.machine)
        self.tally["armed, then paused"] += 1

    def resumed(self):
        self._sent_before_pause = None

    def restored(self):
        """Older books know neither the owner's later targets nor their later stops."""
        self._unsold.clear()
        self._own_way |= self._tightest.keys()
        self._tightest = dict.fromkeys(self._tightest)

    @contextmanager
    def retargeting(self, position):
        key = position.id
        if position.exits.reached and not position.exits.steps:  # a lone target promised no step
            self._own_way.add(key)
        self._retargeting[key] += 1
        try:
            yield
            self.tally["target edits"] += 1
        finally:
            self._retargeting[key] -= 1
            self._unsold.pop(key, None)

    # ---- the judging

    def look(self):
        try:
            positions = self.world.known_positions()
            for position in positions:
                self._note_target_sale(position)
                self._never_back(position)
            new, self._orders = self.engine.orders[self._orders :], len(self.engine.orders)
            for order in new:
                if card := self.world.tapped.get(order.client_id):
                    self._entry(card, order)
                elif order.client_id in self._target_sales and order.filled:
                    self._target_sale(order, *self._target_sales[order.client_id])
        except Violation as violation:  # raised here, the desk would take it for a failed request
            self.world.errors.append(violation)

    def stepped(self, position):
        """When all is calm, the stop is at the entry after one target, then at the one before the last."""
        exits, sign = position.exits, position.side.sign
        left_alone = position.id not in self._own_way and position.pair not in self.owner.took
        if exits.reached and exits.steps and left_alone and len(position.entries) == 1:
            *earlier, latest = (level * sign for level in exits.reached)
            due = max((at for at in (*earlier, position.price_at_entry * sign) if at < latest), default=None)
            if due is not None and position.first_step * sign < latest:
                stops = [stop.trigger for stop in self._stops(position.pair)]
                require(
                    any(stop * sign >= due for stop in stops), "the stop steps", f"#{position.id} {stops}"
                )
                self.tally["steps checked"] += 1

    def _stops(self, pair):
        return [order for order in self.engine.working(pair) if order.trigger and is_ours(order.client_id)]

    def _entry(self, card, order):
        plan, sign, fee = card.plan, card.plan.side.sign, self.engine.markets[card.pair].fee
        require(not card.adoption, "an adoption buys nothing", order)
        paused = self._sent_before_pause is not None and order.client_id not in self._sent_before_pause
        require(not paused, "no entry in a pause", order)
        require(order.client_id not in self._called_off, "no entry once cancelled", order)
        stop = self._stop_of_addition(card) if card.addition else plan.exits.stop
        loss = order.quantity * ((order.limit - stop) * sign + (order.limit + stop) * fee)
        require(loss <= card.sizing.loss + ROUNDING, "the card's loss", f"{loss} > {card.sizing.loss}")
        if card.pair.perpetual:
            self._leverage(card, order, stop)
        if plan.wait:
            self._fired(card, order)
        if card.addition:
            self._unsold.pop(card.position_id, None)
            self._whole_loss(card, order, stop, loss)
        if order.filled:
            self.tally["additions filled" if card.addition else "entries filled"] += 1
            self.tally["ladders filled"] += len(plan.exits.targets) > 1

    def _leverage(self, card, order, stop):
        """By the engine's own liquidation price."""
        market, sign = self.engine.markets[card.pair], card.plan.side.sign
        most = min(card.sizing.leverage, self.world.settings.max_leverage)
        require(market.leverage <= most, "the card's leverage", f"{market.leverage}x for {order}")
        if market.leverage > 1 and order.filled and market.position:
            far = (market.entry - market.liquidation) * sign >= 3 * (market.entry - stop) * sign
            require(far, "liquidation is far", f"at {market.liquidation} for a stop at {stop}")
            self.tally["leveraged additions" if card.addition else f"entries at {market.leverage}x"] += 1

    def _stop_of_addition(self, card):
        """The position's own, if the card names none or that has since come nearer than the card's."""
        stop, sign, before = card.plan.exits.stop, card.plan.side.sign, card.addition.exits.stop
        [now] = [p.exits.stop for p in self.world.known_positions() if p.id == card.position_id] or [before]
        return now if stop == before or (now != before and (now - stop) * sign > 0) else stop

    def _whole_loss(self, card, order, stop, loss):
        """What the position's own trades would come to at that stop. Adopted coins have no such trades."""
        books, limits = recorded(self.world.machine), self.world.settings.limits
        adopted = any(each.position_id == card.position_id for each in self.owner.handed_over)
        if adopted or card.pair in self.owner.took:
            return
        earlier = (
            o for o in self.engine.orders if books.get(o.client_id) == card.position_id and o.id < order.id
        )
        # A stop that price gapped through while the addition was on its way cannot have been allowed for.
        trades = (t for each in earlier for t in each.trades if not (each.trigger and t.at >= order.at))
        for trade in trades:
            loss += trade.fee_value + trade.quantity * (trade.price - stop) * (1 if trade.order.buys else -1)
        funding = sum(abs(payment.amount) for payment in self.engine.payments if payment.pair == card.pair)
        most = limits.capital * limits.risk_per_trade
        require(loss <= most + funding, "the limit on a trade", f"#{card.position_id} risks {loss}")

    def _fired(self, card, order):
        plan, market, sign = card.plan, self.engine.markets[card.pair], card.plan.side.sign
        low, high = plan.zone
        require(low * (1 - _BOUND) <= order.limit <= high * (1 + _BOUND), "only in its zone", order)
        since = to_ms(card.created_at)
        spans = [
            (max(at, since), end, bid) for (at, bid), (end, _) in pairwise([*market.tape, (order.at + 1, 0)])
        ]
        spans = [span for span in spans if span[1] >= since]
        came = any(low - market.spread <= bid <= high + market.spread for _, _, bid in spans)
        require(came, "only in its zone", f"price never came to {plan.zone}")
        if armed := self._armed.get(card.client_id):
            require(
                order.at < to_ms(armed.armed_at + plan.wait.valid) + _ON_ITS_WAY, "not once expired", order
            )
        # No candle can tell whether a price in the card's own minute came before the card.
        start, first = to_ms(MINUTE.floor(card.created_at) + MINUTE.span), plan.exits.next_target
        for at, end, bid in spans:
            stopped = plan.wait.price * sign > plan.exits.stop * sign >= bid * sign
            ran = first and plan.wait.price * sign < first.price * sign <= bid * sign
            seen = end - max(at, start) > _UNSEEN
            require(not (seen and (stopped or ran)), "not once void", f"#{card.id}: price was at {bid}")
        self.tally[f"fired: {plan.wait.kind}"] += 1
        self.tally["fired after a restart"] += self.world.host.started_at * 1000 > since - to_ms(NOW)
        self.tally["fired within 10 s of a fault"] += (
            self.world.time.seconds - self.world.line.troubled_at < 10
        )

    def _note_target_sale(self, position):
        for order in position.live(Role.EXIT):
            if order.reason == "target" and position.exits.targets:
                self._target_sales.setdefault(order.client_id, (position, position.exits.next_target))

    def _target_sale(self, order, position, target):
        """It may take several sales to sell one share. A part or a rest too small to sell goes along."""
        market, unsold = self.engine.markets[order.pair], self._unsold[position.id]
        self.tally["target sales"] += 1
        self.tally["second or later targets"] += bool(position.exits.reached)
        rung = target.price, sum(entry.adopted for entry in position.entries)
        if self._retargeting[position.id] or self.world.copy.desk:
            return
        before = self.owner.desks(order.pair) + abs(change(order))
        share = unsold.setdefault(rung, max(before, position.sellable_qty) * target.share)
        unsold[rung] -= order.filled
        least = 2 * market.min_value / market.bid
        indivisible = order.quantity >= position.sellable_qty and min(share, order.quantity - share) < least
        sold = f"#{position.id} sold {order.filled} at {target}, with {share} to go"
        require(
            order.filled <= share + market.step or (share > 0 and indivisible), "a target sells once", sold
        )

    def _never_back(self, position):
        sign, key = position.side.sign, position.id
        # An older stop may still stand beside its successor, and outlast it.
        terms = {(stop.id, stop.trigger) for stop in self._stops(position.pair)}
        stops = [trigger * sign for _, trigger in terms - self._seen_stops]
        self._seen_stops |= terms
        if position.pair in self.owner.took | self.owner.edited or self.world.copy.desk:
            self._tightest[key] = None
        if stops and (before := self._tightest.get(key, max(stops))) is not None:
            self._tightest[key] = best = max(stops)
            asked_for = any(best >= named * sign for named in self._named[key])  # a price band may lift it
            require(best >= before or asked_for, "never backwards", f"#{key} from {before} to {best}")
