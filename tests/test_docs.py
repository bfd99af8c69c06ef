import re
from dataclasses import fields

import pytest

from tests.generated_docs import BLOCKS, PAGES, ROOT, with_block
from tests.screens import log, rows
from transcript import Change, Frame, Policy, Result, load_policy
from transcript.cli import COMMANDS
from transcript.store.schema import metadata

REFERENCE = ROOT / "docs/reference.md"
FENCED = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def blocks(page, language):
    return [text for found, text in FENCED.findall(page.read_text()) if found == language]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", BLOCKS)
def test_generated_blocks_have_not_drifted(name):
    page, text = with_block("docs", name, BLOCKS[name]())
    assert page.read_text() == text, "run `make docs`"


@pytest.mark.parametrize("page", [ROOT / "README.md", REFERENCE], ids=lambda page: page.name)
def test_the_examples_print_what_their_comments_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks(page, "python")
    exec(example, {"__name__": "example"})
    promised = re.findall(r"print\(.*\)  # (.*)", example)
    assert promised and capsys.readouterr().out.splitlines() == promised


def test_every_policy_in_the_docs_loads(tmp_path):
    for text in (block for page in PAGES for block in blocks(page, "yaml")):
        (tmp_path / "policy.yaml").write_text(text)
        assert load_policy(tmp_path / "policy.yaml") != load_policy()


def test_the_reference_names_every_field_key_and_table():
    names = [field.name for kind in (Frame, Result, Change) for field in fields(kind)]
    names += [*Policy.model_fields, *metadata.tables]
    assert [name for name in names if f"`{name}`" not in REFERENCE.read_text()] == []
    keys = re.findall(r"(?m)^\w.*", (ROOT / "policies/hybrid.yaml").read_text())
    assert all(" # " in key for key in keys), "a key in hybrid.yaml has no comment"


def test_the_references_query_runs(start, db):
    start(provider="offline").pane("a").classify(log(0))
    (query,) = blocks(REFERENCE, "sql")
    assert rows(db, query)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_source_refers_only_to_pages_that_exist():
    files = [*(ROOT / "transcript").rglob("*.py"), *(ROOT / "policies").glob("*.yaml")]
    named = {page for file in files for page in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_every_command_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS if f"transcript {name}" not in manual] == []
