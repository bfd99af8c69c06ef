"""Storing a pane's state and its changes, and taking the pane up again after a restart."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from transcript.change import Change
from transcript.engine.history import Checkpoint, NewTurn, Transcript
from transcript.engine.prompt import Prompt
from transcript.pane.state import Answer, PaneState, Reported, TurnSize, from_stored, to_stored
from transcript.policy import Policy
from transcript.providers.request import CallError
from transcript.screen import tokens
from transcript.screen.clean import one_line
from transcript.store import retention, timeline
from transcript.store.database import Database
from transcript.store.ledger_row import LedgerRow
from transcript.store.transcripts import Transcripts, append_turn, touch

_NOTE_CHARS = 1000


@dataclass(frozen=True, slots=True)
class PaneStore:
    database: Database
    transcripts: Transcripts
    prompt: Prompt
    policy: Policy

    def load(self, pane: str) -> PaneState:
        stored = self.transcripts.load(pane)
        checkpoint, state = stored.checkpoint, PaneState()
        with suppress(ValueError):  # a damaged state costs one call, and the transcript is whole
            state = from_stored(checkpoint.pane)
        requested = (stored.closed and bool(stored.turns)) or stored.notes != checkpoint.notes
        return replace(
            state,
            screen=checkpoint.screen,
            sent=checkpoint.screen,
            calls=replace(state.calls, requested=int(requested)),
            answer=self._last_answer(stored, state.answer or Answer()),
            reported=self._reported(pane, state),
            times_forgotten=stored.times_forgotten,
        )

    def _last_answer(self, stored: Transcript, answer: Answer) -> Answer | None:
        """None if it was given to another model, prompt or schema."""
        if stored.prefix == self.prompt.prefix:
            checkpoint, reply = stored.checkpoint, stored.turns[-1].reply
            size = TurnSize(
                checkpoint.input_tokens, checkpoint.prefix_tokens, tokens.estimate(reply)
            )
            with suppress(CallError):
                verdict = self.prompt.schema.parse(reply)
                return replace(answer, at=checkpoint.at, verdict=verdict, size=size)
        return None

    def _reported(self, pane: str, state: PaneState) -> Reported:
        if not (entries := timeline.last_verdicts(self.database, pane)):
            return Reported()
        last, worked_s = entries[-1], 0.0
        if last.activity == "running":
            until = max(state.at, timeline.last_known_at(self.database, pane))
            worked_s = max(0.0, until - (timeline.start_of_state(entries) or entries[0].at))
        return Reported(
            activity=last.activity or "",
            subject=last.question_id,
            headline=last.headline,
            worked_s=worked_s,
            events=tuple((event, entry.at) for entry in entries for event in entry.events),
        )

    def append(
        self,
        old: Transcript,
        turn: NewTurn,
        checkpoint: Checkpoint,
        row: LedgerRow,
        state: PaneState,
        changes: Sequence[Change],
    ) -> bool:
        """False, with nothing stored, if the pane was extended or forgotten since `old`."""
        # A pane that was released during its call has stored its state already.
        kept = (
            to_stored(state) if state.has_frame else self.transcripts.load(old.pane).checkpoint.pane
        )
        checkpoint = checkpoint.model_copy(update={"pane": kept})
        with self.database.writing() as connection:
            if appended := append_turn(connection, old, turn, checkpoint, row):
                timeline.add(connection, old.pane, changes)
        return appended

    def write(
        self, pane: str, state: PaneState, changes: Sequence[Change], *, with_state: bool
    ) -> int:
        """Returns how often the pane has been forgotten. An older state stores nothing."""
        if with_state:
            stored = self.transcripts.load(pane)
            if stored.times_forgotten != state.times_forgotten:
                return stored.times_forgotten
            checkpoint = stored.checkpoint.model_copy(update={"pane": to_stored(state)})
            self.transcripts.save_checkpoint(stored, checkpoint)
        if changes:
            with self.database.writing() as connection:
                no_news = all(change.kind == "resumed" for change in changes)
                is_kept = no_news or touch(connection, pane, state.at, state.times_forgotten)
                if is_kept:
                    timeline.add(connection, pane, changes)
            if not is_kept:
                return retention.times_forgotten(self.database, [pane])[pane]
        return state.times_forgotten

    def add_note(self, pane: str, instruction: str) -> None:
        if self.policy.verbatim:
            raise ValueError("a verbatim call cannot carry a note; put it in the frame's context")
        text = one_line(self.policy.cleaning.without_own_secrets(instruction), _NOTE_CHARS)
        if not text or len(instruction) > _NOTE_CHARS:
            raise ValueError(f"a note must have between 1 and {_NOTE_CHARS} characters")
        self.transcripts.add_note(pane, text, self.policy.max_notes)
