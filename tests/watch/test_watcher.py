"""When the daemon calls, on a clock of the test's own."""

import pytest

from tests.loopback import Act
from tests.screens import log
from tests.watch.fake_tmux import WatchedFake
from transcript.cli.displays import PlainLines


@pytest.fixture
def daemon(start):
    return WatchedFake(start("paced", "offline"))


def test_a_policy_with_no_pacing_calls_on_each_change_and_on_no_other_poll(start):
    daemon = WatchedFake(start("hybrid", "offline"))
    assert [daemon.poll(log(step // 2).text) for step in range(8)] == [1, 0] * 4


def test_an_endless_log_gets_few_calls_and_yet_every_line_is_sent(server, start):
    daemon = WatchedFake(start(pacing="full"))
    called = [daemon.poll(log(step, lines=20, kept=0).text) for step in range(22)]
    assert sum(called) < 5 and daemon.poll("Overwrite? [y/N]") + daemon.poll() + daemon.poll()
    assert sum(text.count("compiling") for text in server.calls[-1].texts[1:]) >= 22 * 20


def test_a_log_whose_lines_may_end_in_a_colon_is_still_paced(daemon):
    endings = ["", "", "", "\nRequest headers:"]
    assert sum(daemon.poll(log(step).text + endings[step % 4]) for step in range(70)) < 70 / 4


def test_a_dialog_after_a_busy_log_shows_at_the_next_poll(daemon):
    daemon.poll(log(0).text), daemon.poll(log(1).text)
    daemon.poll(f"{log(2).text}\nOverwrite? [y/N]")
    assert daemon.row()["activity"] == "waiting"


def test_a_dialog_that_the_rules_do_not_know_is_classified_once_it_settles(daemon):
    daemon.poll(log(0).text)
    calls = [daemon.poll(f"⠋ {n}s\nspeak, friend") for n in range(5)]
    assert calls == [0, 0, 1, 0, 0]  # the second frame is news, since it shows the motion


def test_a_spinner_does_not_hide_a_frozen_agent(daemon):
    calls = sum(daemon.poll(f"⠋ Working ({n}s)") for n in range(150))
    assert (calls, daemon.row()["stalled"], daemon.row()["cache"]) == (1, False, "warm")
    calls = sum(daemon.poll(f"⠙ Working ({n}s)") for n in range(150, 250))
    assert (calls, daemon.row()["stalled"], daemon.row()["cache"]) == (
        1,
        True,
        "warm",
    )  # its timer is sampled


def test_retries_on_a_still_screen_thin_out(server, start):
    server.script.extend([Act("")] * 99)
    daemon = WatchedFake(start(pacing="full"))
    assert sum(daemon.poll("the same") for _ in range(400)) == 6


@pytest.mark.parametrize("summaries", [True, False])
def test_a_summary_is_made_after_work_but_not_too_often_and_slowly_otherwise(start, summaries):
    daemon = WatchedFake(start(provider="offline", summaries=summaries, pacing="full"))

    def made(text, after_s=0):
        """How many summaries two polls of this text bring."""
        daemon.now += after_s
        daemon.events.clear()
        daemon.poll(text), daemon.poll(text)
        return sum(event["event"] == "summary" for event in daemon.events)

    assert made("me@host:~$") == made("working") == 0
    assert made("working", after_s=1800) == summaries
    assert made("done\nme@host:~$", after_s=120) == summaries
    assert made("working again") == made("done again\nme@host:~$") == 0
    assert made("done again\nme@host:~$", after_s=120) == summaries
    assert made("done again\nme@host:~$", after_s=9999) == 0


def test_only_a_significant_miss_gets_a_notice_and_only_if_asked_for(daemon, capsys):
    daemon.poll("working")
    for threshold, lost in ((None, 0.002), (0.001, 0.0001), (0.001, 0.002)):
        PlainLines(threshold).event(
            daemon.row()
            | {"event": "verdict", "changes": [], "miss": "evicted", "rebilled_usd": lost}
        )
    assert capsys.readouterr().out.count("missed the cache (evicted): $0.0020 re-billed") == 1


def test_lean_makes_no_call_for_a_new_pane_whose_name_is_stored_before_its_first_frame(start):
    daemon = WatchedFake(start("lean", "offline"))
    assert sum(daemon.poll("me@host:~$") for _ in range(4)) == 0
