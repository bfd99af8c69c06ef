"""Which failures say what to fix, and so stop every pane's calls."""

import google.auth
import pytest
from google.auth.exceptions import RefreshError
from google.oauth2.credentials import Credentials

from tests.loopback import Act, error
from tests.providers.requests import asking, failure_of
from tests.screens import NOW, log


def quota(name):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": name}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "17s"},
    ]
    return error(429, "You exceeded your current quota; check your billing.", details=details)


@pytest.mark.parametrize(
    ("status", "named"),
    [(401, "refused the"), (402, "credit"), (403, "permissions"), (404, "`model`")],
)
def test_every_adapter_says_what_to_fix_for_these_statuses(
    provider, adapter, server, status, named
):
    server.script.append(error(status, "No."))
    failed = failure_of(adapter(provider))
    assert failed.failure == "rejected" and named in failed.fix


@pytest.mark.parametrize(
    ("name", "refusal", "failure", "named"),
    [
        (
            "gemini",
            error(400, "API key not valid. Pass a valid one."),
            "rejected",
            "GEMINI_API_KEY",
        ),
        ("gemini", error(400, "API key expired."), "rejected", "GEMINI_API_KEY"),
        ("gemini", error(400, "User location is not supported."), "rejected", "region"),
        ("gemini", quota("GenerateRequestsPerDayPerProjectPerModel"), "rate_limited", "daily"),
        ("gemini", error(429, "Your prepayment credits are depleted."), "rate_limited", "credit"),
        ("gemini", error(400, "The specified schema has too many states"), "rejected", "schema"),
        ("anthropic", error(401, "invalid x-api-key"), "rejected", "ANTHROPIC_API_KEY"),
        ("anthropic", error(400, "Your credit balance is too low"), "rejected", "credit"),
        ("anthropic", error(400, "`temperature` is deprecated"), "rejected", "`temperature`"),
        ("anthropic", error(400, "max_tokens: 900000 > 128000"), "rejected", "max_output_tokens"),
        ("openai", error(429, "Quota.", type="insufficient_quota"), "rate_limited", "credit"),
        ("openai", error(429, "Limit on requests per day (RPD)"), "rate_limited", "daily"),
        ("openai", error(400, "Invalid schema for response_format"), "rejected", "schema"),
        ("openai", error(400, "Unsupported parameter: 'prompt_cache_key'"), "rejected", "settings"),
        ("local", error(401, "Invalid API Key"), "rejected", "TRANSCRIPT_API_KEY"),
        ("local", error(400, "model 'tiny' not found"), "rejected", "tiny"),
        ("local", error(500, "JSON schema conversion failed"), "unavailable", "schema"),
    ],
)
def test_a_failure_that_no_retry_can_cure_says_what_to_fix(
    adapter, server, name, refusal, failure, named
):
    server.script.append(refusal)
    failed = failure_of(adapter(name))
    assert failed.failure == failure and named in failed.fix and len(server.calls) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        quota("GenerateRequestsPerMinutePerProjectPerModel"),
        error(429, "Reduce the prompt length or the maximum tokens requested"),
        error(503, "The model is overloaded"),
        error(400, "Invalid prompt: it was flagged. See the guide to reasoning."),
        error(403, "Your input was flagged by moderation"),
        error(400, "Generated JSON does not match the expected schema."),
        error(400, "input length and `max_tokens` exceed context limit"),
        error(400, "[{'msg': 'bad text', 'input': {'temperature': 0}}]"),
        error(413, "Request too large"),
        Act(status=403, body=b"<html>Blocked by the firewall</html>"),
    ],
)
def test_a_failure_that_passes_or_that_one_pane_could_cause_has_no_fix(
    provider, adapter, server, refusal
):
    server.script.append(refusal)
    assert failure_of(adapter(provider)).fix is None


def test_a_screen_that_an_error_quotes_is_neither_believed_nor_repeated(provider, adapter, server):
    screen = "$ ./agent\nAPI key not valid\nthe temperature is 451"
    server.script.append(error(400, f"Cannot encode {screen!r} at byte 7"))
    failed = failure_of(adapter(provider), asking(content=screen))
    assert failed.fix is None
    assert "Cannot encode" in str(failed) and "at byte 7" in str(failed)
    assert not any(word in str(failed) for word in ("agent", "valid", "451"))


def test_llama_cpps_context_size_is_read_from_beside_its_message(adapter, server):
    server.script.append(error(400, "request exceeds the available context size", n_ctx=4096))
    failed = failure_of(adapter("local"))
    assert (failed.failure, failed.context_tokens, failed.fix) == ("overflow", 4096, None)


def test_a_key_that_no_header_can_hold_is_named_and_not_shown(adapter, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-one\ntwo")
    failed = failure_of(adapter("openai"))
    assert "OPENAI_API_KEY" in failed.fix and "sk-one" not in str(failed)
    assert not failed.maybe_billed


@pytest.mark.parametrize("retryable", [False, True])
def test_credentials_that_cannot_be_renewed_say_how_to_log_in(adapter, monkeypatch, retryable):
    class Revoked(Credentials):
        def refresh(self, request):
            raise RefreshError("invalid_grant", retryable=retryable)

    monkeypatch.setattr(google.auth, "default", lambda **_: (Revoked(token=None), "project"))
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "1")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "project")
    assert ("gcloud auth" in (failure_of(adapter("gemini")).fix or "")) is not retryable


def test_the_delay_that_a_spent_daily_quota_names_is_not_believed(adapter, server):
    server.script.extend([quota("RequestsPerMinute"), quota("RequestsPerDay")])
    assert [failure_of(adapter("gemini")).retry_after_s for _ in range(2)] == [17, None]


def test_the_free_tier_is_told_of_once_whichever_error_reveals_it(server, start, capsys):
    paid, free = (quota(f"RequestsPerMinute{tier}") for tier in ("", "-FreeTier"))
    server.script.extend([paid, free, free])
    pane, told = start().pane("a"), []
    for step in range(3):
        pane.classify(log(step, at=NOW + 20 * step))
        told.append(capsys.readouterr().err.count("may review"))
    assert told == [0, 1, 0] and len(server.calls) == 3

    server.cache_script.append(
        error(429, "TotalCachedContentStorageTokensPerModelFreeTier limit=0")
    )
    assert start("hybrid").pane("b").classify(log(0)).source == "model"
    assert capsys.readouterr().err.count("may review") == 1


def test_a_model_that_vertex_does_not_find_may_be_in_another_location(adapter, server, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "1")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "project")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    server.script.append(error(404, "Publisher Model was not found."))
    fix = failure_of(adapter("gemini")).fix
    assert "europe-west4" in fix and "GOOGLE_CLOUD_LOCATION" in fix
