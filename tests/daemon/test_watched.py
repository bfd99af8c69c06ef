"""When the daemon calls, on a clock of the test's own; and how a board is drawn."""

import pytest

from tests.loopback import Act
from tests.screens import NOW, log
from transcript.cli import view
from transcript.cli.displays import Lines
from transcript.daemon.poller import Capture
from transcript.daemon.tmux import PaneInfo
from transcript.daemon.watched import Watched

INFO = PaneInfo("%1", "/s", "1.2", "work", "work:0.0", "make", 80, 24, False, 0, 0, False, 0)
POLL_S = 1.5


class Rig:
    def __init__(self, classifier):
        self.classifier, self.now = classifier, NOW
        self.watched = Watched(classifier.pane("a"), Capture(INFO, "", NOW), classifier.policy)

    def poll(self, text):
        """Whether a call was made."""
        self.now += POLL_S
        self.watched.update(Capture(INFO, text, self.now))
        if not (self.watched.needs_a_look(self.now) and self.watched.take(self.now)):
            return False
        result = self.watched.pane.classify(self.watched.frame(self.now))
        self.watched.classified(result, self.now)
        return result.source != "unchanged"

    def row(self):
        return self.watched.row(self.now, self.classifier.idle_s)


@pytest.fixture
def rig(start):
    return Rig(start(provider="offline"))


def test_an_endless_log_is_throttled_and_yet_every_line_is_sent(server, start):
    rig = Rig(start())
    called = [rig.poll(log(step, lines=20, kept=0).text) for step in range(22)]
    assert [step for step, call in enumerate(called) if call] == [0, 7, 14, 21]
    assert sum(text.count("compiling") for text in server.calls[-1].texts[1:]) >= 22 * 20


def test_a_slow_log_is_throttled_too_but_not_a_question_that_follows_it(rig):
    called = [rig.poll(log(step // 2).text) for step in range(80)]
    assert sum(called[10:]) == 10
    while not rig.poll(log(99).text):
        pass
    assert [rig.poll("Which way?\n north\n south") for _ in range(2)] == [False, True]


def test_a_log_whose_lines_may_end_in_a_colon_is_still_throttled(rig):
    endings = ["", "", "", "\nRequest headers:"]
    assert sum(rig.poll(log(step).text + endings[step % 4]) for step in range(70)) < 70 / 4


def test_a_dialog_after_a_busy_log_shows_at_the_next_poll(rig):
    rig.poll(log(0).text), rig.poll(log(1).text)
    assert rig.poll(f"{log(2).text}\nOverwrite? [y/N]") and rig.row()["activity"] == "waiting"


def test_a_dialog_that_the_rules_do_not_know_is_classified_once_it_settles(rig):
    rig.poll(log(0).text)
    assert [rig.poll(f"⠋ {n}s\nspeak, friend") for n in range(3)] == [False, True, False]


def test_a_spinner_does_not_hide_a_frozen_agent(rig):
    calls = sum(rig.poll(f"⠋ Working ({n}s)") for n in range(150))
    assert (calls, rig.row()["stalled"], rig.row()["cache"]) == (1, False, "warm")
    calls = sum(rig.poll(f"⠙ Working ({n}s)") for n in range(150, 250))
    assert (calls, rig.row()["stalled"], rig.row()["cache"]) == (0, True, "cold")


def test_retries_on_a_still_screen_thin_out(server, start):
    server.script.extend([Act("")] * 99)
    rig = Rig(start())
    assert sum(rig.poll("the same") for _ in range(400)) == 6


@pytest.mark.parametrize("summaries", [True, False])
def test_a_summary_is_due_after_work_but_not_too_often_and_slowly_otherwise(start, summaries):
    rig = Rig(start(provider="offline", summaries=summaries))

    def due(after_s=0):
        return rig.watched.needs_a_summary(rig.now + after_s)

    rig.poll("me@host:~$")
    rig.poll("working")
    assert (due(), due(1800)) == (False, summaries)
    rig.poll("done\nme@host:~$")
    assert due() == summaries
    rig.watched.summarizing(rig.now)
    assert not due(9999)
    rig.poll("working again"), rig.poll("done again\nme@host:~$")
    assert (due(), due(120)) == (False, summaries)


def test_a_full_view_keeps_the_panes_that_need_their_owner_and_its_size(rig):
    rig.poll("working")
    running = rig.row() | {"summary": "A summary.", "headline": "請求書" * 40 + "\x1b[2J"}
    rig.poll("Overwrite it? [y/N]")
    board = {"panes": [*[running] * 40, rig.row()], "cap_tokens": 20_000, "problem": None}
    board |= {"stats": rig.classifier.stats(), "unclassified": 0}
    lines = view.screen(board, 80, 24).split()
    assert len(lines) == 24 and max(line.cell_len for line in lines) == 80
    assert "waiting" in lines[1].plain and lines[20].plain == "and 22 more"
    assert "\x1b" not in "".join(line.plain for line in lines)


def test_only_a_significant_miss_gets_a_notice_and_only_if_asked_for(rig, capsys):
    rig.poll("working")
    for threshold, lost in ((None, 0.002), (0.001, 0.0001), (0.001, 0.002)):
        Lines(threshold).event(
            rig.row() | {"event": "verdict", "miss": "evicted", "rebilled_usd": lost}
        )
    assert capsys.readouterr().out.count("missed the cache (evicted): $0.0020 re-billed") == 1
