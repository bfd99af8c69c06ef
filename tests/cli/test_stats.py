import re
from dataclasses import replace

import pytest

from tests.screens import NOW, Scripted
from tests.store.test_ledger_sums import store
from transcript import Frame, Reply, Usage
from transcript.store import ledger
from transcript.store.database import Database
from transcript.store.ledger_row import LedgerRow

CALL = LedgerRow(at=NOW, kind="verdict", pane="a", model="tiny", cost_usd=0.01)
AGREED = replace(CALL, rules_activity="waiting", model_activity="waiting")
DISAGREED = replace(AGREED, model_activity="idle")


def test_the_dearest_cause_comes_first_and_the_shares_cover_the_bill(cli, any_db):
    rows = [
        *[replace(CALL, cause="sample")] * 3,
        replace(CALL, cause="dialog", cost_usd=0.14),
        replace(CALL, cost_usd=0.02),
        replace(CALL, kind="summary"),
        replace(CALL, kind="skipped", cost_usd=0.0, held=4),
    ]
    store(any_db, rows)
    table = cli("stats", "--by", "cause", "--db", any_db).out.split("\n\n")[1]
    assert [[words[0], *words[-3:]] for words in map(str.split, table.splitlines()[1:])] == [
        ["dialog", "1", "$0.1400", "70%"],
        ["sample", "3", "$0.0300", "15%"],
        ["(unknown)", "1", "$0.0200", "10%"],
        ["(summary)", "1", "$0.0100", "5%"],
    ]
    assert "There is a new dialog." in table.splitlines()[1]


def test_causes_are_listed_though_the_model_has_no_price(cli, db):
    store(db, [replace(CALL, cause="sample", cost_usd=None)])
    assert re.search(r"sample .* 1 +unpriced +-", cli("stats", "--by", "cause", "--db", db).out)


@pytest.mark.parametrize(
    ("agreed", "calls", "poor"), [(7, 10, True), (8, 10, False), (0, 9, False), (0, 10, True)]
)
def test_poor_agreement_gets_advice(agreed, calls, poor, cli, db):
    store(db, [CALL, *[AGREED] * agreed, *[DISAGREED] * (calls - agreed)])
    stats = cli("stats", "--json", "--db", db).json
    assert (stats["sure_agreed"], stats["sure_calls"]) == (agreed, calls)
    for words in ([], ["--html"]):
        out = cli("stats", "--db", db, *words).out
        assert f"with {agreed} of {calls} sure readings" in out
        assert ("transcript eval" in out) == ("--provider rules" in out) == poor


def test_each_model_has_its_own_agreement(cli, db):
    store(db, [DISAGREED, replace(AGREED, model="large")])
    out = cli("stats", "--by", "model", "--db", db).out
    assert re.search(r"Agreed\nlarge .* 100%\ntiny .* 0%\n", out)


def test_the_offline_provider_has_no_record(cli, db):
    store(db, [replace(DISAGREED, simulated=True)] * 20)
    assert "sure" not in cli("stats", "--db", db).out
    assert cli("stats", "--disagreements", "--json", "--db", db).json == {"disagreements": []}


def test_disagreements_come_with_their_turns_while_those_are_kept(start, cli, any_db):
    classifier = start(provider="offline", db=any_db)
    for pane, at, text in [("a", 0, "$ make"), ("a", 1, "Deploy? [y/N]"), ("b", 1, "Other")]:
        classifier.pane(pane).classify(Frame(text, at=NOW + at))
    store(any_db, [AGREED, replace(DISAGREED, at=NOW + 1)])

    def listed(*words):
        return cli("stats", *words, "--disagreements", "--db", any_db, "--json").json[
            "disagreements"
        ]

    (found,) = listed()
    assert (found["rules_activity"], found["model_activity"]) == ("waiting", "idle")
    assert found["turn"]["number"] == 2 and "Deploy? [y/N]" in found["turn"]["content"]
    assert listed("b") == []
    out = cli("stats", "--disagreements", "--db", any_db).out
    assert "epoch 1, turn 2\nThe rules read waiting, and tiny said idle." in out
    assert "  Deploy? [y/N]\n" in out

    classifier.forget("a")
    assert listed() == [found | {"turn": None}]
    out = cli("stats", "--disagreements", "--db", any_db).out
    assert "no longer kept" in out and "Deploy" not in out


def test_a_weak_model_is_shown_up_from_its_calls_to_their_turns(start, cli, db):
    weak = Scripted(lambda _: Reply('{"activity": "idle", "headline": "Nothing"}', Usage(100)))
    classifier = start("paced", weak)
    for n in range(10):
        classifier.pane(f"p{n}").classify(Frame(f"Deploy {n}? [y/N] ", "bash", at=NOW))
    stats = classifier.stats()
    assert (stats["sure_agreed"], stats["sure_calls"]) == (0, 10)
    assert "transcript eval" in cli("stats", "--db", db).out
    assert list(cli("stats", "--by", "cause", "--json", "--db", db).json["groups"]) == ["first"]
    assert "  Deploy 7? [y/N]" in cli("stats", "--disagreements", "--db", db).out


def test_only_the_last_disagreements_are_listed(cli, db):
    store(db, [replace(DISAGREED, at=NOW + n) for n in reversed(range(30))])
    listed = cli("stats", "--disagreements", "--json", "--db", db).json["disagreements"]
    assert [each["at"] - NOW for each in listed] == list(range(20, 30))


def test_disagreements_refuse_a_format_that_they_do_not_have(cli, db):
    ran = cli("stats", "--disagreements", "--csv", "--db", db)
    assert ran.code == 2 and "does not go with --csv" in ran.err


def test_the_page_charts_the_dearest_panes_and_sums_the_rest(cli, db):
    calls = [LedgerRow(at=n, kind="verdict", pane=f"pane-{n}.", cost_usd=n) for n in range(20)]
    with Database(db) as database, database.writing() as connection:
        ledger.add(connection, calls + calls[:1])
    page = cli("stats", "--db", db, "--html").out
    assert re.findall(r"pane-(\d+)\.", page) == [str(n) for n in range(19, 3, -1)]
    assert "The other 4 made 5 calls, which cost $6.0000." in page
