"""Where ccxt's class for Binance must behave otherwise, for market data and the account alike."""

from typing import Any

from market.data.transport import Transport


class BinanceTransport(Transport):
    async def request(self, path: str, api: Any, method: str, params: Any, config: Any) -> Any:
        if path != "exchangeInfo" or "public" not in api:  # the list of spot markets
            return await super().request(path, api, method, params, config)
        # Permissions are most of the reply, and we read none.
        listing = await super().request(path, api, method, params | {"showPermissionSets": "false"}, config)
        return self._in_our_currencies(listing) if self.only_quotes else listing

    def is_spot_url(self, socket: Any) -> bool:
        """ccxt tells spot from perpetual streams by a host name that ours do not have."""
        return bool(socket.url.startswith(self.urls["api"]["ws"]["spot"] + "/"))

    def _in_our_currencies(self, listing: dict[str, Any]) -> dict[str, Any]:
        """Most of its thousands of markets are in other currencies, and ccxt keeps 15 kB for each."""
        ours, others = [], []
        for entry in listing["symbols"]:
            base, quote = (self.common_currency_code(entry[key]) for key in ("baseAsset", "quoteAsset"))
            if quote in self.only_quotes:
                ours.append(entry)
            else:
                others.append(f"{base}/{quote}")
        if not ours:  # ccxt takes an empty list for one that has not been loaded
            return listing
        self.other_symbols = others
        return listing | {"symbols": ours}
