"""The new message of a call: one that extends the epoch, or one that opens another."""

from collections.abc import Sequence
from dataclasses import replace

from transcript.engine.epoch import Epoch
from transcript.engine.limits import Limits
from transcript.engine.unsent import Unsent
from transcript.screen import turns
from transcript.screen.frame import Screen
from transcript.screen.turns import Draft


def extension(epoch: Epoch, unsent: Unsent, limits: Limits) -> Draft:
    """A delta from the last screen sent, which ends with `bottom_lines` in full.

    If `repaint_share` of the other lines are new, it has the whole screen and is headed
    `@keyframe`. It still extends the epoch.
    """
    return turns.delta(
        epoch.checkpoint.screen,
        unsent.screen,
        unsent.scrolled(),
        [*_framed("note", epoch.new_notes), *turns.context_lines(unsent.context)],
        bottom_lines=max(limits.bottom_lines, unsent.whole_rows),
        repaint_share=limits.repaint_share,
    )


def opening(epoch: Epoch, unsent: Unsent, limits: Limits, room: int, *, carries: bool) -> Draft:
    """A keyframe of at most `room` tokens, unless the context alone needs more.

    With `carries`, it starts with the last answer and a few events.
    """
    screen, checkpoint = unsent.screen, epoch.checkpoint
    if limits.verbatim:
        return Draft(unsent.context or "", Screen())  # so that no checkpoint stores the screen
    notes, context = _framed("note", epoch.notes), turns.context_lines(unsent.context)
    if not limits.history:
        return turns.whole_frames(_whole_frames(unsent, limits), notes, room, context)
    carried = []
    if checkpoint.gist and carries:
        events = checkpoint.events[max(0, len(checkpoint.events) - limits.carry_events) :]
        carried = [turns.framing("last", checkpoint.gist), *_framed("event", events)]
    # Fill the screen's blank rows with recent scrollback, which explains what is on it.
    scrolled = unsent.scrolled(recent=screen.blank_rows)
    return turns.keyframe(screen, scrolled, carried + notes, room, context)


def _framed(word: str, texts: Sequence[str]) -> list[str]:
    return [turns.framing(word, text) for text in texts]


def _whole_frames(unsent: Unsent, limits: Limits) -> list[Screen]:
    scrollback = (*unsent.vanished_lines, *unsent.screen.scrollback)
    earlier = [
        old if limits.repeat_scrollback else replace(old, scrollback=()) for old in unsent.earlier
    ]
    return [*earlier, replace(unsent.screen, scrollback=scrollback)]
