"""Default models, thinking and temperature, as each vendor and model takes them."""

import pytest

from tests.loopback import Act, error
from tests.providers.requests import asking, failure_of
from tests.screens import log

ADAPTIVE = {"type": "adaptive"}
NO_THINKING = {"enable_thinking": False}
NAMED = error(400, "This thinking level is not supported for this model.")
BARE = error(400, "Request contains an invalid argument.")


def thinking_in(body):
    found = {
        **body.get("generationConfig", {}).get("thinkingConfig", {}),
        "thinking": body.get("thinking"),
        "effort": body.get("reasoning_effort") or body.get("output_config", {}).get("effort"),
        "template": body.get("chat_template_kwargs"),
    }
    return {name: value for name, value in found.items() if value is not None}


@pytest.mark.parametrize(
    ("name", "model"), [("anthropic", "claude-haiku-5-5"), ("openai", "gpt-6-luna")]
)
def test_the_default_model_is_the_cheapest_current_one(server, start, name, model):
    assert start(provider=name).pane("a").classify("one").cost_usd > 0
    assert server.calls[0].body["model"] == model


@pytest.mark.parametrize("thinking", [None, "none", "minimal"])
@pytest.mark.parametrize(
    ("name", "model", "sent"),
    [
        ("gemini", None, {"thinkingLevel": "MINIMAL"}),
        ("gemini", "gemini-3.5-flash-lite", {"thinkingLevel": "MINIMAL"}),
        ("gemini", "gemini-3.8-flash", {"thinkingLevel": "LOW"}),
        ("gemini", "gemini-3.1-pro-preview", {"thinkingLevel": "LOW"}),
        ("gemini", "gemini-2.5-flash", {"thinkingBudget": 0}),
        ("gemini", "gemini-2.5-pro", {"thinkingBudget": 128}),
        ("anthropic", None, {"thinking": {"type": "disabled"}}),
        ("anthropic", "claude-haiku-4-5-20251001", {}),
        ("anthropic", "claude-sonnet-5-5", {"thinking": {"type": "between_tools"}}),
        ("anthropic", "claude-opus-5-5", {"thinking": ADAPTIVE, "effort": "low"}),
        ("openai", None, {"effort": "none"}),
        ("openai", "gpt-5-nano", {"effort": "minimal"}),
        ("openai", "gpt-6-astra", {"effort": "low"}),
        ("openai", "gpt-4.1-mini", {}),
        ("local", None, {"effort": "none", "template": NO_THINKING}),
    ],
)
def test_a_model_thinks_as_little_as_it_can_unless_asked(
    adapter, server, name, model, sent, thinking
):
    adapter(name, model=model, thinking=thinking).generate(asking())
    assert thinking_in(server.calls[0].body) == sent


@pytest.mark.parametrize(
    ("name", "model", "sent"),
    [
        ("gemini", None, {"thinkingLevel": "MEDIUM"}),
        ("gemini", "gemini-2.5-flash", {"thinkingBudget": 8192}),
        ("anthropic", None, {"thinking": ADAPTIVE, "effort": "medium"}),
        ("anthropic", "claude-haiku-4-5", {"thinking": {"type": "enabled", "budget_tokens": 4096}}),
        ("openai", None, {"effort": "medium"}),
        ("local", None, {"effort": "medium"}),
    ],
)
def test_a_level_of_thinking_is_sent_in_the_models_own_terms(adapter, server, name, model, sent):
    adapter(name, model=model, thinking="medium").generate(asking())
    body = server.calls[0].body
    assert thinking_in(body) == sent
    assert body.get("max_tokens", 1) > body.get("thinking", {}).get("budget_tokens", 0)


@pytest.mark.parametrize("refusal", [NAMED, BARE])
def test_a_refused_way_to_stop_thinking_gives_way_to_the_next_for_good(
    provider, adapter, server, refusal
):
    server.script.append(refusal)
    opened = adapter(provider)
    for _ in range(2):
        assert opened.generate(asking())
    refused, accepted, later = (thinking_in(call.body) for call in server.calls)
    assert refused != accepted == later


def test_a_server_that_knows_no_thinking_setting_is_sent_none(adapter, server):
    unknown = ["chat_template_kwargs", "reasoning_effort", "chat_template_kwargs"]
    server.script.extend(error(422, f"Extra inputs are not permitted: {key}") for key in unknown)
    assert adapter("local").generate(asking()).text
    assert thinking_in(server.calls[-1].body) == {}


def test_a_bare_refusal_of_every_setting_drops_none_and_names_no_fix(adapter, server):
    server.script.extend([BARE] * 3)
    opened = adapter("gemini")
    assert failure_of(opened).fix is None and opened.generate(asking())
    assert thinking_in(server.calls[3].body) == thinking_in(server.calls[0].body)


def test_a_setting_that_has_worked_gives_way_at_the_second_bare_refusal_in_a_row(adapter, server):
    server.script.extend([Act(), BARE, BARE])
    opened = adapter("gemini")
    assert opened.generate(asking()) and failure_of(opened).fix is None
    assert opened.generate(asking())
    levels = [thinking_in(call.body)["thinkingLevel"] for call in server.calls]
    assert levels == ["MINIMAL"] * 3 + ["LOW"]


def test_a_level_that_has_worked_is_not_blamed_for_a_bare_refusal(adapter, server):
    server.script.extend([Act(), BARE, BARE])
    opened = adapter("gemini", thinking="high")
    assert opened.generate(asking()) and not any(failure_of(opened).fix for _ in range(2))


@pytest.mark.parametrize("refusal", [NAMED, BARE])
def test_a_level_that_was_asked_for_is_never_swapped_for_another(
    provider, adapter, server, refusal
):
    server.script.append(refusal)
    assert "`thinking`" in failure_of(adapter(provider, thinking="high")).fix
    assert len(server.calls) == 1


def chat(message, **usage):
    counts = {"prompt_tokens": 900, "completion_tokens": 512, **usage}
    return {"choices": [{"message": message, "finish_reason": "length"}], "usage": counts}


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (
            "gemini",
            {
                "candidates": [{"finishReason": "MAX_TOKENS"}],
                "usageMetadata": {"promptTokenCount": 900, "thoughtsTokenCount": 512},
            },
        ),
        (
            "anthropic",
            {
                "content": [{"type": "thinking", "thinking": "", "signature": "x"}],
                "stop_reason": "max_tokens",
                "usage": {"input_tokens": 900, "output_tokens": 512},
            },
        ),
        ("openai", chat({"content": ""}, completion_tokens_details={"reasoning_tokens": 512})),
        ("local", chat({"content": None, "reasoning_content": "Let me see"})),
        ("local", chat({"content": '<think>Is it {"activity": "idle"}? Let me see'})),
    ],
)
def test_a_reply_cut_short_by_thinking_says_so(server, start, name, body):
    server.script.extend([Act(body=body), Act('{"activity": "ru', "cut")])
    pane = start(provider=name).pane("a")
    thought, rambled = (pane.classify(log(step)) for step in range(2))
    assert thought.error.startswith("cut") and "thinking" in thought.error
    assert (thought.usage.thought_tokens, thought.usage.output_tokens) == (512, 0)
    assert rambled.error.startswith("cut") and "thinking" not in rambled.error


def test_temperature_is_sent_only_when_set_and_setting_it_opens_an_epoch(provider, start, server):
    start(provider=provider).pane("a").classify(log(0))
    result = start(provider=provider, temperature=0).pane("a").classify(log(1))
    unset, zero = (call.body.get("generationConfig", call.body) for call in server.calls)
    assert "temperature" not in unset and zero["temperature"] == 0
    assert result.reset_reason == "settings_changed"
