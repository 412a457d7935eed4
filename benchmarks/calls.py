"""Scores the call reader on files of messages or, without any, times how soon a forward is acknowledged.

python -m benchmarks.calls [FILE.jsonl...]
"""

import asyncio
import json
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.running import AGENTS, percentile, world_of
from bot.calls.reader import LONGEST_TEXT, read
from tests.calls import EXACT, NO_CARD, WRONG_CARD, scored
from tests.fakes.telegram import channel

LIMIT_MS, FORWARDS, LISTED = 100, 30, 2000
CALL = "#C0/USDT LONG\nEntry 97-98.{:02}\nTargets 104, 108, 115\nSL 94\nLeverage 10x"
HOSTILE = ("1", "1 ", "1,", "tp ", "a", "#C1 long 1 sl 2 ", "(", " ", "\n", "sl to ", "1️⃣", "止盈", "stop 1\n")


def score(path):
    results = list(scored(path))
    for each in results:
        if each.verdict != EXACT:
            print(f"{each.verdict}: {each.text!r}")
            print(*(f"  {json.dumps(call, default=float)}" for call in (each.expected, each.got)), sep="\n")
    counts = Counter(each.verdict for each in results)
    print(f"{path.name}: {len(results)} messages,", end=" ")
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in (EXACT, NO_CARD, WRONG_CARD)))
    return counts[WRONG_CARD]


def slowest_reading():
    """Milliseconds of CPU time for the worst of some texts that are made to be slow."""
    spent = []
    for piece in HOSTILE:
        began = time.process_time()
        read((piece * LONGEST_TEXT)[:LONGEST_TEXT])
        spent.append(time.process_time() - began)
    return 1000 * max(spent)


async def acknowledgements():
    """Seconds from each forward's arrival at Telegram to the answer's, through `vetodesk run` with agents."""
    async with world_of(1) as world:
        engine, telegram, seconds = world.exchange.engine, world.telegram, []
        [traded] = engine.markets
        for number in range(1, LISTED):
            engine.add(type(traded)(f"C{number}", "USDT"), 100)
        await world.run(**AGENTS, pairs=traded)
        await world.process.until(lambda: "no signal" in world.process.output)
        for number in range(FORWARDS):
            before, began = len(telegram.messages), time.perf_counter()
            telegram.type(CALL.format(number), forward_origin=channel(world.clock.now()))
            await world.next("LONG C0/USDT")
            answer = next(message for message in telegram.messages[before:] if "📥" in message.text)
            seconds.append(answer.arrived - began)
        return seconds


def main(paths):
    if paths:
        return sum(map(score, paths))
    seconds = asyncio.run(acknowledgements())
    print(f"{FORWARDS} forwards, {LISTED:,} listed pairs. Acknowledged in (limit {LIMIT_MS} ms):")
    print(f"first {1000 * seconds[0]:.0f} ms, median {percentile(seconds, 0.5):.0f} ms,", end=" ")
    print(f"slowest {percentile(seconds, 1):.0f} ms")
    print(f"{slowest_reading():.0f} ms to read the slowest of {len(HOSTILE)} hostile texts of full length")
    return percentile(seconds, 1) > LIMIT_MS


if __name__ == "__main__":
    sys.exit(bool(main([Path(name) for name in sys.argv[1:]])))
