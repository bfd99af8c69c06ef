"""One watched pane: its latest capture, its latest result, and the row that reports them."""

import re
from collections import deque

from transcript import Frame, Pane, Policy, Result, Verdict
from transcript.daemon.dialog import dialog_row
from transcript.daemon.poller import Capture
from transcript.daemon.rows import DialogRow, EventRow, PaneRow, QuestionRow
from transcript.daemon.summary_schedule import SummarySchedule
from transcript.daemon.work import Work
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner, one_line
from transcript.screen.line_cleaning import LineCleaning

_RECENT_EVENTS = 8
_TEXT_CHARS = 200


class WatchedPane:
    def __init__(self, pane: Pane[Verdict], capture: Capture, policy: Policy) -> None:
        self.pane, self.capture, self._policy = pane, capture, policy
        self.result: Result[Verdict] | None = None
        self._dialog: DialogRow | None = None  # on the frame that the result is for
        self.summary: str | None = None
        self.summaries = SummarySchedule(policy, capture.at)
        self.unread = True  # the capture is newer than any that has been classified
        self.calling = False
        self._since = self._classified_at = capture.at
        self._secrets = LineCleaning(redact_patterns=tuple(map(re.compile, policy.redact_patterns)))
        self._title = _title(capture, self._secrets)
        self._events = deque[EventRow](maxlen=_RECENT_EVENTS)
        self._work = Work()

    def update(self, capture: Capture) -> None:
        before, self.capture = self.capture, capture
        recaptured = capture.text is not before.text or capture.pane != before.pane
        if recaptured and capture.frame(0) != before.frame(0):
            self.unread, self._title = True, _title(capture, self._secrets)
        if capture.pane.looked_at:
            self._work.seen()

    def needs_a_verdict(self, now: float) -> bool:
        clock_went_back = now < self._classified_at
        return self.unread or clock_went_back or self._is_due_by(now)

    def needs_a_summary(self, now: float) -> bool:
        if self.result is None or self.result.source == "fallback":
            return False
        return self.summaries.is_due(now, self.result.changed_at)

    @property
    def pending(self) -> bool:
        """Whether the verdict is about to be checked, or replaced by that of a newer frame."""
        settling = self._is_due_by(self._classified_at + self._policy.settle_s)
        return self.unread or self.calling or settling or self._is_starting

    @property
    def _is_starting(self) -> bool:
        """A shell that has yet to print its prompt passes for idle, though it may be working."""
        blank = self.capture.pane.exit_status is None and not self.capture.text.strip()
        return blank and self.result is not None and self.result.verdict.activity == "idle"

    def classified(self, result: Result[Verdict], frame: Frame) -> bool:
        """Whether the result is news: the model's, a new failure, or another verdict."""
        before, self.result, self._classified_at = self.result, result, frame.at
        was, activity = before.verdict.activity if before else None, result.verdict.activity
        found = (
            read(Cleaner(self._secrets).screen(frame), frame.at).dialog
            if activity == "waiting"
            else None
        )
        dialog = dialog_row(found) if found else None
        asked_before, self._dialog = self._dialog, dialog
        self._events.extend(
            EventRow(at=frame.at, text=one_line(event, _TEXT_CHARS)) for event in result.new_events
        )
        if was != activity:
            self._since = result.changed_at
            self.summaries.activity_changed(was, activity, frame.at)
            self._work.activity_changed(activity, self._since, seen=self.capture.pane.looked_at)
        if before is None or result.source == "model":
            return True
        return _gist(before) != _gist(result) or asked_before != self._dialog

    def row(self, now: float) -> PaneRow | None:
        """None until there is a verdict."""
        if (result := self.result) is None:
            return None
        verdict, pane = result.verdict, self.capture.pane
        asked = verdict.question if verdict.activity == "waiting" else None
        still_s = now - result.changed_at
        return {
            "pane": pane.id,
            "id": pane.key,
            "place": pane.place,
            "window": pane.window_name,
            "window_id": pane.window_id,
            "title": self._title,
            "command": pane.command,
            "folder": pane.folder,
            "agent": None,
            "activity": verdict.activity,
            "headline": verdict.headline,
            "question": QuestionRow(prompt=asked.prompt, options=asked.options) if asked else None,
            "dialog": self._dialog,
            "summary": self.summary,
            "recent_events": list(self._events),
            "state": result.state,
            "cache": self.pane.state_at(now),
            "source": result.source,
            "reset_reason": result.reset_reason,
            "error": result.error,
            "miss": result.miss,
            "rebilled_usd": result.rebilled_usd,
            "cost_usd": result.cost_usd,
            "simulated": result.simulated,
            "transcript_tokens": result.transcript_tokens,
            "since": self._since,
            "changed_at": result.changed_at,
            "captured_at": self.capture.at,
            "stalled": verdict.activity == "running" and still_s > self._policy.stall_s,
            "worked_s": self._work.worked_s(now),
            "finished": self._work.finished,
            "unseen": self._work.unseen,
            "looked_at": pane.looked_at,
        }

    def _is_due_by(self, at: float) -> bool:
        return bool(self.result and self.result.due_at is not None and self.result.due_at <= at)


def _title(capture: Capture, secrets: LineCleaning) -> str | None:
    title = capture.pane.title
    return one_line(secrets.without_own_secrets(title), _TEXT_CHARS) if title else None


def _gist(result: Result[Verdict]) -> object:
    """The rules' headline for a running pane follows its output, so that alone is no news."""
    verdict = result.verdict
    headline = None if verdict.activity == "running" else verdict.headline
    return verdict.activity, headline, verdict.question, result.error
