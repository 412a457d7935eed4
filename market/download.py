"""One bounded download from a public feed."""

from collections.abc import Mapping

from market.errors import Unavailable

_WHO = {"User-Agent": "vetodesk"}  # feeds often turn away a library's default name


class BadStatus(Unavailable):
    def __init__(self, status: int) -> None:
        super().__init__(f"it answered with status {status}")
        self.status = status


async def download(
    url: str, *, max_bytes: int = 2_000_000, seconds: float = 10, headers: Mapping[str, str] | None = None
) -> bytes:
    import aiohttp  # here, as the backtest wants only the calendar's dates

    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=seconds), headers=_WHO) as session,
            session.get(url, headers=headers) as response,
        ):
            if response.status != 200:
                raise BadStatus(response.status)
            body = bytearray()
            async for chunk in response.content.iter_chunked(1 << 16):
                body += chunk
                if len(body) > max_bytes:
                    raise Unavailable(f"it is larger than {max_bytes / 1e6:g} MB")
            return bytes(body)
    except TimeoutError as error:
        raise Unavailable(f"it did not answer within {seconds:g} s") from error
    except aiohttp.ClientError as error:
        raise Unavailable("it cannot be reached") from error
