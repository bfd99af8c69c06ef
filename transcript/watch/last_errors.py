"""Carrying a program's last `report error` past its end.

A report goes with its program, the shell's next one replaces it, and a pane may close with its
script, all between two polls. So `report error` also leaves a file for a running daemon. The
daemon takes it once the report has gone, and lets it stand until the shell's next command.

`report` imports this module, so it imports nothing that is slow.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from transcript.watch.status_file import ERRORS, path_for

if TYPE_CHECKING:
    from transcript.tmux.poller import Capture

_Captures = dict[str, "Capture"]


def leave(socket: str, short_id: str, report: str) -> None:
    """Any other report withdraws an error. With no daemon there is no folder, and so no file."""
    path = path_for(socket, ERRORS) / short_id
    with suppress(OSError):
        if report.startswith("error"):
            path.write_bytes(_redacted(report).encode(errors="replace"))
        else:
            path.unlink()


class LastErrors:
    def __init__(self, socket: str) -> None:
        self._folder = path_for(socket, ERRORS)
        self._standing: dict[str, str] = {}
        self._last: _Captures = {}

    def left(self) -> list[Path]:
        """Ask before polling, or a report that tmux has yet to list would seem to have gone."""
        return list(self._folder.glob("*"))

    def added_to(self, captures: _Captures, left: list[Path], excluded: set[str]) -> _Captures:
        """With the errors that stand. A pane that closed on one is kept for this poll."""
        last, self._last = self._last, captures
        self._standing = {
            key: report
            for key, report in self._standing.items()
            if key in captures and key in last and not _has_moved_on(last[key], captures[key])
        }
        known = {key: each for key, each in (last | captures).items() if key not in excluded}
        for path in left:
            key = next((key for key in known if key.endswith(f":{path.name}")), "")
            with suppress(OSError):
                report = path.read_bytes().decode(errors="replace")
                if key not in captures or _redacted(captures[key].pane.report or "") != report:
                    path.unlink()
                    self._standing |= {key: report} if key and report else {}
        # An exit status would outweigh the report.
        return captures | {
            key: replace(known[key], pane=replace(known[key].pane, report=said, exit_status=None))
            for key, said in self._standing.items()
        }


def _redacted(report: str) -> str:
    from transcript.screen.clean import MAX_REPORT_CHARS, one_line

    return one_line(report, MAX_REPORT_CHARS)


def _has_moved_on(before: "Capture", now: "Capture") -> bool:
    """Whether a program has reported, or the cursor has left the prompt that followed the error."""
    old, new = before.pane, now.pane
    if new.report not in (None, "idle") and not str(new.report).startswith("error exit status"):
        return True
    below = old.rows - (old.cursor_row or 0)  # the cursor's row, and those under it
    has_prompt = any(row.strip() for row in before.text.splitlines()[-below:])
    return has_prompt and (old.history, old.cursor_row) != (new.history, new.cursor_row)
