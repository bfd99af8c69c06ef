"""When a pane is due a summary: after it has finished some work, and now and then otherwise."""

import math

from transcript import Policy

_STOPPED = ("idle", "error")


class SummarySchedule:
    def __init__(self, policy: Policy, first_seen: float) -> None:
        self._policy, self._first_seen = policy, first_seen
        self._summarized_at = self._stopped_at = -math.inf
        self._finished_work = False

    def activity_changed(self, before: str | None, after: str, now: float) -> None:
        worked = self._finished_work or before in ("running", "waiting")
        self._finished_work, self._stopped_at = worked and after in _STOPPED, now

    def is_due(self, now: float, changed_at: float) -> bool:
        if not self._policy.summaries:
            return False
        if self._finished_work:
            left_alone = abs(now - self._stopped_at) >= self._policy.summary_after_s
            return left_alone and abs(now - self._summarized_at) >= self._policy.summary_gap_s
        last = max(self._summarized_at, self._first_seen)
        return changed_at > last + 1 and now - last >= self._policy.summary_every_s

    def started(self, now: float) -> None:
        self._summarized_at, self._finished_work = now, False
