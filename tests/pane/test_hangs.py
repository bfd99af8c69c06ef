"""Nothing that is slow holds up what does not need it."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import psycopg
import pytest

from tests.loopback import Act
from tests.screens import LONG_PROMPT, NOW, Scripted, entries, log
from transcript.offline import Offline


async def is_free_during(work):
    """Whether the loop runs something else between the start of `work` and its end."""
    task = asyncio.ensure_future(work)
    for _ in range(20):
        await asyncio.sleep(0.01)
    return not task.done(), task


def test_a_locked_sqlite_database_does_not_block_the_loop_and_cancelling_ends_whole(start, db):
    classifier = start(provider="offline")
    pane = classifier.pane("a")
    pane.classify(log(0))

    async def run():
        with closing(sqlite3.connect(db)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            free, task = await is_free_during(pane.aclassify(log(1)))
            assert free and classifier.stats()["calls"] == 1
            task.cancel()
        await asyncio.wait([task])
        return await pane.aclassify(log(1))

    asyncio.run(run())
    assert [row.outcome for row in entries(db)].count("ok") == 2


def test_a_locked_postgres_row_holds_up_its_own_pane_alone_and_not_for_ever(
    start, postgres, monkeypatch
):
    monkeypatch.setattr("transcript.store.database._WAIT_S", 2)
    classifier = start(provider="offline", db=postgres)
    classifier.pane("a").classify(log(0))

    async def run():
        free, stuck = await is_free_during(classifier.pane("a").aclassify(log(1)))
        return free, await classifier.pane("b").aclassify(log(1)), await stuck

    with psycopg.connect(postgres) as holder:
        holder.execute("SELECT 1 FROM panes WHERE id = 'a' FOR UPDATE")
        free, other, stuck = asyncio.run(run())
    assert free and other.source == "model" and "holding the row" in stuck.error


def test_a_blocking_call_gives_up_on_an_answer_that_trickles(server, start):
    server.script.append(Act(trickle_s=0.05))
    assert start(timeout_s=0.3).pane("a").classify(log(0)).error.startswith("timeout")


def test_a_blocking_call_gives_up_on_a_callers_provider_that_hangs(start):
    release = threading.Event()
    pane = start(provider=Scripted(lambda _: release.wait(30)), timeout_s=0.05).pane("a")
    assert pane.classify(log(0)).error.startswith("timeout")
    release.set()


def test_a_cache_create_that_trickles_holds_up_no_pane(server, start, monkeypatch):
    monkeypatch.setattr("transcript.engine.prompt_cache._LONGEST_WAIT_S", 0.2)
    server.cache_script.append(Act(body={"name": "x" * 600}, trickle_s=0.1))
    classifier = start("hybrid", prompt=LONG_PROMPT)
    assert [classifier.pane(name).classify(log(0)).source for name in "abc"] == ["model"] * 3
    assert server.created() == 1 and not any(call.explicit for call in server.calls)


def test_the_time_that_a_slow_look_up_takes_is_not_taken_off_the_new_caches_life(
    start, db, monkeypatch
):
    policy, clock = start("hybrid", "offline").policy, [0.0]
    provider = Offline(policy)
    find = provider.caches.find

    def slow_find(label, at):
        clock[0] = 9.0
        return find(label, at)

    provider.caches.find = slow_find
    fake_time = type("Time", (), {"monotonic": lambda: clock[0]})
    monkeypatch.setattr("transcript.engine.prompt_cache.time", fake_time)
    start("hybrid", provider).pane("a").classify(log(0))
    assert find_expiry(provider) == pytest.approx(NOW + 9 + 900, abs=0.5)


def find_expiry(provider):
    ((_, cache),) = provider.caches._named.values()
    return cache.expires_at
