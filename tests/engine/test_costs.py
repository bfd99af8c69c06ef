from dataclasses import replace

import pytest

from tests.loopback import count
from tests.screens import LONG_PROMPT, entries, log
from transcript import load_policy
from transcript.cost.prices import Rates
from transcript.cost.totals import Totals
from transcript.engine.cost_rule import Forecast, stopped_paying
from transcript.offline import Offline
from transcript.providers.simulation import BEHAVIOURS

FORECAST = Forecast(
    rates=Rates(input=1, cached=0.1, written=1, output=6),
    prefix=6000,
    history=2000,
    extension=200,
    keyframe=700,
    turns=1,
    rebought=0,
    explicit=True,
    extension_share=0.0,
    opening_share=0.0,
)


def never(earlier, call):
    return 0


def drive(pane, steps, first=0):
    return [pane.classify(log(step, lines=8, kept=30)) for step in range(first, first + steps)]


def warm_share(results):
    return sum(result.state == "warm" for result in results) / len(results)


def test_a_write_premium_makes_a_miss_dearer():
    premium = replace(FORECAST, rates=replace(FORECAST.rates, written=1.25))
    assert premium.extending - FORECAST.extending == 0.25 * 2200


def test_history_stops_paying_at_the_epoch_length_of_least_average_cost():
    def forecast(turns):
        histories = [700 + 200 * n for n in range(turns)]
        sizes = {"history": histories[-1], "rebought": sum(histories[:-1])}
        return replace(FORECAST, extension_share=1.0, turns=turns, **sizes)

    def average(turns):
        return (FORECAST.resetting + sum(forecast(n).extending for n in range(1, turns))) / turns

    chosen = next(turns for turns in range(1, 50) if stopped_paying(forecast(turns)))
    assert chosen == min(range(1, 50), key=average) == 7


@pytest.mark.parametrize(
    ("policy", "keys", "turns"),
    [("adaptive", {}, 1), ("hybrid", {}, 4), ("hybrid", {"adaptive": False}, 40)],
)
def test_where_the_cache_never_hits_an_epoch_has_min_turns_unless_it_runs_to_the_cap(
    server, start, policy, keys, turns
):
    server.reuse = never
    drive(start(policy, prompt=LONG_PROMPT, **keys).pane("a"), 40)
    assert max(len(call.texts) // 2 for call in server.calls[-12:]) == turns


def test_what_is_learnt_is_shared_survives_a_restart_and_follows_a_change(server, start):
    def drive_slowly(pane, steps):
        return [pane.classify(log(step, lines=1, rows=60)) for step in steps]

    server.reuse = never
    with start("hybrid", prompt=LONG_PROMPT, min_turns=2) as first:
        drive(first.pane("a"), 40)
    pane = start("hybrid", prompt=LONG_PROMPT, min_turns=2).pane("b")
    assert warm_share(drive_slowly(pane, range(60, 70))) == 0.5
    server.reuse = lambda earlier, call: earlier
    assert warm_share(drive_slowly(pane, range(70, 130))[-20:]) >= 0.75


def test_a_miss_has_a_reason_and_a_price_and_a_reset_is_none(server, start):
    pane = start().pane("a")
    drive(pane, 3)
    server.reuse = never
    (missed,) = drive(pane, 1, first=3)
    assert missed.miss == "evicted"
    assert missed.rebilled_usd == pytest.approx(server.calls[2].tokens * (0.25 - 0.025) / 1e6)
    pane.reset()
    assert drive(pane, 1, first=4)[0].miss is None


@pytest.mark.parametrize(
    ("policy", "reason"), [("transcript", "never_hits"), ("hybrid", "no_stacking")]
)
def test_a_provider_that_never_hits_gets_one_warning_with_advice(
    server, start, capsys, policy, reason
):
    server.reuse = never
    results = drive(start(policy, adaptive=False).pane("a"), 40)
    assert results[-1].miss == reason and capsys.readouterr().err.count("adaptive") == 1


def test_an_unknown_model_is_unpriced_until_the_policy_prices_it(server, start, cli, db):
    assert start(model="mystery").pane("a").classify("one").cost_usd is None
    assert cli("stats", "--db", db, "--json").json["cost_usd"] is None
    assert "$0.00" not in cli("stats", "--db", db).out
    priced = start(model="mystery", prices={"mystery": {"input": 2, "output": 10}})
    cost, call = priced.pane("b").classify("one").cost_usd, server.calls[-1]
    assert cost == pytest.approx((2 * call.tokens + 10 * count(call.reply)) / 1e6)


def test_the_saving_is_split_by_source_as_the_server_billed_it(server, start, db):
    drive(start("hybrid", prompt=LONG_PROMPT).pane("a"), 20)
    totals, discount = Totals(), (0.25 - 0.025) / 1e6
    for row in entries(db):
        totals.add(row)
    explicit = sum(call.explicit for call in server.calls)
    cache = server.calls[0].explicit * (0.25 + 0.25) / 1e6
    assert totals.savings_usd["explicit_cache"] == pytest.approx(
        explicit * discount - cache, rel=1e-4
    )
    implicit = sum(call.cached for call in server.calls) - explicit
    assert totals.savings_usd["implicit_cache"] == pytest.approx(implicit * discount)
    assert sum(totals.savings_usd.values()) == pytest.approx(totals.stateless_usd - totals.cost_usd)


def test_the_stateless_estimate_is_close_to_what_the_stateless_policy_is_billed(start):
    bills = {}
    for name in ("hybrid", "stateless"):
        classifier = start(name, Offline(load_policy(name), BEHAVIOURS["never"]), db=":memory:")
        drive(classifier.pane("a"), 30)
        bills[name] = classifier.stats()
    assert bills["hybrid"]["stateless_usd"] == pytest.approx(
        bills["stateless"]["cost_usd"], rel=0.02
    )
