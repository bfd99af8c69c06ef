"""Writing a recording from live panes, or adding one labelled screen to it."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from rich.cells import cell_len

from transcript.act.control import PaneControl
from transcript.errors import ConfigError, TranscriptError
from transcript.lab.recordings import Recordings, ends_with_newline, open_recording
from transcript.screen.clean import Cleaner
from transcript.screen.line_cleaning import LineCleaning
from transcript.tmux.poller import Capture, Poller
from transcript.tmux.server import NoServerError, StalledServerError

_CASE_SCROLLBACK = 200  # as the shipped policies'


class Recorder:
    def __init__(self, poller: Poller, only: Sequence[str], cleaning: LineCleaning) -> None:
        self._poller, self._only = poller, set(only)
        self._cleaners = defaultdict[str, Cleaner](partial(Cleaner, cleaning))
        self._cleaning = cleaning
        self.ticks = 0

    async def run(self, path: Path, poll_s: float, seconds: float | None) -> None:
        """Until the time is up, the server stops, or this is cancelled."""
        if not (captures := await self._poll()):
            raise ConfigError("there is no such pane to record")
        started = time.monotonic()
        path.touch(mode=0o600, exist_ok=False)
        with open_recording(path, "wt") as file:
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
        return _tick_line(t, pane.id, capture, self._cleaners[pane.key])


async def save_case(control: PaneControl, path: Path, label: str) -> None:
    """Append the pane's screen as a pane of its own, so that no other case bears on its reading."""
    if (text := await control.capture(_CASE_SCROLLBACK)) is None:
        raise TranscriptError("the pane has closed, so nothing was saved")
    t, gap, panes = 0.0, "", set[str]()
    if path.exists() and path.stat().st_size:
        earlier = Recordings([path])  # it refuses a file that is no recording
        t, panes = earlier.duration_s, set(earlier.ends_s)
        gap = "" if ends_with_newline(path) else "\n"
    name = next(name for n in count(1) if (name := f"case-{n}") not in panes)
    cleaning = replace(control.cleaning, redact=True)  # a case is made to be shared
    line = _tick_line(t, name, Capture(control.pane, text, 0), Cleaner(cleaning), label)
    path.touch(mode=0o600)
    with open_recording(path, "at") as file:
        file.write(gap + line)


def _tick_line(
    t: float,
    name: str,
    capture: Capture,
    cleaner: Cleaner,
    label: str | None = None,
) -> str:
    pane, screen = capture.pane, cleaner.screen(capture.frame(0))
    tick = {
        "t": t,
        "pane": name,
        "command": screen.command,
        "text": "\n".join(cleaner.lines(capture.text)) + "\n",
        "cols": pane.cols,
        "rows": pane.rows or None,
        "cursor_row": pane.cursor_row,
        "cursor_column": screen.cursor and cell_len(screen.cursor.left),  # in the clean line
        "title": screen.title or None,
        "exit_status": pane.exit_status,
        "reads": pane.reads,
        "report": screen.report or None,
        "label": label,
    }
    return json.dumps(tick, ensure_ascii=False) + "\n"
