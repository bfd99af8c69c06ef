"""One watched pane: when it is due a call or a summary, and its row on the board. No I/O."""

import math
from typing import Any

from transcript import Frame, Pane, Policy, Result, State, Verdict
from transcript.daemon.poller import Capture
from transcript.daemon.throttle import Throttle

_STOPPED = ("idle", "error")


class Watched:
    def __init__(self, pane: Pane[Verdict], capture: Capture, policy: Policy) -> None:
        self.pane, self.capture, self._policy = pane, capture, policy
        self.result: Result[Verdict] | None = None
        self.summary: str | None = None
        self.unread = True  # the capture is newer than any that has been looked at
        self.calling = False
        self._throttle = Throttle()
        self._called_at = self._answered_at = self._summarized_at = -math.inf
        self._since = self._first_seen = capture.at
        self._retry_s = policy.throttle_s
        self._finished_work = False

    def update(self, capture: Capture) -> None:
        before, self.capture = self.frame(0), capture
        self.unread |= self.frame(0) != before

    def frame(self, now: float) -> Frame:
        text, pane = self.capture.text, self.capture.pane
        return Frame(text, pane.command, pane.rows, now, cursor_row=pane.cursor_row)

    def needs_a_look(self, now: float) -> bool:
        failed = self.result is not None and self.result.source == "fallback"
        retry = failed and abs(now - self._called_at) >= self._retry_s
        return self.unread or self._throttle.holding or retry

    def take(self, now: float) -> bool:
        """Look at the capture, and say whether to classify it now."""
        frame, self.unread = self.frame(now), False
        lately = abs(now - self._called_at) < self._policy.throttle_s
        return self._throttle.lets_through(frame, self.pane.observe(frame), called_lately=lately)

    def classified(self, result: Result[Verdict], now: float) -> None:
        before, self.result = self.result, result
        if result.source != "unchanged":
            self._called_at = now
        if result.source == "model":
            self._answered_at = now
        elif result.source == "unchanged" and before is None:
            self._answered_at = result.changed_at  # by an earlier daemon
        # Failing on a still screen may cost money each time, so the retries thin out.
        again = before is not None and before.source == result.source == "fallback"
        longer = min(2 * max(self._retry_s, 1), self._policy.max_backoff_s)
        self._retry_s = longer if again else self._policy.throttle_s
        was, activity = before.verdict.activity if before else None, result.verdict.activity
        if was != activity:
            self._since = result.changed_at
            self._finished_work = activity in _STOPPED and (
                self._finished_work or was in ("running", "waiting")
            )

    def needs_a_summary(self, now: float) -> bool:
        if not self._policy.summaries or self.result is None or self.result.source == "fallback":
            return False
        if self._finished_work:
            return abs(now - self._summarized_at) >= self._policy.summary_gap_s
        last = max(self._summarized_at, self._first_seen)
        return self.result.changed_at > last + 1 and now - last >= self._policy.summary_every_s

    def summarizing(self, now: float) -> None:
        self._summarized_at, self._finished_work = now, False

    def row(self, now: float, idle_s: float) -> dict[str, Any] | None:
        """The fields that docs/watch.md lists. None until there is a verdict."""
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
            "question": asked and asked.model_dump(),
            "summary": self.summary,
            "state": result.state,
            "cache": self._cache(result, now, idle_s),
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
            "pending": self.unread or self.calling,
        }

    def _cache(self, result: Result[Verdict], now: float, idle_s: float) -> State:
        """The state now, where `result.state` is that in which the last call was made."""
        if now - self._answered_at > idle_s:
            return State.COLD
        just_now = now - self._answered_at < self._policy.throttle_s
        return State.COMPACTING if just_now and result.state is State.COMPACTING else State.WARM
