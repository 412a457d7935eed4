import socket
import ssl

import pytest
from hypothesis import settings

from tests import thrift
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
    parser.addoption("--every-site", action="store_true", help="repeat OKX's tests on its regional sites")


def pytest_collection_modifyitems(config, items):
    """The regional sites run OKX's own code, so by default only the tests about them are run there."""

    def repeats(item):
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        regional = any(isinstance(value, str) and value in ("myokx", "okxus") for value in given)
        return regional and item.path.name != "test_okx_sites.py"

    if not config.getoption("--every-site"):
        config.hook.pytest_deselected(items=[item for item in items if repeats(item)])
        items[:] = [item for item in items if not repeats(item)]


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
