"""Writing a recording from live panes."""

import asyncio
import gzip
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from transcript.daemon.poller import Capture, Poller
from transcript.daemon.tmux import NoServerError, StalledServerError
from transcript.errors import ConfigError
from transcript.screen.clean import (
    MAX_COMMAND_CHARS,
    MAX_REPORT_CHARS,
    MAX_TITLE_CHARS,
    Cleaner,
    one_line,
)
from transcript.screen.line_cleaning import LineCleaning


class Recorder:
    def __init__(self, poller: Poller, only: Sequence[str], style: LineCleaning) -> None:
        self._poller, self._only = poller, set(only)
        self._cleaners = defaultdict[str, Cleaner](partial(Cleaner, style))
        self._hidden = style.without_own_secrets
        self.ticks = 0

    async def run(self, path: Path, poll_s: float, seconds: float | None) -> None:
        """Until the time is up, the server stops, or this is cancelled."""
        if not (captures := await self._poll()):
            raise ConfigError("there is no such pane to record")
        started = time.monotonic()
        path.touch(mode=0o600, exist_ok=False)
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "wt", encoding="utf-8") as file:
            while True:
                t = round(time.monotonic() - started, 3)
                file.writelines(self._line(t, capture) for capture in captures)
                file.flush()
                self.ticks += len(captures)
                if seconds is not None and t + poll_s > seconds:
                    return
                await asyncio.sleep(poll_s - (time.monotonic() - started) % poll_s)
                try:
                    captures = await self._poll()
                except NoServerError:
                    return
                except StalledServerError:
                    captures = []

    async def _poll(self) -> list[Capture]:
        found = (await self._poller.poll(time.time())).values()
        return [c for c in found if not self._only or self._only & {c.pane.id, c.pane.place}]

    def _line(self, t: float, capture: Capture) -> str:
        pane = capture.pane
        tick = {
            "t": t,
            "pane": pane.id,
            "command": one_line(self._hidden(pane.command), MAX_COMMAND_CHARS),
            "text": "\n".join(self._cleaners[pane.key].lines(capture.text)) + "\n",
            "cols": pane.cols,
            "rows": pane.rows or None,
            "cursor_row": pane.cursor_row,
            "title": pane.title and one_line(self._hidden(pane.title), MAX_TITLE_CHARS),
            "exit_status": pane.exit_status,
            "reads": pane.reads,
            "report": pane.report and one_line(self._hidden(pane.report), MAX_REPORT_CHARS),
            "label": None,
        }
        return json.dumps(tick, ensure_ascii=False) + "\n"
