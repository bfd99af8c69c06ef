import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.lab.ticks import first
from tests.loopback import Act, error
from tests.screens import entries, log, recording
from transcript import load_policy
from transcript.lab import simulation
from transcript.lab.tune import observed

LUCK = random.Random(1)
CACHES = {
    "exact": lambda earlier, call: earlier,
    "never": lambda earlier, call: 0,
    "probed": lambda earlier, call: int(earlier * 0.9) * (LUCK.random() < 0.8),
    "dead-zone": lambda earlier, call: 0 if 9000 <= call.tokens < 17_000 else int(earlier * 0.9),
    "blocks": lambda earlier, call: 0 if call.explicit else earlier // 4096 * 4096,
}
PROBE = ("probe", "--pause", "0", "--json")


def test_bench_ranks_the_policies_and_is_marked_as_simulated(cli, monkeypatch):
    monkeypatch.setenv("TRANSCRIPT_MODEL", "unpriced")
    found = cli(
        "bench", first(40, "build"), "--cache", "never", "--prompt-tokens", 5000, "--json"
    ).json
    share = {run["policy"]: run["share_of_stateless"] for run in found["runs"]}
    assert share["paced"] < share["adaptive"] < share["hybrid"] < share["explicit"] < 0.5
    assert share["transcript"] > 0.9  # with no hit and no explicit cache, there is nothing to save
    assert found["simulated"] and share["stateless"] == pytest.approx(1)


def test_worker_processes_give_the_same_bills_and_load_a_callers_code(cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())  # so that what the command adds is undone
    Path("own.py").write_text("def reply(verdict, last): return {'is': verdict.activity}")
    words = "bench", first(9, "build"), "--policy", "hybrid", "--policy", "paced", "--json"
    words += "--cache", "never", "--schema", "dict", "--from-rules", "own.py:reply"
    here = cli(*words).json["runs"]
    monkeypatch.setattr(simulation, "_TICKS_A_WORKER", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    assert [run["cost_usd"] for run in cli(*words).json["runs"]] == pytest.approx(
        [run["cost_usd"] for run in here]
    )


def test_tune_writes_the_cheapest_policy_that_keeps_continuity_and_it_loads(cli):
    short = first(20, "build")
    assert "name a cache with --cache" in cli("tune", short).err
    cli("replay", recording("build"))
    tuned = cli("tune", short, "--policy", "transcript", "--json").json
    allowed = [p for p in tuned["curve"] if p["warm_share"] >= 0.7 and not p["cut_turns"]]
    assert tuned["chosen"] == min(allowed, key=lambda point: point["cost_usd"])["changes"] != {}
    assert load_policy("tuned.yaml") == load_policy("transcript", **tuned["chosen"])
    assert "tuned.yaml exists" in cli("tune", short, "--cache", "never").err


def test_tune_keeps_a_policy_that_seldom_extends_over_a_dearer_one_that_does(cli):
    Path("mine.yaml").write_text("extends: adaptive\nmin_turns: 1")
    tuned = cli("tune", first(12, "build"), "--policy", "mine.yaml", "--cache", "never", "--json")
    base, *others = tuned.json["curve"]
    assert base["warm_share"] < 0.7 and any(not each["ruled_out"] for each in others)
    assert tuned.json["chosen"] == {}


@pytest.mark.parametrize(
    ("base", "out"), [("lean", "t.yaml"), ("a/mine.yaml", "t.yaml"), ("mine.yaml", "link/t.yaml")]
)
def test_a_tuned_file_loads_from_anywhere_and_after_its_project_moves(cli, base, out):
    project = Path("project").resolve()
    (project / "a/b").mkdir(parents=True)
    (project / "link").symlink_to("a/b")
    (project / base).write_text("timeout_s: 77")
    ticks = first(2, "build")
    assert not cli(
        "tune", ticks, "--cache", "never", "--policy", project / base, "--out", project / out
    ).code
    project.rename("moved")
    assert load_policy(Path("moved", out)).timeout_s == 77


def test_tune_reads_a_dead_zone_from_the_ledger(server, start, db):
    server.reuse = CACHES["dead-zone"]
    pane = start().pane("a")
    for step in range(150):
        pane.classify(log(step, lines=16))
    behaviour, _ = observed(entries(db))
    assert (behaviour.dead[0].start, behaviour.dead[-1].stop) == (9000, 17_000)
    assert (behaviour.chance, round(behaviour.share, 2)) == (1, 0.9)


@pytest.mark.parametrize("cache", CACHES)
def test_probe_tells_the_behaviours_apart_within_the_cost_it_stated(cli, server, cache):
    server.reuse = CACHES[cache]
    ran = cli(*PROBE, "--yes")
    assert ran.json["behaviour"] == cache
    assert ran.json["policy"] == ("adaptive" if cache in ("never", "blocks") else "hybrid")
    assert ran.json["cost_usd"] <= float(ran.err.partition("$")[2].split()[0].rstrip("."))
    assert cli("stats", "--json").json["cost_usd"] == pytest.approx(ran.json["cost_usd"])
    assert server.created() == 1 and not server.caches


@pytest.mark.parametrize(
    "command", [PROBE, ("eval", recording("prompts"), "--limit", 9), ("replay", recording("repl"))]
)
@pytest.mark.parametrize("answer", ["n\n", ""])
def test_nothing_is_spent_without_a_yes(cli, server, command, answer):
    ran = cli(*command, stdin=answer)
    assert ran.code == 1 and "$0." in ran.err and not server.calls and not server.cache_requests


def test_probe_goes_on_where_no_cache_can_be_made(cli, server):
    server.minimum = 99_999
    experiments = cli(*PROBE, "--tries", 1, stdin="y\n").json["experiments"]
    assert [each["name"] for each in experiments if each["skipped"]] == ["explicit", "stacked"]


def test_probe_waits_out_a_rate_limit_and_needs_no_json_in_a_reply(cli, server):
    server.script.extend([error(429, "Slow down", {"retry-after": "0"}), Act("words")])
    assert cli(*PROBE, "--tries", 1, "--provider", "anthropic", "--yes").code == 0
    server.calls.clear()
    server.script.extend([error(429, "Slow down", {"retry-after": "0"})] * 9)
    ran = cli(*PROBE, "--provider", "anthropic", "--yes")
    assert "the probe stopped: rate_limited" in ran.err and len(server.calls) == 3


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_probe_deletes_its_cache(server, interruption):
    server.script.extend([Act()] * 12)
    server.hang()
    command = [sys.executable, "-m", "transcript", *PROBE, "--yes", "--tries", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=_hear_sigint) as process:
        while len(server.calls) < 13 and process.poll() is None:
            time.sleep(0.02)
        assert len(server.caches) == 1
        process.send_signal(interruption)
        assert process.wait(30) == 128 + interruption and not server.caches


def _hear_sigint():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_the_offline_rules_pass_the_gate_on_the_start_of_each_shipped_recording(cli):
    """`make gate` does the same on the whole of them."""
    floors = "--min-accuracy", 0.9, "--min-waiting-recall", 0.95, "--min-agreement", 0.99
    ran = cli("eval", "--limit", 10, *floors)
    assert ran.code == 0 and "Simulated" in ran.out


def test_agreement_holds_deep_into_an_epoch(cli):
    ran = cli("eval", first(40, "build"), "--policy", "transcript", "--min-agreement", 0.99)
    assert ran.code == 0 and "at turn 20+" in ran.out


def test_eval_scores_what_the_model_said_and_thresholds_set_the_exit_code(cli, server):
    labels = ["running", "waiting", "waiting", "waiting", "idle", None]
    ticks = [
        {"t": n, "pane": "p", "text": log(n).text, "label": label} for n, label in enumerate(labels)
    ]
    Path("r.jsonl").write_text("\n".join(map(json.dumps, ticks)))
    # The transcript's call, then the whole frame's two. A failed call is compared with nothing.
    said = [*["running"] * 4, *["waiting"] * 5, None, *["running"] * 6]
    server.script.extend(Act(json.dumps({"activity": a})) if a else error(400, "No") for a in said)
    ran = cli("eval", "r.jsonl", "--yes", "--json", "--policy", "transcript", "--min-accuracy", 0.5)
    (score,) = ran.json["candidates"]
    assert ran.code == 1 and "accuracy is 40.0%, under 50.0%" in ran.err
    assert score["confusion"]["waiting"] == {"none": 1, "running": 1, "waiting": 1}
    assert score["waiting_recall"] == 1 / 3
    assert score["agreement_by_depth"]["2-4"] == {"calls": 3, "agreement": 2 / 3}
    assert [each["t"] for each in score["disagreements"]] == [1, 1, 3, 4]


def test_eval_sets_candidates_side_by_side_and_needs_no_labels_for_agreement(cli, server):
    Path("r.jsonl").write_text(json.dumps({"t": 0, "pane": "p", "text": "$"}))
    ran = cli(
        "eval",
        "r.jsonl",
        "-y",
        "--provider",
        "offline",
        "--provider",
        "anthropic",
        "--min-accuracy",
        0.1,
    )
    assert ran.out.split("\n")[0].split() == ["hybrid", "offline", "hybrid", "anthropic"]
    assert "100.0% of 1" in ran.out and "accuracy could not be measured" in ran.err
