import os
from pathlib import Path
from typing import Any

import click
import yaml

from transcript.cli import options
from transcript.cli.bench import bench_options
from transcript.cli.output import percent, plain, say, say_json, table
from transcript.config import policy_as_written, shipped_policies
from transcript.errors import ConfigError, StoreError
from transcript.lab.bench import Bench, forced_settings
from transcript.lab.tune import MIN_WARM, Point, observed, search
from transcript.providers.simulation import BEHAVIOURS, Behaviour
from transcript.store import ledger
from transcript.store.database import Database

_CALLS_READ = 5000
_SCORES = ("accuracy", "wait_delay_max_s", "stops", "stops_read", "longest_unsent_s")


@click.command("tune")
@click.option("--cache", type=click.Choice(BEHAVIOURS), help="[default: what the ledger shows]")
@click.option(
    "--min-warm",
    type=options.SHARE,
    help="The share of calls that must extend. 0 asks only for the cheapest."
    f" [default: {MIN_WARM}, or under pacing {MIN_WARM} of the policy's own share]",
)
@click.option(
    "--max-delay",
    type=click.FloatRange(0),
    default=120,
    show_default=True,
    help="Under pacing, the seconds that a change may wait for a call. 600 lets `lean` be chosen.",
)
@click.option("--out", type=options.FILE, default="tuned.yaml", show_default=True)
@click.option("--force", is_flag=True, help="Overwrite that file.")
@options.db
@options.policy
@bench_options
@options.as_json
def command(
    bench: Bench,
    cache: str | None,
    min_warm: float | None,
    max_delay: float,
    out: Path,
    force: bool,
    db: str | None,
    policy: str,
    as_json: bool,
) -> None:
    """Sweep a policy's thresholds over FILES or the shipped recordings, and write the best."""
    base = None if policy.lower() in shipped_policies() else Path(policy).expanduser()
    if base and base.resolve() == out.resolve():
        raise ConfigError(
            f"{out} is the policy being tuned, which the result extends; change --out"
        )
    if out.exists() and out.stat().st_size and not force:
        raise ConfigError(f"{out} exists; pass --force to overwrite it, or another --out")
    behaviour, source = (BEHAVIOURS[cache], f"the {cache} cache") if cache else _from_ledger(db)
    start = policy_as_written(policy, **forced_settings())
    points, chosen, min_warm = search(bench, start, behaviour, min_warm, max_delay)

    result = f"{percent(chosen.bill.share, 1)} of the stateless bill, simulated under {source}"
    extends = _as_seen_from(out, base) if base else policy
    keys = yaml.safe_dump({"extends": extends, **chosen.changes}, sort_keys=False)
    out.write_text(f"# From `transcript tune`: {result}.\n{keys}", encoding="utf-8")
    if as_json:
        curve = [_as_json(point) for point in points]
        say_json({"simulated": True, "out": str(out), "chosen": chosen.changes, "curve": curve})
        return
    rows = [_row(point, point is chosen) for point in points]
    say(table(("", "Setting", "Ruled out", "Bill", "Calls", "Extend", "Cut"), rows, left=3))
    say(f"\n* The cheapest that is not ruled out. {percent(min_warm)} of calls must extend.")
    if not chosen.changes:
        say("No setting that is allowed is cheaper, so keep the policy as it is.")
    if not start.is_paced:
        say("This policy calls on each change. With --policy paced, the pacing keys are tried too.")
    say(plain(f"Wrote {out}: {result}."))


def _as_seen_from(out: Path, base: Path) -> str:
    """A file's `extends` is read from its own folder. The dot keeps `./lean` from being a name."""
    folder = os.path.relpath(base.parent.resolve(), out.parent.resolve())
    return f"{folder}/{base.name}"


def _as_json(point: Point) -> dict[str, Any]:
    scores = {name: point.bill.score[name] if point.bill.paced else None for name in _SCORES}
    return {"changes": point.changes, "ruled_out": point.fault, **point.bill.as_json(), **scores}


def _from_ledger(db: str | None) -> tuple[Behaviour, str]:
    try:
        with Database(db, create=False) as database:
            rows = ledger.latest_models_verdicts(database, _CALLS_READ)
    except StoreError as error:
        raise ConfigError(
            f"{error}; or name a cache with --cache: {', '.join(BEHAVIOURS)}"
        ) from None
    behaviour, calls = observed(rows)
    kind = "simulated calls" if rows[-1].simulated else "calls"
    return behaviour, f"the cache that {calls:,} {kind} in the ledger show"


def _row(point: Point, chosen: bool) -> tuple[Any, ...]:
    bill = point.bill
    setting = ", ".join(f"{key}: {str(value).lower()}" for key, value in point.changes.items())
    figures = percent(bill.share, 1), bill.stats["calls"], percent(bill.warm_share), bill.cut_turns
    return "*" if chosen else "", setting or "as it is", point.fault or "", *figures
