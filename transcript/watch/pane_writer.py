"""Storing what only the daemon knows of a pane: its name, and when and why its watching ended."""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import suppress

from transcript import Change, StoreError
from transcript.store.database import Database
from transcript.store.watched import save_watched
from transcript.threads import off_loop
from transcript.tmux.pane_info import PaneInfo

Name = tuple[str, str]  # a place, and a window's name

_LAST_WRITE_S = 2  # a locked database must not hold up the exit


class PaneWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._watched: dict[str, Name] = {}
        self._names: dict[str, Name] = {}  # these two are yet to be written
        self._endings: list[tuple[str, Change]] = []

    @property
    def has_unsaved(self) -> bool:
        return bool(self._names or self._endings)

    def update(self, panes: Iterable[PaneInfo], excluded: Collection[str], now: float) -> None:
        before, self._watched = self._watched, {p.key: (p.place, p.window_name) for p in panes}
        self._names.update(self._watched.items() - before.items())
        for key in before.keys() - self._watched.keys():
            ending = Change(kind="excluded" if key in excluded else "closed", at=now)
            self._endings.append((key, ending))

    def name_again(self, key: str) -> None:
        """For a pane whose transcript has begun anew, since `forget` takes the name too."""
        if key in self._watched:
            self._names[key] = self._watched[key]

    async def write(self) -> None:
        """What cannot be written is kept for the next time."""
        names, endings = dict(self._names), list(self._endings)
        with suppress(StoreError):  # the results already report it
            await off_loop(save_watched, self._database, names, endings)
            self._names = dict(self._names.items() - names.items())
            del self._endings[: len(endings)]

    async def stop(self, now: float) -> None:
        self._endings += [(key, Change(kind="stopped", at=now)) for key in self._watched]
        with suppress(TimeoutError):
            await asyncio.wait_for(self.write(), _LAST_WRITE_S)
