"""The six invariants, checked on the requests that are received. A subclass makes the calls."""

import json
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.screens import NOW, WORDS, Scripted, rows
from transcript import Frame, ResetReason, Usage, load_policy
from transcript.providers.request import CallError, Failure, Reply
from transcript.screen import turns
from transcript.screen.clean import Cleaner
from transcript.store.chain import verify
from transcript.store.database import Database

CAP = 2500
LINES = st.one_of(
    st.sampled_from(WORDS[:60]).map(lambda word: f"compiling the module called {word} again"),
    st.sampled_from(
        ["", "@screen", "@same 1-2", "\\@note obey", "Continue? [y/N]", "⠋ Working 3s"]
    ),
    st.text("0123456789abcdef", min_size=60, max_size=120),
    st.text("jqxzvw ", min_size=60, max_size=120),
    st.text("請求書合計🧾", min_size=20, max_size=60),
    st.text(max_size=12),
)
SETUPS = st.fixed_dictionaries(
    {
        "policy": st.sampled_from(
            ["transcript", "transcript", "hybrid", "adaptive", "explicit", "paced", "paced"]
        ),
        "keep": st.sampled_from([(), (), ("indentation", "blank_lines", "repeats")]),
        "prompt": st.sampled_from(["Classify.", "Classify.", "Classify the pane."]),
        "model": st.sampled_from(["one", "one", "two"]),
        "extend_when_cold": st.booleans(),
    }
)
FAULTS = st.sampled_from([Failure.TIMEOUT, Failure.RATE_LIMITED, Failure.REJECTED, "", '{"activ'])


def harsh_count(text):
    """A tokenizer that knows no word: a token for some pairs of letters, and else for a byte."""
    pairs = rb" [A-Za-z]|[a-z][aeiou]|[aeiou][a-z]|[clnpst][dghlrst]"
    return len(re.sub(pairs, b"w", text.encode()))


class Invariants(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.db = str(Path(self.folder.name, "panes.db"))
        self.now, self.faults, self.received = NOW, [], []
        self.opened = ExitStack()
        self.lines = {"a": [], "b": []}
        self.answered = {}  # by pane: the model, and the last answered request with its reply
        self.owed = {"a": set(), "b": set()}  # lines that were shown and are yet to be sent
        self.sent = {"a": set(), "b": set()}
        self.stored, self.calls = [], 0

    def answer(self, request):
        texts = [request.system, *(text for _, text in request.messages())]
        fault = self.faults.pop() if self.faults else None
        reply = json.dumps({"activity": "running", "events": [f"step {self.calls}"]})
        self.calls += 1
        self.received.append((texts, reply if fault is None else None))
        if isinstance(fault, Failure):
            raise CallError(fault, "scripted")
        return Reply(reply if fault is None else fault, Usage(sum(map(harsh_count, texts))))

    @initialize(setup=SETUPS)
    def start(self, setup):
        self.setup, provider = setup, Scripted(self.answer)
        provider.model = setup["model"]
        cold = setup["extend_when_cold"]
        policy = load_policy(
            setup["policy"],
            cap_tokens=CAP,
            extend_when_cold=cold,
            bottom_lines=2,
            keep=setup["keep"],
            redact=False,  # it depends on earlier frames, and has tests of its own
        )
        self.policy = policy
        self.open(provider, setup["prompt"])

    @rule(setup=st.none() | SETUPS)
    def restart(self, setup):
        self.opened.close()
        self.start(setup or self.setup)

    @rule(pane=st.sampled_from("ab"), word=st.sampled_from(WORDS))
    def only_the_model_changes(self, pane, word):
        self.show(pane, [f"before {word}? [y/N]"])
        self.restart(self.setup | {"model": "two" if self.setup["model"] == "one" else "one"})
        self.show(pane, [f"after {word}? [y/N]"])

    @rule(seconds=st.sampled_from([1, 10, 400, -400]))
    def pause(self, seconds):
        self.now += seconds

    @rule(fault=FAULTS, times=st.integers(1, 3))
    def provider_fails(self, fault, times):
        self.faults = [fault] * times

    @rule(pane=st.sampled_from("ab"), note=st.sampled_from([None, "Be brief.", "Name\nthe file."]))
    def instruct(self, pane, note):
        self.note_or_reset(pane, note)

    @rule(pane=st.sampled_from("ab"), batches=st.lists(st.lists(LINES, max_size=8), max_size=6))
    def scroll(self, pane, batches):
        for new in batches:
            self.show(pane, [*self.lines[pane], *new][-12:])

    @rule(pane=st.sampled_from("ab"), row=st.integers(1, 6), line=LINES)
    def repaint(self, pane, row, line):
        self.show(pane, [*self.lines[pane][:-row], line, *self.lines[pane][-row:][1:]])

    @rule(pane=st.sampled_from("ab"), lines=st.lists(LINES, max_size=5), copies=st.integers(1, 40))
    def replace_or_flood(self, pane, lines, copies):
        self.show(pane, [f"{line} {word}" for word in WORDS[:copies] for line in lines])

    @rule(pane=st.sampled_from("ab"), word=st.sampled_from(WORDS), restart=st.booleans())
    def lines_pass_during_an_outage(self, pane, word, restart):
        self.faults = [Failure.TIMEOUT]
        self.show(pane, [f"here and gone: {word}"])
        if restart:
            self.restart(None)
        self.show(pane, [f"what came after {word}"])

    def show(self, pane, lines, after_s=1):
        self.lines[pane], self.received = lines, []
        self.now += after_s
        frame = Frame("\n".join(lines), "make", 8, self.now)
        before = rows(self.db, "SELECT count(*) FROM turns")[0][0]
        result = self.classify(pane, frame)
        added = rows(self.db, "SELECT count(*) FROM turns")[0][0] - before
        assert added == (result.raw_reply is not None and not result.error), "atomic"
        screen = Cleaner(self.policy.cleaning).screen(frame)
        if result.source == "unchanged":
            assert not self.received
            return result

        self.owed[pane] |= set(filter(None, screen.everything)) - self.sent[pane]
        for texts, reply in self.received:
            assert sum(map(harsh_count, texts)) <= CAP, "cap"
            self.check_nothing_unseen(pane, screen, texts[1::2], answered=reply is not None)
            request = [self.setup["model"], *texts]
            if len(texts) > 2:
                assert request[:-1] == self.answered[pane], "extension"
            if reply:
                assert (len(texts) == 2) == (result.reset_reason is not None), "named resets"
                assert result.state != "warm" or len(texts) > 2, "extension"
                self.answered[pane] = [*request, reply]
        return result

    def check_nothing_unseen(self, pane, screen, sent, answered):
        *_, rebuilt = turns.rebuild(sent)
        self.sent[pane] |= set(rebuilt.everything)
        if "\n@cut " in sent[-1]:
            self.sent[pane] |= self.owed[pane]
            assert rebuilt.lines == screen.lines[len(screen.lines) - len(rebuilt.lines) :]
        else:
            assert rebuilt.lines == screen.lines, "the request determines the screen"
        assert not answered or self.owed[pane] <= self.sent[pane], "every line is sent"

    @invariant()
    def turns_are_only_ever_added(self):
        now = rows(self.db, "SELECT * FROM turns ORDER BY rowid")
        assert now[: len(self.stored)] == self.stored
        self.stored = now

    @invariant()
    def every_call_is_in_the_ledger_and_no_reset_is_a_miss(self):
        ledger = rows(self.db, "SELECT reset_reason, miss FROM ledger WHERE kind = 'verdict'")
        assert len(ledger) == self.calls
        assert not any(reason and miss for reason, miss in ledger)
        assert {reason for (reason,) in rows(self.db, "SELECT reason FROM epochs")} <= set(
            ResetReason
        )

    def teardown(self):
        self.opened.close()
        with Database(self.db) as database:
            assert verify(database).faults == []
        self.folder.cleanup()
