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
from transcript.config import load_policy
from transcript.errors import TranscriptError
from transcript.lab.evaluate import NO_VERDICT, Candidate, evaluate, quote, shortfalls
from transcript.lab.recordings import Recordings

_ACTIVITIES = ("running", "waiting", "idle", "error")
_DISAGREEMENTS_SHOWN = 12


@click.command("eval")
@options.recordings
@click.option("--policy", "policies", multiple=True, help="[default: hybrid]")
@click.option("--provider", "providers", multiple=True)
@click.option("--model", "models", multiple=True)
@click.option("--prompt", "prompts", multiple=True, type=options.FILE, help="A system prompt.")
@click.option("--limit", type=click.IntRange(1), help="Use only each pane's first ticks.")
@click.option("--no-agreement", is_flag=True, help="Skip the whole-frame calls, and their cost.")
@click.option("--min-accuracy", type=options.SHARE)
@click.option("--min-waiting-recall", type=options.SHARE)
@click.option("--min-agreement", type=options.SHARE)
@click.option("--max-cost", type=click.FloatRange(0), help="In USD, for one candidate's calls.")
@options.yes
@options.as_json
def command(
    files: tuple[Path, ...],
    policies: tuple[str, ...],
    providers: tuple[str, ...],
    models: tuple[str, ...],
    prompts: tuple[Path, ...],
    limit: int | None,
    no_agreement: bool,
    yes: bool,
    as_json: bool,
    **thresholds: float | None,
) -> None:
    """Score verdicts on labelled recordings: FILES, or the shipped ones.

    Repeat --policy, --provider, --model or --prompt to compare each combination. The exit code
    is 1 if any of them misses a threshold.
    """
    recordings, compare = Recordings(files, limit), not no_agreement
    candidates = [
        _candidate(*choice)
        for choice in product(
            policies or ["hybrid"], providers or [None], models or [None], prompts or [None]
        )
    ]
    quotes = [quote(candidate, recordings, compare=compare) for candidate in candidates]
    if calls := sum(each.calls for each in quotes):
        prices = [each.usd for each in quotes]
        cost = "an unknown price" if None in prices else f"about {usd(sum(filter(None, prices)))}"
        ask_to_spend(f"This makes about {calls:,} calls, at {cost} if no cache hits.", yes=yes)

    with progress("Evaluating", len(recordings) * len(candidates)) as advance:
        scores = [
            evaluate(candidate, recordings, compare=compare, advance=advance).as_json()
            for candidate in candidates
        ]
    missed = [problem for score in scores for problem in shortfalls(score, **thresholds)]
    if as_json:
        say_json({"passed": not missed, "shortfalls": missed, "candidates": scores})
    else:
        _print(scores)
    if missed:
        raise TranscriptError("; ".join(missed))


def _candidate(
    policy: str, provider: str | None, model: str | None, prompt: Path | None
) -> Candidate:
    chosen = {key: value for key, value in {"provider": provider, "model": model}.items() if value}
    name = " ".join([Path(policy).stem, *chosen.values(), *([prompt.name] if prompt else [])])
    text = options.read_prompt(prompt) if prompt else None
    return Candidate(name, load_policy(policy, **chosen), text)


def _print(scores: list[dict[str, Any]]) -> None:
    columns = [_figures(score) for score in scores]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [(name, *(column.get(name, "-") for column in columns)) for name in names]
    say(table(["", *(score["candidate"] for score in scores)], rows))
    for score in scores:
        _print_details(score)
    if any(score["simulated"] for score in scores):
        say(f"\n{SIMULATED}")


def _figures(score: dict[str, Any]) -> dict[str, str]:
    ticks = score["ticks_to_notice"]
    return {
        "Accuracy": percent(score["accuracy"], 1),
        "Recall of waiting": percent(score["waiting_recall"], 1),
        "Readings that the rules are sure of": percent(score["sure_share"], 1),
        "  their accuracy": percent(score["sure_accuracy"], 1),
        "Ticks to notice a change": "-" if ticks is None else f"{ticks:.2f}",
        "Changes never noticed": f"{score['changes_missed']} of {score['changes']}",
        "Calls": f"{score['calls']:,}",
        "Frames with no verdict": f"{score['fallbacks']:,}",
        "Cost": usd(score["cost_usd"]),
        "Latency": latency(score),
        "Agreement with a whole frame": percent(score["agreement"], 1),
        **{
            f"  at turn {depth}": f"{percent(found['agreement'], 1)} of {found['calls']}"
            for depth, found in score["agreement_by_depth"].items()
        },
    }


def _print_details(score: dict[str, Any]) -> None:
    say()
    say(plain(score["candidate"], "bold"))
    if confusion := score["confusion"]:
        said = (*_ACTIVITIES, NO_VERDICT)
        labels = [label for label in _ACTIVITIES if label in confusion]
        rows = [(label, *(confusion[label].get(each, 0) for each in said)) for label in labels]
        say(table(["Label, and verdict:", *said], rows))
    if score["last_error"]:
        say(plain(f"Last error: {score['last_error']}"))
    if found := score["disagreements"]:
        keys = ("pane", "t", "said", "against", "expected")
        rows = [tuple(each[key] for key in keys) for each in found[:_DISAGREEMENTS_SHOWN]]
        say("", table(("Pane", "Second", "Verdict", "Against", "Which says"), rows, left=5))
        if len(found) > _DISAGREEMENTS_SHOWN:
            say(f"and {len(found) - _DISAGREEMENTS_SHOWN:,} more, which --json lists")
