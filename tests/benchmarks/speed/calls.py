"""A warm call near the cap, against the SDK's chat helper and against an unchanged frame."""

import os
import statistics
from contextlib import contextmanager
from itertools import count
from multiprocessing import get_context

from tests.benchmarks.speed.timing import medians, ratio
from tests.loopback import Loopback
from tests.screens import NOW, log
from transcript import Classifier, Frame, Verdict
from transcript.prompt_files import shipped_prompt, with_legend

NEAR_THE_CAP = 18_000
SAMPLES = 300


def serve(pipe):
    with Loopback() as server:
        pipe.send(server.environment())
        while not pipe.poll(0.2):
            server.calls.clear()


@contextmanager
def server_process():
    ours, theirs = get_context("spawn").Pipe()
    process = get_context("spawn").Process(target=serve, args=[theirs], daemon=True)
    process.start()
    os.environ |= ours.recv()
    yield
    ours.send("stop")
    process.join()


def frame(step, tick=0):
    return Frame(f"{log(step + 20, lines=14, rows=39).text}\n⠋ Working {tick}s", "node", 40, NOW)


def against_the_sdk(folder):
    from google import genai

    with server_process(), Classifier(f"{folder}/db", "transcript") as classifier:
        system, pane, samples = with_legend(shipped_prompt("classifier")), classifier.pane("a"), []
        client = genai.Client(http_options={"api_version": "v1beta"})
        config = {"system_instruction": system, "response_mime_type": "application/json"}
        config["response_json_schema"] = Verdict.model_json_schema()
        for step in count():
            result = pane.classify(frame(2 * step))
            if not NEAR_THE_CAP < result.transcript_tokens < 19_000:
                continue
            turns = classifier._engine.store.load("a").turns
            history = [
                {"role": role, "parts": [{"text": text}]}
                for turn in turns
                for role, text in zip(("user", "model"), turn, strict=True)
            ]
            chat = client.chats.create(model=classifier.model, config=config, history=history)
            new, ticked = frame(2 * step + 1), frame(2 * step + 1, tick=1)
            actions = [lambda f=f: pane.classify(f) for f in (new, new, ticked)]
            samples.append(
                medians(1, *actions, lambda c=chat, t=turns: c.send_message(t[-1].content))
            )
            if len(samples) == SAMPLES:
                break
    warm, same, spinner, helper = map(statistics.median, zip(*samples, strict=True))
    yield ratio(f"warm call of {len(turns)} turns / SDK's chat helper", warm, helper, 1)
    yield ratio("unchanged frame / warm call", same, warm, 0.1)
    yield ratio("frame with only a spinner moved / warm call", spinner, warm, 0.1)
