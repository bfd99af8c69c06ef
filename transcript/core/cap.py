"""The cap: how many tokens a request may have, and how many of them the prefix takes."""

from transcript.core.policy import Policy
from transcript.errors import ConfigError
from transcript.screen import tokens

# What a chat template may put around a turn and its reply.
_TEMPLATE_TOKENS = 24
# Less than this holds no useful part of a screen.
_SMALLEST_KEYFRAME = 200
# How far above its estimate an unmeasured prefix is taken to be.
_PREFIX_MARGIN = 1.25
# How far a request shrinks after an overflow that does not name the context window.
_OVERFLOW_SHRINK = 0.7


class TokenCap:
    def __init__(self, policy: Policy, prefix_text: str) -> None:
        self._policy = policy
        self._prefix = round(tokens.estimate(prefix_text) * _PREFIX_MARGIN)
        self.cap = policy.cap_tokens
        if policy.context_tokens:
            self.limit_to(policy.context_tokens)
        if self.cap - self._prefix < _SMALLEST_KEYFRAME:
            raise ConfigError(
                f"the system prompt and schema may take {self._prefix:,} tokens, which leaves no"
                f" room for a screen under a cap of {self.cap:,}; shorten the prompt, or raise"
                " cap_tokens or context_tokens"
            )

    @property
    def for_keyframe(self) -> int:
        return max(_SMALLEST_KEYFRAME, self.cap - self._prefix - _TEMPLATE_TOKENS)

    def beside(self, system: str) -> int:
        """The room for a keyframe under another system prompt."""
        return max(_SMALLEST_KEYFRAME, self.cap - tokens.ceiling(system) - _TEMPLATE_TOKENS)

    def fits(self, last_request: int, reply: str, turn: str) -> bool:
        return self.extended(last_request, reply, turn) <= self.cap

    def extended(self, last_request: int, reply: str, turn: str) -> int:
        """The most that an extension can be: no token is shorter than a byte."""
        return last_request + len((reply + turn).encode()) + _TEMPLATE_TOKENS

    def opened(self, keyframe: str) -> int:
        return self._prefix + tokens.ceiling(keyframe) + _TEMPLATE_TOKENS

    def saw_opening(self, reported: int, keyframe: str) -> None:
        """A provider's count for a first turn bounds the prefix from both sides."""
        self._prefix = min(max(self._prefix, reported - tokens.ceiling(keyframe)), reported)

    def limit_to(self, context_tokens: int) -> None:
        self.cap = min(self.cap, context_tokens - self._policy.max_output_tokens)

    def saw_overflow(self, context_tokens: int | None, last_request: int, turn: str) -> None:
        """Lower the cap, far enough that the same request is not planned again."""
        before = self.cap
        if context_tokens:
            self.limit_to(context_tokens)
        if self.cap == before:
            size = self.extended(last_request, "", turn) if last_request else self.opened(turn)
            smaller = round(min(size, before) * _OVERFLOW_SHRINK)
            self.cap = min(before, max(smaller, self._prefix + 2 * _SMALLEST_KEYFRAME))
