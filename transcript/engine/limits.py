"""The policy's keys that the engine reads. policies/hybrid.yaml has all their defaults."""

import math
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from transcript.keys import (
    Amount,
    AnyCase,
    Count,
    CountOrZero,
    Number,
    OneOrMore,
    Seconds,
    SecondsOrZero,
    Share,
    Tokens,
)
from transcript.providers.settings import ModelSettings
from transcript.screen.line_cleaning import Detail, LineCleaning, checked_secret, own_pattern

_Words = BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v or ())
_Secret = Annotated[str, AfterValidator(checked_secret)]


class Limits(ModelSettings):
    # When an epoch ends: machine.py and cost_rule.py.
    cap_tokens: Tokens  # 20,000
    adaptive: bool  # true
    min_turns: Count  # 4
    idle_s: Seconds | None  # the provider's cache lifetime, which is 300 s for Gemini
    extend_when_cold: bool  # false
    repeat_limit: Count  # 3
    failure_limit: Count  # 3
    history: bool  # true

    # What a turn holds: drafts.py and unsent.py.
    bottom_lines: Count  # 7
    repaint_share: Share  # 0.8
    carry_events: CountOrZero  # 3
    events_field: Annotated[str, Field(min_length=1)]
    max_notes: Count
    backlog_lines: CountOrZero
    whole_frames: Annotated[int, Field(ge=1, le=20), Number]
    repeat_scrollback: bool

    # What is sent and stored, and for how long.
    keep: Annotated[tuple[Annotated[Detail, AnyCase], ...], _Words]
    redact: bool
    redact_patterns: Annotated[tuple[_Secret, ...], OneOrMore]
    retention_days: Amount | None

    # One call: model.py, breaker.py and prompt_cache.py.
    attempts: Annotated[int, Field(ge=1, le=10), Number]
    retry_wait_s: SecondsOrZero
    backoff_s: Seconds
    max_backoff_s: Seconds
    explicit_cache: bool  # true
    explicit_ttl_s: Seconds
    explicit_renew_s: Seconds
    explicit_retry_s: Seconds

    # Measuring the cache: hit_rates.py.
    learn_window: Count
    miss_below: Share
    warn_after_misses: Count

    @property
    def keep_days(self) -> float:
        return math.inf if self.retention_days is None else self.retention_days

    @property
    def cleaning(self) -> LineCleaning:
        patterns = tuple(map(own_pattern, self.redact_patterns))
        return LineCleaning(keep=frozenset(self.keep), redact=self.redact, redact_patterns=patterns)
