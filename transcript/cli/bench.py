from dataclasses import replace
from itertools import product
from pathlib import Path

import click

from transcript.cli import options
from transcript.cli.output import percent, progress, say, say_json, table, usd
from transcript.config import policy_as_written
from transcript.lab.bench import Bill, Run, baseline, forced_settings, prompt_of_size, simulate_all
from transcript.lab.recordings import Recordings
from transcript.lab.task import Task
from transcript.providers.simulation import BEHAVIOURS

_SHIPPED = ("stateless", "explicit", "transcript", "hybrid", "adaptive", "paced", "lean")
_SAVINGS = ("Calling less", "Explicit cache", "Implicit cache", "Deltas")
_PARTS = ("Prompt", "History", "New lines", "Reply", "Storage")


@click.command("bench")
@options.recordings
@click.option(
    "--policy", "policies", multiple=True, default=_SHIPPED, help="[default: all shipped]"
)
@click.option(
    "--cache", "caches", multiple=True, type=click.Choice(BEHAVIOURS), default=list(BEHAVIOURS)
)
@options.prompt
@options.prompt_tokens
@options.task
@options.seed
@options.as_json
def command(
    files: tuple[Path, ...],
    policies: tuple[str, ...],
    caches: tuple[str, ...],
    prompt: str | None,
    prompt_tokens: int | None,
    task: Task,
    seed: int,
    as_json: bool,
) -> None:
    """Compare policies under simulated caches, on FILES or the shipped recordings."""
    recordings = Recordings(files)
    task = replace(task, prompt=prompt_of_size(prompt_tokens) if prompt_tokens else prompt)
    forced, cells = forced_settings(), list(product(policies, caches))
    runs = {
        (p, c): Run(policy_as_written(p, **forced), BEHAVIOURS[c], recordings, task, seed)
        for p, c in cells
        if p.lower() != "stateless"  # which is the baseline itself, under every cache
    }
    with progress("Simulating", len(runs) + 1) as advance:
        stateless, *others = simulate_all([baseline(recordings, task), *runs.values()], advance)
    simulated = dict(zip(runs, others, strict=True))
    bills = {cell: simulated.get(cell, stateless).against(stateless) for cell in cells}
    if as_json:
        found = [{"policy": p, "cache": c, **bill.as_json()} for (p, c), bill in bills.items()]
        say_json({"simulated": True, "runs": found})
        return
    calls = stateless.stats["calls"]
    say(
        f"The stateless bill is a call for each of {calls:,} changes.",
        _assumptions(stateless, forced),
    )
    say("\nSimulated bills as a share of it, and (the calls that extend):\n")
    rows = [(policy, *(_cell(bills[policy, cache]) for cache in caches)) for policy in policies]
    say(table(("Policy", *caches), rows))
    _print_details({policy: bills[policy, caches[0]] for policy in policies}, caches[0])


def _assumptions(stateless: Bill, forced: dict[str, bool]) -> str:
    reply = stateless.stats["output_tokens"] / stateless.stats["calls"]
    words = f"A reply averages {reply:,.0f} tokens."
    if forced:
        state = "on" if forced["explicit_cache"] else "off"
        words += f"\nTRANSCRIPT_EXPLICIT_CACHE has turned the explicit cache {state}."
    return words


def _print_details(bills: dict[str, Bill], cache: str) -> None:
    saved, paid = [], []
    for policy, bill in bills.items():
        shares = (percent(bill.share_of(each), 1) for each in bill.savings_usd.values())
        saved.append((policy, f"{bill.stats['calls']:,}", *shares))
        paid.append((policy, *map(usd, (*bill.parts_usd.values(), bill.stats["cost_usd"]))))
    say(f"\nWhat saved the rest under `{cache}`, as a share of the stateless bill:\n")
    say(table(("Policy", "Calls", *_SAVINGS), saved))
    say(f"\nWhat each bill under `{cache}` pays for:\n")
    say(table(("Policy", *_PARTS, "Total"), paid))


def _cell(bill: Bill) -> str:
    return f"{percent(bill.share, 1)} {f'({percent(bill.warm_share)})':>5}"
