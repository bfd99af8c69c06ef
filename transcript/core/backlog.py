"""The lines of a pane that no call has carried yet."""

from collections import deque
from dataclasses import dataclass

from transcript.core.history import Memory
from transcript.core.policy import Policy
from transcript.screen.change import only_ticked
from transcript.screen.clean import CUT
from transcript.screen.frame import Screen


@dataclass(frozen=True, slots=True)
class PendingScreen:
    """A screen that is to be classified, with the unsent lines that came before it."""

    at: float
    screen: Screen
    previous: Screen
    changed_at: float  # when more than a spinner last moved
    backlog: tuple[str, ...]  # lines of earlier frames that never reached the provider
    earlier: tuple[Screen, ...]  # kept only by a policy with no history

    @property
    def vanished_lines(self) -> list[str]:
        """Those of the backlog that this frame no longer has."""
        present = set(self.screen.everything) if self.backlog else ()
        return [line for line in self.backlog if line not in present]


class Backlog:
    def __init__(self, policy: Policy, memory: Memory) -> None:
        self._limit = policy.backlog_lines
        self._earlier = deque[Screen](maxlen=0 if policy.history else policy.whole_frames - 1)
        self._sent = self._seen = self._previous = memory.screen
        self._changed_at = memory.changed_at
        self.lines = memory.backlog

    def was_sent(self, screen: Screen) -> bool:
        return only_ticked(self._sent, screen)

    def add(self, screen: Screen, at: float) -> PendingScreen:
        """The screen's new lines stay here until `mark_sent`."""
        before = self.lines
        if not self._changed_at or not only_ticked(self._seen, screen):
            self._previous, self._changed_at = self._seen, at
            known = set(self._sent.everything)
            lines = [new for new in dict.fromkeys(before + screen.everything) if new not in known]
            surplus = len(lines) - self._limit
            self.lines = (CUT, *lines[surplus:]) if surplus > 0 else tuple(lines)
        self._seen = screen
        earlier = tuple(self._earlier)
        return PendingScreen(at, screen, self._previous, self._changed_at, before, earlier)

    def mark_sent(self, screen: Screen) -> None:
        self._sent, self.lines = screen, ()
        self._earlier.append(screen)
