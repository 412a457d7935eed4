"""Runs freqtrade offline, from its own venv, serving it the market list that it asks for."""

import json
import subprocess
import threading
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from market.history.archive import Archive
from market.history.files import HEADER, clean_lines, file_name
from market.pairs import Pair
from tests.fakes.exchange import KEY, SECRET

_PREPARE = """
import json, pathlib, sys, ccxt, pandas
for path in pathlib.Path(sys.argv[1]).glob("*.csv"):
    table = pandas.read_csv(path)
    table.insert(0, "date", pandas.to_datetime(table.pop("timestamp"), unit="ms", utc=True))
    table.to_feather(path.parent / "data" / "binance" / f"{path.stem}.feather", compression="lz4")
print(json.dumps(ccxt.binance().urls["api"]))
"""


@contextmanager
def freqtrade(
    venv: Path, folder: Path, archive: Archive, strategy: str, **config: object
) -> Iterator[list[str]]:
    """Writes the candles to `folder` in both programs' forms, and gives the command that backtests them."""
    (folder / "data" / "binance").mkdir(parents=True)
    for pair in archive.pairs:
        candles = archive.finest(pair)
        (folder / file_name(pair, candles.timeframe)).write_text(HEADER + "".join(clean_lines(candles)))
    paths = _prepare(venv, folder)
    with _market_list(archive) as url:
        ccxt = {"urls": {"api": {host: f"{url}/{host}" for host in paths}}}
        where = _configure(folder, archive.pairs, strategy, ccxt, timeframe=str(archive.coarsest), **config)
        yield [str(venv / "bin" / "freqtrade"), "backtesting", *where, "--cache", "none", "--fee", "0.001"]


def freqtrade_trade(
    venv: Path, folder: Path, url: str, pairs: Iterable[Pair], strategy: str, **config: object
) -> list[str]:
    """The command that trades against the fake Binance at `url`, on paper unless `config` says otherwise."""
    kinds = ["linear" if config.get("trading_mode") == "futures" else "spot"]
    ccxt = {
        "urls": {"api": {host: url + path for host, path in _prepare(venv, folder).items()}},
        "options": {"fetchMarkets": {"types": kinds}, "fetchCurrencies": False, "fetchMargins": False},
    }
    usual = {"timeframe": "4h", "max_open_trades": 3, "initial_state": "running"}
    where = _configure(folder, pairs, strategy, ccxt, **usual | config)
    return [str(venv / "bin" / "freqtrade"), "trade", *where]


def _prepare(venv: Path, folder: Path) -> dict[str, str]:
    """Converts the folder's candle files, and gives the path of each of Binance's hosts."""
    urls = json.loads(subprocess.check_output([venv / "bin" / "python", "-c", _PREPARE, folder]))
    return {host: urlsplit(url).path for host, url in urls.items() if isinstance(url, str)}


def _configure(
    folder: Path, pairs: Iterable[Pair], strategy: str, ccxt: object, **config: object
) -> list[str]:
    (folder / "strategies").mkdir()
    (folder / "strategies" / "peer_strategy.py").write_text(strategy)
    usual = {
        "dry_run": True,
        "stake_currency": next(iter(pairs)).quote,
        "stake_amount": "unlimited",
        "entry_pricing": {"price_side": "other"},
        "exit_pricing": {"price_side": "other"},
        "pairlists": [{"method": "StaticPairList"}],
        "exchange": {
            "name": "binance",
            "key": "" if config.get("dry_run", True) else KEY,
            "secret": "" if config.get("dry_run", True) else SECRET,
            "enable_ws": False,
            "only_from_ccxt": True,
            "pair_whitelist": list(map(str, pairs)),
            "ccxt_config": ccxt,
        },
    }
    (folder / "config.json").write_text(json.dumps(usual | config))
    return ["--userdir", str(folder), "--config", str(folder / "config.json"), "--strategy", "Peer"]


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
