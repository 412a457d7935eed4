import os
import socket
import ssl

import pytest
from hypothesis import settings

from tests import repeats, thrift
from tests.fakes.models import FakeModels
from tests.fakes.server import Pages
from tests.fakes.telegram import FakeTelegram
from tests.harness import Chat, clean_environment
from tests.keychain import keychain  # noqa: F401
from tests.terminal import logging_restored, vetodesk  # noqa: F401

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

_LOOPBACK = ("127.0.0.1", "::1", "localhost", None)


def pytest_addoption(parser):
    parser.addoption(
        "--other-venues", action="store_true", help="run only the repeats that are usually left out"
    )


def pytest_collection_modifyitems(config, items):
    left_out = repeats.among(items)
    if config.getoption("--other-venues"):
        left_out = set(items) - left_out
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, as a fifth of the time goes to waiting for real processes."""
    return (os.cpu_count() or 1) + 1


def pytest_configure():
    thrift.collect_less()


def pytest_collection_finish():
    thrift.collect_less()


@pytest.fixture(autouse=True)
def thrifty(monkeypatch):
    monkeypatch.setattr(ssl, "create_default_context", thrift.tls_context)
    # Many containers set it, and each process that a test starts would compile the whole source again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No key from the developer's environment, no real data folder and no outside connection."""
    clean_environment(monkeypatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VETODESK_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "secrets"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    connect, resolve = socket.socket.connect, socket.getaddrinfo

    def loopback_only(host):
        if (host.decode() if isinstance(host, bytes) else host) not in _LOOPBACK:
            pytest.fail(f"a test tried to reach {host}")

    def guarded_connect(self, address):
        if self.family != socket.AF_UNIX:
            loopback_only(address[0])
        return connect(self, address)

    def guarded_resolve(host, *rest, **options):
        loopback_only(host)
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_resolve)


@pytest.fixture
def sqlite_in_place(monkeypatch):
    """For a long test of one thing after another, where handing each query to a thread is a third of it."""
    monkeypatch.setattr("aiosqlite.connect", thrift.connect_in_place)


@pytest.fixture
async def telegram():
    async with FakeTelegram() as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture
async def models():
    async with FakeModels() as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture
async def pages():
    async with Pages() as fake:
        yield fake


@pytest.fixture
async def idle_chat(telegram, models, monkeypatch):
    """Not started yet: call `start` with the settings that the test needs."""
    chat = Chat(telegram, models, monkeypatch)
    yield chat
    await chat.stop()


@pytest.fixture
async def chat(idle_chat):
    """Signals only, on paper, with SOL at 100."""
    return await idle_chat.start()


@pytest.fixture
async def agent_chat(idle_chat):
    """The same, with every agent on."""
    return await idle_chat.start(agents=True)
