"""The two turns that a call can send: one that extends the epoch, and one that opens another."""

from collections.abc import Sequence
from dataclasses import replace

from transcript.core.pane.backlog import PendingScreen
from transcript.core.policy import Policy
from transcript.core.transcript.history import Transcript
from transcript.core.transcript.machine import ResetReason
from transcript.screen import turns

# What the model said before is the trouble here, or is what the caller wants to be rid of.
_CARRY_NOTHING = (ResetReason.REPETITION, ResetReason.FAILURES, ResetReason.MANUAL)


def extension(transcript: Transcript, pending: PendingScreen, policy: Policy) -> turns.Draft:
    checkpoint = transcript.checkpoint
    return turns.delta(
        checkpoint.screen,
        pending.screen,
        _scrolled_unsent(transcript, pending),
        _preface([note for note in transcript.notes if note not in checkpoint.notes], pending),
        bottom_lines=policy.bottom_lines,
        repaint_share=policy.repaint_share,
    )


def opening(
    transcript: Transcript, pending: PendingScreen, policy: Policy, reason: ResetReason, room: int
) -> turns.Draft:
    """In at most `room` tokens."""
    notes = _preface(transcript.notes, pending)
    if not policy.history:
        return _whole_frames(pending, policy, notes, room)
    checkpoint, screen, carried = transcript.checkpoint, pending.screen, []
    if checkpoint.gist and reason not in _CARRY_NOTHING:
        events = checkpoint.events[max(0, len(checkpoint.events) - policy.carry_events) :]
        carried = [turns.framing("last", checkpoint.gist)]
        carried += [turns.framing("event", event) for event in events]
    # What has just left a screen that is not full is the context for the little that is on it.
    context = screen.scrollback[max(0, len(screen.scrollback) - screen.blank_rows) :]
    known = set(context)
    above = [line for line in _scrolled_unsent(transcript, pending) if line not in known]
    return turns.keyframe(screen, [*above, *context], carried + notes, room)


def _preface(notes: Sequence[str], pending: PendingScreen) -> list[str]:
    lines = [turns.framing("note", note) for note in notes]
    if pending.second_look:
        doubt = f"Fixed rules read this screen as {pending.reading.activity}. Judge it afresh."
        lines.append(turns.framing("recheck", doubt))
    return lines


def _whole_frames(
    pending: PendingScreen, policy: Policy, notes: list[str], room: int
) -> turns.Draft:
    scrollback = (*pending.vanished_lines, *pending.screen.scrollback)
    earlier = [
        old if policy.repeat_scrollback else replace(old, scrollback=()) for old in pending.earlier
    ]
    return turns.whole_frames(
        [*earlier, replace(pending.screen, scrollback=scrollback)], notes, room
    )


def _scrolled_unsent(transcript: Transcript, pending: PendingScreen) -> list[str]:
    """The lines that are off screen now and that the model has never been sent."""
    sent = set(transcript.checkpoint.screen.everything)
    off_screen = (*pending.vanished_lines, *pending.screen.scrollback)
    return [line for line in off_screen if line not in sent]
