"""What every adapter must do, through its real SDK."""

import asyncio
import socket

import pytest

from tests.loopback import SHORT_TIMEOUT_S, Act, count, error
from tests.screens import NOW, entries, log, rows
from transcript.testing import check_provider


@pytest.fixture
def opened(provider, start):
    """Opens a classifier, and gives a function from a frame to its result."""

    def open_with(**keys):
        classifier = start(provider=provider, **keys)
        return lambda frame, pane="a": classifier.pane(pane).classify(frame)

    return open_with


def test_the_contract_that_callers_are_given_holds(provider, adapter, server):
    check_provider(adapter(provider))
    assert len(server.calls) == 6


def test_each_request_extends_the_last_and_usage_has_one_meaning(opened, server):
    classify = opened()
    results = [classify(log(step)) for step in range(3)]
    first, second, third = server.calls
    assert second.extends(first) and third.extends(second)
    usage = results[2].usage
    assert (usage.input_tokens, usage.cached_tokens) == (third.tokens, second.tokens)
    assert (usage.output_tokens, results[2].verdict.headline) == (count(third.reply), "Call 3")
    settings = [
        {k: v for k, v in c.body.items() if k not in ("contents", "messages")} for c in server.calls
    ]
    assert settings[0] == settings[2] and "waiting" in str(
        {**settings[0], "system": "", "systemInstruction": ""}
    )


def test_an_unusable_reply_is_billed_stays_out_and_is_tried_again(opened, server, db):
    classify = opened(failure_limit=9)
    classify(log(0))
    server.script.extend(
        [Act(""), Act(stop="refused"), Act('{"activity": "ru', "cut"), Act('{"activity": 7}')]
    )
    failed = [classify(log(step)) for step in range(1, 5)]
    assert [r.error.partition(":")[0] for r in failed] == ["blank", "blocked", "cut", "invalid"]
    assert all(r.source == "fallback" and r.usage.input_tokens for r in failed)
    assert classify(log(5)).state == "warm" and server.calls[-1].extends(server.calls[0])
    assert (len(entries(db)), rows(db, "SELECT count(*) FROM turns")) == (6, [(2,)])


def test_trailing_garbage_is_left_out_of_the_transcript(opened, server):
    server.script.append(Act('{"activity": "idle"} and so on and so', "cut"))
    classify = opened()
    assert classify(log(0)).verdict.activity == "idle"
    classify(log(1))
    assert server.calls[1].texts[2] == '{"activity": "idle"}'


def test_overload_and_broken_bodies_are_retried_a_bounded_number_of_times(opened, server, db):
    classify = opened()
    server.script.extend([error(529, "Overloaded"), Act(torn=True)])
    assert classify(log(0)).source == "model"
    server.script.extend(
        [Act(body=b'{"candid'), Act(body=b"<html>", status=502), error(503, "Busy")]
    )
    assert classify(log(1)).error.startswith("unavailable: HTTP 503")
    assert [entry.outcome for entry in entries(db)] == ["unavailable"] * 2 + ["ok"] + [
        "unavailable"
    ] * 3
    assert classify(log(1)).state == "warm"


def test_a_hung_provider_times_out_and_the_pane_recovers(opened, server):
    classify = opened(timeout_s=SHORT_TIMEOUT_S)
    server.hang()
    assert classify(log(0)).error.startswith("timeout") and len(server.calls) == 1
    assert opened()(log(0)).source == "model"


def test_an_async_call_gives_up_on_an_answer_that_trickles(provider, start, server):
    server.script.append(Act(trickle_s=0.05))
    pane = start(provider=provider, timeout_s=0.5).pane("a")
    assert asyncio.run(pane.aclassify(log(0))).error.startswith("timeout")


def test_a_429_pauses_every_pane_for_as_long_as_it_says(opened, server):
    classify = opened()
    server.script.append(error(429, "Slow down", {"Retry-After": "40"}))
    assert classify(log(0)).error.startswith("rate_limited")
    assert "10 s are left" in classify(log(0, at=NOW + 30), "b").error
    assert len(server.calls) == 1
    assert classify(log(0, at=NOW + 41), "b").source == "model"


def test_a_bad_key_is_named_and_not_retried(opened, server):
    server.script.append(error(400, "API key not valid. Please pass a valid API key."))
    assert "API key not valid" in opened()(log(0)).error
    assert len(server.calls) == 1


def test_a_server_that_is_down_gives_a_fallback(opened):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        classify = opened(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}", model="any")
        result = classify("Continue? [y/N]")
    assert (result.source, result.verdict.activity) == ("fallback", "waiting")


def test_one_classifier_serves_one_event_loop_after_another(provider, start, server):
    pane = start(provider=provider, attempts=1).pane("a")
    assert [asyncio.run(pane.aclassify(log(step))).source for step in range(2)] == ["model"] * 2
