from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_json, to_jsonable_python
from rich.text import Text

from transcript.cli import options
from transcript.cli.output import (
    COLOURS,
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
from transcript.cli.spending import unwinding_on_signals, what_it_costs
from transcript.config import load_policy
from transcript.errors import TranscriptError
from transcript.lab.evaluate import Candidate
from transcript.lab.recordings import Recordings
from transcript.lab.runner import Run, Runner
from transcript.lab.step import Step
from transcript.lab.task import NEEDS_ACTIVITY_OF, Task
from transcript.offline import Offline
from transcript.verdict import Verdict

_WIDTH = 68
# Each mark and its style. Where a strip is squeezed, the first of these in a cell stands for it.
_VERDICTS = {"waiting": "?", "error": "!", "running": ">", "idle": ".", "none": " "}
_STATES = {"cold": "C", "compacting": "K", "warm": "-", "none": " "}
_STYLES = COLOURS | {"cold": "bold blue", "compacting": "bold magenta", "warm": "dim"}
_SAVINGS = {
    "pacing": "calling less",
    "explicit_cache": "the explicit cache",
    "implicit_cache": "the implicit cache",
    "deltas": "sending deltas",
}
_ASSUMED = (
    "It assumes the `probed` account of Gemini's cache: an extension hits 4 times in\n"
    "5, and the prompt can be cached. `transcript bench` tries the other accounts."
)


@dataclass(slots=True)
class _PaneReplay:
    """One pane's replay, in a fixed number of cells along the recording's clock."""

    cells: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    activities: Counter[str] = field(default_factory=Counter)
    states: Counter[str] = field(default_factory=Counter)
    resets: Counter[str] = field(default_factory=Counter)
    cost_usd: float | None = 0.0
    frames: int = 0
    verdict: Any = None
    activity: str | None = None

    def add(self, cell: int, step: Step) -> None:
        result, activity = step.result, step.activity
        self.verdict, self.activity = result.verdict, activity
        self.frames += step.recorded
        self.activities.update([activity] if activity and step.recorded else [])
        self.cells[cell] |= {activity or "none", "none"}
        if step.answered:
            self.states[result.state] += 1
            self.cells[cell].add(result.state)
            self.resets.update([result.reset_reason] if result.reset_reason else [])
        unpriced = result.cost_usd is None or self.cost_usd is None
        self.cost_usd = None if unpriced else (self.cost_usd or 0) + (result.cost_usd or 0)

    def strip(self, marks: dict[str, str]) -> Text:
        text = Text()
        for _, seen in sorted(self.cells.items()):
            name = next(name for name in marks if name in seen)
            text.append(marks[name], _STYLES.get(name, ""))
        return text

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": to_jsonable_python(self.verdict),
            "activities": self.activities,
            "states": self.states,
            "resets": self.resets,
            "cost_usd": self.cost_usd,
        }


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
    prompt: str | None,
    task: Task,
    yes: bool,
    as_json: bool,
) -> None:
    """Feed recordings through the classifier, into the database."""
    run = Run(load_policy(policy), Recordings(files), replace(task, prompt=prompt))
    replay(run, provider, db, as_json=as_json, yes=yes)


@unwinding_on_signals()
def replay(run: Run, provider: str | None, db: str | None, *, as_json: bool, yes: bool) -> None:
    panes, recordings, error = defaultdict[str, _PaneReplay](_PaneReplay), run.recordings, None
    with Runner(run, provider, db) as runner, ExitStack() as stack:
        if runner.classifier.provider != Offline.name:
            candidate = Candidate.of("The replay", run, provider, compare=False)
            ask_to_spend(what_it_costs([candidate]), yes=yes)
        advance = stack.enter_context(progress("Replaying", len(recordings)))
        for step in runner:
            cell = min(_WIDTH - 1, int(step.tick.t / (recordings.duration_s + 1) * _WIDTH))
            panes[step.tick.pane].add(cell, step)
            error = step.result.error or error
            if step.recorded:
                advance()
        stats, hours = runner.classifier.stats(), recordings.pane_hours
    hourly = stats["cost_usd"] / hours if hours and stats["cost_usd"] is not None else None
    stats |= {"pane_hours": hours, "usd_per_pane_hour": hourly, "last_error": error}
    if as_json:
        say_json(stats | {"panes": {pane: replayed.as_json() for pane, replayed in panes.items()}})
    else:
        _print_panes(panes)
        if runner.score.unscored:
            say(f"Verdicts are left blank where {NEEDS_ACTIVITY_OF}.\n")
        _print_bill(stats)
    if error and not any(replayed.states for replayed in panes.values()):
        raise TranscriptError(f"the model gave no verdict: {error}")


def headline(verdict: object) -> str:
    """A caller's own verdict has no field that we know, so it is shown whole."""
    return verdict.headline if isinstance(verdict, Verdict) else to_json(verdict).decode()


def _print_panes(panes: dict[str, _PaneReplay]) -> None:
    for pane, replayed in sorted(panes.items()):
        calls = f"{replayed.frames:,} frames; calls: {counts(replayed.states)}"
        last = ": ".join(filter(None, (replayed.activity, headline(replayed.verdict))))
        say(plain(pane, "bold") + plain(f"  {calls}; {usd(replayed.cost_usd)}"))
        say(Text("  verdicts ") + replayed.strip(_VERDICTS))
        say(Text("  states   ") + replayed.strip(_STATES))
        say(Text("  last     ") + plain(last[:_WIDTH]))
    say("\n? waiting   ! error   > running   . idle       C cold   - warm   K compacting\n")


def _print_bill(stats: dict[str, Any]) -> None:
    held = f", and pacing held back {stats['held_frames']:,} changes" * bool(stats["held_frames"])
    say(f"{stats['calls']:,} calls. {stats['skipped_frames']:,} frames needed none{held}.")
    say(f"Resets: {counts(stats['resets'])}.")
    if stats["failed_calls"]:
        say(f"Failed calls: {counts(stats['failures'])}.")
    if stats["last_error"]:
        say(plain(f"Last error: {stats['last_error']}"))
    bill = f"Bill: {usd(stats['cost_usd'])}"
    if share := stats["share_of_stateless"]:
        bill += f", which is {percent(share, 1)} of the stateless {usd(stats['stateless_usd'])}"
        saved = {words: stats[f"saved_by_{by}_usd"] for by, words in _SAVINGS.items()}
        say(table(("", ""), [(f"Saved by {words}", usd(each)) for words, each in saved.items()]))
    say(plain(f"{bill}.", "bold"))
    if hourly := stats["usd_per_pane_hour"]:
        say(f"That is {usd(hourly)} a pane-hour, over {stats['pane_hours']:.2f} pane-hours.")
    if stats["simulated"]:
        say(f"{SIMULATED}\n{_ASSUMED}")
