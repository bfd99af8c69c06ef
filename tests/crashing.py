"""`make crash`: kill a classifying process at random moments, and check what it left behind."""

import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import alembic.command  # noqa: F401 (loaded before forking, so that kills land in the migration)

from tests.screens import NOW, Scripted, log, rows
from transcript import Classifier, Usage, load_policy
from transcript.providers.request import Reply
from transcript.store.chain import verify
from transcript.store.database import Database

POLICY = load_policy("transcript", cap_tokens=2000)  # small, so that it compacts every few calls
KILLS_A_DATABASE = 4


def classifier(db, name, requests):
    def answer(request):
        requests.append(request)
        verdict = {"activity": "running", "headline": f"{name}.{len(requests)}"}
        return Reply(json.dumps(verdict), Usage(len(str(request.messages())) // 4))

    return Classifier(db, POLICY, Scripted(answer), "Classify.")


def classify_until_killed(db, name, pipe):
    pane = classifier(db, name, []).pane("a")
    for step in range(100_000):
        result = pane.classify(log(step, lines=6, kept=0, at=NOW), force=True)
        os.write(pipe, f"{result.source} {result.verdict.headline} {result.state}\n".encode())


def kill_once(db, name, after_s):
    """The results that the process had returned."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            classify_until_killed(db, name, writing)
        finally:
            os._exit(1)
    os.close(writing)
    time.sleep(after_s)
    os.kill(child, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the process died by itself"
    with os.fdopen(reading) as pipe:
        return [line.split() for line in pipe]


def check(db, returned):
    with Database(db) as database:
        assert verify(database).faults == []
    replies = {json.loads(reply)["headline"] for (reply,) in rows(db, "SELECT reply FROM turns")}
    assert all(source == "model" and headline in replies for source, headline, _ in returned)
    assert rows(db, "SELECT count(*) FROM turns") == rows(db, "SELECT count(*) FROM ledger")

    last = (
        "SELECT content, reply FROM turns WHERE epoch = (SELECT epoch FROM panes) ORDER BY number"
    )
    committed, requests = rows(db, last), []
    with classifier(db, "check", requests) as resumed:
        result = resumed.pane("a").classify(log(0, lines=1, at=NOW), force=True)
    assert result.reset_reason == "cap" or list(requests[0].history) == committed


def main(kills):
    luck, seen = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for warm_up in ("first", "second"):
            started = time.perf_counter()
            classifier(Path(folder, warm_up), "", []).close()
            opening_s = time.perf_counter() - started
        for kill in range(kills):
            db = Path(folder, f"{kill // KILLS_A_DATABASE}.db")
            is_new = not db.exists()
            returned = kill_once(db, kill, luck.uniform(0.2, 1.5 if is_new else 10) * opening_s)
            unmigrated = is_new and db.exists() and not rows(db, "SELECT * FROM sqlite_master")
            check(db, returned)
            seen.update(state for _, _, state in returned)
            seen["migrations"] += unmigrated
    verdicts = seen.total() - seen["migrations"]
    print(f"{kills} kills, {seen['migrations']} of them during a migration.")
    print(f"{verdicts} verdicts were returned, {seen['compacting']} by compacting; none was lost.")


if __name__ == "__main__":
    os.environ["TRANSCRIPT_LOG"] = "off"
    main(int(sys.argv[1]))
