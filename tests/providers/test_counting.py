"""A keyframe that may not fit is counted by the provider before it is cut."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.invariants import LINES, harsh_count
from tests.loopback import Act, error
from tests.screens import LONG_PROMPT, NOW, WORDS, log
from transcript import Classifier, Failure, Frame, Reply, Usage, load_policy
from transcript.providers.base import Adapter


def screen(lines, at=NOW):
    return log(0, lines=lines, rows=lines, at=at)


FITS, TOO_LARGE, FLOOD = 1000, 2000, 9000  # lines, beside LONG_PROMPT under a cap of 20,000


@pytest.mark.parametrize("policy", ["hybrid", "explicit"])
def test_every_providers_count_saves_a_screen_that_fits(server, start, provider, policy):
    classifier = start(policy, provider, prompt=LONG_PROMPT)
    first = classifier.pane("a").classify(screen(FITS))
    second = asyncio.run(classifier.pane("b").aclassify(screen(FITS)))
    assert (first.cut, second.cut, len(server.counted)) == (False, False, 2)
    assert [call.texts[1].count("compiling") for call in server.calls] == [FITS, FITS]


@pytest.mark.parametrize(
    ("lines", "counts", "cut"), [(20, 0, False), (TOO_LARGE, 1, True), (FLOOD, 0, True)]
)
def test_only_a_screen_in_doubt_is_counted_and_the_cap_holds(server, start, lines, counts, cut):
    result = start(prompt=LONG_PROMPT).pane("a").classify(screen(lines))
    assert (len(server.counted), result.cut) == (counts, cut)
    assert ("\n@cut " in server.calls[0].texts[1]) == cut and server.calls[0].tokens <= 20_000


def test_the_turn_after_a_counted_keyframe_extends_it(server, start):
    pane = start(prompt=LONG_PROMPT).pane("a")
    results = [pane.classify(log(0, lines=n, rows=n)) for n in (FITS, FITS + 3)]
    assert results[1].state == "warm" and f"@same 1-{FITS - 4}\n" in server.calls[1].texts[-1]


@pytest.mark.parametrize(
    "answer",
    [
        error(404, "No."),
        error(429, "No."),
        Act(body=b"<html>"),
        Act(body={}),
        Act(body={"totalTokens": 0}),
    ],
)
def test_with_no_count_the_screen_is_cut_and_the_call_is_made(server, start, answer):
    server.count_script.append(answer)
    result = start(prompt=LONG_PROMPT).pane("a").classify(screen(FITS))
    assert (result.source, result.cut, len(server.counted)) == ("model", True, 1)


def test_a_count_that_hangs_is_left_behind(server, start, monkeypatch):
    monkeypatch.setattr("transcript.engine.model._LONGEST_COUNT_S", 0.05)
    server.hang(server.count_script)
    result = asyncio.run(start(prompt=LONG_PROMPT).pane("a").aclassify(screen(FITS)))
    assert (result.source, result.cut) == ("model", True)


def test_a_count_that_fails_is_tried_ever_more_rarely_until_it_works(server, start):
    server.count_script.extend([error(503, "Busy.")] * 3)
    classifier = start(prompt=LONG_PROMPT)
    cuts = [classifier.pane(str(t)).classify(screen(FITS, NOW + t)).cut for t in range(0, 45, 5)]
    assert (cuts, len(server.counted)) == ([True] * 7 + [False] * 2, 5)


def test_no_screen_is_sent_to_be_counted_while_calls_are_stopped(server, start):
    spent = start(prompt=LONG_PROMPT, daily_budget_usd=0)
    assert spent.pane("a").classify(screen(FITS)).failure is Failure.BUDGET
    paused = start(prompt=LONG_PROMPT)
    server.script.append(error(429, "Slow down."))
    paused.pane("b").classify(screen(20))
    assert paused.pane("c").classify(screen(FITS)).failure is Failure.RATE_LIMITED
    assert server.counted == []


def test_a_request_that_overflowed_is_not_admitted_again_by_its_count(server, start):
    server.script.append(error(400, "The input token count exceeds the maximum number of tokens"))
    result = start(prompt=LONG_PROMPT).pane("a").classify(screen(600))
    assert result.cut and server.calls[1].tokens < server.calls[0].tokens


def test_the_callers_tokenizer_replaces_the_providers(server, start):
    result = start(count_tokens=len).pane("a").classify(screen(FITS))
    assert result.cut and server.counted == []


class Counting(Adapter):
    name = model = "counting"
    count_tokens = staticmethod(harsh_count)

    def generate(self, request):
        self.size = sum(map(harsh_count, [request.system, *(t for _, t in request.messages())]))
        return Reply('{"activity": "idle"}', Usage(self.size))


@settings(max_examples=30)
@given(
    st.sampled_from([{}, {"history": False}, {"history": False, "verbatim": True}]),
    st.lists(st.tuples(LINES, st.integers(1, 90), st.integers(0, 30)), min_size=3, max_size=6),
)
def test_no_screen_and_context_pass_the_cap(keys, frames):
    provider, policy = Counting(), load_policy(cap_tokens=2500, redact=False, **keys)
    with Classifier(":memory:", policy, provider, "Classify.") as classifier:
        for line, copies, in_context in frames:
            lines, provider.size = [f"{line} {word}" for word in WORDS[:copies]], 0
            frame = Frame("\n".join(lines), context="\n".join(lines[:in_context]))
            result = classifier.pane("a").classify(frame, force=True)
            assert 0 < provider.size <= 2500 or (provider.size, result.failure) == (0, "overflow")
