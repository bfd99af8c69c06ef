"""One watched pane: its latest capture, its latest result, and the row that reports them."""

import math

from transcript import Pane, Policy, Result, Verdict
from transcript.daemon.poller import Capture
from transcript.daemon.rows import PaneRow, QuestionRow
from transcript.daemon.summary_schedule import SummarySchedule
from transcript.daemon.throttle import Throttle


class WatchedPane:
    def __init__(self, pane: Pane[Verdict], capture: Capture, policy: Policy) -> None:
        self.pane, self.capture, self._policy = pane, capture, policy
        self.result: Result[Verdict] | None = None
        self.summary: str | None = None
        self.unread = True  # the capture is newer than any that has been looked at
        self.calling = False
        self._throttle = Throttle()
        self._called_at = -math.inf
        self._since = capture.at
        self._retry_s = policy.throttle_s
        self.summaries = SummarySchedule(policy, capture.at)

    def update(self, capture: Capture) -> None:
        self.unread |= capture.frame(0) != self.capture.frame(0)
        self.capture = capture

    def needs_a_look(self, now: float) -> bool:
        failed = self.result is not None and self.result.source == "fallback"
        retry = failed and abs(now - self._called_at) >= self._retry_s
        return self.unread or self._throttle.holding or retry

    def take(self, now: float) -> bool:
        """Look at the capture, and say whether to classify it now."""
        frame, self.unread = self.capture.frame(now), False
        lately = abs(now - self._called_at) < self._policy.throttle_s
        return self._throttle.lets_through(frame, self.pane.observe(frame), called_lately=lately)

    def classified(self, result: Result[Verdict], now: float) -> None:
        before, self.result = self.result, result
        if result.source != "unchanged":
            self._called_at = now
        # Failing on a still screen may cost money each time, so the retries thin out.
        again = before is not None and before.source == result.source == "fallback"
        longer = min(2 * max(self._retry_s, 1), self._policy.max_backoff_s)
        self._retry_s = longer if again else self._policy.throttle_s
        was, activity = before.verdict.activity if before else None, result.verdict.activity
        if was != activity:
            self._since = result.changed_at
            self.summaries.activity_changed(was, activity)

    def needs_a_summary(self, now: float) -> bool:
        if self.result is None or self.result.source == "fallback":
            return False
        return self.summaries.is_due(now, self.result.changed_at)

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
            "command": pane.command,
            "activity": verdict.activity,
            "headline": verdict.headline,
            "question": QuestionRow(prompt=asked.prompt, options=asked.options) if asked else None,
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
