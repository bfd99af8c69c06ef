"""`eval` on a caller's own fields, with a prompt, a schema and nothing else."""

import json
import re
from itertools import count
from pathlib import Path

import pytest

from tests.loopback import Act, error
from tests.screens import entries, log

SCHEMA = {"properties": {"tool": {"type": "string"}, "tasks": {"type": "array"}, "note": {}}}
HONEST = {"tool": "make", "tasks": ["build", "test"]}
EVAL = ("eval", "r.jsonl", "--prompt", "prompt.md", "--policy", "transcript", "--yes")
OWN = (*EVAL, "--schema", "schema.json")
FLOOR = ("--min-agreement", 0.9)


class Model:
    """In place of the server's script. `reply` is told whether the call holds a delta."""

    def __init__(self, server, reply):
        self.server, self.reply, server.script = server, reply, self

    def popleft(self):
        reply = self.reply(len(self.server.calls[-1].texts) > 2)
        return reply if isinstance(reply, Act) else Act(json.dumps(reply))


def forgetful(delta):
    return {"tool": "make"} if delta else HONEST


@pytest.fixture(autouse=True)
def files(cli):
    ticks = ({"t": n, "pane": "p", "text": log(n).text} for n in range(4))
    Path("r.jsonl").write_text("\n".join(map(json.dumps, ticks)))
    Path("schema.json").write_text(json.dumps(SCHEMA))
    Path("prompt.md").write_text("Say which tool runs, and list its tasks.")


def test_a_model_that_loses_a_field_on_each_delta_fails_and_an_honest_one_passes(cli, server):
    Model(server, forgetful)
    ran = cli(*OWN, *FLOOR, "--field", "tool", "--field", "tasks")
    assert ran.code == 1 and ran.err.endswith("on 'tasks' after a delta is 0.0%, under 90.0%\n")
    shown = " ".join(ran.out.split())
    assert "In 3 deltas Two whole frames agree tasks 25.0% 0.0% 100.0% tool 100.0% 100.0%" in shown
    assert 'tasks, in p at second 1 policy null whole frame ["build", "test"]' in shown
    assert cli(*OWN, *FLOOR, "--field", "tool").code == 0
    Model(server, lambda _: HONEST)
    assert cli(*OWN, *FLOOR, "--field", "tool", "--field", "tasks").code == 0


def test_calls_that_open_an_epoch_do_not_hide_what_the_few_deltas_lose(cli, server):
    ticks = ({"t": t, "pane": "p", "text": log(n).text} for n, t in enumerate([0, 1, 400, 800]))
    Path("r.jsonl").write_text("\n".join(map(json.dumps, ticks)))
    Model(server, forgetful)
    ran = cli(*OWN, "--min-agreement", 0.7, "--field", "tasks")
    assert ran.code == 1 and "tasks 75.0% 0.0%" in " ".join(ran.out.split())


def test_with_no_activity_and_no_field_named_every_field_must_agree(cli, server):
    Model(server, forgetful)
    assert "agreement on 'tasks' after a delta is 0.0%" in cli(*OWN, *FLOOR).err
    Model(server, lambda _: HONEST)
    assert cli(*OWN, *FLOOR).code == 0


def test_a_named_field_does_not_excuse_the_activity(cli, server):
    Model(server, lambda delta: {"activity": "idle" if delta else "running", "headline": "Same"})
    assert "agreement is 25.0%" in cli(*EVAL, *FLOOR, "--field", "headline").err


def test_losing_a_required_field_is_not_hidden_by_the_reply_being_refused(cli, server):
    Path("schema.json").write_text(json.dumps(SCHEMA | {"required": ["tasks"]}))
    Model(server, forgetful)
    ran = cli(*OWN, *FLOOR, "--field", "tasks")
    assert ran.code == 1 and "agreement on 'tasks'" in ran.err and "Unusable replies" in ran.out


def test_the_baseline_is_two_equal_requests_and_shows_what_differs_anyway(cli, server):
    numbers = count()
    Model(server, lambda _: Act(f"```json\n{json.dumps(HONEST | {'note': next(numbers)})}\n```"))
    fields = cli(*OWN, "--json").json["candidates"][0]["fields"]
    figures = {name: (each["agreement"], each["baseline"]) for name, each in fields.items()}
    assert figures == {"tool": (1, 1), "tasks": (1, 1), "note": (0, 0)}
    texts = [call.texts for call in server.calls]
    assert texts[1::3] == texts[2::3] and {len(each) for each in texts[1::3]} == {2}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*OWN, *FLOOR, "--field", "task"), "the top-level fields are tool, tasks, note"),
        ((*EVAL, *FLOOR, "--field", "tasks"), "the top-level fields are activity"),
        ((*OWN, "--field", "tasks"), "--field needs --min-agreement"),
        ((*OWN, *FLOOR, "--field", "tasks", "--no-agreement"), "--no-agreement skips"),
    ],
)
def test_a_field_that_cannot_be_checked_is_refused_before_any_call(cli, server, words, message):
    ran = cli(*words)
    assert ran.code == 1 and message in ran.err and not server.calls


def test_a_field_that_was_never_compared_does_not_pass(cli, server):
    Model(server, lambda _: HONEST)
    ran = cli(*EVAL, "--schema", "dict", *FLOOR, "--field", "task")
    assert ran.code == 1 and "agreement on 'task' could not be measured" in ran.err
    server.calls.clear()
    Model(server, lambda delta: HONEST if delta or len(server.calls) == 1 else error(400, "No"))
    assert "could not be measured" in cli(*OWN, *FLOOR).err


def test_a_differing_pair_stays_text_and_shows_where_it_differs(cli, server):
    name, start = "\x1b]0;x\x07[red]", "same " * 100
    Model(server, lambda delta: {name: f"{start}\x9b\u202e[bold]\n{delta}{start}"})
    ran = cli(*EVAL, "--schema", "dict", *FLOOR)
    assert not re.search("[\x1b\x07\x9b\u202e]", ran.out + ran.err)
    assert r"[bold]\nTrue" in ran.out and r"[bold]\nFalse" in ran.out and start not in ran.out


def test_the_quote_and_max_cost_count_all_three_calls(cli, server, db):
    ran = cli(*EVAL, "--json", "--db", db)
    assert "about 12 calls" in ran.err and len(server.calls) == 12
    but_one = sum(row.cost_usd for row in entries(db)[:-1])
    for most, message in ((0.999 * but_one, "--max-cost was reached"), (1.001 * but_one, "over $")):
        ran = cli(*EVAL, "--max-cost", most)
        assert ran.code == 1 and message in ran.err
