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
_SIGNS = {
    Meter.STORAGE: {"storage"},
    Meter.CACHED: {"cached", "caching", "cache"},
    Meter.OUTPUT: {"output"},
    Meter.INPUT: {"input"},
}
# Any other word, such as "audio", "batch" or "priority", may mean another price.
_ORDINARY = re.compile(
    r"generate|content|text|tokens?|count|hours?|predictions?|online|global|regional"
    r"|ga|preview|short|thinking|non|for|and|model"
)
_MODEL = re.compile(r"\bgemini (\d+(?:\.\d+)?) (flash lite|flash|pro)\b")
_GOOGLE_AI = re.compile(r"gemini|vertex|generative language|generate.content", re.IGNORECASE)


def is_google_ai(service: str, sku: str) -> bool:
    return bool(_GOOGLE_AI.search(f"{service} {sku}"))


@lru_cache(maxsize=256)
def family(name: str) -> str | None:
    """What a SKU and a model's id have in common: `gemini-3.1-flash-lite`, with no suffix."""
    found = _MODEL.search(_words(name))
    return f"gemini-{found[1].removesuffix('.0')}-{found[2].replace(' ', '-')}" if found else None


@lru_cache(maxsize=256)
def meter(sku: str) -> Meter | None:
    """None unless every word of the description is understood."""
    rest, models = _MODEL.subn("", _words(sku))
    words = {word for word in rest.split() if not _ORDINARY.fullmatch(word)}
    if models != 1 or words.difference(*_SIGNS.values()):
        return None
    return next((each for each, signs in _SIGNS.items() if words & signs), None)


def _words(name: str) -> str:
    return re.sub(r"[^\w.]+", " ", name.lower().replace("_", " "))
