"""The kinds of line that programs have in common. One agent's own lines are in `agents.yaml`.

The lines are clean: a border is `──`, any indent is two spaces, and a box's sides are gone.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import shorten

LIVE_LINES = 100  # nothing higher up is live
_LINE_CHARS = 400
# For a test of one line. Most lines of a frame were in the one before it.
remembered = lru_cache(2048)


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


NOTICE = "[notice]"  # in place of a line that an agent's `notice` matches
BORDER = pattern(r"[ ]*(?:[─━═╭╰┌└┏┗╹▀▄]{2}|[╭╰])|─[ ].*──$|-{3}$")
PROSE = "⏺●•✦"  # the bullets of an agent's own words
BULLET = pattern(r"[⏺●•◦✦■✕✗✔✓⊷▸►◆][ ]")  # it opens a statement or a tool call
DETAIL = pattern(r"[ ]*[└⎿↳├]")  # it hangs from the line above
DIFF = pattern(r"[ ]*(?:[+-][ ]*)?\d+(?:[ ]|$)|[ ]*(?:@@|⋮|\.\.\.)")  # by its line numbers
TASK = pattern(r"""[ ⎿└]* (?: [☐☒☑◻◼□✔][ ] | …[ ]\+\d | (?:\d+[ ]tasks|tasks|todos?)[ ]+[(\d] )""")
# `typed` is what stands after the prompt.
INPUT_PROMPT = pattern(r"""
    [ ]* (?:\[[^]]{1,60}\][^>]{0,12}|\([^)]{1,20}\))?
    (?:[>›❯→»λ❭〉]|(?:\S+@[\w.-]+)?[\U0001f300-\U0001faff✨]$)
    (?:[ ]+(?P<typed>.*))? $""")
ENTERED_COMMAND = pattern(
    r"(?:\(\S{1,40}\)[ ])?[\w.-]{1,40}@[\w.-]+[: ][^$\#%]{0,80}[$\#%][ ][\w./]"
)
# The line with which an agent signs off a turn, such as "✻ Worked for 1m 4s".
TURN_OVER = pattern(
    r"\W*(?:\w+ed[ ](?:for|in)|took)[ ]<?[\d.]+[ ]?(?:ms|[hms])\b|[✻✢✳✶✽][ ]\w+[ ]for[ ]\d"
)
INTERRUPTED = pattern(
    r"[\Wℹ]*(?:(?:conversation|request|operation)[ ])?(?:interrupted|cancell?ed|aborted)\b"
)

KEY_HINT = pattern(
    r"\b(?:ctrl|shift|alt|cmd)[+-](?!c\b)\w|\?[ ](?:for[ ]|help)|⌃\w|/[ ](?:for[ ])?commands"
)
USAGE = pattern(
    r"\bcontext\b.{0,14}\d|\d%[ ](?:context|left|used|of)|\d%/\d|\b\d[\d.,]*k?[ ]tokens\b"
)
FOLDER = pattern(r"(?:^[ ]*|·[ ])(?:~?/[\w.…-]|~(?:[ ]|$))")
# Not the blocks of a logo, or the punctuation and emoji with which prose may start.
_MARK = pattern(r"[^\w\s!-~–—“¿¡▀-▟✅\U0001f300-\U0001faff]{1,3}")
_FIELDS = pattern(r"[ ][·│][ ]|⏵⏵")
TIP = pattern(r"\W*(?:tips?|hint)\b|[ ]*[▎⚠ℹ]")

CHOOSING_HINT = pattern(r"""
      (?:\benter|\breturn|↵|⏎)(?:/\w+)?[ :]+(?:to[ ])?
        (?:confirm|select|choose|accept|approve|toggle|continue|set[ ])
    | (?:↑[ /]?↓|up/down|arrow[ ]keys|j/k)[ :]+(?:to[ ])?(?:navigate|nav\b|select|move|choose)
    | \(use[ ]arrow[ ]keys\) | \btype[ ]to[ ](?:search|filter)\b
    | \d:select | \benter[ ](?:to[ ])?submit\b.*\besc(?:ape)?\b""")
OPEN_FIELD = pattern(r"[?◆][ ]+(?!for\b)\w.*[?:›»]")  # a prompt library's, until it is answered
FIRST_KEY_HINT = pattern(r"[ ]*\(use[ ]arrow[ ]keys\)$")  # it goes once a key has been pressed
NAMES_A_KEY = pattern(r"[↑↓←⇆↵⏎]|(?<![a-z])(?:enter|esc|escape|tab|space)(?![a-z])")


def live(lines: Sequence[str]) -> list[str]:
    """The bottom of a screen, bounded so that reading takes no longer for a flood."""
    return [shorten(line, _LINE_CHARS) for line in lines[-LIVE_LINES:]]


def live_as_drawn(screen: Screen) -> Sequence[str]:
    """One for each live line. A screen that was rebuilt from turns has only its clean lines."""
    return (screen.drawn or screen.lines)[-LIVE_LINES:]


def is_footer(line: str) -> bool:
    """Key hints, counters and status: what stands around an input box whatever goes on."""
    if DETAIL.match(line) or BULLET.match(line):
        return False
    return any(kind.search(line) for kind in (_FIELDS, FOLDER, KEY_HINT, USAGE))


@remembered
def is_furniture(line: str) -> bool:
    """Whether the line is part of a program's frame, and not of its output."""
    if BORDER.match(line) or TASK.match(line) or line == NOTICE:
        return True
    return is_footer(line)


def brief(text: str, chars: int) -> str:
    """One line of at most `chars`, which ends with a whole word unless that loses half of it."""
    text = " ".join(text.split())
    if len(text) <= chars:
        return text
    words = text[:chars].rpartition(" ")[0].rstrip(" ,;:·")
    return f"{words if len(words) > chars // 2 else text[: chars - 1]}…"


def mark(line: str) -> str:
    """The symbol that stands before a line's words, as on a status row. Prose has none."""
    first, _, words = line.lstrip().partition(" ")
    return first if words and _MARK.fullmatch(first) else ""


def is_indented(line: str) -> bool:
    return line.startswith(" ")
