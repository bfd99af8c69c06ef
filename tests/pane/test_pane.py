import json
import logging
from pathlib import Path

import pytest
import structlog
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tests.loopback import Act, error
from tests.screens import LONG_PROMPT, NOW, WORDS, entries, log, rows
from transcript import Classifier, ConfigError, Frame, Usage, Verdict
from transcript.engine.prompt import json_object_in
from transcript.pane.schema import ReplySchema
from transcript.providers.request import CallError, Reply


class Mood(BaseModel):
    mood: str


def parse_reply(reply, schema):
    return (text := json_object_in(reply)), schema.parse(text)


def says(**fields):
    return Act(json.dumps({"activity": "running", **fields}))


def test_a_pane_goes_from_cold_to_warm_and_skips_what_has_not_changed(server, start):
    pane = start("hybrid").pane("%3")
    results = [pane.classify(text) for text in ("⠋ Working 1s", "⠙ Working 2s", "Linking")]
    assert [(r.source, r.state, r.reset_reason) for r in results] == [
        ("model", "cold", "first_call"),
        ("unchanged", "warm", None),
        ("model", "warm", None),
    ]
    assert results[1].verdict == results[0].verdict and results[1].cost_usd == 0
    assert pane.classify("Linking", force=True).source == "model"
    assert len(server.calls) == 3


def test_an_unchanged_frame_writes_nothing_but_is_counted(server, start, db):
    classifier = start()
    classifier.pane("a").classify("text")
    log_size = Path(f"{db}-wal").stat().st_size
    for _ in range(3):
        classifier.pane("a").classify("text")
    assert Path(f"{db}-wal").stat().st_size == log_size
    classifier.close()
    assert sum(row.skipped for row in entries(db)) == 3


def test_a_restart_resumes_warm_byte_for_byte(server, start, any_db):
    with start(db=any_db) as first:
        verdict = first.pane("a").classify(log(0)).verdict
    pane = start(db=any_db).pane("a")
    again = pane.classify(log(0))
    assert (again.source, again.verdict) == ("unchanged", verdict)
    assert pane.classify(log(1)).state == "warm"
    assert server.calls[1].extends(server.calls[0])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"model": "gemini-3.5-flash-lite"}, "model_changed"),
        ({"provider": "anthropic"}, "provider_changed"),
        ({"prompt": "Another prompt."}, "prompt_changed"),
        ({"schema": type("Wider", (Verdict,), {})}, "schema_changed"),
        ({"max_output_tokens": 99}, "settings_changed"),
    ],
)
def test_a_changed_prefix_is_a_named_reset_even_on_the_same_frame(server, start, change, reason):
    start().pane("a").classify(log(0))
    result = start(**change).pane("a").classify(log(0))
    assert (result.state, result.reset_reason) == ("cold", reason)


@pytest.mark.parametrize("pause_s", [301, -301])
def test_a_long_pause_or_a_clock_set_back_goes_cold(server, start, pause_s):
    pane = start().pane("a")
    pane.classify(log(0))
    result = pane.classify(log(1, at=NOW + pause_s))
    assert (result.state, result.reset_reason) == ("cold", "idle")
    assert pane.classify(log(2, at=NOW + pause_s + 1)).state == "warm"


def test_a_policy_can_extend_a_cold_pane_anyway_and_that_is_no_miss(server, start):
    server.reuse = lambda earlier, call: 0
    pane = start(extend_when_cold=True).pane("a")
    pane.classify(log(0))
    result = pane.classify(log(1, at=NOW + 999))
    assert (result.state, result.reset_reason, result.miss) == ("cold", None, None)
    assert server.calls[1].extends(server.calls[0])


def test_the_cap_compacts_with_a_carry_over_and_no_extra_call(server, start):
    server.script.extend(says(headline="Building", events=[f"Built {word}"]) for word in WORDS[:80])
    pane = start().pane("a")
    results = [pane.classify(log(step, lines=30)) for step in range(80)]
    at = next(n for n, result in enumerate(results) if result.state == "compacting")
    assert (results[at].reset_reason, results[at].miss, results[at + 1].state) == (
        "cap",
        None,
        "warm",
    )
    assert 18_000 < max(call.tokens for call in server.calls) <= 20_000
    assert len(server.calls) == 80
    carried = [f"@event Built {word}" for word in WORDS[at - 3 : at]]
    assert server.calls[at].texts[1].split("\n")[1:5] == ["@last running: Building", *carried]


def test_a_prompt_that_leaves_no_room_is_refused_at_once(server, start):
    with pytest.raises(ConfigError, match="no room for a screen"):
        start(prompt=LONG_PROMPT, cap_tokens=5000)


def test_a_note_rides_in_the_next_turn_and_in_every_later_keyframe(server, start):
    pane = start().pane("a")
    pane.classify(log(0))
    pane.note("Name the module.")
    assert pane.classify(log(0)).state == "warm"
    pane.classify(log(1))
    pane.reset()
    assert start().pane("a").classify(log(1)).reset_reason == "manual"
    assert ["@note Name the module." in call.texts[-1] for call in server.calls] == [
        False,
        True,
        False,
        True,
    ]
    assert len({call.texts[0] for call in server.calls}) == 1


def test_a_model_that_loops_on_its_events_is_reset_without_them(server, start):
    server.script.extend([says(events=["Ran the tests."])] * 6)
    pane = start().pane("a")
    reasons = [pane.classify(log(step)).reset_reason for step in range(6)]
    assert reasons == ["first_call", None, None, None, "repetition", None]
    assert "Ran the tests" not in "".join(server.calls[4].texts[1:])


def test_a_history_that_is_always_refused_is_left_behind(server, start):
    pane = start().pane("a")
    pane.classify(log(0))
    server.script.extend([Act(stop="refused")] * 3)
    results = [pane.classify(Frame("poison\nscreen", rows=1, at=NOW + 60 * n)) for n in range(4)]
    assert [result.source for result in results] == ["fallback"] * 3 + ["model"]
    assert results[3].reset_reason == "failures" and "poison" not in server.calls[-1].texts[1]


def test_lines_that_pass_during_an_outage_or_unasked_are_sent_later(server, start):
    pane = start(attempts=1).pane("a")
    pane.classify(Frame("first", at=NOW))
    server.script.append(error(503, "overloaded"))
    pane.classify(Frame("during the outage", at=NOW))
    assert pane.read(Frame("Only observed? [y/N]", at=NOW)).verdict.activity == "waiting"
    pane.classify(Frame("last", at=NOW))
    assert (
        server.calls[-1]
        .texts[-1]
        .endswith("during the outage\nOnly observed? [y/N]\n@screen\nlast")
    )


def test_lines_that_were_only_read_outlast_a_restart(server, start):
    with start() as first:
        first.pane("a").classify("first")
        first.pane("a").read("only observed")
    start().pane("a").classify("last")
    assert "only observed" in server.calls[-1].texts[-1]


def test_refusals_of_another_kind_do_not_make_a_pane_give_up_its_lines(server, start):
    pane = start().pane("a")
    pane.classify("first")
    server.script.extend([error(400, "No"), error(400, "No"), Act("")])
    for text in ("missed", "second", "third", "last"):
        pane.classify(text)
    assert "missed" in server.calls[-1].texts[-1]


def test_a_note_that_a_flood_pushed_out_comes_with_the_next_turn(server, start):
    pane = start(prompt="Classify.", cap_tokens=2000).pane("a")
    for note in ("9" * 900, "Be brief."):
        pane.note(note)
    pane.classify(log(0, lines=200))
    assert pane.classify(Frame("next", at=NOW)).state == "warm"
    assert ["@note 999" in call.texts[-1] for call in server.calls] == [False, True]


def test_a_validator_that_raises_anything_gives_a_fallback(server, start):
    class Fussy(Verdict):
        def model_post_init(self, _):
            raise KeyError(self.activity)

    assert start(schema=Fussy).pane("a").classify("one").error.endswith("raised KeyError")


def test_calls_that_report_no_usage_still_use_up_the_budget(server, start):
    server.script.extend([Act(torn=True)] * 9)
    pane = start(daily_budget_usd=0.001, attempts=1).pane("a")
    errors = [pane.classify(log(step)).error.partition(":")[0] for step in range(5)]
    assert errors == ["unavailable"] * 3 + ["budget"] * 2


def test_a_caller_may_bring_a_prompt_and_a_schema(server, start):
    server.script.extend([Act('{"mood": "calm"}'), Act("")])
    pane = start(prompt="What is the mood?", schema=Mood).pane("a")
    assert pane.classify("one").verdict == Mood(mood="calm")
    assert server.calls[0].texts[0].startswith("What is the mood?\n\n## Turn format")
    assert list(server.calls[0].body["generationConfig"]["responseJsonSchema"]["properties"]) == [
        "mood"
    ]
    failed = pane.classify("Go on? [y/N]")
    assert (failed.verdict, failed.source, failed.stale) == (Mood(mood="calm"), "fallback", True)
    assert failed.reading.verdict.activity == "waiting"


def test_a_stateless_call_sends_three_whole_frames(server, start):
    pane = start("stateless").pane("a")
    results = [pane.classify(log(step, lines=30)) for step in range(4)]
    assert (results[-1].state, results[-1].reset_reason) == ("cold", "stateless")
    _, turn = server.calls[-1].texts
    assert turn.count("@keyframe") == turn.count("module aaa") == 3


def test_the_explicit_policy_sends_their_shared_scrollback_once(server, start):
    pane = start("explicit").pane("a")
    for step in range(4):
        pane.classify(log(step, lines=30))
    assert [server.calls[-1].texts[1].count(text) for text in ("@keyframe", "module aaa")] == [3, 1]


def test_a_summary_is_a_call_of_its_own(server, start, db):
    pane = start().pane("a")
    pane.classify(log(0))
    assert pane.summarize(log(50)) == pane.summary == "So far."
    pane.classify(log(1))
    assert server.calls[2].extends(server.calls[0])
    assert [row.kind for row in entries(db)] == ["verdict", "verdict", "summary"]
    server.script.append(Act(""))
    assert (pane.summarize(log(50)), pane.summary) == (None, "So far.")


def test_secrets_are_neither_sent_nor_stored_nor_is_screen_text_logged(
    server, start, db, capsys, monkeypatch
):
    monkeypatch.setenv("TRANSCRIPT_LOG", "debug")
    server.script.extend([error(400, "cannot read: marmalade"), Act('{"activity": "marmalade"}')])
    with start() as classifier:
        classifier.pane("a").note("token=hunter2")
        for _ in range(3):
            classifier.pane("a").classify(
                Frame("marmalade PASSWORD=hunter2", "x --token hunter2"), force=True
            )
    assert "hunter2" not in str([call.body for call in server.calls])
    assert b"hunter2" not in Path(db).read_bytes() and b"marmalade" in Path(db).read_bytes()
    logged = capsys.readouterr()
    assert "fall back" in logged.err and "marmalade" not in logged.err and logged.out == ""


def test_with_no_key_it_runs_offline_says_so_and_leaves_logging_alone(db, capsys):
    handlers = list(logging.getLogger().handlers)
    with Classifier(db) as classifier:
        result = classifier.pane("a").classify("Overwrite it? [y/N]")
        assert classifier.pane("a") is classifier.pane("a")
    assert (result.verdict.activity, result.simulated) == ("waiting", True)
    assert "offline" in capsys.readouterr().err
    assert rows(db, "SELECT DISTINCT simulated FROM ledger") == [(1,)]
    assert not structlog.is_configured() and logging.getLogger().handlers == handlers


def test_the_daily_budget_survives_a_restart_and_ends_with_the_day(server, start):
    with start(daily_budget_usd=0.0005) as first:
        sources = [first.pane("a").classify(log(step)).source for step in range(6)]
    assert sources[0] == "model" and sources[-1] == "fallback"
    pane, calls = start(daily_budget_usd=0.0005).pane("a"), len(server.calls)
    assert "budget of $0.0005 is spent" in pane.classify(log(7)).error
    assert len(server.calls) == calls
    assert pane.classify(log(8, at=NOW + 86_400)).source == "model"


@given(st.text(), st.text(st.characters(exclude_characters="{")), st.text())
def test_a_whole_object_is_found_in_any_surroundings(headline, before, after):
    written = json.dumps({"activity": "idle", "headline": headline})
    text, verdict = parse_reply(Reply(before + written + after, Usage()), ReplySchema(Verdict))
    assert (text, verdict.headline) == (written, headline)


@given(
    st.lists(
        st.sampled_from(['{"activity":', '"idle"', '"\ud800"', *'{}[],"', "1e999", "NaN"])
        | st.text()
    )
)
def test_any_other_reply_is_a_call_error_or_a_verdict_that_can_be_stored(pieces):
    try:
        text, verdict = parse_reply(Reply("".join(pieces), Usage()), ReplySchema(Verdict))
    except CallError as failure:
        assert failure.failure.is_bad_reply
    else:
        assert Verdict.model_validate_json(text.encode()) == verdict


def test_a_cut_reply_does_not_yield_the_object_inside_it():
    with pytest.raises(CallError, match="invalid"):
        parse_reply(
            Reply('{"x": {"activity": "idle"}, "activity": "wai', Usage()), ReplySchema(Verdict)
        )


@pytest.mark.parametrize("keep", [(), ("blank_lines",)])
def test_a_tall_dialog_that_is_drawn_in_two_steps_is_sent_whole(server, start, keep):
    paths = "".join(f"  $ rm -r build/{word}\n" for word in WORDS[:14])
    dialog = f"  Run the following command?\n\n  Reason: the objects are stale\n\n{paths}"
    options = "\n› 1. Yes, proceed\n  2. No\n\n  Press enter to confirm"
    pane, above = start(keep=keep).pane("a"), log(0, lines=30).text
    for text in (dialog, dialog + options):
        pane.classify(Frame(f"{above}\n\n{text}", "codex", at=NOW))
    assert all(line in server.calls[1].texts[-1] for line in dialog.split("\n"))
    assert ("@same" in server.calls[1].texts[-1]) == (not keep)
