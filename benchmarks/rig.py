"""The test harness outside pytest, in a throwaway folder and blind to the owner's settings and keys."""

import os
from contextlib import asynccontextmanager, contextmanager
from tempfile import TemporaryDirectory

from pytest import MonkeyPatch

from tests.fakes.models import FakeModels
from tests.fakes.telegram import FakeTelegram
from tests.harness import Chat

_OWNERS = ("VETODESK_", "TELEGRAM_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "AWS_")


@contextmanager
def throwaway():
    with TemporaryDirectory() as folder, MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_OWNERS)]:
            patch.delenv(name)
        patch.chdir(folder)
        patch.setenv("VETODESK_DATA_DIR", folder)
        for name in ("CALENDAR_URL", "NEWS_FEEDS", "FEAR_GREED_URL", "BRIEFING_TIME"):
            patch.setenv(f"VETODESK_{name}", "off")
        yield patch


@asynccontextmanager
async def idle_chat():
    with throwaway() as patch:
        async with FakeTelegram() as telegram, FakeModels() as models:
            chat = Chat(telegram, models, patch)
            try:
                yield chat
            finally:
                await chat.stop()
