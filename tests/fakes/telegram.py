"""Telegram's Bot API, as strict as the real one about markup, lengths and edits."""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from xml.etree import ElementTree

from aiohttp import web

from tests.fakes.server import Server, until
from tests.shared import SHARED

TOKEN = "123456:FAKE-telegram-token"
OWNER, STRANGER = 111, 222
BOT = {"id": 123456, "is_bot": True, "first_name": "Desk", "username": "desk_bot"}
_TAGS = {"b", "i", "u", "s", "a", "code", "pre", "blockquote", "tg-time"}
_SCALARS = {"Integer": int, "Float": (int, float), "Boolean": bool, "String": str, "InputFile": web.FileField}
_PROSE = {"text", "caption", "callback_query_id", "file_id"}


class Refusal(Exception):
    def __init__(self, description, status=400, **parameters):
        self.description, self.status, self.parameters = description, status, parameters


@dataclass
class Message:
    """What the bot sent, as the owner now sees it."""

    id: int
    chat: int
    fields: dict
    text: str = ""
    html: str = ""
    buttons: dict = field(default_factory=dict)
    styles: dict = field(default_factory=dict)
    photo: bytes | None = None
    document: tuple[str, bytes] | None = None
    arrived: float = field(default_factory=time.perf_counter)

    @property
    def silent(self):
        return bool(self.fields.get("disable_notification"))

    @property
    def replies_to(self):
        return self.fields.get("reply_parameters", {}).get("message_id")

    def data(self, label):
        found = [data for text, data in self.buttons.items() if label in text]
        assert found, f"no {label!r} among {list(self.buttons)} under {self.text!r}"
        return found[0]


class FakeTelegram(Server):
    """`faults` maps a method to the refusals that its next calls get. `violations` must stay empty."""

    def __init__(self, now=lambda: datetime.now(UTC)):
        self.now = now
        self.messages, self.calls, self.commands, self.violations = [], [], [], []
        self.answers, self.faults, self.files, self.pinned = {}, {}, {}, {}
        self.down = False
        self.privacy_mode, self.membership = True, {"status": "member"}
        self.floods = None  # set it to 0 to enforce the rate limits; it then counts the sends refused
        self.shut = {}  # chats in which every send meets this refusal
        self._sent_at = []
        self._updates, self._count = [], 0
        self._arrived = asyncio.Event()

    def type(self, text, *, user=OWNER, chat=None, kind="message", **fields):
        message = self._wire(9000 + self._count, chat or user) | {"from": _user(user), "text": text} | fields
        return self.push({kind: {name: value for name, value in message.items() if value is not None}})

    def upload(self, name, content, caption=None, *, size=None, **options):
        key = f"file{len(self.files)}"
        self.files[key] = content
        document = {
            "file_id": key,
            "file_unique_id": key,
            "file_name": name,
            "file_size": size or len(content),
        }
        return self.type(None, caption=caption, document=document, **options)

    def show(self, picture, caption=None, **options):
        """A photo. Telegram lists its sizes, the largest last."""
        key = f"file{len(self.files)}"
        self.files[key] = picture
        sizes = [
            {"file_id": name, "file_unique_id": name, "width": side, "height": side}
            for name, side in (("thumbnail", 90), (key, 1280))
        ]
        return self.type(None, caption=caption, photo=sizes, **options)

    def reply(self, message, text, **options):
        return self.type(text, chat=message.chat, reply_to_message=self._wire_message(message), **options)

    def press(self, message, label=None, *, user=OWNER, data=None):
        wire = self._wire_message(message)
        query = {"id": str(self._count + 1), "from": _user(user), "chat_instance": "1", "message": wire}
        return self.push({"callback_query": query | {"data": data or message.data(label)}})

    def push(self, update):
        self._count += 1
        self._updates.append(update | {"update_id": self._count})
        self._arrived.set()
        return self._count

    def wake(self):
        """Ends the open long poll, as its timeout would."""
        self._arrived.set()

    def called(self, method):
        return [fields for name, fields in self.calls if name == method]

    def find(self, words):
        return [message for message in self.messages if words in message.text]

    async def wait_for(self, words, seconds=30):
        return (await until(lambda: self.find(words), seconds))[-1]

    async def handle(self, request):
        if request.path.startswith(f"/file/bot{TOKEN}/"):
            return web.Response(body=self.files[request.path.rpartition("/")[2]])
        prefix, _, method = request.path.rpartition("/")
        fields = {name: _decoded(name, value) for name, value in (await request.post()).items()}
        try:
            if self.down:
                raise Refusal("Bad Gateway", 502)
            if prefix != f"/bot{TOKEN}":
                raise Refusal("Unauthorized", 401)
            self.calls.append((method, fields))
            if self.faults.get(method):
                raise self.faults[method].pop(0)
            if spec := _spec():
                self._require(
                    not (fault := _fault(spec, spec["methods"].get(method), fields)), f"{method}: {fault}"
                )
            return web.json_response({"ok": True, "result": await self._call(method, fields)})
        except Refusal as refusal:
            body = {"ok": False, "error_code": refusal.status, "description": refusal.description}
            extra = {"parameters": refusal.parameters} if refusal.parameters else {}
            return web.json_response(body | extra, status=refusal.status)

    async def _call(self, method, fields):
        match method:
            case "getMe":
                return BOT | {"can_read_all_group_messages": not self.privacy_mode}
            case "getChatMember":
                return {"user": BOT} | self.membership
            case "getUpdates":
                return await self._poll(fields)
            case "getFile":
                return {"file_id": fields["file_id"], "file_unique_id": "u", "file_path": fields["file_id"]}
            case "setMyCommands":
                for command in fields["commands"]:
                    named = re.fullmatch("[a-z0-9_]{1,32}", command["command"])
                    self._require(named and 0 < len(command["description"]) <= 256, "BOT_COMMAND_INVALID")
                self.commands = [command["command"] for command in fields["commands"]]
            case "answerCallbackQuery":
                self._require(len(fields.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
                self.answers[int(fields["callback_query_id"])] = fields.get("text", "")
            case "sendMessage" | "sendPhoto" | "sendDocument":
                return self._send(fields)
            case "editMessageText" | "editMessageCaption" | "editMessageMedia":
                return self._edit(method, fields)
            case "editMessageReplyMarkup":
                message = self.messages[fields["message_id"] - 1]
                self._write(message, fields | {"text": message.html, "parse_mode": "HTML"})
                return self._wire_message(message)
            case "pinChatMessage":
                self.pinned[fields["chat_id"]] = self.messages[fields["message_id"] - 1]
            case "deleteMessage":
                self.messages[fields["message_id"] - 1] = Message(0, fields["chat_id"], {})
            case _:
                self._require(
                    method in ("deleteWebhook", "sendChatAction", "unpinChatMessage"),
                    f"{method} is not faked",
                )
        return True

    async def _poll(self, fields):
        self._updates = [update for update in self._updates if update["update_id"] >= fields.get("offset", 0)]
        if not self._updates and fields.get("timeout"):
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), fields["timeout"])
        if self.down:
            raise Refusal("Bad Gateway", 502)
        return self._updates[: fields.get("limit", 100)]

    def _throttle(self, chat):
        """20 a minute in a group; one a second in private, where short bursts are let through."""
        most, span = (20, timedelta(minutes=1)) if chat < 0 else (10, timedelta(seconds=10))
        recent = [at for where, at in self._sent_at if where == chat and at > self.now() - span]
        if len(recent) >= most:
            self.floods += 1
            wait = max(1, int((recent[0] + span - self.now()).total_seconds()))
            raise Refusal(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
        self._sent_at.append((chat, self.now()))

    def _send(self, fields):
        if refusal := self.shut.get(fields["chat_id"]):
            raise refusal
        if self.floods is not None:
            self._throttle(fields["chat_id"])
        message = Message(len(self.messages) + 1, fields["chat_id"], fields)
        if "photo" in fields:
            message.photo = fields["photo"].file.read()
            self._require(message.photo.startswith(b"\x89PNG"), "IMAGE_PROCESS_FAILED")
        if "document" in fields:
            message.document = (fields["document"].filename, fields["document"].file.read())
        self._write(message, fields)
        self.messages.append(message)
        return self._wire_message(message)

    def _edit(self, method, fields):
        message = next(
            (m for m in self.messages if (m.id, m.chat) == (fields["message_id"], fields["chat_id"])), None
        )
        if message is None:
            raise Refusal("Bad Request: message to edit not found")
        if method == ("editMessageText" if message.photo or message.document else "editMessageCaption"):
            raise Refusal(
                f"Bad Request: there is no {'text' if message.photo else 'caption'} in the message to edit"
            )
        before = (message.html, message.buttons, message.photo)
        if media := fields.get("media"):
            message.photo = fields[media["media"].removeprefix("attach://")].file.read()
        self._write(message, fields | (media or {}))
        if before == (message.html, message.buttons, message.photo):
            raise Refusal("Bad Request: message is not modified")
        return self._wire_message(message)

    def _write(self, message, fields):
        html = text = fields.get("text", fields.get("caption", ""))
        if fields.get("parse_mode") == "HTML":
            try:
                tree = ElementTree.fromstring(f"<b>{html}</b>")
            except ElementTree.ParseError:
                tree = None
            sound = tree is not None and {node.tag for node in tree.iter()} <= _TAGS
            self._require(sound, "can't parse entities")
            self._require(len(list(tree.iter())) <= 101, "too many entities")
            for node in tree.iter("tg-time"):
                timed = node.get("unix", "").isdigit() and re.fullmatch(
                    "r|w?[dD]?[tT]?", node.get("format", "")
                )
                self._require(timed, "can't parse entities")
            text = "".join(tree.itertext())
        limit = 1024 if message.photo or message.document else 4096
        self._require(len(text.encode("utf-16-le")) // 2 <= limit, "message is too long")
        self._require(text.strip() or limit == 1024, "message text is empty")
        rows = fields.get("reply_markup", {}).get("inline_keyboard", [])
        self._require(all(len(row) <= 8 for row in rows) and sum(map(len, rows)) <= 100, "too many buttons")
        buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
        self._require(all(0 < len(data.encode()) <= 64 for data in buttons.values()), "BUTTON_DATA_INVALID")
        message.styles = {
            button["text"]: button["style"] for row in rows for button in row if "style" in button
        }
        self._require(
            set(message.styles.values()) <= {"success", "danger", "primary"}, "invalid button style"
        )
        message.html, message.text, message.buttons = html, text, buttons

    def _require(self, holds, description):
        if not holds:
            self.violations.append(description)
            raise Refusal(f"Bad Request: {description}")

    def _wire(self, message_id, chat):
        kind = "private" if chat > 0 else "supergroup"
        return {
            "message_id": message_id,
            "date": int(self.now().timestamp()),
            "chat": {"id": chat, "type": kind},
        }

    def _wire_message(self, message):
        wire = self._wire(message.id, message.chat) | {"from": BOT}
        if rows := [[{"text": text, "callback_data": data}] for text, data in message.buttons.items()]:
            wire |= {"reply_markup": {"inline_keyboard": rows}}
        if topic := message.fields.get("message_thread_id"):
            wire |= {"message_thread_id": topic, "is_topic_message": True}
        if message.photo:
            photo = {"file_id": "p", "file_unique_id": "p", "width": 1, "height": 1}
            return wire | {"photo": [photo], "caption": message.text}
        return wire | {"text": message.text}


def channel(posted, title="Alpha Calls", number=-1001):
    """The `forward_origin` of a channel's post."""
    chat = {"id": number, "type": "channel", "title": title}
    return {"type": "channel", "date": int(posted.timestamp()), "chat": chat, "message_id": 1}


def _user(user):
    return {"id": user, "is_bot": False, "first_name": "Sam"}


def _decoded(name, value):
    if isinstance(value, str) and name not in _PROSE:
        with suppress(ValueError):
            return json.loads(value)
    return value


@cache
def _spec():
    path = SHARED / "telegram/api.json"
    return json.loads(path.read_bytes()) if path.exists() else None


def _fault(spec, described, fields):
    """How these fields differ from the published description of a method or type."""
    if described is None:
        return "no such method"
    known = {field["name"]: field for field in described.get("fields", ())}
    for name, field_ in known.items():
        if field_["required"] and name not in fields:
            return f"{name} is missing"
    for name, value in fields.items():
        if name not in known:
            if not isinstance(value, web.FileField):  # an attachment has a name of its own
                return f"{name} is unknown"
        elif not any(_is(spec, kind, value) for kind in known[name]["types"]):
            return f"{name} is not {' or '.join(known[name]['types'])}"
    return None


def _is(spec, kind, value):
    if kind.startswith("Array of "):
        return isinstance(value, list) and all(
            _is(spec, kind.removeprefix("Array of "), item) for item in value
        )
    if kind in _SCALARS:
        return isinstance(value, _SCALARS[kind])
    if subtypes := spec["types"][kind].get("subtypes"):
        return any(_is(spec, subtype, value) for subtype in subtypes)
    return isinstance(value, dict) and not _fault(spec, spec["types"][kind], value)
