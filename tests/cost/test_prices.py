"""Prices by date, model and region."""

from datetime import UTC, datetime

import pytest

from tests.screens import entries, log
from transcript import load_policy
from transcript.cost.prices import rates_for

NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
JUNE = datetime(2026, 6, 30, tzinfo=UTC).timestamp()


def test_a_running_classifier_prices_each_call_at_its_own_date(server, start, db):
    pane = start(model="gemini-3.8-flash").pane("a")
    server.reuse = lambda earlier, call: 0
    for step, at in enumerate([NEW_YEAR - 1, NEW_YEAR]):
        pane.classify(log(step, at=at))
    for row, factor in zip(entries(db), [1, 2], strict=True):
        listed = (row.input_tokens * 0.75 + row.output_tokens * 3.75) / 1e6
        assert row.cost_usd == pytest.approx(listed * factor)


@pytest.mark.parametrize(
    ("model", "at", "usd"),
    [
        ("gemini-3.1-flash-lite", NEW_YEAR - 1, 1.0),
        ("models/gemini-3.1-pro-preview", NEW_YEAR, 4.5),
        ("gemini-3.8-flash", NEW_YEAR - 1, 0.5),
        ("gemini-3.8-flash", NEW_YEAR, 1.0),
    ],
)
def test_storage_is_priced_by_model_and_date(model, at, usd):
    assert rates_for("google", model, load_policy(), at).storage * 1e6 == pytest.approx(usd)


@pytest.mark.parametrize(
    ("model", "at", "factor"),
    [
        ("gemini-3.1-flash-lite", NEW_YEAR, 1.1),
        ("gemini-3.1-flash-lite", JUNE, 1),
        ("gemini-3.1-pro-preview", NEW_YEAR, 1),
        ("gemini-2.5-flash-lite", NEW_YEAR, 1),
    ],
)
def test_a_vertex_region_adds_a_tenth_to_the_tokens_of_stable_new_models(model, at, factor):
    usual, regional = (rates_for("google", model, load_policy(), at, regional=r) for r in (0, 1))
    for meter in ("input", "cached", "output"):
        assert getattr(regional, meter) / getattr(usual, meter) == pytest.approx(factor)


def test_a_policys_own_price_is_taken_as_it_is_in_any_region():
    policy = load_policy(prices={"gemini-3.1-flash-lite": {"input": 1}})
    rates = rates_for("google", "gemini-3.1-flash-lite", policy, NEW_YEAR, regional=True)
    assert (rates.input * 1e6, rates.output * 1e6) == pytest.approx((1, 1.65))
