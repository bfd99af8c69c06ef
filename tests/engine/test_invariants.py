"""The invariants at the engine itself, with no rules and no pacing."""

import json
from types import SimpleNamespace

from hypothesis import settings

from tests.invariants import Invariants
from transcript import CallError
from transcript.engine.engine import Engine
from transcript.engine.prompt import Prompt
from transcript.engine.transcript import Transcript
from transcript.providers.custom import Custom
from transcript.screen.clean import Cleaner
from transcript.store.database import Database


class Transcripts(Invariants):
    def open(self, provider, prompt):
        database = self.opened.enter_context(Database(self.db))
        self.engine = Engine(database, Custom(provider), self.policy, Prompt(prompt, json.loads))
        self.transcripts = {pane: Transcript(self.engine, pane) for pane in "ab"}
        for transcript in self.transcripts.values():
            transcript.resume()
            self.opened.callback(transcript.save)

    def note_or_reset(self, pane, note):
        transcript = self.transcripts[pane]
        transcript.note(" ".join(note.split())) if note else transcript.reset()

    def classify(self, pane, frame):
        transcript = self.transcripts[pane]
        transcript.add(Cleaner(self.policy.cleaning).screen(frame))
        call = transcript.ask(frame.at, "test")
        return SimpleNamespace(
            source="model",
            error=isinstance(call.outcome, CallError),
            raw_reply=call.attempts.reply,
            state=call.plan.state,
            reset_reason=call.plan.reason,
        )


TestTranscripts = Transcripts.TestCase
TestTranscripts.settings = settings(max_examples=40, stateful_step_count=25)
