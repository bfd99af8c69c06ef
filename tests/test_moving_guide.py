"""The files of docs/moving.md, run as they are written."""

import importlib
import json
import os
import re
import subprocess
import sys

import pytest

from tests.generated_docs import ROOT
from tests.loopback import Act, error
from tests.screens import WORDS
from transcript.lab.recordings import Recordings
from transcript.screen import tokens, turns

GUIDE = (ROOT / "docs/moving.md").read_text()
PROMPT = "".join(f"Say busy when the pane shows the word {word} in full.\n" for word in WORDS[:500])


def report(number):
    """Each reply has a new event, and repeats the one before it, as models do."""
    events = [{"kind": "edit", "text": f"step {n}"} for n in (max(0, number - 1), number)]
    ask = {"text": "Go on?", "choices": [{"label": "Yes", "key": "y"}, {"label": "No"}]}
    return Act(json.dumps({"status": "blocked", "title": "Asks", "ask": ask, "events": events}))


@pytest.fixture
def files(tmp_path, monkeypatch):
    for text, name in re.findall(r"```\w+\n(# (\w+\.\w+)\n.*?)```", GUIDE, re.DOTALL):
        (tmp_path / name).write_text(text)
    (tmp_path / "prompt.md").write_text(PROMPT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("report", "translate", "before", "after"):
        sys.modules.pop(name, None)


@pytest.fixture
def after(files, server):
    module = importlib.import_module("after")
    yield module
    module.classifier.close()


def test_the_daemon_before_the_move_works(files, server):
    server.script.append(report(0))
    assert importlib.import_module("before").classify("%1", "text").status == "blocked"
    assert tokens.estimate(server.calls[0].texts[0]) >= 6000


def test_after_it_the_screen_the_type_and_the_events_are_the_callers(after, server):
    last, steps, extended = {}, [], 0
    for tick in Recordings(limit=30):
        calls, number = len(server.calls), sum(pane == tick.pane for pane, _ in steps)
        server.script.clear()
        server.script.append(report(number))
        assert isinstance(after.classify(tick.pane, tick.text), after.Report)
        if len(server.calls) == calls:
            continue
        call = server.calls[-1]
        steps.append((tick.pane, f"step {number}"))
        *_, screen = turns.rebuild(call.texts[1::2])
        assert "\n".join(screen.lines) == after.prepare(tick.text)
        assert call.texts[0].startswith(PROMPT)
        if len(call.texts) > 2:
            extended += 1
            assert call.extends(last[tick.pane])
        last[tick.pane] = call
    assert [event.text for event in after.timeline] == [text for _, text in steps]
    assert extended > len(steps) / 2 > 50
    assert after.classifier.stats()["share_of_stateless"] < 0.3


def test_with_the_provider_down_every_result_still_has_the_callers_type(after, server):
    server.script.extend([error(400, "API key not valid.")] * 9)
    reports = [after.classify(tick.pane, tick.text) for tick in Recordings(limit=30)]
    assert all(isinstance(each, after.Report) for each in reports)
    assert {"busy", "blocked", "done"} <= {each.status for each in reports}


def test_its_commands_run(files, cli, monkeypatch):
    (commands,) = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
    yours = " ".join(re.findall(r'yours="(?:\$yours )?(.*)"', commands))
    short = ROOT / "transcript/recordings/prompts.jsonl.gz"
    for line in re.findall(r"^transcript (.*)", commands, re.MULTILINE):
        ran = cli(*line.replace("$yours", yours).split(), short)
        assert ran.code == 0 and "mine" in ran.out, ran.err


def test_it_passes_strict_mypy_and_the_verdict_has_the_callers_type(files, tmp_path):
    (tmp_path / "typed.py").write_text(
        "from typing import Any, assert_type\n"
        "from after import classifier\n"
        "from report import Report\n"
        "from transcript import Classifier, Result, Verdict\n"
        "assert_type(classifier.pane('a').classify(''), Result[Report, Report])\n"
        "assert_type(classifier.pane('a').classify('').verdict, Report)\n"
        "released: Classifier[Report] = Classifier(schema=Report)\n"
        "assert_type(released.pane('a').classify('').verdict, Report | Verdict)\n"
        "plain = Classifier(schema={'type': 'object'}, from_rules=Verdict.model_dump)\n"
        "assert_type(plain.pane('a').classify('').verdict, dict[str, Any])\n"
    )
    cache = ["--cache-dir", ROOT / ".mypy_cache/guide", "--follow-imports=silent"]
    files = ["before.py", "after.py", "report.py", "translate.py", "typed.py"]
    ran = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", *cache, *files],
        env=os.environ | {"MYPYPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout
