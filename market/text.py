"""How numbers, durations and outside text are written for people and models."""

import re
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal

from market.currencies import decimals
from market.runtime.secrets import redact

_COMMAND = re.compile(r"(?<![\w/])[/@](?=[A-Za-z])")


def plain(value: Decimal) -> str:
    """Every digit, never an exponent: 0.00000788 and 58000."""
    return f"{value.normalize():f}"


def rounded(value: float | Decimal, digits: int = 5) -> str:
    """A measurement to a few significant digits. Whole units are never rounded away."""
    return plain(Decimal(f"{value:.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"))


def money(value: Decimal, currency: str, *, signed: bool = False) -> str:
    """To the currency's precision, without its name: 1,234.50 in USDT and 0.000088 in BTC."""
    text = f"{value or abs(value):{'+' if signed else ''},.{decimals(currency)}f}"
    return re.sub(r"(\.\d\d+?)0+$", r"\1", text)


def dollars(value: Decimal) -> str:
    """A model bill, where fractions of a cent matter."""
    return f"${value:.4f}" if 0 < value < Decimal("0.1") else f"${value:.2f}"


def duration(span: timedelta) -> str:
    seconds = max(0, round(span.total_seconds()))
    if seconds < 90:
        return f"{seconds} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    if seconds < 48 * 3600:
        return f"{round(seconds / 3600)} h"
    return f"{round(seconds / 86400)} days"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number:,} {noun}s"


def first_few(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def sanitize(text: str, limit: int) -> str:
    """Text that we did not write: one short printable line with no secret, command or mention."""
    if not text:
        return ""
    words = " ".join(redact(text)[: limit * 4].split())
    line = _COMMAND.sub("", "".join(filter(str.isprintable, words)))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
