"""The phrases which show that a text with levels in it is no new call."""

import re

from bot.calls.spelling import any_of

_LEVEL = r"(?:tps?|targets?|take[ -]?profits?|sl|stop(?:[ -]?loss)?|entry|entries|t(?=\d))"
_AUXILIARY = r"(?:and|zone|was|were|is|are|has|have|been|got|just|all|already|now|one|two)"
_HAPPENED = r"(?:hit|reached|done|achieved|smashed|completed?|filled|triggered|touched|tagged|secured|nailed)"
_WHICH = r"(?:our|the|my|all|both|first|second|final|\d\w{0,2})"
_TRADE = r"(?:call|signal|trade|setup|position|long|short)"
_GAIN = r"[+-]? ?\d[\d.,]{0,8} ?%"
_NOT_A_PLAN = "".join(f"(?<!{word}.)" for word in ("take", "potential", "expected", "target", "stop", "max"))

REPORT = any_of(
    # A level has been met.
    rf"\b{_LEVEL}(?:[^a-z\n]|(?<=\d)k|\b{_AUXILIARY}\b){{0,24}}?\b{_HAPPENED}\b(?! rate)",
    rf"\b(?:hit|reached|smashed|nailed|tagged) (?:{_WHICH} ){{0,3}}{_LEVEL}(?![a-z])",
    r"\b(?:stopped out|got stopped|stopped at|wicked out|liquidated|(?:got|we'?re|order) filled)\b",
    # The trade is under way, or over.
    r"\b(?:in profit|took (?:some )?profits?|booked|banked|exited|sold (?:it |them |all )?(?:at|for))\b",
    r"\b(?:still|i was|we were|been) (?:holding|running|open|long|short|in (?:the|this|my|our))\b",
    rf"\b(?:my|our) \S{{2,12}} {_TRADE} (?:from|is|was|has)\b",
    rf"\b(?:{_TRADE}|manually|fully|i|we|just) closed\b|^\W{{0,6}}(?:closed|update)\b",
    r"\bclosed (?:at|in|with|for|my|our|the|it|manually)\b|\bstatus ?: ?(?:closed|running)",
    r"(?<!will )(?<!to )(?<!'ll )(?<!an )(?<!next )\bupdate\b(?! (?:soon|later|you))",
    r"\b(?:recap|results?|backtest\w{0,3}|expired|missed (?:it|this|the entry|by)|without us)\b",
    r"\binvalidated\b(?! ?(?:if|on|below|above|under|over|at|by|with|:))",
    r"\balready (?:pumped|ran|moved|up|played)\b|\bplayed out\b",
    rf"\b{_LEVEL} (?:stays|remains|unchanged|is still)\b|\bin the bag\b|\bvoid(?:ed)?\W{{0,3}}$",
    rf"\b(?:keep|hold)(?:ing)? (?:the|your|our|my) (?:\S{{2,12}} )?{_TRADE}s?\b(?! (?:size|small|until|for))",
    # It has a result.
    rf"\b(?:long|short)[^\w\n]{{1,6}}(?<=\+){_GAIN}",
    rf"{_NOT_A_PLAN}\b(?:profit|pnl|p&l|loss) ?[:=] ?{_GAIN}(?! ?- ?\d)",
    rf"\b(?:made|running|gained|printed) {_GAIN}|\b(?:up|pumped) {_GAIN} (?:since|from|already|on)",
    rf"{_GAIN} (?:so far|since (?:our|the|my|entry)|for (?:our|vip|the) )",
    # It looks back.
    rf"\b(?:{_LEVEL} (?:was|were)|(?:we|i) (?:called|gave|told|shared|posted)|told you|as called)\b",
    r"\b(?:(?:would|could|should)(?: have|'ve)|if you (?:had|took|bought|followed)|had you)\b",
    r"\b(?:remember (?:our|my|this|when)|throwback|congrat\w{1,9})\b",
    rf"\b(?:yesterday|last (?:week|month|night))'?s (?:\S{{1,12}} ){{0,2}}{_TRADE}",
    r"\b(?:yesterday|last (?:week|month|year)),? (?:we|i)\b",
    rf"\blast \w{{3,6}}day'?s?\b|\b(?:was|were) (?:posted|sent|given|called|shared)\b|\bold {_TRADE}",
    r"\b(?:entered|bought|longed|shorted|called|posted|opened)\b[^\n]{0,40}\b(?:ago|yesterday|last week)\b",
    r"\b(?:he|she|they|someone|somebody|guy|whale|trader) (?:just )?(?:longed|shorted|bought|opened|went)\b",
    # Other languages.
    r"\b(?:alcanzados?|cumplidos?|logrados?|atingidos?|batidos?|atteints?|raggiunt[oi]|erreicht)\b",
    r"\b(?:tercapai|geldi|ulaşıldı|cerrad[ao]|fechad[ao]|ausgestoppt|resultados?)\b",
    r"\b(?:достигнут|взят[аы]?\b|взяли|выполнен|отработал|закрыт[аы]?\b|выбил|итоги)",
    r"\b(?:закры(?:ваем|ваю|ли?|вайте)|закрива\w{1,3}|cerramos|cierro|cerrando|fecha(?:mos|ndo)|fechei)\b",
    r"\b(?:encerra\w{2,3}|geschlossen|clôtur\w{1,3}|chius[ao]|chiudo|kapat\w{2,7}|ditutup)\b|平仓|平倉",
    "达成|達成|已止[盈损]|已到|到达|달성|تحقق",
)
UNDECIDED = any_of(
    r"\bno (?:trade|position|entry|setup)s?(?: (?:for|yet|today|here|now|until)\b|\W{0,3}$)",
    r"\bnot (?:a (?:signal|call|trade)|entering|taking (?:this|it))\b|\bstay(?:ing)? (?:out|away|flat)\b",
    r"\b(?:do not|don'?t|wouldn'?t|won'?t|never|not) (?:go |going )?"
    r"(?:enter|buy|buying|take this|trade this|(?:long|short)(?:ing)?\b(?![ -]term))",
    r"\b(?:example|hypothetical\w{0,2}|imagine|let'?s say|suppose|say you|lesson|quiz|poll|template)\b",
    r"\bprice (?:prediction|forecast)\b"
    r"|\b(?:how|what) (?:a|our|each) (?:\w{1,9} )?(?:signal|call)s? looks?\b",
    r"\bnot (?:in )?yet\b|\b(?:might|may) (?:go )?(?:long|short|buy|enter)\b|\bsample\b",
    r"\b(?:should (?:i|we)|would you|is (?:it|this|that) (?:a )?(?:good|too|ok|safe))\b",
    r"\b(?:(?:did|has) any(?:one|body)|who (?:else )?(?:took|caught|is))\b",
)
# These count only against a call that has no stop.
HEDGED = any_of(
    r"\b(?:i'?d|would|might|may|could|maybe|think(?:ing)?|consider\w{0,3}|watching)\b|\?",
    r"\b(?:analysts?|whales?|predict\w{0,4}|forecast|says?|buys|sells|opens|opened)\b",
)
RESULT = any_of(rf"\b(?:roi|roe|pnl|(?:mark|last|exit|close) price)\b|{_NOT_A_PLAN}\bprofit {_GAIN}")
ADVERT = any_of(
    r"\b(?:vip|premium|subscri\w{2,6}|join|promo\w{0,4}|discount|lifetime|giveaway|airdrop|referral)\b",
    r"\b(?:bonus|sign up|upgrade|members|unlock)\b|🔒",
)
# Under a call, such a line is about other trades.
BOAST = any_of(
    r"\b(?:last|previous|past|recent|yesterday'?s?) (?:\S{1,12} )?(?:call|signal|trade|week|month|result)",
    r"\b(?:(?:this|every|per|a) (?:week|month|day)|yesterday|weekly results|accuracy|win ?rate)\b",
    r"\b(?:join|subscribe|our results|more (?:signals|calls))\b",
)
NEXT_ONE = any_of(r"\b(?:next|new|another) (?:one|call|signal|trade|setup)\b")
# The owner is asking about the desk, or telling it something.
OWN_TALK = any_of(
    r"\b(?:my|move|set|change|raise|lower|tighten|close|cancel|if|when|what|why|how|did|was|bought)\b"
)
ADDRESSED = any_of(
    r"\?\W{0,4}\Z|\A\W{0,4}(?:what|why|how|should|can|could|would|is|does|did|explain)\b",
    r"\A\W{0,4}(?:show(?! time)|check)\b",
    r"\b(?:ping|alert|notify|remind|tell|wake) me\b",
)
INSTRUCTION = any_of(
    r"\A\W{0,4}(?:please )?(?:change|edit|update|set|put|make|move|take profit|cover|buy back|exit|reduce"
    r"|close|stop|cancel|adopt|veto|approve|chart|analy[sz]e|backtest|work out|calculate)\b"
    r"(?!/| (?:long|short)\b)",
    r"\b(?:the|my) (?:[#$]?[\w/]{2,12} )(?:long|short)\b(?![ -]term)",
    r"\b(?:thoughts|i went)\b",
)
COMMENTARY = any_of(r"\b(?:the|is|are|and|of|we|it|has|with|this|that|at|to|support|resistance)\b")
SIZE = any_of(
    r"\b(?:risk(?:ing)?|size|margin|amount|invest|use)[ :=-]{1,3}\$?\d[\d.,]{0,9}+(?! ?x)",
    r"% of (?:your |the )?(?:balance|deposit|capital|portfolio|account)",
    r"\b(?:buy|buying|long|short) \$?\d[\d.,]{0,9}k? (?:of|worth|\w{2,10} (?:at|@))",
)
STOP_ON_CLOSE = any_of(
    r"\b(?:sl|stop|invalid\w{0,5})\b:?\n?[^\n.]{0,30}(?:\.\d[^\n.]{0,20})?\bclos(?:e|es|ing)\b"
)

_TICK = re.compile("[✅✔☑✓]")
_TICKED_PRICE = re.compile(r"\A[^✅✔☑✓]*\d\W{0,6}[✅✔☑✓](?!\W{0,3}(?:t|\d))|\d\W{0,6}[✅✔☑✓]\W*\Z", re.I)


def is_ticked_off(entries: list[str], targets: list[str]) -> bool:
    """A tick after a level, or before only some targets' lines, marks it as met. Any other is a bullet."""
    ticked = [line for line in targets if _TICK.search(line)]
    return 0 < len(ticked) < len(targets) or any(map(_TICKED_PRICE.search, entries + targets))
