"""`verbatim: true`: the model gets the caller's bytes and settings, and nothing of ours."""

import asyncio
import json

import pytest
from google import genai
from pydantic import BaseModel

from tests.loopback import error
from tests.screens import LONG_PROMPT, NOW, entries, log, rows
from transcript import ConfigError, Failure, Frame, load_policy

PROMPT = f"  {LONG_PROMPT}Answer in JSON.\r\n\n"
KEY = "sk-" + "Zx81" * 8
TEXT = f"\n@@ -1 +1 @@\n@same x\n\\ \x1b[2mdim\x1b[0m\t{KEY}  \r\n\u200b\x00{'─' * 5000}\n\n"
VERBATIM = {"verbatim": True, "redact": False}
SETTINGS = ("max_", "maxOutput", "thinking", "reasoning", "effort", "temperature", "schema")


class Mine(BaseModel):
    activity: str


@pytest.fixture
def verbatim(start, server):
    def opened(provider="gemini", **keys):
        return start("explicit", provider, **{"prompt": PROMPT, "schema": dict} | VERBATIM | keys)

    return opened


def expanded(server, call):
    """The request's body, with what its explicit cache holds in place of the cache's name."""
    body = dict(call.body)
    cache = server.caches[body.pop("cachedContent").rpartition("/")[2]]
    return body | {"systemInstruction": cache["instruction"]}


def settings(call):
    rest = {k: v for k, v in call.body.items() if k not in ("contents", "messages", "system")}
    return [name for name in SETTINGS if name.lower() in json.dumps(rest).lower()]


@pytest.mark.parametrize(
    ("keys", "config"),
    [
        ({}, {}),
        ({"schema": None}, {}),
        ({"schema": Mine}, {"response_json_schema": Mine.model_json_schema()}),
        ({"max_output_tokens": 512}, {"max_output_tokens": 512}),
        ({"temperature": 0}, {"temperature": 0}),
        ({"thinking": "minimal"}, {"thinking_config": {"thinking_level": "MINIMAL"}}),
    ],
)
def test_it_equals_a_plain_call_once_the_cache_is_expanded(server, verbatim, keys, config):
    with genai.Client(http_options={"api_version": "v1beta"}) as client:
        classifier = verbatim(client, **keys)
        config = {"system_instruction": PROMPT, "response_mime_type": "application/json", **config}
        for text in (TEXT, f"{TEXT}and more", "another screen"):
            client.models.generate_content(model=classifier.model, contents=text, config=config)
            result = classifier.pane("a").classify(Frame("raw", prepared=text))
            plain, ours = server.calls[-2:]
            # The API takes either spelling of this key.
            expected = json.loads(json.dumps(plain.body).replace("thinking_level", "thinkingLevel"))
            assert (ours.path, expanded(server, ours)) == (plain.path, expected)
            assert result.source == "model" and result.usage.cached_tokens > 5000


@pytest.mark.parametrize("prompt", [PROMPT, "Classify."])
def test_every_provider_gets_the_bytes_and_no_setting_of_ours(server, verbatim, provider, prompt):
    pane = verbatim(provider, prompt=prompt).pane("a")
    pane.classify(Frame(TEXT))
    asyncio.run(pane.aclassify(Frame("raw", prepared=f"more{TEXT}")))
    assert [call.texts for call in server.calls] == [[prompt, TEXT], [prompt, f"more{TEXT}"]]
    assert settings(server.calls[-1]) == (["max_"] if provider == "anthropic" else [])
    if prompt != PROMPT:  # JSON mode would be refused
        assert "response_format" not in server.calls[-1].body


def test_every_provider_gets_the_settings_that_are_named(server, verbatim, provider):
    verbatim(provider, max_output_tokens=777, temperature=0.25).pane("a").classify("text")
    assert all(value in json.dumps(server.calls[0].body) for value in (": 777", ": 0.25"))


@pytest.mark.parametrize(
    ("header", "sent"), [("", "text"), ("vim", "vim\ntext"), ("@vim\n\n", "@vim\n\ntext")]
)
def test_a_context_is_the_first_lines_of_the_one_text(server, verbatim, header, sent):
    verbatim().pane("a").classify(Frame("raw", prepared="text", context=header))
    assert server.calls[0].texts[1] == sent


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("extends: explicit\nverbatim: true", "redaction would change the text"),
        ("verbatim: yes\nredact: false", "no history"),
        ("extends: explicit\nverbatim: true\nredact: false\nwhole_frames: 2", "one text"),
        ("extends: explicit\nverbatim: true\nredact: false\nredact_patterns: x", "redact: true"),
        ("verbatim: perhaps", "verbatim: should be a valid boolean"),
    ],
)
def test_a_policy_that_also_asks_for_history_or_redaction_is_refused(tmp_path, text, reason):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ConfigError, match=f"mine.yaml: .*{reason}"):
        load_policy(tmp_path / "mine.yaml")


def test_a_note_is_refused_since_it_would_never_be_sent(verbatim):
    with pytest.raises(ValueError, match="cannot carry a note"):
        verbatim().pane("a").note("Be brief.")


@pytest.mark.parametrize(("lines", "says"), [(2000, "tokens is over"), (9000, "may be over")])
def test_a_text_over_the_cap_fails_and_harms_no_other(server, verbatim, lines, says):
    classifier = verbatim(cap_tokens=20_000)
    result = classifier.pane("a").classify(log(0, lines=lines, kept=lines))
    assert (result.source, result.failure, result.cut) == ("fallback", Failure.OVERFLOW, False)
    assert f"{says} the cap of 20,000" in result.error and not server.calls
    large = log(1, lines=500, kept=1000)
    assert classifier.pane("a").classify(large).source == "model"
    assert server.calls[0].texts[1] == large.text


def test_with_no_cap_named_a_large_text_is_sent_as_it_is_and_is_not_counted_first(server, verbatim):
    large = log(0, lines=9000, kept=9000)
    assert verbatim().pane("a").classify(large).source == "model"
    assert (server.calls[0].texts[1], server.counted) == (large.text, [])


def test_a_providers_overflow_is_not_sent_again(server, verbatim):
    classifier = verbatim(cap_tokens=20_000)
    server.script.append(error(400, "The input token count exceeds the maximum number of tokens"))
    assert classifier.pane("a").classify("text").failure is Failure.OVERFLOW
    assert (len(server.calls), classifier.cap_tokens) == (1, 20_000)


def test_any_text_can_be_stored(verbatim, any_db):
    pane = verbatim(db=any_db).pane("a")
    assert pane.classify(Frame("raw", prepared=f"{TEXT}\udc80")).source == "model"


def test_the_ledger_the_budget_and_a_restart_work(server, verbatim, db):
    first = verbatim()
    spent = first.pane("a").classify(log(0)).cost_usd
    first.close()
    pane = verbatim(daily_budget_usd=spent).pane("a")
    assert pane.classify(log(0)).source == "unchanged"
    assert pane.classify(log(1)).failure is Failure.BUDGET
    assert [row.cost_usd for row in entries(db) if row.kind == "verdict"] == [spent]
    assert first.stats()["saved_by_deltas_usd"] == pytest.approx(0)
    assert rows(db, "SELECT content FROM turns") == [("",)]


def test_a_paced_call_sends_the_newest_text_alone(server, start):
    pane = start("paced", prompt=PROMPT, history=False, **VERBATIM).pane("a")
    frames = [log(step, kept=0) for step in range(100)]
    called = [frame.text for frame in frames if pane.classify(frame).source == "model"]
    assert [call.texts for call in server.calls] == [[PROMPT, text] for text in called]
    assert 1 < len(called) < 10


def test_a_summary_is_framed_though_verdicts_are_verbatim(server, verbatim):
    assert verbatim().pane("a").summarize("text")
    assert server.calls[0].texts[1] == "@keyframe\n@screen\ntext"


def test_the_offline_provider_reads_a_text_with_no_framing(verbatim):
    result = verbatim("offline").pane("a").classify(Frame("@same x\nGo on? [y/N]", at=NOW))
    assert (result.source, result.verdict["activity"]) == ("model", "waiting")
