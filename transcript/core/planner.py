"""The decision: extend the epoch or open a new one, and with what turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from transcript.core.backlog import PendingScreen
from transcript.core.cap import TokenCap
from transcript.core.forecast import CostForecast, Rates, too_dear
from transcript.core.history import FrameSize, Prefix, Transcript
from transcript.core.hit_rates import HitRates
from transcript.core.machine import Event, ResetReason, State, step
from transcript.core.policy import Policy
from transcript.core.request import Turn
from transcript.screen import tokens, turns
from transcript.screen.frame import Screen


@dataclass(frozen=True, slots=True)
class Plan:
    transcript: Transcript
    sighting: PendingScreen
    state: State
    reason: ResetReason | None  # None extends the open epoch
    draft: turns.Draft
    frames: tuple[FrameSize, ...]  # those that a call with no history would send
    trial: bool = False  # extends against the odds, to see whether they have changed
    avoidable: bool = False  # resets for cost, and would not if the cache were known to hit

    @property
    def at(self) -> float:
        return self.sighting.at

    @property
    def history(self) -> Sequence[Turn]:
        return () if self.reason else self.transcript.turns


@dataclass(frozen=True, slots=True)
class Planner:
    policy: Policy
    prefix: Prefix
    room: TokenCap
    belief: HitRates
    rates: Rates
    idle_s: float

    def plan(self, transcript: Transcript, sighting: PendingScreen, *, explicit: bool) -> Plan:
        """`explicit` says that the system prompt is expected to come from an explicit cache."""
        memory, screen = transcript.memory, sighting.screen
        scrolled = _unsent(memory.screen, sighting)
        size = FrameSize(
            *(tokens.estimate("\n".join(s)) for s in (screen.lines, screen.scrollback))
        )
        sizes = (*memory.frames, size)[-self.policy.whole_frames :]
        # A clock that has jumped back says as little about the cache as a long pause does.
        idle = abs(sighting.at - memory.at) > self.idle_s
        state = step(transcript.state, Event.EXPIRE) if idle else transcript.state

        def reset(reason: ResetReason) -> Plan:
            draft = self._opening(transcript, sighting, scrolled, reason)
            return Plan(transcript, sighting, step(state, reason.event), reason, draft, sizes)

        if reason := self._forced_reset(transcript, idle):
            return reset(reason)

        delta = turns.delta(
            memory.screen,
            screen,
            scrolled,
            [turns.framing("note", note) for note in transcript.notes if note not in memory.notes],
            bottom_lines=self.policy.bottom_lines,
            repaint_share=self.policy.repaint_share,
        )
        if not self.room.fits(memory.input_tokens, transcript.turns[-1].reply, delta.text):
            return reset(ResetReason.CAP)

        extend = Plan(transcript, sighting, step(state, Event.EXTEND), None, delta, sizes)
        compact = reset(ResetReason.COST)
        forecast = self._outlook(extend, compact, explicit)
        if not too_dear(forecast, self.policy):
            return extend
        if idle or too_dear(replace(forecast, extension_share=1.0), self.policy):
            return compact
        if self.belief.trial_due:
            return replace(extend, trial=True)
        return replace(compact, avoidable=True)

    def _forced_reset(self, transcript: Transcript, idle: bool) -> ResetReason | None:
        if transcript.prefix is None:
            return ResetReason.FIRST_CALL
        if change := self.prefix.change_from(transcript.prefix):
            return change
        if not self.policy.history:
            return ResetReason.STATELESS
        if transcript.closed:
            return ResetReason.MANUAL
        if transcript.memory.failures >= self.policy.failure_limit:
            return ResetReason.FAILURES
        if transcript.memory.repeats >= self.policy.repeat_limit:
            return ResetReason.REPETITION
        return ResetReason.IDLE if idle and not self.policy.extend_when_cold else None

    def _opening(
        self,
        transcript: Transcript,
        sighting: PendingScreen,
        scrolled: list[str],
        reason: ResetReason,
    ) -> turns.Draft:
        memory, room = transcript.memory, self.room.for_keyframe
        notes = [turns.framing("note", note) for note in transcript.notes]
        if not self.policy.history:
            scrollback = (*_lost(sighting), *sighting.screen.scrollback)
            newest = replace(sighting.screen, scrollback=scrollback)
            earlier = [
                old if self.policy.repeat_scrollback else replace(old, scrollback=())
                for old in sighting.earlier
            ]
            return turns.whole_frames([*earlier, newest], notes, room)
        carry = []
        if memory.gist and reason not in _CLEAN_SLATE:
            events = memory.events[max(0, len(memory.events) - self.policy.carry_events) :]
            carry = [turns.framing("last", memory.gist)]
            carry += [turns.framing("event", event) for event in events]
        # What has just left a screen that is not full is the context for the little that is on it.
        screen = sighting.screen
        context = screen.scrollback[max(0, len(screen.scrollback) - screen.blank_rows) :]
        known = set(context)
        above = [*(line for line in scrolled if line not in known), *context]
        return turns.keyframe(screen, above, carry + notes, room)

    def _outlook(self, extend: Plan, compact: Plan, explicit: bool) -> CostForecast:
        memory = extend.transcript.memory
        extension = tokens.estimate(extend.history[-1].reply) + tokens.estimate(extend.draft.text)
        share = self.belief.extension_share(explicit, memory.input_tokens + extension)
        return CostForecast(
            rates=self.rates,
            prefix=memory.prefix_tokens,
            history=memory.input_tokens - memory.prefix_tokens,
            extension=extension,
            keyframe=tokens.estimate(compact.draft.text),
            whole_frames=sum(frame.screen for frame in extend.frames)
            + extend.frames[-1].scrollback,
            turns=len(extend.history),
            rebought=memory.rebought_tokens,
            explicit=explicit,
            extension_share=share if extend.state is State.WARM else 0.0,
            opening_share=self.belief.opening_share,
        )


# What the model said before is the trouble here, or is what the caller wants to be rid of.
_CLEAN_SLATE = (ResetReason.REPETITION, ResetReason.FAILURES, ResetReason.MANUAL)


def _unsent(last: Screen, sighting: PendingScreen) -> list[str]:
    """The lines that are off screen now and that the model has never been sent."""
    sent = set(last.everything)
    return [line for line in (*_lost(sighting), *sighting.screen.scrollback) if line not in sent]


def _lost(sighting: PendingScreen) -> list[str]:
    present = set(sighting.screen.everything) if sighting.backlog else ()
    return [line for line in sighting.backlog if line not in present]
