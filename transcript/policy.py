"""The policy's keys and their limits. Their values and meanings live in `policies/hybrid.yaml`."""

import re
from enum import StrEnum
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from transcript.rules.agents import Agent, Agents, completed, with_shipped
from transcript.screen.line_cleaning import Detail, LineCleaning


class Reason(StrEnum):
    """Why a call is made. Each names a row of the table in `pane/pacing.py`."""

    REQUEST = "request"
    FIRST = "first"
    RETRY = "retry"
    EAGER_RETRY = "eager_retry"
    CHANGE = "change"
    NEXT_DIALOG = "next_dialog"
    SURE_STOP = "sure_stop"
    DIALOG = "dialog"
    TURN = "turn"
    ERROR = "error"
    FINISH = "finish"
    IDLE = "idle"
    START = "start"
    GUESS = "guess"
    PAUSE = "pause"
    HEARTBEAT = "heartbeat"
    THROTTLE = "throttle"
    FLOOD = "flood"
    SAMPLE = "sample"


# What `pacing` can name in place of a list. Every list also has `request` and `retry`.
PACINGS = {
    "none": "first eager_retry change next_dialog sample",
    "throttle": "first next_dialog sure_stop dialog error idle start pause throttle flood sample",
    "full": "first next_dialog dialog error turn finish guess heartbeat flood sample",
    "lean": "turn guess flood sample",
}
# A caller whose schema the rules cannot fill hears of a new activity only from the model.
_WITHOUT_RULES = "first dialog error idle start throttle"
_LONG_REPLY_TOKENS = 2048


@cache
def _reasons(pacing: str | tuple[Reason, ...]) -> frozenset[Reason]:
    listed = PACINGS[pacing].split() if isinstance(pacing, str) else pacing
    return frozenset({Reason.REQUEST, Reason.RETRY, *map(Reason, listed)})


def _pacing(value: object) -> object:
    if isinstance(value, str) and value.strip().lower() in PACINGS:
        return value.strip().lower()
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    names = [str(word).lower() for word in words] if isinstance(words, list | tuple) else [""]
    if not {*names} <= {*Reason}:
        raise ValueError(f"name one of {', '.join(PACINGS)}, or list some of {', '.join(Reason)}")
    return names


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else () if value is None else value


_OneOrMore = BeforeValidator(_as_list)
_Words = BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v or ())
_Number = BeforeValidator(_not_a_flag)
_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

Count = Annotated[int, Field(ge=1, le=1_000_000), _Number]
CountOrZero = Annotated[int, Field(ge=0, le=1_000_000), _Number]
Seconds = Annotated[float, Field(gt=0, le=604_800), _Number]
SecondsOrZero = Annotated[float, Field(ge=0, le=604_800), _Number]
Share = Annotated[float, Field(ge=0, le=1), _Number]
Amount = Annotated[float, Field(ge=0), _Number]
Tokens = Annotated[int, Field(ge=1000, le=2_000_000), _Number]
ProviderName = Literal["gemini", "anthropic", "openai", "local", "offline"]


class _Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class PriceOverride(_Strict):
    """USD per million tokens; `storage` is per million tokens an hour."""

    input: Amount | None = None
    cached: Amount | None = None
    written: Amount | None = None
    output: Amount | None = None
    storage: Amount | None = None


class Policy(_Strict):
    """Every threshold. Get one from `load_policy`.

    A key that a release has added has a default, so that a policy saved before it still loads.
    """

    provider: Annotated[ProviderName | None, _AnyCase]
    model: Annotated[str, Field(min_length=1)] | None
    base_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None
    context_tokens: Tokens | None
    thinking: Annotated[Literal["none", "minimal", "low", "medium", "high"] | None, _AnyCase]
    temperature: Annotated[float, Field(ge=0, le=2), _Number] | None = None
    max_output_tokens: Count | None

    timeout_s: Seconds
    attempts: Annotated[int, Field(ge=1, le=10), _Number]
    retry_wait_s: SecondsOrZero
    backoff_s: Seconds
    max_backoff_s: Seconds

    pacing: Annotated[
        Literal["none", "throttle", "full", "lean"] | tuple[Reason, ...], BeforeValidator(_pacing)
    ] = "none"
    settle_s: Seconds = 1
    sample_s: Seconds = 240
    max_calls_a_minute: Annotated[int, Field(ge=1, le=600), _Number] = 40
    second_look: bool = True
    counters_are_changes: bool = False
    send_schema: bool = True
    events_field: Annotated[str, Field(min_length=1)] = "events"

    history: bool
    whole_frames: Annotated[int, Field(ge=1, le=20), _Number]
    repeat_scrollback: bool
    cap_tokens: Tokens
    cache_retention: Annotated[Literal["short", "long"], _AnyCase]
    idle_s: Seconds | None
    extend_when_cold: bool
    stop_loss: bool
    stop_loss_frames: Annotated[int, Field(ge=1, le=20), _Number] | None = None
    stop_loss_floor_tokens: CountOrZero
    adaptive: bool
    min_turns: Count
    repeat_limit: Count
    failure_limit: Count

    explicit_cache: bool
    explicit_ttl_s: Seconds
    explicit_renew_s: Seconds
    explicit_retry_s: Seconds

    learn_bucket_tokens: Count
    learn_window: Count
    retry_history_every: Count
    miss_below: Share
    warn_after_misses: Count

    verbatim: bool = False
    keep: Annotated[tuple[Annotated[Detail, _AnyCase], ...], _Words] = ()
    redact: bool = True
    redact_patterns: Annotated[
        tuple[Annotated[str, AfterValidator(_compiles)], ...], _OneOrMore
    ] = ()

    agents: Annotated[dict[str, Agent], BeforeValidator(completed)] = {}

    bottom_lines: Count
    repaint_share: Share
    carry_events: CountOrZero
    max_notes: Count
    backlog_lines: CountOrZero

    daily_budget_usd: Amount | None
    # The shape of a Google Cloud label's value, which is where it ends up.
    experiment: Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,63}$")] | None
    prices: dict[str, PriceOverride]

    poll_s: Seconds
    scrollback_lines: CountOrZero
    concurrency: Count
    throttle_s: SecondsOrZero
    stall_s: Seconds
    notice_miss_usd: Amount
    summaries: bool
    summary_lines: Count
    summary_after_s: SecondsOrZero = 0
    summary_gap_s: SecondsOrZero
    summary_every_s: Seconds
    retention_days: Amount | None

    @property
    def reasons(self) -> frozenset[Reason]:
        return _reasons(self.pacing)

    @property
    def known_agents(self) -> Agents:
        return with_shipped(self.agents)

    @property
    def cleaning(self) -> LineCleaning:
        patterns = tuple(map(re.compile, self.redact_patterns))
        return LineCleaning(keep=frozenset(self.keep), redact=self.redact, redact_patterns=patterns)

    @property
    def is_paced(self) -> bool:
        return Reason.CHANGE not in self.reasons

    @property
    def rules_fill_in(self) -> bool:
        """Whether a caller gets the rules' verdicts between calls, and not the model's last."""
        return self.is_paced and Reason.THROTTLE not in self.reasons

    @property
    def reply_tokens(self) -> int:
        """The room to leave for a reply, even if no limit is sent."""
        return self.max_output_tokens or _LONG_REPLY_TOKENS

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.explicit_renew_s >= self.explicit_ttl_s:
            raise ValueError("explicit_renew_s: lower it below explicit_ttl_s")
        if self.backoff_s > self.max_backoff_s:
            raise ValueError("backoff_s: lower it to max_backoff_s or less")
        if self.context_tokens and self.reply_tokens >= self.context_tokens:
            raise ValueError("max_output_tokens: lower it below context_tokens")
        if self.redact_patterns and not self.redact:
            raise ValueError("redact_patterns: they need `redact: true`")
        if self.verbatim and self.history:
            raise ValueError("verbatim: a call sends one text and no history; set `history: false`")
        if self.verbatim and self.whole_frames > 1:
            raise ValueError("verbatim: a call sends one text; remove `whole_frames`")
        if self.verbatim and self.redact:
            raise ValueError("verbatim: redaction would change the text; set `redact: false`")
        return self


def without_rules(policy: Policy) -> Policy:
    """The policy for a schema that the rules cannot fill."""
    if not policy.rules_fill_in:
        return policy
    return policy.model_copy(update={"pacing": (*policy.reasons, *_WITHOUT_RULES.split())})
