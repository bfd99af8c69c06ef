"""Whether a call slows down, or memory grows, with what is stored and with the number of panes."""

import resource
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import count
from multiprocessing import get_context

from tests.benchmarks.speed.calls import server_process
from tests.benchmarks.speed.timing import medians, ratio
from tests.screens import NOW, log
from transcript import Classifier, Frame, load_policy
from transcript.lab.recordings import Recordings

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
MEMORY_PANES, MEMORY_ROUNDS = 1000, 60


def caller(db, panes):
    """Each use makes one call, to the panes in turn. The small cap keeps their epochs alike."""
    classifier = Classifier(db, load_policy("transcript", cap_tokens=4000), "offline")
    steps = count()

    def call():
        step, pane = divmod(next(steps), panes)
        classifier.pane(f"%{pane}").classify(log(step + pane % 10, lines=12, kept=0, at=NOW))

    return call


def fill(db, turns):
    """Copies of one real turn and its ledger row, in epochs of 50, in a hundred other panes."""
    with Classifier(db, provider="offline") as classifier:
        for pane in range(100):
            classifier.pane(f"old{pane}").classify(log(0, lines=8))
    with closing(sqlite3.connect(db)) as connection:
        columns = ", ".join(row[1] for row in connection.execute("PRAGMA table_info(ledger)"))[4:]
        connection.executescript(f"""
            BEGIN;
            {NUMBERS.format(turns // 5000)} INSERT INTO epochs
              SELECT pane, i + 1, at, reason, provider, model, prompt_hash, schema_hash,
                settings_hash, parent, hash FROM epochs, n ORDER BY 1, 2;
            {NUMBERS.format(50)} INSERT INTO turns
              SELECT e.pane, e.number, i, t.at, content, reply, t.hash, expires_at
              FROM epochs e JOIN turns t USING (pane), n WHERE e.number > 1 ORDER BY 2, 1, 3;
            {NUMBERS.format(turns // 100)} INSERT INTO ledger ({columns})
              SELECT {columns} FROM ledger, n WHERE kind = 'verdict';
            COMMIT;
        """)
        assert connection.execute("SELECT count(*) FROM turns").fetchone()[0] == turns + 100


def stored_turns(folder):
    for turns in (10_000, 1_000_000):
        fill(f"{folder}/{turns}.db", turns)
    few, many = medians(1500, caller(f"{folder}/10000.db", 10), caller(f"{folder}/1000000.db", 10))
    yield ratio("call with 1M stored turns / with 10k", many, few, 1.2)


def many_panes(folder):
    few, many = medians(20_000, caller(f"{folder}/few.db", 100), caller(f"{folder}/many.db", 1000))
    yield ratio("call with 1,000 panes / with 100", many, few, 1.2)


def peaks_of_a_long_replay(db):
    """Through the real SDK. Each pane replays a recording, from a starting point of its own."""
    stories = {}
    for tick in Recordings():
        story = stories.setdefault(tick.pane, [])
        if not story or story[-1].text != tick.text:
            story.append(tick)
    stories, peaks = list(stories.values()), []
    with Classifier(db, "transcript") as classifier:
        for step in range(MEMORY_ROUNDS):
            for pane in range(MEMORY_PANES):
                story = stories[pane % len(stories)]
                tick = story[(step + pane) % len(story)]
                frame = Frame(tick.text, tick.command, tick.rows, NOW + step)
                classifier.pane(f"%{pane}").classify(frame)
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        return peaks, classifier.stats()["calls"]


def memory(folder):
    with server_process(), ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        peaks, calls = fresh.submit(peaks_of_a_long_replay, f"{folder}/db").result()
    half, end = peaks[len(peaks) // 2], peaks[-1]
    yield "peak MB with 1,000 panes", end, 200, f"after {calls:,} calls"
    yield "that peak / the peak half way", end / half, 1.05, f"{end:.0f} MB against {half:.0f} MB"
