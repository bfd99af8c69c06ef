"""Running the user's `--on-change` command. Pane text reaches it as data, never as its source."""

import asyncio
import json
import os
import re
import signal
from contextlib import suppress

from transcript.daemon.rows import PaneEvent
from transcript.log import log

_TIMEOUT_S = 30
_WAITING = 100  # changes kept while the command is slow; older ones are dropped
_VALUE_CHARS = 500


class Notifier:
    """One run at a time, in order."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._queue = asyncio.Queue[tuple[PaneEvent, str | None]]()
        self._last: dict[str, tuple[str, str]] = {}
        self._by_rules: set[str] = set()

    def on_event(self, row: PaneEvent) -> None:
        """A change is a new activity or a new question. At first sight, only a question is news."""
        if row["event"] == "closed":
            self._last.pop(row["id"], None)
            self._by_rules.discard(row["id"])
            return
        before = self._last.get(row["id"])
        now = self._last[row["id"]] = row["activity"], _prompt(row)
        # The model's wording of a question that the rules have just reported is no new question.
        reworded = row["source"] == "model" and row["id"] in self._by_rules
        (self._by_rules.add if row["source"] == "rules" else self._by_rules.discard)(row["id"])
        if reworded and before and before[0] == now[0]:
            return
        if now != before and (before or row["activity"] == "waiting"):
            if self._queue.qsize() >= _WAITING:
                self._queue.get_nowait()
                self._queue.task_done()
            self._queue.put_nowait((row, before[0] if before else None))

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
            "activity": row["activity"],
            "previous": previous,
            "headline": row["headline"],
            "question": _prompt(row),
        }
        line = json.dumps({**row, "previous": previous}) + "\n"
        variables = {
            f"TRANSCRIPT_{name.upper()}": _inert(text or "") for name, text in values.items()
        }
        process = await asyncio.create_subprocess_shell(
            self._command,
            env=os.environ | variables,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TIMEOUT_S):
                    await process.communicate(line.encode())
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            log.warning("the --on-change command failed", exit_code=process.returncode)


def _prompt(row: PaneEvent) -> str:
    return row["question"]["prompt"] if row["question"] else ""


def _inert(text: str) -> str:
    """Safe to hand on as an argument, even to tmux: no control character, option or format."""
    text = "".join(filter(str.isprintable, text[:_VALUE_CHARS])).lstrip("- ")
    return re.sub(r"#(?=[({\[])", "# ", text)
