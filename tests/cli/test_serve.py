import io
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.generated_docs import ROOT
from tests.loopback import Act
from tests.screens import NOW, Scripted, entries
from transcript import Reply, Usage, rpc
from transcript.lab.task import Task
from transcript.rpc import Server

SAID = Reply('{"activity": "running", "headline": "Said", "events": ["Built"]}', Usage(100))


def request(id, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


def serve(classifier, *lines, output=None):
    """The responses, in the order in which they came."""
    output, data = output or io.BytesIO(), "\r\n".join(lines).encode(errors="surrogateescape")
    rpc.Server(classifier, output, lambda frame: frame).run(io.BytesIO(data))
    return list(map(json.loads, output.getvalue().splitlines()))


def test_each_method_does_what_the_library_does(server, start):
    frame = {
        "text": "Go? [y/N] \ud83d",
        "command": "make",
        "rows": 3,
        "at": int(NOW),
        "title": None,
    }
    responses = serve(
        classifier := start(),
        request(1, "note", pane="a", text="Be brief."),
        request("two", "classify", pane="a", **frame),
        "",
        request(3, "classify", pane="a", **frame),
        json.dumps({"jsonrpc": "2.0", "method": "reset", "params": {"pane": "a"}}),
        request(4, "classify", pane="a", force=True, **frame),
        request(5, "release", pane="a"),
        request(6, "classify", pane="a", **frame),
        request(7, "forget", pane="a"),
    )
    assert [each["id"] for each in responses] == [1, "two", 3, 4, 5, 6, 7]
    noted, first, same, reset, released, afresh, forgotten = (r["result"] for r in responses)
    assert (noted, released, forgotten) == (None, None, True)
    assert [r["reset_reason"] for r in (first, same, reset, afresh)] == [
        *("first_call", None, "manual", "first_call")
    ]
    assert first["rules"]["question"]["options"] == ["yes", "no"] and first["rules"]["sure"]
    assert first["usage"]["input_tokens"] == server.calls[0].tokens and first["cost_usd"] > 0
    assert ["@note" in call.texts[-1] for call in server.calls] == [True, True, False]
    assert serve(classifier, request(8, "stats"))[0]["result"]["calls"] == 3


def test_classify_prints_the_same_json(start, cli):
    (served,) = serve(
        start("hybrid", "offline"), request(1, "classify", pane="a", text="Go? [y/N]")
    )
    printed = cli("classify", "--json", stdin="Go? [y/N]").json
    assert printed.keys() == served["result"].keys()
    assert all(printed[name] == served["result"][name] for name in ("verdict", "rules", "usage"))


def test_a_hung_call_holds_up_its_own_pane_alone_whose_frames_stay_in_order(start):
    other_was_answered, asked = threading.Event(), []

    class Output(io.BytesIO):
        def write(self, line):
            if json.loads(line)["id"] == "other":
                other_was_answered.set()
            return super().write(line)

    def answer(request):
        if request.pane == "a":
            assert other_was_answered.wait(30)
            asked.append(request.content.split()[-1])
        return SAID

    words = ["one", "two", "three"]
    lines = [request(word, "classify", pane="a", text=word) for word in words]
    lines.append(request("other", "classify", pane="b", text="text"))
    responses = serve(start(provider=Scripted(answer)), *lines, output=Output())
    assert [each["id"] for each in responses] == ["other", *words] and asked == words


@pytest.mark.parametrize(
    ("line", "id", "code", "cause"),
    [
        ("{nonsense", None, -32700, "not JSON"),
        ('"\udcff"', None, -32700, "not JSON"),
        ("[" * 1500, None, -32700, "not JSON"),
        ("x" * 9000, None, -32600, "at most 2,000 bytes"),
        ("[]", None, -32600, "no batch"),
        ('{"id": 1, "method": "stats"}', 1, -32600, "jsonrpc"),
        ('{"jsonrpc": "2.0", "id": 1e999, "method": "stats"}', None, -32600, "`id`"),
        ('{"jsonrpc": "2.0", "id": 1, "method": "stats", "param": {}}', 1, -32600, "'param'"),
        ('{"jsonrpc": "2.0", "id": 1, "method": "stats", "params": []}', 1, -32602, "by its name"),
        (request(1, "clasify"), 1, -32601, "no method 'clasify'"),
        (request(1, "classify", pane="a", text="", colour=1), 1, -32602, "colour: unknown field"),
        (request(1, "classify", pane="a"), 1, -32602, "text: Field required"),
        (request(1, "classify", pane="a", text="", rows="3"), 1, -32602, "rows: "),
        (request(1, "classify", pane="a", text="", rows=0), 1, -32602, "at least 1"),
        (request(1, "classify", pane="a", text="", at=NOW * 1000), 1, -32602, "in seconds"),
        (request(1, "classify", pane="", text=""), 1, -32602, "a pane's id"),
        (request(1, "note", pane="a", text=""), 1, -32602, "a note must"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_line_gets_the_standard_error_and_the_next_is_served(
    start, monkeypatch, line, id, code, cause
):
    monkeypatch.setattr(rpc, "MAX_LINE_BYTES", 2000)
    responses = serve(start(provider="rules"), line, request("next", "stats"))
    refused, served = sorted(responses, key=lambda each: "result" in each)
    assert (refused["id"], refused["error"]["code"], served["id"]) == (id, code, "next")
    assert cause in refused["error"]["message"]


def test_only_responses_are_printed_and_the_end_of_input_waits_for_a_call(server, db, tmp_path):
    Path(tmp_path, "mine.py").write_text("def prepare(text):\n    print('noise')\n    return text")
    release, flags = server.hang(), ["--db", db, "--prepare", f"{tmp_path}/mine.py:prepare"]
    command, pipe = [sys.executable, "-m", "transcript", "serve", *flags], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        process.stdin.write(request(1, "classify", pane="a", text="compiling"))
        process.stdin.close()
        assert process.stderr.read(5) == "noise"
        release.set()
        (response,) = map(json.loads, process.stdout)
    assert (process.returncode, response["result"]["source"]) == (0, "model")
    assert [row.outcome for row in entries(db) if row.kind == "verdict"] == ["ok"]


@pytest.mark.parametrize("statement", ["raise KeyError('mine')", "raise SystemExit('mine')"])
def test_an_error_in_the_callers_own_function_is_an_internal_error(start, tmp_path, statement):
    Path(tmp_path, "own.py").write_text(f"def prepare(text):\n    {statement}")
    task, output = Task.of(None, None, None, f"{tmp_path}/own.py:prepare"), io.BytesIO()
    line = request(1, "classify", pane="a", text="x").encode()
    Server(start(provider="offline"), output, task.prepared).run(io.BytesIO(line))
    refusal = json.loads(output.getvalue())["error"]
    assert refusal["code"] == -32603 and "mine" in refusal["message"]


def test_a_function_that_cannot_be_loaded_stops_it_at_the_start(cli):
    assert "--prepare none.py:prepare" in cli("serve", "--prepare", "none.py:prepare").err


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_manuals_client_classifies_with_its_own_prompt_and_schema(server, tmp_path):
    (client,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/serve.md").read_text(), re.DOTALL)
    files = {"client.mjs": client, "prompt.md": "Mood?", "mood.json": '{"required": ["mood"]}'}
    for name, text in files.items():
        Path(tmp_path, name).write_text(text)
    server.script.append(Act('{"mood": "calm"}'))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["node", "client.mjs", "--prompt", "prompt.md", "--schema", "mood.json"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | path, timeout=120)
    assert printed == b'model waiting {"mood":"calm"}\n'
