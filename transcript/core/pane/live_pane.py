"""What a process knows of a pane between calls: its unsent lines, its pace and its last verdict."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from transcript.core.pane import pacing
from transcript.core.pane.backlog import Backlog, PendingScreen
from transcript.core.pane.pacing import Cause, Due, Pace
from transcript.core.policy import Policy
from transcript.core.request import CallError, Failure, Usage
from transcript.core.transcript.cap import TokenCap
from transcript.core.transcript.history import Checkpoint, FrameSize, Transcript
from transcript.core.transcript.prompt import Prompt
from transcript.rules.reader import Reading
from transcript.screen import tokens
from transcript.screen.difference import Difference
from transcript.screen.frame import Screen


class _Call(NamedTuple):
    """How things stood when a call began. Frames, notes and resets can come during it."""

    pace: Pace
    cause: Cause
    requests: int


class LivePane:
    """It starts from the stored transcript, so a restart goes on where the last process stopped."""

    def __init__(self, stored: Transcript, policy: Policy, prompt: Prompt, cap: TokenCap) -> None:
        self._policy, self._schema, self._cap = policy, prompt.schema, cap
        self.rules_report = policy.pacing == "full" and prompt.schema.rules_can_fill
        self.times_forgotten = stored.times_forgotten
        self.checkpoint, self.answered_at = stored.checkpoint, stored.answered_at
        self.backlog = Backlog(policy, stored.checkpoint)
        self.pace = stored.checkpoint.pace or _pace_of_unpaced(stored.checkpoint)
        self.verdict: Any = None  # the model's last
        self.error: str | None = None  # of the last call, if that failed
        if self.pace.failures:
            self.error = f"{Failure.UNAVAILABLE}: the last call before a restart failed"
        # Notes and resets each request a call.
        self._requests = int(stored.closed or stored.notes != stored.checkpoint.notes)
        self._requests_met = 0
        self._call = _Call(self.pace, Cause.CHANGE, 0)
        self._reply_tokens = 0
        if stored.prefix == prompt.prefix:
            with suppress(CallError):
                self.verdict = prompt.schema.parse(stored.turns[-1].reply)
                self._reply_tokens = tokens.estimate(stored.turns[-1].reply)

    def add(self, screen: Screen, reading: Reading, at: float) -> PendingScreen:
        pending = self.backlog.add(screen, reading, at)
        flooded = self.backlog.is_nearly_full(self._cap.for_keyframe)
        self.pace = pacing.after_frame(self.pace, reading, pending.change, at, flooded=flooded)
        doubted = self.is_disputed and self.pace.unseen < Difference.WORDS
        return replace(pending, second_look=True) if doubted else pending

    def request_call(self) -> None:
        self._requests += 1

    def next_call(self) -> Due | None:
        now = Due(self.pace.at, Cause.CHANGE)
        if self._requests > self._requests_met:
            return now
        if self.verdict is None and self.error is None:
            return pacing.within_limit(now, self.pace, self._policy)
        return pacing.next_call(self.pace, self._policy, rules_report=self.rules_report)

    def call_is_due(self) -> bool:
        if self.error and self._policy.pacing == "none":
            return True  # any frame tries again, though none need be sent before the next call
        due = self.next_call()
        return due is not None and due.at <= self.pace.at

    def begin_call(self) -> None:
        due = self.next_call()
        cause = due.cause if due and due.at <= self.pace.at else Cause.CHANGE
        self.pace = pacing.after_asking(self.pace, self._policy)
        self._call = _Call(self.pace, cause, self._requests)

    @property
    def verdict_stands(self) -> bool:
        """Whether the screen is still the one that the model last read."""
        return (
            self.pace.unseen < Difference.WORDS and not self.pace.is_news and not self.is_disputed
        )

    @property
    def is_disputed(self) -> bool:
        """Whether the model has contradicted sure rules, and is yet to confirm that."""
        return self.rules_report and self.pace.disputed

    @property
    def has_unsaved(self) -> bool:
        return bool(self.backlog.lines or self.pace.unseen or self.pace.failures)

    def tokens_not_sent(self, pending: PendingScreen) -> Usage | None:
        """What a stateless call on this frame would take. None if it is no change."""
        if pending.change < Difference.ROWS:
            return None
        frames = self._policy.whole_frames * sum(FrameSize.of(pending.screen))
        return Usage(self.checkpoint.prefix_tokens + frames, output_tokens=self._reply_tokens)

    def pace_after(self, verdict: object) -> Pace:
        call, activity = self._call, self._schema.activity(verdict)
        pace = pacing.after_answer(call.pace, call.cause, activity, self._policy)
        if self.pace is call.pace:
            return pace
        return replace(
            pace, unseen=Difference.WORDS, unseen_since=pace.at
        )  # a frame came meanwhile

    def answered(
        self, pending: PendingScreen, reply: str, verdict: object, checkpoint: Checkpoint
    ) -> None:
        self.backlog.mark_sent(pending)
        self.checkpoint, self.answered_at, self.pace = (
            checkpoint,
            pending.at,
            checkpoint.pace or self.pace,
        )
        self.verdict, self._reply_tokens = verdict, tokens.estimate(reply)
        self.error, self._requests_met = None, self._call.requests

    def failed(self, error: CallError) -> None:
        self.pace = pacing.after_failure(self.pace)
        self.error, self._requests_met = error_with_fix(error), self._call.requests

    def with_unsent(self, checkpoint: Checkpoint) -> Checkpoint:
        """`checkpoint` with all that the next process needs to go on from here."""
        return checkpoint.model_copy(update={"backlog": self.backlog.lines, "pace": self.pace})


def error_with_fix(error: CallError) -> str:
    return f"{error} ({error.fix})" if error.fix else str(error)


def _pace_of_unpaced(checkpoint: Checkpoint) -> Pace:
    """For a pane that was stored with no pace."""
    pace = Pace(
        at=checkpoint.at,
        calls=(checkpoint.at,) if checkpoint.at else (),
        failures=checkpoint.failures,
    )
    return (
        replace(pace, unseen=Difference.WORDS, unseen_since=checkpoint.at)
        if checkpoint.backlog
        else pace
    )
