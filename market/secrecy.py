"""Keeps keys and tokens out of everything that is logged, stored, prompted or sent."""

import re

_secrets: list[str] = []
_SHORTEST = 6  # Shorter values are placeholders, and replacing them would garble ordinary words.
_SIGNATURE = re.compile(r"(?i)\b(signature|sign)=[\w%+/=-]+")


def conceal(secret: str) -> None:
    if len(secret) >= _SHORTEST and secret not in _secrets:
        _secrets.append(secret)
        _secrets.sort(key=len, reverse=True)


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "[secret]")
    return _SIGNATURE.sub(r"\1=[secret]", text)
