"""One watched pane: its latest capture and result, and the row that reports them.

What the pane is doing comes from results and their changes. Only the daemon knows whether the user
has been there, and when it last asked for a summary.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, cast

from transcript import Change, Pane, Policy, Result, Verdict
from transcript.screen.clean import one_line
from transcript.screen.escapes import printable
from transcript.screen.redact import redact
from transcript.tmux.poller import Capture
from transcript.verdict import STOPPED
from transcript.watch.dialog import dialog_row
from transcript.watch.rows import EventRow, PaneRow, QuestionRow, reading_row

_RECENT_EVENTS = 8
_TEXT_CHARS = 200
_QUOTING = ("headline", "question", "dialog", "summary", "recent_events", "reading", "error")


class WatchedPane:
    def __init__(
        self,
        pane: Pane[Verdict],
        capture: Capture,
        policy: Policy,
        on_mark: Callable[[float | None], None],
    ) -> None:
        self.pane, self.capture, self._policy, self._on_mark = pane, capture, policy, on_mark
        self.result: Result[Verdict] | None = None
        self.summary: str | None = None
        self.summarized_at, self.times_forgotten = -math.inf, 0
        self.unread = True  # the capture is newer than any that has been read
        self._first_seen = capture.at
        self._read_text: str | None = None
        self._forgotten_text: str | None = None  # nothing is sent while the pane still shows it
        self._began = Change(kind="activity", at=capture.at, since=capture.at)  # the present one
        self._unseen_s: float | None = None  # of work that finished while the user was elsewhere
        self._events = deque[EventRow](maxlen=_RECENT_EVENTS)
        self._secrets = policy.cleaning
        self._title, self._window = self._names(capture)

    def update(self, capture: Capture) -> None:
        before, self.capture = self.capture, capture
        old, new = before.pane, capture.pane
        if capture.text is not before.text or new != old:
            self.unread |= capture.frame(0) != before.frame(0)
        if (new.title, new.window_name) != (old.title, old.window_name):
            self._title, self._window = self._names(capture)
        self.mark(self._unseen_s)

    def mark(self, unseen_s: float | None) -> None:
        """Work is not unseen while the user is in the pane."""
        before, self._unseen_s = self._unseen_s, None if self.capture.pane.looked_at else unseen_s
        if before != unseen_s or before != self._unseen_s:
            self._on_mark(self._unseen_s)

    def take(self, result: Result[Verdict]) -> None:
        for change in result.changes:
            if change.kind == "forgotten":
                self.forget()
            elif change.kind != "words":
                self._began = change
            if change.kind == "finished":
                self.mark(change.worked_s)
            self._events.extend(EventRow(at=change.at, text=event) for event in change.events)
        self.result, self._read_text = result, self.capture.text

    def forget(self) -> None:
        """Keep only what the rules read on the live screen, and have that read again."""
        self.unread = True  # its fence takes the next frame, which must not be a later one
        self.summary, self.summarized_at = None, self.capture.at
        self._forgotten_text = self._read_text
        self.times_forgotten += 1
        self._events.clear()
        if old := self.result:
            self.result = Result(
                verdict=old.reading.verdict.model_copy(update={"events": []}),
                source="rules",
                state=old.state,
                reading=old.reading,
                changed_at=old.changed_at,
                simulated=old.simulated,
            )

    def needs_reading(self, now: float) -> bool:
        if self.unread or self.result is None:
            return self.unread
        clock_went_back = now < self.result.reading.at
        return clock_went_back or (self.result.due_at is not None and self.result.due_at <= now)

    @property
    def needs_a_call(self) -> bool:
        if not (result := self.result) or self.capture.text == self._forgotten_text:
            return False
        return result.call_at is not None and result.call_at <= result.reading.at

    def needs_a_summary(self, now: float) -> bool:
        """Once finished work has been left alone, and now and then for a pane that changes."""
        policy, began = self._policy, self._began
        if not (policy.summaries and policy.has_model and self.result):
            return False
        if self.result.source == "fallback" or self.capture.text == self._forgotten_text:
            return False
        if began.kind == "finished" and began.at > self.summarized_at:
            left_alone = abs(now - began.at) >= policy.summary_after_s
            return left_alone and abs(now - self.summarized_at) >= policy.summary_gap_s
        last = max(self.summarized_at, self._first_seen)
        return self.result.changed_at > last + 1 and now - last >= policy.summary_every_s

    def is_pending(self, now: float) -> bool:
        """Whether the verdict may be about to go. This never depends on a call."""
        if self.unread or self.result is None:
            return True
        activity, pane = self.result.verdict.activity, self.capture.pane
        if activity == "waiting" and self.result.reading.sure:
            return False
        # A shell that has yet to print its prompt passes for idle, though it may be working.
        starting = activity == "idle" and pane.exit_status is None and not self.capture.text.strip()
        fleeting = activity != "running" and 0 <= now - self._began.at < self._policy.settle_s
        return starting or fleeting or self.result.reading.midway

    def row(self, now: float) -> PaneRow | None:
        """None until there is a verdict."""
        if (result := self.result) is None:
            return None
        verdict, reading, pane = result.verdict, result.reading, self.capture.pane
        waiting, running = verdict.activity == "waiting", verdict.activity == "running"
        asked = verdict.question if waiting else None
        # A flicker of activity must not hide work that the user has yet to see.
        unseen_s, work = self._unseen_s if verdict.activity in STOPPED else None, self._began
        worked_s = work.worked_s + (max(0.0, now - work.since) if running else 0.0)
        return {
            "pane": pane.id,
            "id": pane.key,
            "place": pane.place,
            "window": self._window,
            "window_id": pane.window_id,
            "title": self._title or None,
            "command": pane.command,
            "folder": printable(self._secrets.without_own_secrets(pane.folder)),
            "agent": reading.agent,
            "activity": verdict.activity,
            "headline": verdict.headline,
            "question": QuestionRow(prompt=asked.prompt, options=asked.options) if asked else None,
            "dialog": dialog_row(reading.dialog) if waiting and reading.dialog else None,
            "summary": self.summary,
            "recent_events": list(self._events),
            "reading": reading_row(reading),
            "model_said": result.model_activity,
            "due_at": result.due_at,
            "call_at": result.call_at,
            "due_for": result.due_for,
            "state": result.state,
            "cache": self.pane.state_at(now) if self._policy.has_model else None,
            "source": result.source,
            "reset_reason": result.reset_reason,
            "failure": result.failure,
            "error": result.error,
            "fix": result.fix,
            "miss": result.miss,
            "rebilled_usd": result.rebilled_usd,
            "cost_usd": result.cost_usd,
            "simulated": result.simulated,
            "transcript_tokens": result.transcript_tokens,
            "since": self._began.since,
            "changed_at": result.changed_at,
            "captured_at": self.capture.at,
            "stalled": running and now - result.changed_at > self._policy.stall_s,
            "worked_s": unseen_s or worked_s,
            "finished": bool(unseen_s) or work.kind == "finished",
            "unseen": bool(unseen_s),
            "looked_at": pane.looked_at,
        }

    def _names(self, capture: Capture) -> list[str]:
        names = capture.pane.title or "", capture.pane.window_name
        return [one_line(self._secrets.without_own_secrets(name), _TEXT_CHARS) for name in names]


def redacted(row: PaneRow) -> PaneRow:
    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: each if key == "fingerprint" else clean(each) for key, each in value.items()
            }
        if isinstance(value, list):
            return list(map(clean, value))
        return redact(value) if isinstance(value, str) else value

    return cast(PaneRow, {**row, **clean({k: v for k, v in row.items() if k in _QUOTING})})
