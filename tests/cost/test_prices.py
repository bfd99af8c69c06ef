"""Prices by date, model and region."""

from datetime import UTC, datetime

import pytest

from tests.loopback import Act
from tests.screens import entries, log
from transcript import load_policy
from transcript.cost.prices import cost_of, rates_for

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


LITE, NEXT = "gemini-3.1-flash-lite", "gemini-3.5-flash-lite"
OWN = {"input": 7, "output": 9}


@pytest.mark.parametrize(
    ("provider", "asked", "served", "prices", "priced_as"),
    [
        ("gemini", LITE, NEXT, {}, NEXT),
        ("gemini", LITE, f"models/{NEXT}-001", {}, NEXT),
        ("gemini", LITE, f"{LITE}-001", {}, LITE),
        ("gemini", LITE, "unheard-of", {}, LITE),
        ("gemini", "an-alias", NEXT, {}, NEXT),
        ("gemini", LITE, NEXT, {LITE: OWN}, LITE),
        ("gemini", LITE, f"{NEXT}-001", {LITE: {"input": 1}, NEXT: OWN}, NEXT),
        ("anthropic", "claude-haiku-5-5", "claude-haiku-4-5-20251001", {}, "claude-haiku-4-5"),
        ("openai", "gpt-6-luna", "gpt-5.6-luna", {}, "gpt-5.6-luna"),
        ("openai", "gpt-6-luna", "gpt-6-luna-2031-01-01", {}, "gpt-6-luna"),
        ("openai", "gpt-6-luna", 7, {}, "gpt-6-luna"),
        ("local", "tiny", "tiny.gguf", {"tiny": OWN, "tiny.gguf": {"input": 1}}, "tiny"),
    ],
)
def test_a_call_is_priced_by_the_model_that_served_and_booked_under_the_one_asked_for(
    server, start, db, provider, asked, served, prices, priced_as
):
    server.script.append(Act(model=served))
    start(provider=provider, model=asked, prices=prices).pane("a").classify("one")
    (row,) = entries(db)
    vendor = {"gemini": "google", "local": None}.get(provider, provider)
    rates = rates_for(vendor, priced_as, load_policy(prices=prices), row.at)
    assert (row.model, row.cost_usd) == (asked, pytest.approx(cost_of(row.usage, rates)))


@pytest.mark.parametrize(
    ("asked", "short", "long", "own", "usd"),
    [
        ("long", 1000, 0, None, 1.25),
        ("short", 0, 1000, None, 2),
        ("short", 600, 400, None, 1.55),
        ("long", 0, 0, None, 2),
        ("short", None, None, None, 1.25),
        ("short", 600, 400, 3, 3),
    ],
)
def test_a_cache_write_is_priced_by_the_lifetime_that_was_reported(
    server, start, asked, short, long, own, usd
):
    split = {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long}
    usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 1000}
    server.script.append(Act(body={"content": [], "usage": usage | {"cache_creation": split}}))
    keys = {"model": "claude-haiku-4-5", "prices": {"claude-haiku-4-5": {"written": own}}}
    result = start(provider="anthropic", cache_retention=asked, **keys).pane("a").classify("one")
    assert result.cost_usd == pytest.approx(usd / 1000)
