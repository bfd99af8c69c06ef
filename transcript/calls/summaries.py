"""Summaries: calls of their own, with their own prompt, that are part of no transcript."""

from dataclasses import dataclass

from transcript.calls.gateway import Answer, Gateway
from transcript.calls.io_mode import IoMode
from transcript.core.cap import TokenCap
from transcript.core.history import Transcript
from transcript.core.ledger_row import Kind
from transcript.core.request import CallError, Request
from transcript.core.schema import ReplySchema
from transcript.core.verdict import Summary
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.prompt_files import shipped_prompt, with_legend
from transcript.screen import turns
from transcript.screen.clean import Cleaner, one_line
from transcript.screen.frame import Frame
from transcript.store.transcripts import Transcripts

_SUMMARY_CHARS = 1000
_SCHEMA = ReplySchema(Summary)


@dataclass(frozen=True, slots=True)
class Summarizer:
    gateway: Gateway
    store: Transcripts
    ledger: LedgerWriter
    cap: TokenCap

    async def summarize(self, pane: str, frame: Frame, io: IoMode) -> str | None:
        system, screen = with_legend(shipped_prompt("summary")), Cleaner().screen(frame)
        draft = turns.keyframe(screen, screen.scrollback, [], self.cap.beside(system))
        request = Request(system, (), draft.text, _SCHEMA.wire, frame.at, pane)
        row = self.ledger.new_row(Kind.SUMMARY, frame.at, pane=pane)
        try:
            before = await io.database(self.store.load, pane)
            answer = await self.gateway.ask(request, _SCHEMA, row, io)
            return await io.database(self._save, before, answer)
        except (CallError, StoreError):
            return None

    def _save(self, before: Transcript, answer: Answer) -> str | None:
        self.ledger.record(answer.row)
        summary = one_line(answer.value.summary, _SUMMARY_CHARS)
        return summary if self.store.set_summary(before, summary) else None
