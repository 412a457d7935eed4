"""`vetodesk setup`: a few questions, each checked, and then `.env`. No setting is written before the end."""

import asyncio
import re
import secrets
import sys
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import typer

from agents.runtime.policy import AGENTS
from bot.chat.telegram.introduction import introduction
from bot.ops.hosting import require_lasting_folder
from bot.ops.probes import NotAsked, try_model
from bot.ops.venue_probe import OFFERED, Offer, check_key, probe_all
from bot.settings import Settings, sources
from bot.settings.baseline import written
from bot.settings.loading import given_settings, is_secret, setting_names, settings_from
from bot.settings.models import SUGGESTED, endpoint_of, policy_of
from bot.settings.proxy import require_http_proxy
from bot.settings.schema import AgentSettings
from market.errors import Unavailable, UserError
from market.runtime.secrets import redact
from market.text import counted, dollars, first_few, sanitize
from storage.backups import in_use
from trading.strategies.base import BUILT_IN
from trading.strategies.loaded import loaded
from trading.venues import VENUES

T = TypeVar("T")

TOKEN, OWNERS = "TELEGRAM_BOT_TOKEN", "VETODESK_OWNER_IDS"
MODEL, EXCHANGE, PAIRS = "VETODESK_MODEL", "VETODESK_EXCHANGE", "VETODESK_PAIRS"
KEY, STRATEGIES, ZONE = "VETODESK_EXCHANGE_KEY", "VETODESK_STRATEGIES", "VETODESK_TIMEZONE"
KEY_SETTINGS = {"apiKey": KEY, "secret": "VETODESK_EXCHANGE_SECRET", "password": "VETODESK_EXCHANGE_PASSWORD"}
LINK_MINUTES = 10
_NO_MODEL = "none", "no", "off", "skip"
_KEY_PAGES = {
    "anthropic": "https://console.anthropic.com/settings/keys",
    "openai": "https://platform.openai.com/api-keys",
    "openrouter": "https://openrouter.ai/keys",
    "gemini": "https://aistudio.google.com/apikey",
}


def setup(*, keychain: bool) -> None:
    if keychain:
        sources.require_keychain()
    interview = _Interview(given_settings())
    require_http_proxy()
    require_lasting_folder(interview.settings())  # or the answers would go with the container
    print("Six short steps. No answer is saved until the end, and Ctrl-C leaves at any time.")
    _heading("1/6 Your Telegram bot")
    bot = _retry_until_valid(interview.bot)
    _heading("2/6 Its owner")
    interview.owner()
    _heading("3/6 A model for the agents")
    _retry_until_valid(interview.model)
    _heading("4/6 Your exchange")
    interview.exchange_key(interview.venue())
    _heading("5/6 Where signals come from")
    _retry_until_valid(interview.strategies)
    _heading("6/6 Your time zone")
    _retry_until_valid(interview.zone)
    _save(interview, bot if keychain or _wants_keychain(interview) else None)


def _wants_keychain(interview: "_Interview") -> bool:
    if not (_plain_secrets(interview.answers) and sources.has_keychain()):
        return False
    print("\nThis system has a keychain. It must be unlocked at each start, which suits a desktop.")
    if not _unless_unattended(partial(typer.confirm, "Keep the secrets there instead of in .env?"), False):
        return False
    try:
        sources.require_keychain()
    except UserError:
        _failed("The keychain is locked, so they stay in .env. vetodesk setup --keyring moves them later.")
        return False
    return True


def _plain_secrets(answers: dict[str, str]) -> dict[str, str]:
    names, given = set(filter(is_secret, setting_names())), sources.from_file() | answers
    return {
        name: text
        for name, text in given.items()
        if name in names and text and not text.startswith(sources.IN_KEYCHAIN)
    }


class _Interview:
    """Each step adds to `answers` only what has passed its check."""

    def __init__(self, given: dict[str, str]) -> None:
        self.answers: dict[str, str] = {}
        self._given = {name: text for name, text in given.items() if not _missing_from_keychain(name, text)}
        self.settings()  # a fault on another line is reported now, not after the questions

    def settings(self, trying: dict[str, str] | None = None) -> Settings:
        return settings_from(self._given | self.answers | (trying or {}))

    def bot(self) -> str:
        if TOKEN not in self._given:
            print("Open https://t.me/BotFather, send /newbot and follow it. It ends with a token.")
        typed = self._secret(TOKEN, "Bot token")
        if typed:
            if not (token := re.search(r"\d+:[\w-]+", typed[TOKEN], re.ASCII)):
                raise UserError("That is not a bot token. One looks like 123456789:AAE3x...")
            typed = {TOKEN: token[0]}  # people paste the words around it too
        settings = self.settings(typed)

        async def name() -> str:
            async with introduction(_token(settings), settings.telegram_url) as bot:
                return bot.name

        found = asyncio.run(name())
        _passed(f"Found @{found}")
        self.answers |= typed
        return found

    def owner(self) -> None:
        settings, code = self.settings(), secrets.token_urlsafe(12)
        known = ", ".join(map(str, settings.owner_ids))
        if known and typer.confirm(f"Keep {known} as owner?", default=True):
            return
        if in_use(settings.database):
            raise UserError("vetodesk is running and would take the link's message. Stop it first.")

        async def meet() -> None:
            async with introduction(_token(settings), settings.telegram_url) as bot:
                print("Open this link in Telegram and press Start. Whoever does becomes the owner.")
                print(f"\n  https://t.me/{bot.name}?start={code}\n")
                print(f"Or send the bot this message: /start {code}\nWaiting...", flush=True)
                user = await asyncio.wait_for(bot.owner(code), LINK_MINUTES * 60)
            _passed(f"Hello, {sanitize(user.first_name, 40)}. Only your id, {user.id}, will be obeyed")
            self.answers[OWNERS] = str(user.id)

        try:
            asyncio.run(meet())
        except TimeoutError:
            raise UserError(f"Nobody opened the link in {LINK_MINUTES} minutes. Run setup again.") from None
        except Unavailable as error:
            raise UserError(f"{error}.") from None

    def model(self) -> None:
        current = self.settings().model
        suggested = [f"{provider}:{models[0]}" for provider, models in SUGGESTED.items()]
        offers = [current, *suggested, "local (Ollama or the like)", "none (signals only, free)"]
        print("Spending is capped by day and by month, and /budget shows it. These are current and cheap:")
        choice = _choose(list(dict.fromkeys(filter(None, offers))), "none, or provider:model")
        if choice.lower().partition(" ")[0] in _NO_MODEL:
            self.answers |= {MODEL: ""} if current else {}
            _passed("Signals only. Run setup again to add a model")
            return
        if choice.startswith("local ") or choice == "local":
            choice = "local:" + typer.prompt("The model's name, as your server lists it")
        typed = {MODEL: choice}
        provider = (self.settings(typed).model or "").partition(":")[0]
        if provider in _KEY_PAGES:
            print(f"Keys are made at {_KEY_PAGES[provider]}")
            typed |= self._secret(f"{provider.upper()}_API_KEY", "API key")
        settings, shared = self.settings(typed), AgentSettings.model_construct()
        endpoint = endpoint_of(settings, "analyst", shared)
        assert endpoint
        print("Asking it one tiny question...", flush=True)
        policy = policy_of(settings, dict.fromkeys(AGENTS, shared))
        try:
            cost = asyncio.run(try_model(settings, policy, endpoint))
            _passed(f"{endpoint} answers. That cost {dollars(cost)}")
        except NotAsked as why:
            _failed(str(why))
        self.answers |= typed

    def venue(self) -> Offer | None:
        """None if no exchange answers."""
        current = self.settings().exchange
        # A live account's keys and books belong to its exchange.
        names = [current] if self.settings().mode == "live" else list(dict.fromkeys((current, *OFFERED)))
        print(f"Asking {counted(len(names), 'exchange')} from this machine...", flush=True)
        if not (offers := self._answering(names)):
            print(f"Keeping {current}. Check the network, then run vetodesk doctor.")
            return None
        chosen = offers[0] if len(names) == 1 else _retry_until_valid(partial(self._choose_venue, offers))
        self.answers |= {EXCHANGE: chosen.exchange} if chosen.exchange != current else {}
        self.answers |= {PAIRS: str(chosen.pairs)} if chosen.pairs else {}
        pairs = first_few(str(self.settings().pairs).split(","), 10)
        _passed(f"{chosen.exchange} has prices for {pairs}")
        return chosen

    def _answering(self, names: list[str]) -> list[Offer]:
        found = asyncio.run(probe_all(names, lambda name: self.settings({EXCHANGE: name})))
        for name, fault in found.items():
            if isinstance(fault, str):
                _failed(f"{name}: {fault}.")
        return [offer for offer in found.values() if isinstance(offer, Offer)]

    def _choose_venue(self, offers: list[Offer]) -> Offer:
        print("Where do you trade? These answer. The fee is a new account's, for each buy or sale:")
        by_line = {str(offer): offer for offer in offers}
        choice = _unless_unattended(partial(_choose, list(by_line), "or any exchange's name"), str(offers[0]))
        if choice in by_line:
            return by_line[choice]
        if not re.fullmatch(r"[a-z][a-z0-9]*", name := choice.lower()):
            raise UserError("Type a number from the list, or a name such as kraken.")
        for offer in [offer for offer in offers if offer.exchange == name] or self._answering([name]):
            return offer
        raise UserError("Choose another.")

    def exchange_key(self, offer: Offer | None) -> None:
        """A key that is set is for the exchange that was set with it, and is sent to no other."""
        exchange, has_key = self.settings().exchange, KEY in self._given
        foreign, venue = has_key and EXCHANGE in self.answers, VENUES.get(exchange)
        question = f"{'Replace the' if has_key else 'Add a'} key for {exchange} now?"
        if venue and offer and not offer.paper_only:
            print("Real orders need a key that can trade and cannot withdraw. Paper trading needs none.")
            while _unless_unattended(partial(typer.confirm, question, default=False), False):
                typed = {KEY_SETTINGS[part]: _hidden(venue.key_words[part]) for part in venue.needs}
                try:
                    for found in asyncio.run(check_key(self.settings(typed))):
                        _passed(found.rstrip("."))
                except (UserError, Unavailable) as error:
                    _failed(f"{error} It was not saved.")
                    question = "Try another key?"
                else:
                    self.answers |= typed
                    return
        if foreign:
            _failed(f"{KEY} is still another exchange's. Replace it before a drill or going live.")

    def strategies(self) -> None:
        """What is set comes first, so that Enter keeps it."""
        settings = self.settings()
        current = written(settings.strategies) or "off"
        lines = {name: loaded(name, settings.timeframe).about for name in BUILT_IN}
        lines |= {
            ",".join(BUILT_IN): "Both, sharing your slots.",
            "off": "No signals: only your own ideas and calls.",
        }
        offers = {f"{name}: {lines.get(name, 'As it is now.')}": name for name in (current, *lines)}
        print("Neither promises a profit. /strategies switches them later.")
        choice = _unless_unattended(partial(_choose, list(offers), "or names and files"), current)
        chosen = self.settings({STRATEGIES: offers.get(choice, choice)}).strategies
        for source in set(chosen) - set(settings.strategies):
            loaded(source, settings.timeframe)  # a file with a fault is named now, not at the first start
        self.answers |= {STRATEGIES: written(chosen) or "off"} if chosen != settings.strategies else {}
        _passed(f"Signals from {written(chosen)}" if chosen else "No signals")

    def zone(self) -> None:
        current = self.settings().timezone
        print(
            "It sets the times that you read, the hour of the briefing, and when a day's limits start afresh."
        )
        ask = partial(typer.prompt, "Such as Berlin, Asia/Tokyo or UTC+3", default=str(current))
        typed = {ZONE: str(_unless_unattended(ask, str(current))).strip()}
        if (chosen := self.settings(typed).timezone) != current:
            self.answers[ZONE] = str(chosen)
        _passed(f"Times are in {chosen}")

    def _secret(self, name: str, label: str) -> dict[str, str]:
        """Empty if the owner keeps the one that is already set."""
        prompt = f"{label} (hidden{'; Enter keeps the one already set' if name in self._given else ''})"
        text = typer.prompt(prompt, default="", show_default=False, hide_input=sys.stdin.isatty()).strip()
        if not (text or name in self._given):
            raise UserError(f"{label}: nothing was given.")  # its step starts again, with any other choice
        return {name: text} if text else {}


def _missing_from_keychain(name: str, text: str) -> bool:
    """A secret that the keychain no longer has is asked for again."""
    try:
        return text.startswith(sources.IN_KEYCHAIN) and not sources.from_keychain(name, text)
    except UserError:
        return True


def _token(settings: Settings) -> str:
    assert settings.telegram_bot_token
    return settings.telegram_bot_token.get_secret_value()


def _save(interview: _Interview, keychain: str | None) -> None:
    """With `keychain`, the bot's name, secrets go to the system's keychain under that name."""
    values, settings = interview.answers, interview.settings()
    if keychain:
        values |= {
            name: sources.to_keychain(name, text, keychain) for name, text in _plain_secrets(values).items()
        }
    sources.to_file(values)
    print()
    _passed(f"Saved {sources.ENV_FILE.resolve()}, readable by you alone")
    if keychain:
        _passed("Its secrets are in the system's keychain")
    environment = sources.from_environment()
    for name, text in values.items():
        if environment.get(name) not in (None, "", text):
            _failed(f"{name} is also set in this shell, and the shell wins. Unset it.")
    money = "with real orders" if settings.label == "LIVE" else f"on {settings.label.lower()}"
    capital = f"{settings.capital} {settings.currency}"
    print(f"\nThe desk trades {money}, with {capital}. From this folder, start it:")
    print("\n  vetodesk run    (in a checkout: ./run run)\n")
    if KEY in values:
        print("Before real orders, prove the key with the smallest real trade: vetodesk drill")
        print("Then set VETODESK_MODE=live in .env.\n" if settings.mode != "live" else "")


def _retry_until_valid(step: Callable[[], T]) -> T:
    while True:
        try:
            return step()
        except (UserError, Unavailable) as error:
            _failed(str(error))


def _unless_unattended(ask: Callable[[], T], default: T) -> T:
    """Piped answers that were written before this question existed end here, and keep working."""
    try:
        return ask()
    except typer.Abort as abort:
        if sys.stdin.isatty() or not isinstance(abort.__context__, EOFError):
            raise
        print()
        return default


def _hidden(label: str) -> str:
    return str(typer.prompt(f"{label} (hidden)", hide_input=sys.stdin.isatty())).strip()


def _choose(options: list[str], otherwise: str) -> str:
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    for number, option in numbered.items():
        print(f"  {number}  {option}")
    text = str(typer.prompt(f"A number, {otherwise}", default="1")).strip()
    return numbered.get(text, text)


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)


def _passed(text: str) -> None:
    typer.secho(f"✓ {text}.", fg="green")


def _failed(text: str) -> None:
    typer.secho(f"✗ {redact(text)}", fg="red")
