"""A pane's `Memory` after a call, answered or not."""

from collections.abc import Sequence

from pydantic import BaseModel

from transcript.core import carry_over
from transcript.core.cap import TokenCap
from transcript.core.history import Memory
from transcript.core.machine import ResetReason
from transcript.core.planner import Plan
from transcript.core.policy import Policy
from transcript.core.request import ExplicitCache, Failure
from transcript.screen import tokens

_EVENTS_KEPT = 12  # a loop through more events than this goes unnoticed


def after_answer(
    plan: Plan,
    verdict: BaseModel,
    reported: int,
    explicit: ExplicitCache | None,
    cap: TokenCap,
    idle_s: float,
) -> Memory:
    """`reported` is the provider's count for the request, which may be absent or too low."""
    old, text = plan.transcript.memory, plan.request.content
    if plan.reason:
        size = reported or cap.opened(text)
        prefix = explicit.tokens if explicit else max(0, size - tokens.estimate(text))
        rebought = 0
    else:
        at_most = cap.extended(old.input_tokens, plan.request.history[-1].reply, text)
        size = reported if reported > old.input_tokens else at_most
        prefix = old.prefix_tokens
        rebought = old.rebought_tokens + old.input_tokens - prefix

    events = carry_over.events(verdict)
    fresh = [event for event in dict.fromkeys(events) if event not in old.events]
    looping = len(events) > 2 * len(fresh)
    # Resets that carry events over must not hide a loop, but a loop's own reset ends it.
    repeats = 0 if plan.reason is ResetReason.REPETITION else old.repeats
    return Memory(
        at=plan.request.at,
        idle_s=idle_s,
        screen=plan.screen,
        input_tokens=size,
        explicit_name=explicit.name if explicit else None,
        frames=plan.frames,
        changed_at=plan.changed_at,
        prefix_tokens=prefix,
        rebought_tokens=rebought,
        notes=_notes_told(plan),
        repeats=repeats + 1 if looping else 0,
        gist=carry_over.gist(verdict),
        events=(*old.events, *fresh)[-_EVENTS_KEPT:],
    )


def after_failure(plan: Plan, failure: Failure, backlog: Sequence[str], policy: Policy) -> Memory:
    old = plan.transcript.memory
    change = {
        "failures": old.failures + (failure.is_bad_reply or failure is Failure.REJECTED),
        "bad_replies": old.bad_replies + failure.is_bad_reply,
        "backlog": tuple(backlog),
        "screen": plan.screen if gives_up(plan, failure, policy) else old.screen,
    }
    return old.model_copy(update=change)


def gives_up(plan: Plan, failure: Failure, policy: Policy) -> bool:
    """Whether to count these lines as sent: they reached the model, and may be what it refuses."""
    return failure.is_bad_reply and plan.transcript.memory.bad_replies + 1 >= policy.failure_limit


def _notes_told(plan: Plan) -> tuple[str, ...]:
    """A keyframe that was cut to fit may have lost some notes, and the next delta brings those."""
    lines = plan.request.content.split("\n")
    told = {line.removeprefix("@note ") for line in lines if line.startswith("@note ")}
    told |= set(() if plan.reason else plan.transcript.memory.notes)
    return tuple(note for note in plan.transcript.notes if note in told)
