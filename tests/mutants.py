"""`make mutants`: break the code on purpose, in a copy, and see that a test notices."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from transcript.engine.machine import TABLE

ROOT = Path(__file__).parent.parent
INVARIANTS = "tests/engine/test_invariants.py"
TABLE_TESTS = "tests/engine/test_machine.py"
ROUND_TRIP = "tests/screen/test_turns.py::test_any_sequence_of_screens_survives_the_round_trip"

# What is broken, the test that must fail, the file, and the edit.
MUTANTS = [
    (
        "extension",
        INVARIANTS,
        "engine/transcript.py",
        "Turn(request.content, response.text)",
        'Turn(request.content, response.text + " ")',
    ),
    (
        "extension, after a change",
        INVARIANTS,
        "engine/engine.py",
        "(provider.name, provider.model, *",
        '(provider.name, "", *',
    ),
    (
        "append-only",
        INVARIANTS,
        "store/transcripts.py",
        "connection.execute(_NEW_EPOCH, epoch)",
        "connection.execute(_NEW_EPOCH, epoch)\n"
        "                connection.execute(update(panes).values(first_epoch=panes.c.epoch))\n"
        "                connection.execute(epochs.delete().where(epochs.c.pane == old.pane,"
        " epochs.c.number < epoch['number']))",
    ),
    ("atomic", INVARIANTS, "store/transcripts.py", "ledger.add(connection, [row])", "pass"),
    (
        "cap",
        INVARIANTS,
        "engine/cap.py",
        "len(added.encode())",
        "len(added) // 4",
    ),
    (
        "cap, on a flood",
        INVARIANTS,
        "screen/turns.py",
        "tokens.ceiling(line) + 2",
        "len(line) // 3",
    ),
    (
        "named resets",
        INVARIANTS,
        "store/transcripts.py",
        '"reason": new.reset_reason',
        '"reason": "unknown"',
    ),
    ("nothing unseen", INVARIANTS, "engine/unsent.py", "vanished.append((number, line))", "pass"),
    ("round trip, elision", ROUND_TRIP, "screen/turns.py", "{start + 1}-", "{start}-"),
    ("round trip, quoting", ROUND_TRIP, "screen/turns.py", '(("@", "\\\\"))', '("@")'),
]


def table_mutants():
    """Each row of the table deleted, and swapped with the next that starts from its state."""
    source = (ROOT / "transcript/engine/machine.py").read_text()
    lines = re.findall(r"^    Transition\(.*\n", source, re.MULTILINE)
    assert len(lines) == len(TABLE)
    edit = TABLE_TESTS, "engine/machine.py", "".join(lines)
    for n, row in enumerate(TABLE):
        yield f"without row {n + 1}", *edit, "".join(lines[:n] + lines[n + 1 :])
        overlapping = (m for m in range(n + 1, len(TABLE)) if {*row.sources} & {*TABLE[m].sources})
        if m := next(overlapping, None):
            swapped = list(lines)
            swapped[n], swapped[m] = lines[m], lines[n]
            yield f"rows {n + 1} and {m + 1} swapped", *edit, "".join(swapped)


def is_caught(test, file, old, new):
    with tempfile.TemporaryDirectory() as copy:
        for folder in ("transcript", "policies", "migrations", "tests"):
            shutil.copytree(ROOT / folder, Path(copy, folder))
        target = Path(copy, "transcript", file)
        assert target.read_text().count(old) == 1, f"{file} no longer has one {old!r}"
        target.write_text(target.read_text().replace(old, new))
        command = [sys.executable, "-m", "pytest", test, "-x", "--hypothesis-profile=unshrunk"]
        environment = os.environ | {"PYTHONPATH": copy}
        return (
            subprocess.run(command, cwd=copy, env=environment, capture_output=True).returncode == 1
        )


if __name__ == "__main__":
    survivors = 0
    for name, *mutant in [*MUTANTS, *table_mutants()]:
        caught = is_caught(*mutant)
        survivors += not caught
        print(f"{name:28}{'caught' if caught else 'SURVIVED'}", flush=True)
    sys.exit(survivors)
