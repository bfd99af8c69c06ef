"""How soon a wait is reported, and how soon the model sees what a pane has done."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from transcript.lab.runner import Step

PROMPT_S = 5  # a stop that the model reads within this time was read promptly


@dataclass(slots=True)
class _Pane:
    label: str | None = None
    labelled_at: float = -math.inf
    called_at: float = -math.inf
    false_alarm: bool = False
    # Since when each of these has been so, if it is.
    unreported_wait: float | None = None
    unread_stop: float | None = None
    unsent_change: float | None = None


@dataclass(slots=True)
class Timeliness:
    waits: int = 0
    wait_delays_s: list[float] = field(default_factory=list)
    false_alarms: int = 0
    stops: int = 0
    stop_delays_s: list[float] = field(default_factory=list)
    longest_unsent_s: float = 0.0
    _panes: defaultdict[str, _Pane] = field(default_factory=lambda: defaultdict(_Pane))

    def add(self, step: Step, label: str | None, said: str) -> None:
        pane, at = self._panes[step.tick.pane], step.at
        if step.result.changed_at > pane.called_at and pane.unsent_change is None:
            pane.unsent_change = at
        if pane.unsent_change is not None:
            self.longest_unsent_s = max(self.longest_unsent_s, at - pane.unsent_change)
        if step.answered:
            pane.called_at, pane.unsent_change = at, None
        if label:
            self._add_label(pane, label, said, at)
        if pane.unreported_wait is not None and said == "waiting":
            self.wait_delays_s.append(at - pane.unreported_wait)
            pane.unreported_wait = None
        if pane.unread_stop is not None and step.answered:
            self.stop_delays_s.append(at - pane.unread_stop)
            pane.unread_stop = None

    def _add_label(self, pane: _Pane, label: str, said: str, at: float) -> None:
        false_alarm = said == "waiting" != label
        self.false_alarms += false_alarm and not pane.false_alarm
        if label != pane.label:
            stopped = label in ("waiting", "error") or (label, pane.label) == ("idle", "running")
            # A stop can begin, and get its call, in the unlabelled ticks before its first label.
            read = stopped and pane.called_at > pane.labelled_at
            self.waits += label == "waiting"
            self.stops += stopped
            self.stop_delays_s += [0.0] if read else []
            pane.unreported_wait = at if label == "waiting" else None
            pane.unread_stop = at if stopped and not read else None
        pane.label, pane.labelled_at, pane.false_alarm = label, at, false_alarm

    def as_json(self) -> dict[str, Any]:
        delays = [round(delay, 3) for delay in self.wait_delays_s]
        prompt = [delay for delay in self.stop_delays_s if delay <= PROMPT_S]
        return {
            "waits": self.waits,
            "waits_missed": self.waits - len(delays),
            "wait_delay_mean_s": fmean(delays) if delays else None,
            "wait_delay_max_s": max(delays, default=None),
            "false_alarms": self.false_alarms,
            "stops": self.stops,
            "stops_read": len(prompt),
            "stop_delay_mean_s": round(fmean(prompt), 3) if prompt else None,
            "longest_unsent_s": round(self.longest_unsent_s, 3),
        }
