"""A caller's own provider, and a caller's own Gemini client."""

import asyncio
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from google import genai
from google.oauth2.credentials import Credentials

from tests.loopback import SHORT_TIMEOUT_S, error
from tests.screens import NOW, entries, log
from transcript import CallError, ConfigError, Failure, Provider, Reply, Usage
from transcript.testing import check_provider

ROOT = Path(__file__).parents[2]
IDLE = '{"activity": "idle"}'
SCREEN = "$ cat plans\nbuy the lighthouse on Tuesday"


def counted(request):
    sent = request.system + "".join(text for _, text in request.messages())
    return Reply(IDLE, Usage(len(sent) // 4, output_tokens=5))


class Mine(Provider):
    name, model = "mine", "small"

    def __init__(self, answer=counted):
        self.answer = answer

    def generate(self, request):
        return self.answer(request)


class NoSubclass:
    name, model = "mine", "small"
    __init__, generate = Mine.__init__, Mine.generate


def raising(make):
    def answer(request):
        raise make(request.content)

    return answer


@pytest.fixture(params=["blocking", "async"])
def classify(request):
    if request.param == "blocking":
        return lambda pane, frame: pane.classify(frame)
    return lambda pane, frame: asyncio.run(pane.aclassify(frame))


@pytest.mark.parametrize("kind", [Mine, NoSubclass])
def test_a_name_a_model_and_generate_are_enough(start, classify, db, kind):
    classifier = start(provider=kind(), prices={"small": {"input": 2, "output": 10}})
    first, second = (classify(classifier.pane("a"), log(step)) for step in range(2))
    assert (first.verdict.activity, second.state, classifier.idle_s) == ("idle", "warm", 300)
    assert first.cost_usd == pytest.approx((first.usage.input_tokens * 2 + 5 * 10) / 1e6)
    assert {(entry.provider, entry.model) for entry in entries(db)} == {("mine", "small")}
    assert start(provider=kind()).pane("b").classify("one").cost_usd is None


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (raising(KeyError), "unavailable: the provider raised KeyError"),
        (raising(StopIteration), "unavailable: the provider raised StopIteration"),
        (raising(TimeoutError), "timeout: the provider raised TimeoutError"),
        (raising(lambda text: CallError(Failure.REJECTED, f"No: {text!r}")), "rejected: No: "),
        (raising(lambda text: CallError("rejected", "No", fix=text)), "rejected: "),
        (raising(lambda text: CallError(Failure.STORE, "Full")), "unavailable: Full"),
        (raising(lambda _: CallError("rate_limited", "Wait", retry_after_s="9")), "rate_limited"),
        (lambda request: None, "invalid: the provider returned NoneType, not a Reply"),
        (lambda request: request.content, "invalid: the provider returned str, not a Reply"),
        (
            lambda request: Reply({"activity": "idle"}),
            "invalid: the provider returned a Reply whose text",
        ),
        (lambda request: Reply(IDLE, None), "invalid: the provider returned a Reply whose usage"),
        (lambda request: Reply(IDLE, Usage(9, output_tokens=None)), "invalid: the provider"),
        (lambda request: Reply(IDLE, Usage(-1)), "invalid: the provider"),
        (lambda request: Reply(IDLE, Usage(10**30)), "invalid: the provider"),
        (lambda request: Reply(IDLE, stopped="length"), "invalid: the provider"),
        (lambda request: Reply(request.content), "invalid: the reply holds no whole JSON"),
        (lambda request: Reply('{"activity": "idle", "headline": "\ud83d"}'), "invalid"),
    ],
)
def test_whatever_goes_wrong_is_a_fallback_that_names_the_cause_and_not_the_screen(
    start, classify, capsys, answer, cause
):
    result = classify(start(provider=Mine(answer)).pane("a"), SCREEN)
    assert result.source == "fallback" and result.error.startswith(cause)
    assert "lighthouse" not in result.error + capsys.readouterr().err


def test_a_generate_that_hangs_holds_up_neither_the_loop_nor_its_closing(start):
    release = threading.Event()
    pane = start(provider=Mine(lambda _: release.wait(60)), timeout_s=0.05).pane("a")
    assert asyncio.run(pane.aclassify("one")).error.startswith("timeout")
    release.set()


def test_a_provider_may_borrow_a_list_price_which_the_policy_still_overrides(start):
    provider = Mine(lambda request: Reply(IDLE, Usage(1000, output_tokens=100)))
    provider.price_list = "openai", "gpt-6-luna"
    result = start(provider=provider, prices={"small": {"input": 2}}).pane("a").classify("one")
    assert result.cost_usd == pytest.approx((1000 * 2 + 100 * 0.5) / 1e6)


def test_a_provider_is_closed_with_its_classifier(start):
    provider, closed = Mine(), []
    provider.close = lambda: closed.append(True)
    start(provider=provider).close()
    assert closed == [True]


@pytest.mark.parametrize(
    ("provider", "problem"),
    [
        (Mine, "pass an instance"),
        (counted, "no `generate`"),
        (type("Unnamed", (Provider,), {"generate": counted})(), "a string in `name`"),
        (type("Brief", (Mine,), {"cache_lifetime_s": "5m"})(), "`cache_lifetime_s`"),
        (type("Priced", (Mine,), {"price_list": "openai"})(), "`price_list`"),
    ],
)
def test_what_is_no_provider_is_refused_at_the_start(start, provider, problem):
    with pytest.raises(ConfigError, match=problem):
        start(provider=provider)


def spoiling(request):
    (request.schema or {}).clear()
    return counted(request)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (lambda request: IDLE, "str, not a Reply"),
        (lambda request: Reply("It is idle."), "no whole JSON"),
        (lambda request: counted(replace(request, history=())), "did not grow with `history`"),
        (lambda request: counted(replace(request, system="")), "did not grow with `system`"),
        (lambda request: counted(request) if request.schema else Reply(""), "with no schema"),
        (spoiling, "changed the request"),
    ],
)
def test_the_contract_check_names_what_a_provider_gets_wrong(answer, fault):
    check_provider(Mine())
    with pytest.raises(AssertionError, match=fault):
        check_provider(Mine(answer))


def test_the_manuals_provider_works(server, tmp_path, monkeypatch):
    page = (ROOT / "docs/providers.md").read_text()
    example = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    monkeypatch.setenv("GATEWAY_URL", f"{server.url}/v1/chat/completions")
    monkeypatch.chdir(tmp_path)
    exec(example, {"__name__": "example"})
    assert len(server.calls) == 6


@pytest.fixture(params=["gemini", "vertex"])
def client(request, server, monkeypatch):
    """One that would wait for ever and retry by itself, with no key in the environment."""
    monkeypatch.delenv("GEMINI_API_KEY")
    options = {"base_url": server.url, "retry_options": {"attempts": 5, "initial_delay": 0.01}}
    if request.param == "gemini":
        return genai.Client(api_key="theirs", http_options=options)
    return genai.Client(
        vertexai=True,
        project="project",
        location="europe-west4",
        credentials=Credentials(token="theirs"),
        http_options=options,
    )


def test_a_ready_client_is_used_for_calls_and_caches_and_left_open(client, start, server, classify):
    classifier = start("hybrid", client)
    results = [classify(classifier.pane("a"), log(step)) for step in range(2)]
    classifier.close()
    assert [result.source for result in results] == ["model", "model"]
    assert classifier.provider == ("vertex" if client.vertexai else "gemini")
    call = server.calls[1]
    assert call.explicit and call.path.startswith("/v1beta") and "theirs" in str(call.headers)
    assert len(list(client.caches.list())) == 1


def test_a_ready_client_keeps_to_our_timeout_and_our_retries(client, start, server):
    pane = start(provider=client, timeout_s=SHORT_TIMEOUT_S, attempts=1).pane("a")
    server.script.append(error(503, "Busy"))
    assert pane.classify(log(0)).error.startswith("unavailable") and len(server.calls) == 1
    server.hang()
    assert pane.classify(log(1, at=NOW + 600)).error.startswith("timeout")
    assert server.calls[1].headers["x-server-timeout"] == "10"  # the least that Gemini takes


def test_a_ready_clients_region_sets_its_prices(client, start):
    result = start(provider=client).pane("a").classify(log(0))
    listed = (result.usage.input_tokens * 0.25 + result.usage.output_tokens * 1.5) / 1e6
    assert result.cost_usd == pytest.approx(listed * (1.1 if client.vertexai else 1))
