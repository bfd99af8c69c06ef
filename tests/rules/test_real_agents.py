"""Screens of real agents, colours and all, read with no agent installed.

`make agents` writes one file for each agent. `moments.jsonl` has screens of the same versions
that last too briefly for it to catch, or that come of other input.
"""

import json
from pathlib import Path

import pytest

from tests.agents import script
from tests.agents.catalog import CODEX, GEMINI, OPENCODE, PI
from transcript import Frame
from transcript.act.agent_turn import _LAYOUT, _ending, _reply
from transcript.rules import reply
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner
from transcript.screen.line_cleaning import LineCleaning

FILES = (Path(__file__).parents[1] / "data" / "agents").glob("*.jsonl")
STORED = [json.loads(line) for path in FILES for line in path.read_bytes().splitlines()]
FRAMES = {screen.pop("name"): Frame(**screen) for screen in STORED}

each_agent = pytest.mark.parametrize("agent", [CODEX, GEMINI, OPENCODE, PI], ids=lambda a: a.name)


def reading(name):
    return read(Cleaner().screen(FRAMES[name]), 0)


def conversation(name):
    return reply.conversation(Cleaner(LineCleaning(keep=_LAYOUT)).lines(FRAMES[name].text))


def last_reply(name):
    return _reply(reading(name), conversation(name))


@each_agent
@pytest.mark.parametrize(
    ("screen", "activity", "draft"),
    [
        ("started", "idle", ""),
        ("draft", "idle", script.DRAFT),
        ("two lines pasted", "idle", "First line of the task\nand a second line"),
        ("streaming", "running", ""),
        ("replied", "idle", ""),
        ("replied at length", "idle", ""),
        ("asking", "waiting", None),
        ("allowed", "idle", ""),
        ("denied", "idle", ""),
        ("failed", "error", ""),
        ("recovered", "idle", ""),
    ],
)
def test_the_agent_its_activity_and_its_draft_are_read(agent, screen, activity, draft):
    found = reading(f"{agent.name}: {screen}")
    assert (found.agent, found.activity, found.draft) == (agent.name, activity, draft)


@each_agent
@pytest.mark.parametrize(
    ("screen", "said"),
    [
        ("replied", script.REPLY),
        ("allowed", script.AFTER_COMMAND),
        ("recovered", script.REPLY),
    ],
)
def test_the_reply_is_what_the_model_said(agent, screen, said):
    assert last_reply(f"{agent.name}: {screen}").text == said


@each_agent
@pytest.mark.parametrize(
    ("screen", "outcome", "ends"),
    [
        ("replied", "finished", script.REPLY),
        ("replied with an error", "finished", script.ENDS_WITH_ERROR),
        ("replied with a status line", "finished", script.QUOTES_A_STATUS),
        ("interrupted", "interrupted", ""),
        ("failed", "error", ""),
    ],
)
def test_how_a_turn_ended_is_read(agent, screen, outcome, ends):
    name = f"{agent.name}: {screen}"
    said = last_reply(name)
    assert _ending(reading(name), said, was_prompted=True)[0] == outcome
    assert said.text.endswith(ends) and "aborted" not in said.text


@each_agent
def test_a_reply_that_is_only_code_is_exact_unless_its_lines_are_numbered_or_indented(agent):
    said = last_reply(f"{agent.name}: replied with code")
    assert said.is_latest and "return round(sum(rows), 2)" in said.text
    assert reply.is_exact(said, 100) == (agent not in (GEMINI, PI))


@each_agent
def test_a_reply_that_has_lost_its_start_is_not_taken_for_whole(agent):
    found = last_reply(f"{agent.name}: replied at length")
    assert found.text and script.LONG_REPLY.endswith(found.text)
    assert found.has_start == (found.text == script.LONG_REPLY) == (agent is GEMINI)


@each_agent
def test_a_closing_question_is_the_headline(agent):
    found = reading(f"{agent.name}: replied with a question")
    assert (found.activity, found.headline) == ("idle", script.QUESTION)


@each_agent
@pytest.mark.parametrize(("screen", "allows"), [("asking", True), ("cursor on deny", False)])
def test_a_dialog_has_its_command_and_its_cursor(agent, screen, allows):
    asked = reading(f"{agent.name}: {screen}").question
    assert ("touch allowed" if allows else "touch denied") in asked.prompt
    assert asked.options[asked.selected].label.startswith(agent.allow if allows else agent.deny)


@each_agent
def test_a_folded_paste_is_a_draft(agent):
    assert reading(f"{agent.name}: paste folded").draft.lower().startswith("[paste")


@pytest.mark.parametrize(
    ("name", "activity", "draft"),
    [
        ("codex: retrying", "running", ""),
        ("codex: gave up retrying", "error", ""),
        ("codex: shell mode", "idle", "! echo banged"),
        ("gemini: title lags after an answer", "running", ""),
        ("opencode: retrying", "running", ""),
        ("opencode: border in an earlier prompt", "idle", ""),
        ("pi: retrying", "running", ""),
        ("pi: gave up retrying", "error", ""),
    ],
)
def test_a_screen_of_one_agent_is_read(name, activity, draft):
    found = reading(name)
    assert (found.activity, found.draft or "") == (activity, draft)


@pytest.mark.parametrize("screen", ["blank after the first prompt", "prompt shown before work"])
def test_a_slow_start_is_no_draft_no_reply_and_no_proof_of_work(screen):
    found = reading(f"opencode: {screen}")
    assert not found.draft
    assert not last_reply(f"opencode: {screen}").text
    assert not (found.activity == "running" and found.sure)


def test_a_prompt_with_nothing_under_it_is_no_finished_turn():
    name = "opencode: prompt shown before work"
    assert _ending(reading(name), last_reply(name), was_prompted=True)[0] == "unclear"


@pytest.mark.parametrize(
    ("name", "said"),
    [("codex: tip under the reply", script.REPLY), ("opencode: sidebar", "Heard it.")],
)
def test_what_an_agent_draws_around_a_reply_is_left_out(name, said):
    assert last_reply(name).text == said


def test_pages_with_a_scrollbar_are_joined():
    rows = reply.joined(conversation("pi: paged up"), conversation("pi: paged down"))
    said = [f"Invoice {number} adds up." for number in range(12, 40)]
    assert [row.strip() for row in rows if row] == said
