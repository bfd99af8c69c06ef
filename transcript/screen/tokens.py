"""Token counts without a tokenizer: a fair guess for costs, and bounds for the cap."""

import re
import string


def _classes(**members: str) -> bytes:
    table = bytearray(b"." * 128 + b"?" * 128)
    for name, characters in members.items():
        for character in characters:
            table[ord(character)] = ord(name)
    return bytes(table)


_KINDS = _classes(a=string.ascii_letters, d=string.digits + "\n", s=" ")
_CONSONANT_RUN = re.compile(r"[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]{4,}")

# The common pairs: a space and a letter, a vowel beside a frequent consonant, and a few more.
_SOUNDS = _classes(v="aeiou", c="bcdfghklmnprsty", r="jqvwxz" + string.ascii_uppercase, s=" ")
_COMMON_SOUNDS = b"sv sc sr cv vc".split()
_COMMON_PAIRS = b"th st nd ng nt ns ch ct ll ss tr pr ou ea ve wa wi".split()


def estimate(text: str) -> int:
    """About what a sub-word tokenizer counts: one for a short word, a digit or a wide character."""
    kinds = text.encode("ascii", "replace").translate(_KINDS)
    words = (b"s" + kinds).replace(b"d", b"s").replace(b".", b"s").count(b"sa")
    long_words = kinds.count(b"a" * 8)
    symbols = kinds.count(b".") - kinds.count(b"..") // 2
    return words + long_words + kinds.count(b"d") + symbols + kinds.count(b"ss")


def wary_estimate(text: str) -> int:
    """As `estimate`, and a token more for each letter in a run that no language would have."""
    return estimate(text) + sum(map(len, _CONSONANT_RUN.findall(text)))


def ceiling(text: str) -> int:
    """The most that a byte-pair tokenizer can count, if it has a token for each common pair.

    Such a tokenizer never leaves both letters of one of those pairs as tokens of their own. A token
    of n bytes saves n - 1, and touches at most n + 1 pairs. So every three pairs save a token.
    """
    data = text.encode()
    sounds = data.translate(_SOUNDS)
    pairs = sum(map(sounds.count, _COMMON_SOUNDS)) + sum(map(data.count, _COMMON_PAIRS))
    return len(data) - pairs // 3


def floor(text: str) -> int:
    """The least that a tokenizer counts: no token spans two words."""
    return len(text.split())
