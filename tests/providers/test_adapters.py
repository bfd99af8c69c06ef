"""What is particular to each vendor."""

import sys

import pytest

from tests.loopback import Act, count, error
from tests.screens import NOW, entries, log
from transcript import ConfigError

ANSWER = {"content": {"parts": [{"text": "hm", "thought": True}, {"text": '{"activity":"idle"}'}]}}


def two_calls(classifier, pause_s=1):
    return [classifier.pane("a").classify(log(n, at=NOW + n * pause_s)) for n in range(2)]


@pytest.mark.parametrize("provider", ["gemini", "anthropic", "openai", "local"])
def test_a_provider_that_is_named_but_not_configured_is_an_error(start, provider):
    with pytest.raises(ConfigError, match=f"{provider} is not configured: set"):
        start(provider=provider)


@pytest.mark.parametrize("extra", ["anthropic", "openai"])
def test_a_missing_extra_names_the_install_command(server, start, monkeypatch, extra):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(ConfigError, match=rf'pip install "\.\[{extra}\]"'):
        start(provider=extra)


def test_gemini_is_the_default_on_v1beta_and_the_environment_can_change_its_model(
    server, start, monkeypatch
):
    start(experiment="arm-a").pane("a").classify("one")
    monkeypatch.setenv("TRANSCRIPT_MODEL", "gemini-3.5-flash-lite")
    start(thinking="low").pane("a").classify("one")
    first, second = server.calls
    assert first.path == "/v1beta/models/gemini-3.1-flash-lite:generateContent"
    assert "labels" not in first.body and "gemini-3.5-flash-lite" in second.path
    assert second.body["generationConfig"]["thinkingConfig"] == {"thinkingLevel": "LOW"}


def test_vertex_caches_explicitly_and_labels_its_requests(server, start, monkeypatch, db):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "1")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "project")
    start("hybrid", experiment="arm-a").pane("a").classify("one")
    (call,) = server.calls
    assert "/projects/project/locations/global/" in call.path and call.explicit
    assert (call.body["labels"], call.headers["authorization"]) == (
        {"experiment": "arm-a"},
        "Bearer dummy",
    )
    assert {(entry.provider, entry.experiment) for entry in entries(db)} == {("vertex", "arm-a")}


def test_gemini_thoughts_are_billed_as_output_and_cached_tokens_never_pass_the_prompt(
    server, start
):
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 1003}
    usage |= {"candidatesTokenCount": 10, "thoughtsTokenCount": 90}
    server.script.append(Act(body={"candidates": [ANSWER], "usageMetadata": usage}))
    result = start().pane("a").classify("one")
    assert result.cost_usd == pytest.approx((1000 * 0.025 + 100 * 1.5) / 1e6)
    assert (result.usage.thought_tokens, result.verdict.activity) == (90, "idle")


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ({"promptFeedback": {"blockReason": "OTHER"}}, "blocked"),
        ({"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}]}, "cut"),
        ({"candidates": [{"finishReason": "CONTINUATION", "continuationToken": "YQ=="}]}, "cut"),
        ({"candidates": [{"content": {"parts": [{"text": 7}]}}]}, "unavailable"),
        ({"candidates": 7}, "unavailable"),
    ],
)
def test_gemini_answers_with_nothing_in_them(server, start, body, failure):
    server.script.append(Act(body=body))
    assert start(attempts=1).pane("a").classify("one").error.startswith(failure)


def test_a_provider_that_reports_no_usage_is_still_held_under_the_cap(server, start):
    server.script.extend([Act(body={"candidates": [ANSWER]})] * 30)
    pane = start(cap_tokens=4000).pane("a")
    assert "cap" in [pane.classify(log(step, lines=10)).reset_reason for step in range(30)]
    assert max(call.tokens for call in server.calls) <= 4000


def test_retry_info_is_honoured_and_an_unnamed_pause_doubles(server, start):
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "17s"}
    server.script.extend([error(429, "Quota", details=[info]), *[error(429, "Exhausted")] * 3])
    pane, called_at = start().pane("a"), []
    for second in range(60):
        pane.classify(log(0, at=NOW + second))
        called_at += [second] * (len(server.calls) - len(called_at))
    assert called_at == [0, 17, 22, 32, 52]


@pytest.mark.parametrize(
    ("retention", "ttl", "price", "state"),
    [("short", "5m", 1.25, "cold"), ("long", "1h", 2, "warm")],
)
def test_anthropic_marks_the_prompt_and_the_moving_end(server, start, retention, ttl, price, state):
    first, later = two_calls(start(provider="anthropic", cache_retention=retention), pause_s=1000)
    body = server.calls[1].body
    blocks = [body["system"][0], *(message["content"][0] for message in body["messages"])]
    mark = {"type": "ephemeral", "ttl": ttl}
    assert [block.get("cache_control") for block in blocks] == [
        mark,
        *[None] * (len(blocks) - 2),
        mark,
    ]
    assert later.state == state
    call = server.calls[0]
    assert first.usage.written_tokens == call.tokens
    assert first.cost_usd == pytest.approx((call.tokens * price + count(call.reply) * 5) / 1e7)


@pytest.mark.parametrize(("provider", "model"), [("anthropic", None), ("openai", "gpt-5.6-luna")])
def test_a_stateless_call_pays_no_write_premium(server, start, provider, model):
    results = two_calls(start("stateless", provider, model=model))
    assert results[1].usage.written_tokens == 0
    assert "breakpoint" not in str(server.calls[1].body) and "cache_control" not in str(
        server.calls[1].body
    )


def test_openai_has_a_stable_key_for_each_pane_and_a_strict_schema(server, start):
    two_calls(start(provider="openai", model="gpt-5.4-nano", cache_retention="long"))
    start(provider="openai", model="gpt-5.4-nano").pane("b").classify("one")
    first, second, other = (call.body for call in server.calls)
    assert first["prompt_cache_key"] == second["prompt_cache_key"] != other["prompt_cache_key"]
    assert (first["prompt_cache_retention"], other["prompt_cache_retention"]) == (
        "24h",
        "in_memory",
    )
    assert first["response_format"]["json_schema"]["schema"]["additionalProperties"] is False


def test_newer_openai_models_get_cache_options_and_their_write_premium_is_booked(server, start):
    first, _ = two_calls(start(provider="openai", model="gpt-5.6-luna"))
    call = server.calls[0]
    assert call.body["prompt_cache_options"] == {"mode": "implicit", "ttl": "30m"}
    assert "prompt_cache_retention" not in call.body
    assert "prompt_cache_breakpoint" in call.body["messages"][0]["content"][0]
    assert first.cost_usd == pytest.approx((call.tokens * 0.25 + count(call.reply) * 1.2) / 1e6)


def test_a_base_url_alone_means_a_local_server_which_is_sent_no_vendors_key(server, start):
    classifier = start(base_url=f"{server.url}/v1")
    result = classifier.pane("a").classify("one")
    assert (classifier.provider, classifier.model, result.cost_usd) == ("local", "tiny", None)
    assert "test-key" not in str(server.calls[0].headers)


@pytest.mark.parametrize("told", [{"max_model_len": 4096}, {"meta": {"n_ctx": 4096}}])
def test_a_small_context_window_lowers_the_cap(server, start, told):
    server.models = [{"id": "tiny", **told}]
    pane = start(provider="local").pane("a")
    assert "cap" in [pane.classify(log(step, lines=10)).reset_reason for step in range(25)]
    assert max(call.tokens for call in server.calls) <= 4096 - 512


@pytest.mark.parametrize(
    ("provider", "overflow"),
    [
        ("local", error(400, "request exceeds the available context size", n_ctx=4096)),
        ("local", error(500, "Context size has been exceeded.")),
        ("openai", error(400, "This model's maximum context length is 4096 tokens.")),
        ("anthropic", error(400, "prompt is too long: 4200 tokens > 4096 maximum")),
        ("gemini", error(400, "The input token count (4200) exceeds the maximum number allowed")),
    ],
)
def test_an_overflow_compacts_and_carries_on(server, start, provider, overflow):
    classifier = start(provider=provider)
    for step in range(9):
        classifier.pane("a").classify(log(step, lines=25))
    server.script.append(overflow)
    result = classifier.pane("a").classify(log(9, lines=25))
    assert (result.source, result.reset_reason) == ("model", "cap")
    assert classifier.cap_tokens < 4096


@pytest.mark.parametrize("model", ["gpt-5.6-luna", "gpt-6-luna"])
def test_panes_share_a_cache_key_where_keys_keep_caches_apart(server, start, model):
    classifier = start(provider="openai", model=model)
    for pane in "ab":
        classifier.pane(pane).classify("one")
    first, second = (call.body["prompt_cache_key"] for call in server.calls)
    assert first == second


def test_a_reply_that_anthropic_could_not_hold_to_the_schema_is_billed_and_discarded(server, start):
    body = {
        "content": [{"type": "text", "text": '{"activity": "idle"}'}],
        "stop_reason": "schema_enforcement_failed",
        "usage": {"input_tokens": 900, "output_tokens": 9},
    }
    server.script.append(Act(body=body))
    result = start(provider="anthropic").pane("a").classify("one")
    assert (result.source, result.usage.input_tokens) == ("fallback", 900) and result.cost_usd


@pytest.mark.parametrize("provider", ["gemini", "vertex"], indirect=True)
@pytest.mark.parametrize(("timeout_s", "sent"), [(9, "10"), (20.5, "21")])
def test_gemini_is_told_no_deadline_under_ten_seconds(provider, server, start, timeout_s, sent):
    assert start("hybrid", provider, timeout_s=timeout_s).pane("a").classify("1").source == "model"
    (call,) = server.calls
    assert call.explicit and call.headers["x-server-timeout"] == sent
