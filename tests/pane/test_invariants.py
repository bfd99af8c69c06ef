"""The invariants through `pane.classify`, and the promises of pacing."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import rule

from tests.invariants import Invariants
from tests.screens import WORDS
from transcript import Classifier

STOPS = ["Go on? [y/N]", "Press enter to continue", "error: no such file\nme@host:~$"]


class Panes(Invariants):
    paced_setup, last_at = None, 0

    def open(self, provider, prompt):
        self.classifier = Classifier(self.db, self.policy, provider, prompt)
        self.opened.enter_context(self.classifier)
        if self.setup != self.paced_setup:  # a new set-up has its first call at once
            self.paced_setup, self.called_at = self.setup, {"a": [], "b": []}

    def note_or_reset(self, pane, note):
        self.called_at[pane] = []  # the caller's own calls are not paced
        pane = self.classifier.pane(pane)
        pane.note(note) if note else pane.reset()

    def classify(self, pane, frame):
        result = self.classifier.pane(pane).classify(frame)
        if self.now < self.last_at:
            self.called_at = {"a": [], "b": []}
        self.last_at, times = self.now, self.called_at[pane]
        times += [self.now] * bool(self.received)
        in_a_minute = sum(self.now - at < 60 for at in times)
        assert not self.policy.is_paced or in_a_minute <= self.policy.max_calls_a_minute, "bounded"
        return result

    @rule(pane=st.sampled_from("ab"), numbers=st.lists(st.integers(), min_size=10, max_size=30))
    def dialogs_replace_each_other(self, pane, numbers):
        for number in numbers:
            self.show(pane, [f"Delete item {number}? [y/N]"])

    @rule(pane=st.sampled_from("ab"), stop=st.sampled_from(STOPS), word=st.sampled_from(WORDS))
    def a_settled_stop_reaches_the_model(self, pane, stop, word):
        """Also for a caller who sends no more frames than `due_at` asks for."""
        self.faults, lines, began = [], [f"{word} at step {self.calls} of the job", stop], self.now
        result = self.show(pane, lines)
        while result.source != "model" and result.due_at is not None:
            assert result.error or result.due_at - began < 310, "no stop waits for ever"
            result = self.show(pane, lines, after_s=max(1, result.due_at - self.now))
        assert result.source == "model" or stop.partition("\n")[0] in self.answered[pane][-2], (
            "it was sent"
        )


TestPanes = Panes.TestCase
TestPanes.settings = settings(max_examples=15, stateful_step_count=25)
