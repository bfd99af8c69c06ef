"""Keeping each pane's and window's activity in tmux options, for the user's own formats."""

import asyncio

from transcript.tmux.server import OptionChange, TmuxServer
from transcript.watch.rows import PaneRow, Status, rank, state_word

ACTIVITY_OPTION = "@transcript-activity"
# In a window's format, tmux finds its current pane's option first. No pane has this one.
WINDOW_OPTION = "@transcript-window-activity"

_Where = tuple[str, str, str]  # a server, since the next one gives out the same ids; an id; a name


class Marks:
    """A value is always one of our own five words, and so is safe in any format."""

    def __init__(self, tmux: TmuxServer) -> None:
        self._tmux = tmux
        self._set: dict[_Where, str] = {}
        self._rows: list[PaneRow] = []
        self._changed = asyncio.Event()

    def status(self, status: Status) -> None:
        self._rows = status["panes"]
        self._changed.set()

    async def run(self) -> None:
        """Until cancelled, and then it clears the marks."""
        try:
            while await self._changed.wait():
                self._changed.clear()
                await self.update(self._rows)
        finally:
            await self.update([])

    async def update(self, rows: list[PaneRow]) -> None:
        """A window gets the word of the pane that needs its owner most. No rows clears all."""
        wanted: dict[_Where, str] = {}
        for row in sorted(rows, key=rank, reverse=True):
            server, word = row["id"].removesuffix(row["pane"]), state_word(row)
            wanted[server, row["pane"], ACTIVITY_OPTION] = word
            wanted[server, row["window_id"], ACTIVITY_OPTION] = word
            wanted[server, row["window_id"], WINDOW_OPTION] = word
        changed = [*(self._set.keys() - wanted), *dict(wanted.items() - self._set.items())]
        self._set |= wanted  # so that they are cleared even if this is cancelled half way
        await self._tmux.set_options([OptionChange(*at[1:], wanted.get(at)) for at in changed])
        self._set = wanted
