"""A strategy's code: a built-in module, or a file of the owner's, which runs with the owner's rights."""

import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from decimal import localcontext
from functools import lru_cache
from hashlib import sha256
from importlib import import_module
from inspect import isabstract, isclass
from pathlib import Path
from types import ModuleType

from market.errors import UserError
from market.text import sanitize
from trading.strategies.base import Strategy

TIME_LIMIT = 10  # seconds, for each question to a strategy of the owner's
LARGEST_FILE = 1_000_000


class StrategyFault(UserError):
    """It raised, hung, gave an unsound answer or could not be loaded."""


class Unsound(Exception):
    pass


class _OutOfTime(BaseException):
    """Not an `Exception`, which the strategy's own code might catch."""


@dataclass(frozen=True)
class Code:
    """A file's `text` is read once, so that a half-saved edit never reaches a running desk."""

    label: str
    path: Path | None = None
    text: bytes = field(default=b"", repr=False)

    @staticmethod
    def read(source: str | Path) -> "Code":
        """From a built-in strategy's name, or a file."""
        if isinstance(source, str):
            return Code(source)
        try:
            if source.exists() and not source.is_file():
                raise StrategyFault(f"{source.name} is not a file")
            if source.stat().st_size > LARGEST_FILE:
                raise StrategyFault(f"{source.name} is over {LARGEST_FILE // 10**6} MB")
            return Code(source.name, source, source.read_bytes())
        except OSError as error:
            raise StrategyFault(f"{source} cannot be read: {error.strerror}") from error

    @property
    def digest(self) -> str:
        return sha256(self.text).hexdigest()

    @contextmanager
    def running(self) -> Iterator[Strategy]:
        """A new instance."""
        try:
            if self.path is None:
                yield _class_in(self)()
                return
            # Its prints must not end up in a report, nor its decimal precision in our sums.
            with _time_limit(), redirect_stdout(sys.stderr), localcontext():
                yield _class_in(self)()
        except Unsound as error:
            raise StrategyFault(f"{self.label}: {error}") from None
        except _OutOfTime as error:
            raise StrategyFault(f"{self._where(error)}: it took more than {TIME_LIMIT} s") from None
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:
            said = error.msg if isinstance(error, SyntaxError) else str(error)
            cause = sanitize(f"{type(error).__name__}: {said}", 160).rstrip(": .")
            raise StrategyFault(f"{self._where(error)}: {cause}") from error

    def _where(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
        line = lines[-1] if lines else error.lineno if isinstance(error, SyntaxError) else None
        return f"{self.label}, line {line}" if line else self.label


@lru_cache(maxsize=64)
def _class_in(code: Code) -> type[Strategy]:
    if code.path is None:
        module = import_module(f"trading.strategies.{code.label}")
    else:
        module = ModuleType(f"vetodesk_strategy_{code.digest[:16]}")
        module.__file__, sys.modules[module.__name__] = str(code.path), module  # dataclasses look it up
        exec(compile(code.text, code.path, "exec"), vars(module))
    own = [c for c in vars(module).values() if isclass(c) and c.__module__ == module.__name__]
    found = {each for each in own if issubclass(each, Strategy) and not isabstract(each)}
    if len(found) != 1:
        raise Unsound(f"it must define one Strategy with an `entries` method, and has {len(found)}")
    return found.pop()


@contextmanager
def _time_limit() -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise _OutOfTime

    if threading.current_thread() is not threading.main_thread():  # only that one can be interrupted
        yield
        return
    handler, timer = (
        signal.signal(signal.SIGALRM, interrupt),
        signal.setitimer(signal.ITIMER_REAL, TIME_LIMIT, 1),
    )
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
