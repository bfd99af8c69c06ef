"""From a pane's state to a `Result`: whose verdict the caller gets, and whether it is stale."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from transcript.engine.machine import State, state_at
from transcript.pane import pacing
from transcript.pane.result import Result, Source
from transcript.pane.schema import ReplySchema
from transcript.pane.state import PaneState
from transcript.policy import Policy, Reason
from transcript.rules.reader import Reading
from transcript.verdict import Verdict


@dataclass(frozen=True, slots=True)
class ResultMaker:
    policy: Policy
    schema: ReplySchema
    model: str
    idle_s: float
    simulated: bool

    def cache_state(self, pane: PaneState, at: float) -> State:
        return state_at(at, pane.answer.at if pane.answer else None, self.idle_s)

    def of(self, pane: PaneState, *, waited: bool) -> Result[Any, Any]:
        """`waited` says that the caller has waited for any call that was due."""
        answer, standing = pane.answer, pane.standing_answer
        if pane.outage or (waited and not answer and Reason.FIRST in self.policy.reasons):
            return self.by_rules(pane)
        # Under `none` and `throttle`, a caller who waits for calls gets only the model's verdicts.
        by_rules = self.policy.rules_fill_in or (self.schema.rules_can_fill and not waited)
        if answer and not by_rules:
            return self._result(pane, _copy(answer.verdict), "unchanged", stale=pane.moved_on)
        if not standing:
            return self._result(pane, self._rules_verdict(pane, events=[]), "rules")
        verdict = _copy(standing.verdict)
        if not pane.moved_on or standing.disagrees:
            return self._result(pane, verdict, "unchanged", stale=pane.moved_on)
        # The activity has lasted, so the model's words for it are kept.
        if ours := isinstance(verdict, Verdict):
            verdict.events = []
        return self._result(pane, verdict, "rules", stale=not ours)

    def by_rules(self, pane: PaneState) -> Result[Any, Any]:
        return self._result(pane, self._rules_verdict(pane), "fallback")

    def _rules_verdict(self, pane: PaneState, **fields: object) -> Any:
        last = pane.answer.verdict if pane.answer else None
        return self.schema.from_rules(pane.reading.fields() | fields, last)

    def _result(
        self, pane: PaneState, verdict: Any, source: Source, *, stale: bool = False
    ) -> Result[Any, Any]:
        due, outage = pacing.next_call(pane, self.policy), pane.outage
        times = [at for at in (due and due.at, pane.reading.expires_at) if at is not None]
        fix = f" ({outage.fix})" if outage and outage.fix else ""
        return Result(
            verdict=_with_cursor(verdict, pane.reading),
            source=source,
            stale=stale,
            reading=pane.reading,
            model_activity=(pane.answer.activity or None) if pane.answer else None,
            state=self.cache_state(pane, pane.at),
            failure=outage.failure if outage else None,
            error=f"{outage.failure}: {outage.error}{fix}" if outage else None,
            fix=outage.fix if outage else None,
            transcript_tokens=pane.answer.size.request if pane.answer else 0,
            changed_at=pane.changed_at,
            simulated=self.simulated,
            due_at=min(times, default=None),
            call_at=due.at if due else None,
            due_for=due.reason.value if due else None,
            model=self.model,
        )


def _copy(verdict: Any) -> Any:
    """The caller may edit what it gets. Most frames come this way, and `deepcopy` is slow."""
    if type(verdict) is Verdict and verdict.question is None:
        return verdict.model_copy(update={"events": list(verdict.events)})
    return deepcopy(verdict)


def _with_cursor(verdict: Any, reading: Reading) -> Any:
    """Only the rules know which option is selected, and that can change with no call."""
    if not (isinstance(verdict, Verdict) and verdict.question and (seen := reading.question)):
        return verdict
    if len(verdict.question.options) != len(seen.options):
        return verdict
    question = verdict.question.model_copy(update={"selected": seen.selected})
    return verdict.model_copy(update={"question": question})
