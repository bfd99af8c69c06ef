"""The cap: how many tokens a request may have, and how many of them the prefix takes.

There is no tokenizer here, so it goes by upper bounds. An extension is at most the provider's count
for the last request plus a token for each new byte, so a pane compacts a little before the cap.
"""

from collections.abc import Callable
from dataclasses import dataclass

from transcript.engine.limits import Limits
from transcript.errors import ConfigError
from transcript.providers.request import CallError, Failure
from transcript.screen import tokens
from transcript.screen.turns import SMALLEST_KEYFRAME

# What a chat template may put around a turn and its reply.
_TEMPLATE_TOKENS = 24
# How far above its estimate an ordinary prompt may be counted.
_PREFIX_MARGIN = 1.25
# How far above the true count a screen's estimate may be, when it is mostly padding and borders.
_OVERESTIMATE = 2

# How far a request shrinks after an overflow that does not name the context window.
_OVERFLOW_SHRINK = 0.7
# Such an overflow may only mean that the server was busy, so the cap comes back after a while. If
# it overflows again within `_RELAPSE_S`, the window is probably small, and the next wait is longer.
_FIRST_WAIT_S = 300
_WAIT_GROWTH = 4
_LONGEST_WAIT_S = 6 * 3600
_RELAPSE_S = 3600


@dataclass(frozen=True, slots=True)
class _Lowering:
    cap: int
    at: float
    wait_s: float


class TokenCap:
    def __init__(
        self,
        limits: Limits,
        context_tokens: int | None,
        prefix_text: str,
        count: Callable[[str], int] | None = None,
    ) -> None:
        """`count` is the model's own tokenizer, where the caller has it."""
        self._limits, self._count = limits, count
        self._full = limits.cap_tokens
        self._lowering: _Lowering | None = None  # the latest, even when it is over
        if context_tokens:
            self._limit_to(context_tokens)
        self.cap = self._full

        # The prefix's size: a fair guess, a cautious one, an upper bound, and one with a margin.
        self.prefix_estimate = tokens.estimate(prefix_text)
        self._wary = tokens.wary_estimate(prefix_text)
        self._at_most = tokens.ceiling(prefix_text)
        self._likely = min(
            self._at_most, max(self._wary, round(self.prefix_estimate * _PREFIX_MARGIN))
        )
        self._counted = count is not None
        if count:
            self._likely = self._at_most = count(prefix_text)
        if self.cap - self._likely < SMALLEST_KEYFRAME:
            raise ConfigError(
                f"the system prompt and schema may take {self._likely:,} tokens, which leaves no"
                f" room for a screen under a cap of {self.cap:,}; shorten the prompt, or raise"
                " cap_tokens or context_tokens"
            )

    @property
    def _prefix(self) -> int:
        """The tokens to reserve for the prefix: its upper bound, if that leaves room for a screen.

        Until a long prompt is counted, it gets its estimate and half of what that leaves.
        """
        if self._counted:
            return self._at_most
        return min(self._at_most, max(self._likely, (self.cap + self._wary) // 2))

    @property
    def for_keyframe(self) -> int:
        return max(SMALLEST_KEYFRAME, self.cap - self._prefix - _TEMPLATE_TOKENS)

    def holds(self, keyframe: str, room: int | None = None) -> bool:
        """By the keyframe's ceiling, or failing that by the caller's tokenizer."""
        room = room or self.for_keyframe
        if tokens.ceiling(keyframe) <= room:
            return True
        return self._count is not None and self._count(keyframe) <= room

    def is_worth_counting(self, keyframe: str) -> bool:
        """Whether the provider's count might admit a keyframe that its ceiling does not.

        Not while an overflow has lowered the cap, since the count could admit that request again.
        """
        may_fit = tokens.estimate(keyframe) <= _OVERESTIMATE * (self.cap - self.prefix_estimate)
        return may_fit and self._count is None and self.cap == self._full

    def admits(self, counted: int | None) -> bool:
        """`counted` is the provider's count for a prefix and a keyframe, if it gave one."""
        return counted is not None and counted + _TEMPLATE_TOKENS <= self.cap

    def refusal(self, counted: int | None) -> CallError:
        """For a request that does not fit, and may not be cut."""
        what = "a verbatim text" if self._limits.verbatim else "a frame's context"
        size = f"of {counted:,} tokens is" if counted else "was not counted, and may be"
        cure = f"{what} is never cut, so shorten it or raise cap_tokens"
        return CallError(
            Failure.OVERFLOW, f"the request {size} over the cap of {self.cap:,}; {cure}"
        )

    def room_beside(self, text: str) -> int:
        """The room for a keyframe under another prefix, which has this text."""
        room = self.cap - (self._count or tokens.ceiling)(text) - _TEMPLATE_TOKENS
        if room < SMALLEST_KEYFRAME:  # a long prompt's ceiling is far above its count
            room = (self.cap - round(tokens.wary_estimate(text) * _PREFIX_MARGIN)) // 2
        return max(SMALLEST_KEYFRAME, room)

    def extended(self, last_request: int, added: str) -> int:
        """The most that an extension can be: no token is shorter than a byte."""
        return last_request + len(added.encode()) + _TEMPLATE_TOKENS

    def opened(self, keyframe: str) -> int:
        return self._prefix + tokens.ceiling(keyframe) + _TEMPLATE_TOKENS

    def saw_opening(self, reported: int, keyframe: str) -> None:
        """A provider's count for a first turn bounds the prefix."""
        at_most = reported - tokens.floor(keyframe)
        if at_most > self.prefix_estimate / 2:  # some servers leave out what they had cached
            self._likely = self._at_most = min(self._at_most, at_most)
            self._counted = True

    def saw_overflow(
        self, context_tokens: int | None, last_request: int, turn: str, at: float
    ) -> None:
        """Lower the cap, far enough that the same request is not planned again."""
        if context_tokens:
            self._limit_to(context_tokens)
        if self._full < self.cap:
            self.cap = self._full
            return
        size = (last_request or self._likely) + tokens.ceiling(turn)
        smaller = round(min(size, self.cap) * _OVERFLOW_SHRINK)
        cap = min(self.cap, max(smaller, self._likely + 2 * SMALLEST_KEYFRAME))

        last, wait_s = self._lowering, float(_FIRST_WAIT_S)
        if last and self.cap < self._full:  # still lowered, and not yet far enough
            wait_s = last.wait_s
        elif last and abs(at - last.at) < last.wait_s + _RELAPSE_S:
            cap, wait_s = min(cap, last.cap), min(last.wait_s * _WAIT_GROWTH, _LONGEST_WAIT_S)
        self.cap, self._lowering = cap, _Lowering(cap, at, wait_s)

    def recover(self, at: float) -> None:
        """Bring a lowered cap back once its wait is over, by the frames' clock."""
        if self._lowering and abs(at - self._lowering.at) >= self._lowering.wait_s:
            self.cap = self._full

    def _limit_to(self, context_tokens: int) -> None:
        reply = self._limits.max_output_tokens or min(
            self._limits.reply_tokens, context_tokens // 4
        )
        self._full = min(self._full, context_tokens - reply)
