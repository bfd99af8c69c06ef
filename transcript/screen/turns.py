"""Writing screens as turns, and reading them back. `prompts/legend.md` tells the model the format.

A line that starts with `@` is framing. Screen text that does is given a backslash, so it cannot
forge a turn.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from transcript.screen import tokens
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import shorten

SMALLEST_KEYFRAME = 200  # in tokens; less holds no useful part of a screen

_SAME_MARKER_CHARS = 24  # a shorter run costs fewer tokens than the marker that would elide it
_CUT_MARKER_TOKENS = 40
_HEADING = re.compile(r"\n(?=@keyframe)")  # only a call with no history has several in a turn
# The legend does not list these, so each says what it means. The keys are fields of `Screen`.
_EVIDENCE = {
    ("entered", True): "@entered",
    ("reads", "line"): "@terminal is waiting for a typed line",
    ("reads", "password"): "@terminal is waiting for a password",
    ("reads", "key"): "@terminal is waiting for a key",
    ("reads", "nothing"): "@terminal is not being read",
    ("spinner", "moving"): "@spinner is moving",
    ("spinner", "stopped"): "@spinner has stopped moving",
}
_EXITED = "@exited with status "
_QUOTED = {"title": "@title ", "report": "@program reports "}


@dataclass(frozen=True, slots=True)
class Draft:
    """The text of a turn, and the screen as the model will know it afterwards."""

    text: str
    screen: Screen
    cut: bool = False  # lines were left out, to fit


def framing(word: str, text: str = "") -> str:
    """`text` must already be one clean line."""
    return f"@{word} {text}".rstrip()


def context_lines(context: str | None) -> list[str]:
    return [framing("context", line) for line in context.split("\n")] if context else []


def keyframe(
    screen: Screen,
    scrolled: Sequence[str],
    preface: Sequence[str],
    room: int,
    context: Sequence[str] = (),
) -> Draft:
    """The whole screen in at most `room` tokens. A flood loses its oldest lines, visibly.

    The lines of `context` are never cut, so a very long one makes the draft pass `room`.
    """
    head = [*_heading("keyframe", screen), *preface]
    text = _join([*head, *context], scrolled, _quote(screen.lines))
    if tokens.ceiling(text) <= room:
        return Draft(text, screen)

    room = max(SMALLEST_KEYFRAME, room - sum(tokens.ceiling(line) + 1 for line in context))
    head[0] = shorten(head[0], room // 8)
    fixed = 1 + len(_evidence(screen))
    while len(head) > fixed and tokens.ceiling("\n".join(head)) > room // 2:
        del head[fixed]
    room -= tokens.ceiling("\n".join(head)) + _CUT_MARKER_TOKENS
    flood = [*scrolled, *screen.lines]
    kept = _newest(flood, room)
    shown = tuple(kept[max(0, len(kept) - len(screen.lines)) :])
    head += [*context, framing("cut", f"{len(flood) - len(kept)} lines")]
    text = _join(head, kept[: len(kept) - len(shown)], _quote(shown))
    hidden = screen.lines[: len(screen.lines) - len(shown)]
    known = replace(screen, lines=shown, scrollback=screen.scrollback + hidden)
    return Draft(text, known, cut=True)


def delta(
    before: Screen,
    screen: Screen,
    scrolled: Sequence[str],
    preface: Sequence[str],
    *,
    bottom_lines: int,
    repaint_share: float,
) -> Draft:
    """What is new since `before`, ending with the live bottom of the screen verbatim."""
    fold = max(0, len(screen.lines) - bottom_lines)
    body: list[str] = []
    elided = 0
    for start, run in _runs(before.lines, screen.lines[:fold]):
        if start is None or sum(map(len, run)) < _SAME_MARKER_CHARS:
            body += _quote(run)
        else:
            body.append(framing("same", f"{start + 1}-{start + len(run)}"))
            elided += len(run)
    if elided <= (1 - repaint_share) * fold:
        kind, body = "keyframe", _quote(screen.lines)
    else:
        kind, body = "delta", body + _quote(screen.lines[fold:])
    return Draft(_join([*_heading(kind, screen), *preface], scrolled, body), screen)


def whole_frames(
    screens: Sequence[Screen], preface: Sequence[str], room: int, context: Sequence[str] = ()
) -> Draft:
    """Several frames with all their scrollback, oldest first: what a stateless call sends."""
    *older, newest = screens
    draft = keyframe(newest, newest.scrollback, preface, room, context)
    for screen in reversed(older):
        text = _join(_heading("keyframe", screen), screen.scrollback, _quote(screen.lines))
        if tokens.ceiling(text := f"{text}\n{draft.text}") > room:
            break
        draft = replace(draft, text=text)
    return draft


def rebuild(turns: Iterable[str]) -> Iterator[Screen]:
    """The screen after each keyframe and delta. Its scrollback is what that turn said scrolled."""
    before: Sequence[str] = ()
    for heading, *rest in (part.split("\n") for turn in turns for part in _HEADING.split(turn)):
        lines, scrolled = list[str](), list[str]()
        section = lines
        for line in rest:
            if line in ("@scrolled", "@screen"):
                section = scrolled if line == "@scrolled" else lines
            elif line.startswith("@same "):
                first, last = map(int, line.removeprefix("@same ").split("-"))
                lines += before[first - 1 : last]
            elif not line.startswith("@"):
                section.append(line.removeprefix("\\"))
        command = heading.partition(" ")[2]
        yield Screen(tuple(lines), tuple(scrolled), command, **_read_evidence(rest))
        before = lines


def _heading(kind: str, screen: Screen) -> list[str]:
    texts = ((start, getattr(screen, name)) for name, start in _QUOTED.items())
    quoted = [start + json.dumps(text, ensure_ascii=False) for start, text in texts if text]
    return [framing(kind, screen.command), *_evidence(screen), *quoted]


def _evidence(screen: Screen) -> list[str]:
    lines = [line for (name, value), line in _EVIDENCE.items() if getattr(screen, name) == value]
    return lines if screen.exit_status is None else [*lines, f"{_EXITED}{screen.exit_status}"]


def _read_evidence(turn: Sequence[str]) -> dict[str, Any]:
    head = list(takewhile(lambda line: line.startswith("@"), turn))
    found: dict[str, Any] = dict(field for field, line in _EVIDENCE.items() if line in head)
    for line in head:
        if line.startswith(_EXITED):
            found["exit_status"] = int(line.removeprefix(_EXITED))
        for name, start in _QUOTED.items():
            if line.startswith(start):
                found[name] = json.loads(line.removeprefix(start))
    return found


def _join(head: Sequence[str], scrolled: Sequence[str], body: Sequence[str]) -> str:
    above = ["@scrolled", *_quote(scrolled)] if scrolled else []
    return "\n".join([*head, *above, "@screen", *body])


def _quote(lines: Iterable[str]) -> list[str]:
    return ["\\" + line if line.lstrip().startswith(("@", "\\")) else line for line in lines]


def _runs(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int | None, Sequence[str]]]:
    """Split `new` into runs, each with the row where `old` has it. Greedy, so linear."""
    # A list of (row, line) pairs would set off the garbage collector, more than in proportion.
    first_row = dict(zip(reversed(old), reversed(range(len(old))), strict=True))
    row = 0
    while row < len(new):
        start, length = first_row.get(new[row]), 1
        if start is not None:
            longest = min(len(old) - start, len(new) - row)
            while length < longest and old[start + length] == new[row + length]:
                length += 1
        yield start, new[row : row + length]
        row += length


def _newest(lines: Sequence[str], room: int) -> list[str]:
    """The last lines that fit. The very last always does, if only in part."""
    kept: list[str] = []
    left = room
    for line in reversed(lines):
        left -= tokens.ceiling(line) + 2  # a newline, and perhaps a backslash
        if left < 0:
            break
        kept.append(line)
    if lines and not kept:
        return [shorten(lines[-1], room // 4)]  # a character is at most four bytes
    return kept[::-1]
