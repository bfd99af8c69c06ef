import pytest
import yaml

from transcript import ConfigError, Policy, load_policy
from transcript.config import shipped_policies
from transcript.paths import shipped


@pytest.fixture
def load(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
        return load_policy(tmp_path / "mine.yaml")

    return written


def test_the_default_file_holds_every_key():
    keys = yaml.safe_load((shipped("policies") / "hybrid.yaml").read_bytes())
    assert keys.keys() == Policy.model_fields.keys()


def test_a_file_extends_a_file_beside_it_which_extends_a_shipped_policy(load, tmp_path):
    (tmp_path / "team.yaml").write_text("extends: adaptive\nprices: {a: {input: 1, output: 2}}")
    policy = load("extends: team.yaml\nmin_turns: 4\nprices: {b: {input: 3, output: 4}}")
    assert (policy.adaptive, policy.min_turns, list(policy.prices)) == (True, 4, ["a", "b"])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("extends: transcript\r\n\r\ncap_tokens: 9000\r\n", "utf-8-sig"),
        ("extends: transcript\ncap_tokens: 9000", "utf-16"),
        ("# Mine\n---\nExtends: Transcript\nCap-Tokens: '9000'  \n", "utf-8"),
        ("extends: transcript\ncap_tokens: 09000", "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_policy(load, text, encoding):
    assert load(text, encoding) == load_policy("transcript", cap_tokens=9000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cap_token: 9000", "cap_token: unknown key; did you mean cap_tokens?"),
        ("stop_loss: false", "CHANGELOG.md those that have gone"),
        ("pacing: throttle", "pacing: should be 'none', 'full' or 'lean'"),
        ("daily_budget_usd:", "line 1: daily_budget_usd: it is blank"),
        ('redact_patterns: ["\\bACME"]', "write it in single quotes"),
        ("redact_patterns: '(?<=a)b'", "not a regular expression that RE2 takes"),
        ("cap_tokens: -5", "cap_tokens: should be greater than or equal to 1000"),
        ("cap_tokens: 20k", "cap_tokens: write a plain number"),
        ("timeout_s: 1,5", "timeout_s: write a plain number"),
        ("attempts: yes", "attempts: should be a number"),
        ("idle_s: nan", "idle_s: should be a finite number"),
        ("idle_s: 5:00", "idle_s: write a plain number"),
        ("provider: gemeni", "provider: should be 'gemini'"),
        ("experiment: Arm A", "experiment: use up to 63 lowercase"),
        ("prices: {m: {inptu: 1}}", "prices.m.inptu: unknown key; did you mean input?"),
        ("explicit_ttl_s: 60", "explicit_renew_s: lower it below explicit_ttl_s"),
        ("min_turns: 1\nmin_turns: 2", "line 2: min_turns: set twice"),
        ("extends: hybird", "did you mean hybrid?"),
        ("extends: mine.yaml", "a circle"),
        ("cap_tokens = 9000", "one `key: value` a line"),
        ("prices:\n\tm: 1", "line 2: not valid YAML"),
        ("a: &a [1, 1]\nb: [*a, *a]", "aliases are not allowed"),
        ("a: " + "[" * 5000, "nested more than 8"),
        ("# " + "x" * 200_000, "at most 100,000 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(load, text, message):
    with pytest.raises(ConfigError) as refused:
        load(text)
    assert "mine.yaml: " in str(refused.value) and message in str(refused.value)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("TRANSCRIPT_EXPLICIT_CACHE", "maybe")
    with pytest.raises(ConfigError, match="TRANSCRIPT_EXPLICIT_CACHE: explicit_cache"):
        load_policy()


@pytest.mark.parametrize("text", ["# nothing yet\n", "retention_days: 14"])
def test_a_file_with_no_parent_extends_the_default_of_whatever_loads_it(load, tmp_path, text):
    assert load(text) == load_policy("hybrid")
    assert load_policy(tmp_path / "mine.yaml", extends="paced") == load_policy("paced")
    assert load_policy("transcript", extends="paced").pacing == "none"


def test_every_policy_has_a_budget_that_only_null_lifts(load):
    assert all(load_policy(name).daily_budget_usd for name in shipped_policies())
    assert load("daily_budget_usd: null").daily_budget_usd is None


def test_no_layer_drops_a_pattern_or_an_exclusion_and_a_bad_one_names_its_file(load, tmp_path):
    (tmp_path / "team.yaml").write_text("redact_patterns: a\nexclude_sessions: [hr]")
    policy = load("extends: team.yaml\nredact_patterns: [b, a]\nexclude_sessions:")
    assert (policy.redact_patterns, policy.exclude_sessions) == (("a", "b"), ("hr",))
    (tmp_path / "team.yaml").write_text("redact_patterns: (a")
    with pytest.raises(ConfigError, match=r"team\.yaml: line 1: redact_patterns"):
        load("extends: team.yaml\nredact_patterns: b")
