"""The SEC's EDGAR, within its rules: a named caller, few requests, and silence after a refusal."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from market.clock import EPOCH, Clock, from_ms, to_ms
from market.download import BadStatus, download
from market.errors import Mistake, Unavailable
from market.filings.document import LARGEST
from market.pacing import Allowance
from market.text import duration

BACK_OFF = timedelta(minutes=11)  # its block lasts 10, and starts again with each request
_TICKERS_LIFE = timedelta(days=7)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_ACCESSION = re.compile(r"\d{10}-\d\d-\d{6}")
_FILE = r"\w[\w.-]{0,99}"
_ERROR_PAGE = re.compile(rb"<title>\s*SEC\.gov \|", re.IGNORECASE)
# What holds the substance when the form itself only points to it.
_EXHIBITS = {"8-K": r"EX-99(?:\.0?1)?", "6-K": r"EX-99(?:\.0?1)?", "10-K": r"EX-13(?:\.0?1)?"}


@dataclass(frozen=True)
class Filing:
    ticker: str
    cik: int
    accession: str
    form: str
    filed: date
    document: str

    @property
    def folder(self) -> str:
        return f"/Archives/edgar/data/{self.cik}/{self.accession.replace('-', '')}"

    @property
    def index(self) -> str:
        return f"{self.folder}/{self.accession}-index.htm"


class Edgar:
    """`fault` is why the last request failed, if it did. `troubles` are the last poll's, by ticker."""

    def __init__(self, contact: str | None, url: str | None, cache: Path, clock: Clock) -> None:
        self._contact, self._cache, self._clock = contact, cache, clock
        self._site = (url or "https://www.sec.gov").rstrip("/")
        self._data = (url or "https://data.sec.gov").rstrip("/")
        self._allowance = Allowance(rate=4, burst=5)  # at most 9 in any second, of the 10 allowed
        self._tickers: dict[str, int] = {}
        self._tickers_at = self._quiet_until = EPOCH
        self.fault: str | None = None
        self.next_poll = EPOCH
        self.troubles: dict[str, str] = {}

    async def filings(self, ticker: str) -> list[Filing]:
        """The company's latest thousand or so, newest first."""
        cik = await self._cik(ticker)
        body = await self._get(f"{self._data}/submissions/CIK{cik:010}.json", 20_000_000)
        try:
            return await asyncio.to_thread(_listed, body, ticker, cik)
        except _MALFORMED:
            raise self._failed("its list of filings cannot be read") from None

    async def document(self, filing: Filing) -> bytes:
        return await self._get(f"{self._site}{filing.folder}/{filing.document}", LARGEST)

    async def exhibit(self, filing: Filing) -> bytes | None:
        """Companies name the files as they like, so only the filing's index tells which is which."""
        if not (kind := _EXHIBITS.get(filing.form.removesuffix("/A"))):
            return None
        index = await self._get(self._site + filing.index, 1_000_000)
        for row in index.decode(errors="replace").split("<tr"):
            name = re.search(rf'href="[^"]{{0,200}}/({_FILE}\.(?:html?|txt))"', row)
            if name and re.search(rf">\s*{kind}\s*</td>", row):
                return await self._get(f"{self._site}{filing.folder}/{name[1]}", LARGEST)
        return None

    async def _cik(self, ticker: str) -> int:
        if not self._tickers:
            with suppress(OSError, *_MALFORMED):
                saved = json.loads(await asyncio.to_thread(self._cache.read_bytes))
                self._tickers, self._tickers_at = dict(saved["tickers"]), from_ms(saved["at"])
        # A name that is not listed may be a new company's.
        life = _TICKERS_LIFE if ticker in self._tickers else timedelta(days=1)
        if self._clock.now() - self._tickers_at > life:
            try:
                await self._fetch_tickers()
            except Unavailable:
                if ticker not in self._tickers:
                    raise
        if ticker not in self._tickers:
            raise Mistake(f"EDGAR lists no company as {ticker}. Use its stock ticker, such as MSTR.")
        return self._tickers[ticker]

    async def _fetch_tickers(self) -> None:
        body = await self._get(f"{self._site}/files/company_tickers.json", 10_000_000)
        tickers = {}
        with suppress(*_MALFORMED):
            listed = await asyncio.to_thread(json.loads, body)
            tickers = {row["ticker"]: int(row["cik_str"]) for row in listed.values()}
        if not tickers:
            raise self._failed("its list of companies cannot be read")
        self._tickers, self._tickers_at = tickers, self._clock.now()
        with suppress(OSError):  # it is only fetched again after a restart
            saved = json.dumps({"at": to_ms(self._tickers_at), "tickers": tickers})
            await asyncio.to_thread(self._cache.write_text, saved)

    async def _get(self, url: str, max_bytes: int) -> bytes:
        if not self._contact:
            raise Mistake(
                "The SEC asks every caller for a contact. Put your email address in VETODESK_EDGAR_CONTACT "
                "and restart.\nOr send the filing here as a file."
            )
        await asyncio.sleep(self._allowance.spend(1))
        if (wait := self._quiet_until - self._clock.now()) > timedelta():
            raise Unavailable(f"EDGAR turned us away, so it is left alone for {duration(wait)}")
        headers = {"User-Agent": f"vetodesk {self._contact}"}
        try:
            body = await download(url, max_bytes=max_bytes, seconds=30, headers=headers)
        except Unavailable as error:
            if isinstance(error, BadStatus) and error.status in (403, 429):
                self._quiet_until = self._clock.now() + BACK_OFF
            raise self._failed(str(error)) from error
        if not body.strip() or _ERROR_PAGE.search(body, 0, 5000):
            raise self._failed("it sent an empty page or an error page")
        self.fault = None
        return body

    def _failed(self, why: str) -> Unavailable:
        self.fault = why
        return Unavailable(f"EDGAR is unavailable, as {why}")


def _listed(body: bytes, ticker: str, cik: int) -> list[Filing]:
    recent = json.loads(body)["filings"]["recent"]
    columns = (recent[name] for name in ("accessionNumber", "form", "filingDate", "primaryDocument"))
    filings = [
        # A Form 4 is listed under a stylesheet's folder. Without the folder it is the XML itself.
        Filing(ticker, cik, accession, form.upper(), date.fromisoformat(filed), path.rpartition("/")[2])
        for accession, form, filed, path in zip(*columns, strict=True)
    ]
    sound = [f for f in filings if _ACCESSION.fullmatch(f.accession) and re.fullmatch(_FILE, f.document)]
    return sorted(sound, key=lambda filing: filing.filed, reverse=True)
