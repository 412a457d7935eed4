"""The test harness outside pytest, in a throwaway folder and blind to the owner's settings and keys."""

import os
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory

from pytest import MonkeyPatch

from tests.fakes.models import FakeModels
from tests.fakes.telegram import FakeTelegram
from tests.harness import Chat

_OWNERS = ("VETODESK_", "TELEGRAM_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "AWS_")


@asynccontextmanager
async def idle_chat():
    with TemporaryDirectory() as folder, MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_OWNERS)]:
            patch.delenv(name)
        patch.chdir(folder)
        async with FakeTelegram() as telegram, FakeModels() as models:
            chat = Chat(telegram, models, patch)
            chat.configure(data_dir=folder, calendar_url="off", news_feeds="off", fear_greed_url="off")
            try:
                yield chat
            finally:
                await chat.stop()
