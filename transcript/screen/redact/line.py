"""The secrets in one line."""

import re
from collections.abc import Callable, Iterable, Iterator

from transcript.screen.redact import patterns, words
from transcript.screen.redact.keywords import is_plain, rules_for
from transcript.screen.redact.patterns import Rule

REDACTED = "[redacted]"

Span = tuple[int, int]

_VALUE = re.compile(
    r"""  [bfru]? (?: "(?:[^"\\]|\\.){1,4096}+" | '[^']{1,4096}+' | `[^`]{1,4096}+` ) (?!["'])
        | \\"[^"]{1,4096}+" | (?<=>)[^<]{1,256}+(?=</) | [^\s，。、；]+""",
    re.VERBOSE,
)
# What follows `name:` in a message is often a status or a count, which the verdict may turn on.
_STATUS = r"""(?:
      none|null|true|false|fail(?:ed|ure)?|error|passed|ok|not|no|expired|invalid|missing|exit
    | required|incorrect|cannot|must|please|sorry|the|await|include|(?-i:YES|TEXT|VALUE)
    | \d{1,3}(?:\.\d+)?[km%]? | [|>{\[(][-+]? | "" | '' | \{\}
)"""
# Code that fetches a secret does not show it.
_REFERENCE = r"""(?-i:
      "?\$ (?: [A-Z_]++ | \{\w++\} ) "? | (?:process\.env|self|this|args|config)\.[A-Za-z_.]++
    | [a-z_][A-Za-z_.]{0,64}+ [(\[] (?: [a-z_.]*+ | ["'](?:[A-Z_]++|password|token)["'] ) [)\]]
)"""
_SYNTAX = r"punc|punctuat(?:ion|or)|operator|keyword|identifier|newline|semicolon|comma|literal"
_HARMLESS = re.compile(
    rf"""["']?\[redacted\] | ["'][),] | [\[(]?y(?:es)?/no?\b | \$\( | \$?\{{\{{[ ] | \([a-z]++[ ]
    | (?: (["'`]?) [^\w\s"'`]{{1,3}} \1 | (?-i:<?EOF>?) ) (?!\S)
    | (?<=token:[ ]) (?:{_SYNTAX}) \b(?![^\s,;.])
    | (?:{patterns.TYPE}|{_STATUS}|{_REFERENCE})(?![^\s,;)}}])""",
    re.VERBOSE | re.IGNORECASE,
)
# After even a clear name and a colon, these are more often a secret's name or a message about it.
_ASKED_OR_SAID = re.compile(
    r"""(?<=:[ ]) (?: \S{1,128}+ (?: (?<=\?) | [ ][\[(]y(?:es)?/n )
                    | (?<!password:[ ]) [a-z]++ [ ] ["']? [a-z]++ (?![:=\w]) )""",
    patterns.FLAGS,
)
_ACTED_ON = re.compile(
    r"""\b (?:creat|delet|remov|revok|rotat|updat|overwrit|select|sync|read|fetch|load|us)
        (?:e|ed|ing)? [ ] (?:an?[ ]|the[ ])? (?:secret|credential|token|api[ ]key): [ ] $""",
    patterns.FLAGS,
)
# A parser's token is a piece of syntax.
_PARSED = re.compile(
    r"""\b (?: (?:un)?(?:expected|recogni[sz]ed) | unknown | illegal | stray | extraneous | near
             | offending | unterminated | unmatched | mismatched | (?:syntax|pars|lex)\w*+ .* )
        [ ] token [ ]?[:=][ ]? $""",
    patterns.FLAGS,
)
_TOKEN_COUNT = re.compile(r"token[\w-]{0,33}[^\w]{1,8}?\d{1,9}(?![^\s,;.)}\"'])", re.IGNORECASE)
_FIRST_WORD = re.compile(r"""(?:\\{0,3}["'`]|\*\*)?([^\s"'`,;:\\，。]{0,64})""")
_LIST_ITEM = re.compile(r"""(["'])([^\s"']{1,256}+)\1(,|(?=[ ]?\]))""")

_COMMANDS = set(patterns.COMMANDS)

_COULD_HOLD_KEY = re.compile(rf"(?<!\S)\S{{{patterns.SHORTEST_KEY},}}")
# 20 characters of base64 are 120 bits, about the least that a generated key has.
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
# Random, but public: digests, fingerprints, and the ids that an error or an agent quotes.
_PUBLIC = re.compile(r"(?:sha\d{1,3}|req|msg|ses|prt|call|toolu|resp|chatcmpl)[_-]")
_FILE_ENDING = re.compile(rf"(?:\.\w{{1,16}})?{words.FILE_ENDING}", re.VERBOSE)
_BEFORE_PUBLIC = re.compile(r"(?:SHA256:|h1:|tmp\.|(?:\b|_)(?i:id)\W{1,4}|Id\W{1,4})$")


def redact(line: str) -> str:
    return line if is_plain(line) else hide(line, find(line))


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
    for word in _COULD_HOLD_KEY.finditer(line):
        spans += (key.span() for key in patterns.VENDOR_KEY.finditer(line, *word.span()))
        spans += _random_words(line, *word.span())
    if rules := rules_for(line):
        spans += _found_by(rules, line)
        if '",' in line or "'," in line:
            spans += _found_by(rules & _COMMANDS, _LIST_ITEM.sub(_unquoted, line))
    return spans


def find_in_command(command: str) -> list[Span]:
    return list(_found_by(rules_for(command) & _COMMANDS, command))


def may_start_command(row: str) -> bool:
    return not _COMMANDS.isdisjoint(rules_for(row))


def values_after(
    lead: re.Pattern[str], line: str, accepts: Callable[[str], bool] | None = None
) -> Iterator[Span]:
    """The value after each match, unless it is harmless or `accepts` refuses its first word."""
    end = 0
    for found in lead.finditer(line):
        start = found.end()
        if start < end or (accepts and not accepts(_first_word(line, start))):
            continue
        if _HARMLESS.match(line, start) or _TOKEN_COUNT.match(line, found.start()):
            continue
        if _is_about_secret(line, start) and not words.is_made_up(_first_word(line, start)):
            continue
        if value := _VALUE.match(line, start):
            end = value.end()
            yield start, end


def _first_word(line: str, start: int) -> str:
    word = _FIRST_WORD.match(line, start)
    return word[1].rstrip(".?*") if word else ""


def _is_about_secret(line: str, start: int) -> bool:
    return bool(
        _ASKED_OR_SAID.match(line, start)
        or _ACTED_ON.search(line, max(0, start - 32), start)
        or _PARSED.search(line, max(0, start - 80), start)
    )


def _found_by(rules: Iterable[Rule], line: str) -> Iterator[Span]:
    for rule in rules:
        if rule.only_with and not re.search(rule.only_with, line, patterns.FLAGS):
            continue
        if not rule.pattern.groupindex:
            yield from values_after(rule.pattern, line, rule.accepts)
            continue
        for found in rule.pattern.finditer(line):
            if not rule.accepts or rule.accepts(found["secret"]):
                yield found.span("secret")


def _unquoted(item: re.Match[str]) -> str:
    """An item of a list as a word of a command, in the same columns."""
    return f" {item[2]}".ljust(len(item[0]))


def _random_words(line: str, left: int, right: int) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(line, left, right):
        start, end = word.span()
        if _PUBLIC.match(word[0]) or _BEFORE_PUBLIC.search(line, max(0, start - 8), start):
            continue
        if words.is_random(word[0]) and not _FILE_ENDING.match(line, end):
            yield start, end
        else:  # a path may still have a key as one of its parts
            runs = _LONG_RUN.finditer(line, start, end)
            yield from (run.span() for run in runs if words.is_random(run[0]))
