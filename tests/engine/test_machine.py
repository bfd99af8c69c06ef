import json
import re
from dataclasses import replace
from inspect import getsource

import pytest

from tests.screens import NOW, log
from transcript import load_policy
from transcript.engine.epoch import Checkpoint, Epoch
from transcript.engine.limits import Limits
from transcript.engine.machine import (
    PREFIX_REASONS,
    TABLE,
    Facts,
    ResetReason,
    State,
    decide,
    state_at,
)
from transcript.providers.request import Turn
from transcript.store.chain import Prefix
from transcript.store.transcripts import Transcripts

PREFIX = Prefix("provider", "model", "prompt", "schema", "settings")

# Each cause, the strongest first, with the state and the reason that it leads to.
CAUSES = [
    ("new", "cold", "first_call"),
    ("provider", "cold", "provider_changed"),
    ("model", "cold", "model_changed"),
    ("prompt_hash", "cold", "prompt_changed"),
    ("schema_hash", "cold", "schema_changed"),
    ("settings_hash", "cold", "settings_changed"),
    ("no history", "cold", "stateless"),
    ("reset", "compacting", "manual"),
    ("failing", "compacting", "failures"),
    ("repeating", "compacting", "repetition"),
    ("full", "compacting", "cap"),
    ("costly", "compacting", "cost"),
]


def facts(*causes, **keys):
    return Facts(
        limits=load_policy(history="no history" not in causes, **keys),
        epoch=Epoch(
            closed="reset" in causes,
            prefix=PREFIX._replace(**{name: "old" for name in Prefix._fields if name in causes}),
            turns=[] if "new" in causes else [Turn("screen", "reply")],
            checkpoint=Checkpoint(
                failures=3 * ("failing" in causes), repeats=3 * ("repeating" in causes)
            ),
        ),
        prefix=PREFIX,
        fits_cap="full" not in causes,
        too_costly="costly" in causes,
    )


def decided(state, facts):
    return decide(State(state), facts)


@pytest.mark.parametrize("state", ["warm", "cold"])
@pytest.mark.parametrize("place", range(len(CAUSES)), ids=[cause for cause, *_ in CAUSES])
def test_a_cause_wins_alone_and_over_every_weaker_one(state, place):
    causes, outcome = [cause for cause, *_ in CAUSES[place:]], CAUSES[place][1:]
    assert decided(state, facts(causes[0], extend_when_cold=True)) == outcome
    assert decided(state, facts(*causes, extend_when_cold=True)) == outcome


def test_with_no_cause_a_call_extends_unless_the_pane_is_cold():
    assert decided("warm", facts()) == ("warm", None)
    assert decided("cold", facts()) == ("cold", "idle")
    assert decided("cold", facts(extend_when_cold=True)) == ("cold", None)


def test_going_cold_comes_after_harm_and_before_size_and_cost():
    assert decided("cold", facts("repeating")) == ("compacting", "repetition")
    assert decided("cold", facts("full", "costly")) == ("cold", "idle")


def test_every_reason_has_exactly_one_row():
    named = [row.reason for row in TABLE if isinstance(row.reason, ResetReason)]
    assert sorted([*named, *PREFIX_REASONS]) == sorted(ResetReason)


@pytest.mark.parametrize(
    ("answered_at", "state"), [(None, "cold"), (699, "cold"), (700, "warm"), (1301, "cold")]
)
def test_between_calls_the_clock_alone_gives_the_state(answered_at, state):
    assert state_at(1000, answered_at, 300) == state


def test_a_result_and_show_agree_that_an_idle_pane_is_cold(start, cli, db):
    pane = start(provider="offline", idle_s=3600).pane("a")
    pane.classify("text")
    assert cli("show", "a", "--db", db, "--json").json["state"] == "warm"
    pane.classify(log(0, at=1e9))
    assert cli("show", "a", "--db", db, "--json").json["state"] == "cold"
    assert [pane.classify(log(0, at=1e9 + s)).state for s in (3600, 3601)] == ["warm", "cold"]
    assert [pane.state_at(1e9 + s) for s in (3600, 3601)] == ["warm", "cold"]


def test_the_suite_notices_a_warm_request_that_does_not_extend(
    start, monkeypatch, warm_requests_extend
):
    pane, load = start(provider="offline").pane("a"), Transcripts.load
    pane.classify(log(0, at=NOW))
    altered = [Turn("@keyframe\n@screen", "{}")]
    monkeypatch.setattr(Transcripts, "load", lambda *words: replace(load(*words), turns=altered))
    pane.classify(log(1))
    assert warm_requests_extend.broken.pop() == "a"


def test_the_defaults_that_limits_py_quotes_are_those_of_the_default_policy():
    quoted = re.findall(r"^    (\w+): .*  # ([\d,.]+|true|false)$", getsource(Limits), re.MULTILINE)
    assert len(quoted) > 8
    for key, value in quoted:
        assert getattr(load_policy(), key) == json.loads(value.replace(",", ""))
