"""Summaries: calls of their own, with their own prompt, that are part of no transcript."""

from typing import Any

from transcript.engine.engine import Engine
from transcript.engine.model import Attempts
from transcript.engine.prompt import Prompt
from transcript.errors import StoreError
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
    engine: Engine[Any],
    settings: PaneSettings,
    pane: str,
    frame: Frame,
    own_prompt: str | None,
    schema: object,
) -> str | None:
    """With a caller's schema, the summary is the reply's JSON."""
    replies = ReplySchema(Summary if schema is None else schema)
    verbatim = settings.verbatim and own_prompt is not None  # our own prompt needs our framing
    system = shipped_prompt("summary") if own_prompt is None else own_prompt
    wire = replies.wire if settings.send_schema or schema is None else None
    prompt = Prompt(system if verbatim else with_legend(system), replies.parse, wire)

    cleaner, cap = PaneCleaner(settings.cleaning), engine.cap
    room = cap.room_beside(prompt.text)
    text = context = cleaner.context(frame, verbatim=verbatim) or ""
    if not verbatim:
        screen = cleaner.for_model(frame)
        text = turns.keyframe(
            screen, screen.scrollback, [], room, turns.context_lines(context)
        ).text
    request = Request(prompt.system, (), text, wire, frame.at, pane)
    row = engine.ledger.new_row(Kind.SUMMARY, frame.at, pane=pane)
    try:
        with engine.in_progress:
            if context and not (cap.holds(text, room) or cap.admits(engine.model.count(request))):
                return None  # a context is never cut
            before = engine.store.load(pane)
            response = engine.model.ask(request, prompt.parse, row, Attempts())
            engine.ledger.record(response.row)
            summary = response.text
            if schema is None:
                summary = one_line(response.value.summary, _SUMMARY_CHARS)
            return summary if engine.store.set_summary(before, summary) else None
    except (CallError, StoreError):
        return None
