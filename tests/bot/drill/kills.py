"""Kills a drill at each of its requests on every fake exchange, and checks that the next run cleans up."""

import asyncio
import logging
import os
import sys
from itertools import count
from tempfile import TemporaryDirectory

import pytest

from tests.bot.drill.test_endings import recovers_from_kill
from tests.fakes.exchange.account import LIVE
from tests.harness import clean_environment


async def failures(kind):
    found = []
    for number in count():
        for served in (False, True):
            clean = await recovers_from_kill(kind, number, served=served, among=None)
            if clean is None:
                print(f"{kind}: {2 * number} kills, {len(found)} not cleaned up", *found, flush=True)
                return found
            found += [] if clean else [(number, served)]
    return found


if __name__ == "__main__":
    logging.disable()
    with pytest.MonkeyPatch.context() as patch, TemporaryDirectory() as folder:
        clean_environment(patch)
        patch.chdir(folder)
        os.environ["CREDENTIALS_DIRECTORY"] = folder
        sys.exit(any([asyncio.run(failures(kind)) for kind in sys.argv[1:] or LIVE]))  # noqa: C419
