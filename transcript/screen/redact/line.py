"""The secrets in one line."""

import re
from collections.abc import Iterable, Iterator

from transcript.screen.redact import patterns, words

REDACTED = "[redacted]"

Span = tuple[int, int]

_VALUE = re.compile(
    r"""  [bfru]? (?: "(?:[^"\\]|\\.){1,4096}+" | '[^']{1,4096}+' | `[^`]{1,4096}+` ) (?!["'])
        | \\"[^"]{1,4096}+" | (?<=>)[^<]{1,256}+(?=</) | \S+""",
    re.VERBOSE,
)
# What follows `name:` in a message is often a status or a count, which the verdict may turn on.
_STATUS = r"""(?:
      none|null|true|false|fail(?:ed|ure)?|error|passed|ok|not|no|expired|invalid|missing|exit
    | \d{1,3}(?:\.\d+)?[km%]? | [|>{\[(][-+]? | "" | '' | \{\}
)"""
_HARMLESS = re.compile(
    rf"""["']?\[redacted\] | ["'][),] | [\[(]?y(?:es)?/no?\b
    | (?:{patterns.TYPE}|{_STATUS})(?![^\s,;)}}])""",
    re.VERBOSE | re.IGNORECASE,
)
_TOKEN_COUNT = re.compile(r"token[\w-]{0,33}[^\w]{1,8}?\d{1,9}(?![^\s,;.)}\"'])", re.IGNORECASE)
_FIRST_WORD = re.compile(r"""(?:\\{0,3}["'`])?([^\s"'`,;:\\]{0,64})""")

_SQL_STRING = re.compile(r"'([^']*+)'")

_SHORTEST_KEY = 15
# 20 characters of base64 are 120 bits, about the least that a generated key has.
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
# Random, but public: digests, fingerprints, and the ids that an error or an agent quotes.
_PUBLIC = re.compile(r"(?:sha\d{1,3}|req|msg|ses|prt|call|toolu|resp|chatcmpl)[_-]")
_BEFORE_PUBLIC = re.compile(r"(?:SHA256:|h1:|(?:\b|_)(?i:id)\W{1,4}|Id\W{1,4})$")


def redact(line: str) -> str:
    return hide(line, find(line))


def hide(line: str, spans: Iterable[Span]) -> str:
    """Spans that overlap or touch get one marker."""
    kept, done = list[str](), 0
    for start, end in sorted(spans):
        if start > done or not kept:
            kept += line[done:start], REDACTED
        done = max(done, end)
    return "".join(kept) + line[done:]


def find(line: str) -> list[Span]:
    """Where the secrets are. The spans may overlap."""
    spans: list[Span] = []
    if max(map(len, line.split()), default=0) >= _SHORTEST_KEY:
        spans += (key.span() for key in patterns.VENDOR_KEY.finditer(line))
        spans += _random_words(line)
    lowered = line.lower()
    if present := {keyword for keyword in _KEYWORDS if keyword in lowered}:
        for pattern in _relevant(patterns.SHAPES, present):
            spans += (shape.span(1) for shape in pattern.finditer(line))
        if "values" in lowered:
            spans += _inserted(line)
        for pattern in _relevant(patterns.LEADS, present):
            spans += values_after(pattern, line)
        for pattern in _relevant(patterns.WEAK_LEADS, present):
            spans += values_after(pattern, line, only_made_up=True)
    return spans


def values_after(lead: re.Pattern[str], line: str, *, only_made_up: bool = False) -> Iterator[Span]:
    end = 0
    for found in lead.finditer(line):
        start = found.end()
        if start < end or _HARMLESS.match(line, start) or _TOKEN_COUNT.match(line, found.start()):
            continue
        word = _FIRST_WORD.match(line, start)
        if only_made_up and not (word and words.is_made_up(word[1])):
            continue
        if value := _VALUE.match(line, start):
            end = value.end()
            yield start, end


def _random_words(line: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(line):
        start, end = word.span()
        if _PUBLIC.match(word[0]) or _BEFORE_PUBLIC.search(line, max(0, start - 8), start):
            continue
        if words.is_random(word[0]):
            yield start, end
        else:  # a path may still have a key as one of its parts
            runs = _LONG_RUN.finditer(line, start, end)
            yield from (run.span() for run in runs if words.is_random(run[0]))


def _inserted(line: str) -> Iterator[Span]:
    """The strings of an SQL `INSERT` that names a secret column, if they look made up."""
    if insert := patterns.SECRET_INSERT.search(line):
        strings = _SQL_STRING.finditer(line, insert.end())
        yield from (string.span() for string in strings if words.is_made_up(string[1]))


def _relevant(rules: Iterable[patterns.Rule], present: set[str]) -> list[re.Pattern[str]]:
    return [pattern for keywords, pattern in rules if not present.isdisjoint(keywords)]


_KEYWORDS = {
    keyword
    for rule in (*patterns.SHAPES, *patterns.LEADS, *patterns.WEAK_LEADS)
    for keyword in rule.keywords
}
