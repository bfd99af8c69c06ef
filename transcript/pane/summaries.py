"""Summaries: calls of their own, with their own prompt, that are part of no transcript."""

from typing import Any

from transcript.engine.engine import Engine
from transcript.engine.model import Attempts
from transcript.engine.prompt import Prompt
from transcript.errors import StoreError
from transcript.pane.open_pane import OpenPane
from transcript.pane.schema import ReplySchema
from transcript.pane.settings import PaneSettings
from transcript.prompt_files import shipped_prompt, with_legend
from transcript.providers.request import CallError, Request
from transcript.screen import turns
from transcript.screen.clean import PaneCleaner, one_line
from transcript.screen.frame import Frame
from transcript.store.ledger_row import Kind
from transcript.verdict import Summary

_SUMMARY_CHARS = 1000


def summarize(
    engine: Engine[Any], settings: PaneSettings, pane: OpenPane, frame: Frame
) -> str | None:
    if not settings.has_model:
        return None
    replies, key = ReplySchema(Summary), pane.transcript.pane
    prompt = Prompt(with_legend(shipped_prompt("summary")), replies.parse, replies.wire)
    cleaner, cap = PaneCleaner(settings.cleaning), engine.cap
    room = cap.room_beside(prompt.text)
    screen, context = cleaner.for_model(frame), cleaner.context(frame, verbatim=False)
    if pane.fence:
        screen, context = pane.fence.around_deep(screen, context)
    text = turns.keyframe(screen, screen.scrollback, [], room, turns.context_lines(context)).text
    request = Request(prompt.system, (), text, prompt.schema, frame.at, key)
    row = engine.ledger.new_row(Kind.SUMMARY, frame.at, pane=key)
    try:
        with engine.in_progress:
            before = pane.transcript.load()  # it raises if the fence may be out of date
            if context and not (cap.holds(text, room) or cap.admits(engine.model.count(request))):
                return None  # a context is never cut
            response = engine.model.ask(request, prompt.parse, row, Attempts(pane.transcript.load))
            engine.ledger.record(response.row)
            summary = one_line(response.value.summary, _SUMMARY_CHARS)
            return summary if engine.store.set_summary(before, summary, frame.at) else None
    except (CallError, StoreError):
        return None
