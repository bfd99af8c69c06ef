from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from transcript.cli import options
from transcript.cli.output import percent, progress, say, say_json, table, usd
from transcript.lab.bench import Bench, forced_settings, prompt_of_size
from transcript.lab.recordings import Recordings
from transcript.lab.simulation import Bill
from transcript.lab.task import Task
from transcript.providers.simulation import BEHAVIOURS

_SHIPPED = ("stateless", "explicit", "transcript", "hybrid", "adaptive", "paced", "lean")
_SAVINGS = ("Calling less", "Explicit cache", "Implicit cache", "Deltas")
_PARTS = ("Prompt", "History", "New lines", "Reply", "Storage")


def bench_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that say what is simulated. They reach the command as one `bench`."""

    @options.recordings
    @options.prompt
    @options.prompt_tokens
    @options.task
    @options.seed
    @wraps(command)
    def with_bench(
        files: tuple[Path, ...],
        prompt_tokens: int | None,
        task: Task,
        seed: int,
        **others: Any,
    ) -> None:
        task = replace(task, prompt=prompt_of_size(prompt_tokens)) if prompt_tokens else task
        command(bench=Bench(Recordings(files), task, progress, seed), **others)

    return with_bench


@click.command("bench")
@click.option(
    "--policy", "policies", multiple=True, default=_SHIPPED, help="[default: all shipped]"
)
@click.option(
    "--cache", "caches", multiple=True, type=click.Choice(BEHAVIOURS), default=list(BEHAVIOURS)
)
@bench_options
@options.as_json
def command(
    bench: Bench, policies: tuple[str, ...], caches: tuple[str, ...], as_json: bool
) -> None:
    """Compare policies under simulated caches, on FILES or the shipped recordings."""
    forced = forced_settings()
    bills = bench.table(policies, caches, **forced)
    if as_json:
        found = [{"policy": p, "cache": c, **bill.as_json()} for (p, c), bill in bills.items()]
        say_json({"simulated": True, "runs": found})
        return
    calls, output = (bench.stateless.stats[name] for name in ("calls", "output_tokens"))
    say(
        f"The stateless bill is a call for each of {calls:,} changes.",
        f"A reply averages {output / calls:,.0f} tokens.",
    )
    if forced:
        state = "on" if forced["explicit_cache"] else "off"
        say(f"TRANSCRIPT_EXPLICIT_CACHE has turned the explicit cache {state}.")
    say("\nSimulated bills as a share of it, and (the calls that extend):\n")
    rows = [(policy, *(_cell(bills[policy, cache]) for cache in caches)) for policy in policies]
    say(table(("Policy", *caches), rows))
    _print_details({policy: bills[policy, caches[0]] for policy in policies}, caches[0])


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
