"""EDGAR, which turns away a caller that gives no contact, and filings laid out as different companies do."""

import json
from itertools import count

from aiohttp import web

from tests.fakes.server import Pages

COMPANIES = {"MSTR": 1050446, "COIN": 1679788, "BRK-B": 1067983}
PROSE = "Demand held up across the regions that we serve, and costs moved in line with our plans. " * 6
RELEASE = (
    "<p>Acme reports its quarter</p><p>Revenue was $48.2 million, up 12.5%. Acme bought 220 bitcoin.</p>"
)


class FakeEdgar(Pages):
    def __init__(self):
        super().__init__()
        self._numbers, self._filed = count(1), {cik: [] for cik in COMPANIES.values()}
        rows = ({"cik_str": cik, "ticker": ticker} for ticker, cik in COMPANIES.items())
        self.pages["/files/company_tickers.json"] = json.dumps(dict(enumerate(rows)))
        for cik in self._filed:
            self._list(cik)

    async def handle(self, request):
        if "@" not in request.headers["User-Agent"]:
            return web.Response(status=403)
        return await super().handle(request)

    def file(self, ticker, form, day, document, exhibits=None):
        """Gives the document's path."""
        cik, accession = COMPANIES[ticker], f"0001193125-25-{next(self._numbers):06}"
        folder = f"/Archives/edgar/data/{cik}/{accession.replace('-', '')}"
        name, listed = ("form4.xml", "xslF345X05/form4.xml") if form == "4" else ("main.htm", "main.htm")
        self.pages[f"{folder}/{name}"] = document
        rows = f'<tr><td><a href="/ix?doc={folder}/{name}">{name}</a></td><td>{form}</td></tr>'
        for n, (kind, body) in enumerate((exhibits or {}).items()):
            self.pages[f"{folder}/d{n}.htm"] = body
            rows += f'<tr><td><a href="{folder}/d{n}.htm">d{n}.htm</a></td><td scope="row">{kind}</td></tr>'
        self.pages[f"{folder}/{accession}-index.htm"] = f"<table>{rows}</table>"
        self._filed[cik].insert(0, (accession, form, f"{day:%F}", listed))
        self._list(cik)
        return f"{folder}/{name}"

    def _list(self, cik):
        names = ("accessionNumber", "form", "filingDate", "primaryDocument")
        recent = {name: [row[n] for row in self._filed[cik]] for n, name in enumerate(names)}
        self.pages[f"/submissions/CIK{cik:010}.json"] = json.dumps({"filings": {"recent": recent}})


def paragraphs(*lines):
    return "".join(f"<p>{line}</p>" for line in lines)


def table(*rows):
    cells = ("".join(f"<td><p>{cell}</p></td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def cover(form):
    return paragraphs(f"FORM {form}", "ACME CORP", "(Exact name of registrant as specified in its charter)")


def event(text="Acme issued the press release in Exhibit 99.1."):
    return cover("8-K") + paragraphs(
        "Check the box", "Item 8.01 Other Events", text, "SIGNATURE", "Secretary"
    )


def form4(*dealings, issuer="MSTR", planned=False):
    """Each dealing is a code, shares and a price."""
    rows = "".join(
        f"<nonDerivativeTransaction><transactionCoding><transactionCode>{code}</transactionCode>"
        f"</transactionCoding><transactionAmounts><transactionShares><value>{shares}</value>"
        f"</transactionShares><transactionPricePerShare><value>{price}</value></transactionPricePerShare>"
        "</transactionAmounts></nonDerivativeTransaction>"
        for code, shares, price in dealings
    )
    return (
        f"<ownershipDocument><issuer><issuerCik>{COMPANIES[issuer]:010}</issuerCik><issuerName>Acme"
        f"</issuerName></issuer><aff10b5One>{int(planned)}</aff10b5One>"
        f"<nonDerivativeTable>{rows}</nonDerivativeTable></ownershipDocument>"
    )


MDA = "Management’s Discussion and Analysis of Financial Condition and Results of Operations"


def report(layout="plain", pages=60):
    """An annual report. Capitalised markers show which of its parts an excerpt holds."""

    def filler(marker, header=()):
        return paragraphs(*(line for n in range(pages) for line in (f"{marker} {PROSE}", n + 1, *header)))

    def title(number, words):
        match layout:
            case "table":
                return table((f"Item&#160;{number}.", words))
            case "split words":
                return f"<div><b>ITEM {number}. {words[:3].upper()}</b> <b>{words[3:].upper()}</b></div>"
            case "two lines" | "page headers":
                return paragraphs(f"Item {number}.", words)
            case "no numbers":
                return f"<h2>{words}</h2>"
            case "run in":
                return paragraphs(f"<b>Item {number}. {words}.</b> {PROSE}")
            case "with part":
                return paragraphs(f"Part II — Item {number} — {words}")
        return paragraphs(f"Item {number}. {words}")

    def header(number, words):
        return ("PART II", f"Item {number}", f"{words} (continued)") if layout == "page headers" else ()

    items = {
        "1": "Business",
        "1A": "Risk Factors",
        "2": "Properties",
        "7": MDA,
        "9A": "Controls and Procedures",
    }
    contents = table(*((f"Item {number}.", words, 9) for number, words in items.items()))
    if layout == "two lines":
        contents = paragraphs(*(line for n, words in items.items() for line in (f"Item {n}.", words, 9)))
    risks = "".join(
        paragraphs(f"RISK {n} could harm our business and the price of our stock.", PROSE, PROSE)
        + paragraphs(*header("1A", "Risk Factors"))
        for n in range(pages)
    )
    discussion = "".join(
        paragraphs(topic) + filler(marker, header("7", MDA))
        for topic, marker in (
            ("Overview", "OVERVIEW"),
            ("Results of Operations", "RESULTS"),
            ("Liquidity and Capital Resources", "LIQUIDITY"),
        )
    )
    names = ("Total revenues", "Cost of sales", "Research", "Marketing", "Interest")
    statements = (
        table(("Consolidated Statements of Income", "F-3"), ("Consolidated Balance Sheets", "F-4"))
        + paragraphs("Consolidated Statements of Income", "(in thousands)")
        + table(*((name, "$", f"48,21{n}", "") for n, name in enumerate(names)), ("Net loss", "(3,118", ")"))
        + paragraphs("Notes to Consolidated Financial Statements")
        + filler("UNWANTED")
    )
    pointers = paragraphs("See Item 1A. Risk Factors.", f"“{MDA}”", f"Item 7. {MDA} of this report has more.")
    away = layout in ("pointer", "exhibit")
    page = (
        '<div style="display:none"><ix:header>UNWANTED</ix:header></div>'
        + (cover("10-K") + contents)
        + (title("1", "Business") + pointers + filler("UNWANTED") * 4)
        + (title("1A", "Risk Factors") + risks + title("2", "Properties") + filler("UNWANTED"))
        + (title("7", MDA) + (paragraphs("It is in the Financial Section.") if away else discussion))
        + (title("9A", "Controls and Procedures") + filler("UNWANTED"))
    )
    annex = (paragraphs(MDA) + discussion if away else "") + paragraphs("Financial Statements") + statements
    if layout == "exhibit":
        return page, annex
    page += annex
    if layout == "one cell":
        page = f"<table><tr><td>{page}</td></tr></table>"
    if layout == "unclosed tags":
        page = page.replace("</p>", "").replace("<p>", "<p><font>")
    return f"<html><body>{page}</body></html>"
