"""Planning a call: gather the facts, let the state machine decide, and write the request."""

import sys
from dataclasses import dataclass, replace

from transcript.core.policy import Policy
from transcript.core.request import Request
from transcript.core.transcript import drafts
from transcript.core.transcript.cap import TokenCap
from transcript.core.transcript.drafts import Outgoing
from transcript.core.transcript.forecast import CostForecast, Rates, too_costly
from transcript.core.transcript.history import FrameSize, Transcript
from transcript.core.transcript.hit_rates import HitRates
from transcript.core.transcript.machine import Facts, ResetReason, State, decide, state_at
from transcript.core.transcript.prompt import Prompt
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
        policy, checkpoint, room = self.policy, transcript.checkpoint, self.cap.for_keyframe
        state = state_at(outgoing.at, transcript.answered_at, self.idle_s)
        frames = (*checkpoint.frames, FrameSize.of(outgoing.screen))[-policy.whole_frames :]
        last_reply = transcript.turns[-1].reply if transcript.turns else ""
        delta = drafts.extension(transcript, outgoing, policy)
        keyframe = drafts.opening(transcript, outgoing, policy, ResetReason.COST, room)

        added = tokens.estimate(last_reply) + tokens.estimate(delta.text)
        hit_share = self.hit_rates.extension_share(explicit, checkpoint.input_tokens + added)
        compared = frames[-(policy.stop_loss_frames or len(frames)) :]
        forecast = CostForecast(
            rates=self.rates,
            prefix=checkpoint.prefix_tokens,
            history=checkpoint.input_tokens - checkpoint.prefix_tokens,
            extension=added,
            keyframe=tokens.estimate(keyframe.text),
            whole_frames=sum(frame.screen for frame in compared) + frames[-1].scrollback,
            turns=len(transcript.turns),
            rebought=checkpoint.rebought_tokens,
            explicit=explicit,
            extension_share=hit_share if state is State.WARM else 0.0,
            opening_share=self.hit_rates.opening_share,
        )
        facts = Facts(
            policy=policy,
            transcript=transcript,
            prefix=self.prompt.prefix,
            fits_cap=self.cap.fits(checkpoint.input_tokens, last_reply, delta.text),
            too_costly=too_costly(forecast, policy),
            too_costly_on_a_hit=too_costly(replace(forecast, extension_share=1.0), policy),
            trial_due=self.hit_rates.trial_due,
        )
        decision = decide(state, facts)

        reason = decision.reason
        draft = self._opening(transcript, outgoing, reason) if reason else delta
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
        by_misses = state is State.WARM and facts.too_costly and not facts.too_costly_on_a_hit
        return Plan(
            transcript=transcript,
            prompt=self.prompt,
            state=decision.state,
            reason=reason,
            request=request,
            screen=draft.screen,
            idle_s=self.idle_s,
            frames=frames,
            costly_by_misses=by_misses,
        )

    def _opening(self, transcript: Transcript, outgoing: Outgoing, reason: ResetReason) -> Draft:
        whole = drafts.opening(transcript, outgoing, self.policy, reason, sys.maxsize)
        room = self.cap.room_for(whole.text)
        if tokens.ceiling(whole.text) <= room:
            return whole
        return drafts.opening(transcript, outgoing, self.policy, reason, room)
