"""Running the user's `--on-change` command. Pane text reaches it as data, never as its source."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import suppress

from transcript.log import log
from transcript.threads import off_loop
from transcript.watch.rows import PaneEvent, event_json, span

_TIMEOUT_S = 30
_WAITING = 100  # changes kept while the command is slow; older ones are dropped
_VALUE_CHARS = 500
_STATE_CHANGES = ("activity", "question", "finished", "resumed")


class Notifier:
    """One run at a time, in order."""

    def __init__(self, command: str, *, skip_current: bool = False) -> None:
        self._command, self._skip_current = command, skip_current
        self._queue = asyncio.Queue[tuple[PaneEvent, str | None]]()

    def on_event(self, row: PaneEvent) -> None:
        """Queue a new activity or question. At first sight, only a question is worth telling."""
        states = [change for change in row["changes"] if change.kind in _STATE_CHANGES]
        if not states or (self._skip_current and row["looked_at"]):
            return
        if (previous := states[0].previous) or row["activity"] == "waiting":
            if self._queue.qsize() >= _WAITING:
                self._queue.get_nowait()
                self._queue.task_done()
            self._queue.put_nowait((row, previous))

    async def run(self) -> None:
        while True:
            await self._notify(*await self._queue.get())
            self._queue.task_done()

    async def drained(self) -> None:
        await self._queue.join()

    async def _notify(self, row: PaneEvent, previous: str | None) -> None:
        values = {
            "pane": row["pane"],
            "place": row["place"],
            "window": row["window"],
            "activity": row["activity"],
            "previous": previous,
            "headline": row["headline"],
            "question": row["question"]["prompt"] if row["question"] else "",
            "options": _options(row),
            "finished": "1" if row["finished"] else "",
            "worked": span(row["worked_s"]),
            "worked_s": str(int(row["worked_s"])),
        }
        line = json.dumps({**event_json(row), "previous": previous}) + "\n"
        variables = {
            f"TRANSCRIPT_{name.upper()}": _inert(text or "") for name, text in values.items()
        }
        process = subprocess.Popen(
            self._command,
            shell=True,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                await off_loop(process.communicate, line.encode(), _TIMEOUT_S)
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            log.warning("the --on-change command failed", exit_code=process.returncode)


def _options(row: PaneEvent) -> str:
    """With the numbers that `transcript answer` takes. None if it cannot answer."""
    dialog = row["dialog"]
    options = dialog["options"] if dialog and not dialog["obstacle"] else []
    return " / ".join(f"{option['number']} {option['label']}".strip() for option in options)


def _inert(text: str) -> str:
    """Safe to hand on as an argument, even to tmux: no control character, option or format."""
    text = "".join(filter(str.isprintable, text[:_VALUE_CHARS])).lstrip("- ")
    return re.sub(r"#(?=[({\[])", "# ", text)
