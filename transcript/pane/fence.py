"""A pane's fence: the lines that were forgotten or excluded, and must never be sent.

They may stay in the scrollback for long, and come back after a full-screen program, so the fence
outlasts a restart. It holds a short hash of each redacted line, and none of its text. Where it is
not known which lines to hold, it takes all those of the pane's next frame.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby
from typing import Self

from transcript.engine.epoch import Epoch
from transcript.errors import StoreError
from transcript.rules.reader import Reading
from transcript.screen.clean import PaneCleaner
from transcript.screen.escapes import printable
from transcript.screen.frame import Frame, Screen
from transcript.screen.line_cleaning import LineCleaning
from transcript.screen.memo import Memo
from transcript.store import fences, retention
from transcript.store.database import Database
from transcript.store.transcripts import Transcripts

WITHHELD = "[…withheld…]"

_NOT_A_WORD = re.compile(r"[\W_]+")
_TURNS_FENCED = 200  # the last ones, which hold far more lines than any scrollback


class Fence:
    def __init__(self, database: Database, pane: str, cleaning: LineCleaning) -> None:
        self._database, self._pane, self._redaction = database, pane, cleaning.redaction
        self._hashes, self.takes_next_frame = frozenset[str](), False
        self._covered = Memo[str, bool](lambda line: _hash(pane, line) in self._hashes)

    def load(self) -> Self:
        stored = fences.load(self._database, self._pane, self._redaction)
        self._hashes, self.takes_next_frame = stored
        return self

    def __bool__(self) -> bool:
        return bool(self._hashes or self.takes_next_frame)

    def around(
        self, reading: Reading, screen: Screen, context: str | None
    ) -> tuple[Reading, Screen, str | None]:
        """A frame's parts, with a marker in place of each run of fenced lines."""
        if self.takes_next_frame:  # it has whatever was printed while the pane was excluded
            new = _hashes(self._pane, [*lines_of(reading.screen), *lines_of(screen)])
            self._hashes, self.takes_next_frame = self._hashes | new, False
            with suppress(StoreError):  # the stored fence then takes another frame after a restart
                fences.add(self._database, self._pane, new, self._redaction, is_all=True)
            context = context and WITHHELD
        if len(self._covered) > 10 * len(screen.everything) + 1000:
            self._covered.clear()
        screen = replace(
            screen,
            scrollback=self._without(screen.scrollback),
            lines=self._without(screen.lines),
            title="" if self._covered[screen.title] else screen.title,
            report="" if self._covered[screen.report] else screen.report,
        )
        context = context and "\n".join(self._without(context.split("\n")))
        return self._without_quotes(reading), screen, context

    def around_deep(self, screen: Screen, context: str | None) -> tuple[Screen, str | None]:
        """For more scrollback than frames have. All that is above a fenced line there is older."""
        if self.takes_next_frame:
            return Screen((WITHHELD,)), None
        _, screen, context = self.around(Reading(), screen, context)
        above = screen.scrollback
        start = screen.everything.index(WITHHELD) if WITHHELD in screen.everything else 0
        return replace(screen, scrollback=above[start:]), context

    def _without_quotes(self, reading: Reading) -> Reading:
        """Its headline and events would be logged. A live question stays, to be answered."""
        fenced = [_words(line) for line in reading.screen.everything if self._covered[line]]

        def is_quote(text: str) -> bool:
            words = _words(text)
            return any(words in line for line in fenced)

        events = tuple(event for event in reading.events if not is_quote(event))
        is_hidden = not reading.dialog and is_quote(reading.headline)
        headline = reading.activity.capitalize() if is_hidden else reading.headline
        return replace(reading, headline=headline, events=events)

    def _without(self, lines: Sequence[str]) -> tuple[str, ...]:
        runs = groupby(lines, self._covered.__getitem__)
        return tuple(line for covered, run in runs for line in ([WITHHELD] if covered else run))


def forget(database: Database, pane: str, *, is_fenced: bool = False) -> bool:
    """Fence the pane's stored lines, and then remove all its text.

    `is_fenced`: the lines that were in memory have just been added.
    """
    store, lines, redaction = Transcripts(database), list[str](), None
    with suppress(StoreError):  # a damaged pane can still be forgotten
        stored = store.load(pane)
        checkpoint = Epoch.of(stored).checkpoint
        lines, redaction = [*stored.unsent, *lines_of(checkpoint.screen)], checkpoint.redaction
    for turn in store.last_messages(pane, _TURNS_FENCED):
        lines += (line for line in turn.split("\n") if not line.startswith("@"))
    if any(lines):
        fences.add(database, pane, _hashes(pane, lines), redaction or LineCleaning().redaction)
    elif not is_fenced and pane in store.last_calls():  # it was read, and no line was stored
        fences.add(database, pane, frozenset(), None)
    return retention.forget(database, pane)


def exclude(database: Database, pane: str, lines: Iterable[str] = ()) -> None:
    """Fence these lines, and all that the pane will have printed by its next frame."""
    fences.add(database, pane, _hashes(pane, lines), None)
    retention.drop_unsent(database, pane)


def add(database: Database, pane: str, lines: Iterable[str], cleaning: LineCleaning) -> None:
    fences.add(database, pane, _hashes(pane, lines), cleaning.redaction)


def lines_in(text: str, cleaning: LineCleaning) -> tuple[str, ...]:
    """As the rules would get them, and as the model would."""
    cleaner, frame = PaneCleaner(cleaning), Frame(text)
    read = cleaner.for_rules(frame)
    return read.everything + cleaner.for_model(frame, read).everything


def lines_of(screen: Screen) -> tuple[str, ...]:
    return *screen.everything, screen.title, screen.report


def _hashes(pane: str, lines: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, (_hash(pane, line) for line in {*lines} - {WITHHELD})))


def _hash(pane: str, line: str) -> str:
    """Empty for a line with no letter or digit, such as a border."""
    words = _words(line)
    return words and blake2b(f"{pane}\n{words}".encode(errors="replace"), digest_size=6).hexdigest()


def _words(line: str) -> str:
    """The same however the line was cleaned."""
    return _NOT_A_WORD.sub("", printable(line))
