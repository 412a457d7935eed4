"""The log: how much is said, and that no secret is."""

import logging
import sys

from market.secrecy import redact

_SPOKEN = {
    "silent": ("trades",),
    "compact": ("trades", "cycles"),
    "verbose": ("trades", "cycles", "answers"),
}


class Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))  # tracebacks included


def start_logging(verbosity: str | None) -> None:
    """Warnings and errors always; with None, nothing else."""
    handler = logging.StreamHandler()
    handler.setFormatter(Redacting("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _SPOKEN.get(verbosity or "", ()):
        logging.getLogger(name).setLevel(logging.INFO)
    sys.excepthook = lambda *error: logging.critical("vetodesk stopped on a fault", exc_info=error)
