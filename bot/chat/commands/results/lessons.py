"""What the desk has learned, with the evidence."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bot.chat.paging import Page
from bot.chat.reading.arguments import id_typed
from bot.chat.replies import Bold, Command, Reply, Request, in_rows
from bot.desk.results.learning import Learning
from market.clock import Clock
from market.errors import UserError
from market.text import counted, sanitize
from trading.analytics.lessons import LONGEST, OWNERS, READINGS, Condition, Lesson, Remedy, Status
from trading.model.notices import Button

_HOW = "Add your own: /lessons add Avoid breakouts with ADX below 25"
_READ = "Each agent reads the few that fit best, pinned ones first."
_ICONS = {Status.CONFIRMED: "✅", Status.PROBATION: "🧪", Status.RETIRED: "🗑"}
_READINGS = {
    spelling: reading
    for reading, name in (
        *READINGS.items(),
        ("strength_vs_btc_pct", "strength vs BTC"),
        ("oi_change_pct", "OI change"),
    )
    for spelling in (reading, reading.replace("_", " "), name.lower())
}
_TRENDS = {
    "down": (True, 0),
    "up": (False, 0),
    "not up": (True, 1),
    "not down": (False, -1),
}  # of -1, 0 and 1
_CLAIM = re.compile(
    r"(?:(?P<avoid>avoid|skip)|prefer|favou?r"
    r"|(?P<widen>widen (?:the )?stops? on)|(?P<sooner>take profits? sooner on))"
    r" (?P<setup>breakout|pullback|trade)s?"
    rf"(?: (?:with|when) (?:btc(?: trend)?(?: is)? (?P<trend>{'|'.join(_TRENDS)})"
    rf"|(?P<reading>{'|'.join(_READINGS)})(?: is)?"
    r" (?P<comparison>below|under|<|above|over|>) ?(?P<threshold>[-+]?[0-9]+(?:\.[0-9]+)?)(?: ?%| atr)?))?"
    r"(?: in (?P<regime>trending|choppy|volatile) markets)?\.?"
)


async def lessons(clock: Clock, learning: Learning, request: Request) -> Reply:
    verb, _, rest = request.text.partition(" ")
    match verb.lower():
        case "" | "retired":
            return await _listing(learning, request, retired=bool(verb))
        case "add":
            return await _add(clock, learning, rest)
        case "pin" | "unpin" | "retire" as action if lesson_id := id_typed(rest):
            return Reply(list(_describe(await learning.change(lesson_id, action))))
        case "pin" | "unpin" | "retire":
            return await _listing(learning, replace(request, text=""), retired=False)
    raise UserError(f"Use /lessons, or follow it with add, pin, unpin, retire or retired.\n{_HOW}")


async def _listing(learning: Learning, request: Request, *, retired: bool) -> Reply:
    found = await learning.lessons(retired=retired)
    other = [[Button("In use", "lessons") if retired else Button("Retired ones", "lessons retired")]]
    if not found and retired:
        return Reply(["No lesson has been retired.", _HOW], other)
    if not found:
        empty = "No lessons yet. The Reviewer draws them from trades."
        return Reply([empty, _HOW], other if await learning.lessons(retired=True) else [])
    found.sort(key=lambda lesson: (not lesson.pinned, lesson.status is not Status.CONFIRMED))
    page = Page(request, len(found), size=5)
    lines: list[str] = [Bold("Retired lessons" if retired else "Lessons")]
    buttons = []
    for lesson in page.of(found):
        lines += ["", *_describe(lesson)]
        for verb in ["pin"] if retired else ["unpin" if lesson.pinned else "pin", "retire"]:
            buttons.append(Button(f"{verb.capitalize()} {lesson.id}", f"lessons {verb} {lesson.id}"))
    key = ["± is the 99% interval."] if any("±" in line for line in lines) else []
    return page.reply([*lines, "", *key, _READ, _HOW], in_rows(buttons, 4) + other)


def _describe(lesson: Lesson) -> Iterator[str]:
    yield Bold(f"{_ICONS[lesson.status]} Lesson {lesson.id} · {lesson.status}" + " · 📌" * lesson.pinned)
    yield lesson.text
    source = ", ".join(f"#{card}" for card in lesson.cites[-5:]) or "you"
    yield f"From {source}" + (f" · {lesson.kind}" if lesson.cites else "")
    if not lesson.testable:
        yield "Code cannot test this one."
        return
    how = f" with {lesson.remedy}" if lesson.remedy else ""
    yield f"Test: {lesson.condition} do {'worse' if lesson.claim < 0 else 'better'}{how}"
    evidence = lesson.evidence
    if evidence is None or evidence.margin is None:
        yield f"No evidence yet: {counted(evidence.count if evidence else 0, 'such trade')} since"
    else:
        gap = f"{evidence.mean:+.2f}R ±{evidence.margin:.2f}"
        against = "their own exits" if lesson.remedy else "the rest"
        yield f"Since: {gap} against {against}, over {counted(evidence.count, 'trade')}"


async def _add(clock: Clock, learning: Learning, typed: str) -> Reply:
    if not 0 < len(text := " ".join(typed.split())) <= LONGEST:
        raise UserError(f"A lesson is one sentence of at most {LONGEST} characters.\n{_HOW}")
    lesson = Lesson(sanitize(text, LONGEST), OWNERS, clock.now())
    if said := _CLAIM.fullmatch(text.lower()):
        condition = Condition(
            regime=said["regime"] or "",
            setup=said["setup"].removeprefix("trade"),
            reading=_READINGS.get(said["reading"], ""),
            below=said["comparison"] not in ("above", "over", ">"),
            threshold=float(said["threshold"] or 0),
        )
        if said["trend"]:
            below, threshold = _TRENDS[said["trend"]]
            condition = replace(condition, reading="btc_trend", below=below, threshold=threshold)
        remedy = Remedy.WIDER_STOP if said["widen"] else Remedy.EARLY_PROFIT if said["sooner"] else None
        lesson = replace(lesson, condition=condition, claim=-1 if said["avoid"] else 1, remedy=remedy)
    stored, new = await learning.learn(lesson)
    known = [] if new else ["The desk had this one already; it is now pinned.", ""]
    return Reply([*known, *_describe(await learning.change(stored.id, "pin"))])


COMMANDS = (Command("lessons", lessons, "What the desk has learned", "[add|pin|retire]"),)
