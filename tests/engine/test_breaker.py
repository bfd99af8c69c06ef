"""Failures that retrying cannot cure, and calls that report no usage."""

import pytest

from tests.loopback import SHORT_TIMEOUT_S, Act, error
from tests.screens import NOW, entries, log

DAILY = {
    "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}],
}


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "API key not valid."),
        error(402, "Your credit is spent."),
        error(429, "Quota exceeded.", **DAILY),
        error(418, "Nobody knows what this means."),
    ],
)
def test_an_incurable_failure_gets_a_few_probes_an_hour_from_all_panes(server, start, refusal):
    server.script.extend([refusal] * 99)
    classifier = start(db=":memory:")
    results = [
        classifier.pane(str(step % 5)).classify(log(step % 50, at=NOW + 10 * step))
        for step in range(360)
    ]
    assert all(result.source == "fallback" for result in results) and len(server.calls) <= 12
    assert f"HTTP {refusal.status}" in results[-1].error

    server.script.clear()
    assert classifier.pane("0").classify(log(1, at=NOW + 4500)).source == "model"
    assert classifier.pane("1").classify(log(1, at=NOW + 4501)).source == "model"


def test_the_error_says_what_to_fix_and_the_epoch_outlasts_it(server, start, capsys):
    pane = start().pane("a")
    pane.classify(log(0))
    server.script.append(error(400, "API key not valid."))
    assert all("GEMINI_API_KEY" in pane.classify(log(step)).error for step in range(1, 9))
    assert "GEMINI_API_KEY" in capsys.readouterr().err
    assert pane.classify(log(70)).state == "warm"


def test_a_reply_with_no_usage_is_booked_at_an_estimate_and_is_no_miss(server, start, db):
    content = {"parts": [{"text": '{"activity": "running"}'}]}
    server.script.extend([Act(body={"candidates": [{"content": content}]})] * 9)
    pane = start(daily_budget_usd=0.001).pane("a")
    results = [pane.classify(log(step)) for step in range(5)]
    assert [result.source for result in results] == ["model"] * 3 + ["fallback"] * 2
    assert [(row.estimated, row.cost_usd > 0, row.miss) for row in entries(db)] == [
        (True, True, None)
    ] * 3
    assert results[0].usage.input_tokens == 0


def test_a_timed_out_call_is_booked_at_an_estimate_that_outlasts_a_restart(server, start, db):
    server.hang()
    assert start(timeout_s=SHORT_TIMEOUT_S).pane("a").classify(log(0)).cost_usd > 0
    assert [(row.outcome, row.estimated) for row in entries(db)] == [("timeout", True)]
    assert "budget" in start(daily_budget_usd=0.0001).pane("a").classify(log(1)).error
