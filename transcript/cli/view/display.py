"""The interactive view as a display: of this process's daemon, or of one that is running."""

import asyncio
import os

from transcript import TranscriptError
from transcript.cli.displays import Display
from transcript.cli.view.app import View
from transcript.tmux.server import TmuxServer
from transcript.watch import status_file
from transcript.watch.rows import Status

_LOOK_EVERY_S = 0.5


class Interactive(Display):
    def __init__(self, tmux: TmuxServer, miss_usd: float | None = None) -> None:
        super().__init__(miss_usd)
        in_popup = "TMUX" in os.environ and "TMUX_PANE" not in os.environ
        self._view = View(tmux, in_popup=in_popup)

    def start(self, status: Status) -> None:
        """The view always names the model, or says how to turn one on."""

    async def run(self) -> None:
        running = asyncio.create_task(self._view.run_async())
        try:
            await asyncio.shield(running)
        finally:  # it has to end by itself, to put the terminal back
            self._view.exit(return_code=self._view.return_code or 0)
            await running
        if self._view.return_code:
            raise TranscriptError("the view failed")

    async def follow(self, socket: str) -> None:
        """Show the running daemon's status, and buy nothing twice."""
        for status in status_file.following(socket):
            if status:
                self.status(status)
            await asyncio.sleep(_LOOK_EVERY_S)
        raise TranscriptError("the `transcript watch` whose view this was has stopped")

    def status(self, status: Status) -> None:
        self._view.call_later(self._view.show, status)

    def _notice(self, text: str) -> None:
        self._view.call_later(self._view.tell, text)
