"""Turns a reply's lines into Telegram's HTML, within its limits."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from bot.chat.replies import Bold, Link, Mono, Timed
from market.runtime.secrets import redact

TEXT_LIMIT, CAPTION_LIMIT = 4096, 1024
_MOST_STYLED = 90  # Telegram allows 100 entities, and commands count too
_ADDRESS = re.compile(r"(?<=\w)\.(?=[^\W\d_]{2})|:(?=//)|(?<=\d)\.(?=\d{1,3}\.\d{1,3}\.\d)")
_UNSENDABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def parts(lines: Sequence[str], first_limit: int = TEXT_LIMIT) -> list[list[str]]:
    """Safe lines, grouped into messages. Splitting comes before markup, so no tag is ever cut."""
    messages: list[list[str]] = [[]]
    used = styled = 0
    for line in _safe(lines):
        limit = first_limit if len(messages) == 1 else TEXT_LIMIT
        length = _length(_unlinked(line) if isinstance(line, Mono) else line)  # as it would be unstyled
        if used + length > limit or styled >= _MOST_STYLED:
            messages.append([])
            used = styled = 0
        messages[-1].append(line)
        used += length + 1
        styled += isinstance(line, Bold | Mono | Link | Timed) + ("/" in line)
    written = [message for message in messages[1:] if "".join(message).strip()]
    if first_limit == TEXT_LIMIT and not "".join(messages[0]).strip():  # only a caption may be blank
        return written or [["…"]]
    return [messages[0], *written]


def html(lines: Sequence[str]) -> str:
    return "\n".join(_tagged(line) if line else "" for line in lines)


def unstyled(lines: Sequence[str]) -> str:
    return _unlinked("\n".join(lines))


def _tagged(line: str) -> str:
    text = escape(line, quote=False)
    if isinstance(line, Link):
        return f'<a href="{escape(redact(line.url))}">{text}</a>'
    if isinstance(line, Timed):
        before, form = text.removesuffix(line.shown), "r" if line.age else "wdt"
        return f'{before}<tg-time unix="{int(line.at.timestamp())}" format="{form}">{line.shown}</tg-time>'
    if isinstance(line, Bold):
        return f"<b>{text}</b>"
    return f"<code>{text}</code>" if isinstance(line, Mono) else text


def _safe(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        text = redact(_UNSENDABLE.sub("", line))
        if not isinstance(line, Mono):  # Telegram makes a link of any address outside code
            text = _unlinked(text)
        for piece in _pieces(text):
            if isinstance(line, Link):
                yield Link(piece, line.url)
            elif isinstance(line, Timed) and piece.endswith(line.shown):
                yield Timed(piece.removesuffix(line.shown), line.at, line.shown, age=line.age)
            else:
                yield type(line)(piece) if isinstance(line, Bold | Mono) else piece


def _pieces(text: str) -> Iterator[str]:
    """A line too long for one message, cut between words where it has any."""
    start, most = 0, TEXT_LIMIT // 2  # characters, which may each count as two
    while len(text) - start > most:
        cut = text.rfind(" ", start + most // 2, start + most) + 1 or start + most
        yield text[start:cut]
        start = cut
    yield text[start:]


def _unlinked(text: str) -> str:
    return _ADDRESS.sub(r"[\g<0>]", text)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2  # Telegram counts most emoji as two
