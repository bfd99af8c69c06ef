"""From a raw frame to a screen: no escapes, padding, borders or secrets."""

import re
from dataclasses import fields, replace
from functools import cached_property
from itertools import accumulate, compress, takewhile
from operator import attrgetter, not_

from transcript.screen.cursor import Cursor
from transcript.screen.escapes import draw_lines, printable
from transcript.screen.frame import Frame, Screen
from transcript.screen.line_cleaning import CUT, MAX_LINE_CHARS, LineCleaning, encodable, shorten
from transcript.screen.memo import Memo
from transcript.screen.redact import PaneRedactor, redact, redact_across_lines

# Far above a real capture (200 lines of scrollback are about 20,000 characters).
MAX_FRAME_CHARS = 1_000_000
MAX_FRAME_LINES = 20_000
MAX_COMMAND_CHARS = 80
MAX_TITLE_CHARS = 80
MAX_REPORT_CHARS = 200

# Only the ends of a long line are shown. More is read, for the name before a long secret.
_LONGEST_READ = 4 * MAX_LINE_CHARS

_NOT_SHOWN = ("at", "context")
_SHOWN = attrgetter(*(each.name for each in fields(Frame) if each.name not in _NOT_SHOWN))
_PLAIN = LineCleaning()
_TORN_WORD = re.compile(r"\S{0,4096}")


class Cleaner:
    """Cleans one pane's frames, working only on the lines that the last frame did not have."""

    def __init__(self, cleaning: LineCleaning = _PLAIN) -> None:
        self._cleaning = cleaning
        self._clean_lines = Memo(cleaning.line)
        self._redactor = PaneRedactor()
        self._key: int | None = None
        self._screen = Screen()

    def screen(self, frame: Frame) -> Screen:
        """The very same screen as last time, if nothing but the frame's time differs."""
        key = hash(_SHOWN(frame))
        if key != self._key:
            self._key, self._screen = key, self._cleaned(frame)
        return self._screen

    def _cleaned(self, frame: Frame) -> Screen:
        raw = _bounded_lines(draw_lines(frame.text))
        safe = self._safe(raw)
        lines, own = self._clean_lines.of(safe), self._cleaning.without_own_secrets
        fold = max(0, len(lines) - frame.rows) if frame.rows else 0
        blank_rows = sum(1 for _ in takewhile(not_, reversed(lines[fold:])))
        # From the bottom, since joining wrapped lines shifts the rows above.
        first_blank = (frame.rows or len(lines)) - blank_rows
        return Screen(
            lines=self._kept(lines[fold : len(lines) - blank_rows]),
            scrollback=self._kept(lines[:fold]),
            command=one_line(own(frame.command or ""), MAX_COMMAND_CHARS),
            blank_rows=blank_rows,
            entered=frame.cursor_row is not None and frame.cursor_row >= first_blank,
            title=one_line(own(frame.title), MAX_TITLE_CHARS) if frame.title else "",
            exit_status=frame.exit_status,
            reads=frame.reads,
            report=one_line(own(frame.report), MAX_REPORT_CHARS) if frame.report else "",
            drawn=tuple(compress(raw[fold:], lines[fold:])),
            apart=_apart(raw[fold:], lines[fold:]),
            cursor=self._cursor(frame, safe[fold:], lines[fold:]),
        )

    def _cursor(self, frame: Frame, drawn: list[str], lines: list[str]) -> Cursor | None:
        if frame.cursor_row is None or frame.cursor_column is None or frame.cursor_column < 0:
            return None
        end = frame.cursor_row + 1 + len(lines) - (frame.rows or len(lines))  # from the bottom
        if not 0 < end <= len(lines):
            return None
        row, column = end - 1 - lines[:end].count(""), min(frame.cursor_column, _LONGEST_READ)
        return Cursor(row, column, drawn[:end], "".join(drawn[end : end + 1]), self._cleaning.line)

    def lines(self, text: str) -> list[str]:
        """One clean line for each raw line, the blank ones too."""
        return self._clean_lines.of(self._safe(_bounded_lines(draw_lines(text))))

    def _safe(self, raw: list[str]) -> list[str]:
        """Bounded, and with no secret that spans lines."""
        if not self._cleaning.keeps("long_lines") and max(map(len, raw)) > _LONGEST_READ:
            raw = list(map(_without_middle, raw))
        return self._redactor.across_lines(raw) if self._cleaning.redact else raw

    def _kept(self, lines: list[str]) -> tuple[str, ...]:
        return tuple(lines if self._cleaning.keeps("blank_lines") else filter(None, lines))


class PaneCleaner:
    """The rules always read a fully cleaned screen. The model's keeps what the cleaning says."""

    def __init__(self, cleaning: LineCleaning) -> None:
        self._for_rules = Cleaner(replace(cleaning, keep=frozenset()))
        self._partly = Cleaner(cleaning) if cleaning.keep else None
        self._as_written = replace(cleaning, clean=False)

    @cached_property
    def _prepared(self) -> Cleaner:
        return Cleaner(self._as_written)

    @cached_property
    def _context(self) -> Cleaner:
        return Cleaner(self._as_written)

    def for_rules(self, frame: Frame) -> Screen:
        return self._for_rules.screen(frame)

    def for_model(self, frame: Frame, read: Screen | None = None) -> Screen:
        """`read` is the rules' screen, with the evidence that they have left on it."""
        read = read or self.for_rules(frame)
        if frame.prepared is not None:
            shown = self._prepared.screen(Frame(frame.prepared, at=frame.at))
        else:
            shown = self._partly.screen(frame) if self._partly else read
        return (
            read if shown is read else replace(read, lines=shown.lines, scrollback=shown.scrollback)
        )

    def context(self, frame: Frame, *, verbatim: bool) -> str | None:
        """The text that a call sends whole. For a verbatim call, that is all that it sends."""
        if verbatim:
            header = frame.context.removesuffix("\n") + "\n" if frame.context else ""
            text = header + (frame.text if frame.prepared is None else frame.prepared)
            return encodable(text)
        return "\n".join(self._context.lines(frame.context)) if frame.context else None


def _apart(raw: list[str], lines: list[str]) -> frozenset[int]:
    rows = zip(accumulate(map(bool, lines)), lines, raw, strict=True)
    blank = (row for row, line, drawn in rows if not (line or printable(drawn).strip(" │║")))
    return frozenset(blank)


def one_line(text: str, limit: int) -> str:
    """Any outside text as one short, printable, redacted line."""
    lines = map(printable, redact_across_lines(_bounded_lines(text)))
    return shorten(" ".join(" ".join(map(redact, lines)).split()), limit)


def _without_middle(raw: str) -> str:
    if len(raw) <= _LONGEST_READ:
        return raw
    line, half = printable(raw).rstrip(), _LONGEST_READ // 2
    return line if len(line) <= _LONGEST_READ else line[:half] + _cut_to(line, half)


def _cut_to(text: str, size: int) -> str:
    """The end of the text. The word at the cut may be the tail of a secret, so it goes too."""
    return CUT + _TORN_WORD.sub("", text[-size:], count=1)


def _bounded_lines(text: str) -> list[str]:
    if len(text) > MAX_FRAME_CHARS:
        text = _cut_to(text, MAX_FRAME_CHARS)
    lines = text.removesuffix("\n").rsplit("\n", MAX_FRAME_LINES)
    if len(lines) > MAX_FRAME_LINES:
        lines[0] = CUT
    return lines
