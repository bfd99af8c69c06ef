"""The screens of one pane: what was last sent, what has been seen since, and when it changed."""

from collections import deque
from dataclasses import dataclass

from transcript.core.history import Memory
from transcript.core.policy import Policy
from transcript.screen.change import only_ticked
from transcript.screen.clean import CUT
from transcript.screen.frame import Screen


@dataclass(frozen=True, slots=True)
class PendingScreen:
    """A frame that is to be classified."""

    at: float
    screen: Screen
    previous: Screen
    changed_at: float  # when more than a spinner last moved
    backlog: tuple[str, ...]  # lines of earlier frames that never reached the provider
    earlier: tuple[Screen, ...]  # kept only by a policy with no history


class Backlog:
    def __init__(self, policy: Policy, memory: Memory) -> None:
        self._limit = policy.backlog_lines
        self._earlier = deque[Screen](maxlen=0 if policy.history else policy.whole_frames - 1)
        self._sent = self._seen = self._previous = memory.screen
        self._changed_at = memory.changed_at
        self.backlog = memory.backlog

    def unchanged(self, screen: Screen) -> bool:
        return only_ticked(self._sent, screen)

    def sight(self, screen: Screen, at: float) -> PendingScreen:
        """The screen's new lines wait in the backlog until `sent` says otherwise."""
        backlog = self.backlog
        if not self._changed_at or not only_ticked(self._seen, screen):
            self._previous, self._changed_at = self._seen, at
            known = set(self._sent.everything)
            lines = [new for new in dict.fromkeys(backlog + screen.everything) if new not in known]
            surplus = len(lines) - self._limit
            self.backlog = (CUT, *lines[surplus:]) if surplus > 0 else tuple(lines)
        self._seen = screen
        return PendingScreen(
            at, screen, self._previous, self._changed_at, backlog, tuple(self._earlier)
        )

    def sent(self, screen: Screen) -> None:
        self._sent, self.backlog = screen, ()
        self._earlier.append(screen)
