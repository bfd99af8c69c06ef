"""Planning a call: gather the facts, let the state machine decide, and write the request."""

import sys
from dataclasses import dataclass, replace
from functools import cache, partial

from transcript.engine import drafts
from transcript.engine.cap import TokenCap
from transcript.engine.drafts import CARRY_NOTHING, Outgoing
from transcript.engine.forecast import CostForecast, Rates, too_costly
from transcript.engine.history import FrameSize, Transcript
from transcript.engine.hit_rates import HitRates
from transcript.engine.machine import Facts, ResetReason, State, decide, state_at
from transcript.engine.prompt import Prompt
from transcript.policy import Policy
from transcript.providers.request import Request
from transcript.screen import tokens
from transcript.screen.frame import Screen
from transcript.screen.turns import Draft


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    transcript: Transcript  # as it was before the call
    prompt: Prompt
    state: State
    reason: ResetReason | None  # None extends the open epoch
    request: Request
    screen: Screen  # as the model will know it afterwards
    idle_s: float
    frames: tuple[FrameSize, ...]  # those that a call with no history would send
    costly_by_misses: bool  # history was too costly, and would not be if the cache were to hit
    cut: bool  # the keyframe has lost lines to the cap
    too_large: bool  # what may not be cut might pass the cap, so this must not be sent


@dataclass(frozen=True, slots=True)
class Planner:
    policy: Policy
    prompt: Prompt
    cap: TokenCap
    hit_rates: HitRates
    rates: Rates
    idle_s: float

    def plan(self, transcript: Transcript, outgoing: Outgoing, *, explicit: bool) -> Plan:
        """`explicit` says that the system prompt is expected to come from an explicit cache."""
        self.cap.recover(outgoing.at)
        policy, checkpoint = self.policy, transcript.checkpoint
        state = state_at(outgoing.at, transcript.answered_at, self.idle_s)
        frames = (*checkpoint.frames, FrameSize.of(outgoing.screen))[-policy.whole_frames :]
        opening = cache(partial(self._opening, transcript, outgoing))

        delta, fits_cap, costly, costly_on_a_hit = None, False, False, False
        if policy.history and transcript.turns:
            delta = drafts.extension(transcript, outgoing, policy)
            reply = transcript.turns[-1].reply
            fits_cap = self.cap.fits(checkpoint.input_tokens, reply, delta.text)
            forecast = self._forecast(transcript, state, delta, frames, explicit)
            # Most turns are worth extending even if a keyframe were free, and then none is drafted.
            if too_costly(forecast, policy):
                forecast = replace(forecast, keyframe=tokens.estimate(opening(carries=True).text))
                costly = too_costly(forecast, policy)
                costly_on_a_hit = too_costly(replace(forecast, extension_share=1.0), policy)
        facts = Facts(
            policy=policy,
            transcript=transcript,
            prefix=self.prompt.prefix,
            fits_cap=fits_cap,
            too_costly=costly,
            too_costly_on_a_hit=costly_on_a_hit,
            trial_due=self.hit_rates.trial_due,
        )
        decision = decide(state, facts)

        reason = decision.reason
        draft = delta if delta and not reason else opening(carries=reason not in CARRY_NOTHING)
        request = Request(
            self.prompt.system,
            () if reason else transcript.turns,
            draft.text,
            self.prompt.wire_schema,
            outgoing.at,
            transcript.pane,
            cache_prompt=policy.explicit_cache or policy.history,
            cache_turns=policy.history,
        )
        return Plan(
            transcript=transcript,
            prompt=self.prompt,
            state=decision.state,
            reason=reason,
            request=request,
            screen=draft.screen,
            idle_s=self.idle_s,
            frames=frames,
            costly_by_misses=state is State.WARM and costly and not costly_on_a_hit,
            cut=draft.cut,
            too_large=bool(reason and outgoing.context) and not self.cap.holds(draft.text),
        )

    def uncut(self, plan: Plan, outgoing: Outgoing) -> Plan:
        """The same opening with all of the newest frame. Only a count can show that it fits."""
        newest, carries = replace(outgoing, earlier=()), plan.reason not in CARRY_NOTHING
        draft = drafts.opening(plan.transcript, newest, self.policy, sys.maxsize, carries=carries)
        request = replace(plan.request, content=draft.text)
        return replace(plan, request=request, screen=draft.screen, cut=False, too_large=False)

    def _opening(self, transcript: Transcript, outgoing: Outgoing, *, carries: bool) -> Draft:
        within = partial(drafts.opening, transcript, outgoing, self.policy, carries=carries)
        whole = within(sys.maxsize)
        return whole if self.cap.holds(whole.text) else within(self.cap.for_keyframe)

    def _forecast(
        self,
        transcript: Transcript,
        state: State,
        delta: Draft,
        frames: tuple[FrameSize, ...],
        explicit: bool,
    ) -> CostForecast:
        """With a keyframe of no tokens."""
        checkpoint = transcript.checkpoint
        added = tokens.estimate(transcript.turns[-1].reply) + tokens.estimate(delta.text)
        hit_share = self.hit_rates.extension_share(explicit, checkpoint.input_tokens + added)
        compared = frames[-(self.policy.stop_loss_frames or len(frames)) :]
        return CostForecast(
            rates=self.rates,
            prefix=checkpoint.prefix_tokens,
            history=checkpoint.input_tokens - checkpoint.prefix_tokens,
            extension=added,
            keyframe=0,
            whole_frames=sum(frame.screen for frame in compared) + frames[-1].scrollback,
            turns=len(transcript.turns),
            rebought=checkpoint.rebought_tokens,
            explicit=explicit,
            extension_share=hit_share if state is State.WARM else 0.0,
            opening_share=self.hit_rates.opening_share,
        )
