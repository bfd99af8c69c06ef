"""Summaries: calls of their own, with their own prompt, that are part of no transcript."""

from dataclasses import dataclass

from transcript.calls.gateway import Gateway
from transcript.calls.io_mode import IoMode
from transcript.core.cap import TokenCap
from transcript.core.ledger_row import Kind
from transcript.core.request import CallError, Request, wire_schema
from transcript.core.verdict import Summary
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.prompt_files import shipped_prompt, with_legend
from transcript.screen import turns
from transcript.screen.clean import Cleaner, one_line
from transcript.screen.frame import Frame
from transcript.store.transcripts import Transcripts

_SUMMARY_CHARS = 1000


@dataclass(frozen=True, slots=True)
class Summarizer:
    gateway: Gateway
    store: Transcripts
    ledger: LedgerWriter
    cap: TokenCap

    async def summarize(self, pane: str, frame: Frame, io: IoMode) -> str | None:
        system, screen = with_legend(shipped_prompt("summary")), Cleaner().screen(frame)
        draft = turns.keyframe(screen, screen.scrollback, [], self.cap.beside(system))
        request = Request(system, (), draft.text, wire_schema(Summary), frame.at, pane)
        row = self.ledger.new_row(Kind.SUMMARY, frame.at, pane=pane)
        try:
            answer = await self.gateway.ask(request, Summary, row, io)
            self.ledger.record(answer.row)
            summary = one_line(answer.value.summary, _SUMMARY_CHARS)
            self.store.set_summary(pane, summary)
        except (CallError, StoreError):
            return None
        return summary
