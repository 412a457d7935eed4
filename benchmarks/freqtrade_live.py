"""Runs freqtrade in live mode, with its stop on the exchange, against our fake Binance.

    python -m benchmarks.freqtrade_live FREQTRADE_VENV

freqtrade works on the real Binance, so whatever it trips over here is our misreading. Exits 1 if a step
fails, if it logs a warning, or if its books differ from the fake's.
"""

import argparse
import asyncio
import json
import re
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal
from math import isclose
from pathlib import Path

from benchmarks import binance_extras  # noqa: F401 (it adds to the fake's routes)
from benchmarks.peer import freqtrade_trade
from market.pairs import Pair, Side
from tests.fakes.exchange import FakeExchange
from tests.fakes.server import until

STRATEGY = """
import json, pathlib
from freqtrade.strategy import IStrategy


class Peer(IStrategy):
    stoploss, trailing_stop, minimal_roi, process_only_new_candles = -0.05, True, dict(), False
    can_short = {shorts}
    order_types = dict(entry="limit", exit="market", stoploss="market")
    order_types |= dict(stoploss_on_exchange=True, stoploss_on_exchange_interval=0)

    def populate_indicators(self, table, metadata):
        return table

    def populate_entry_trend(self, table, metadata):
        signal = json.loads(pathlib.Path("signals.json").read_text()).get(metadata["pair"])
        for name in ("enter_long", "enter_short", "exit_long", "exit_short"):
            table[name] = int(name == signal)
        return table

    populate_exit_trend = populate_indicators
"""
# Every address in its settings is the fake's. This stops a call that they do not cover.
LAUNCH = """
import os, sys

def loopback_only(event, arguments):
    address = arguments[1] if event == "socket.connect" else arguments
    if event in ("socket.connect", "socket.getaddrinfo") and address[0] != "127.0.0.1":
        print(f" - ERROR - it tried to reach {address[0]}", flush=True)
        os._exit(1)

sys.addaudithook(loopback_only)
from freqtrade.main import main
main(sys.argv[1:])
"""
_COMPLAINT = re.compile(r" - (WARNING|ERROR|CRITICAL) - (.*)")
_CENT = 0.01  # freqtrade takes a fee that was paid in coins as a rate, which is off by its square


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Case:
    pair: Pair
    side: Side
    ending: str  # freqtrade's name for it


CASES = {
    "spot": [
        Case(Pair("SOL", "USDT"), Side.LONG, "stoploss_on_exchange"),
        Case(Pair("ETH", "USDT"), Side.LONG, "exit_signal"),
    ],
    "perpetuals": [
        Case(Pair("SOL", "USDT", perpetual=True), Side.LONG, "stoploss_on_exchange"),
        Case(Pair("ETH", "USDT", perpetual=True), Side.LONG, "exit_signal"),
        Case(Pair("XRP", "USDT", perpetual=True), Side.SHORT, "stoploss_on_exchange"),
        Case(Pair("ADA", "USDT", perpetual=True), Side.SHORT, "exit_signal"),
    ],
}


@dataclass
class Run:
    exchange: FakeExchange
    folder: Path
    process: asyncio.subprocess.Process

    async def play(self, case):
        engine, pair, sign = self.exchange.engine, case.pair, case.side.sign
        wallet, way = engine.margin if pair.perpetual else engine.spot, case.side.name.lower()
        cash = wallet[pair.quote]
        signal(self.folder, {str(pair): f"enter_{way}"})
        await self.step(f"{pair} {way}: it enters", lambda: engine.held(pair))
        signal(self.folder, {})
        first = await self.step("  it places its stop", lambda: self.stop(pair))
        engine.cancel(first)
        first = await self.step("  it places again a stop that was cancelled", lambda: self.stop(pair))
        if pair.perpetual and case.ending == "exit_signal":  # after a stop it does not ask for funding
            engine.fund(pair, "0.0001")
        engine.move(pair, 100 + 10 * sign)
        moved = await self.step("  it moves its stop", lambda: self.stop(pair, beyond=first))
        if case.ending == "exit_signal":
            signal(self.folder, {str(pair): f"exit_{way}"})
        else:
            engine.move(pair, moved.trigger - Decimal("0.1") * sign)
        (booked,) = await self.step(f"  it closes by {case.ending}", lambda: self.closed(pair))
        await self.step("  it leaves no order behind", lambda: not engine.working(pair))
        self.compare(case, booked, wallet[pair.quote] - cash)

    def compare(self, case, booked, gained):
        engine, pair = self.exchange.engine, case.pair
        theirs = self.rows(
            "SELECT filled, average FROM orders WHERE ft_pair = ? AND filled ORDER BY id", pair
        )
        ours = [order for order in engine.orders if order.pair == pair and order.filled]
        profit = float(gained + engine.held(pair) * 100)  # dust is worth what it cost
        print(f"  its profit is {booked['close_profit_abs']:.4f}, and the fake's {profit:.4f}")
        agree = {
            "the reason": booked["exit_reason"] == case.ending,
            "the order that closed it": bool(ours[-1].trigger) == (case.ending != "exit_signal"),
            "the fills": [(round(row["filled"], 8), round(row["average"], 8)) for row in theirs]
            == [(float(order.filled), round(float(order.cost / order.filled), 8)) for order in ours],
            "the profit": isclose(booked["close_profit_abs"], profit, abs_tol=_CENT),
            "the coins left": abs(engine.held(pair)) < engine.markets[pair].step,
        }
        if differences := [name for name, same in agree.items() if not same]:
            raise Failed(f"the books differ in {', '.join(differences)}: {[*map(dict, theirs)]}, {ours}")

    async def step(self, name, done):
        with suppress(AssertionError):
            await until(lambda: self.process.returncode is not None or done(), seconds=120)
        if not (result := done()):
            raise Failed(f"this did not happen: {name.strip()}")
        print(name, flush=True)
        return result

    def stop(self, pair, beyond=None):
        stops = [order for order in self.exchange.engine.working(pair) if order.trigger]
        return stops[0] if len(stops) == 1 and not (beyond and stops[0].trigger == beyond.trigger) else None

    def closed(self, pair):
        return self.rows(
            "SELECT * FROM trades WHERE pair = ? AND NOT is_open AND fee_close_currency > ''", pair
        )

    def rows(self, query, pair):
        with closing(sqlite3.connect(self.folder / "tradesv3.sqlite")) as books:
            books.row_factory = sqlite3.Row
            return books.execute(query, [str(pair)]).fetchall()


def signal(folder, signals):
    (folder / "next.json").write_text(json.dumps(signals))
    (folder / "next.json").replace(folder / "signals.json")


async def faults_of(venv, folder, cases):
    pairs = [case.pair for case in cases]
    config = {"dry_run": False, "stake_amount": 1000, "internals": {"process_throttle_secs": 1}}
    config["entry_pricing"] = config["exit_pricing"] = {"price_side": "other", "use_order_book": True}
    if pairs[0].perpetual:
        config |= {"trading_mode": "futures", "margin_mode": "isolated"}
    faults, strategy = [], STRATEGY.format(shorts=pairs[0].perpetual)
    signal(folder, {})
    async with FakeExchange("binance") as exchange:
        for pair in pairs:
            exchange.engine.add(pair, 100, spread=Decimal("0.01"))
        _, *arguments = freqtrade_trade(venv, folder, exchange.url, pairs, strategy, **config)
        with (folder / "log").open("w") as log:
            # It inherits no proxy, and none of the owner's own settings for it.
            where = {"cwd": folder, "env": {"COLUMNS": "1000"}, "stdout": log, "stderr": log}
            process = await asyncio.create_subprocess_exec(
                venv / "bin/python", "-c", LAUNCH, *arguments, **where
            )
        try:
            for case in cases:
                await Run(exchange, folder, process).play(case)
        except Failed as failure:
            faults.append(str(failure))
        finally:
            logged = (folder / "log").read_text()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        print(f"{len(exchange.requests)} requests to {len({r.path for r in exchange.requests})} addresses")
    return faults + list(dict.fromkeys(f"it logged: {text}" for _, text in _COMPLAINT.findall(logged)))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.freqtrade_live", description=__doc__)
    parser.add_argument("venv", type=Path, metavar="FREQTRADE_VENV")
    parser.add_argument("--only", choices=CASES)
    given, failed = parser.parse_args(), False
    for name in [given.only] if given.only else CASES:
        print(f"## {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            if faults := asyncio.run(faults_of(given.venv.absolute(), Path(folder), CASES[name])):
                print(*(Path(folder) / "log").read_text().splitlines()[-30:], sep="\n", file=sys.stderr)
                print(*(f"FAILED: {fault}" for fault in faults), sep="\n")
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
