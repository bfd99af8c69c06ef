"""`make docs`: rewrite the blocks of the manual that come from the code."""

import json
import re
from pathlib import Path

from transcript import Change
from transcript.act.agent_turn import Turn as TurnRow
from transcript.cli.demo import picture
from transcript.cli.log_lines import JsonLog
from transcript.config import policy_as_written
from transcript.cost.totals import Totals
from transcript.engine.machine import PREFIX_REASONS, TABLE
from transcript.invoice.export import read_export
from transcript.invoice.reconcile import reconcile
from transcript.lab.demo import story
from transcript.pane import pacing
from transcript.store.database import Database
from transcript.store.ledger_row import LedgerRow
from transcript.store.timeline_search import Found
from transcript.watch import rows

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_KEY = re.compile(r"^(\w+): (.*?)(?: +# (.*?)(?:\. For example:)?)?$", re.MULTILINE)
_AFTER_THE_USUAL_KEYS = "# The rest seldom need changing."


def with_block(target, name, text):
    """The one page that has this make target's block, and its text with `text` in that block."""
    start = f"<!-- make {target}: {name} -->\n"
    (page,) = (page for page in PAGES if start in page.read_text())
    before, _, rest = page.read_text().partition(start)
    return page, f"{before}{start}{text}\n{rest[rest.index('<!-- end -->') :]}"


def table(headings, rows):
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def demo():
    return f"```text\n{picture(story()).plain}\n```"


def machine():
    def cells(row):
        reasons = PREFIX_REASONS if callable(row.reason) else filter(None, [row.reason])
        named = ", ".join(f"`{reason}`" for reason in reasons) or "None: it extends"
        return " or ".join(row.sources), row.guard.__doc__, row.destination, named

    return table(("From", "It holds when", "State of the call", "Reset reason"), map(cells, TABLE))


def pacing_table():
    def cells(row):
        pacings = ", ".join(f"`{name}`" for name in row.pacings)
        return f"`{row.reason}`", row.guard.__doc__, row.due_at.__doc__, pacings

    return table(("Reason", "It holds when", "The call is due", "Under"), map(cells, pacing.TABLE))


def policy_keys():
    """The usual keys with their comments in hybrid.yaml, and the others by its headings."""
    usual, rest = (ROOT / "policies/hybrid.yaml").read_text().split(_AFTER_THE_USUAL_KEYS)
    explained = [(f"`{key}`", f"`{value}`", meaning) for key, value, meaning in _KEY.findall(usual)]
    groups = [
        (heading, ", ".join(f"`{key}` {value}" for key, value, _ in _KEY.findall(keys)))
        for heading, _, keys in (group.partition("\n") for group in rest.split("# --- ")[1:])
    ]
    link = "[`hybrid.yaml`](../policies/hybrid.yaml)"
    others = f"The other keys seldom need changing. {link} explains each."
    tables = (
        table(("Key", "Default", "Meaning"), explained),
        table(("For", "Keys and defaults"), groups),
    )
    return f"\n\n{others}\n\n".join(tables)


def json_fields():
    """From the types. Where the JSON is built as a dict, from a small one."""
    call = LedgerRow(
        at=1_797_098_400, kind="verdict", provider="vertex", model="gemini-3.1-flash-lite"
    )
    export = read_export(ROOT / "tests/data/billing/bigquery.jsonl")
    with Database(":memory:") as database:
        found = dict.fromkeys(Found._fields) | {"change": Change(kind="closed", at=0)}
        (entry,) = map(json.loads, JsonLog().of([Found(**found)], database))
    nested = {"question": rows.QuestionRow, "dialog": rows.DialogRow, "reading": rows.ReadingRow}
    commands = {
        "`watch`, `status`, `wait`": rows.PaneEvent.__annotations__,
        **{f"Their `{name}`": kind.__annotations__ for name, kind in nested.items()},
        "`send`, `read`": TurnRow.__annotations__,
        "`log`": entry,
        "`stats`": Totals().as_json(),
        "`reconcile`": reconcile(export, [call], policy_as_written("hybrid")),
    }
    listed = (
        (name, ", ".join(f"`{each}`" for each in fields)) for name, fields in commands.items()
    )
    return table(("Command", "Fields"), listed)


BLOCKS = {
    "demo": demo,
    "machine": machine,
    "pacing": pacing_table,
    "policy_keys": policy_keys,
    "json": json_fields,
}


if __name__ == "__main__":
    for name, make in BLOCKS.items():
        page, text = with_block("docs", name, make())
        page.write_text(text)
