"""What all of a classifier's panes share, and the steps of a call that need it."""

import json
from dataclasses import replace
from typing import Generic

from transcript.calls.cache_monitor import CacheMonitor
from transcript.calls.gateway import Answer, Gateway
from transcript.calls.io_mode import Wait
from transcript.calls.prompt_cache import PromptCache
from transcript.core import remember
from transcript.core.backlog import PendingScreen
from transcript.core.cap import TokenCap
from transcript.core.forecast import UNPRICED
from transcript.core.history import Memory, Prefix, digest
from transcript.core.ledger_row import Kind, LedgerRow
from transcript.core.planner import Plan, Planner
from transcript.core.policy import Policy
from transcript.core.replies import Model
from transcript.core.request import CallError, Failure, Request
from transcript.core.verdict import Summary
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.log import log
from transcript.paths import shipped
from transcript.providers.base import Provider
from transcript.screen import turns
from transcript.screen.clean import Cleaner, one_line
from transcript.screen.frame import Frame
from transcript.store import ledger
from transcript.store.database import Database
from transcript.store.transcripts import Transcripts

_CALLS_RECALLED = 2000  # enough to fill the window of every prompt size many times over
_SUMMARY_CHARS = 1000


def with_legend(prompt: str) -> str:
    return f"{prompt.rstrip()}\n\n{shipped_prompt('legend')}"


def shipped_prompt(name: str) -> str:
    return (shipped("prompts") / f"{name}.md").read_text(encoding="utf-8")


class Engine(Generic[Model]):
    def __init__(
        self,
        database: Database,
        provider: Provider,
        policy: Policy,
        prompt: str,
        schema: type[Model],
    ) -> None:
        self.policy, self.schema, self.simulated = policy, schema, provider.simulated
        self.transcripts = Transcripts(database)
        self.books = LedgerWriter(database, provider, policy)
        self._system = with_legend(prompt)
        json_schema = schema.model_json_schema()
        settings = policy.history, policy.max_output_tokens, policy.thinking
        self.prefix = Prefix(
            provider.name, provider.model, *map(digest, (self._system, json_schema, settings))
        )
        if provider.context_tokens and not policy.context_tokens:
            policy = policy.model_copy(update={"context_tokens": provider.context_tokens})
        self.room = TokenCap(policy, self._system + json.dumps(json_schema))

        self.idle_s = idle_s = policy.idle_s or provider.cache_lifetime_s
        self._auditor = CacheMonitor(policy, self.books.rates, idle_s)
        self._auditor.recall(
            ledger.recent_verdicts(database, provider.name, provider.model, _CALLS_RECALLED)
        )
        rates = self.books.rates if self.books.rates and self.books.rates.input else UNPRICED
        self._planner = Planner(policy, self.prefix, self.room, self._auditor.belief, rates, idle_s)
        self._cache = PromptCache(provider, self._system, policy, self.books)
        self._gateway = Gateway(provider, policy, self.books, self._cache)
        self._trouble: Failure | None = None

    def plan(self, pane: str, sighting: PendingScreen) -> Plan:
        """From the stored turns, every time: another process may have added one."""
        transcript = self.transcripts.load(pane)
        return self._planner.plan(transcript, sighting, explicit=self._cache.expected(sighting.at))

    async def ask(self, plan: Plan, wait: Wait) -> Answer[Model]:
        pane, policy = plan.transcript.pane, self.policy
        request = Request(
            self._system,
            plan.history,
            plan.draft.text,
            self.schema,
            plan.at,
            pane,
            cache_prompt=policy.explicit_cache or policy.history,
            cache_turns=policy.history,
        )
        reason = plan.reason and plan.reason.value
        entry = self.books.entry(
            Kind.VERDICT, plan.at, pane=pane, state=plan.state.value, reset_reason=reason
        )
        try:
            return await self._gateway.ask(request, self.schema, entry, wait)
        except CallError as error:
            if error.failure is Failure.OVERFLOW:
                last = 0 if plan.reason else plan.transcript.memory.input_tokens
                self.room.saw_overflow(error.context_tokens, last, plan.draft.text)
            raise

    def commit(self, plan: Plan, answer: Answer[Model]) -> tuple[LedgerRow, Memory]:
        """Store the turn with its reply, or raise. The call is booked either way."""
        reported = answer.entry.input_tokens
        memory = remember.answered(plan, answer.value, reported, answer.explicit, self.room)
        if plan.reason and reported:
            self.room.saw_opening(reported, plan.draft.text)
        skipped = self.books.skipped[plan.transcript.pane]
        entry = replace(self._auditor.judge(answer.entry, plan, memory), skipped=skipped)
        try:
            if self.transcripts.append(plan, self.prefix, answer.text, memory, entry):
                self.books.count(entry)
                self._trouble = None
                return entry, memory
            error = CallError(Failure.SUPERSEDED, "another process is classifying this pane")
        except StoreError as cause:
            error = CallError(Failure.STORE, str(cause))
        self.books.record(replace(answer.entry, outcome=error.failure.value))
        error.usage, error.cost_usd = entry.usage, entry.cost_usd
        raise error

    async def summarize(self, pane: str, frame: Frame, wait: Wait) -> str | None:
        """A call of its own, with its own prompt, that no transcript hears of."""
        system, screen = with_legend(shipped_prompt("summary")), Cleaner().screen(frame)
        draft = turns.keyframe(screen, screen.scrollback, [], self.room.beside(system))
        request = Request(system, (), draft.text, Summary, frame.at, pane)
        entry = self.books.entry(Kind.SUMMARY, frame.at, pane=pane)
        try:
            answer = await self._gateway.ask(request, Summary, entry, wait)
            self.books.record(answer.entry)
            summary = one_line(answer.value.summary, _SUMMARY_CHARS)
            self.transcripts.set_summary(pane, summary)
        except (CallError, StoreError):
            return None
        return summary

    def report(self, error: CallError) -> None:
        """Log trouble once, when it starts. A provider's message may quote the screen."""
        if error.failure is not self._trouble:
            self._trouble = error.failure
            ours = error.failure in (Failure.STORE, Failure.BUDGET)
            log.warning(
                "verdicts fall back to the rules", why=str(error if ours else error.failure)
            )
