"""Which rules are worth trying on a line. For most lines, none is."""

import re
from collections.abc import Iterable
from itertools import filterfalse, groupby

from transcript.screen.redact.patterns import BLOCK_KEYWORDS, RULES, SHORTEST_KEY, Rule
from transcript.screen.redact.words import is_made_up

_MOST_WORDS = 10_000


def _any_of(keywords: Iterable[str]) -> str:
    """A pattern in the shape of a trie, which `re` searches several times faster than a list."""
    if "" in (ordered := sorted(keywords)):
        return ""
    groups = groupby(ordered, key=lambda keyword: keyword[0])
    branches = (re.escape(first) + _any_of(k[1:] for k in group) for first, group in groups)
    return f"(?:{'|'.join(branches)})"


_RULES: dict[str, list[Rule]] = {keyword: [] for keyword in BLOCK_KEYWORDS.split()}
for _rule in RULES:
    for _keyword in _rule.keywords.split():
        _RULES.setdefault(_keyword, []).append(_rule)
_KEYWORD = re.compile(_any_of(_RULES))

# Programs repeat their words far more than their lines. No word that looks like a secret is here.
_plain_words: set[str] = set()


def is_plain(line: str) -> bool:
    """Whether no word of the line is a keyword, or could be a key or a part of one."""
    for word in filterfalse(_plain_words.__contains__, line.split()):
        if len(word) >= SHORTEST_KEY or _KEYWORD.search(_lowered(word)) or is_made_up(word):
            return False
        if len(_plain_words) >= _MOST_WORDS:
            _plain_words.clear()
        _plain_words.add(word)
    return True


def rules_for(line: str) -> set[Rule]:
    lowered = _lowered(" ".join(set(line.split()) - _plain_words))
    if not _KEYWORD.search(lowered):
        return set()
    return {rule for keyword in _RULES if keyword in lowered for rule in _RULES[keyword]}


def _lowered(text: str) -> str:
    return text.lower().replace("passed", "")  # test runners print it on every line
