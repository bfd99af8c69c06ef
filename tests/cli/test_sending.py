"""`send` and `read`, against a stand-in agent in real tmux."""

import json
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.tmux import eventually
from transcript.act import agent_turn, sending
from transcript.rules import motion

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

AGENT = Path(__file__).parents[1] / "act/agent.py"
REPLY = "I read {} lines.\n\n    indented\n\nShall I go on?\n"
LONG = "\n\n".join(f"Paragraph {n}." for n in range(1, 151)) + "\n"


class Agent:
    def __init__(self, tmux, cli, log, style=""):
        self._log = log
        self.pane = tmux.open(f"exec {shlex.join(map(str, [sys.executable, AGENT, log, style]))}")
        tmux.shows(self.pane, "for shortcuts")
        self.send = partial(cli, "send", "--socket", tmux.socket, self.pane)
        self.explain = partial(cli, "explain", "--socket", tmux.socket, self.pane)
        self.read = partial(cli, "read", "--socket", tmux.socket, self.pane)

    @property
    def prompts(self):
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [json.loads(line) for line in lines]


@pytest.fixture
def agent(tmux, cli, tmp_path, monkeypatch):
    # The stand-in never looks idle between two steps, and its slow start outlasts these.
    for name, seconds in {"_POLL_S": 0.03, "_SURE_S": 0.2, "_UNSURE_S": 0.5}.items():
        monkeypatch.setattr(agent_turn, name, seconds)
    monkeypatch.setattr(motion, "TICK_S", 0.3)
    return partial(Agent, tmux, cli, tmp_path / "prompts")


def test_a_prompt_of_several_lines_arrives_as_it_is_and_its_reply_is_printed(agent):
    api, text = agent(), "Enter; #(date) C-c é\n\n\t1. Yes\n2. No"
    sent = api.send("--wait", stdin=text.replace("\n", "\r\n") + "\n")
    assert (sent.code, sent.out, api.prompts) == (0, REPLY.format(4), [text])
    assert api.read().out == sent.out
    turn = api.read("--json").json
    assert (turn["outcome"], turn["closing_question"]) == ("finished", "Shall I go on?")


@pytest.mark.parametrize(("word", "style"), [("slow", ""), ("slow", "full"), ("quick", "")])
def test_the_wait_is_for_this_turn_however_it_starts(agent, word, style):
    api = agent(style)
    api.send("quick" + "\nmore" * 30, "--wait")  # so that the next prompt scrolls the screen
    assert api.send(f"{word}\nmore", "--wait").out == REPLY.format(2)


def test_the_same_reply_to_the_same_prompt_is_still_a_new_turn(agent):
    api = agent()
    assert [api.send("quick", "--wait").out for _ in range(2)] == [REPLY.format(1)] * 2


def test_a_policy_names_the_agent_and_hides_its_secrets_from_the_log_alone(agent, cli, db):
    own = "extends: paced\nredact_patterns: [indented]\nagents:\n  mine:\n    marks: a stand-in\n"
    Path("own.yaml").write_text(own)
    api = agent()
    turn = api.send("quick indented", "--wait", "--json", "--policy", "own.yaml", "--db", db).json
    assert turn["agent"] == "mine" and "indented" in turn["reply"] and turn["exact"]
    assert "quick [redacted]" in cli("log", api.pane, "--db", db).out


def test_a_paste_that_the_agent_folds_is_submitted(agent):
    api, text = agent(), "quick\n" + "a line\n" * 5000 + "see @notes"
    assert api.send(text, "--json").json["outcome"] == "sent" and api.prompts == [f"{text} "]


@pytest.mark.parametrize("style", ["", "full"])
def test_a_reply_taller_than_the_pane_is_whole(agent, tmux, style):
    api = agent(style)
    assert api.send("long", "--wait").out == LONG and "Paragraph 150" in tmux.screen(api.pane)


@pytest.mark.parametrize(
    ("prompt", "code", "said"),
    [
        ("ask", 6, "rm -r build"),
        ("fail", 7, "API Error: 500"),
        ("quit", 7, "has exited"),
        ("never", 8, "has not started"),
        ("work", 124, "has not finished"),
    ],
)
def test_each_early_end_has_its_own_exit_code(agent, monkeypatch, prompt, code, said):
    monkeypatch.setattr(agent_turn, "START_S", 0.5 if prompt == "never" else 60)
    ended = agent().send(prompt, "--wait", "--timeout", 0.5 if prompt == "work" else 60)
    assert (ended.code, ended.out) == (code, "") and said in ended.err


@pytest.mark.parametrize(
    ("prompt", "code", "out", "said"),
    [
        ("stop", 9, "Half of it is done.\n", "was interrupted"),
        ("odd", 10, "Half of it is done.\n", "The rest is withheld"),
    ],
)
def test_a_turn_that_was_not_seen_to_finish_is_no_success(
    agent, monkeypatch, prompt, code, out, said
):
    monkeypatch.setattr(agent_turn, "_SILENT_S", 0.5)
    api = agent()
    ended = api.send(prompt, "--wait")
    assert (ended.code, ended.out) == (code, out) and said in ended.err
    assert api.read().code == code


def test_a_row_that_ticks_is_work_in_any_words(agent, tmux, monkeypatch):
    api = agent()
    api.send("tick")
    tmux.shows(api.pane, "zorp")
    monkeypatch.setattr(motion, "TICK_S", 10)
    assert (api.read().code, api.send("next").code) == (124, 1) and api.prompts == ["tick"]
    assert api.explain("--json").json["activity"] == "running"


@pytest.mark.parametrize(
    ("word", "shown", "codes"), [("quote", "⠋", (0, 0)), ("hang", "✻", (124, 1))]
)
def test_a_status_that_is_still_is_work_unless_it_is_quoted(
    agent, tmux, monkeypatch, word, shown, codes
):
    monkeypatch.setattr(motion, "STILL_S", 0.4)
    api = agent()
    api.send(word)
    tmux.shows(api.pane, shown)
    assert (api.read().code, api.send("quick").code) == codes


def test_when_idle_sends_once_the_work_is_over_and_never_after_its_time(agent):
    api = agent()
    api.send("busy")
    assert api.send("quick\nmore", "--when-idle", "--wait").out == REPLY.format(2)
    api.send("work")
    late = api.send("next", "--when-idle", "--timeout", 0.3)
    assert late.code == 1 and "nothing was sent" in late.err and api.prompts[-1] == "work"


def test_when_idle_sends_nothing_to_a_dialog(agent):
    api = agent()
    api.send("ask")
    refused = api.send("next", "--when-idle")
    assert refused.code == 1 and "is asking" in refused.err


def test_an_old_failure_is_not_taken_for_the_next_turns(agent):
    api = agent()
    assert api.send("fail", "--wait").code == api.read().code == 7
    assert api.send("slow", "--wait").out == REPLY.format(1)


@pytest.mark.parametrize(
    ("keys", "shown", "why"),
    [
        (["half a tho"], "half a tho", "has a draft in its input box (half a tho)"),
        (["work", "Enter"], "Thinking", "is working"),
        (["ask", "Enter"], "proceed", "is asking a question"),
    ],
)
def test_an_agent_that_is_not_ready_gets_nothing(agent, tmux, keys, shown, why):
    api = agent()
    if "Enter" in keys:
        api.send(keys[0])
    else:
        tmux("send-keys", "-t", api.pane, *keys)
    tmux.shows(api.pane, shown)
    refused = api.send("next")
    assert refused.code == 1 and why in refused.err and "next" not in tmux.screen(api.pane)


@pytest.mark.parametrize(
    ("program", "shown", "why"),
    [
        ("env PS1='❯ ' bash --norc", "❯", "is at a shell"),
        (f"{sys.executable} -q", ">>>", "no agent"),
        (f'{sys.executable} -c \'print("Gemini CLI"); input("> ")\'', ">", "nothing was sent"),
    ],
)
def test_what_is_no_agent_gets_nothing(tmux, cli, program, shown, why):
    pane = tmux.open(f"exec {program}")
    tmux.shows(pane, shown)
    refused = cli("send", "--socket", tmux.socket, pane, "next")
    assert refused.code == 1 and why in refused.err and "next" not in tmux.screen(pane)
    assert cli("read", "--socket", tmux.socket, pane).code in (1, 6)


def test_a_prompt_that_would_not_stay_text_is_refused(agent, tmux):
    api = agent()
    before = tmux.screen(api.pane)
    for text in ["a\x1b[201~\rb", "a\rb", "\x03", "a\x9b201~", " \n", " !rm x", "x" * 100_001]:
        assert api.send(stdin=text).code == 1
    assert tmux.screen(api.pane) == before


def test_a_prompt_that_stays_in_the_box_is_not_called_sent(agent, monkeypatch):
    submit = sending._submit

    async def impatiently(control):
        monkeypatch.setattr(sending, "_BUSY_S", 0.5)
        await submit(control)

    monkeypatch.setattr(sending, "_submit", impatiently)
    ended = agent("deaf").send("quick")
    assert ended.code == 3 and "still has the prompt" in ended.err


def test_read_waits_for_a_working_agent_only_if_it_is_told_to(agent):
    api = agent()
    api.send("work")
    eventually(lambda: api.read().code == 124)
    assert api.read("--timeout", 0.5, "--json").json["outcome"] == "running"
