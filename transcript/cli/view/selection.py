"""Which panes are listed, and which of them is selected."""

import time

from transcript.cli.view import pane_list
from transcript.watch.rows import PaneRow, rank

# A key that comes sooner than this after a question was meant for the one before it.
READING_S = 0.6


class Selection:
    """The first row, until the user picks a pane. That pane then stays selected as rows move."""

    def __init__(self) -> None:
        self.wanted = ""
        self.rows: list[PaneRow] = []
        self.index = self.top = 0
        self._all: list[PaneRow] = []
        self._picked: str | None = None
        self._changed_at = -READING_S

    @property
    def row(self) -> PaneRow | None:
        return self.rows[self.index] if self.rows else None

    @property
    def position(self) -> str:
        return f"{self.index + 1}/{len(self.rows)}"

    @property
    def has_just_changed(self) -> bool:
        """Whether another question has come up by itself, too lately to have been read."""
        return time.monotonic() - self._changed_at < READING_S

    def update(self, rows: list[PaneRow]) -> None:
        before, self._all = self._question(), rows
        self._list()
        if self._question() != before:
            self._changed_at = time.monotonic()

    def filter(self, wanted: str) -> None:
        self.wanted = wanted
        self._list()

    def move(self, by: int) -> None:
        if self.rows:
            self.index = max(0, min(self.index + by, len(self.rows) - 1))
            self._picked = self.rows[self.index]["id"]

    def done_with(self, row: PaneRow) -> None:
        """Go back to the first row, which will be the next question, unless the user has moved."""
        if self._picked == row["id"]:
            self._picked = None
            self.update(self._all)

    def visible(self, room: int) -> list[PaneRow]:
        """As many rows as there is room for, scrolled no further than shows the selected one."""
        self.top = max(0, self.index - room + 1, min(self.top, self.index, len(self.rows) - room))
        return self.rows[self.top : self.top + room]

    def _list(self) -> None:
        rows = sorted(self._all, key=rank)
        self.rows = [row for row in rows if not self.wanted or pane_list.matches(row, self.wanted)]
        self.index = next((n for n, row in enumerate(self.rows) if row["id"] == self._picked), 0)

    def _question(self) -> tuple[str, str] | None:
        row = self.row
        return (row["id"], row["dialog"]["fingerprint"]) if row and row["dialog"] else None
