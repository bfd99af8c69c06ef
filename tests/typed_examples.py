"""Part of `make lint`: the manual's examples pass strict mypy, and keep a caller's types."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
VERDICT_TYPES = """
from typing import Any, assert_type
from mine import Report
from transcript import Classifier, Result, Verdict
from translate import activity_of, from_rules

classifier = Classifier(schema=Report, from_rules=from_rules, activity_of=activity_of)
assert_type(classifier.pane("a").classify(""), Result[Report, Report])
assert_type(classifier.pane("a").classify("").verdict, Report)
released: Classifier[Report] = Classifier(schema=Report)
assert_type(released.pane("a").classify("").verdict, Report | Verdict)

def as_dict(verdict: Verdict, last: dict[str, Any] | None) -> dict[str, Any]:
    return verdict.model_dump()

plain = Classifier(schema={"type": "object"}, from_rules=as_dict)
assert_type(plain.pane("a").classify("").verdict, dict[str, Any])
"""


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def examples():
    """By file name. A block of the moving guide names its file in its first line."""
    files = {"provider.py": "\n".join(python_blocks("providers.md")), "types_of.py": VERDICT_TYPES}
    for block in python_blocks("moving.md"):
        if named := re.match(r"# (\w+\.py)\n", block):
            files[named[1]] = block
    return files


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for name, text in examples().items():
            Path(folder, name).write_text(text)
        # From the root, for the project's strict settings and its cache.
        sys.exit(subprocess.call([sys.executable, "-m", "mypy", folder], cwd=ROOT))
