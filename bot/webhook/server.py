"""`POST /tradingview`. It answers at once, since TradingView gives up after three seconds."""

import asyncio
import hmac
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from aiohttp import web

from bot.desk.desk import Desk
from bot.desk.entries.alerts import Alert
from bot.webhook.message import alert_from, fields_of
from market.errors import UserError
from market.runtime.rate_limit import RateLimit

log = logging.getLogger(__name__)

MOST_BYTES = 4096
PER_MINUTE = 30
MINUTE = timedelta(minutes=1)
_READ_SECONDS = 3


class Webhook:
    def __init__(self, desk: Desk, secret: str) -> None:
        self._desk, self._secret = desk, secret.encode()
        # Counted apart, so that a stranger's flood cannot crowd out the owner's alerts.
        self._admitted = RateLimit(desk.clock, PER_MINUTE, MINUTE)
        self._refused = RateLimit(desk.clock, PER_MINUTE, MINUTE)
        self._seen: dict[Alert, datetime] = {}
        self._complained: datetime | None = None
        self.working: set[asyncio.Task[None]] = set()

    async def handle(self, request: web.Request) -> web.Response:
        try:
            body = await asyncio.wait_for(_start_of(request), _READ_SECONDS)
        except TimeoutError:
            return web.Response(status=408, text="The body did not arrive.")
        if len(body) > MOST_BYTES:
            return await self._refuse(body, 413, f"It is longer than {MOST_BYTES:,} bytes.")
        try:
            fields = fields_of(body)
        except UserError as error:
            return await self._refuse(body, 400, str(error))
        if not isinstance(secret := fields.get("secret"), str):
            return await self._refuse(body, 400, 'It needs a "secret", in quotes.')
        if not hmac.compare_digest(secret.encode(errors="surrogatepass"), self._secret):
            return await self._refuse(body, 403, "Wrong secret.")
        if not self._admitted.admits():
            return web.Response(status=429, text=f"At most {PER_MINUTE} alerts a minute.")
        try:
            alert = await alert_from(self._desk.alerts, self._desk.feed, fields)
        except UserError as error:
            await self._complain(str(error))
            return web.Response(status=400, text=str(error))

        now = self._desk.clock.now()
        self._seen = {seen: at for seen, at in self._seen.items() if now - at < MINUTE}
        if alert in self._seen:
            return web.Response(text="Duplicate.")
        self._seen[alert] = now
        self.working.add(task := asyncio.create_task(self._work(alert)))
        task.add_done_callback(self.working.discard)
        return web.Response(text="Accepted.")

    async def _work(self, alert: Alert) -> None:
        try:
            await self._desk.alerts.act_on(alert)
        except Exception:
            log.exception("an alert for %s failed", alert.pair)

    async def _complain(self, fault: str) -> None:
        """TradingView does not show our answer, so the owner hears of a faulty alert here, hourly at most."""
        now = self._desk.clock.now()
        if self._complained is None or now - self._complained >= timedelta(hours=1):
            self._complained = now
            await self._desk.alerts.tell_unreadable(fault)

    async def _refuse(self, body: bytes, status: int, text: str) -> web.Response:
        """A body that holds the secret anywhere is the owner's. The answer does not give that away."""
        size = len(self._secret)
        if any(hmac.compare_digest(body[at : at + size], self._secret) for at in range(len(body))):
            await self._complain(text)
        if not self._refused.admits():
            return web.Response(status=429, text="Too many requests.")
        log.warning("refused a webhook request: %s", text)
        return web.Response(status=status, text=text)


async def _start_of(request: web.Request) -> bytes:
    """The body, up to one byte past the limit."""
    try:
        return await request.content.readexactly(MOST_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial


@asynccontextmanager
async def listening(desk: Desk) -> AsyncIterator[None]:
    """Does nothing unless a port is set."""
    settings = desk.config.settings
    if settings.webhook_port is None:
        yield
        return
    assert settings.webhook_secret  # the settings insist on it
    hook, app = Webhook(desk, settings.webhook_secret.get_secret_value()), web.Application()
    app.router.add_post("/tradingview", hook.handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.webhook_host, settings.webhook_port).start()
        except OSError as error:
            address = f"{settings.webhook_host}:{settings.webhook_port}"
            fault = f"cannot listen on {address}: {error.strerror}"
            raise UserError(f"VETODESK_WEBHOOK_PORT: {fault}.") from error
        yield
    finally:
        await runner.cleanup()
        for task in hook.working:
            task.cancel()
        await asyncio.gather(*hook.working, return_exceptions=True)
