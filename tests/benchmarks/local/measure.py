"""Replaying a slice on a server, with the server's own counters read around each call."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tests.benchmarks.local.server import Server
from transcript.config import policy_as_written
from transcript.lab.recordings import Recordings
from transcript.lab.runner import Run, Runner
from transcript.lab.task import Task
from transcript.pane.result import Result
from transcript.paths import shipped
from transcript.verdict import Activity

TIMEOUT_S = 600  # a CPU may take minutes over a long prompt


class ActivityOnly(BaseModel):
    """A reply of a few tokens. Writing whole verdicts would take most of the run."""

    activity: Activity


@dataclass(frozen=True, slots=True)
class Call:
    result: Result[Any]
    previous: int  # the size of the pane's last request
    evaluated: int
    prompt_s: float
    reply_s: float

    @property
    def sent(self) -> int:
        return self.result.usage.input_tokens

    @property
    def warm(self) -> bool:
        return self.result.source == "model" and self.result.state == "warm"

    @property
    def reused(self) -> int:
        """Of the pane's last request."""
        return min(self.sent - self.evaluated, self.previous)


def first_recordings(count: int) -> list[Path]:
    """By name, so that nobody chooses."""
    return sorted(shipped("recordings").glob("*.jsonl.gz"))[:count]


def measure(
    server: Server, policy: str, recordings: Recordings, schema: type[BaseModel], **overrides: Any
) -> list[Call]:
    settings = policy_as_written(policy, base_url=server.api, timeout_s=TIMEOUT_S, **overrides)
    calls: list[Call] = []
    sizes: dict[str, int] = {}
    task = Task(schema=f"{schema.__module__}:{schema.__qualname__}")
    with Runner(Run(settings, recordings, task), "local") as runner:
        before = server.counters()
        for step in runner:
            tick, result = step.tick, step.result
            if result.source == "unchanged":
                continue
            after = server.counters()
            spent, before = after - before, after
            call = Call(
                result,
                previous=sizes.get(tick.pane, 0),
                evaluated=round(spent["prompt_tokens_total"]),
                prompt_s=spent["prompt_seconds_total"],
                reply_s=spent["tokens_predicted_seconds_total"],
            )
            calls.append(call)
            if result.source == "model":
                sizes[tick.pane] = call.sent
    return calls


def warm_reuse(calls: Sequence[Call]) -> list[float]:
    return [call.reused / call.previous for call in calls if call.warm]
