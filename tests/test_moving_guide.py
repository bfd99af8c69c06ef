"""The files and commands of docs/moving.md, run as they are written."""

import importlib
import json
import re
import sys
from pathlib import Path

import pytest

from tests.generated_docs import ROOT
from tests.loopback import Act, error
from tests.screens import WORDS, recording
from transcript import Frame
from transcript.lab.recordings import Recordings
from transcript.screen import turns

GUIDE = (ROOT / "docs/moving.md").read_text()
VERBATIM, TRANSCRIPT, PACING = GUIDE.split("\n## ")[1:]
PROMPT = "".join(f"Say busy when the pane shows the word {word} in full.\n" for word in WORDS[:500])
REPORT = Act(json.dumps({"status": "busy", "title": "Works", "tasks": ["Fix the parser"]}))


def write_files(section):
    for text, name in re.findall(r"```\w+\n(# (\w+\.\w+)\n.*?)```", section, re.DOTALL):
        Path(name).write_text(text)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    sys.modules.pop("mine", None)  # other tests import a module of that name too
    write_files(VERBATIM)
    Path("prompt.md").write_text(PROMPT)
    yield
    sys.modules.pop("mine", None), sys.modules.pop("translate", None)
    if daemon := sys.modules.pop("daemon", None):
        daemon.classifier.close()


def on_rung(section):
    write_files(section)
    if added := re.search(r"Give the classifier `(from_rules=.*?)`", section):
        code = Path("daemon.py").read_text().replace("schema=Report", f"schema=Report, {added[1]}")
        Path("daemon.py").write_text(f"from translate import *\n{code}")
    return importlib.import_module("daemon")


def run(daemon, server, answer=REPORT):
    """Each tick of two recordings, its report, and the request if one was made."""
    for tick in Recordings([recording("prompts"), recording("build")], limit=20):
        calls = len(server.calls)
        server.script.clear()
        server.script.append(answer)
        report = daemon.classify(tick.pane, "bash", tick.text)
        assert isinstance(report, daemon.Report)
        yield tick, report, server.calls[-1] if server.calls[calls:] else None


def test_on_the_first_rung_the_model_sees_what_it_did(server, cli):
    daemon = on_rung(VERBATIM)
    calls = [(tick, call) for tick, _, call in run(daemon, server) if call]
    for tick, call in calls:
        assert call.texts == [PROMPT, f"Foreground: bash\n{daemon.prepare(tick.text)}"]
        assert call.explicit and call.body["generationConfig"] == {
            "responseMimeType": "application/json",
            "responseJsonSchema": daemon.Report.model_json_schema(),
        }
    (command,) = re.findall(r"`transcript (stats .*?)`", VERBATIM)
    stats = cli(*command.split(), "--json").json
    assert stats["calls"] == len(calls) > 20 and stats["share_of_stateless"] < 0.3


def test_on_the_second_the_turns_give_the_same_screen(server):
    daemon = on_rung(TRANSCRIPT)
    calls = [(tick, call) for tick, _, call in run(daemon, server) if call]
    for tick, call in calls:
        *_, screen = turns.rebuild(call.texts[1::2])
        assert "\n".join(screen.lines) == daemon.prepare(tick.text)
        assert call.texts[0].startswith(PROMPT) and "@context Foreground: bash" in call.texts[-1]
    assert sum(len(call.texts) > 2 for _, call in calls) > 5


def test_on_the_third_few_frames_get_a_call_and_all_keep_the_tasks(server):
    steps = list(run(on_rung(PACING), server))
    assert all(report.tasks == ["Fix the parser"] for _, report, _ in steps)
    assert len(server.calls) < len(steps) / 2
    assert {"asks", "done"} <= {report.status for _, report, _ in steps}


def test_the_first_rung_is_short_and_says_when_a_call_has_failed(server):
    daemon = on_rung(VERBATIM)
    assert len(Path("daemon.py").read_text().splitlines()) < 15
    server.script.append(error(400, "API key not valid."))
    assert daemon.classify("%3", "bash", "text") is None


def test_with_translations_and_the_provider_down_every_verdict_has_the_callers_type(server):
    daemon = on_rung(PACING)
    server.script.append(error(400, "API key not valid."))
    frames = (Frame(tick.text, tick.command) for tick in Recordings([recording("prompts")]))
    statuses = {daemon.classifier.pane("a").classify(frame).verdict.status for frame in frames}
    assert {"busy", "asks", "done"} <= statuses


@pytest.mark.parametrize("rung", [TRANSCRIPT, PACING], ids=["transcript", "pacing"])
def test_its_evals_run(cli, server, rung):
    write_files(rung)
    server.script.extend([REPORT] * 99)
    so_far = GUIDE[: GUIDE.index(rung) + len(rung)]
    yours = " ".join(re.findall(r'yours="(?:\$yours )?(.*)"', so_far))
    (command,) = re.findall(r"^transcript (.*)", rung, re.MULTILINE)
    ran = cli(*command.replace("$yours", yours).split(), recording("prompts"), stdin="y\n")
    assert ran.code == 0 and ("tasks" if rung is TRANSCRIPT else "Accuracy") in ran.out, ran.err
