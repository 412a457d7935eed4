"""Blanks out what would be taken for a level and is none: dates, timeframes, ratios, and later steps."""

from bot.calls.spelling import any_of

_START = r"(?<![\w.,])"  # of a number
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_SPAN = r"(?:mins?|minutes?|hrs?|hours?|days?|weeks?|months?|years?|candles?|pips?|дн\w{1,2}|час\w{0,2})"
_INDICATOR = r"(?:rsi|[deswh]?ma|macd|adx|atr|vwap|fib(?:o|onacci)?)"
_RATIO = r"(?:r ?[:/&]? ?r{1,2}|risk ?(?:[:/-]|to)? ?reward|reward ?(?:[:/-]|to)? ?risk|crv)(?: ratio)?"
_SMALL = r"\d{1,2}(?:[.,]\d{1,2})?"

_NOISE = any_of(
    r"(?:https?://|www\.|\bt\.me/)\S+|(?<!\w)@[a-z]\w{4,}(?<!market)",
    # Dates and times.
    rf"{_START}(?:20\d\d([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:20\d\d))(?!\.?\d)",
    rf"{_START}(?:[0-3]\d\.[01]\d\.\d\d|0\d/\d\d(?:/\d\d)?|\d\d/0\d(?:/\d\d)?)(?![.,]?\d)",
    rf"{_START}{_DAY} {_MONTH}\b(?:,? 20\d\d)?|\bq[1-4](?: 20\d\d)?\b",
    rf"\b{_MONTH} (?:{_DAY}(?:,? 20\d\d)?|20\d\d)\b(?![.,]\d)",
    rf"{_START}(?<!tp )(?<!target )(?<!entry )[0-2]?\d:[0-5]\d(?::\d\d)?(?![.,]?\d)(?: ?[ap]m\b)?",
    rf"{_START}\d\d? ?[ap]m\b|\b(?:utc|gmt) ?[+-] ?\d\d?",
    # Timeframes and how long to hold.
    rf"{_START}(?:\d\d?(?:-| to ))?\d{{1,3}}(?:[ -]?{_SPAN}|[mhdwчм])\b(?!:\d)",
    r"\b(?:[hdw][14]|h12|m(?:1|5|15|30))\b",
    # Reward to risk, and indicators.
    rf"\b{_RATIO}\b[ :=~≈>-]{{0,4}}{_SMALL}(?: ?(?:[:/]|to) ?{_SMALL})?r?",
    rf"{_START}(?:1 ?: ?)?{_SMALL}(?: ?: ?1)? ?{_RATIO}\b(?![ :=~≈>-]{{0,4}}\d)",
    rf"\(1 ?: ?{_SMALL}\)|\({_SMALL} ?: ?1\)",
    rf"{_START}(?:9|20|21|50|55|99|100|200|0?\.(?:236|382|5|618|786)|1\.618)[ -]?{_INDICATOR}\b",
    rf"\b{_INDICATOR} ?(?:\d{{1,3}}|0\.\d{{1,3}}|\(\d{{1,3}}\))(?![.,]?\d|k)",
    r"\b(?:rsi|adx) (?:is|at|is at) \d\d(?![.,]?\d|k)",
    # A signal's serial number.
    r"(?:#|\b(?:signal|call|trade) (?:no|nr)\.? ?)\d{2,9}\b(?![.,]\d)|\b24/7\b",
)

_SENTENCE = r"(?:[^\n.;!|]|\.(?=\d)){0,120}"  # the rest of one
_CLAUSE = r"(?:[^\n.,;!|)]|[.,](?=\d)){0,80}"
_NO_PRICES = r"(?:(?:[^\n.;!|)\d]|\d{1,3} ?%){0,100}(?=[\n.;!|)]|\Z))?"  # the rest of a sentence without any
_WHEN = r"(?:after|once|when|if|upon|as soon as)"
_A_TARGET = (
    r"(?:the |each |every )?(?:(?:first|1st|second|2nd) )?"
    r"(?:tps?|targets?|t(?=\d)|take[ -]profit)(?: ?\d\b(?![.,]\d))?"
)
_TO_ENTRY = (
    r"(?:move(?= to)|(?:(?:move|moving|set|put|trail|shift|bring) (?:(?:your|the|my) )?)?"
    r"(?:sl|stop(?:[ -]?loss)?s?)) (?:goes |moves )?(?:to|at|->|→) (?:the )?(?:entry|be|b/e|break[ -]?even)\b"
)
# What to do later on is no news of the trade, and its numbers are no levels.
_LATER = any_of(
    r"\btrailing configuration(?:[^\n]{0,120}\n?){1,4}",
    rf"\b(?:{_TO_ENTRY},? )?{_WHEN} (?:(?:we |price |it )?(?:hit|reach)\w{{0,4}} )?{_A_TARGET}"
    rf"(?: is| gets)?(?: hits?| reached)?{_NO_PRICES}",
    rf"\b{_TO_ENTRY} (?:at|on|@) {_A_TARGET}|\b(?:at|on) {_A_TARGET},? {_TO_ENTRY}",
    rf"\b{_TO_ENTRY} {_WHEN}{_CLAUSE}",
    rf"\b(?:close|take|book|sell|secure) (?:half|partials?|profits?|\d{{1,3}} ?%)(?: off)? (?:at"
    rf"|on) {_A_TARGET}"
    r"(?! ?[:@=(-]? ?\$?\d)",
    rf"\b(?:cancel\w{{0,3}}|void|skip) (?:\w{{1,8}} ){{0,2}}(?:if|unless|after){_SENTENCE}",
    rf"\b(?:if not|once|when|until) (?:filled|triggered|in profit){_NO_PRICES}",
    rf"\b(?:do not|don'?t|never) (?:chase|fomo|risk|use|forget|over\w{{1,9}}){_CLAUSE}",
    rf"\b(?:do not|don'?t|never) (?:enter|buy|short) (?:above|below|over|under|if|with\w{{0,3}}"
    rf"|before){_CLAUSE}",
)
TRAIL = any_of(rf"\btrail(?:ing)?:?[ -](?:stop(?:[ -]?loss)?|sl\b|config|\d[\d.,]{{0,4}} ?%){_CLAUSE}")
_MOVING_THE_STOP = any_of(rf"\b{_TO_ENTRY}", TRAIL.pattern)
_AFTER_A_TARGET = any_of(
    rf"\bthen {_TO_ENTRY}",
    rf"(?:\b(?:tps?|t(?=\d)|targets?|take[ -]profits?|(?:half|\d{{1,3}} ?%)(?: off)? at)(?![a-z])"
    rf"|🎯){_SENTENCE}",
)


def without_distractors(text: str) -> str:
    return _NOISE.sub(" ", _LATER.sub(" ", text))


def without_management(text: str) -> str:
    """In a new call, these say how its stop is to move."""
    return _MOVING_THE_STOP.sub(" ", text)


def without_steps(text: str) -> str:
    """In a new call, what stands after a target is to be done there."""
    return _AFTER_A_TARGET.sub(" ", text)
