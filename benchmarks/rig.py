"""The test harness outside pytest, in a throwaway folder and blind to the owner's settings and keys."""

from contextlib import asynccontextmanager, contextmanager
from tempfile import TemporaryDirectory

from pytest import MonkeyPatch

from tests.fakes.models import FakeModels
from tests.fakes.telegram import FakeTelegram
from tests.harness import Chat, clean_environment


@contextmanager
def throwaway():
    with TemporaryDirectory() as folder, MonkeyPatch.context() as patch:
        clean_environment(patch)
        patch.chdir(folder)
        patch.setenv("VETODESK_DATA_DIR", folder)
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
