"""One watched pane: its latest capture, its latest result, and the row that reports them."""

from transcript import Frame, Pane, Policy, Result, Verdict
from transcript.daemon.dialog import Dialog
from transcript.daemon.poller import Capture
from transcript.daemon.rows import DialogRow, PaneRow, QuestionRow
from transcript.daemon.summary_schedule import SummarySchedule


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

    def update(self, capture: Capture) -> None:
        self.unread |= capture.frame(0) != self.capture.frame(0)
        self.capture = capture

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
        dialog = Dialog.on(frame) if activity == "waiting" else None
        self._dialog = dialog.row() if dialog else None
        if was != activity:
            self._since = result.changed_at
            self.summaries.activity_changed(was, activity, frame.at)
        return before is None or result.source == "model" or _gist(before) != _gist(result)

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
            "command": pane.command,
            "activity": verdict.activity,
            "headline": verdict.headline,
            "question": QuestionRow(prompt=asked.prompt, options=asked.options) if asked else None,
            "dialog": self._dialog,
            "summary": self.summary,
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
            "stalled": verdict.activity == "running" and still_s > self._policy.stall_s,
        }

    def _is_due_by(self, at: float) -> bool:
        return bool(self.result and self.result.due_at is not None and self.result.due_at <= at)


def _gist(result: Result[Verdict]) -> object:
    """The rules' headline for a running pane follows its output, so that alone is no news."""
    verdict = result.verdict
    headline = None if verdict.activity == "running" else verdict.headline
    return verdict.activity, headline, verdict.question, result.error
