"""Undoes styling, so that each letter and number has one spelling."""

import re
import unicodedata
from functools import lru_cache

LETTER = r"[A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0370-\u052f\u0620-\u06d3]"  # of spaced scripts
_UNSPACED = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_STYLED = re.compile(
    r"LATIN LETTER SMALL CAPITAL (\w)$|NEGATIVE (?:CIRCLED|SQUARED) LATIN CAPITAL LETTER (\w)$"
)
_SIGNS = dict(zip("−–—‒―〜’‘ıİđĐ、。٫٬×✖", "-----~''iIdD;\n.,xx", strict=True))
_LOOKALIKES = str.maketrans("АВЕКМНОРСТХаеорсух", "ABEKMHOPCTXaeopcyx")
_KEYCAP = "\ufe0f?\u20e3"
_KEYCAP_PRICE = re.compile(rf"\d{_KEYCAP}(?:[.,]?\d{_KEYCAP})+")
# 0.0₄18 and 0.0{4}18 are 0.000018.
_COUNTED_ZEROS = re.compile(r"0[.,]0(?:([₁-₉])|[{(]([1-9])[})])(?=\d)")
_EXPONENT = re.compile(r"(?<![\w.])([1-9])(?:\.(\d{1,8}))?e-(0?[1-9]|1[0-2])\b", re.IGNORECASE)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (rf"(?<={_UNSPACED})(?=[a-z0-9])|(?<=[a-z0-9])(?={_UNSPACED})", " "),
        (r"(?:[^\S\n]|[*`])+", " "),
        (r"(?<![\w.])(\d{1,3})k(\d{1,3})\b", r"\1.\2k"),
        (r"(?<=[\dk])[ -]?ish\b", ""),
        (r"(?<![^\W_])_+|_+(?![^\W_])", " "),
        (r"(?<=\d)\.{2,}(?= ?\d)", " - "),
        (r"\.{2,}", " "),
        (r"\b(?:[a-z] ){3,12}[a-z]\b", lambda spaced: spaced[0].replace(" ", "")),  # L O N G
    )
]


def plain_text(text: str) -> str:
    """Case is kept, as it tells NEAR from near. A numbered bullet becomes `1)`."""
    text = _KEYCAP_PRICE.sub(lambda price: re.sub(_KEYCAP, "", price[0]), text)
    text = re.sub(rf"(\d){_KEYCAP}", r" \1) ", text)
    text = _COUNTED_ZEROS.sub(lambda zeros: "0." + "0" * unicodedata.digit(zeros[1] or zeros[2]), text)
    text = re.sub(r"(?<=\d)[\u00a0\u2007\u2009\u202f](?=\d{3}(?!\d))", " ", text)
    text = _EXPONENT.sub(lambda tiny: f"0.{'0' * (int(tiny[3]) - 1)}{tiny[1]}{tiny[2] or ''}", folded(text))
    text = re.sub(rf"{LETTER}+", _in_one_script, text)
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    return text


def any_of(*phrases: str) -> re.Pattern[str]:
    """Finds these regular expressions in plain text, in any case."""
    return re.compile(folded("|".join(phrases)), re.IGNORECASE | re.MULTILINE)


def folded(text: str) -> str:
    """Without styles, accents and invisible characters."""
    return "".join(map(_plain_character, unicodedata.normalize("NFC", text)))


@lru_cache(maxsize=4096)
def _plain_character(char: str) -> str:
    category = unicodedata.category(char)
    if char in _SIGNS or char.isascii():
        return _SIGNS.get(char, char)
    if category in ("Cf", "Mn", "Me", "Cs"):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(char))
    if category == "No" or char == "🔟":  # ① and ❶ number a list, and the ² of 5² is no digit of a price
        number = unicodedata.numeric(char, 10)
        return f" {number:.0f}) " if number >= 1 else " "
    if styled := _STYLED.match(unicodedata.name(char, "")):
        return styled[1] or styled[2]
    bare = (part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part))
    plain = unicodedata.normalize("NFC", "".join(bare))
    return plain if len(plain) <= 3 else " "  # one ligature unfolds into 18 letters


def _in_one_script(word: re.Match[str]) -> str:
    """Some channels mix in Cyrillic letters to defeat copying."""
    latin = word[0].translate(_LOOKALIKES)
    return latin if latin.isascii() and any(map(str.isascii, word[0])) else word[0]
