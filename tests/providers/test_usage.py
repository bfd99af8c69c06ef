"""Token counts, as OpenAI-compatible servers variously report them."""

import pytest

from tests.loopback import Act
from tests.providers.requests import asking
from tests.screens import entries, log
from transcript import Usage

THOUGHTS = {"completion_tokens_details": {"reasoning_tokens": 30}}


def answer(**usage):
    choice = {"message": {"content": '{"activity": "running"}'}, "finish_reason": "stop"}
    return Act(body={"choices": [choice], "usage": usage})


@pytest.mark.parametrize(
    ("reported", "cached"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 700}}, 700),
        ({"prompt_cache_hit_tokens": 700}, 700),
        ({"cached_tokens": 700}, 700),
        ({"prompt_tokens_details": {"cached_tokens": 0}, "prompt_cache_hit_tokens": 700}, 700),
        ({"prompt_tokens_details": {"cached_tokens": 0}, "cache_read_input_tokens": 700}, 700),
        ({"cached_tokens": 0, "cache_read_input_tokens": 700}, 700),
        ({"prompt_tokens_details": {"cached_tokens": 700}, "cache_read_input_tokens": 0}, 700),
        ({"prompt_tokens_details": {"cached_tokens": 0}}, 0),
        ({"prompt_tokens_details": {"cached_tokens": None}}, None),
        ({"prompt_tokens_details": None}, None),
        ({}, None),
    ],
)
def test_cached_tokens_are_found_under_any_name_and_absent_is_not_zero(
    adapter, server, reported, cached
):
    server.script.append(answer(prompt_tokens=900, completion_tokens=50, **reported))
    reply = adapter("local").generate(asking())
    assert (reply.usage, reply.cache_reported) == (
        Usage(900, cached or 0, 0, 50),
        cached is not None,
    )


@pytest.mark.parametrize(("prompt", "total"), [(900, 950), (80, 130), (80, 950)])
def test_anthropics_counters_are_read_whether_or_not_the_prompt_includes_them(
    adapter, server, prompt, total
):
    cache = {"cache_read_input_tokens": 700, "cache_creation_input_tokens": 120}
    counts = {"prompt_tokens": prompt, "completion_tokens": 50, "total_tokens": total}
    server.script.append(answer(**counts, **cache))
    assert adapter("local").generate(asking()).usage == Usage(900, 700, 120, 50)


@pytest.mark.parametrize(
    ("reported", "output", "thoughts"),
    [
        ({"completion_tokens": 50, "total_tokens": 950, **THOUGHTS}, 20, 30),
        ({"completion_tokens": 50, "total_tokens": 980, **THOUGHTS}, 50, 30),
        ({"completion_tokens": 50, "total_tokens": 980}, 50, 30),
        ({"completion_tokens": 10, **THOUGHTS}, 10, 30),
        ({"completion_tokens": 10, "total_tokens": 940, **THOUGHTS}, 10, 30),
        ({"completion_tokens": 10, "total_tokens": 910, **THOUGHTS}, 0, 10),
        ({"completion_tokens": 50, "total_tokens": 960, **THOUGHTS}, 50, 10),
        ({"completion_tokens": 50, "total_tokens": 0, "reasoning_tokens": 30}, 20, 30),
        ({"completion_tokens": None}, 0, 0),
    ],
)
def test_thoughts_are_counted_once_whether_or_not_the_completion_includes_them(
    adapter, server, reported, output, thoughts
):
    server.script.append(answer(prompt_tokens=900, **reported))
    assert adapter("local").generate(asking()).usage == Usage(900, 0, 0, output, thoughts)


@pytest.mark.parametrize("silent", [True, False])
def test_a_server_that_does_not_count_cached_tokens_is_not_taken_to_miss(
    server, start, db, capsys, silent
):
    zero = {} if silent else {"cached_tokens": 0}
    server.script.extend(
        answer(prompt_tokens=2000 + 500 * n, completion_tokens=9, **zero) for n in range(12)
    )
    pane = start(provider="local", warn_after_misses=2).pane("a")
    for step in range(12):
        pane.classify(log(step), force=True)
    judged = [entry for entry in entries(db) if entry.miss or entry.reusable_tokens]
    assert [bool(judged), "has not hit" in capsys.readouterr().err] == [not silent] * 2


@pytest.mark.parametrize(
    "name", ["cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens"]
)
def test_written_tokens_are_found_among_the_prompts_details(adapter, server, name):
    server.script.append(answer(prompt_tokens=900, prompt_tokens_details={name: 850}))
    assert adapter("local").generate(asking()).usage == Usage(900, 0, 850)


def test_cached_tokens_that_only_the_total_includes_are_not_taken_for_thoughts(adapter, server):
    counts = {"prompt_tokens": 900, "completion_tokens": 50, "total_tokens": 1650}
    server.script.append(answer(**counts, cache_read_input_tokens=700))
    assert adapter("local").generate(asking()).usage == Usage(1600, 700, 0, 50)


@pytest.mark.parametrize("thought", ["Hm{}", [{"type": "text", "text": "Hm{}"}]])
def test_content_may_be_a_list_of_parts_with_thoughts_among_them(adapter, server, thought):
    act = answer(prompt_tokens=900, completion_tokens=60)
    act.body["choices"][0]["message"]["content"] = [
        {"type": "thinking", "thinking": thought},
        {"type": "text", "text": '{"a"'},
        {"type": "reference", "reference_ids": [1]},
        {"type": "text", "text": ": 1}"},
    ]
    server.script.append(act)
    reply = adapter("local").generate(asking())
    assert (reply.text, reply.usage) == ('{"a": 1}', Usage(900, 0, 0, 40, 20))
