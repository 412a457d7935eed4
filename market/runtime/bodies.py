"""Reads the body of an HTTP reply, up to a limit."""

import zlib
from collections.abc import AsyncIterable
from contextlib import suppress
from io import BytesIO
from typing import Any

from market.errors import Unavailable

ACCEPTED = {"Accept-Encoding": "gzip"}
_LARGEST_ERROR = 64_000


class TooLarge(Unavailable):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"it is larger than {max_bytes / 1e6:.2g} MB")


async def read_body(chunks: AsyncIterable[bytes], max_bytes: int) -> bytes:
    body = BytesIO()  # joining the chunks of a large one at the end would hold up orders
    async for chunk in chunks:
        if body.tell() + len(chunk) > max_bytes:
            raise TooLarge(max_bytes)
        body.write(chunk)
    return body.getvalue()


async def take_body(response: Any, max_bytes: int) -> bytes:
    """For a response hook of httpx or httpx2, which would read and unpack a body of any size.

    It consumes the response's stream, so the hook must give it a new one. An error page that is too long
    comes back empty, as its status still says what went wrong.
    """
    try:
        if response.is_success:
            return await _unpacked(response, max_bytes)
        with suppress(TooLarge):
            return await _unpacked(response, _LARGEST_ERROR)
        return b""
    finally:
        await response.stream.aclose()


async def _unpacked(response: Any, max_bytes: int) -> bytes:
    encoding = response.headers.pop("Content-Encoding", "").lower()
    body = await read_body(response.stream, max_bytes)
    if encoding in ("gzip", "deflate"):
        with suppress(zlib.error):  # then the client finds that it is not a reply
            body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, max_bytes + 1)
    if len(body) > max_bytes:
        raise TooLarge(max_bytes)
    return body
