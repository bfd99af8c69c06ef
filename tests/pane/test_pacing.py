"""When calls are made, seen through `classify` on the frames' own clock."""

import asyncio
import json
import random
from functools import partial

import pytest
from pydantic import BaseModel

from tests.screens import NOW, WORDS, Scripted, log, rows
from transcript import Frame, Reply, Usage

PROMPT = "me@host:~$"


class Driver:
    """A pane whose model says `activity`, and a clock."""

    def __init__(self, start, policy="paced", **keys):
        self.activity, self.now, self.requests = "running", NOW, []
        self.model, self._start = "model", partial(start, policy, **keys)
        self.classifier = self.open()

    def open(self):
        provider = Scripted(self.answer)
        provider.model = self.model
        return self._start(provider)

    def answer(self, request):
        self.requests.append(request)
        said = {
            "activity": self.activity,
            "headline": f"Call {len(self.requests)}",
            "events": ["x"],
        }
        return Reply(json.dumps(said), Usage(1000, output_tokens=20))

    def show(self, text, after_s=1.5, command="make", force=False, **evidence):
        self.now += after_s
        frame = Frame(text, command, 24, self.now, **evidence)
        return self.classifier.pane("a").classify(frame, force=force)

    def calls(self, texts, after_s=1.5, **frame):
        before = len(self.requests)
        for text in texts:
            self.show(text, after_s, **frame)
        return len(self.requests) - before

    def sent(self):
        return "\n".join(request.content for request in self.requests)


@pytest.fixture
def pane(start):
    driver = Driver(start)
    assert driver.show(log(0).text).source == "model"
    return driver


def top(tick):
    """Its figures move, its rows change places, and processes come and go."""
    dice = random.Random(tick)
    names = dice.sample(WORDS[:40], 20)
    table = [
        f"{WORDS.index(name) + 900} root 20 0 {dice.randrange(99999)} {dice.randrange(9999)}"
        f" {dice.choice('RS')} {dice.random():.1f} 0.3 0:{dice.randrange(60):02} {name}"
        for name in names
    ]
    head = [f"top - 10:{tick // 20 % 60:02}:{tick * 3 % 60:02} up 3 days", "Tasks: 120 total"]
    return "\n".join([*head, "PID USER PR NI VIRT RES S %CPU %MEM TIME+ COMMAND", *table])


def test_a_printing_pane_gets_a_heartbeat_that_carries_every_line_in_between(pane):
    results = [pane.show(log(step, lines=2, kept=0).text) for step in range(1, 83)]
    assert [n for n, result in enumerate(results) if result.source == "model"] == [40, 81]
    held = results[10]
    assert (held.source, held.verdict.activity, held.cost_usd) == ("rules", "running", 0)
    assert (held.verdict.headline, held.verdict.events, held.new_events) == ("Call 1", [], ())
    assert set(log(82, lines=2).text.split("\n")) <= set(pane.sent().split("\n"))


@pytest.mark.parametrize(
    ("stop", "command", "activity"),
    [
        ("Overwrite it? [y/N]", "make", "waiting"),
        (f"make: *** [all] Error 2\n{PROMPT}", "bash", "error"),
        (f"built\n{PROMPT}", "bash", "idle"),
    ],
)
def test_the_rules_report_a_stop_at_once_and_the_model_follows_at_due_at(
    pane, stop, command, activity
):
    pane.activity = activity
    first = pane.show(stop, 10, command)
    assert (first.source, first.verdict.activity, first.due_at) == ("rules", activity, pane.now + 1)
    assert pane.show(stop, 0.5, command).source == "rules"
    assert pane.show(stop, 0.5, command).source == "model"
    later = pane.show(stop, 9999, command)
    assert (later.source, later.verdict.headline, later.due_at) == ("unchanged", "Call 2", None)


def test_a_stop_that_does_not_last_costs_nothing(pane):
    assert pane.calls([log(1).text, "Overwrite it? [y/N]", log(2).text, log(3).text]) == 0


def test_typing_waits_for_the_heartbeat(start):
    pane = Driver(start)
    pane.activity = "idle"
    typed = [f"{PROMPT} {'git commit --amend'[:n]}" for n in range(18) for _ in range(2)]
    assert pane.calls(typed, command="bash") == 1
    assert pane.calls(typed[-1:], 60, command="bash") == 1


@pytest.mark.parametrize(("policy", "frames"), [("paced", 2), ("hybrid", 1), ("stateless", 1)])
def test_a_dialog_that_differs_by_a_number_gets_a_call(start, policy, frames):
    pane = Driver(start, policy)
    pane.activity = "waiting"
    menu = "Bash command\n  kill {}\nDo you want to proceed?\n❯ 1. Yes\n  2. No"
    assert pane.calls([menu.format(4711), *[menu.format(4712)] * frames]) == 2


@pytest.mark.parametrize("policy", ["paced", "hybrid", "stateless"])
def test_a_counter_reaches_the_model_within_five_minutes(start, policy):
    pane = Driver(start, policy)
    pane.calls(["queue: 9 done", "queue: 10 done"])
    pane.show("queue: 11 done", force=True)
    result = pane.show("queue: 12 done")
    assert result.source == "unchanged" and 200 < result.due_at - pane.now < 300
    pane.show("queue: 12 done", result.due_at - pane.now)
    assert "12 done" in pane.requests[-1].content
    assert pane.show("queue: 12 done").due_at is None


def test_a_number_is_news_until_it_has_been_seen_to_tick_and_again_once_it_has_held_still(start):
    pane, shown = Driver(start, "hybrid"), "Every 2s  10:00:{:02}\n{} passed, {} skipped".format
    assert pane.calls([shown(n, 5, 0) for n in range(9)]) == 1, "a clock is a counter at once"
    assert pane.calls([shown(n, n, 0) for n in range(9, 20)]) == 2
    assert pane.calls([shown(20, 20, 7)]) == 1, "beside a counter"
    assert pane.calls([shown(n, 20, 7) for n in range(21, 50)]) == 0
    assert pane.calls([shown(50, 21, 7)]) == 1


FIGURES = "r b swpd free buff cache si so\n" + "1 0 0 812 44 901 0 0\n" * 3


@pytest.mark.parametrize(
    "texts",
    [
        ["Tests failed: 0", "Tests failed: 1", "Tests failed: 70"],
        ["Disk free: 12G", "Disk free: 12K"],
        ["p99 latency 12ms", "p99 latency 9500ms"],
        ["replication lag: 0s", "replication lag: 9400s"],
        [f"{FIGURES}Tests failed: 0", f"{FIGURES}Tests failed: 7"],
        [*(f"db1 queue {n}\ndb2 queue 0" for n in range(9)), "db1 queue 9\ndb2 queue 9000"],
    ],
)
def test_a_number_that_has_not_ticked_is_news_whatever_stands_by_it(start, texts):
    pane = Driver(start, "hybrid")
    pane.calls(texts[:-1])
    assert pane.show(texts[-1]).source == "model"


def test_a_counter_is_still_known_after_a_restart(start):
    pane = Driver(start, "hybrid")
    for n in range(8):
        pane.show(f"Downloading {7 * n} files")
        pane.classifier.close()
        pane.classifier = pane.open()
    assert len(pane.requests) == 3


def test_a_note_or_a_reset_that_is_already_in_force_asks_for_no_call(start):
    pane = Driver(start, "hybrid")
    pane.activity = "nonsense"
    for _ in range(20):
        pane.classifier.pane("a").note("Be brief.")
        pane.classifier.pane("a").reset()
        pane.show("All is well")
        pane.classifier.close()
        pane.classifier = pane.open()
    assert len(pane.requests) == 3, "then the lines count as sent, and the retry is waited for"
    pane.activity = "running"
    assert pane.show("All is well", 60).source == "model" and "Be brief." in pane.sent()


def test_a_failure_that_is_printed_again_after_a_clear_is_sent_again(start):
    pane, run = Driver(start, "hybrid"), f"$ pytest\nFAILED test_refund\n{log(30, kept=0).text}"
    pane.show(run)
    for text in ("$ clear", "$ pytest"):
        pane.classifier.pane("a").read(Frame(text, "make", 24, pane.now))
    pane.show(f"{run}\n$ ")
    assert "FAILED" in pane.requests[-1].content


def test_a_policy_can_say_that_a_changed_counter_is_a_change(start):
    pane = Driver(start, "hybrid", counters_are_changes=True)
    assert pane.calls(["⠋ 1 done", "⠙ 1 done", "⠙ 2 done", "⠙ 3 done"]) == 3


def test_the_same_dialog_is_not_called_again_while_work_goes_on_beside_it(pane):
    pane.activity = "waiting"
    dialog = (
        "● Task(look)\n  ⎿ Read {}.py\nDo you want to proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel"
    )
    assert pane.calls([dialog.format(word) for word in WORDS[:100]]) == 1
    assert pane.show(dialog.format("last")).verdict.headline == "Call 2"


def test_a_table_is_sampled_with_its_newest_rows_alone_for_under_25_cents_a_day(start, db):
    pane = start("paced", "offline").pane("top")
    results = [pane.classify(Frame(top(n), "top", 24, NOW + 3 * n)) for n in range(1200)]
    assert sum(result.source == "model" for result in results) == 15
    assert 24 * sum(result.cost_usd for result in results) < 0.25
    assert rows(db, "SELECT count(*) FROM turns WHERE content LIKE '%@scrolled%'") == [(0,)]


def test_a_log_whose_lines_differ_only_in_numbers_is_no_table(pane):
    def shown(end):
        return "\n".join(f"job {n} took {n % 7} of 9 slots" for n in range(end - 24, end))

    pane.calls([shown(end) for end in range(100, 140, 3)] + [shown(200), shown(300)])
    pane.show(shown(300), force=True)
    assert all(f"job {n} " in pane.sent() for n in [*range(76, 139), *range(176, 200)])


def test_a_flood_is_called_early_rather_than_cut(pane):
    assert 2 < pane.calls([log(step, lines=24, kept=0).text for step in range(1, 81)]) <= 8
    assert "@cut" not in pane.sent()


def test_a_screen_that_the_rules_are_unsure_of_is_called_once_when_it_holds_still(pane):
    pane.activity = "waiting"
    sources = [pane.show("speak, friend", command="bash").source for _ in range(4)]
    assert sources == ["rules", "model", "unchanged", "unchanged"]
    assert pane.show("speak, friend", command="bash").verdict.activity == "waiting"


def test_pauses_and_stops_in_which_the_model_sees_work_are_called_ever_less(pane):
    lines = [f"select {word} from t where id=?" for word in WORDS[:100]]
    screens = ["\n".join(lines[:n]) for n in range(1, 100) for _ in range(2)]
    assert pane.calls(screens) <= 8


def test_calls_a_minute_are_bounded_but_force_always_calls(pane):
    pane.activity = "waiting"
    pane.show("Delete all? [y/N]", 100), pane.show("Delete all? [y/N]")
    dialogs = [f"Delete file {n}? [y/N]" if n % 6 else log(n).text for n in range(1, 26)]
    assert pane.calls([text for text in dialogs for _ in range(2)], 1) == 11
    assert pane.show("Delete the last? [y/N]", 0).verdict.question.prompt.startswith("Delete the l")
    assert pane.calls(["Delete the last? [y/N]"] * 3, 0, force=True) == 3


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "killed"])
def test_a_restart_makes_no_call_and_loses_no_line(pane, closed):
    pane.calls([f"compiling {word} now" for word in ("here", "gone", "last")])
    if closed:
        pane.classifier.close()
    pane.classifier = pane.open()
    assert pane.show("compiling last now").verdict.headline == "Call 1"
    assert pane.calls(["compiling last now"], 60) == 1
    assert "compiling here now\ncompiling gone now" in pane.requests[-1].content


def test_a_clock_set_back_makes_no_wait_longer(pane):
    pane.show(log(1).text)
    assert pane.show(log(2).text, -86_400).due_at <= pane.now + 60


def test_with_a_schema_that_the_rules_cannot_fill_the_last_verdict_stands(start):
    class Own(BaseModel):
        headline: str

    pane = Driver(start, schema=Own)
    results = [pane.show(text) for text in (log(0).text, log(1).text, *["Go on? [y/N]"] * 2, "ok")]
    assert [result.source for result in results] == [
        "model",
        "unchanged",
        "unchanged",
        "model",
        "unchanged",
    ]
    assert [result.stale for result in results] == [False, True, True, False, True]
    assert all(isinstance(result.verdict, Own) for result in results)


def test_the_explicit_cache_is_made_only_when_calls_come_often_enough_to_pay(start, db):
    classifier = start("paced", "offline")
    for step in range(24):  # an evening, with something to see every ten minutes
        classifier.pane("a").classify(log(step, at=NOW + 600 * step), force=True)
    assert rows(db, "SELECT count(*) FROM ledger WHERE kind = 'cache'") == [(0,)]
    for step in range(30):
        classifier.pane("a").classify(log(step, at=NOW + 20_000 + 60 * step), force=True)
    assert classifier.stats()["saved_by_explicit_cache_usd"] > 0
    classifier.pane("a").classify(log(0, at=NOW + 50_000), force=True)
    assert classifier.stats()["failures"] == {}


def test_what_calling_less_saved_is_counted_apart(pane):
    pane.calls([log(step).text for step in (1, 2, 2, 3)])
    stats = pane.classifier.stats()
    assert (stats["calls"], stats["held_frames"], stats["skipped_frames"]) == (1, 3, 1)
    saved = sum(usd for name, usd in stats.items() if name.startswith("saved_by"))
    assert stats["saved_by_pacing_usd"] > 0
    assert saved == pytest.approx(stats["stateless_usd"] - stats["cost_usd"])


@pytest.mark.parametrize("policy", ["paced", "hybrid"])
@pytest.mark.parametrize(
    "dialog",
    ["Plan: {} to destroy.\nApply it? [y/N]", "Run\n  sleep {}s\nGo on?\n❯ 1. Yes\n  2. No"],
)
def test_a_number_above_a_question_or_one_that_looks_like_a_timer_counts_too(start, policy, dialog):
    pane = Driver(start, policy)
    pane.activity = "waiting"
    assert pane.calls([dialog.format(1), *[dialog.format(40)] * (1 + (policy == "paced"))]) == 2


@pytest.mark.parametrize("policy", ["paced", "hybrid"])
@pytest.mark.parametrize(
    ("dialog", "most"), [("Asked {}s ago\nGo on? [y/N]", 3), ("{} of 900 copied\nStop? [y/N]", 11)]
)
def test_a_dialog_with_a_timer_or_a_counter_is_soon_only_sampled(start, policy, dialog, most):
    pane = Driver(start, policy)
    pane.activity = "waiting"
    assert pane.calls([dialog.format(n) for n in range(300)], 1) <= most


def test_after_a_failure_due_at_lies_ahead_and_a_restart_still_falls_back(start):
    for policy in ("hybrid", "paced"):
        pane = Driver(start, policy, db=":memory:")
        pane.activity = "nonsense"
        assert pane.show("Delete it? [y/N]").due_at == pane.now + 10
    pane = Driver(start)
    pane.activity = "waiting"
    pane.show("Delete it? [y/N]")
    pane.activity = "nonsense"
    pane.calls(["Drop it all? [y/N]"] * 2)
    pane.classifier.close()
    pane.classifier = pane.open()
    result = pane.show("Drop it all? [y/N]")
    assert (result.source, result.verdict.question.prompt) == ("fallback", "Drop it all? [y/N]")


def test_a_log_that_once_misled_does_not_delay_a_later_dialog(pane):
    lines = [f"select {word} from t where id=?" for word in WORDS[:60]]
    pane.calls(["\n".join(lines[:n]) for n in range(1, 60) for _ in range(4)])
    pane.calls([log(step, lines=1).text for step in range(200)], 3)
    assert pane.show("Overwrite it? [y/N]").due_at <= pane.now + 1


def test_a_frame_read_during_a_call_is_not_taken_as_sent(start):
    requests = []

    def answer(request):
        requests.append(request)
        if len(requests) == 1:
            pane.read(Frame("Drop it all? [y/N]", at=NOW + 1))
        return Reply('{"activity": "waiting"}', Usage(100))

    pane = start("paced", Scripted(answer)).pane("a")
    asyncio.run(pane.aclassify(Frame("Delete it? [y/N]", at=NOW)))
    assert asyncio.run(pane.aclassify(Frame("Drop it all? [y/N]", at=NOW + 2))).source == "model"


def test_failed_calls_count_toward_the_limit(start):
    pane = Driver(start, backoff_s=0.1, max_backoff_s=0.1)
    pane.activity = "nonsense"
    assert pane.calls([log(step).text for step in range(50)], 1) == 12


def test_a_new_word_in_a_short_row_and_a_new_unit_are_changes(pane):
    table = "NAME READY STATUS RESTARTS AGE\nweb 1/1 Running 0 5m\napi {}"
    pane.show(table.format("1/1 Running 0 5m"), force=True)
    assert pane.show(table.format("0/1 Crashing 1 5m")).due_for == "guess"
    pane.show("free: 5 GB", force=True)
    assert pane.show("free: 5 kB").due_at is not None


def test_lean_calls_for_an_agents_finished_turn_and_a_guess_and_not_for_a_dialog(start, db):
    pane, rule = Driver(start, "lean"), "─" * 40
    box = f"{rule}\n❯ \n{rule}"
    frames = [
        *((f"❯ fix it\n✻ Working… ({n}s)\n{box}", "claude") for n in range(4)),
        *[("Bash command\n  ls\nDo you want to proceed?\n❯ 1. Yes\n  2. No", "claude")] * 4,
        *[(f"❯ fix it\n⏺ It is fixed.\n{box}", "claude")] * 4,
        *[(f"❯ go on\n⏺ API Error: 500\n{box}", "claude")] * 4,
        *[("speak, friend", "bash")] * 4,
    ]
    pane.activity = "idle"
    results = [pane.show(text, command=command) for text, command in frames]
    assert [each.verdict.activity for each in results[:16:4]] == [
        "running",
        "waiting",
        "idle",
        "error",
    ]
    assert "fallback" not in {each.source for each in results}
    assert rows(db, "SELECT cause FROM ledger WHERE kind = 'verdict'") == [("turn",), ("guess",)]
