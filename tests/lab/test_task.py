"""The commands, with a caller's own schema."""

import json
from pathlib import Path

import pytest

from tests.lab.ticks import first
from tests.loopback import Act

MINE = """
from __future__ import annotations
from pydantic import BaseModel

print("loading")

class Detail(BaseModel):
    text: str

class Reply(BaseModel):
    state: str
    detail: Detail | None = None

def short(verdict, last):
    return Reply(state=verdict.activity.upper())

def long(verdict, last):
    return Reply(state=verdict.activity.upper(), detail=Detail(text="many words " * 100))

def as_dict(verdict, last):
    return {"state": verdict.activity.upper()}

def growing(verdict, last):
    text = (last.detail.text if last else "") + "more words " * 20
    return Reply(state=verdict.activity.upper(), detail=Detail(text=text))

def lone(verdict):
    return short(verdict, None)

def unfit(verdict, last):
    return {"other": 1}

def broken(verdict, last):
    return {}["key"]

def activity(reply):
    return (reply["state"] if isinstance(reply, dict) else reply.state).lower()
"""
SCHEMA = {"type": "object", "properties": {"state": {"type": "string"}}, "required": ["state"]}
MODEL = ("--schema", "mine.py:Reply")
RULES, ACTIVITY = ("--from-rules", "mine.py:short"), ("--activity-of", "mine.py:activity")
BENCH = ("bench", "r.jsonl", "--policy", "paced", "--cache", "never", "--json")


@pytest.fixture(autouse=True)
def files(cli, monkeypatch, request):
    if "server" not in request.fixturenames:
        monkeypatch.setenv("TRANSCRIPT_PROVIDER", "offline")
    monkeypatch.syspath_prepend(Path.cwd())  # so that what the commands add is undone
    Path("mine.py").write_text(MINE)
    Path("schema.json").write_text(json.dumps(SCHEMA))
    Path("r.jsonl").write_text(json.dumps({"t": 0, "pane": "p", "text": "$", "label": "idle"}))


@pytest.mark.parametrize("schema", ["mine.py:Reply", "mine:Reply", "schema.json", "dict"])
def test_classify_keeps_their_fields_apart_from_ours(cli, schema):
    flags = ("--schema", schema, "--from-rules", "mine.py:as_dict")
    found = cli("classify", *flags, "--json", stdin="Go? [y/N]").json
    assert (found["verdict"]["state"], found["state"]) == ("WAITING", "cold")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_as_windows_saves_it_reaches_the_provider(cli, server, encoding):
    Path("schema.json").write_text(json.dumps(SCHEMA, indent=1), encoding, newline="\r\n")
    server.script.extend([Act('{"state": "IDLE"}'), Act('{"other": 1}')])
    assert cli("classify", "--schema", "schema.json", *ACTIVITY, stdin="$").out.startswith("idle {")
    assert "breaks the schema" in cli("classify", "--schema", "schema.json", stdin="$ ls").err


def test_from_rules_is_given_the_last_verdict(cli):
    flags = (*MODEL, "--from-rules", "mine.py:growing", "--json")
    replies = [cli("classify", *flags, stdin=f"$ {word}").json["verdict"] for word in ("ls", "pwd")]
    assert [reply["detail"]["text"].count("more") for reply in replies] == [20, 40]


def test_a_simulated_bill_counts_the_size_of_their_reply(cli):
    short, long = (
        cli(*BENCH, *MODEL, "--from-rules", f"mine.py:{name}").json["runs"][0]
        for name in ("short", "long")
    )
    assert long["parts_usd"]["reply"] > 10 * short["parts_usd"]["reply"]
    assert long["stateless_usd"] > short["stateless_usd"]


def test_replay_and_eval_read_their_replies_as_they_read_ours(cli):
    for command, figure in (("replay", "activities"), ("eval", "confusion")):
        words = (command, first(20, "prompts"), "--policy", "paced", "--json")
        words += ("--db", ":memory:") if command == "replay" else ()
        ours, theirs = (
            found["panes"]["prompts-a"] if command == "replay" else found["candidates"][0]
            for found in (cli(*words).json, cli(*words, *MODEL, *RULES, *ACTIVITY).json)
        )
        assert theirs[figure] == ours[figure] != {}


def test_what_needs_their_activity_is_not_made_up_without_it(cli):
    ran = cli("eval", "r.jsonl", *MODEL, *RULES, "--json", "--min-accuracy", 0)
    (score,) = ran.json["candidates"]
    assert (score["accuracy"], score["agreement"], score["calls"]) == (None, None, 1)
    assert ran.code == 1 and "--activity-of" in ran.err
    assert "--activity-of" in cli("eval", "r.jsonl", *MODEL, *RULES).out
    assert "--activity-of" in cli("replay", "r.jsonl", *MODEL, *RULES).out
    tune = ("tune", "r.jsonl", "--policy", "paced", "--cache", "never")
    assert "--activity-of" in cli(*tune, *MODEL, *RULES).err


@pytest.mark.parametrize("words", [["bench"], ["tune", "--cache", "never"], ["replay"], ["eval"]])
def test_no_bill_is_simulated_without_their_reply(cli, words):
    ran = cli(*words, "r.jsonl", "--schema", "dict")
    assert (ran.code, ran.out) == (1, "") and "without --from-rules" in ran.err


def test_a_real_model_is_scored_without_from_rules_and_no_price_is_guessed(cli, server):
    server.script.extend([Act('{"state": "IDLE"}')] * 3)
    ran = cli("eval", "r.jsonl", *MODEL, *ACTIVITY, "--yes", "--json")
    assert "3 calls, at an unknown price" in ran.err and "--from-rules" in ran.err
    assert ran.json["candidates"][0]["accuracy"] == ran.json["candidates"][0]["agreement"] == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--schema", "nope.json"], "nope.json: No such file"),
        (["--schema", "nope.py:Reply"], "No such file"),
        (["--schema", "nope:Reply"], "No module named 'nope'"),
        (["--schema", "mine.py"], "as in mine.py:Reply"),
        (["--schema", "mine.py:Replay"], "no attribute 'Replay'"),
        (["--schema", "mine.py:short"], "must be a pydantic model class"),
        (RULES, "need --schema"),
        ([*MODEL, "--from-rules", "short"], "write module:name or file.py:name"),
        ([*MODEL, "--from-rules", "mine.py:__name__"], "not a function"),
        ([*MODEL, "--from-rules", "mine.py:broken"], "mine.py:broken: KeyError: 'key'"),
        ([*MODEL, "--from-rules", "mine.py:lone"], "takes 1 positional argument but 2 were given"),
        ([*MODEL, "--from-rules", "mine.py:unfit"], "reply that mine.py:unfit made"),
        ([*MODEL, *RULES, "--activity-of", "builtins:id"], "must return running, waiting"),
    ],
)
def test_a_mistake_in_the_flags_is_named(cli, words, message):
    ran = cli("bench", "r.jsonl", "--policy", "paced", "--cache", "never", *words)
    assert ran.code == 1 and message in ran.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"type": "object",}', "line 2: not valid JSON"),
        ("[]", "one JSON object"),
        ('{"type": "objekt"}', "not a JSON Schema"),
        ("[" * 100_000, "nested too deeply"),
        (" " * 1_000_001, "at most 1,000,000 bytes"),
    ],
    ids=range(5),
)
def test_a_bad_schema_file_is_refused_before_anything_is_spent(cli, server, text, message):
    Path("schema.json").write_text(text)
    ran = cli("replay", "r.jsonl", "--schema", "schema.json")
    assert message in ran.err and "schema.json" in ran.err and not server.calls
