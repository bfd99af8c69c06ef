from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.loopback import GONE, error
from tests.screens import LONG_PROMPT, NOW, entries, log
from transcript import CallError, Failure


@pytest.fixture
def hybrid(server, start):
    """Classifies at a given second, on the server's clock and the frame's."""
    server.now = lambda: NOW

    def opened(**keys):
        classifier = start("hybrid", **{"prompt": LONG_PROMPT, "adaptive": False} | keys)

        def classify(second, pane="a"):
            server.now = lambda: NOW + second
            return classifier.pane(pane).classify(log(second))

        return classify

    return opened


def test_one_cache_serves_all_panes_and_a_restart_but_not_another_prompt(server, hybrid):
    classify = hybrid()
    classify(0), classify(1, "b"), hybrid()(2)
    assert server.created() == 1
    assert all(call.explicit and "systemInstruction" not in call.body for call in server.calls)
    hybrid(prompt=LONG_PROMPT + "More.")(3)
    assert server.created() == 2


def test_panes_that_start_together_create_one_cache(server, hybrid):
    classify = hybrid()
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda pane: classify(0, pane), "abcdefghijkl"))
    assert server.created() == 1 and all(result.usage.cached_tokens for result in results)


def test_classifiers_that_start_together_end_up_sharing_one(server, hybrid):
    classifiers = [hybrid() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda classify, pane: classify(0, pane), classifiers, "abcd"))
    assert len(server.caches) == 1 and all(call.explicit for call in server.calls)


def test_its_life_is_extended_only_while_it_is_in_use_and_all_of_it_is_booked(server, hybrid, db):
    classify = hybrid()
    for second in range(0, 1500, 100):
        classify(second)
    assert (server.created(), server.cache_requests.count("PATCH")) == (1, 2)
    ((_, cache),) = server.caches.items()
    hours = (cache["expires"] - NOW) / 3600
    booked = sum(row.cost_usd for row in entries(db) if row.kind == "cache")
    assert booked == pytest.approx(server.calls[0].explicit * (0.25 + hours) / 1e6)
    assert classify(9000).source == "model" and server.created() == 2


@pytest.mark.parametrize(
    "gone",
    [
        GONE,
        error(400, "Cache content 123 is expired"),
        error(400, "Invalid resource state for cache content 123."),
        error(404, "Not found: cached content metadata for 123."),
    ],
)
def test_every_form_of_gone_recreates_it_with_no_lost_verdict_or_epoch(server, hybrid, gone):
    classify = hybrid(attempts=1)
    classify(0)
    server.script.append(gone)
    result = classify(1)
    assert (result.source, result.state, server.created()) == ("model", "warm", 2)
    assert server.calls[-1].extends(server.calls[0]) and server.calls[-1].explicit


def test_caches_that_vanish_at_once_are_not_bought_again_and_again(server, hybrid):
    server.script.extend([GONE, GONE])
    classify = hybrid()
    assert [classify(second).source for second in range(3)] == ["model"] * 3
    assert server.created() == 2 and not server.calls[-1].explicit


@pytest.mark.parametrize(
    ("refusal", "creates"),
    [
        (error(400, "Cached content is too small. total_token_count=97"), 1),
        (error(400, "The cached content is of 1171 tokens. The minimum token count is 4096."), 1),
        (error(429, "TotalCachedContentStorageTokensPerModelFreeTier limit exceeded: limit=0"), 1),
        (error(404, "This model is not supported for createCachedContent."), 1),
        (error(400, "The cached content is of 1 tokens. The minimum token count is 4096."), 2),
        (error(503, "Unavailable"), 2),
    ],
)
def test_without_one_the_prompt_goes_inline_with_one_warning(
    server, hybrid, capsys, refusal, creates
):
    server.cache_script.append(refusal)
    classify = hybrid()
    assert [classify(second).state for second in (0, 1, 200)] == ["cold", "warm", "warm"]
    assert server.created() == 1 and all("systemInstruction" in call.body for call in server.calls)
    assert classify(400).state == "warm" and server.created() == creates
    assert capsys.readouterr().err.count("inline") == 1


@pytest.mark.parametrize(("policy", "switch"), [("hybrid", "0"), ("transcript", "1")])
def test_the_environment_overrides_the_policy(server, start, monkeypatch, policy, switch):
    monkeypatch.setenv("TRANSCRIPT_EXPLICIT_CACHE", switch)
    start(policy).pane("a").classify("one")
    assert server.created() == int(switch)


def test_a_cache_that_is_gone_at_its_renewal_is_not_used_again(start):
    classifier = start("hybrid", "offline")
    caches, pane = classifier._engine.provider.caches, classifier.pane("a")
    pane.classify(log(0))

    def extend(cache, ttl_s, at):
        caches.delete(cache, at)
        raise CallError(Failure.CACHE_GONE, "It has expired.")

    def create(*_):
        raise CallError(Failure.UNAVAILABLE, "Try later.")

    caches.extend, caches.create = extend, create
    assert pane.classify(log(700)).source == "model" and not classifier.stats()["failures"]
