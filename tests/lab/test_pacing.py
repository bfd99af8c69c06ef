"""The lab's commands under a policy that does not call on every change."""

import json
import re
from pathlib import Path

import pytest

from tests.lab.ticks import first
from tests.loopback import Act, error
from transcript import load_policy
from transcript.lab.recordings import Recordings
from transcript.lab.runner import Run, Runner

ASK = "$ ./deploy\nOverwrite? [y/N]"
PACED = ("--policy", "paced")


def write(*ticks, name="r.jsonl"):
    rows = ({"t": t, "pane": "p", "text": text, "label": label} for t, text, label in ticks)
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return Path(name)


def calls_of(path):
    with Runner(Run(load_policy("paced"), Recordings([path])), "offline") as steps:
        return [(step.tick.t, step.result.raw_reply) for step in steps if step.answered]


@pytest.mark.parametrize("name", ["prompts", "build", "codex"])
def test_a_recording_of_changes_alone_gets_the_same_calls_as_one_of_every_poll(cli, name):
    ticks = list(Recordings([first(60, name)]))
    shown = [tick.model_dump(exclude={"t", "label"}) for tick in ticks]
    lines = [json.dumps(each | {"t": 1.5 * n}) for n, each in enumerate(shown)]
    changed = [line for n, line in enumerate(lines[:-1]) if not n or shown[n] != shown[n - 1]]
    Path("all.jsonl").write_text("\n".join(lines))
    Path("changes.jsonl").write_text("\n".join([*changed, lines[-1]]))
    assert len(changed) < 0.9 * len(lines)
    assert calls_of(Path("changes.jsonl")) == calls_of(Path("all.jsonl"))


def test_a_stop_on_the_last_tick_gets_its_call(cli):
    assert [t for t, _ in calls_of(write((0, "$", None), (30, ASK, None)))] == [0, 31.5]


def test_a_call_whose_answer_loses_to_the_rules_is_counted_and_compared(cli, server):
    write((0, "$", "idle"), (30, ASK, "waiting"), (31.5, ASK, "waiting"))
    server.script.extend(Act(json.dumps({"activity": each})) for each in ("idle", "running"))
    found = cli("replay", "r.jsonl", "-y", *PACED, "--json").json
    assert sum(found["panes"]["p"]["states"].values()) == found["calls"] == 2

    said = ["idle", "idle", "idle", "running", "waiting", "waiting"]
    server.script.extend(Act(json.dumps({"activity": each})) for each in said)
    (score,) = cli("eval", "r.jsonl", *PACED, "--yes", "--json").json["candidates"]
    assert (score["labelled_ticks"], score["accuracy"], score["agreement"]) == (3, 1, 1 / 2)


def test_eval_times_a_wait_and_counts_missed_ones_and_false_alarms(cli, server):
    labels = ["running", "waiting", "waiting", "waiting", "running", "running", "waiting"]
    said = ["running", "running", "running", "waiting", "waiting", "waiting", "idle"]
    write(*((2 * n, "word " * (n + 1), label) for n, label in enumerate(labels)))
    server.script.extend(Act(json.dumps({"activity": each})) for each in said)
    (score,) = cli("eval", "r.jsonl", "--yes", "--no-agreement", "--json").json["candidates"]
    figures = ("waits", "waits_missed", "wait_delay_max_s", "false_alarms", "stops_read")
    assert [score[name] for name in figures] == [2, 1, 4, 1, 2]


def test_a_paced_replay_waits_out_a_rate_limit(cli, server):
    write((0, ASK, "waiting"))
    server.script.append(error(429, "Slow down", {"retry-after": "1"}))
    ran = cli("eval", "r.jsonl", *PACED, "--provider", "anthropic", "-y", "--json")
    assert ran.json["candidates"][0]["fallbacks"] == 0


def test_the_quote_covers_a_model_that_disagrees_with_the_rules(cli, server):
    Path("p.yaml").write_text("extends: paced\nsecond_look: false")
    ran = cli("eval", first(25, "prompts"), "--policy", "p.yaml", "--yes", "--json")
    likely, most = map(int, re.findall(r"about (\d+) calls", ran.err))
    offline = cli("eval", first(25, "prompts"), *PACED, "--provider", "offline", "--json")
    assert likely == 3 * offline.json["candidates"][0]["calls"]
    assert ran.json["candidates"][0]["accuracy"] < 0.9 and len(server.calls) <= most


def test_a_budget_that_runs_out_is_foretold_and_fails_the_eval(cli, server):
    Path("p.yaml").write_text("extends: paced\ndaily_budget_usd: 0.001")
    ran = cli("eval", first(25, "prompts"), "--policy", "p.yaml", "--yes", "--json")
    assert ran.code == 1 and "stops at $0.001" in ran.err and "ran out after" in ran.err
    assert ran.json["candidates"][0]["fallbacks"] == 0
    free = cli("eval", first(25, "prompts"), "--policy", "p.yaml", "--provider", "offline")
    assert free.code == 0


def test_every_share_is_of_one_baseline_and_the_savings_and_parts_add_up(cli):
    policies = ("--policy", "stateless", "--policy", "hybrid", *PACED)
    runs = cli("bench", first(25, "build"), *policies, "--cache", "probed", "--json").json["runs"]
    stateless, hybrid, paced = runs
    for run in runs:
        saved = sum(usd for name, usd in run.items() if name.startswith("saved_by"))
        assert run["stateless_usd"] == pytest.approx(stateless["cost_usd"])
        assert run["cost_usd"] + saved == pytest.approx(run["stateless_usd"])
        assert sum(run["parts_usd"].values()) == pytest.approx(run["cost_usd"])
    assert hybrid["saved_by_pacing_usd"] == 0 < paced["saved_by_pacing_usd"]
    assert paced["estimated_stateless_usd"] == pytest.approx(stateless["cost_usd"], rel=0.05)


def test_bench_makes_no_explicit_cache_under_the_minimum_or_when_told_not_to(cli, monkeypatch):
    def storage(cache, *words):
        ran = cli("bench", "r.jsonl", "--policy", "hybrid", "--cache", cache, *words, "--json")
        return ran.json["runs"][0]["parts_usd"]["storage"]

    write((0, "$", None))
    assert storage("vertex") == 0 < storage("vertex", "--prompt-tokens", 5000)
    assert storage("probed") > 0
    monkeypatch.setenv("TRANSCRIPT_EXPLICIT_CACHE", "0")
    assert storage("probed") == 0


def test_tune_passes_over_settings_that_are_cheap_because_they_are_late(cli):
    going_on = f"{ASK} y\nCopying files"
    write((0, "$", "idle"), (30, ASK, "waiting"), (31.5, ASK, "waiting"), (33, going_on, None))
    tuned = cli("tune", "r.jsonl", *PACED, "--cache", "never", "--json").json
    base, *others = tuned["curve"]
    (chosen,) = (point for point in tuned["curve"] if point["changes"] == tuned["chosen"])
    (slow,) = (point for point in others if point["changes"] == {"settle_s": 4})
    assert slow["cost_usd"] < base["cost_usd"] and slow["ruled_out"] == "reads stops later"
    assert chosen["cost_usd"] <= base["cost_usd"] and chosen["stops_read"] >= base["stops_read"]
    assert load_policy("tuned.yaml") == load_policy("paced", **tuned["chosen"])


def test_tune_recommends_lean_to_one_who_can_wait(cli):
    words = "tune", first(12, "prompts"), *PACED, "--cache", "never", "--json", "--force"
    (lean,) = (each for each in cli(*words).json["curve"] if "pacing" in each["changes"])
    assert lean["ruled_out"] == "needs --max-delay 600"
    cli(*words, "--max-delay", 600)
    assert load_policy("tuned.yaml") == load_policy("lean")
