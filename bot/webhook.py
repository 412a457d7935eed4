"""`POST /tradingview`. It answers at once, since TradingView gives up after three seconds."""

import asyncio
import hmac
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from typing import Annotated, Literal

from aiohttp import web
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from agents.answers import Price
from bot.desk.alerts import Alert, act_on, pair_for
from bot.desk.desk import Desk
from market.errors import Mistake
from market.pairs import Side
from market.text import outside
from trading.notices import Notice, Urgency

log = logging.getLogger(__name__)

MOST_BYTES = 4096
PER_MINUTE = 30
MINUTE = timedelta(minutes=1)
_READ_SECONDS = 3
_SIDES = {"buy": Side.LONG, "long": Side.LONG, "sell": Side.SHORT, "short": Side.SHORT, "flat": None}

# TradingView fills a placeholder that has no value with one of these.
_Level = Annotated[
    Price | None, BeforeValidator(lambda given: None if given in ("", "null", "NaN") else given)
]


class _Signed(BaseModel):
    secret: str


class _Body(BaseModel):
    pair: str = Field(max_length=60)
    side: Annotated[
        Literal["buy", "sell", "long", "short", "flat"], BeforeValidator(lambda side: str(side).lower())
    ]
    stop: _Level = None
    target: _Level = None


class Webhook:
    def __init__(self, desk: Desk, secret: str) -> None:
        self._desk, self._secret = desk, secret.encode()
        # Counted apart, so that a stranger's flood cannot crowd out the owner's alerts.
        self._admitted: deque[datetime] = deque()
        self._refused: deque[datetime] = deque()
        self._seen: dict[Alert, datetime] = {}
        self._complained: datetime | None = None
        self.working: set[asyncio.Task[None]] = set()

    async def handle(self, request: web.Request) -> web.Response:
        try:
            body = await asyncio.wait_for(request.read(), _READ_SECONDS)
            signed = hmac.compare_digest(_Signed.model_validate_json(body).secret.encode(), self._secret)
        except TimeoutError:
            return web.Response(status=408, text="The body did not arrive.")
        except ValidationError:
            return self._refuse(400, 'Send JSON: {"secret": ..., "pair": ..., "side": ...}')
        if not signed:
            return self._refuse(403, "Wrong secret.")
        if not self._within_rate(self._admitted):
            return web.Response(status=429, text=f"At most {PER_MINUTE} alerts a minute.")
        try:
            alert = self._alert(body)
        except Mistake as mistake:
            await self._complain(str(mistake))
            return web.Response(status=400, text=str(mistake))

        now = self._desk.clock.now()
        self._seen = {seen: at for seen, at in self._seen.items() if now - at < MINUTE}
        if alert in self._seen:
            return web.Response(text="Duplicate.")
        self._seen[alert] = now
        self.working.add(task := asyncio.create_task(self._work(alert)))
        task.add_done_callback(self.working.discard)
        return web.Response(text="Accepted.")

    def _alert(self, body: bytes) -> Alert:
        try:
            said = _Body.model_validate_json(body)
        except ValidationError as error:
            fault = error.errors()[0]
            raise Mistake(f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}.") from None
        if (pair := pair_for(self._desk, said.pair)) is None:
            raise Mistake(f"{outside(said.pair, 30)} is not on the desk.")
        return Alert(pair, _SIDES[said.side], said.stop, said.target)

    async def _work(self, alert: Alert) -> None:
        try:
            await act_on(self._desk, alert)
        except Exception:
            log.exception("an alert for %s failed", alert.pair)

    async def _complain(self, fault: str) -> None:
        """TradingView does not show our answer, so the owner hears of a faulty alert here, hourly at most."""
        now = self._desk.clock.now()
        if self._complained is None or now - self._complained >= timedelta(hours=1):
            self._complained = now
            text = f"📡 A TradingView alert could not be read\n{fault}"
            await self._desk.store.outbox.post(Notice("alert", text, urgency=Urgency.SILENT))

    def _refuse(self, status: int, text: str) -> web.Response:
        if not self._within_rate(self._refused):
            return web.Response(status=429, text="Too many requests.")
        log.warning("refused a webhook request: %s", text)
        return web.Response(status=status, text=text)

    def _within_rate(self, times: deque[datetime]) -> bool:
        now = self._desk.clock.now()
        while times and now - times[0] >= MINUTE:
            times.popleft()
        if len(times) >= PER_MINUTE:
            return False
        times.append(now)
        return True


@asynccontextmanager
async def listening(desk: Desk) -> AsyncIterator[None]:
    """Does nothing unless a port is set."""
    settings = desk.settings
    if settings.webhook_port is None:
        yield
        return
    assert settings.webhook_secret  # the settings insist on it
    hook, app = (
        Webhook(desk, settings.webhook_secret.get_secret_value()),
        web.Application(client_max_size=MOST_BYTES),
    )
    app.router.add_post("/tradingview", hook.handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.webhook_host, settings.webhook_port).start()
        except OSError as error:
            address = f"{settings.webhook_host}:{settings.webhook_port}"
            raise Mistake(f"VETODESK_WEBHOOK_PORT: cannot listen on {address}: {error.strerror}.") from error
        yield
    finally:
        await runner.cleanup()
        for task in hook.working:
            task.cancel()
        await asyncio.gather(*hook.working, return_exceptions=True)
