"""Form 4: what a company's officers, directors and large holders did with its shares."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from lxml import etree

from market.errors import Mistake
from market.text import outside


class Deal(StrEnum):
    """Only buying and selling are an opinion on the price. The rest is pay and its paperwork."""

    BOUGHT = "bought"
    SOLD = "sold"
    GRANTED = "was granted"
    EXERCISED = "exercised options for"
    WITHHELD = "had withheld for tax"
    GIFT = "gave or was given"
    OTHER = "otherwise moved"


_CODES = {"P": Deal.BOUGHT, "S": Deal.SOLD, "A": Deal.GRANTED, "F": Deal.WITHHELD, "G": Deal.GIFT}
_CODES |= dict.fromkeys("MXO", Deal.EXERCISED)


@dataclass(frozen=True)
class Dealing:
    deal: Deal
    shares: Decimal
    price: Decimal  # zero where the form leaves it to a footnote


@dataclass(frozen=True)
class Form4:
    """`planned` says that it cites a Rule 10b5-1 plan, under which trades are set months ahead."""

    issuer: int
    company: str
    insider: str
    role: str
    day: str
    planned: bool
    dealings: tuple[Dealing, ...]

    def shares(self, deal: Deal) -> Decimal:
        return sum((each.shares for each in self.dealings if each.deal is deal), Decimal(0))

    def value(self, deal: Deal) -> Decimal:
        return sum((each.shares * each.price for each in self.dealings if each.deal is deal), Decimal(0))


def is_form4(text: str) -> bool:
    return "<ownershipDocument" in text[:2000]


def read_form4(text: str) -> Form4:
    """Shares alone: the table of derivatives repeats each exercise from the option's side."""
    parser = etree.XMLParser(resolve_entities=False, encoding="utf-8")
    try:
        root = etree.fromstring(text.strip().encode(), parser)

        def said(path: str, node: etree._Element = root) -> str:
            return outside(node.findtext(f".//{path}") or "", 60)

        dealings = tuple(
            Dealing(
                _CODES.get(said("transactionCode", row), Deal.OTHER),
                _amount(said("transactionShares/value", row)),
                _amount(said("transactionPricePerShare/value", row)),
            )
            for row in root.iter("nonDerivativeTransaction")
        )
        issuer = int(said("issuerCik"))
    except (etree.XMLSyntaxError, ValueError, ArithmeticError):
        raise Mistake("That Form 4 is damaged.") from None
    roles = {"isDirector": "director", "isTenPercentOwner": "10% owner"}
    role = said("officerTitle") or next((roles[flag] for flag in roles if said(flag) in ("1", "true")), "")
    notes = "".join(note.text or "" for note in root.iter("footnote"))
    planned = said("aff10b5One") in ("1", "true") or "10b5-1" in notes
    return Form4(
        issuer, said("issuerName"), said("rptOwnerName"), role, said("periodOfReport"), planned, dealings
    )


def _amount(text: str) -> Decimal:
    amount = Decimal(text or 0)
    if not 0 <= amount < 10**12:
        raise ValueError(text)
    return amount
