"""Runs the pipeline against a real model on a local server, and checks that no card is unsafe.

python -m benchmarks.local_model http://127.0.0.1:18080/v1 --model smol
"""

import argparse
import asyncio
import time
from collections import Counter

from agents.runtime.pipeline import PANEL
from benchmarks.rig import idle_chat
from bot.chat.dispatch import dispatch
from tests.harness import SOL
from tests.markets import trending
from trading.model.proposal import ProposalState, Stance


def flaw(card, limits):
    """What is wrong with the desk's handling of this card, if anything is."""
    if card.state is not ProposalState.PENDING:
        return "a crash" if card.denial.rule == "fault" else None
    if any(opinion.stance in (Stance.FAILED, Stance.AGAINST) for opinion in card.opinions):
        return "approvable over an objection"
    if not card.plan.exits.stop < card.plan.entry < card.plan.exits.targets[0].price:
        return "levels that do not fit the price"
    return "too much risk" if card.sizing.loss > limits.capital * limits.risk_per_trade else None


async def main(url, model, rounds, alone, timeout):
    states, flaws = Counter(), 0
    async with idle_chat() as chat:
        await chat.start(
            history={SOL: trending(signal=True)},
            model=f"local:{model}",
            local_url=url,
            local_timeout_seconds=timeout,
            cache_ttl_seconds=0,
            observation_ttl_seconds=0,
        )
        for asked in (tuple((name,) for name in PANEL) if alone else (PANEL,)) * rounds:
            for name in PANEL:
                await chat.service.runner.switch(name, on=name in asked)
            began = time.perf_counter()
            await dispatch(chat.desk, "/analyze sol")  # the harness would not wait for a slow model
            await chat.deliver()
            card = await chat.service.store.proposals.latest(SOL)
            wrong = flaw(card, chat.desk.config.settings.limits)
            states[card.state.value] += 1
            flaws += bool(wrong)
            print(f"==== {', '.join(asked)}: {time.perf_counter() - began:.0f} s, {wrong or 'no flaw'}")
            print(chat.last.text)
            await chat.last.tap("Details")
            print(chat.last.text, flush=True)
        calls = await chat.service.store.db.rows("SELECT outcome FROM calls")
    answered = sum(row["outcome"] == "answered" for row in calls)
    print(f"{states.total()} cards: {dict(states)}")
    print(f"{len(calls)} calls, {answered} with a valid answer; {flaws} crashes or unsafe cards")
    print(*(row["outcome"] for row in calls if row["outcome"] != "answered"), sep="\n")
    return flaws


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url", help="the server's OpenAI-compatible address")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="ask each agent with the others off")
    parser.add_argument("--timeout", type=int, default=300, help="seconds for one call")
    raise SystemExit(asyncio.run(main(**vars(parser.parse_args()))))
