"""Summaries: calls of their own, with their own prompt, that are part of no transcript."""

from dataclasses import dataclass

from transcript.calls.gateway import Gateway
from transcript.calls.io_mode import IoMode
from transcript.cost.ledger import LedgerWriter
from transcript.engine.cap import TokenCap
from transcript.engine.history import Transcript
from transcript.errors import StoreError
from transcript.pane.schema import ReplySchema
from transcript.policy import Policy
from transcript.prompt_files import shipped_prompt, with_legend
from transcript.providers.request import CallError, JsonSchema, Request
from transcript.screen import turns
from transcript.screen.clean import PaneCleaner, one_line
from transcript.screen.frame import Frame
from transcript.store.ledger_row import Kind, LedgerRow
from transcript.store.transcripts import Transcripts
from transcript.verdict import Summary

_SUMMARY_CHARS = 1000


@dataclass(frozen=True, slots=True)
class Summarizer:
    gateway: Gateway
    store: Transcripts
    ledger: LedgerWriter
    cap: TokenCap
    policy: Policy

    async def summarize(
        self, pane: str, frame: Frame, prompt: str | None, schema: object, io: IoMode
    ) -> str | None:
        """With a caller's schema, the summary is the reply's JSON."""
        replies = ReplySchema(Summary if schema is None else schema)
        wire = replies.wire if self.policy.send_schema or schema is None else None
        row = self.ledger.new_row(Kind.SUMMARY, frame.at, pane=pane)
        try:
            request = await self._request(pane, frame, prompt, wire, io)
            before = await io.database(self.store.load, pane)
            answer = await self.gateway.ask(request, replies, row, io)
            text = one_line(answer.value.summary, _SUMMARY_CHARS) if schema is None else answer.text
            return await io.database(self._save, before, answer.row, text)
        except (CallError, StoreError):
            return None

    async def _request(
        self, pane: str, frame: Frame, prompt: str | None, wire: JsonSchema | None, io: IoMode
    ) -> Request:
        """Raises if what may not be cut is over the cap."""
        verbatim = self.policy.verbatim and prompt is not None  # our own prompt needs our framing
        system = shipped_prompt("summary") if prompt is None else prompt
        system = system if verbatim else with_legend(system)
        cleaner, room = PaneCleaner(self.policy.cleaning), self.cap.beside(system, wire)
        text = context = cleaner.context(frame, verbatim=verbatim) or ""
        if not verbatim:
            screen, lines = cleaner.for_model(frame), turns.context_lines(context)
            text = turns.keyframe(screen, screen.scrollback, [], room, lines).text
        request = Request(system, (), text, wire, frame.at, pane)
        if context and not self.cap.holds(text, room):
            counted = await self.gateway.count(request, io)
            if not self.cap.admits(counted):
                raise self.cap.refusal(counted)
        return request

    def _save(self, before: Transcript, row: LedgerRow, summary: str) -> str | None:
        self.ledger.record(row)
        return summary if self.store.set_summary(before, summary) else None
