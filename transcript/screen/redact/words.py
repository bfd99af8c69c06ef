"""Telling generated text from words, names and paths."""

import re

# Where a name would start its next word. About half of a random key's characters are at one.
_BREAK = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[A-Z][a-z])")
_SYLLABLES = re.compile(r"(?=[A-Za-z][a-z]{2})(?:[AEIOUaeiou]|[A-Za-z][a-z]?[aeiouy])[a-z]*+")
_MIXED = re.compile(r"(?<![A-Za-z0-9])(?=[0-9]*+[A-Za-z])(?=[A-Za-z]*+[0-9])[A-Za-z0-9]{6}")
_SYMBOL = re.compile(r"[A-Za-z0-9][!#$%^*]{1,4}[A-Za-z0-9]")
_UNSPEAKABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}", re.IGNORECASE)
_NOT_A_VALUE = re.compile(r"[~.]{0,2}/[a-z]+/|[$<{(\[-]|[\w.]+[(\[]|\d{4}-?\d\d-?\d\dT")


def is_scrambled(text: str) -> bool:
    """Letters, cases and digits alternate as they do in base64 or hex, and spell little."""
    spelled = sum(map(len, _SYLLABLES.findall(text)))
    # Fitted to generated keys against the long names in Python packages and C headers.
    return len(_BREAK.findall(text)) >= 0.12 * len(text) + 0.3 * spelled


def is_random(text: str) -> bool:
    """Scrambled, and in both cases. Commit ids, digests and UUIDs have only one."""
    rarer_case = min(sum(map(str.isupper, text)), sum(map(str.islower, text)))
    return rarer_case >= len(text) / 10 and is_scrambled(text)


def is_made_up(word: str) -> bool:
    """Like a key or a chosen password, such as `hunter2`, and unlike a word, a path or code."""
    if len(word) < 6 or "://" in word or _NOT_A_VALUE.match(word):
        return False
    return any(sign.search(word) for sign in (_MIXED, _SYMBOL, _UNSPEAKABLE)) or is_random(word)
