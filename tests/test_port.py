"""A daemon with its own prompt, header, screen and fields, over the recordings, under `paced`."""

import asyncio
import json
import time
from collections import defaultdict
from dataclasses import replace

from tests.loopback import Act, count
from tests.screens import NOW, WORDS, Scripted, rows
from transcript import Classifier, Frame, Reply, load_policy
from transcript.lab.recordings import Recordings
from transcript.rules.reader import read_marked
from transcript.screen import turns
from transcript.screen.clean import Cleaner

PROMPT = "".join(
    f"Fill in the card for a pane that shows {word}, as JSON.\n" for word in WORDS[:500]
)
OWN_FIELDS = {"tasks", "model", "context_left", "cost"}
CAP = 20_000


def from_rules(verdict, last):
    kept = {name: value for name, value in (last or {}).items() if name in OWN_FIELDS}
    question = verdict.question and verdict.question.prompt
    return {"state": verdict.activity, "title": verdict.headline, "question": question, **kept}


def open_classifier(db, provider=None):
    policy = load_policy("paced", events_field="happened")
    return Classifier(
        db, policy, provider, PROMPT, dict, from_rules=from_rules, activity_of=lambda c: c["state"]
    )


def boxed(capture):
    """The daemon draws a screen in a box, which takes many bytes and few tokens."""
    return "\n".join(f"│ {line:<120} │" for line in capture.split("\n")[-120:])


async def card_for(classifier, pane, frame):
    """The daemon's call. It then edits the card for its display."""
    header = f"Foreground process: {frame.command}\nHint: trust the last lines."
    frame = replace(frame, prepared=boxed(frame.text), context=header)
    result = await classifier.pane(pane).aclassify(frame)
    card = result.verdict
    received = json.loads(json.dumps(card))
    card.get("tasks", []).append("shown")
    card.pop("cost", None)
    return result, received


def reply(state, question=None, happened=()):
    own = {"tasks": ["Fix the parser"], "model": "large", "context_left": "61%", "cost": "$0.42"}
    return json.dumps({"state": state, "question": question, "happened": happened, **own})


async def run(server, db):
    """Each tick, with its result, the card as it was received, and the request if one was made."""
    steps, start = [], time.time()
    async with open_classifier(db) as classifier:
        for number, tick in enumerate(Recordings(limit=60)):
            frame, calls = tick.frame(start), len(server.calls)
            state = tick.label or read_marked(Cleaner().screen(frame)).activity
            server.script.clear()
            server.script.append(Act(reply(state, f"#{number}" if state == "waiting" else None)))
            result, card = await card_for(classifier, tick.pane, frame)
            steps.append((tick, result, card, server.calls[-1] if server.calls[calls:] else None))
    return steps


def test_no_field_vanishes_no_old_question_is_fresh_and_nothing_that_fits_is_cut(server, db):
    steps, answered, questions = asyncio.run(run(server, db)), set(), defaultdict(int)
    for tick, result, card, call in steps:
        assert result.error is None
        if call:
            answered.add(tick.pane)
            assert f"\n@context Foreground process: {tick.command}\n" in call.texts[-1]
            assert call.tokens <= CAP and not result.cut
            *_, screen = turns.rebuild(call.texts[1::2])
            assert len(screen.lines) == len(boxed(tick.text).split("\n"))
        assert tick.pane in answered and card.keys() >= OWN_FIELDS
        assert card["tasks"] == ["Fix the parser"], "the daemon's edits stay its own"
        if (card["question"] or "").startswith("#") and not result.stale:
            _, asked, *_ = steps[int(card["question"][1:])]
            assert (result.reading.subject, result.reading.activity) == (
                asked.reading.subject,
                asked.reading.activity,
            )
            questions[tick.pane] += 1
    by_rules = sum("title" in card for _, _, card, _ in steps)
    assert len(server.calls) < len(steps) / 3 and by_rules > 30 and len(questions) > 3
    assert sum(count(text) < CAP for text in server.counted) > 3, "these would have been cut"


def test_an_event_is_a_repeat_only_for_a_while_and_is_never_the_headline(db):
    provider = Scripted(lambda request: Reply(reply("running", happened=["Tests passed"])))
    with open_classifier(db, provider) as classifier:
        frames = [Frame("testing", at=NOW + after_s) for after_s in (0, 60, 4 * 3600)]
        results = [classifier.pane("a").classify(frame, force=True) for frame in frames]
    assert [result.new_events for result in results] == [("Tests passed",), (), ("Tests passed",)]
    headlines = [headline for (headline,) in rows(db, "SELECT headline FROM timeline")]
    assert headlines and not any("Tests passed" in headline for headline in headlines)


def test_the_offline_provider_hands_from_rules_the_last_verdict(start):
    def counting(verdict, last):
        return {"calls": (last or {"calls": 0})["calls"] + 1}

    pane = start("explicit", "offline", schema=dict, from_rules=counting).pane("a")
    assert [pane.classify("text", force=True).verdict["calls"] for _ in range(3)] == [1, 2, 3]
