"""A pane in memory, from its first use until it is released or forgotten: the path of a frame."""

import threading
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from transcript.change import Change
from transcript.engine.epoch import FrameSize
from transcript.engine.transcript import Call, Transcript
from transcript.errors import StoreError
from transcript.log import log
from transcript.pane import news, storage
from transcript.pane.fence import Fence, lines_of
from transcript.pane.result import Called, Result, result_of
from transcript.pane.shared import Shared
from transcript.pane.state import PaneState
from transcript.pane.step import Answered, Failed, Input, Seen, compare, step
from transcript.providers.request import CallError, Failure, Usage
from transcript.rules.reader import Reading, read
from transcript.screen.clean import PaneCleaner
from transcript.screen.difference import Difference
from transcript.screen.frame import Frame, Screen
from transcript.store.ledger_row import LedgerRow

CHANGES_KEPT = 200  # while nobody takes them, or the log cannot be written


class OpenPane:
    def __init__(self, id: str, shared: Shared, changes: deque[Change]) -> None:
        """It resumes from the store. Each change that it makes is added to `changes`."""
        engine, self.state = shared.engine, PaneState()
        cleaning = shared.settings.cleaning
        self.transcript, self.fence = Transcript(engine, id), Fence(engine.database, id, cleaning)
        # If this fails, the first call reads the store again. It reports the error, or finds that
        # the pane must be opened anew: an id with a fence has been forgotten or excluded before.
        with suppress(StoreError):
            key = engine.store.key(id)
            self.transcript, resumed = Transcript(engine, key), Transcript(engine, key)
            state = storage.resume(engine, resumed)
            self.fence = Fence(engine.database, key, cleaning).load()
            self.transcript, self.state = resumed, state
        self._before_frame = self.transcript.unsent
        self._shared, self._engine, self._settings = shared, shared.engine, shared.settings
        self._cleaner = PaneCleaner(cleaning)
        self._agents = shared.settings.known_agents
        self._lock = threading.RLock()  # for stepping and storing; it is not held during a call
        self._unlogged, self._unreported = deque[Change](maxlen=CHANGES_KEPT), list[Change]()
        self._changes = changes

    def read(self, frame: Frame, *, awaits_call: bool) -> None:
        settings, cleaner, transcript = self._settings, self._cleaner, self.transcript
        self._shared.prune_if_due(frame.at)
        with self._lock:
            reading = read(cleaner.for_rules(frame), frame.at, self.state.reading, self._agents)
            screen = cleaner.for_model(frame, reading.screen)
            context = cleaner.context(frame, verbatim=settings.verbatim)
            is_withheld = self.fence.takes_next_frame
            if self.fence:
                reading, screen, context = self.fence.around(reading, screen, context)
            if self.state.screen_hash and not self.state.has_frame:
                self.state = storage.with_screen(self.state, screen)
            differs, ticks = compare(self.state, reading, screen, settings)
            # Under pacing a table is only sampled, so its rows in between are not kept.
            is_new = differs >= (Difference.WORDS if settings.is_paced else Difference.ROWS)
            keep_lines = settings.has_model and (is_new or not self.state.has_frame)
            self._before_frame = transcript.unsent
            whole_rows = _dialog_rows(reading, screen)
            transcript.add(screen, context, whole_rows=whole_rows, keep_lines=keep_lines)
            nearly_full = is_new and settings.is_paced and transcript.is_nearly_full
            self.step(Seen(reading, screen, differs, ticks, is_withheld, nearly_full, awaits_call))
            if settings.has_model and not self.state.due_now:
                self._count_uncalled()
            # A restart finds the other unsent lines in the pane itself, and a call takes them all.
            will_call = awaits_call and self.state.due_now
            has_lost_lines = is_new and not will_call and bool(transcript.unsent.vanished_lines)
            if has_lost_lines or self._unlogged:
                self._save(with_state=is_new)

    def call(self) -> Called | None:
        """Make the call that is due, if one is. Only one thread at a time may do so."""
        with self._lock:
            about, unsent = self.state, self.transcript.unsent
        if not (reason := about.due_now):
            return None
        self._shared.wait_for_pruning()
        with self._engine.in_progress:
            try:
                call = self.transcript.ask(about.at, reason, unsent, partial(self._annotate, about))
            except Exception:  # from the caller's own `activity_of`
                self.step(Failed(about, CallError(Failure.INVALID, "activity_of raised an error")))
                raise
            outcome = self._outcome(about, call)
            with self._lock:
                frames_came = self.state is not about
                self.step(outcome)
                after = step(about, outcome, self._settings)[0] if frames_came else self.state
                self._save()
                if isinstance(outcome, Answered) and not frames_came:
                    self._before_frame = self.transcript.unsent  # which frees the older screen
        said = outcome.answer.value if isinstance(outcome, Answered) else None
        events = news.new_events(about, said, self._settings.events_field)
        return Called(call, after, tuple(events.values()))

    def step(self, input: Input) -> None:
        with self._lock:
            self.state, changes = step(self.state, input, self._settings)
            self._unlogged += changes
            self._unreported += changes

    def result(self, called: Called | None = None, *, as_of_call: bool = False) -> Result[Any, Any]:
        """For the latest frame, unless `as_of_call` asks for the one that the call was about."""
        state = called.state if called and as_of_call else self.state
        if self.transcript.is_forgotten:  # only the rules' reading of the live screen is left
            state = PaneState(reading=state.reading, outage=state.outage)
        result = result_of(state, called, self._shared.schema, self._engine)
        is_stale = result.source == "model" and self.state.moved_on
        return replace(result, stale=True) if is_stale else result

    def lines(self, *, with_last_frame: bool = True) -> list[str]:
        """All that it holds of the pane's text."""
        unsent = self.transcript.unsent if with_last_frame else self._before_frame
        context = (unsent.context or "").split("\n") if self._settings.verbatim else ()
        return [*unsent.lines, *lines_of(unsent.screen), *context]

    def close(self) -> None:
        """Store what no call has carried yet."""
        with self._lock, suppress(StoreError):
            if self.state.since_call.difference or self.state.outage or self._unlogged:
                self._write()

    def _save(self, *, with_state: bool = True) -> None:
        """Log the changes, and then report them. If the store is down, it catches up later."""
        outage = self.state.outage
        if not (outage and outage.failure is Failure.STORE):
            with suppress(StoreError):
                self._write(with_state=with_state)
        if not self.transcript.is_forgotten:
            self._changes += self._unreported
        self._unreported.clear()

    def _write(self, *, with_state: bool = True) -> None:
        changes = list(self._unlogged)
        if not storage.save(self._engine, self.transcript, self.state, changes, with_state):
            self.transcript.is_forgotten = True
        self._unlogged.clear()

    def _annotate(self, about: PaneState, row: LedgerRow, verdict: Any) -> LedgerRow:
        """An answer's ledger row, with how the model did and what pacing has saved."""
        activity = self._shared.schema.activity(verdict)
        row = self._shared.record.with_exam(row, about.reading, activity)
        # Pacing can make a call on a frame that would have got none without it.
        extra = self._settings.is_paced and about.difference < Difference.ROWS
        return self._engine.ledger.with_uncalled_frames(row, extra_call=extra)

    def _outcome(self, about: PaneState, call: Call[Any]) -> Answered | Failed:
        shared, outcome = self._shared, call.outcome
        if isinstance(outcome, CallError):
            is_wanted = outcome.failure is Failure.CANCELLED or self.transcript.is_forgotten
            if outcome.failure is not shared.last_failure and not is_wanted:
                log.warning("verdicts fall back to the rules", why=_in_our_words(outcome))
            shared.last_failure = outcome.failure
            return Failed(about, outcome)
        shared.last_failure, activity = None, shared.schema.activity(outcome.value)
        wins = shared.record.wins(about.reading, activity)
        shared.record.add(call.attempts.rows[-1])
        return Answered(about, outcome, activity, wins, bool(self.transcript.unsent.vanished_lines))

    def _count_uncalled(self) -> None:
        """Note a frame that got no call, with what a stateless call on it would have taken."""
        state, not_sent = self.state, None
        if state.difference >= Difference.ROWS:
            answer, frames = state.answer, sum(FrameSize.of(state.screen))
            prefix = answer.prefix_tokens if answer else self._engine.cap.prefix_estimate
            sent = prefix + self._settings.whole_frames * frames
            not_sent = Usage(sent, output_tokens=answer.reply_tokens if answer else 0)
        self._engine.ledger.count_uncalled(self.transcript.pane, state.at, not_sent)


def _dialog_rows(reading: Reading, screen: Screen) -> int:
    """The last rows of the model's screen that may hold a dialog."""
    if not reading.dialog:
        return 0
    return reading.dialog.rows if screen is reading.screen else len(screen.lines)


def _in_our_words(error: CallError) -> str:
    """A provider's message may quote the screen, so it is not logged."""
    too_large = error.failure is Failure.OVERFLOW and not error.sent
    ours = too_large or error.failure in (Failure.STORE, Failure.BUDGET)
    return ": ".join(filter(None, [str(error) if ours else error.failure, error.fix]))
