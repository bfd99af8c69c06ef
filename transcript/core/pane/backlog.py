"""The lines of a pane that no call has carried yet."""

from collections import deque
from dataclasses import dataclass

from transcript.core.policy import Policy
from transcript.core.transcript.history import Checkpoint
from transcript.rules.reader import Reading
from transcript.screen.difference import Difference, difference
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import CUT

# A backlog this full, of its own limit or of a turn's room, should be sent before more is added.
_NEARLY_FULL = 0.6


@dataclass(frozen=True, slots=True)
class PendingScreen:
    """A screen that may be sent, with the unsent lines that came before it."""

    at: float
    screen: Screen
    reading: Reading
    change: Difference  # from the frame before
    changed_at: float  # when more than a spinner or a number last moved
    backlog: tuple[str, ...]  # lines of earlier frames that never reached the provider
    earlier: tuple[Screen, ...]  # kept only by a policy with no history
    second_look: bool = False  # the model has read this screen, and otherwise than the rules

    @property
    def vanished_lines(self) -> list[str]:
        """Those of the backlog that this frame no longer has."""
        present = set(self.screen.everything) if self.backlog else ()
        return [line for line in self.backlog if line not in present]

    @property
    def lost_lines(self) -> bool:
        """Whether this frame is new, and some unsent lines are no longer in the pane."""
        return self.change is Difference.WORDS and bool(self.vanished_lines)


class Backlog:
    def __init__(self, policy: Policy, checkpoint: Checkpoint) -> None:
        self._policy = policy
        self._earlier = deque[Screen](maxlen=0 if policy.history else policy.whole_frames - 1)
        self._sent = self._seen = checkpoint.screen
        self._changed_at = checkpoint.changed_at
        self._keep(checkpoint.backlog)

    def add(self, screen: Screen, reading: Reading, at: float) -> PendingScreen:
        """The screen's new lines stay here until `mark_sent`."""
        before, change = self.lines, difference(self._seen, screen)
        if change is Difference.NUMBERS and self._policy.counters_are_changes:
            change = Difference.WORDS
        if change >= Difference.ROWS or not self._changed_at:
            self._changed_at = at
        # A paced table is sampled, so its rows in between are not kept.
        if change >= (Difference.ROWS if self._policy.pacing == "none" else Difference.WORDS):
            known = set(self._sent.everything)
            lines = [new for new in dict.fromkeys(before + screen.everything) if new not in known]
            surplus = len(lines) - self._policy.backlog_lines
            self._keep((CUT, *lines[surplus:]) if surplus > 0 else tuple(lines))
        self._seen = screen
        return PendingScreen(
            at, screen, reading, change, self._changed_at, before, tuple(self._earlier)
        )

    def is_nearly_full(self, room: int) -> bool:
        """`room` is a turn's, in tokens, each of which may be as short as a byte."""
        many = len(self.lines) > _NEARLY_FULL * self._policy.backlog_lines
        return many or self._bytes > _NEARLY_FULL * room

    def mark_sent(self, pending: PendingScreen) -> None:
        # A blocking call on the event loop's thread can add a frame while another is being sent.
        added = () if self._seen is pending.screen else self.lines
        sent = {*pending.backlog, *pending.screen.everything} if added else ()
        self._keep(tuple(line for line in added if line not in sent))
        self._sent = self._seen = pending.screen
        self._earlier.append(pending.screen)

    def _keep(self, lines: tuple[str, ...]) -> None:
        self.lines, self._bytes = lines, len("\n".join(lines).encode())
