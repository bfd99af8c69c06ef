"""The checkpoint that a call leaves, answered or not."""

from typing import Any

from transcript.engine import carry_over
from transcript.engine.epoch import Checkpoint, FrameSize
from transcript.engine.machine import ResetReason, State, state_at
from transcript.engine.model import Response
from transcript.engine.plan import Plan, Planner
from transcript.providers.request import CallError, Failure
from transcript.screen import tokens

_EVENTS_KEPT = 24  # enough to see that a model is repeating itself


def after_answer(plan: Plan, response: Response[Any], planner: Planner, writer: str) -> Checkpoint:
    old, text, limits = plan.epoch.checkpoint, plan.request.content, planner.limits
    reported, explicit = response.reply.usage.input_tokens, response.explicit
    # The provider's count may be absent or too low. The cap's upper bound then stands in for it.
    if plan.reason:
        size = reported or planner.cap.opened(text)
        prefix = explicit.tokens if explicit else max(0, size - tokens.estimate(text))
        rebought = 0
    else:
        at_most = planner.cap.extended(old.input_tokens, plan.epoch.turns[-1].reply + text)
        size = reported if reported > old.input_tokens else at_most
        prefix = old.prefix_tokens
        rebought = old.rebought_tokens + old.input_tokens - prefix

    events = carry_over.events(response.value, limits.events_field)
    listed = carry_over.listed(response.value, limits.events_field)
    looping = len(listed) > 2 * len(events.keys() - old.events)
    # Resets that carry events over must not hide a loop, but a loop's own reset ends it.
    repeats = 0 if plan.reason is ResetReason.REPETITION else old.repeats
    was_warm = state_at(plan.request.at, plan.epoch.answered_at, planner.idle_s) is State.WARM
    writers = old.writers if was_warm else ()
    return Checkpoint(
        at=plan.request.at,
        idle_s=planner.idle_s,
        screen=plan.screen,
        redaction=limits.cleaning.redaction,
        input_tokens=size,
        explicit_name=explicit.name if explicit else None,
        frames=(*old.frames, FrameSize.of(plan.unsent.screen))[-limits.whole_frames :],
        prefix_tokens=prefix,
        rebought_tokens=rebought,
        notes=_notes_told(plan),
        repeats=repeats + 1 if looping else 0,
        gist=carry_over.gist(
            response.value, limits.events_field, whole=planner.prompt.carries_reply
        ),
        events=(*(event for event in old.events if event not in events), *events)[-_EVENTS_KEPT:],
        writers=writers if writers[-1:] == (writer,) else (*writers[-2:], writer),
    )


def after_failure(old: Checkpoint, error: CallError) -> Checkpoint:
    """Only the failures that a new epoch might cure are counted."""
    bad_reply = error.failure.is_bad_reply
    refused = error.failure is Failure.REJECTED and error.sent and not error.fix
    failures, bad_replies = old.failures + (bad_reply or refused), old.bad_replies + bad_reply
    return old.model_copy(update={"failures": failures, "bad_replies": bad_replies})


def _notes_told(plan: Plan) -> tuple[str, ...]:
    """A keyframe that was cut to fit may have lost some notes, and the next delta brings those."""
    lines = plan.request.content.split("\n")
    told = {line.removeprefix("@note ") for line in lines if line.startswith("@note ")}
    told |= set(() if plan.reason else plan.epoch.checkpoint.notes)
    return tuple(note for note in plan.epoch.notes if note in told)
