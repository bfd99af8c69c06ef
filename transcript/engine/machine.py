"""The state machine: whether a call extends the pane's epoch or opens a new one, and why.

An epoch is one conversation with the model. A call that *extends* it sends the last request again
plus one turn, which the provider's cache discounts. A call that *resets* it starts a new
conversation from the current screen, the last verdict and a few events. Nothing is summarized.

    cold        No provider cache is to be expected, so a reset gives up no discount.
    warm        The last call was recent, so a request that extends it should hit the cache.
    compacting  This one call resets because the history is too long, too costly or unwanted.

Between calls a pane is warm or cold by the clock alone, and `state_at` says which. `TABLE` takes
it from there to the state of the call. Once any call is answered, the pane is warm. A call that
fails leaves the pane as warm or cold as it was, but it can count toward `keeps_failing`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from transitions import EventData, Machine, MachineError

from transcript.engine.history import Prefix, Transcript
from transcript.policy import Policy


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    """All that the guards may look at."""

    policy: Policy
    transcript: Transcript  # as stored
    prefix: Prefix  # the provider, model, prompt, schema and settings that are in force now
    fits_cap: bool  # the request that extends the epoch by this frame is within the token cap
    too_costly: bool  # at the measured hit rate, that request costs more than the policy allows
    too_costly_on_a_hit: bool  # the same, even if the cache hit in full
    trial_due: bool  # the hit rate has not been measured for `retry_history_every` resets


# The guards. Their docstrings go into the manual.


def is_new(facts: Facts) -> bool:
    """The pane has no stored turn."""
    return not facts.transcript.turns


def other_provider(facts: Facts) -> bool:
    """The epoch was opened with another provider."""
    return facts.prefix.provider != facts.transcript.prefix.provider


def other_model(facts: Facts) -> bool:
    """The epoch was opened with another model."""
    return facts.prefix.model != facts.transcript.prefix.model


def other_prompt(facts: Facts) -> bool:
    """The epoch was opened with another system prompt."""
    return facts.prefix.prompt_hash != facts.transcript.prefix.prompt_hash


def other_schema(facts: Facts) -> bool:
    """The epoch was opened with another reply schema."""
    return facts.prefix.schema_hash != facts.transcript.prefix.schema_hash


def other_settings(facts: Facts) -> bool:
    """The epoch was opened with other model settings, such as `thinking`."""
    return facts.prefix.settings_hash != facts.transcript.prefix.settings_hash


def keeps_no_history(facts: Facts) -> bool:
    """The policy has `history: false`."""
    return not facts.policy.history


def reset_requested(facts: Facts) -> bool:
    """The caller has called `pane.reset()`."""
    return facts.transcript.closed


def keeps_failing(facts: Facts) -> bool:
    """Since the last answer, `failure_limit` calls were rejected or gave unusable replies."""
    return facts.transcript.checkpoint.failures >= facts.policy.failure_limit


def keeps_repeating(facts: Facts) -> bool:
    """`repeat_limit` replies in a row mostly repeated earlier events."""
    return facts.transcript.checkpoint.repeats >= facts.policy.repeat_limit


def drops_cold_history(facts: Facts) -> bool:
    """History would be bought again at full price, and `extend_when_cold` is off."""
    return not facts.policy.extend_when_cold


def over_cap(facts: Facts) -> bool:
    """One more turn might pass `cap_tokens`, or the model's context window."""
    return not facts.fits_cap


def tries_cache_again(facts: Facts) -> bool:
    """Only misses make history too costly, and it is time to see whether they go on."""
    return facts.too_costly and not facts.too_costly_on_a_hit and facts.trial_due


def history_too_costly(facts: Facts) -> bool:
    """Extending is forecast to cost more than `stop_loss` or `adaptive` allows."""
    return facts.too_costly


def otherwise(facts: Facts) -> bool:
    """No row above applies."""
    return True


class Transition(NamedTuple):
    sources: tuple[State, ...]
    guard: Callable[[Facts], bool]
    destination: State
    reason: ResetReason | None  # None extends the epoch


_COLD, _WARM, _EITHER = (State.COLD,), (State.WARM,), (State.COLD, State.WARM)

# Of the rows that start from the pane's state, the first whose guard holds wins.
TABLE = (
    Transition(_EITHER, is_new, State.COLD, ResetReason.FIRST_CALL),
    Transition(_EITHER, other_provider, State.COLD, ResetReason.PROVIDER_CHANGED),
    Transition(_EITHER, other_model, State.COLD, ResetReason.MODEL_CHANGED),
    Transition(_EITHER, other_prompt, State.COLD, ResetReason.PROMPT_CHANGED),
    Transition(_EITHER, other_schema, State.COLD, ResetReason.SCHEMA_CHANGED),
    Transition(_EITHER, other_settings, State.COLD, ResetReason.SETTINGS_CHANGED),
    Transition(_EITHER, keeps_no_history, State.COLD, ResetReason.STATELESS),
    Transition(_EITHER, reset_requested, State.COMPACTING, ResetReason.MANUAL),
    Transition(_EITHER, keeps_failing, State.COMPACTING, ResetReason.FAILURES),
    Transition(_EITHER, keeps_repeating, State.COMPACTING, ResetReason.REPETITION),
    Transition(_COLD, drops_cold_history, State.COLD, ResetReason.IDLE),
    Transition(_EITHER, over_cap, State.COMPACTING, ResetReason.CAP),
    Transition(_WARM, tries_cache_again, State.WARM, None),
    Transition(_EITHER, history_too_costly, State.COMPACTING, ResetReason.COST),
    Transition(_WARM, otherwise, State.WARM, None),
    Transition(_COLD, otherwise, State.COLD, None),
)


@dataclass(slots=True)
class Decision:
    """The state in which a call is made, and why it opens an epoch if it does."""

    state: State
    reason: ResetReason | None = None


def decide(state: State, facts: Facts) -> Decision:
    """`state` is the pane's at the time of the frame."""
    decision = Decision(state)
    if not _MACHINE.events["call"].trigger(decision, facts=facts):
        raise MachineError(f"no row of the table applies to this {state} pane")
    return decision


def _for_transitions(row: Transition) -> dict[str, object]:
    def holds(event: EventData) -> bool:
        return row.guard(event.kwargs["facts"])

    def name_reason(event: EventData) -> None:
        setattr(event.model, "reason", row.reason)  # noqa: B010 (the model is typed as object)

    route = {"trigger": "call", "source": list(row.sources), "dest": row.destination}
    return {**route, "conditions": holds, "after": name_reason}


_MACHINE = Machine(
    model=None,
    states=State,
    initial=State.COLD,
    transitions=[_for_transitions(row) for row in TABLE],
    auto_transitions=False,
    send_event=True,
)
