import json
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import click

from transcript.cli import options
from transcript.cli.output import (
    SIMULATED,
    ask_to_spend,
    latency,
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
from transcript.config import load_policy
from transcript.errors import ConfigError, TranscriptError
from transcript.lab.evaluate import Candidate, evaluate, shortfalls
from transcript.lab.fields import require_fields
from transcript.lab.recordings import Recordings
from transcript.lab.runner import Run
from transcript.lab.score import NO_VERDICT
from transcript.lab.task import NEEDS_ACTIVITY_OF, Task
from transcript.lab.timeliness import PROMPT_S

_ACTIVITIES = ("running", "waiting", "idle", "error")
_DISAGREEMENTS_SHOWN = 12
_PAIRS_SHOWN = 6
_VALUE_CHARS = 60


@click.command("eval")
@options.recordings
@click.option("--policy", "policies", multiple=True, help="[default: hybrid]")
@click.option("--provider", "providers", multiple=True)
@click.option("--model", "models", multiple=True)
@click.option("--prompt", "prompts", multiple=True, type=options.FILE, help="A system prompt.")
@options.task
@click.option("--limit", type=click.IntRange(1), help="Use only each pane's first ticks.")
@click.option("--no-agreement", is_flag=True, help="Skip the whole-frame calls, and their cost.")
@click.option("--min-accuracy", type=options.SHARE)
@click.option("--min-waiting-recall", type=options.SHARE)
@click.option("--min-agreement", type=options.SHARE, help="For the activity, and each --field.")
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME",
    help="A top-level field of the reply that must agree. [default: all, if it has no activity]",
)
@click.option("--max-cost", type=click.FloatRange(0), help="Stop a candidate at this many USD.")
@options.db
@options.yes
@options.as_json
@unwinding_on_signals()
def command(
    files: tuple[Path, ...],
    policies: tuple[str, ...],
    providers: tuple[str, ...],
    models: tuple[str, ...],
    prompts: tuple[Path, ...],
    task: Task,
    limit: int | None,
    no_agreement: bool,
    fields: tuple[str, ...],
    max_cost: float | None,
    db: str | None,
    yes: bool,
    as_json: bool,
    **thresholds: float | None,
) -> None:
    """Score verdicts on recordings: FILES, or the shipped ones.

    Each is checked against its label, and field by field against the reply to one whole frame.

    Repeat --policy, --provider, --model or --prompt to compare each combination. The exit code
    is 1 if any of them misses a threshold. Paid calls go to your ledger, and count toward
    the daily budget.
    """
    if fields and thresholds["min_agreement"] is None:
        raise ConfigError("--field needs --min-agreement, such as 0.9")
    if no_agreement and thresholds["min_agreement"] is not None:
        raise ConfigError("--min-agreement needs the calls that --no-agreement skips")
    require_fields(fields, task.replies())
    recordings = Recordings(files, limit)
    candidates = [
        Candidate.of(*_named_run(recordings, task, *choice), compare=not no_agreement)
        for choice in product(
            policies or ["hybrid"], providers or [None], models or [None], prompts or [None]
        )
    ]
    for candidate in candidates:
        if models and candidate.simulated and "offline" not in map(str.lower, providers):
            raise ConfigError(
                f"{candidate.name}: the model would not be called; name its --provider and set"
                " its key, or pass --provider offline to score the rules"
            )
        if max_cost is not None and not (candidate.simulated or candidate.rates):
            raise ConfigError(
                f"{candidate.name}: the model is unpriced, so --max-cost cannot be kept;"
                " give its prices under `prices`"
            )
    if paid := [candidate for candidate in candidates if not candidate.simulated]:
        ask_to_spend(what_it_costs(paid) + _what_is_unscored(task), yes=yes)

    with progress("Evaluating", len(recordings) * len(candidates)) as advance:
        scores = [evaluate(candidate, db, max_cost, advance) for candidate in candidates]
    thresholds["max_cost"] = max_cost
    missed = [problem for score in scores for problem in shortfalls(score, fields, **thresholds)]
    if as_json:
        say_json({"passed": not missed, "shortfalls": missed, "candidates": scores})
    else:
        _print(scores, fields)
    if missed:
        raise TranscriptError("; ".join(missed))


def _named_run(
    recordings: Recordings,
    task: Task,
    policy: str,
    provider: str | None,
    model: str | None,
    prompt: Path | None,
) -> tuple[str, Run]:
    chosen = {key: value for key, value in {"provider": provider, "model": model}.items() if value}
    name = " ".join([Path(policy).stem, *chosen.values(), *([prompt.name] if prompt else [])])
    text = options.read_prompt(prompt) if prompt else None
    return name, Run(load_policy(policy, **chosen), recordings, replace(task, prompt=text))


def _what_is_unscored(task: Task) -> str:
    declared = task.replies().declared
    if declared and not task.activity_of and "activity" not in declared.get("properties", ()):
        return f" Accuracy will not be measured, since {NEEDS_ACTIVITY_OF}."
    return ""


def _print(scores: list[dict[str, Any]], fields: tuple[str, ...]) -> None:
    columns = [_figures(score) for score in scores]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [(name, *(column.get(name, "-") for column in columns)) for name in names]
    say(table(["", *(score["candidate"] for score in scores)], rows))
    for score in scores:
        _print_details(score)
        _print_fields(score, fields)
    if any(score["simulated"] for score in scores):
        say(f"\n{SIMULATED}")


def _figures(score: dict[str, Any]) -> dict[str, str]:
    return ({} if score["unscored"] else _verdict_figures(score)) | {
        "Readings that the rules are sure of": percent(score["sure_share"], 1),
        "  their accuracy": percent(score["sure_accuracy"], 1),
        "Calls": f"{score['calls']:,}",
        "Changes held back by pacing": f"{score['held_frames']:,}",
        "Frames with no verdict": f"{score['fallbacks']:,}",
        "Cost": usd(score["cost_usd"]),
        "Cost of the whole-frame calls": usd(score["comparison_usd"]),
        "Latency": latency(score),
    }


def _verdict_figures(score: dict[str, Any]) -> dict[str, str]:
    mean, most = score["wait_delay_mean_s"], score["wait_delay_max_s"]
    return {
        "Accuracy": percent(score["accuracy"], 1),
        "Recall of waiting": percent(score["waiting_recall"], 1),
        "Time to notice a wait": "-" if mean is None else f"mean {mean:.1f} s, most {most:.1f} s",
        "Waits never noticed": f"{score['waits_missed']} of {score['waits']}",
        "False alarms": f"{score['false_alarms']:,}",
        f"Stops that the model read in {PROMPT_S} s": f"{score['stops_read']} of {score['stops']}",
        "Longest wait for a call": f"{score['longest_unsent_s']:.0f} s",
        "Same activity as a whole frame": percent(score["agreement"], 1),
        **{
            f"  at turn {depth}": f"{percent(found['agreement'], 1)} of {found['calls']}"
            for depth, found in score["agreement_by_depth"].items()
        },
    }


def _evidence_row(kind: dict[str, Any]) -> tuple[str, ...]:
    figures = f"{kind['readings']:,}", percent(kind["accuracy"], 1)
    return "; ".join(kind["evidence"]), kind["grade"], kind["activity"], *figures


def _print_details(score: dict[str, Any]) -> None:
    say()
    say(plain(score["candidate"], "bold"))
    if score["unscored"]:
        say(f"Accuracy was not measured, since {score['unscored']}.")
    if confusion := score["confusion"]:
        said = (*_ACTIVITIES, NO_VERDICT)
        labels = [label for label in _ACTIVITIES if label in confusion]
        rows = [(label, *(confusion[label].get(each, 0) for each in said)) for label in labels]
        say(table(["Label, and verdict:", *said], rows))
    if kinds := score["by_evidence"]:
        heading = ("The rules' evidence", "Grade", "Reading", "Ticks", "Right")
        say("", table(heading, list(map(_evidence_row, kinds)), left=3))
    if score["last_error"]:
        say(plain(f"Last error: {score['last_error']}"))
    if found := score["disagreements"]:
        keys = ("pane", "t", "said", "against", "expected")
        rows = [tuple(each[key] for key in keys) for each in found[:_DISAGREEMENTS_SHOWN]]
        say("", table(("Pane", "Second", "Verdict", "Against", "Which says"), rows, left=5))
        if len(found) > _DISAGREEMENTS_SHOWN:
            say(f"and {len(found) - _DISAGREEMENTS_SHOWN:,} more, which --json lists")


def _print_fields(score: dict[str, Any], named: tuple[str, ...]) -> None:
    """First the fields that were named, then those that fall furthest below their baseline."""

    def rank(name: str) -> tuple[bool, float]:
        return name not in named, fields[name]["agreement"] - (fields[name]["baseline"] or 0)

    if not (fields := score["fields"]):
        return
    names = sorted(fields, key=rank)
    shares = ("agreement", "delta_agreement", "baseline")
    rows = [(name, *(percent(fields[name][key], 1) for key in shares)) for name in names]
    heading, deltas = f"Field, in {score['compared']:,} replies", f"In {score['deltas']:,} deltas"
    say("", table((heading, "Same as a whole frame", deltas, "Two whole frames agree"), rows))
    if score["unusable"]:
        say(f"Unusable replies, which differ in every field: {score['unusable']:,}.")
    for name, pair in [(n, pair) for n in names for pair in fields[n]["pairs"]][:_PAIRS_SHOWN]:
        say()
        say(plain(f"{name}, in {pair['pane']} at second {pair['t']:g}"))
        texts = [json.dumps(pair[side], ensure_ascii=False) for side in ("policy", "whole")]
        # Long values are shown from just before where they part.
        is_long = max(map(len, texts)) > _VALUE_CHARS
        same = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), 0)
        start = max(0, same - _VALUE_CHARS // 3) * is_long
        for side, text in zip(("policy", "whole frame"), texts, strict=True):
            end = start + _VALUE_CHARS
            say(plain(f"  {side:12} {'…' * bool(start)}{text[start:end]}{'…' * (len(text) > end)}"))
