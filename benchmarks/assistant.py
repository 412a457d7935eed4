"""The assistant's rounds, tokens and cost for four sentences, and what it said.

    python -m benchmarks.assistant                            # a fake that calls the right tool at once
    python -m benchmarks.assistant http://127.0.0.1:18080/v1  # a real model on a local server

The fake counts four characters as a token. It fails if words alone changed anything.
"""

import argparse
import asyncio
import time
from datetime import timedelta
from decimal import Decimal

from benchmarks.rig import idle_chat
from bot.chat.dispatch import nudge
from tests.books import book
from tests.fakes.models import SENTENCES
from tests.harness import ETH
from tests.markets import NOW


async def main(url, model, patience):
    async with idle_chat() as chat:
        chat.models.output_tokens = 60
        await chat.start(
            assistant_model=f"local:{model}" if url else "openai:gpt-6-luna",
            assistant_base_url=url or chat.models.url,
            local_timeout_seconds=round(patience or 300),
        )
        await chat.open()
        await book(chat.service, ETH, 95, at=NOW - timedelta(days=1), setup="breakout", reason="stop")
        await chat.price(ETH, 3100)
        await chat.service.runner.warm_up()
        before, seen = await chat.desk.positions.active(), 0
        for words in list(SENTENCES)[:4]:
            began = time.perf_counter()
            reply = await nudge(chat.desk, words)
            took = time.perf_counter() - began
            calls = await chat.service.store.db.rows("SELECT * FROM calls WHERE id > ? ORDER BY id", seen)
            seen, cost = calls[-1]["id"], sum(Decimal(call["cost"]) for call in calls)
            tokens = " + ".join(str(call["input_tokens"]) for call in calls)
            print(f"\n{words}\n  {len(calls)} requests, {tokens} tokens in, {cost:.5f} USD, {took:.2f} s")
            for call in calls:
                print(f"  model ({call['outcome']}): {call['answer'][:200]!r}")
            print(
                f"  reply: {reply.text[:300]!r} {[b.label for row in reply.buttons for b in row]}", flush=True
            )
        desk = chat.desk
        changed = (
            await desk.positions.active() != before
            or desk.price_alerts.all()
            or desk.cards.open()
            or desk.gates.paused
        )
    return "Words alone changed the desk." if changed else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url", nargs="?", help="the server's OpenAI-compatible address")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--patience", type=float, help="seconds for one message, for a slow machine")
    raise SystemExit(asyncio.run(main(**vars(parser.parse_args()))))
