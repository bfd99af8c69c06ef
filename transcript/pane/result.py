"""What `classify` returns, and the one rule for whose verdict that is.

It is the model's answer while that stands. Otherwise it is the rules', in the caller's shape. Where
the caller gave no way to make that, it is the model's last answer, marked as stale.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple

from pydantic_core import to_jsonable_python
from typing_extensions import TypeVar

from transcript.change import Change
from transcript.engine.engine import Engine
from transcript.engine.machine import ResetReason, State, state_at
from transcript.engine.transcript import Answer, Call
from transcript.pane.schema import ReplySchema
from transcript.pane.state import PaneState
from transcript.providers.request import Failure, Usage
from transcript.rules.reader import NOTHING_READ, Reading
from transcript.verdict import Verdict

# The type of the model's verdicts, and that of the rules'.
Model_co = TypeVar("Model_co", covariant=True)
Rules_co = TypeVar("Rules_co", covariant=True, default=Verdict)

Source = Literal["model", "unchanged", "rules", "fallback"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Generic[Model_co, Rules_co]):
    """One frame's verdict, where it came from, and what it cost. See docs/reference.md."""

    verdict: Model_co | Rules_co
    source: Source
    state: State
    reset_reason: ResetReason | None = None
    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = 0.0
    error: str | None = None
    miss: str | None = None
    rebilled_usd: float = 0.0
    transcript_tokens: int = 0
    changed_at: float = 0.0
    simulated: bool = False
    due_at: float | None = None
    new_events: tuple[Any, ...] = ()
    model: str = ""
    latency_ms: float = 0.0
    raw_reply: str | None = field(default=None, repr=False)
    reading: Reading = field(default=NOTHING_READ, repr=False, compare=False)
    changes: tuple[Change, ...] = ()
    stale: bool = False
    failure: Failure | None = None
    fix: str | None = None
    call_at: float | None = None
    due_for: str | None = None
    model_activity: str | None = None
    cut: bool = False

    def as_json(self) -> dict[str, Any]:
        """The fields by their names, with the rules' verdict as `rules` in place of `reading`."""
        rules = self.reading.fields() | self.reading.grounds()
        values = {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name != "reading"
        }
        return dict(to_jsonable_python(values | {"rules": rules}, inf_nan_mode="null"))


class Called(NamedTuple):
    call: Call[Any]
    state: PaneState  # the one that the call was about, stepped by its outcome
    new_events: tuple[Any, ...]


def result_of(
    pane: PaneState, called: Called | None, schema: ReplySchema, engine: Engine[Any]
) -> Result[Any, Any]:
    answer, outage, due = pane.answer, pane.outage, pane.due
    verdict, source, stale = _verdict(pane, schema)
    times = [at for at in (due and due.at, pane.reading.expires_at) if at is not None]
    fields: dict[str, Any] = {
        "source": source,
        "state": state_at(pane.at, answer.at if answer else None, engine.idle_s),
    }
    if outage:
        fix = f" ({outage.fix})" if outage.fix else ""
        error = f"{outage.failure}: {outage.error}{fix}"
        fields |= {
            "source": "fallback",
            "failure": outage.failure,
            "error": error,
            "fix": outage.fix,
        }
    if called:
        fields |= _of_call(called, is_shown=fields["source"] == "unchanged")
    return Result(
        verdict=_with_cursor(verdict, pane.reading),
        stale=stale,
        reading=pane.reading,
        model_activity=pane.comparison.activity or None,
        transcript_tokens=answer.request_tokens if answer else 0,
        changed_at=pane.changed_at,
        due_at=min(times, default=None),
        call_at=due.at if due else None,
        due_for=due.reason if due else None,
        model=engine.provider.model,
        simulated=engine.provider.simulated,
        **fields,
    )


def _verdict(pane: PaneState, schema: ReplySchema) -> tuple[Any, Source, bool]:
    """The verdict, its source, and whether it is stale."""
    if answer := pane.standing_answer:
        verdict = _copy(answer.value)
        if not pane.moved_on or pane.comparison.disagrees:
            return verdict, "unchanged", pane.moved_on
        # The rules read the same activity on a newer screen, so the model's words for it are kept.
        if schema.is_ours:
            verdict.events = []
        return verdict, "rules" if schema.rules_can_fill else "unchanged", not schema.is_ours
    if pane.answer and not schema.rules_can_fill:
        return _copy(pane.answer.value), "unchanged", True
    fields = pane.reading.fields()
    if not pane.outage:  # the rules' events are used only while the model cannot be reached
        fields["events"] = []
    return schema.from_rules(fields, pane.answer.value if pane.answer else None), "rules", False


def _of_call(called: Called, *, is_shown: bool) -> dict[str, Any]:
    """`is_shown`: the result's verdict is the model's last answer."""
    call = called.call
    plan, rows, reply = call.plan, call.attempts.rows, call.attempts.reply
    costs = [row.cost_usd for row in rows]
    fields: dict[str, Any] = {
        "cost_usd": None if None in costs else sum((cost or 0.0 for cost in costs), 0.0),
        "latency_ms": sum((row.latency_ms for row in rows), 0.0),
    }
    if plan:
        fields |= {"state": plan.state, "cut": plan.cut and reply is not None}
    if reply:
        fields |= {"usage": reply.usage, "raw_reply": reply.text}
    if plan and isinstance(call.outcome, Answer):
        fields |= {"reset_reason": plan.reason, "new_events": deepcopy(called.new_events)}
        fields |= {"miss": rows[-1].miss, "rebilled_usd": rows[-1].rebilled_usd}
        fields |= {"source": "model"} if is_shown else {}
    return fields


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
