"""Every figure of docs/performance.md, in about half an hour. Run it on an idle Linux machine."""

import argparse
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--freqtrade", type=Path, metavar="VENV", help="a venv with freqtrade, to run beside us")
parser.add_argument(
    "--candles", type=Path, metavar="FOLDER", help="files like BTC_USDT-4h.csv.gz; else simulated"
)
parser.add_argument("--listing", type=Path, metavar="FILE", help="a real exchangeInfo reply of Binance")
given = parser.parse_args()


def files(*patterns):
    return sorted(path for pattern in patterns if given.candles for path in given.candles.glob(pattern))


peer = [given.freqtrade] if given.freqtrade else []
for module, *arguments in (
    ("running", *(["--freqtrade", *peer] if peer else [])),
    ("armed",),
    ("armed", "--busy", "--rounds", "40"),
    (
        "memory",
        *(["--freqtrade", *peer] if peer else []),
        *(["--listing", given.listing] if given.listing else []),
    ),
    ("calls",),
    ("card",),
    ("bill", *files("BTC_*-4h.*", "ETH_*-4h.*", "SOL_*-4h.*")),
    *([("freqtrade_speed", *peer, *files("*-1h.*"))] if peer else []),
    ("shell", *peer),
    ("commands",),
    ("commands", "--scale", "10"),
):
    print(f"\n## {module}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=False)
