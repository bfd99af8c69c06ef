"""Every shipped policy, through failures, releases, forgets, exclusions and restarts."""

import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.loopback import Act, error
from tests.loopback import count as tokens
from tests.screens import NOW, WORDS, entries
from transcript import Classifier, Frame, load_policy
from transcript.config import shipped_policies

_MARK = re.compile(r"mark[a-z]{3}")
_IDS = st.sampled_from(["%0", "%1"])
_PRINT = st.tuples(st.sampled_from(["classify", "classify", "read", "summarize"]), _IDS)
_OTHERS = ["note", "release", "forget", "forget elsewhere", "exclude", "restart", "fail", "refuse"]
MOVES = st.lists(
    _PRINT | _PRINT | st.tuples(st.sampled_from(_OTHERS), _IDS), min_size=15, max_size=30
)
_DATABASES = count()


class Terminal:
    """One pane. Each line that it prints has a mark of its own."""

    def __init__(self):
        self.lines, self.sendable, self.hides_next = [], set(), False

    def frame(self, mark, at):
        self.lines.append(f"compiling {mark}")
        self.sendable |= set() if self.hides_next else {mark}
        return Frame("\n".join(self.lines[-8:]), "make", 3, at)


def bill(server, calls):
    """The calls that were answered, and each cache from its making to its expiry."""
    usd = sum(
        0.25 * (call.tokens - call.cached) + 0.025 * call.cached + 1.5 * tokens(call.reply)
        for call in calls
        if call.reply is not None
    )
    for cache in server.caches.values():
        usd += tokens(cache["text"]) * (0.25 + (cache["expires"] - cache["created"]) / 3600)
    return usd / 1e6


@pytest.mark.parametrize("policy", shipped_policies())
@settings(max_examples=6)
@given(moves=MOVES)
def test_a_request_holds_only_its_panes_unfenced_text_and_the_ledger_is_the_bill(
    server, tmp_path, policy, moves
):
    db, loaded = tmp_path / f"{next(_DATABASES)}.db", load_policy(policy, retry_wait_s=0)
    server.calls.clear(), server.script.clear(), server.caches.clear()
    classifier, terminals = Classifier(db, loaded), {"%0": Terminal(), "%1": Terminal()}
    for number, (move, id) in enumerate(moves):
        mark, at, before = f"mark{WORDS[number]}", NOW + 20 * number, len(server.calls)
        server.now, pane, terminal = lambda at=at: at, classifier.pane(id), terminals[id]
        if not server.script:  # the model repeats what it was shown, as a real one does
            said = " ".join(sorted(terminal.sendable))
            server.script.append(Act(f'{{"activity": "running", "events": ["{said}"]}}'))
        own_script = len(server.script) == 1 and server.script[0].status == 200
        match move:
            case "classify" | "read":
                frame = terminal.frame(mark, at)
                pane.classify(frame, force=number % 2 == 0) if move == "classify" else pane.read(
                    frame
                )
                terminal.hides_next = False
            case "summarize":
                pane.summarize(Frame("\n".join(terminal.lines), "make", 3, at))
            case "note":
                pane.note(f"Mind {mark}.")
                terminal.sendable.add(mark)
            case "release":
                classifier.release(id)
                terminals[id] = Terminal()
            case "forget":
                classifier.forget(id)
                terminal.sendable.clear()
            case "forget elsewhere":
                with Classifier(db, provider="rules") as other:
                    other.forget(id)
                classifier.drop_forgotten()
                terminal.sendable.clear()
            case "exclude":
                pane.exclude()
                terminal.lines.append(f"private {mark}")
                terminal.hides_next = True
            case "restart":
                classifier.close()
                classifier = Classifier(db, loaded)
        if own_script:
            server.script.clear()
        if move in ("fail", "refuse"):
            server.script.extend(
                [error(503, "Busy.") if move == "fail" else Act(stop="refused")] * 2
            )
        for call in server.calls[before:]:
            assert set(_MARK.findall("\n".join(call.texts[1:]))) <= terminal.sendable
    classifier.close()
    ledger = entries(db)
    assert sum(row.kind in ("verdict", "summary") for row in ledger) == len(server.calls)
    assert sum(row.cost_usd for row in ledger) == pytest.approx(bill(server, server.calls))
