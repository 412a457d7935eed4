"""The words of a call, as regular expressions in which a space also matches a hyphen or nothing."""

from enum import Enum, auto


class Kind(Enum):
    ENTRY = auto()
    MORE = auto()  # a further entry
    TARGET = auto()
    STOP = auto()
    LONG = auto()
    SHORT = auto()
    BUY = auto()  # unlike LONG and SHORT, these may also name the way out
    SELL = auto()
    MARKET = auto()
    PRICE = auto()
    ABOVE = auto()
    BELOW = auto()
    LEVERAGE = auto()
    COIN = auto()
    OTHER = auto()  # it labels numbers that are no level
    LINK = auto()  # it may stand within a list of levels
    # These are not keywords.
    TARGET_SIGN = auto()
    STOP_SIGN = auto()
    MULTIPLE = auto()
    NUMBER = auto()
    PAIR = auto()
    WORD = auto()
    LINE = auto()
    SENTENCE = auto()
    OPEN = auto()
    CLOSE = auto()


_SHARE = r"(?:half|some|partials?|a third|the rest|rest|\d{1,3}%)"

ENGLISH = {
    Kind.ENTRY: r"entry targets?|entry|entries|enter(?:ing|ed)?|entery|enrty|ep|ent|e(?=\d? ?[:=])|e(?=[12] )"
    r"|(?:open|opening|avg|average) (?:price|entry)|open(?= ?[:@])|(?:get|got|getting|i'?m|jumped) in(?:to)?"
    r"|in(?= at| ?[@:])"
    r"|limit(?: orders?)?|trigger",
    Kind.MORE: r"dca|add(?:ing)? more|add(?= at| ?@| \d)|re entry|re buy|averag(?:e|ing) (?:down|at)",
    Kind.TARGET: r"take profits?(?: targets?)?|taking profits?|profit (?:targets?|taking|levels?|zones?)"
    r"|targets?|targett?ing|tragets?|tagets?|tgts?|trgts?|tg(?=\d)|t[./]?p\.?(?:'?s)?|pts?|t(?=\d\b| ?[:=])"
    r"|goals?"
    r"|objectives?|(?:looking|hold|holding|aiming|going|gunning|hoping|playing|shooting) for(?= \$?\.?\d)"
    r"|aim(?:ing)?"
    r"|(?:take|want to see)(?=:? \$?\d[\d.,]*+(?! ?%))|eyeing(?= \$?\d)"
    r"|exits?(?! (?:if|below|under|above|over|on))|cover(?:ing)?|buy back|(?:scale|scaling|cash) out"
    r"|trim(?:ming)?|out at"
    rf"|book profits?|(?:take|taking|sell|selling|close|book) {_SHARE}(?: off| out)?(?= at| ?@| around)",
    Kind.STOP: r"stop loss(?:es)?|stop los|stop targets?|stop'?s?|stp|s[./]?l\.?"
    r"|inval(?:id(?:ation|ated|ates)?)?"
    r"|cut loss(?:es)?|(?:cut|cutting|bail|out|exit|wrong)(?: it)?(?= (?:if|below|under|above|over|on))"
    r"|cut(?: it)?(?= at)"
    r"|risking to|risk to",
    Kind.LONG: r"long(?:ing|ed)?",
    Kind.SHORT: r"short(?:ing|ed)?",
    Kind.BUY: r"buy(?:ing|s|er)?|bought|bid(?:s|ding)?|accumulat(?:e|ing|ion)|add(?:ing|ed)|load(?:ing|ed)?"
    r"|grabb(?:ing|ed)|pick(?:ing|ed) up|ap(?:ing|ed)|scoop(?:ing|ed)?",
    Kind.SELL: r"sell(?:ing|s|er)?|fad(?:e|ing)|offers(?= (?:\w{1,9} )?at \$?\d)",
    Kind.MARKET: r"(?:current )?market(?: price| order)?(?! cap)|cmp|mkt|current(?: price| levels?)?|now"
    r"|here",
    Kind.PRICE: r"price|zone|range|area",
    Kind.ABOVE: r"above|over|breaks?(?: out)?(?! (?:below|under|down|even))|reclaims?",
    Kind.BELOW: r"below|under|beneath|break down|loses",
    Kind.LEVERAGE: r"leverage|lev|lvg|cross(?:ed)?|isolated",
    Kind.COIN: r"coin(?: name)?|pair|symbol|ticker|asset|token|name|instrument",
    Kind.OTHER: r"risk(?:ing)?|size|margin|amount|capital|deposit|balance|wallet|portfolio|allocation|invest"
    r"|liq(?:uidation)?|volume|vol|market cap|mcap|accuracy|win rate|hit rate|confidence|score|funding|ath"
    r"|(?:potential|expected|est) (?:profit|gain)|roi|posted|date|time|id|valid|qty|quantity|use",
    Kind.LINK: r"(?:short|mid|medium|long) term|and|then|to|or|at|around|about|approx|near|from|between|till"
    r"|until"
    r"|up|down|is|are|the|a|of|for|first|second|third|fourth|fifth|next|final(?:ly)?|last|main|rest|half"
    r"|runners?"
    r"|moon(?: bag)?|maybe|possibly|eventually|later|after that|followed by|also|even|stretch|extended|scalp"
    r"|swing|again|(?:(?:daily|weekly|candle) )?clos(?:e|es|ing)(?= (?:below|under|above|over))"
    r"|levels?|usd[tc]?|dollars?|bucks|\d(?:st|nd|rd|th)",
}

# These write a decimal point, as English does.
WITH_POINT = {
    Kind.ENTRY: "进场|進場|入场|入場|开仓|開倉|建仓|建倉|진입가?|エントリー|(?:ال)?دخول|ورود|จุดเขา",
    Kind.MORE: "补仓|補倉|加仓",
    Kind.TARGET: "止盈|目标|目標|목표가?|익절가?|利確|ターゲット|(?:ال)?(?:هدف|اهداف)|تارگت|حد سود|เปาหมาย",
    Kind.STOP: "止损|止損|손절가?|損切り?|(?:وقف|ايقاف) الخسارة|(?:ال)?وقف|(?:ال)?ستوب|حد ضرر|استاپ",
    Kind.LONG: "做多|开多|開多|多单|多單|(?<= )多(?!\\w)|롱|ロング|لانگ",
    Kind.SHORT: "做空|开空|開空|空单|空單|(?<= )空(?!\\w)|숏|ショート|شورت",
    Kind.BUY: "买入|買入|매수가?|買い|شراء|خرید",
    Kind.SELL: "卖出|賣出|매도가?|売り|بيع|فروش",
    Kind.MARKET: "市价|市價|现价|現價|시장가",
    Kind.LEVERAGE: "杠杆|槓桿|레버리지|レバレッジ|(?:ال)?رافعة|اهرم",
    Kind.LINK: "价格|價格|价|價|位|点|區間|区间|附近|第|[一二三]|الاول|الثاني|الثالث",
}

# Spanish, Portuguese, French, Italian, German, Dutch, Polish, Turkish, Indonesian, Vietnamese, Russian and
# Ukrainian, whose writers may use either decimal mark.
WITH_COMMA = {
    Kind.ENTRY: r"entradas?|entrar|entrées?|entrata|ingresso|einstieg\w{0,8}|einstig|instap|wejście"
    r"|giriş\w{0,2}"
    r"|masuk|vào lệnh|điểm vào|вход\w{0,2}|твх|вхід|входу|набор",
    Kind.MORE: r"добор|усреднение",
    Kind.TARGET: r"objetivos?|alvos?|metas?|tomar? (?:de )?(?:ganancias?|beneficios?)|objectifs?|cibles?"
    r"|obiettiv[oi]"
    r"|(?:kurs)?ziele?|doel(?:en)?|cele?|hedef(?:ler)?|kar al|sasaran|chốt lời|mục tiêu|цел[ьи]|ціл[ьі]"
    r"|тейк(?: профит)?\w{0,2}|тп|тр",
    Kind.STOP: r"stopp(?: loss)?|parada|pérdida|zarar (?:durdur|kes)|cắt lỗ|dừng lỗ|стоп(?: лосс?)?|сл",
    Kind.LONG: r"largo|uzun|лонг\w{0,2}",
    Kind.SHORT: r"corto|kısa(?! vade)|шорт\w{0,2}",
    Kind.BUY: r"comprar?|compro|achat|acheter|acquisto|kauf(?:en|zone)?|kupno|alış|alım|beli|mua|покупка"
    r"|покупаем"
    r"|купить|купівля",
    Kind.SELL: r"venta|venda|vender|vente|vendita|verkauf(?:en)?|sprzedaż|satış|jual|bán|продажа|продаем"
    r"|продаж",
    Kind.MARKET: r"mercado|marché|mercato|markt|piyasa|рынку|рынок|ринку|текущ\w{2}",
    Kind.PRICE: r"precio|preço|prix|prezzo|preis|fiyat|harga|giá|цена|ціна|zona|зона|диапазон",
    Kind.ABOVE: r"encima|acima|dessus|sopra|über|выше",
    Kind.BELOW: r"debajo|abaixo|sous|sotto|unter|ниже",
    Kind.LEVERAGE: r"apalancamiento|alavancagem|levier|leva|hebel|dźwignia|kaldıraç|đòn bẩy|плечо|плече",
    Kind.COIN: r"moneda|moeda|paire|монета|пара",
    Kind.OTHER: r"riesgo|risco|risque|risiko|риск|депозит\w?",
    Kind.LINK: r"y|e|et|und|ve|dan|bis|bei|de|en|em|entre|hasta|luego|puis|dann|затем|até|и|до|от|по",
}

# In any case these are words first, and coins only where nothing else could be.
EVERYDAY = frozenset(
    """
    A ACE ACT AI ALL ALPHA ALT AM AN ANY API AS AT AUCTION BABY BAND BANK BAR BE BEAM BEAR BIG BIT BLUR BOND
    BULL BY CAT CITY COOKIE CORE COW DASH DATA DEEP DO DOG DOGS DRIFT EDGE EPIC FLOW FLUX FOR FORM FORTH FUN
    GAS GET GM GO GOAT GOOD HARD HAS HIGH HOME HOOK HOT I IF IN IO IT JUST KEY LAYER LIKE LIT LOW MAGIC
    MAJOR MASK MAX ME MEME MOVE MY NEAR NEW NO NOT OF OG OK OM ON ONE OPEN ORDER OUT PEOPLE PLAY PORTAL
    PRIME PRO PUMP QUICK RARE RED ROSE S SAFE SIGN SO SOON SPELL STEP SUN SUPER T THE TIME TO TOP TRADE
    TURBO UP US USUAL W WAVES WE WELL WILL WIN YOU
    """.split()  # noqa: SIM905
)
# What channels write in capitals or as tags, and is no coin.
JARGON = frozenset(
    """
    ALERT ALTCOIN ALTCOINS ALTS ANALYSIS BINANCE BINGX BITGET BREAKOUT BULLISH BEARISH BUSD BYBIT CALL CALLS
    COINBASE CPI CRYPTO DAYTRADE DEFI DIRECTION DYOR ETF EXCHANGE FDUSD FOMC FREE FUTURE FUTURES GEM HODL
    HTF IDEA INTRADAY KRAKEN KUCOIN LTF MEXC NFA OKX PERP PERPS PERPETUAL POSITION PREMIUM RISKY RSI SCALP
    SCALPING SETUP SIDE SIGNAL SIGNALS SPOT SWING THIS TRADING TYPE UPDATE USD USDC USDT UTC VIP
    """.split()  # noqa: SIM905
)
