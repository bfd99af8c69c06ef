"""From a raw frame to a screen: no escapes, padding, borders or secrets."""

import re
from itertools import takewhile
from operator import not_

from transcript.screen.decoration import without_twinkles
from transcript.screen.escapes import draw_lines, mark_placeholder, printable
from transcript.screen.frame import Frame, Screen
from transcript.screen.redact import PaneRedactor, redact, redact_across_lines

# Far above a real capture (200 lines of scrollback are about 20,000 characters).
MAX_FRAME_CHARS = 1_000_000
MAX_FRAME_LINES = 20_000
MAX_LINE_CHARS = 4_000
MAX_COMMAND_CHARS = 80
MAX_TITLE_CHARS = 80

RULE = "──"
CUT = "[…cut…]"

_SIDES = " │┃║▏▕▌▐"
_ONLY_RULE = re.compile(r"[─-╿▀▄▔▁ ]+")
_REPEATED_SYMBOL = re.compile(r"([^\w\s]|_)\1{3,}")
_PADDING = re.compile(r" {3,}")
_TORN_WORD = re.compile(r"\S{0,4096}")


class Cleaner:
    """Cleans one pane's frames, working only on the lines that the last frame did not have."""

    def __init__(self) -> None:
        self._known: dict[int, str] = {}
        self._redactor = PaneRedactor()

    def screen(self, frame: Frame) -> Screen:
        lines = self.lines(frame.text)
        fold = max(0, len(lines) - frame.rows) if frame.rows else 0
        blank_rows = sum(1 for _ in takewhile(not_, reversed(lines[fold:])))
        # From the bottom, since joining wrapped lines shifts the rows above.
        first_blank = (frame.rows or len(lines)) - blank_rows
        return Screen(
            lines=tuple(filter(None, lines[fold:])),
            scrollback=tuple(filter(None, lines[:fold])),
            command=one_line(frame.command or "", MAX_COMMAND_CHARS),
            blank_rows=blank_rows,
            entered=frame.cursor_row is not None and frame.cursor_row >= first_blank,
            title=one_line(frame.title, MAX_TITLE_CHARS) if frame.title else "",
            exit_status=frame.exit_status,
            reads=frame.reads,
        )

    def lines(self, text: str) -> list[str]:
        """One clean line for each raw line, the blank ones too."""
        raw, known = self._redactor.across_lines(_bounded_lines(draw_lines(text))), self._known
        keys = list(map(hash, raw))
        lines = [
            known[key] if key in known else clean_line(line)
            for key, line in zip(keys, raw, strict=True)
        ]
        self._known = dict(zip(keys, lines, strict=True))
        return lines


def clean_line(raw: str) -> str:
    line = printable(mark_placeholder(without_twinkles(raw))).rstrip(_SIDES)
    if not line:
        return ""
    body = line.lstrip(_SIDES)
    if _ONLY_RULE.fullmatch(body):
        return RULE
    if line.startswith("  ") and body == line.lstrip():
        body = "  " + body  # that a line is indented tells a quoted dialog from a live one
    # Secrets go first: squeezing or cutting one would leave a shape that no pattern knows.
    body = _REPEATED_SYMBOL.sub(r"\1\1\1", redact(body))
    return shorten(_PADDING.sub("  ", body), MAX_LINE_CHARS)


def one_line(text: str, limit: int) -> str:
    """Any outside text as one short, printable, redacted line."""
    lines = map(printable, redact_across_lines(_bounded_lines(text)))
    return shorten(" ".join(" ".join(map(redact, lines)).split()), limit)


def shorten(line: str, limit: int) -> str:
    """Keep both ends: the start says what a line is, and the end may be a prompt."""
    if len(line) <= limit:
        return line
    half = max(1, (limit - len(CUT)) // 2)
    return line[:half] + CUT + line[-half:]


def _bounded_lines(text: str) -> list[str]:
    if len(text) > MAX_FRAME_CHARS:
        # The word at the cut may be the tail of a secret, which nothing could recognise.
        text = CUT + _TORN_WORD.sub("", text[-MAX_FRAME_CHARS:], count=1)
    lines = text.removesuffix("\n").rsplit("\n", MAX_FRAME_LINES)
    if len(lines) > MAX_FRAME_LINES:
        lines[0] = CUT
    return lines
