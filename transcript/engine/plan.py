"""Planning a call: gather the facts, let the state machine decide, and write the request."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from transcript.cost.prices import Rates
from transcript.engine import drafts
from transcript.engine.cap import TokenCap
from transcript.engine.cost_rule import Forecast, stopped_paying
from transcript.engine.epoch import Epoch
from transcript.engine.hit_rates import HitRates
from transcript.engine.limits import Limits
from transcript.engine.machine import Facts, ResetReason, State, decide, state_at
from transcript.engine.prompt import Prompt
from transcript.engine.unsent import Unsent
from transcript.providers.request import Request
from transcript.screen import tokens
from transcript.screen.frame import Screen
from transcript.screen.turns import Draft
from transcript.store.chain import Prefix

# These resets carry nothing over: earlier replies may be the cause, or the caller wants them gone.
_CARRY_NOTHING = (ResetReason.REPETITION, ResetReason.FAILURES, ResetReason.MANUAL)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    epoch: Epoch  # as it was before the call
    unsent: Unsent
    state: State
    reason: ResetReason | None  # None extends the epoch
    request: Request
    screen: Screen  # as the model will know it afterwards
    cut: bool  # the keyframe has lost lines to the cap
    too_large: bool  # what may not be cut might pass the cap, so this must not be sent


@dataclass(frozen=True, slots=True)
class Planner:
    """It does no I/O, and changes nothing."""

    limits: Limits
    prompt: Prompt[Any]
    prefix: Prefix
    cap: TokenCap
    hit_rates: HitRates
    rates: Rates
    idle_s: float

    def plan(self, pane: str, epoch: Epoch, unsent: Unsent, at: float, *, explicit: bool) -> Plan:
        """`explicit` says that the system prompt is expected to come from an explicit cache."""
        limits, state = self.limits, state_at(at, epoch.answered_at, self.idle_s)
        keyframe = cache(partial(self._keyframe, epoch, unsent))

        delta, fits_cap, too_costly = None, False, False
        if limits.history and epoch.turns:
            delta = drafts.extension(epoch, unsent, limits)
            added = epoch.turns[-1].reply + delta.text
            fits_cap = self.cap.extended(epoch.checkpoint.input_tokens, added) <= self.cap.cap
            if limits.adaptive and len(epoch.turns) >= limits.min_turns:
                too_costly = self._stopped_paying(epoch, state, added, keyframe, explicit)
        state, reason = decide(state, Facts(limits, epoch, self.prefix, fits_cap, too_costly))

        draft = delta if delta and not reason else keyframe(reason not in _CARRY_NOTHING)
        request = Request(
            system=self.prompt.system,
            history=() if reason else epoch.turns,
            content=draft.text,
            schema=self.prompt.schema,
            at=at,
            pane=pane,
            cache_prompt=limits.explicit_cache or limits.history,
            cache_turns=limits.history,
        )
        return Plan(
            epoch=epoch,
            unsent=unsent,
            state=state,
            reason=reason,
            request=request,
            screen=draft.screen,
            cut=draft.cut,
            too_large=bool(reason and unsent.context) and not self.cap.holds(draft.text),
        )

    def uncut(self, plan: Plan) -> Plan:
        """The same keyframe with all of the newest frame. Only a count can show that it fits."""
        newest, carries = replace(plan.unsent, earlier=()), plan.reason not in _CARRY_NOTHING
        draft = drafts.opening(plan.epoch, newest, self.limits, sys.maxsize, carries=carries)
        request = replace(plan.request, content=draft.text)
        return replace(plan, request=request, screen=draft.screen, cut=False, too_large=False)

    def _keyframe(self, epoch: Epoch, unsent: Unsent, carries: bool) -> Draft:
        within = partial(drafts.opening, epoch, unsent, self.limits, carries=carries)
        whole = within(sys.maxsize)
        return whole if self.cap.holds(whole.text) else within(self.cap.for_keyframe)

    def _stopped_paying(
        self,
        epoch: Epoch,
        state: State,
        added: str,
        keyframe: Callable[[bool], Draft],
        explicit: bool,
    ) -> bool:
        checkpoint, hit_rates = epoch.checkpoint, self.hit_rates
        return stopped_paying(
            Forecast(
                rates=self.rates,
                turns=len(epoch.turns),
                prefix=checkpoint.prefix_tokens,
                history=checkpoint.input_tokens - checkpoint.prefix_tokens,
                rebought=checkpoint.rebought_tokens,
                extension=tokens.estimate(added),
                keyframe=tokens.estimate(keyframe(True).text),
                explicit=explicit,
                extension_share=hit_rates.extension_share(explicit) if state is State.WARM else 0,
                opening_share=hit_rates.opening_share,
            )
        )
