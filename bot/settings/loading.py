"""Reads the settings, and turns every doubt into one message that names the setting."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from dotenv.parser import parse_stream
from pydantic import ValidationError

from agents.policy import AGENTS
from bot.settings.schema import PREFIX, AgentSettings, Settings, Source
from market.errors import Mistake

S = TypeVar("S", bound=Source)


def setting_names() -> list[str]:
    shared = [str(field.validation_alias or PREFIX + name) for name, field in Settings.model_fields.items()]
    own = [f"{PREFIX}{agent}_{name}" for agent in AGENTS for name in AgentSettings.model_fields]
    return [name.upper() for name in shared + own]


def load_settings(**overrides: Any) -> Settings:
    """From `overrides`, then the environment, then `.env` in the working folder."""
    known = setting_names()
    for name in map(str.upper, [*_names_in(Path(".env")), *os.environ]):
        if name.startswith(PREFIX) and name not in known:
            raise Mistake(f"{name} is not a setting. Did you mean {get_close_matches(name, known, 1, 0)[0]}?")
    return _read(Settings, PREFIX, overrides)


def load_agent(name: str) -> AgentSettings:
    return _read(AgentSettings, f"{PREFIX}{name.upper()}_", {})


def _read(kind: type[S], prefix: str, overrides: dict[str, Any]) -> S:
    try:
        return kind(_env_prefix=prefix, **overrides)
    except ValidationError as error:
        fault = error.errors()[0]
        field = str(fault["loc"][0])
        name = field if field.isupper() else prefix + field.upper()
        raise Mistake(f"{name}: {fault['msg'].removeprefix('Value error, ')}.") from None


def _names_in(path: Path) -> list[str]:
    """A line that dotenv would pass over in silence could be a limit, so it is an error."""
    values: dict[str, str] = {}
    if not path.is_file():
        return []
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except (OSError, UnicodeError) as error:
        raise Mistake(f"Cannot read {path.resolve()}. It must be readable, and saved as UTF-8.") from error
    for line in lines:
        if line.error or (line.key and line.value is None):
            blank = line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
            raise Mistake(f"Line {line.original.line + blank} of {path} is not NAME=value.")
        if line.key and line.value and values.setdefault(line.key.upper(), line.value) != line.value:
            raise Mistake(f"{path} sets {line.key} twice, to different values.")
    return [line.key for line in lines if line.key]
