"""A pane's `Checkpoint` after a call, answered or not."""

from collections.abc import Sequence
from typing import Any

from transcript.engine import carry_over
from transcript.engine.cap import TokenCap
from transcript.engine.history import Checkpoint
from transcript.engine.machine import ResetReason, State, state_at
from transcript.engine.planner import Plan
from transcript.policy import Policy
from transcript.providers.request import CallError, ExplicitCache, Failure
from transcript.screen import tokens

_EVENTS_KEPT = 12


def after_answer(
    plan: Plan,
    verdict: object,
    new_events: Sequence[str],
    reported: int,
    explicit: ExplicitCache | None,
    cap: TokenCap,
) -> Checkpoint:
    """`reported` is the provider's count for the request, which may be absent or too low."""
    old, text = plan.transcript.checkpoint, plan.request.content
    if plan.reason:
        size = reported or cap.opened(text)
        prefix = explicit.tokens if explicit else max(0, size - tokens.estimate(text))
        rebought = 0
    else:
        at_most = cap.extended(old.input_tokens, plan.request.history[-1].reply, text)
        size = reported if reported > old.input_tokens else at_most
        prefix = old.prefix_tokens
        rebought = old.rebought_tokens + old.input_tokens - prefix

    name = plan.prompt.events_field
    events = (*(event for event in old.events if event not in new_events), *new_events)
    looping = len(carry_over.listed(verdict, name)) > 2 * len(new_events)
    # Resets that carry events over must not hide a loop, but a loop's own reset ends it.
    repeats = 0 if plan.reason is ResetReason.REPETITION else old.repeats
    return Checkpoint(
        at=plan.request.at,
        idle_s=plan.idle_s,
        screen=plan.screen,
        input_tokens=size,
        explicit_name=explicit.name if explicit else None,
        frames=plan.frames,
        prefix_tokens=prefix,
        rebought_tokens=rebought,
        notes=_notes_told(plan),
        repeats=repeats + 1 if looping else 0,
        gist=carry_over.gist(verdict, name),
        events=events[-_EVENTS_KEPT:],
        writers=_writers(plan),
    )


def after_failure(plan: Plan, error: CallError, policy: Policy, pane: dict[str, Any]) -> Checkpoint:
    old, bad_reply = plan.transcript.checkpoint, error.failure.is_bad_reply
    # A new epoch cannot cure what would fail for every pane.
    refused = error.failure is Failure.REJECTED and error.attempt.sent and not error.fix
    change = {
        "failures": old.failures + (bad_reply or refused),
        "bad_replies": old.bad_replies + bad_reply,
        "screen": plan.screen if gives_up(plan, error, policy) else old.screen,
        "pane": pane,
    }
    return old.model_copy(update=change)


def gives_up(plan: Plan, error: CallError, policy: Policy) -> bool:
    """Whether to count these lines as sent: they reached the model, and may be what it refuses."""
    bad_replies = plan.transcript.checkpoint.bad_replies + 1
    return error.failure.is_bad_reply and bad_replies >= policy.failure_limit


def _writers(plan: Plan) -> tuple[str, ...]:
    warm = state_at(plan.request.at, plan.transcript.answered_at, plan.idle_s) is State.WARM
    before, mine = plan.transcript.checkpoint.writers if warm else (), plan.prompt.writer
    return before if before[-1:] == (mine,) else (*before[-2:], mine)


def _notes_told(plan: Plan) -> tuple[str, ...]:
    """A keyframe that was cut to fit may have lost some notes, and the next delta brings those."""
    lines = plan.request.content.split("\n")
    told = {line.removeprefix("@note ") for line in lines if line.startswith("@note ")}
    told |= set(() if plan.reason else plan.transcript.checkpoint.notes)
    return tuple(note for note in plan.transcript.notes if note in told)
