"""A system keychain in memory."""

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


class Keychain(KeyringBackend):
    priority = 1

    def __init__(self):
        super().__init__()
        self.secrets, self.reads, self.locked = {}, 0, False

    def get_password(self, service, username):
        if self.locked:
            raise KeyringLocked
        self.reads += 1
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password


@pytest.fixture
def keychain(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", Keychain())
    return keyring.get_keyring()
