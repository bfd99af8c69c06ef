"""The two turns that a call can send: one that extends the epoch, and one that opens another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from transcript.engine.history import Transcript
from transcript.engine.machine import ResetReason
from transcript.policy import Policy
from transcript.screen import turns
from transcript.screen.frame import Screen

# What the model said before is the trouble here, or is what the caller wants to be rid of.
CARRY_NOTHING = (ResetReason.REPETITION, ResetReason.FAILURES, ResetReason.MANUAL)


@dataclass(frozen=True, slots=True)
class Outgoing:
    """What a call is to tell the model of a pane."""

    at: float
    screen: Screen
    vanished_lines: tuple[str, ...] = ()  # of earlier frames: never sent, and no longer in the pane
    earlier: tuple[Screen, ...] = ()  # those of the last calls, for a policy with no history
    context: str | None = None  # sent whole; under `verbatim` it is all that is sent


def extension(transcript: Transcript, outgoing: Outgoing, policy: Policy) -> turns.Draft:
    checkpoint = transcript.checkpoint
    notes = _preface([note for note in transcript.notes if note not in checkpoint.notes])
    return turns.delta(
        checkpoint.screen,
        outgoing.screen,
        _scrolled_unsent(transcript, outgoing),
        [*notes, *turns.context_lines(outgoing.context)],
        bottom_lines=policy.bottom_lines,
        repaint_share=policy.repaint_share,
    )


def opening(
    transcript: Transcript, outgoing: Outgoing, policy: Policy, room: int, *, carries: bool
) -> turns.Draft:
    """In at most `room` tokens, unless the context alone needs more.

    `carries` has it start with the last verdict and a few events.
    """
    if policy.verbatim:
        return turns.Draft(outgoing.context or "", outgoing.screen)
    notes, context = _preface(transcript.notes), turns.context_lines(outgoing.context)
    if not policy.history:
        return turns.whole_frames(_whole_frames(outgoing, policy), notes, room, context)
    checkpoint, screen, carried = transcript.checkpoint, outgoing.screen, []
    if checkpoint.gist and carries:
        events = checkpoint.events[max(0, len(checkpoint.events) - policy.carry_events) :]
        carried = [turns.framing("last", checkpoint.gist)]
        carried += [turns.framing("event", event) for event in events]
    # What has just left a screen that is not full explains the little that is on it.
    recent = screen.scrollback[max(0, len(screen.scrollback) - screen.blank_rows) :]
    known = set(recent)
    above = [line for line in _scrolled_unsent(transcript, outgoing) if line not in known]
    return turns.keyframe(screen, [*above, *recent], carried + notes, room, context)


def _preface(notes: Sequence[str]) -> list[str]:
    return [turns.framing("note", note) for note in notes]


def _whole_frames(outgoing: Outgoing, policy: Policy) -> list[Screen]:
    scrollback = (*outgoing.vanished_lines, *outgoing.screen.scrollback)
    earlier = [
        old if policy.repeat_scrollback else replace(old, scrollback=()) for old in outgoing.earlier
    ]
    return [*earlier, replace(outgoing.screen, scrollback=scrollback)]


def _scrolled_unsent(transcript: Transcript, outgoing: Outgoing) -> list[str]:
    """The lines that are off screen now and that the model has never been sent."""
    sent = set(transcript.checkpoint.screen.everything)
    off_screen = (*outgoing.vanished_lines, *outgoing.screen.scrollback)
    return [line for line in off_screen if line not in sent]
