"""What an unknown command was meant to be. It is offered, and never run unasked."""

from difflib import get_close_matches

from bot.chat.commands import COMMANDS
from bot.chat.replies import BUTTON_BYTES, Reply
from trading.model.notices import Button

_MAKE_CARDS = ("analyze", "trade")
# Other bots' words, freqtrade's above all, for which the nearest spelling misleads: /stop is not /tp.
_ELSEWHERE = {
    "stop": ("pause", "panic", "sl"),
    **dict.fromkeys(("stopentry", "stopbuy", "halt"), ("pause",)),
    **dict.fromkeys(("forcelong", "forcebuy", "forceshort", "buy", "long", "short"), ("trade",)),
    **dict.fromkeys(("forceexit", "forcesell", "fx", "sell", "exit", "closeall"), ("close",)),
    **dict.fromkeys(("cancel", "coo", "cancel_open_order"), ("orders",)),
    **dict.fromkeys(("count", "health"), ("status",)),
    **dict.fromkeys(("order", "list_custom_data"), ("why",)),
    **dict.fromkeys(("unlock", "delete_locks"), ("locks",)),
    **dict.fromkeys(("whitelist", "blacklist", "blacklist_delete", "bl_delete"), ("pairs",)),
    **dict.fromkeys(("show_config", "show_conf", "reload_config", "reload_conf", "config"), ("settings",)),
    **dict.fromkeys(("profit_long", "profit_short"), ("profit by side",)),
    **dict.fromkeys(("entries", "buys"), ("profit by setup",)),
    **dict.fromkeys(("exits", "sells", "stats"), ("profit by exit",)),
    "daily": ("profit by day",),
    "weekly": ("profit by week",),
    "monthly": ("profit by month",),
    "performance": ("profit by pair",),
    "pnl": ("profit",),
    "mix_tags": ("export",),
    "reload_trade": ("settle",),
    "delete": ("writeoff",),
    "stoploss": ("sl",),
    "target": ("tp",),
    "be": ("breakeven",),
    "price": ("chart",),
}


def suggestion(name: str, text: str) -> Reply:
    typed, names = name.lower()[:32], [command.name for command in COMMANDS.values() if command.summary]
    begun = [name for name in names if len(typed) > 2 and name.startswith(typed)]
    near = begun or get_close_matches(typed, names, n=1, cutoff=0.65)
    meant = _ELSEWHERE.get(typed) or [_with_arguments(name, text) for name in near]
    if not meant:
        return Reply(["I don't know that command. /help lists them."])
    commands = [COMMANDS[line.split()[0]] for line in meant]
    lines = ["Did you mean " + " or ".join(f"/{command.name}" for command in commands) + "?"]
    lines += [f"{command.synopsis} · {command.summary}" for command in commands]
    return Reply(lines, [[Button(f"/{line}", line)] for line in meant])


def _with_arguments(name: str, text: str) -> str:
    """A button stays in the chat for good, so it never carries `close all` or the like."""
    line, harmless = " ".join((name, *text.split())), name in _MAKE_CARDS or not COMMANDS[name].trades
    return line if harmless and len(line.encode()) <= BUTTON_BYTES else name
