"""Where settings come from: the environment, `.env`, a secrets folder and the system's keychain."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from types import ModuleType

from dotenv import dotenv_values, set_key
from dotenv.parser import Binding, parse_stream

from market.errors import UserError

ENV_FILE = Path(".env")
IN_KEYCHAIN = "keyring:"  # `.env` holds this and the bot's name in place of a secret


def from_file() -> dict[str, str]:
    """dotenv would skip a broken line and take the last of two. Either could be a limit, so we refuse."""
    lines, seen = _lines(), dict[str, str]()
    for line in lines:
        if line.error or (line.key and (line.value is None or not re.fullmatch(r"[!-9;-~]+", line.key))):
            blanks_above = line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
            raise UserError(f"Line {line.original.line + blanks_above} of {ENV_FILE} is not NAME=value.")
        if line.key and line.value and seen.setdefault(line.key.upper(), line.value) != line.value:
            raise UserError(f"{ENV_FILE} sets {line.key} twice, to different values.")
    # A blank value left over from the example never hides a filled one.
    values = dotenv_values(stream=StringIO("\n".join(line.original.string for line in lines if line.value)))
    blanks = {line.key.upper(): "" for line in lines if line.key}
    return blanks | {name.upper(): value or "" for name, value in values.items()}


def from_environment() -> dict[str, str]:
    return {name.upper(): value for name, value in os.environ.items()}


def from_folder(names: Collection[str]) -> dict[str, str]:
    """One file for each setting, named after it, where systemd or Docker puts them."""
    folder = Path(os.environ.get("CREDENTIALS_DIRECTORY") or "/run/secrets")
    if not os.access(folder, os.R_OK):
        return {}
    try:  # pydantic-settings would skip a file that it cannot read, or that links to another folder
        files = [file for file in folder.iterdir() if file.name.upper() in names]
        return {file.name.upper(): file.read_text(encoding="utf-8-sig").strip() for file in files}
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read the secrets in {folder}. Each must be a readable text file.") from error


def from_keychain(name: str, pointer: str) -> str:
    with _keychain(f"{name} is kept in the system's keychain, which is locked or absent here.") as keyring:
        secret: str | None = keyring.get_password(_service(pointer), name)
    if not secret:
        raise UserError(f"{name} is no longer in the system's keychain. Run vetodesk setup --keyring again.")
    return secret


def has_keychain() -> bool:
    """It opens nothing, so no dialog appears before the owner has asked for one."""
    import keyring
    from keyring.backends import fail, null

    return not isinstance(keyring.get_keyring(), fail.Keyring | null.Keyring)


def require_keychain() -> None:
    with _keychain("This system has no unlocked keychain. Run setup without --keyring.") as keyring:
        keyring.get_password("vetodesk", "probe")


def to_keychain(name: str, secret: str, bot: str) -> str:
    """Gives the pointer that takes the secret's place in `.env`."""
    with _keychain(f"The keychain did not accept {name}. Unlock it, or leave out --keyring.") as keyring:
        keyring.set_password(_service(IN_KEYCHAIN + bot), name, secret)
    return IN_KEYCHAIN + bot


@contextmanager
def _keychain(message_if_locked: str) -> Iterator[ModuleType]:
    import keyring  # not at the top: it is slow to import, and most desks do not use it

    try:
        yield keyring
    except keyring.errors.KeyringError:
        raise UserError(message_if_locked) from None


def to_file(values: dict[str, str]) -> None:
    """Sets these in `.env`, keeps its other lines, and leaves it readable by the user alone."""
    present, target = {line.key for line in _lines() if line.key}, ENV_FILE.resolve()
    try:
        target.touch()
        target.chmod(0o600)
        for name, value in values.items():
            # Docker's --env-file would keep needless quotes.
            quoting = "never" if re.fullmatch(r"[\w:/.,=+@-]*", value) else "always"
            for spelling in [key for key in present if key.upper() == name] or [name]:
                set_key(target, spelling, value, quoting)
    except OSError as error:
        raise UserError(f"Cannot write {target}: {error.strerror}.") from error


def _service(pointer: str) -> str:
    return f"vetodesk {pointer.removeprefix(IN_KEYCHAIN)}"


def _lines() -> list[Binding]:
    if not ENV_FILE.is_file():
        return []
    try:
        with ENV_FILE.open(encoding="utf-8") as file:
            return list(parse_stream(file))
    except (OSError, UnicodeError) as error:
        fix = "It must be readable, and saved as UTF-8"
        raise UserError(f"Cannot read {ENV_FILE.resolve()}. {fix}.") from error
