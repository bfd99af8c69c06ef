"""Agents that a policy adds or overrides."""

import json

import pytest

from transcript import Classifier, ConfigError, Frame, Policy, load_policy

RULE = "─" * 40
BOX = f"{RULE}\n>\n{RULE}"
ACME = """\
extends: paced
agents:
  acme:
    command: acme
    running: '≫ Cogs'
    waiting: '≫ HOLD: (?P<question>.*)'
"""


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="mine.yaml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return saved


def result_of(policy, text, command="acme", **evidence):
    with Classifier(":memory:", load_policy(policy), "offline") as classifier:
        return classifier.pane("a").classify(Frame(text, command, **evidence))


@pytest.mark.parametrize("reads", [None, "line", "nothing"])
@pytest.mark.parametrize(
    ("text", "activity", "headline"),
    [
        ("Reading it\n≫ Cogs turning", "running", "Reading it"),
        ("≫ Cogs turning\n≫ HOLD: delete it? F2 grants", "waiting", "delete it? F2 grants"),
        ("≫ HOLD: delete it?\n≫ Cogs turning", "running", "HOLD: delete it?"),
        ("≫ HOLD: delete it?\n≫ Cogs turning\nIt is gone.", "idle", "It is gone."),
    ],
)
def test_the_lowest_of_its_lines_decides_for_rules_and_offline_model(
    saved, text, activity, headline, reads
):
    result = result_of(saved(ACME), f"{text}\n{BOX}", reads=reads)
    assert (result.reading.activity, result.reading.sure) == (activity, True)
    assert (result.model_activity, result.verdict.tool) == (activity, "acme")
    assert result.verdict.headline == headline


def test_its_patterns_hold_only_in_its_own_panes(saved):
    reading = result_of(saved(ACME), f"≫ Cogs turning\n{BOX}", "acmeist").reading
    assert (reading.activity, reading.sure, reading.agent) == ("idle", False, None)


def test_an_override_keeps_the_keys_that_it_does_not_set(saved):
    saved("agents: {claude: {running: Cogs}}", "team.yaml")
    policy = saved(
        "extends: team.yaml\nagents: {Claude: {Waiting: [HOLD, 'WAIT (?P<question>.*)']}}"
    )
    texts = ["Cogs", "HOLD", "WAIT here", "⏺ API Error 500"]
    readings = [result_of(policy, f"{text}\n{BOX}", "2.1.9").reading for text in texts]
    assert [each.activity for each in readings] == ["running", "waiting", "waiting", "error"]
    assert all(each.sure for each in readings) and readings[2].headline == "here"
    assert Policy.model_validate_json(load_policy(policy).model_dump_json()) == load_policy(policy)


def test_a_pattern_that_would_backtrack_for_ever_is_run_to_its_end(saved):
    policy = saved("agents: {acme: {running: '(a+)+$', marks: '(a|aa)+b'}}")
    assert result_of(policy, f"{'a' * 300}!\n{BOX}").reading.activity == "idle"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("runing: x", "line 4: agents.acme.runing: unknown key; did you mean running?"),
        ("running: '(x'", "line 4: agents.acme.running: not a regular expression"),
        ("running: '(?=x)'", "line 4: agents.acme.running: not a regular expression that RE2"),
        ("running: 'x|'", "line 4: agents.acme.running: the pattern matches every line"),
        ("running: '.{1000}'", "line 4: agents.acme.running: the pattern is too large"),
        ("running: {a: b}", "line 4: agents.acme.running: write a pattern in quotes"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_line(saved, line, message):
    saved(f"agents:\n  acme:\n    command: acme\n    {line}\n", "team.yaml")
    with pytest.raises(ConfigError) as refused:
        load_policy(saved("extends: team.yaml\nagents: {acme: {error: x}}"))
    assert f"team.yaml: {message}" in str(refused.value)


def test_eval_scores_each_kind_of_evidence_with_the_policys_agents(cli, saved):
    ticks = [("acme", "running"), ("other", "running")]
    rows = [
        json.dumps({"t": 0, "pane": c, "command": c, "text": f"≫ Cogs\n{BOX}", "label": label})
        for c, label in ticks
    ]
    recording, policy = saved("\n".join(rows), "ticks.jsonl"), saved(ACME)
    ran = cli("eval", recording, "--policy", policy, "--provider", "offline", "--json")
    (score,) = json.loads(ran.out)["candidates"]
    assert [(k["grade"], k["evidence"], k["accuracy"]) for k in score["by_evidence"]] == [
        ("recognised", ["this agent's mark of work"], 1),
        ("guessed", ["an unknown program's input box"], 0),
    ]


def test_a_pattern_that_was_copied_from_a_screen_matches_it(saved):
    policy = saved("agents: {acme: {running: '≫\xa0Cogs     turning'}}")
    assert result_of(policy, f"≫\xa0Cogs     turning\n{BOX}").reading.activity == "running"


def test_its_question_is_worded_the_same_where_the_terminal_tells_of_the_wait(saved):
    reading = result_of(saved(ACME), "Reading it\n≫ HOLD: delete it?", reads="line").reading
    assert (reading.question.prompt, reading.question.kind) == ("delete it?", "line")


@pytest.mark.parametrize(
    ("asked", "reads", "kind"),
    [("Go on? [y/N]", None, "letter"), ("Which file?", None, "line"), ("Name it", "line", "line")],
)
def test_its_own_question_is_answered_as_any_other_is(saved, asked, reads, kind):
    question = result_of(saved(ACME), f"≫ HOLD: {asked}\n{BOX}", reads=reads).reading.question
    assert (question.prompt, question.kind) == (asked, kind)
