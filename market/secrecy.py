"""Keeps keys and tokens out of everything that is logged, stored, prompted or sent."""

import json
import re
from urllib.parse import quote, unquote

_secrets: list[str] = []
_SHORTEST = 6  # Shorter values are placeholders, and replacing them would garble ordinary words.
# What is made or fetched for each request, and so is known only by its label or its shape.
_PASSING = re.compile(
    r"(?i:\b(signature=|sign=|x-amz-security-token[\"':= ]{1,4}))[\w%+/=-]+|\bA[KS]IA[A-Z0-9]{16}\b"
)


def conceal(secret: str) -> None:
    """Also as it is spelt in an address or in JSON, which is how libraries and services repeat it."""
    escaped = json.dumps(secret)[1:-1]
    spellings = {
        secret,
        unquote(secret),
        quote(secret, safe="", errors="replace"),
        escaped,
        escaped.replace("/", "\\/"),
    }
    if len(secret) >= _SHORTEST:
        _secrets[:] = sorted(
            {*_secrets, *(s for s in spellings if len(s) >= _SHORTEST)}, key=len, reverse=True
        )


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "[secret]")
    return _PASSING.sub(r"\1[secret]", text)
