import re
from functools import partial

import pytest

from tests.screens import rows
from transcript.cli.demo import picture
from transcript.lab import demo
from transcript.lab.recordings import Recordings


@pytest.fixture(scope="module")
def story():
    return demo.story()


def test_the_story_grows_to_the_cap_compacts_without_a_miss_and_goes_cold(story):
    openings = [(epoch[0].state, epoch[0].reset_reason, epoch[0].miss) for epoch in story.epochs]
    assert openings == [
        ("cold", "first_call", None),
        ("compacting", "cap", None),
        ("cold", "idle", None),
    ]
    for epoch in story.epochs:
        sizes = [call.usage.input_tokens for call in epoch]
        assert sizes == sorted(set(sizes)) and {call.state for call in epoch[1:]} == {"warm"}
    assert 18_000 < story.to_the_cap[-1].usage.input_tokens <= story.cap_tokens == 20_000


def test_each_bar_is_a_real_call_drawn_to_scale(story):
    epochs, drawn = iter(story.epochs), picture(story).plain
    bars = re.findall(r"(?m)^ *(\d+)  (░*)(█+) *│ +([\d,]+) +([\d,]+)  (\w+)", drawn)
    assert len(bars) == len(drawn.splitlines()) - 2 > 10
    for turn, cached_bar, fresh_bar, cached, fresh, state in bars:
        if turn == "1":
            epoch = next(epochs)
        call = epoch[int(turn) - 1]
        sizes = call.usage.cached_tokens, call.usage.input_tokens - call.usage.cached_tokens
        assert (cached, fresh, state) == (f"{sizes[0]:,}", f"{sizes[1]:,}", call.state)
        assert (500 * len(cached_bar), 500 * len(fresh_bar)) == pytest.approx(sizes, abs=500)


@pytest.fixture
def few_ticks(monkeypatch):
    monkeypatch.setattr("transcript.cli.demo.Recordings", partial(Recordings, limit=12))


def test_the_demo_fits_two_screens_and_never_spends_though_there_is_a_key(
    story, cli, server, few_ticks
):
    ran = cli("demo")
    assert ran.code == 0 and "simulated" in ran.out and not server.calls
    assert picture(story).plain in ran.out
    lines = ran.out.splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 80
    shares = {name: float(n) for name, n in re.findall(r"(?m)^(\w+) .* ([\d.]+)%$", ran.out)}
    assert list(shares) == ["stateless", "explicit", "transcript", "hybrid", "paced"]
    assert shares["paced"] < shares["hybrid"] < shares["explicit"] < shares["stateless"] == 100


def test_with_an_option_the_demo_replays_every_recording(cli, db, server, few_ticks):
    replayed = cli("demo", "--db", db, "--json").json
    assert len(replayed["panes"]) == 12 and replayed["held_frames"] > 0 and not server.calls
    assert rows(db, "SELECT count(*) FROM turns") == [(replayed["calls"],)]


def test_a_policy_or_provider_that_does_not_exist_is_refused(cli):
    for option in ("--policy", "--provider"):
        ran = cli("demo", option, "nope")
        assert ran.code == 1 and "nope" in ran.err and not ran.out
