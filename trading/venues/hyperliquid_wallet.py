"""Whether a Hyperliquid key is an API wallet of the account. Only those cannot withdraw."""

import re

from market.clock import from_ms
from market.data.exchange import Client
from market.errors import UserError
from market.runtime.secrets import conceal
from trading.venues.answers import Unfit
from trading.venues.venue import Key

_ADDRESS, _PRIVATE_KEY = re.compile(r"0x[0-9a-f]{40}"), re.compile(r"(0x)?[0-9a-fA-F]{64}")
_CURVE_ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141


class ApiWallet:
    def __init__(self, client: Client, testnet: bool) -> None:
        """Checked before any request, since the address is sent as it is and might be a misplaced key."""
        self._client, self.account = client, str(client.walletAddress)
        self._page = f"app.hyperliquid{'-testnet' * testnet}.xyz/API"
        if not _ADDRESS.fullmatch(self.account):
            raise UserError(
                "VETODESK_EXCHANGE_KEY: on Hyperliquid this is your account's address, 0x and 40 digits."
            )
        if not (_PRIVATE_KEY.fullmatch(client.privateKey) and 0 < int(client.privateKey, 16) < _CURVE_ORDER):
            raise UserError(
                "VETODESK_EXCHANGE_SECRET: on Hyperliquid this is an API wallet's private key, 0x and "
                f"64 digits. Make one at {self._page}."
            )
        conceal(client.privateKey[-64:])
        self._signer = str(client.eth_get_address_from_private_key(client.privateKey)).lower()

    async def approval(self) -> Key:
        """Raises `Unfit` for any key but that of an API wallet which this account has approved."""
        if self._signer != self.account:
            for agent in await self._client.publicPostInfo({"type": "extraAgents", "user": self.account}):
                if agent["address"].lower() == self._signer:
                    until = agent["validUntil"]
                    return Key(trades=True, withdraws=False, expires=from_ms(until) if until else None)
        # That list leaves out a wallet with no name.
        role = await self._client.publicPostInfo({"type": "userRole", "user": self._signer})
        if role["role"] == "agent":
            if role["data"]["user"].lower() == self.account:
                return Key(trades=True, withdraws=False)
            raise Unfit(
                "VETODESK_EXCHANGE_KEY must be the address of the account that approved the API wallet, "
                "and not the wallet's own, a sub-account's or a vault's"
            )
        if role["role"] != "missing" or self._signer == self.account:
            raise Unfit(
                "VETODESK_EXCHANGE_SECRET is an account's own key, which can withdraw. "
                f"Take it off this machine, and make an API wallet at {self._page}"
            )
        raise Unfit(
            "the key in VETODESK_EXCHANGE_SECRET may not trade: no account has approved it, or it has "
            f"expired. Authorize an API wallet at {self._page}, and check VETODESK_EXCHANGE_TESTNET"
        )
