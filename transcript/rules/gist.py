"""Fit a dialog's text on one line. Every cut is marked, and what could do harm is cut last."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from transcript.screen.line_cleaning import CUT

MOST_CHARS = 1000  # a command of some 25 lines fits whole
_PIECE_CHARS = 160
_WRAPPED_CHARS = 30
_END_PIECES = 2  # the first say what it is about, and the last what it asks
REACHES, DESTROYS = 1, 2  # the first is common in harmless commands too
_HARM = {
    REACHES: "sudo chmod chown mv push publish curl wget ssh scp eval sh",
    DESTROYS: "rm rmdir rmtree shred dd mkfs drop truncate delete destroy purge prune force hard"
    " kill pkill killall reboot shutdown",
}


def harm(text: str) -> int:
    """A guess from its words, which only ranks what to keep."""
    words = set("".join(c if c.isalnum() else " " for c in text.lower()).split())
    return max((rank for rank, known in _HARM.items() if words & {*known.split()}), default=0)


def of(lines: Sequence[str]) -> str:
    pieces = list(_pieces(lines))
    if sum(map(len, pieces)) <= MOST_CHARS:
        return "".join(pieces)

    def worth(n: int) -> tuple[bool, int, bool]:
        at_an_end = not _END_PIECES <= n < len(pieces) - _END_PIECES
        return at_an_end, harm(pieces[n]), pieces[n].endswith(("?", "？"))

    kept, room = set[int](), MOST_CHARS - len(CUT) - 1
    for n in sorted(range(len(pieces)), key=worth, reverse=True):
        # A piece with a cut on each side makes two cuts of one.
        room -= len(pieces[n]) + (len(CUT) + 1) * (not kept & {n - 1, n + 1})
        if room < 0:
            break
        kept.add(n)
    shown = (piece if n in kept else f" {CUT}" for n, piece in enumerate(pieces))
    return "".join(piece for piece, _ in groupby(shown))


def _pieces(lines: Sequence[str]) -> Iterator[str]:
    """Each with what parts it from the one before. A long line is split between its commands."""
    for previous, line in zip(["", *lines], lines, strict=False):
        runs_on = (
            previous.endswith((*".:?,…", CUT))
            or line == CUT
            or (line[0].islower() and (len(previous) > _WRAPPED_CHARS or line.endswith("?")))
        )
        gap = previous and (" " if runs_on else " · ")
        commands = [line]
        if len(line) > _PIECE_CHARS:
            commands = line.replace("; ", ";\n").replace(" && ", " &&\n").split("\n")
        for command in commands:
            for part in textwrap.wrap(command, _PIECE_CHARS, break_on_hyphens=False):
                yield gap + part
                gap = " "
