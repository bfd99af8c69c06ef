from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_json, to_jsonable_python
from rich.constrain import Constrain

from transcript import State
from transcript.cli import options
from transcript.cli.output import (
    SIMULATED,
    ask_to_spend,
    counts,
    percent,
    plain,
    progress,
    say,
    say_json,
    table,
    usd,
)
from transcript.cli.signals import unwinding_on_signals
from transcript.cli.spending import what_it_costs
from transcript.cli.stats_lines import facts
from transcript.config import load_policy
from transcript.errors import TranscriptError
from transcript.lab.evaluate import Candidate
from transcript.lab.recordings import Recordings
from transcript.lab.runner import Run, Runner, Step
from transcript.lab.task import NEEDS_ACTIVITY_OF, Task
from transcript.offline import Offline
from transcript.verdict import Verdict

_WIDTH = 80
_ASSUMED = (
    "It assumes the `probed` account of Gemini's cache: an extension hits 4 times in\n"
    "5, and the prompt can be cached. `transcript bench` tries the other accounts."
)


@dataclass(slots=True)
class _PaneReplay:
    verdict: Any = None  # the last
    activities: Counter[str] = field(default_factory=Counter)  # of the recorded ticks
    states: Counter[str] = field(default_factory=Counter)  # of the answered calls
    resets: Counter[str] = field(default_factory=Counter)
    cost_usd: float | None = 0.0

    def add(self, step: Step) -> None:
        result = step.result
        self.verdict = result.verdict
        self.activities.update([step.activity] if step.activity and step.recorded else [])
        if step.answered:
            self.states[result.state] += 1
            self.resets.update([result.reset_reason] if result.reset_reason else [])
        unpriced = result.cost_usd is None or self.cost_usd is None
        self.cost_usd = None if unpriced else (self.cost_usd or 0) + (result.cost_usd or 0)


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@options.db
@options.policy
@options.provider
@options.prompt
@options.task
@options.yes
@options.as_json
def command(
    files: tuple[Path, ...],
    db: str | None,
    policy: str,
    provider: str | None,
    task: Task,
    yes: bool,
    as_json: bool,
) -> None:
    """Feed recordings through the classifier, into the database."""
    run = Run(load_policy(policy), Recordings(files), task)
    replay(run, provider, db, as_json=as_json, yes=yes)


@unwinding_on_signals()
def replay(run: Run, provider: str | None, db: str | None, *, as_json: bool, yes: bool) -> None:
    panes, recordings, error = defaultdict[str, _PaneReplay](_PaneReplay), run.recordings, None
    with Runner(run, provider, db) as runner, ExitStack() as stack:
        if runner.classifier.provider != Offline.name:
            candidate = Candidate.of("replay", run, provider, compare=False)
            ask_to_spend(what_it_costs([candidate]), yes=yes)
        advance = stack.enter_context(progress("Replaying", len(recordings)))
        for step in runner:
            panes[step.tick.pane].add(step)
            error = step.result.error or error
            if step.recorded:
                advance()
        stats, hours = runner.classifier.stats(), recordings.pane_hours
    hourly = stats["cost_usd"] / hours if hours and stats["cost_usd"] is not None else None
    stats |= {"pane_hours": hours, "usd_per_pane_hour": hourly, "last_error": error}
    if as_json:
        say_json(stats | {"panes": to_jsonable_python(panes)})
    else:
        _print_panes(panes)
        if not run.task.activity_of and not all(each.activities for each in panes.values()):
            say(f"Verdicts are not counted where {NEEDS_ACTIVITY_OF}.\n")
        _print_bill(stats)
    if error and not any(replayed.states for replayed in panes.values()):
        raise TranscriptError(f"the model gave no verdict: {error}")


def headline(verdict: object) -> str:
    """A caller's own verdict has no field that we know, so it is shown whole."""
    return verdict.headline if isinstance(verdict, Verdict) else to_json(verdict).decode()


def _print_panes(panes: dict[str, _PaneReplay]) -> None:
    for pane, replayed in sorted(panes.items()):
        say(plain(pane, "bold") + plain(f"  {usd(replayed.cost_usd)}"))
        say(f"  verdicts {counts(replayed.activities)}")
        say(f"  calls    {counts({state: replayed.states[state] for state in State})}")
        say(plain(f"  last     {headline(replayed.verdict)}"[:_WIDTH]))
    say()


def _print_bill(stats: dict[str, Any]) -> None:
    say(Constrain(table(("", ""), facts(stats), left=2), _WIDTH))
    if stats["last_error"]:
        say(plain(f"Last error: {stats['last_error']}"))
    bill = f"Bill: {usd(stats['cost_usd'])}"
    if share := stats["share_of_stateless"]:
        bill += f", which is {percent(share, 1)} of the stateless {usd(stats['stateless_usd'])}"
    say(plain(f"{bill}.", "bold"))
    if hourly := stats["usd_per_pane_hour"]:
        say(f"That is {usd(hourly)} a pane-hour, over {stats['pane_hours']:.2f} pane-hours.")
    if stats["simulated"]:
        say(f"{SIMULATED}\n{_ASSUMED}")
