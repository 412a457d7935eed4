"""Scores the call reader on a file of messages, each with what it should be read as."""

import json
from dataclasses import dataclass
from decimal import Decimal

from market.pairs import Pair
from market.symbols import NICKNAMES
from tests.call_summary import read_call

EXACT, NO_CARD, WRONG_CARD = "exact", "no card", "wrong card"
# An exchange lists many coins that are also words, and the reader must not be spared them.
_WORDS = "A ACT AI ALT CAT FLOW FUN GAS HIGH HOT ID LINK ME MOVE NEAR NOT ONE OP PUMP S SUN T THE W WIN"
_USUAL = {*NICKNAMES.values(), "BNB", "PEPE", "SUI", *_WORDS.split()}


@dataclass
class Scored:
    text: str
    expected: dict | None
    got: dict | None

    @property
    def verdict(self):
        return EXACT if self.got == self.expected else WRONG_CARD if self.got else NO_CARD


def scored(path):
    """Each line has `text`, `expect` (null where there should be no card) and perhaps the live `price`."""
    lines = [json.loads(line, parse_float=Decimal) for line in path.read_text().split("\n") if line.strip()]
    coins = _USUAL | {line["expect"]["base"] for line in lines if line["expect"]}
    listed = [Pair(coin, "USDT") for coin in coins]
    for line in lines:
        call = read_call(line["text"], line.get("price") and Decimal(line["price"]), listed)
        got = call and vars(call) | {"entry": call.entry and list(call.entry), "targets": list(call.targets)}
        # Of a range of leverage, some files give the lower end and some the upper. The card names both.
        if got and got.pop("most_leverage") == (line["expect"] or {}).get("leverage"):
            got["leverage"] = call.most_leverage
        yield Scored(line["text"], line["expect"], got)
