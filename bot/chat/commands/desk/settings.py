"""What is safe to change from a phone. Secrets, addresses, owners, capital and the mode are not listed."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import get_close_matches

from bot.chat.commands.desk.pairs import pairs
from bot.chat.replies import Bold, Command, Mono, Reply, Request, in_rows
from bot.desk.config import Config, tidy
from bot.desk.desk import Desk
from bot.settings.baseline import UNSET
from bot.settings.loading import setting_names
from bot.settings.schema import PREFIX
from market.errors import UserError
from market.text import sanitize
from trading.model.notices import Button

_SPOKEN = {"on_signal": "on a signal", "every_candle": "every candle"}


@dataclass(frozen=True)
class Dial:
    """`looser` is the direction that risks or spends more: a sign, or the one value that does."""

    name: str
    title: str
    meaning: str
    choices: str
    form: str = "{}"
    looser: int | str = 0

    def show(self, value: str) -> str:
        return "default" if value == UNSET else self.form.format(_SPOKEN.get(value, value))


# fmt: off
GROUPS = {
    "Risk": (
        Dial("risk_per_trade_pct", "Risk per trade", "Most that one stop may lose.", "0.5 1 1.5 2", "{}%", 1),
        Dial("max_open_risk_pct", "Open risk", "Most that all stops together may lose.", "2 4 6 8", "{}%", 1),
        Dial("max_correlated_risk_pct", "Correlated risk", "Most at stake in pairs that move together.",
             "2 3 4 6", "{}%", 1),
        Dial("max_positions", "Positions", "Each may use capital divided by this.", "1 2 3 5", looser=1),
        Dial("min_reward_risk", "Reward to risk", "The least, after costs.", "1 1.5 2 3", "{} to 1", -1),
    ),
    "Breakers": (
        Dial("max_daily_loss_pct", "Daily loss", "Entries stop until midnight.", "2 3 4 6", "{}%", 1),
        Dial("max_drawdown_pct", "Drawdown", "Entries stop this far below the peak.", "5 10 15 20", "{}%", 1),
        Dial("max_stop_streak", "Stop streak", "Losing stops in a row before a day's halt.",
             "2 3 4 6", looser=1),
        Dial("cooldown_candles", "Cooldown candles", "Candles that a pair rests after an exit.",
             "0 1 2 4", looser=-1),
    ),
    "Analysis": (
        Dial("timeframe", "Timeframe", "The candles that signals are read from.", "15m 1h 4h 1d"),
        Dial("analyze", "Analyse", "Whether the agents wait for a signal.", "on_signal every_candle"),
        Dial("depth", "Depth", "How hard the agents think. Deep costs most.", "fast standard deep"),
        Dial("vision", "Vision", "Whether the Analyst sees the chart.", "on off"),
        Dial("higher_timeframe", "Higher timeframe", "Whether its trend gives a bias.", "on off"),
        Dial("daily_budget_usd", "Daily budget", "A hard cap on model spending.", "0.5 1 2 5", "${}", 1),
        Dial("monthly_budget_usd", "Monthly budget", "A hard cap; by default 1% of capital.",
             "5 10 25 100", "${}", 1),
    ),
    "Autonomy": (
        Dial("autonomy", "Autonomy", "Bounded: a card that every agent passed trades unless you veto it.",
             "manual bounded", looser="bounded"),
        Dial("autonomy_min_confidence", "Least confidence", "Below it, a card waits for you.",
             "0.7 0.75 0.8 0.9", looser=-1),
        Dial("autonomy_veto_seconds", "Veto window", "How long you have to say no.",
             "30 60 300 900", "{} s", -1),
        Dial("autonomy_trades_per_day", "Trades a day", "Most that go ahead unasked.", "1 2 3 5", looser=1),
        Dial("autonomy_in_quiet_hours", "In quiet hours", "Whether cards may go ahead while you sleep.",
             "off on", looser="on"),
    ),
    "Desk": (
        Dial("quiet_hours", "Quiet hours", "Only urgent alerts make a sound.", "off 22:00-07:00 00:00-08:00"),
        Dial("briefing_time", "Briefing", "When the daily briefing arrives.", "07:00 08:00 18:00 off"),
        Dial("timezone", "Time zone", "For all that you read, and for when a day ends.",
             "UTC London Berlin New_York"),
    ),
}
# fmt: on
DIALS = {dial.name: dial for dials in GROUPS.values() for dial in dials}


async def settings(desk: Desk, config: Config, request: Request) -> Reply:
    if top := re.match(r"(?is)(?:vetodesk_)?pairs[\s:=]+(top.*)", request.text):
        return await pairs(desk, replace(request, name="pairs", text=top[1]))
    if not request.words:
        return _overview(config, request)
    if (group := request.text) in GROUPS:
        buttons = [Button(_line(config, dial), f"settings {dial.name}") for dial in GROUPS[group]]
        rows = [*in_rows(buttons, 1), [Button("‹ Back", "settings")]]
        return Reply([Bold(f"Settings · {group}"), "Tap one to change it."], rows, replaces=request.tapped)
    dial, text = _named(request.text)
    if not text:
        return _screen(config, dial, request)
    wanted = config.baseline.text(dial.name) if text.lower() == "reset" else _typed(dial, text)
    if _loosens(config, dial, wanted):
        lines = [Bold(f"Loosen {dial.title.lower()}?"), _step(config, dial, wanted), dial.meaning]
        yes = Button(f"Yes, {dial.show(wanted)}", f"setting {dial.name} {config.current(dial.name)} {wanted}")
        return Reply(lines, [[yes, Button("Cancel", f"settings {dial.name}")]], replaces=request.tapped)
    return await _set(config, dial, wanted, request)


async def confirmed(config: Config, request: Request) -> Reply:
    name, seen, wanted = [*request.words, "", "", ""][:3]
    dial = _dial(name)
    if config.current(dial.name) != seen:
        return _screen(config, dial, request, "It has changed since you were asked.")
    return await _set(config, dial, wanted, request)


async def _set(config: Config, dial: Dial, wanted: str, request: Request) -> Reply:
    step = _step(config, dial, wanted)
    await config.change(dial.name, None if wanted == config.baseline.text(dial.name) else wanted)
    return _screen(config, dial, request, f"✅ {step}, from now on")


def _overview(config: Config, request: Request) -> Reply:
    lines: list[str] = [Bold(f"Settings · {config.settings.label}")]
    for title, dials in GROUPS.items():
        lines += ["", Bold(title), *(_line(config, dial) for dial in dials)]
    changed = config.overrides().keys()
    lines += ["", "✏️ was set here and overrides .env"] if changed & DIALS.keys() else [""]
    lines += ["✏️ /pairs overrides .env"] if "pairs" in changed else []
    lines += ["✏️ /agents overrides .env"] if any(name.endswith("_model") for name in changed) else []
    lines.append("Mode, capital, owners, keys and addresses change only in .env.")
    buttons = [Button(title, f"settings {title}") for title in GROUPS] + [Button("Pairs", "pairs")]
    return Reply(lines, in_rows(buttons, 2), replaces=request.tapped)


def _screen(config: Config, dial: Dial, request: Request, *news: str) -> Reply:
    now, usual = config.current(dial.name), dial.show(config.baseline.text(dial.name))
    lines = [Bold(f"{dial.title}: {dial.show(now)}"), *news, dial.meaning]
    choices = [
        Button(("• " if choice == now else "") + dial.show(choice), f"settings {dial.name} {choice}")
        for choice in dial.choices.split()
    ]
    group = next(title for title, dials in GROUPS.items() if dial in dials)
    last = [Button("‹ Back", f"settings {group}")]
    if dial.name in config.overrides():
        lines.append(f"✏️ Set here. Otherwise it is {usual}.")
        last.append(Button(f"Reset to {usual}", f"settings {dial.name} reset"))
    lines += ["", "Or type it:", Mono(f"/settings {dial.name} {dial.choices.split()[0]}")]
    return Reply(lines, [*in_rows(choices, 4), last], replaces=request.tapped)


def _line(config: Config, dial: Dial) -> str:
    return f"{dial.title}: {dial.show(config.current(dial.name))}" + " ✏️" * (dial.name in config.overrides())


def _step(config: Config, dial: Dial, wanted: str) -> str:
    return f"{dial.show(config.current(dial.name))} → {dial.show(wanted)}"


def _loosens(config: Config, dial: Dial, wanted: str) -> bool:
    """Such a change is asked about first, since 15 is one slip of the thumb from 1.5."""
    now = config.current(dial.name)
    if wanted == now or not dial.looser:
        return False
    if isinstance(dial.looser, str):
        return wanted == dial.looser
    return UNSET in (wanted, now) or (Decimal(wanted) - Decimal(now)) * dial.looser > 0


def _typed(dial: Dial, text: str) -> str:
    if dial.name == "autonomy":
        text = {"on": "bounded", "off": "manual"}.get(text.lower(), text)
    return tidy(dial.name, text)


def _named(text: str) -> tuple[Dial, str]:
    """A setting, by its title or its name, and what follows it."""
    for dial in DIALS.values():
        if titled := re.match(rf"{dial.title}\b[\s:=$]*", text, re.IGNORECASE):
            return dial, text[titled.end() :]
    name, value = [*re.split(r"[\s:=$]+", text, maxsplit=1), ""][:2]
    return _dial(name), value


def _dial(word: str) -> Dial:
    name = word.lower().replace("-", "_").removeprefix(PREFIX.lower())
    if name in DIALS:
        return DIALS[name]
    if name == "pairs" or name.endswith("model"):
        raise UserError("/pairs changes that." if name == "pairs" else "/agents changes an agent's model.")
    if {name.upper(), PREFIX + name.upper()} & set(setting_names()):
        raise UserError(f"{name} never changes from the chat. Edit .env and restart.")
    starting = [known for known in DIALS if known.removeprefix("max_").startswith(name.removeprefix("max_"))]
    if len(starting) == 1:
        return DIALS[starting[0]]
    near = starting or get_close_matches(name[:40], DIALS, 1)
    hint = f"Did you mean {' or '.join(near[:3])}?" if near else "/settings lists them."
    raise UserError(f"There is no setting called {sanitize(word, 30)}. {hint}")


COMMANDS = (
    Command("settings", settings, "See and change limits", "[NAME VALUE]", trades=True),
    Command("setting", confirmed),
)
