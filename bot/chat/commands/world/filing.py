"""/filing: a company's latest filing, a file, or pasted text."""

import re
from datetime import timedelta

from bot.chat.replies import Bold, Command, Link, Reply, Request, in_rows
from bot.desk.strategies.roster import OWN_FILE
from bot.desk.world.filings import FilingReader, Paste
from market.clock import Clock, to_ms
from market.errors import UserError
from market.text import sanitize
from trading.model.notices import Button

SHORTEST_PASTE = 200
_REPORTS = ("10-K", "10-Q", "8-K", "20-F", "40-F", "6-K")
_FORMS = {form.replace("-", ""): form for form in (*_REPORTS, "10-K/A", "10-Q/A", "8-K/A", "4")}
_USAGE = (
    "Name a company, as in /filing MSTR 10-Q.\nThe form may be 10-K, 10-Q, 8-K or 4.\n"
    "Or send a filing as a file, or paste an earnings summary."
)
# Telegram sends a long paste as several messages, all but the last nearly full.
_NEARLY_FULL, _SAME_PASTE = 3000, timedelta(seconds=10)


async def filing(filings: FilingReader, request: Request) -> Reply:
    if request.file:
        if request.file.name.lower().endswith(".py"):  # or the owner's code would go to a model
            raise UserError(f"Code is never taken from the chat.\n{OWN_FILE}")
        return await _read(filings, request.file.content)
    if len(request.words) > 6:
        return await _read(filings, request.text.encode(errors="replace"))
    asked = re.fullmatch(r"\$?([A-Z][A-Z0-9.-]{0,9}),?(?: (?:FORM ?)?(.+))?", " ".join(request.words).upper())
    form = _FORMS.get(re.sub(r"[-–‑ ]", "", asked[2])) if asked and asked[2] else None
    if not asked or (asked[2] and not form):
        raise UserError(_USAGE)
    ticker = asked[1].replace(".", "-")
    listed = await filings.listed(ticker)
    latest = next((each for each in listed if each.form in ((form,) if form else _REPORTS)), None)
    others = {each.form for each in listed} - {latest.form if latest else None}
    buttons = in_rows([Button(name, f"filing {ticker} {name}") for name in _REPORTS if name in others], 6)
    if latest is None:
        return Reply([f"EDGAR lists no recent {form or 'report'} for {ticker}."], buttons)
    title, *lines = (await filings.read(latest)).lines
    link = Link("Open it on EDGAR", f"https://www.sec.gov{latest.index}")
    return Reply([Bold(title), *lines, link], buttons)


async def _read(filings: FilingReader, content: bytes) -> Reply:
    title, *lines = (await filings.read_content(content)).lines
    return Reply([Bold(title), *lines])


def offer_to_read(clock: Clock, filings: FilingReader, text: str) -> Reply | None:
    """For words that look like a pasted document. Reading costs money, so it waits for a tap."""
    now, last = clock.now(), filings.paste
    if last and text and len(last.pieces[-1]) > _NEARLY_FULL and now - last.at < _SAME_PASTE:
        filings.paste = Paste(last.key, now, (*last.pieces, text))
        return Reply(["Added to the text above."], [[Button("Analyse it all", f"pasted {last.key}")]])
    if len(text) < SHORTEST_PASTE:
        return None
    filings.paste = Paste(max(to_ms(now), last.key + 1 if last else 0), now, (text,))
    lines = ["Analyse this as a filing or an earnings summary?", f"“{sanitize(text, 60)}”"]
    return Reply(lines, [[Button("Analyse it", f"pasted {filings.paste.key}")]])


async def pasted(filings: FilingReader, request: Request) -> Reply:
    if filings.paste is None or request.text != str(filings.paste.key):
        raise UserError("I no longer have that text. Paste it again.")
    return await _read(filings, "\n".join(filings.paste.pieces).encode(errors="replace"))


COMMANDS = (Command("filing", filing, "Read an SEC filing", "TICKER [FORM]"), Command("pasted", pasted))
