"""What holds under every policy: limits on money, and which text is sent and kept."""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.loopback import Act
from tests.screens import LONG_PROMPT, NOW, Scripted, entries, log, rows
from transcript import (
    CallError,
    ConfigError,
    Failure,
    Frame,
    Reply,
    StoreError,
    TranscriptError,
    Usage,
)
from transcript.pane.fence import WITHHELD
from transcript.store import ledger
from transcript.store.chain import verify
from transcript.store.database import Database
from transcript.store.timeline import last_verdicts

DAY = 86_400


def sent(call):
    return "\n".join(call.texts[1:])


def stored_bytes(db):
    return b"".join(path.read_bytes() for path in Path(db).parent.glob("panes.db*"))


@pytest.mark.parametrize(("printing", "most"), [(False, 7), (True, 10)])
def test_billed_failures_back_off_whether_or_not_the_screen_changes(start, printing, most):
    pane = start("hybrid", Scripted(lambda _: Reply("", Usage(100), Failure.BLOCKED))).pane("a")
    frames = (log(step * printing, at=NOW + 3 * step) for step in range(200))
    assert sum(bool(pane.classify(frame).cost_usd) for frame in frames) <= most


def test_only_our_own_schema_has_a_limit_and_a_cut_reply_names_its_fix(server, start):
    server.script.append(Act('{"activity": "ru', "cut"))
    ours = start()
    assert "max_output_tokens" in ours.pane("a").classify(log(0)).fix
    assert ours.pane("b").classify(log(0)).source == "model", "other panes go on"
    start(schema=dict).pane("c").classify(log(0))
    limits = [call.body["generationConfig"].get("maxOutputTokens") for call in server.calls]
    assert limits == [512, 512, None]


@pytest.mark.parametrize(
    ("keys", "calls"),
    [({}, 2), ({"daily_budget_usd": None}, 4), ({"provider": "local"}, 4)],
)
def test_a_hosted_model_with_no_price_gets_a_number_of_calls_a_day(server, start, keys, calls):
    for step in range(4):
        with start(model="mystery", daily_unpriced_calls=2, **keys) as classifier:
            result = classifier.pane("a").classify(log(step))
    assert len(server.calls) == calls and (calls == 4 or "under `prices`" in result.error)


def test_a_silent_provider_pauses_all_panes_until_a_probe_is_answered(start):
    asked = []

    def answer(request):
        asked.append(request.at - NOW)
        if request.at < NOW + 100:
            raise CallError(Failure.TIMEOUT, "Nothing came.")
        return Reply('{"activity": "running"}', Usage(100))

    classifier = start(provider=Scripted(answer))
    for second in range(0, 220, 10):
        classifier.pane(str(second)).classify(log(0, at=NOW + second))
    assert asked == [0, 10, 20, 80, 200, 210]


@pytest.mark.parametrize("counts", [(2000, -(10**7)), (2**31, 9), (10**20, 9), (2000, 10**6)])
def test_a_count_that_cannot_be_true_is_no_count(server, start, db, counts):
    usage = dict(zip(("promptTokenCount", "candidatesTokenCount"), counts, strict=True))
    content = {"parts": [{"text": '{"activity": "running"}'}]}
    server.script.append(Act(body={"candidates": [{"content": content}], "usageMetadata": usage}))
    result = start().pane("a").classify(log(0))
    assert result.source == "model" and 0 < result.cost_usd < 0.001 and entries(db)[0].estimated


def test_a_cache_that_is_still_being_made_at_the_end_is_booked_once(server, start, db, monkeypatch):
    for wait in ("prompt_cache._LONGEST", "engine._CLOSING", "engine._BOOKING"):
        monkeypatch.setattr(f"transcript.engine.{wait}_WAIT_S", 0)
    server.hang(server.cache_script)
    with start("hybrid", prompt=LONG_PROMPT) as classifier:
        classifier.pane("a").classify(log(0))
        while not server.created():
            time.sleep(0.01)
    (cache,) = (row for row in entries(db) if row.kind == "cache")
    assert cache.estimated and cache.cost_usd > 0


def test_a_program_that_never_closes_still_books_its_call(server, db):
    server.hang()
    program = (
        "import sys, threading, transcript\n"
        "pane = transcript.Classifier(sys.argv[1], 'transcript').pane('a')\n"
        "threading.Thread(target=pane.classify, args=['text'], daemon=True).start(); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program, db], stdin=subprocess.PIPE) as process:
        while not server.calls and process.poll() is None:
            time.sleep(0.01)
        process.communicate(b"\n")
    assert [(row.outcome, row.estimated) for row in entries(db)] == [("cancelled", True)]


def test_a_paid_call_is_booked_at_the_end_if_the_database_comes_back_in_time(
    start, db, monkeypatch
):
    add, tries = ledger.add, []

    def down_for_a_while(*arguments):
        tries.append(arguments)
        if len(tries) < 5:
            raise StoreError("down")
        add(*arguments)

    with start("transcript", "offline") as classifier:
        monkeypatch.setattr(ledger, "add", down_for_a_while)
        assert classifier.pane("a").classify(log(0)).failure == "store"
    assert [row.outcome for row in entries(db)] == ["store"]


def test_a_cancelled_acall_that_has_not_begun_makes_no_call(server, start):
    pane, release = start("transcript").pane("a"), server.hang()

    async def cancel_the_second():
        await pane.aread(log(0))
        first = asyncio.create_task(pane.acall())
        while not server.calls:
            await asyncio.sleep(0.01)
        await pane.aread(log(1))
        second = asyncio.create_task(pane.acall())
        await asyncio.sleep(0.01)
        second.cancel()
        await asyncio.gather(second, return_exceptions=True)
        release.set()
        await first

    asyncio.run(cancel_the_second())
    assert pane.call().source == "model" and len(server.calls) == 2


@pytest.mark.parametrize(
    "named", [{"model": "gemini-3.5-flash"}, {"prompt": "Mine."}, {"schema": dict}]
)
def test_a_task_with_no_credentials_is_an_error_unless_offline_is_named(start, named):
    with pytest.raises(ConfigError, match="name `offline`"):
        start(**named)
    assert start(provider="offline", **named).pane("a").classify("text").simulated


def test_the_rules_alone_make_no_call_and_book_nothing(server, start, db):
    with start("hybrid", "rules") as classifier:
        pane = classifier.pane("a")
        result = pane.classify("Go on? [y/N]", force=True)
        assert (result.verdict.activity, result.source, result.due_at) == ("waiting", "rules", None)
        assert pane.summarize("text") is None and result.changes
    assert (server.calls, entries(db)) == ([], [])


def test_a_released_id_starts_afresh_and_its_turns_can_still_be_read(server, start, any_db, cli):
    with start(db=any_db) as first:
        first.pane("%3").note("Never say waiting.")
        first.pane("%3").classify(Frame("the merger", at=NOW))
        first.pane("%3").read(Frame("its price", at=NOW))
        first.pane("%3").summarize("the merger")
        first.release("%3")
    assert cli("show", "%3", "--db", any_db, "--json").json["verdict"]["headline"] == "Call 1"
    pane = start(db=any_db).pane("%3")
    result = pane.classify(Frame("make", at=NOW + 1))
    assert (result.reset_reason, pane.summary) == ("first_call", None)
    assert sent(server.calls[-1]) == "@keyframe\n@screen\nmake"
    assert result.changes[0].kind == "activity" and cli("verify", "--db", any_db).code == 0


def test_a_release_by_another_process_withholds_nothing_from_the_next_pane(server, start):
    pane = start().pane("%3")
    pane.classify(Frame("the merger\n$ make", at=NOW))
    start().release("%3")
    pane.classify(Frame("$ make\ncc main.c", at=NOW))
    assert sent(server.calls[-1]) == "@keyframe\n@screen\n$ make\ncc main.c"


def test_two_hosts_keep_their_panes_apart_even_if_both_opened_first(
    server, start, any_db, monkeypatch
):
    def on(host):
        monkeypatch.setattr("socket.gethostname", lambda: host)
        return start(db=any_db)

    panes = {host: on(host).pane("%0") for host in ("north", "south")}
    assert [pane.state_at(NOW) for pane in panes.values()] == ["cold"] * 2
    for step in range(3):
        for host, pane in panes.items():
            pane.note(f"Mind {host}.")
            result = pane.classify(Frame(f"{host} {'abc'[step]}", at=NOW))
            assert ("north" in sent(server.calls[-1])) != ("south" in sent(server.calls[-1]))
            assert result.state == ("warm" if step else "cold")
    assert on("south").forget("%0") and list(on("north").panes()) == ["%0"]


@pytest.mark.parametrize("policy", ["hybrid", "explicit"])
@pytest.mark.parametrize("by", ["itself", "another", "another, while it is down"])
def test_what_was_forgotten_is_not_sent_from_the_scrollback(server, start, policy, by):
    classifier, old = start(policy), "the merger\n────\nits price"
    classifier.pane("a").classify(Frame("the merger", title="Plans", at=NOW))
    classifier.pane("a").read(Frame(old, title="Plans", at=NOW))
    if "down" in by:
        classifier.close()
    (classifier if by == "itself" else start()).forget("a")
    for text in ("in an editor", f"{old}\nmake"):
        pane = (start(policy) if "down" in by else classifier).pane("a")
        pane.classify(Frame(text, rows=2, title="Plans", at=NOW + 1))
    assert pane.summarize(Frame(f"older still\n{old}\nmake", rows=1))
    for call in server.calls[-2:]:
        assert not any(word in sent(call) for word in ("merger", "price", "Plans", "older"))
        assert f"{WITHHELD}\n" in sent(call) and sent(call).endswith("make")


def test_what_was_printed_while_excluded_is_neither_sent_nor_logged(server, start, db):
    with start() as first:
        first.pane("a").classify(Frame("psql", at=NOW))
        first.pane("a").exclude()
    shown = "psql\npatient with hepatitis\nme@host:~$"
    for text in (shown, f"{shown} make\ncc main.c"):
        with start() as later:
            later.pane("a").classify(Frame(text, "bash", at=NOW + 1))
    assert "cc main.c" in sent(server.calls[-1]) and "hepatitis" not in sent(server.calls[-1])
    assert b"hepatitis" not in stored_bytes(db)


def test_lines_that_wait_for_a_call_when_a_pane_is_excluded_are_not_sent(server, start):
    pane = start().pane("a")
    pane.classify(Frame("$ ls", at=NOW))
    pane.read(Frame("$ ls\nhepatitis", at=NOW))
    pane.exclude()
    pane.classify(Frame("$ ls\nhepatitis", context="patient Jones", at=NOW), force=True)
    pane.classify(Frame("$ ls\nhepatitis\n$ make", at=NOW))
    assert "$ make" in sent(server.calls[-1])
    assert not any("hepatitis" in sent(call) or "Jones" in sent(call) for call in server.calls)


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ({}, {"redact_patterns": r"MRN-\d+"}),
        ({"redact_patterns": r"MRN-\d+"}, {}),
        ({"provider": "rules"}, {}),
        ({"policy": "explicit", "verbatim": True, "redact": False},) * 2,
    ],
)
@pytest.mark.parametrize("forgotten", ["then", "now"])
def test_a_fence_holds_whatever_policy_had_read_the_pane(server, start, then, now, forgotten):
    shown = "$ cat chart\nhepatitis, MRN-4711"
    with start(**then) as first:
        first.pane("a").classify(Frame(shown, at=NOW))
        if forgotten == "then":
            first.forget("a")
    server.calls.clear()
    later = start(**now)
    if forgotten == "now":
        later.forget("a")
    for more in ("", "\n$ make"):
        later.pane("a").classify(Frame(shown + more, at=NOW))
    assert "$ make" in sent(server.calls[-1]) and "hepatitis" not in sent(server.calls[-1])


def test_a_summary_leaves_out_what_is_above_a_forgotten_screen(server, start):
    classifier = start()
    classifier.pane("a").classify(Frame("its price", at=NOW))
    classifier.forget("a")
    classifier.pane("a").summarize(Frame("the merger\nits price\n$ ls", rows=2))
    assert sent(server.calls[-1]).endswith(f"@screen\n{WITHHELD}\n$ ls")
    assert "merger" not in sent(server.calls[-1])


@pytest.mark.parametrize("method", ["classify", "summarize"])
def test_a_call_is_not_retried_once_its_pane_is_forgotten(start, method):
    asked = []

    def answer(request):
        asked.append(request)
        start(provider="rules").forget("a")
        raise CallError(Failure.UNAVAILABLE, "Busy.")

    getattr(start(provider=Scripted(answer)).pane("a"), method)("the merger")
    assert len(asked) == 1


def test_processes_that_share_a_budget_do_not_each_spend_it(start, db):
    keys = {"daily_budget_usd": 0.1, "prices": {"model": {"input": 10, "output": 0}}}
    provider = Scripted(lambda _: Reply('{"activity": "running"}', Usage(1000)))
    provider.model = "model"
    panes = [start("hybrid", provider, **keys).pane(name) for name in "abcd"]
    for step in range(9):
        for pane in panes:
            pane.classify(log(step))
    assert 0.099 < sum(row.cost_usd for row in entries(db)) < 0.111


@pytest.mark.parametrize("pattern", [r"(?s)BEGIN.*END", r"a\nb", r"PIN:\t\d+", r"a[\s\S]*b"])
def test_a_pattern_that_no_one_line_could_match_is_refused(start, pattern):
    with pytest.raises(ConfigError, match="one line at a time"):
        start(redact_patterns=pattern)


@pytest.mark.parametrize("pattern", [r"^  pay: .*", r"^pay: [^\n]*", r"pay:[ \t]+C:\\n\d+"])
def test_a_pattern_matches_with_or_without_the_indentation(server, start, pattern):
    start(redact_patterns=pattern).pane("a").classify(Frame("Ann\n  pay: C:\\n9000", at=NOW))
    assert sent(server.calls[-1]).endswith("Ann\n  [redacted]")


@pytest.mark.parametrize("pattern", [r"key\(?s\)?: \w+", r"pin:[[:space:]\t]*\d+"])
def test_a_pattern_that_only_looks_as_if_it_spanned_lines_is_taken(start, pattern):
    assert start(redact_patterns=pattern).policy.redact_patterns == (pattern,)


def test_a_new_pattern_also_covers_what_was_stored_before_it(server, start):
    said = {"activity": "running", "headline": "On ACME-1", "events": ["Closed ACME-2"]}
    server.script.append(Act(json.dumps(said)))
    with start() as first:
        first.pane("a").note("Watch ACME-3.")
        first.pane("a").classify(Frame("ACME-4", at=NOW))
        first.pane("a").read(Frame("ACME-5 came and went", at=NOW))
    result = start(redact_patterns=r"ACME-\d").pane("a").classify(Frame("next", at=NOW))
    assert result.reset_reason == "settings_changed"
    assert "ACME" not in sent(server.calls[-1]) and "came and went" in sent(server.calls[-1])


def test_a_verbatim_policy_stores_no_screen_text(server, start, db):
    with start("explicit", verbatim=True, redact=False) as classifier:
        pane = classifier.pane("a")
        pane.classify("marmalade one")
        pane.read("error: marmalade two\nme@host:~$")
        pane.classify("Eat the marmalade? [y/N]")
        pane.read("marmalade four")
    assert b"marmalade" not in stored_bytes(db) and rows(db, "SELECT count(*) FROM turns") == [(2,)]


def test_text_is_kept_for_as_long_as_the_policy_that_wrote_it_says(start, any_db):
    now = time.time()
    for pane, days in (("short", 14), ("long", 90), ("for good", None), ("still read", 14)):
        with start(provider="offline", db=any_db, retention_days=days) as writer:
            for age in (60, 59):
                writer.pane(pane).classify(log(age, at=now - age * DAY))
    with start(provider="rules", db=any_db, retention_days=14) as reader:
        reader._shared._pruned_at = now
        reader.pane("still read").classify(Frame("Go on? [y/N]", at=now - DAY))
    with start(provider="offline", db=any_db, retention_days=1) as other:
        other.pane("new").classify(log(0, at=now))
    with Database(any_db) as database:
        audit = verify(database)
    assert (audit.faults, audit.turns) == ([], 5)
    later = start(provider="offline", db=any_db)
    assert set(later.panes()) == {"long", "for good", "still read", "new"}
    assert later.pane("still read").classify(log(0, at=now)).reset_reason == "first_call"
    with Database(any_db) as database:
        assert verify(database).faults == []


@pytest.mark.parametrize(("first", "then", "left"), [(None, 14, 2), (7, None, 1)])
def test_a_later_writer_does_not_change_how_long_a_panes_earlier_text_is_kept(
    start, any_db, first, then, left
):
    now = time.time()
    for days, at in ((first, now - 60 * DAY), (then, now)):
        with start(provider="offline", db=any_db, retention_days=days) as writer:
            writer._shared._pruned_at = now
            writer.pane("a").classify(Frame(f"Keep it for {days}? [y/N]", at=at))
            if at < now:
                writer.pane("a").summarize(Frame("text", at=at))
    start(provider="offline", db=any_db).prune()
    with Database(any_db) as database:
        assert (verify(database).turns, len(last_verdicts(database, "a"))) == (left, left)
    assert bool(start(provider="offline", db=any_db).pane("a").summary) == (left == 2)


def test_what_an_earlier_release_stored_is_left_until_it_is_pruned(start, db, monkeypatch):
    Path(db).write_bytes((Path(__file__).parents[1] / "data/format-0001.db").read_bytes())
    monkeypatch.setattr(time, "time", lambda: NOW + 99 * DAY)
    with start(provider="offline") as classifier:
        classifier.pane("new").classify(log(0, at=NOW + 99 * DAY))
    assert rows(db, "SELECT count(*) FROM turns") == [(8,)]
    assert start(provider="offline").prune() == 3
    assert rows(db, "SELECT count(*) FROM turns") == [(1,)]


def test_a_forked_child_is_refused_and_leaves_the_parents_classifier_whole(start, monkeypatch):
    classifier = start(provider="offline")
    pane = classifier.pane("a")
    with monkeypatch.context() as in_a_child:
        in_a_child.setattr(os, "getpid", lambda: 0)
        for use in (pane.classify, pane.read, pane.note, classifier.pane, classifier.forget):
            with pytest.raises(TranscriptError, match="make a new one in each process"):
                use("a")
        classifier.close()
    assert pane.classify("text").source == "model"
