"""How a line is written for the model: cleaned, cleaned only in part, or as the caller wrote it."""

import re
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any, Literal

import re2

from transcript.screen import escapes
from transcript.screen.escapes import without_twinkles
from transcript.screen.redact import redact
from transcript.screen.redact.line import REDACTED

# What a policy's `keep` can list, and what cleaning does if it is not listed.
Detail = Literal[
    "indentation",  # any indentation becomes two spaces
    "spacing",  # three or more spaces become two
    "blank_lines",  # they are dropped
    "borders",  # the sides of a box are dropped, and a rule becomes `RULE`
    "repeats",  # a run of one symbol is cut to three
    "dim",  # only a placeholder is marked; if listed, every dim run is `[dim: text]`
    "links",  # a hyperlink loses its target; if listed, it is `[text](target)`
    "long_lines",  # a line over `MAX_LINE_CHARS` loses its middle
]

MAX_LINE_CHARS = 4_000
RULE = "──"
CUT = "[…cut…]"

_SIDES = " │┃║▏▕▌▐"
_ONLY_RULE = re.compile(r"[─-╿▀▄▔▁ ]+")
_REPEATED_SYMBOL = re.compile(r"([^\w\s]|_)\1{3,}")
_NOT_IN_A_LINE = re.compile(r"\\[nrt]|\(\?[imU]*s|\[\\[sS]\\[sS]\]")  # such as \n, (?s) or [\s\S]
_ESCAPE_OR_CLASS = re.compile(r"\\[\\(\[]|\[(?!\\[sS]\\[sS])(?:\[:\w+:]|[^]])*]")  # they hide those
_PADDING = re.compile(r"   +")


@dataclass(frozen=True, slots=True)
class LineCleaning:
    """`clean` is false for prepared text. The rest are the policy's keys of the same names."""

    clean: bool = True
    keep: frozenset[Detail] = frozenset()
    redact: bool = True
    redact_patterns: tuple[Any, ...] = ()

    def keeps(self, detail: Detail) -> bool:
        return not self.clean or detail in self.keep

    @property
    def redaction(self) -> str:
        """A hash of the settings that decide what is redacted."""
        settings = [self.redact, *sorted(each.pattern for each in self.redact_patterns)]
        return sha256(repr(settings).encode()).hexdigest()[:16]

    def line(self, raw: str) -> str:
        if not self.clean:
            return self._without_secrets(escapes.without_invisibles(raw), raw)
        keep = self.keep
        sides = " " if "borders" in keep else _SIDES
        line = self._text(raw).rstrip(sides)
        body = line.lstrip(sides)
        if not body:
            return ""
        if "borders" not in keep and _ONLY_RULE.fullmatch(body):
            return RULE
        margin = len(line) - len(body)
        # Secrets go first: squeezing or cutting one would leave a shape that no pattern knows.
        body = self._without_secrets(body, raw) if keep & {"dim", "links"} else self.redacted(body)
        if margin and self.redact and self.redact_patterns:  # one may have the indentation in it
            body = self.without_own_secrets(line[:margin] + body).lstrip(sides)
        if "repeats" not in keep and not ("borders" in keep and _ONLY_RULE.fullmatch(body)):
            body = _REPEATED_SYMBOL.sub(lambda run: run[0][:3], body)
        if "spacing" not in keep:
            body = _PADDING.sub("  ", body)
        if "indentation" in keep:
            body = " " * margin + body
        elif margin >= 2 and line[:margin].isspace():
            body = "  " + body  # that a line is indented tells a quoted dialog from a live one
        return body if "long_lines" in keep else shorten(body, MAX_LINE_CHARS)

    def redacted(self, text: str) -> str:
        if not self.redact:
            return text
        return self.without_own_secrets(redact(text))

    def without_own_secrets(self, text: str) -> str:
        for pattern in self.redact_patterns:
            text = pattern.sub(lambda found: found[0] and REDACTED, encodable(text))
        return text

    def _text(self, raw: str) -> str:
        raw = without_twinkles(raw)
        if "links" in self.keep:
            raw = escapes.mark_links(raw)
        raw = escapes.mark_dim(raw) if "dim" in self.keep else escapes.mark_placeholder(raw)
        tabs = "\t" in raw and self.keep & {"indentation", "spacing"}
        return escapes.printable(raw.expandtabs() if tabs else raw)

    def _without_secrets(self, marked: str, raw: str) -> str:
        """A mark or an escape inside a secret would hide it, so such a line loses its marks."""
        plain = escapes.printable(raw).strip()
        hidden, written = self.redacted(plain), self.redacted(marked)
        is_split = hidden != plain and hidden.split() != written.split()
        return hidden if is_split else written


@cache
def own_pattern(source: str) -> Any:
    """A user's pattern, for RE2, whose time is linear. Raises `ValueError` for a bad one."""
    if not source.isprintable():  # in double quotes, YAML reads \b as a backspace
        raise ValueError("it holds a control character; in YAML, write it in single quotes")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){source}", options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "")[:80]
        raise ValueError(f"not a regular expression that RE2 takes: {reason}") from None


def checked_secret(source: str) -> str:
    """Raises `ValueError` for a pattern that could not redact what it seems to."""
    own_pattern(source)
    if _NOT_IN_A_LINE.search(_ESCAPE_OR_CLASS.sub("", source)):
        raise ValueError(r"it is matched in one line at a time, with no tabs; write \s for a tab")
    return source


def encodable(text: str) -> str:
    """Half a surrogate has no bytes."""
    return text.encode(errors="replace").decode()


def shorten(line: str, limit: int) -> str:
    """Keep both ends: the start says what a line is, and the end may be a prompt."""
    if len(line) <= limit:
        return line
    half = max(1, (limit - len(CUT)) // 2)
    return line[:half] + CUT + line[-half:]
