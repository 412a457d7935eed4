"""Runs freqtrade's backtest offline, from its own venv, serving it the market list that it asks for."""

import json
import subprocess
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from market.archive import Archive
from market.files import HEADER, clean_lines, file_name

_PREPARE = """
import json, pathlib, sys, ccxt, pandas
for path in pathlib.Path(sys.argv[1]).glob("*.csv"):
    table = pandas.read_csv(path)
    table.insert(0, "date", pandas.to_datetime(table.pop("timestamp"), unit="ms", utc=True))
    table.to_feather(path.parent / "data" / "binance" / f"{path.stem}.feather", compression="lz4")
print(json.dumps([name for name, url in ccxt.binance().urls["api"].items() if isinstance(url, str)]))
"""


@contextmanager
def freqtrade(
    venv: Path, folder: Path, archive: Archive, strategy: str, **config: object
) -> Iterator[list[str]]:
    """Writes the candles to `folder` in both programs' forms, and gives the command that backtests them."""
    for name in ("data/binance", "strategies"):
        (folder / name).mkdir(parents=True)
    for pair in archive.pairs:
        candles = archive.finest(pair)
        (folder / file_name(pair, candles.timeframe)).write_text(HEADER + "".join(clean_lines(candles)))
    (folder / "strategies" / "peer_strategy.py").write_text(strategy)
    hosts = json.loads(subprocess.check_output([venv / "bin" / "python", "-c", _PREPARE, folder]))
    with _market_list(archive) as url:
        exchange = {
            "name": "binance",
            "key": "",
            "secret": "",
            "enable_ws": False,
            "only_from_ccxt": True,
            "pair_whitelist": list(map(str, archive.pairs)),
            "ccxt_config": {"urls": {"api": {host: f"{url}/{host}" for host in hosts}}},
        }
        usual = {
            "dry_run": True,
            "stake_currency": archive.pairs[0].quote,
            "stake_amount": "unlimited",
            "timeframe": str(archive.coarsest),
            "entry_pricing": {"price_side": "other"},
            "exit_pricing": {"price_side": "other"},
            "pairlists": [{"method": "StaticPairList"}],
            "exchange": exchange,
        }
        (folder / "config.json").write_text(json.dumps(usual | config))
        where = ["--userdir", str(folder), "--config", str(folder / "config.json"), "--strategy", "Peer"]
        yield [str(venv / "bin" / "freqtrade"), "backtesting", *where, "--cache", "none", "--fee", "0.001"]


def its_trades(folder: Path) -> list[dict]:
    path = max((folder / "backtest_results").glob("*.zip"))
    with zipfile.ZipFile(path) as packed:
        return json.loads(packed.read(f"{path.stem}.json"))["strategy"]["Peer"]["trades"]


@contextmanager
def _market_list(archive: Archive) -> Iterator[str]:
    symbols = [
        {
            "symbol": pair.base + pair.quote,
            "status": "TRADING",
            "baseAsset": pair.base,
            "quoteAsset": pair.quote,
            "isSpotTradingAllowed": True,
            "filters": [
                {"filterType": "PRICE_FILTER", "tickSize": f"{rules.tick:f}"},
                {"filterType": "LOT_SIZE", "stepSize": f"{rules.step:f}", "minQty": f"{rules.step:f}"},
            ],
        }
        for pair, rules in archive.instruments.items()
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"symbols": symbols if self.path.startswith("/public/") else []}).encode()
            )

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
