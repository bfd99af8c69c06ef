"""Storing the places and window names of the watched panes, when they change."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

from transcript import StoreError
from transcript.daemon.pane_info import PaneInfo
from transcript.threads import in_thread

SaveNames = Callable[[Mapping[str, tuple[str, str]]], None]


class NameWriter:
    def __init__(self, save: SaveNames) -> None:
        self._save = save
        self._current: dict[str, tuple[str, str]] = {}
        self.unsaved: dict[str, tuple[str, str]] = {}

    def update(self, panes: Iterable[PaneInfo]) -> None:
        before, self._current = self._current, {p.key: (p.place, p.window_name) for p in panes}
        self.unsaved.update(self._current.items() - before.items())

    def save_again(self, key: str) -> None:
        """For a pane whose transcript has begun anew, since `forget` takes the name too."""
        self._current.pop(key, None)

    async def write(self) -> None:
        """What cannot be written stays in `unsaved`."""
        names = dict(self.unsaved)
        with suppress(StoreError):  # the verdicts are saying so already
            await asyncio.wrap_future(in_thread(partial(self._save, names)))
            self.unsaved = dict(self.unsaved.items() - names.items())
