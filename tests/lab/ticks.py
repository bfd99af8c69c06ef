"""Short recordings, since a simulation's time goes by the tick."""

import gzip
from itertools import islice
from pathlib import Path

from tests.screens import recording


def first(count, name):
    """The start of a shipped recording, as a file in the current folder."""
    path = Path(f"{name}-{count}.jsonl")
    with gzip.open(recording(name), "rt", encoding="utf-8") as lines:
        path.write_text("".join(islice(lines, count)), encoding="utf-8")
    return path
