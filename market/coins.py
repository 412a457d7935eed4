"""Which of an exchange's assets are coins with a price of their own.

The rest track something else: money, another coin, a metal or a share. No exchange marks them all, so this
goes by name, and patterns are kept narrow: JUP and SYRUP are not leveraged, nor W, WIF and WOO wrapped.
"""

import re
from collections.abc import Container

from market.currencies import CASH

_MONEY = """DAI PAX UST FRAX GHO MIM FEI DOLA VAI SBD U AEUR EURC EURCV EURI EUROC EUROP EURQ EURR EURS EURT
    EURE AGEUR TGBP GBPT QCAD CADC AUDX AUDD AUDF BRL1 BRZ BIDR IDRT BKRW BVND GYEN JPYC MXNB XSGD TRYB
    AED ARS COP CZK HKD NGN NZD PHP RUB SGD UAH"""
_WRAPPED = """WBTC TBTC CBBTC RENBTC BTCB LBTC KBTC FBTC UBTC XBTC SOLVBTC WETH BETH WBETH STETH WSTETH
    CBETH RETH METH CMETH EETH WEETH EZETH RSETH LSETH OSETH SFRXETH UETH ETH2 WBNB SLISBNB WSOL BNSOL BBSOL
    OKSOL MSOL JITOSOL JUPSOL LSSOL USOL WTRX WAVAX SAVAX WMATIC WPOL WHYPE STHYPE KHYPE WNXM WAXL BDOT"""
_METALS = "PAXG XAUT XAUT0 XAUM KAU KAG DGX XAU XAG XPT XPD GOLD SILVER COPPER NATGAS"
# Sold as AAPLX, AAPLON, AAPLB or XAAPL. Tickers that give a coin's name that way are left out: V, MA, DIA.
_SHARES = """AAPL ABBV ACN AMD AMZN AVGO AZN BABA BRKB COIN CRCL CRWD CSCO GLD GME GOOG GOOGL HOOD IBM INTC
    IWM JNJ JPM LLY MCD META MRVL MSFT MSTR NFLX NVDA ORCL PFE PLTR QQQ SLV SNDK SPY STRC TQQQ TSLA TSM UNH
    WMT XOM"""
_SHARE_TOKENS = {
    form.format(ticker) for ticker in _SHARES.split() for form in ("{}", "{}X", "{}ON", "{}B", "X{}")
}
_TRACKERS = frozenset({*CASH, *f"{_MONEY} {_WRAPPED} {_METALS} BULL BEAR".split(), *_SHARE_TOKENS})
_DOLLAR = re.compile(r"USD.{0,3}|.{1,4}USD[A-Z0-9]?")
_GEARED = re.compile(r".{2,}[2-5][LS]")  # BTC3L
_DIRECTED = re.compile(r"(.{3,}?)(UP|DOWN|BULL|BEAR)")  # BTCUP
_UNDERLYING = frozenset(
    "1INCH AAVE ADA BCH BNB BTC DOT EOS ETH FIL LINK LTC SOL SUSHI SXP TRX UNI XLM XRP XTZ YFI".split()  # noqa: SIM905
)


def is_own_coin(name: str, others: Container[str] = ()) -> bool:
    """Not a stablecoin, fiat money, a leveraged, wrapped or staked token, a metal or a share.

    `others` are the names listed beside it, by which a token such as DOGEUP is known for what it is.
    """
    if name in _TRACKERS or _DOLLAR.fullmatch(name) or _GEARED.fullmatch(name):
        return False
    directed = _DIRECTED.fullmatch(name)
    return not (directed and (directed[1] in _UNDERLYING or directed[1] in others))
