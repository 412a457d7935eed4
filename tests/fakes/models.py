"""The OpenAI and Anthropic APIs, answered by agents that agree unless a test scripts them."""

import asyncio
import json
import re
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.server import Server

KEY = "sk-fake-model-key"
TALK = "Talk"


@dataclass
class Use:
    """A call of a tool. `arguments` may be a string, which is sent as it is."""

    name: str
    arguments: dict | str


def use(tool, /, **arguments):
    return Use(tool, arguments)


@dataclass
class Asked:
    """`kind` is the title of the answer's schema, such as Observation, or else Talk, which has tools."""

    kind: str
    instructions: str
    prompt: str
    schema: dict
    image: bool
    body: dict
    headers: dict
    path: str

    @property
    def tokens(self):
        later = self.body["messages"][2 if self.openai else 1 :]
        extras = json.dumps([self.body["tools"], later], ensure_ascii=False) if self.kind == TALK else ""
        return len(self.instructions + self.prompt + json.dumps(self.schema) + extras) // 4

    @property
    def openai(self):
        return self.path.endswith("/chat/completions")

    @property
    def words(self):
        return self.prompt.rpartition("The owner says: ")[2]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body["tools"]]

    @property
    def results(self):
        """What the tools have said so far."""
        messages = self.body["messages"]
        blocks = [block for message in messages for block in _blocks(message)]
        return [message["content"] for message in messages if message["role"] == "tool"] + [
            block["content"] for block in blocks if block["type"] == "tool_result"
        ]

    @property
    def pair(self):
        return self.prompt.split()[0]


def _observation(asked):
    return {
        "pair": asked.pair,
        "setup": "pullback",
        "trend": "up",
        "trend_strength": "moderate",
        "readings": ["RSI has reset", "ADX is rising"],
        "explanation": "Price held the average and closed back above it, with room to the next level.",
        "reason_for": "It held the average in a daily uptrend",
        "reason_against": "The last high is close by",
        "recommendation": "SHORT" if "Candidate: short" in asked.prompt else "LONG",
        "confidence": 0.7,
    }


def _strategy(asked):
    price, atr = map(float, re.search(r"Price ([\d.]+), ATR ([\d.]+),", asked.prompt).groups())
    given = re.search(r"(long|short) \(\w+\) at [\d.]+, stop ([\d.]+), target ([\d.]*\d)", asked.prompt)
    bias, stop, target = given.groups() if given else ("long", price - 2.5 * atr, price + 7.5 * atr)
    return {
        "pair": asked.pair,
        "explanation": "The stop sits beyond the last swing, and the target is within the trend's reach.",
        "bias": bias,
        "entry_low": price - atr / 2,
        "entry_high": price + atr / 2,
        "stop": float(stop),
        "target": float(target),
    }


def _decision(asked):
    action = "OPEN_SHORT" if "Plan: short" in asked.prompt else "OPEN_LONG"
    return {
        "explanation": "Trend and trigger agree, and the reward covers the risk.",
        "action": action,
        "confidence": 0.8,
    }


def _review(asked):
    trades = [int(key) for key in re.findall(r"^Trade (\d+):", asked.prompt, re.M)]
    lesson = {"lesson": "Skip pullbacks when volume is thin.", "kind": "entry", "trades": trades}
    scope = {"advice": "avoid", "coin": "any", "setup": "pullback", "regime": "any"}
    return {
        "lessons": [lesson | scope | {"reading": "volume_ratio", "comparison": "below", "threshold": 0.8}]
    }


# What a capable model would call for each of these sentences.
SENTENCES = {
    "How is my SOL doing?": None,
    "what did I lose on breakouts this month?": use("results", since="2027-01-01", setup="breakout"),
    "ping me if ETH loses 3k": use("offer_alert", pair="ETH", when="below", level="3k"),
    "get out of half of it": use("offer_close", position="SOL", percent=50),
    "buy some SOL with a stop at 95": use("offer_trade", pair="SOL", side="long", stop="95"),
}


def _talk(asked):
    if asked.results:
        return asked.results[-1].splitlines()[-1]
    held = re.search(r"^#\d+ .*", asked.prompt, re.M)
    return SENTENCES.get(asked.words) or (held[0] if held else "Nothing is open.")


USUAL = {
    "Observation": _observation,
    "Strategy": _strategy,
    "Assessment": lambda asked: {
        "explanation": "The stop is outside normal noise and the book has room.",
        "warnings": ["Volume is below average"],
        "risk_level": "medium",
        "verdict": "approve",
        "size_factor": 1,
    },
    "Clearance": lambda asked: {"explanation": "Nothing is due.", "bars": []},
    "Objection": lambda asked: {"objection": "The last rally came on falling volume."},
    "Decision": _decision,
    "Verdict": lambda asked: {
        "explanation": "Price is above the last swing low, and the daily trend has not turned.",
        "reason": "The trend that it was bought for is intact",
        "action": "keep",
    },
    "Sentiment": lambda asked: {"explanation": "Funds keep buying.", "behind": [1], "score": 0.4},
    "Note": lambda asked: {"comment": "A quiet day.", "catalysts": ["No releases"], "exits": []},
    "FilingReport": lambda asked: {
        "summary": "Results were steady.",
        "key_points": ["Revenue held up."],
        "risk_flags": [],
        "highlights": [],
        "sentiment": 0.1,
    },
    "Readiness": lambda asked: {"ready": True},
    "Review": _review,
    TALK: _talk,
}


class FakeModels(Server):
    """`usual` maps a kind of answer to the function that gives it; a test may add to it."""

    def __init__(self):
        self.asked, self.violations = [], []
        self.usual = dict(USUAL)
        self.latency = 0.0
        self.output_tokens = 300
        self.most_at_once = self._busy = 0
        self._scripts, self._signed = {}, {}

    def script(self, kind, *replies):
        """The next replies; the last one repeats.

        A dict changes the usual answer's fields, a string is the whole text, a `web.Response` is sent as
        it is, and a function of the question, plain or async, gives any of those. Talk may also be answered
        with a `Use`, or a list of them and of strings.
        """
        self._scripts[kind] = list(replies)

    def of(self, kind):
        return [asked for asked in self.asked if asked.kind == kind]

    async def handle(self, request):
        body = await request.json()
        openai = request.path.endswith("/chat/completions")
        blocks = _blocks(body["messages"][1 if openai else 0])
        system = body["messages"][0]["content"] if openai else body["system"]
        instructions, _, in_words = system.partition("\nAnswer with one JSON object of this schema: ")
        shape = body.get("response_format", {}).get("json_schema") or body.get("output_config", {}).get(
            "format"
        )
        schema = shape["schema"] if shape else {} if "tools" in body else json.loads(in_words)
        asked = Asked(
            kind=schema.get("title", TALK),
            instructions=instructions,
            prompt="".join(block.get("text", "") for block in blocks),
            schema=schema,
            image=any(block["type"].startswith("image") for block in blocks),
            body=body,
            headers=dict(request.headers),
            path=request.path,
        )
        self.asked.append(asked)
        if asked.kind == TALK and (fault := next(self._tool_faults(asked), None)):
            self.violations.append(fault)
            return web.json_response(
                {"error": {"type": "invalid_request_error", "message": fault}}, status=400
            )
        if schema and not _is_strict(schema):
            self.violations.append(f"{asked.kind} is not a strict schema")
        self._busy += 1
        self.most_at_once = max(self.most_at_once, self._busy)
        try:
            await asyncio.sleep(self.latency)
            return await self._answer(asked)
        finally:
            self._busy -= 1

    async def _answer(self, asked):
        script = self._scripts.get(asked.kind, [{}])
        reply = script.pop(0) if len(script) > 1 else script[0]
        if callable(reply):
            reply = reply(asked)
            reply = await reply if asyncio.iscoroutine(reply) else reply
        if isinstance(reply, web.Response):
            return web.Response(status=reply.status, body=reply.body, headers=reply.headers)
        if asked.kind == TALK:
            reply = self.usual[TALK](asked) if reply == {} else reply
            return self.talk(asked, reply if isinstance(reply, list) else [reply])
        return self.reply(
            asked, reply if isinstance(reply, str) else json.dumps(self.usual[asked.kind](asked) | reply)
        )

    def talk(self, asked, parts, stop=None):
        """Calls come with signed thinking, as Anthropic's and Gemini's do."""
        text = "".join(part for part in parts if isinstance(part, str))
        uses = {f"call_{len(self.asked)}_{n}": part for n, part in enumerate(parts) if isinstance(part, Use)}
        if not uses:
            return self.reply(asked, text, stop)
        signature = f"signed-{len(self.asked)}"
        self._signed |= dict.fromkeys(uses, signature)
        if not asked.openai:
            content = [
                {"type": "thinking", "thinking": "", "signature": signature},
                {"type": "text", "text": text},
            ]
            content += [
                {"type": "tool_use", "id": key, "name": u.name, "input": u.arguments}
                for key, u in uses.items()
            ]
            return self.reply(asked, text, stop or "tool_use", content=content)
        calls = [
            {
                "id": key,
                "type": "function",
                "function": {
                    "name": each.name,
                    "arguments": each.arguments
                    if isinstance(each.arguments, str)
                    else json.dumps(each.arguments),
                },
                "extra_content": {"google": {"thought_signature": signature}},
            }
            for key, each in uses.items()
        ]
        message = {"role": "assistant", "content": text or None, "tool_calls": calls}
        return self.reply(
            asked, text, choices=[{"index": 0, "message": message, "finish_reason": stop or "tool_calls"}]
        )

    def _tool_faults(self, asked):
        """What the services answer with status 400."""
        body, owed = asked.body, []
        for tool in body["tools"]:
            spec = tool["function"] if asked.openai else tool
            schema = spec["parameters" if asked.openai else "input_schema"]
            if not (
                re.fullmatch(r"[\w-]{1,64}", spec["name"])
                and schema["type"] == "object"
                and _is_typed(schema)
            ):
                yield f"{spec['name']} is not a valid tool"
        if re.match(r"gpt-(5\.[4-9]|6)", body.get("model", "")) and body.get("reasoning_effort") != "none":
            yield "Function tools with reasoning_effort are not supported"
        if body.get("tool_choice") not in (None, "none" if asked.openai else {"type": "none"}):
            yield "tool_choice is not in this service's form"
        for message in body["messages"]:
            blocks, role = _blocks(message), message["role"]
            calls = message.get("tool_calls") or [block for block in blocks if block["type"] == "tool_use"]
            answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            if role not in ("user", "assistant", *("system", "tool") * asked.openai):
                yield f"{role} is not a role"
            if not (blocks or calls) or any(not block.get("text", "-").strip() for block in blocks):
                yield "content must not be empty"
            if role == "tool" and message["tool_call_id"] in owed:
                owed.remove(message["tool_call_id"])
                continue
            if role == "tool" or sorted(answers) != sorted(owed):
                yield "each call needs one result, straight after it"
            owed = [call["id"] for call in calls]
            if any(
                f'"{self._signed[key]}"' not in json.dumps(message) for key in owed if key in self._signed
            ):
                yield "the thinking must come back with its signature"
        if owed or body["messages"][-1]["role"] == "assistant":
            yield "the last message must be the user's, or a result"

    def reply(self, asked, text, stop=None, **changes):
        """A whole response. `changes` replace its top-level fields."""
        used, made = asked.tokens + 1400 * asked.image, self.output_tokens
        reply = {"id": "1", "model": asked.body.get("model", "")}
        if asked.openai:
            message = {"role": "assistant", "content": text}
            reply["choices"] = [{"index": 0, "message": message, "finish_reason": stop or "stop"}]
            reply["usage"] = {"prompt_tokens": used, "completion_tokens": made, "total_tokens": used + made}
        else:
            reply |= {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}]}
            reply |= {
                "stop_reason": stop or "end_turn",
                "usage": {"input_tokens": used, "output_tokens": made},
            }
        return web.json_response(reply | changes)


def _blocks(message):
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _is_typed(node):
    inner = [*node.get("properties", {}).values(), *([node.get("items", {})] * (node.get("type") == "array"))]
    return "type" in node and all(map(_is_typed, inner))


def _is_strict(node):
    if node.get("type") == "object":
        fields = node.get("properties", {})
        closed = node.get("additionalProperties") is False and set(node.get("required", ())) == set(fields)
        return closed and all(map(_is_strict, fields.values()))
    return _is_strict(node["items"]) if "items" in node else "type" in node
