"""Screens and prompts for tests."""

import sqlite3
from contextlib import closing
from itertools import product
from string import ascii_lowercase

from transcript import Frame, Usage
from transcript.paths import shipped
from transcript.providers.base import Provider
from transcript.providers.request import Reply
from transcript.store import ledger
from transcript.store.database import Database

LONG_PROMPT = "Say what the pane is doing, and nothing else.\n" * 500
WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
NOW = 1_800_000_000.0


def log(step, *, lines=3, rows=24, kept=200, at=None):
    """A scrolling log, `lines` longer at each step, whose every line has words of its own."""
    numbers = range(max(0, (step + 1) * lines - rows - kept), (step + 1) * lines)
    text = "\n".join(f"compiling module {WORDS[n % len(WORDS)]} for the release" for n in numbers)
    return Frame(text, "make", rows, NOW + step if at is None else at)


def random_words(dice, count, length, alphabet=ascii_lowercase):
    return " ".join("".join(dice.choices(alphabet, k=length)) for _ in range(count))


def recording(name):
    return shipped("recordings") / f"{name}.jsonl.gz"


def entries(db):
    with Database(db) as database:
        return list(ledger.rows(database))


def rows(db, query):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(query).fetchall()


class Scripted(Provider):
    """A provider with no SDK under it. `answer` turns a request into a reply, or raises."""

    name = "scripted"
    model = "model"
    price_list = "google", "gemini-3.1-flash-lite"
    cache_lifetime_s = 300.0

    def __init__(self, answer=lambda request: Reply('{"activity": "idle"}', Usage(100))):
        self.generate = answer
