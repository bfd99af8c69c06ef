"""Which panes to watch, and their latest text, capturing only those that may have changed."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Protocol

from transcript.screen.frame import EVIDENCE, Frame
from transcript.tmux import terminal
from transcript.tmux.pane_info import PaneInfo
from transcript.tmux.server import TmuxServer

# A screen can change with no output, as by `clear-history`, so all are captured now and then.
_RECAPTURE_S = 60
_SILENT_S = 10  # more than the blur of a terminal's time


class PollSettings(Protocol):
    """The policy's keys that say what is captured."""

    @property
    def exclude_sessions(self) -> tuple[str, ...]: ...
    @property
    def exclude_commands(self) -> tuple[str, ...]: ...
    @property
    def scrollback_lines(self) -> int: ...


def is_excluded(pane: PaneInfo, policy: PollSettings) -> bool:
    return (
        pane.ignored
        or _is_own(pane)
        or any(fnmatchcase(pane.session, pattern) for pattern in policy.exclude_sessions)
        or any(fnmatchcase(pane.command, pattern) for pattern in policy.exclude_commands)
    )


@dataclass(frozen=True, slots=True)
class Capture:
    pane: PaneInfo
    text: str
    at: float

    def frame(self, at: float) -> Frame:
        evidence = {name: getattr(self.pane, name) for name in EVIDENCE}
        return Frame(self.text, self.pane.command, self.pane.rows or None, at, **evidence)


class Poller:
    def __init__(self, tmux: TmuxServer, policy: PollSettings) -> None:
        self._tmux, self._policy = tmux, policy
        self.listed: dict[str, PaneInfo] = {}  # by the last poll, whether excluded or not
        self._last: dict[str, Capture] = {}
        self.excluded: set[str] = set()  # the keys of the panes that the last poll left out

    async def poll(self, now: float) -> dict[str, Capture]:
        """Every pane that is watched, by its key. Raises `NoServerError`."""
        listed = await self._tmux.panes()
        self.listed, self.excluded = {pane.key: pane for pane in listed}, set()
        for pane in listed:  # once for each of its sessions
            self._leaves_out(pane)
        panes = {key: pane for key, pane in self.listed.items() if key not in self.excluded}
        stale = [pane for pane in panes.values() if self._may_have_changed(pane, now)]
        texts = await self._tmux.capture(stale, self._policy.scrollback_lines, self._leaves_out)
        self._last = {
            key: Capture(panes[key], last.text, last.at) if last.pane == panes[key] else last
            for key, last in self._last.items()
            if key in panes and key not in self.excluded
        }
        self._last |= {key: Capture(panes[key], text, now) for key, text in texts.items()}
        return self._last

    def is_silent(self, since: float) -> bool:
        """Whether no pane has printed since a while before then. This does not ask tmux."""
        # An excluded command may end at any time. A view is always printing, and is no news.
        panes = [last.pane for last in self._last.values()]
        panes += (self.listed[key] for key in self.excluded)
        panes = [p for p in panes if p.exit_status is None and not (p.ignored or _is_own(p))]
        times = (max(pane.active_at, terminal.written_at(pane.tty)) for pane in panes)
        return bool(panes) and all(at < since - _SILENT_S for at in times)

    def _leaves_out(self, pane: PaneInfo) -> bool:
        if is_excluded(pane, self._policy):
            self.excluded.add(pane.key)
        return pane.key in self.excluded

    def _may_have_changed(self, pane: PaneInfo, now: float) -> bool:
        last = self._last.get(pane.key)
        if last is None or last.pane != pane or abs(now - last.at) > _RECAPTURE_S:
            return True
        # Activity is in whole seconds: output in the second of the capture may have come after it.
        return not 0 < pane.active_at < int(last.at)


def _is_own(pane: PaneInfo) -> bool:
    if pane.id != os.environ.get("TMUX_PANE"):
        return False
    socket, _, rest = os.environ.get("TMUX", "").partition(",")
    return socket == pane.socket and pane.server.endswith(f".{rest.partition(',')[0]}")
