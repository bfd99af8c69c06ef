import re

import pytest

from tests.generated_docs import GENERATED, PARTS, ROOT, regenerated
from tests.screens import log, rows
from transcript import load_policy
from transcript.cli import COMMANDS
from transcript.store.schema import metadata

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    written = GENERATED.sub("", (ROOT / page).read_text())
    return re.findall(rf"```{language}\n(.*?)```", written, re.DOTALL)


@pytest.mark.parametrize("name", PARTS)
def test_generated_parts_have_not_drifted(name):
    assert (ROOT / name).read_text() == regenerated(name), "run `make docs`"


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/pacing.md"])
def test_the_examples_print_what_their_comments_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = blocks(page, "python")[0]
    exec(example, {"__name__": "example"})
    promised = re.findall(r"print\(.*\)  # (.*)", example)
    assert promised and capsys.readouterr().out.splitlines() == promised


def test_every_policy_in_the_docs_loads(tmp_path):
    for text in (block for page in PAGES for block in blocks(page, "yaml")):
        (tmp_path / "policy.yaml").write_text(text)
        assert load_policy(tmp_path / "policy.yaml") != load_policy()


def test_the_schema_page_names_every_column_and_its_queries_run(start, db):
    text = (ROOT / "docs/database.md").read_text()
    columns = [column.name for table in metadata.tables.values() for column in table.columns]
    assert [name for name in columns if f"`{name}`" not in text] == []
    start(provider="offline").pane("a").classify(log(0))
    assert all(rows(db, query) for query in blocks("docs/database.md", "sql"))


def test_links_lead_somewhere_and_every_command_is_documented():
    for page in PAGES:
        targets = re.findall(
            r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`[^`\n]*`", "", page.read_text())
        )
        assert [target for target in targets if not (page.parent / target).exists()] == []
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS if f"transcript {name}" not in manual] == []
