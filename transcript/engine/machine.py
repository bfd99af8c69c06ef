"""The state machine: whether a call extends the pane's epoch or opens a new one, and why.

A call that *extends* the epoch sends the last request again, with its reply and one new message.
A call that *resets* it starts a new conversation from the current screen.

    cold        No provider cache is to be expected, so a reset gives up no discount.
    warm        The last call was recent, so a request that extends it should hit the cache.
    compacting  This one call resets because the history is too long, too costly or unwanted.

Between calls a pane is warm or cold by the clock alone, and `state_at` says which. `TABLE` takes
it from there to the state of the call. Once any call is answered, the pane is warm. A call that
fails leaves the pane as warm or cold as it was, but it can count toward `keeps_failing`.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from transcript.engine.epoch import Epoch
from transcript.engine.limits import Limits
from transcript.store.chain import Prefix


class State(StrEnum):
    COLD = "cold"
    WARM = "warm"
    COMPACTING = "compacting"


class ResetReason(StrEnum):
    """Why an epoch was opened."""

    FIRST_CALL = "first_call"
    IDLE = "idle"
    PROVIDER_CHANGED = "provider_changed"
    MODEL_CHANGED = "model_changed"
    PROMPT_CHANGED = "prompt_changed"
    SCHEMA_CHANGED = "schema_changed"
    SETTINGS_CHANGED = "settings_changed"
    STATELESS = "stateless"
    CAP = "cap"
    COST = "cost"
    REPETITION = "repetition"
    FAILURES = "failures"
    MANUAL = "manual"


def state_at(now: float, answered_at: float | None, idle_s: float) -> State:
    """The state of a pane whose last call was answered at `answered_at`."""
    # A clock that has jumped back says as little about the cache as a long pause does.
    recent = answered_at is not None and abs(now - answered_at) <= idle_s
    return State.WARM if recent else State.COLD


class Facts(NamedTuple):
    """All that the guards may look at."""

    limits: Limits
    epoch: Epoch  # as stored
    prefix: Prefix  # the provider, model, prompt, schema and settings that are in force now
    fits_cap: bool  # the request that extends the epoch by this screen is within the cap
    too_costly: bool  # the rule of cost applies, and says that the history has stopped paying


# The guards. Their docstrings go into the manual.


def is_new(facts: Facts) -> bool:
    """The pane has no stored turn."""
    return not facts.epoch.turns


def prefix_changed(facts: Facts) -> bool:
    """The epoch was opened with another provider, model, prompt, schema or model settings."""
    return facts.prefix != facts.epoch.prefix


def keeps_no_history(facts: Facts) -> bool:
    """The policy has `history: false`."""
    return not facts.limits.history


def reset_requested(facts: Facts) -> bool:
    """The caller has called `pane.reset()`."""
    return facts.epoch.closed


def keeps_failing(facts: Facts) -> bool:
    """Since the last answer, `failure_limit` calls were rejected or gave unusable replies."""
    return facts.epoch.checkpoint.failures >= facts.limits.failure_limit


def keeps_repeating(facts: Facts) -> bool:
    """`repeat_limit` replies in a row mostly repeated earlier events."""
    return facts.epoch.checkpoint.repeats >= facts.limits.repeat_limit


def drops_cold_history(facts: Facts) -> bool:
    """History would be bought again at full price, and `extend_when_cold` is off."""
    return not facts.limits.extend_when_cold


def over_cap(facts: Facts) -> bool:
    """One more turn might pass `cap_tokens`, or the model's context window."""
    return not facts.fits_cap


def history_too_costly(facts: Facts) -> bool:
    """With `adaptive`, after `min_turns`: one more turn would raise the average cost per call."""
    return facts.too_costly


def otherwise(facts: Facts) -> bool:
    """No row above applies."""
    return True


# One for each field of `Prefix`, in the same order.
PREFIX_REASONS = (
    ResetReason.PROVIDER_CHANGED,
    ResetReason.MODEL_CHANGED,
    ResetReason.PROMPT_CHANGED,
    ResetReason.SCHEMA_CHANGED,
    ResetReason.SETTINGS_CHANGED,
)


def what_changed(facts: Facts) -> ResetReason:
    parts = zip(PREFIX_REASONS, facts.epoch.prefix, facts.prefix, strict=True)
    return next(reason for reason, old, new in parts if old != new)


class Transition(NamedTuple):
    sources: tuple[State, ...]
    guard: Callable[[Facts], bool]
    destination: State
    reason: ResetReason | Callable[[Facts], ResetReason] | None  # None extends the epoch


_COLD, _WARM, _EITHER = (State.COLD,), (State.WARM,), (State.COLD, State.WARM)

# Of the rows that start from the pane's state, the first whose guard holds wins.
TABLE = (
    Transition(_EITHER, is_new, State.COLD, ResetReason.FIRST_CALL),
    Transition(_EITHER, prefix_changed, State.COLD, what_changed),
    Transition(_EITHER, keeps_no_history, State.COLD, ResetReason.STATELESS),
    Transition(_EITHER, reset_requested, State.COMPACTING, ResetReason.MANUAL),
    Transition(_EITHER, keeps_failing, State.COMPACTING, ResetReason.FAILURES),
    Transition(_EITHER, keeps_repeating, State.COMPACTING, ResetReason.REPETITION),
    Transition(_COLD, drops_cold_history, State.COLD, ResetReason.IDLE),
    Transition(_EITHER, over_cap, State.COMPACTING, ResetReason.CAP),
    Transition(_EITHER, history_too_costly, State.COMPACTING, ResetReason.COST),
    Transition(_WARM, otherwise, State.WARM, None),
    Transition(_COLD, otherwise, State.COLD, None),
)


def decide(state: State, facts: Facts) -> tuple[State, ResetReason | None]:
    """From the pane's state to that of the call, with the reason if it opens an epoch."""
    row = next(row for row in TABLE if state in row.sources and row.guard(facts))
    return row.destination, row.reason(facts) if callable(row.reason) else row.reason
