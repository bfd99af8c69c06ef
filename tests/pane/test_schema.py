"""A caller's own reply: its kinds of schema, its translations, and what is carried and logged."""

import json

import pytest
from pydantic import BaseModel

from tests.loopback import Act, error
from tests.screens import NOW, log
from transcript import ConfigError, Frame

SCHEMA = {
    "type": "object",
    "properties": {"mood": {"$ref": "#/$defs/mood"}},
    "required": ["mood"],
    "$defs": {"mood": {"enum": ["calm", "cross"]}},
}


class Step(BaseModel):
    file: str
    lines: int | None = None


class Report(BaseModel):
    mood: str
    steps: list[Step] = []
    events: list[Step] = []


def sent_schema(call):
    return call.body["generationConfig"].get("responseJsonSchema")


def test_a_json_schema_is_sent_and_checked_and_the_verdict_is_a_dict(server, start):
    server.script.extend([Act('{"mood": "calm"}'), Act('{"mood": "marmalade"}')])
    pane = start(schema=SCHEMA).pane("a")
    assert pane.classify("one").verdict == {"mood": "calm"}
    assert sent_schema(server.calls[0])["required"] == ["mood"]
    refused = pane.classify("two")
    assert refused.error == "invalid: the reply breaks the schema at properties/mood/enum"
    assert refused.stale and refused.raw_reply == '{"mood": "marmalade"}'


@pytest.mark.parametrize("keys", [{"schema": dict}, {"schema": SCHEMA, "send_schema": False}])
def test_a_schema_need_not_be_sent(server, start, keys):
    server.script.extend([Act('{"mood": "calm"}'), Act("{}")])
    pane = start(**keys).pane("a")
    assert pane.classify("one").verdict == {"mood": "calm"} and not sent_schema(server.calls[0])
    assert (pane.classify("two").source == "model") == (keys["schema"] is dict)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"type": "objekt"}, r"not a JSON Schema: \$\.type"),
        ({"type": "array"}, "its type must be `object`"),
        ({"properties": {"a": {"$ref": "https://example.com/a"}}}, "points outside"),
        ({"properties": {"a": {"$ref": "#/$defs/nothing"}}}, "points outside"),
        ({"default": {1, 2}}, "not a JSON Schema"),
        ("Report", "must be a pydantic model class, a JSON Schema or dict"),
    ],
)
def test_a_bad_schema_is_refused_at_once(start, schema, message):
    with pytest.raises(ConfigError, match=message):
        start(schema=schema)


@pytest.mark.parametrize("provider", ["offline", "gemini"])
def test_from_rules_gives_one_type_offline_in_a_fallback_and_between_calls(server, start, provider):
    server.script.extend([error(400, "No"), Act('{"mood": "running"}')])
    own = {"from_rules": lambda v, _: Report(mood=v.activity), "activity_of": lambda r: r.mood}
    pane = start("paced", provider, schema=Report, **own).pane("a")
    results = [pane.classify(log(step, at=NOW + 20 * step)) for step in range(2)]
    results += [pane.classify(Frame("Go? [y/N]", at=NOW + 21)), pane.read("Go? [y/N]")]
    assert all(isinstance(result.verdict, Report) for result in results)
    assert [result.verdict.mood for result in results] == ["running"] * 2 + ["waiting"] * 2
    assert results[0].source == ("model" if provider == "offline" else "fallback")
    assert results[2].source == "rules"


def test_what_is_carried_into_a_new_epoch_is_whole_json(server, start):
    steps = [{"file": f"file{n}.py"} for n in range(99)]
    said = {"mood": "calm " * 99, "steps": steps, "events": [{"file": "é.py", "lines": 3}]}
    server.script.extend([Act(json.dumps(said))] * 2)
    pane = start(schema=Report).pane("a")
    pane.classify(log(0)), pane.classify(log(1, at=NOW + 999))
    last, event = server.calls[1].texts[1].split("\n")[1:3]
    assert json.loads(last.removeprefix("@last ")) == {
        "mood": said["mood"],
        "steps": [step | {"lines": None} for step in steps],
    }
    assert event == '@event {"file":"é.py","lines":3}'


@pytest.mark.parametrize("schema", [dict, None])
def test_a_callers_reply_is_carried_within_a_bound_and_ours_as_a_headline(server, start, schema):
    tasks = [f"Task {n}" for n in range(2000)]
    said = {
        "activity": "running",
        "headline": "Busy",
        "tasks": tasks,
        "log": '"' * 9000,
        "tool": "cc",
    }
    server.script.append(Act(json.dumps(said)))
    pane = start(schema=schema).pane("a")
    pane.classify(log(0)), pane.classify(log(1, at=NOW + 999))
    last = server.calls[1].texts[1].split("\n")[1].removeprefix("@last ")
    if schema is None:
        assert last == "running: Busy"
    else:
        kept = json.loads(last)
        assert len(last) <= 4000 and kept.keys() == said.keys() and kept["tool"] == "cc"
        assert kept["tasks"][:100] == tasks[:100]


def test_a_result_has_what_a_daemon_logs_and_each_event_once(server, start):
    replies = [json.dumps({"activity": "idle", "events": e}) for e in (["a", "a"], ["a", "b"])]
    server.script.extend([Act(f"{replies[0]} and more"), Act(replies[1])])
    first, same = (start().pane("a").classify("one") for _ in range(2))
    second = start().pane("a").classify("two")
    assert [r.new_events for r in (first, same, second)] == [("a",), (), ("b",)]
    assert (first.raw_reply, same.raw_reply) == (f"{replies[0]} and more", None)
    assert first.latency_ms > 0 == same.latency_ms and first.model == "gemini-3.1-flash-lite"


@pytest.mark.parametrize("other", [{"prompt": "Another."}, {"adaptive": True}])
def test_two_arms_on_one_pane_are_told_once_how_to_keep_apart(server, start, capsys, other):
    arms = [start(), start(**other)]
    for step in range(6):
        arms[step % 2].pane(f"{step % 2}:%3").classify(log(step))
    arms[0].pane("%3").classify(log(0)), arms[1].pane("%3").classify(log(1))
    assert "its own pane ids" not in capsys.readouterr().err
    for step in (2, 4):
        arms[0].pane("%3").classify(log(step))
    assert capsys.readouterr().err.count("its own pane ids") == 1


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"schema": Report, "from_rules": lambda v, _: v}, "from_rules must return a Report"),
        ({"schema": dict, "from_rules": lambda v: {}}, "it must take two arguments"),
        (
            {"schema": SCHEMA, "from_rules": lambda v, _: {}},
            "from_rules, for a pane that is running",
        ),
        (
            {"schema": dict, "from_rules": lambda v, _: {}, "activity_of": lambda r: "busy"},
            "activity_of must return running, waiting, idle, error or None, not 'busy'",
        ),
    ],
)
def test_a_wrong_translation_is_refused_before_it_is_needed(start, own, message):
    with pytest.raises(ConfigError, match=message):
        start(**own)


def test_events_may_be_in_a_field_of_another_name(server, start):
    server.script.extend(Act(json.dumps({"news": news})) for news in (["a"], ["a", "b"]))
    pane = start(schema=dict, events_field="news").pane("a")
    assert [pane.classify(text).new_events for text in ("one", "two")] == [("a",), ("b",)]


def test_a_from_rules_that_cannot_take_every_activity_is_refused_by_name(start):
    words = {"running": "busy", "waiting": "asks", "idle": "done"}
    with pytest.raises(ConfigError, match=r"raised KeyError.* for a pane that is error"):
        start(provider="offline", schema=dict, from_rules=lambda it, _: {"is": words[it.activity]})
