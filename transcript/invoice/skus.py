"""What a SKU's description says: which model it bills, and for what."""

import re
from enum import StrEnum
from functools import lru_cache


class Meter(StrEnum):
    INPUT = "input"
    CACHED = "cached"
    OUTPUT = "output"
    STORAGE = "storage"


# In order: a storage SKU also says "caching", and a cached one also says "input".
_KEYWORDS = {
    Meter.STORAGE: {"storage"},
    Meter.CACHED: {"cached", "caching", "cache"},
    Meter.OUTPUT: {"output"},
    Meter.INPUT: {"input"},
}
# Any other word may mean another price.
_ORDINARY = (
    r"generate|content|text|tokens?|count|hours?|predictions?|online|global|regional"
    r"|ga|preview|short|thinking|non|for|and|model"
)
_OTHER_PRICES = r"audio|image|video|batch|flex|priority|long"
_NOT_A_NAME = "|".join([_ORDINARY, _OTHER_PRICES, *set().union(*_KEYWORDS.values())])
# A version, then usually a name: "gemini 3.1 flash lite", "gemini 4 argon".
_MODEL = re.compile(rf"\bgemini \d+(\.\d+)?(?!\S)( (?!({_NOT_A_NAME})\b)[a-z]+\b( lite\b)?)?")
_GOOGLE_AI = re.compile(r"gemini|vertex|generative language|generate.content", re.IGNORECASE)


def is_google_ai(service: str, sku: str) -> bool:
    return bool(_GOOGLE_AI.search(f"{service} {sku}"))


def is_regional(sku: str) -> bool:
    return bool(re.search(r"\b(regional|non global)\b", _words(sku)))


@lru_cache(maxsize=256)
def family(name: str) -> str | None:
    """What a SKU and a model's id have in common: `gemini-3.1-flash-lite`, with no suffix."""
    found = _MODEL.search(_words(name))
    return re.sub(r"\.0\b", "", found[0]).replace(" ", "-") if found else None


def billed_family(sku: str) -> str | None:
    """A new name counts only in a SKU that is understood: "Gemini 3 search query" names none."""
    found = family(sku)
    return found if found and (meter(sku) or re.search(r"-(flash|pro)\b", found)) else None


@lru_cache(maxsize=256)
def meter(sku: str) -> Meter | None:
    """None unless every word of the description is understood."""
    rest, models = _MODEL.subn("", _words(sku))
    words = {word for word in rest.split() if not re.fullmatch(_ORDINARY, word)}
    if models != 1 or words.difference(*_KEYWORDS.values()):
        return None
    return next((each for each, keywords in _KEYWORDS.items() if words & keywords), None)


def _words(name: str) -> str:
    return re.sub(r"[^\w.]+", " ", name.lower().replace("_", " "))
