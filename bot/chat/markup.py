"""Turns a reply's lines into Telegram's HTML, within its limits."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from bot.chat.replies import Bold, Link, Mono
from market.secrecy import redact

TEXT_LIMIT, CAPTION_LIMIT = 4096, 1024
_MOST_STYLED = 90  # Telegram allows 100 entities, and commands count too
_LINK = re.compile(r"(?<=\w)\.(?=[^\W\d_]{2})|:(?=//)|(?<=\d)\.(?=\d{1,3}\.\d{1,3}\.\d)")


def parts(lines: Sequence[str], first_limit: int = TEXT_LIMIT) -> list[list[str]]:
    """Safe lines, grouped into messages. Splitting comes before markup, so no tag is ever cut."""
    messages: list[list[str]] = [[]]
    used = styled = 0
    for line in _safe(lines):
        limit = first_limit if len(messages) == 1 else TEXT_LIMIT
        if used + _length(line) > limit or styled >= _MOST_STYLED:
            messages.append([])
            used = styled = 0
        messages[-1].append(line)
        used += _length(line) + 1
        styled += isinstance(line, Bold | Mono | Link) or "/" in line
    return [messages[0], *(message for message in messages[1:] if "".join(message).strip())]


def html(lines: Sequence[str]) -> str:
    return "\n".join(_tagged(line) if line else "" for line in lines)


def _tagged(line: str) -> str:
    text = escape(line, quote=False)
    if isinstance(line, Link):
        return f'<a href="{escape(redact(line.url))}">{text}</a>'
    return {Bold: "<b>{}</b>", Mono: "<code>{}</code>"}.get(type(line), "{}").format(text)


def _restyled(line: str, text: str) -> str:
    if isinstance(line, Link):
        return Link(text, line.url)
    return type(line)(text) if isinstance(line, Bold | Mono) else text


def _safe(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        text = redact(line)
        if not isinstance(line, Mono):  # Telegram makes a link of any address outside code
            text = _LINK.sub(r"[\g<0>]", text)
        while _length(text) > TEXT_LIMIT:
            half = TEXT_LIMIT // 2
            cut = text.rfind(" ", half // 2, half) + 1 or half
            yield _restyled(line, text[:cut])
            text = text[cut:]
        yield _restyled(line, text)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2  # Telegram counts most emoji as two
