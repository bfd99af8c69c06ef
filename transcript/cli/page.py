"""The page that `stats --html` writes: one file, with its charts as SVG and no script."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

import jinja2

from transcript.cli.stats_lines import advice, facts
from transcript.cost.totals import Totals
from transcript.store.database import Database
from transcript.store.ledger import Selection, last_answers, pane_bills
from transcript.store.ledger_row import LedgerRow
from transcript.store.ledger_sums import dollars_over_time
from transcript.watch import stored_panes

_WIDTH, _HEIGHT = 1000, 100  # a chart's own units; the page stretches it
# More bars would be thinner than a pixel, and more panes would take the page past 2 MB.
_PANES_SHOWN, _CALLS_SHOWN = 16, 300


@dataclass(frozen=True, slots=True)
class _Bar:
    x: float
    width: float
    size: float
    cached: float
    call: LedgerRow


def render(database: Database, selection: Selection, stats: dict[str, Any]) -> str:
    bills = pane_bills(database, selection)
    dearest, rest = bills[:_PANES_SHOWN], bills[_PANES_SHOWN:]
    names = stored_panes.labels(database, [bill.pane for bill in dearest])
    sawtooths = [
        _sawtooth(last_answers(database, selection._replace(pane=bill.pane), _CALLS_SHOWN))
        | {"name": names[bill.pane], "calls": bill.calls}
        for bill in dearest
    ]
    source = resources.files("transcript.cli").joinpath("page.html").read_text("utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    return template.render(
        stats=stats,
        facts=facts(stats),
        advice=advice(stats),
        curve=_cost_chart(dollars_over_time(database, selection, steps=_WIDTH)),
        panes=sawtooths,
        rest=rest,
        width=_WIDTH,
        height=_HEIGHT,
    )


def _cost_chart(steps: Sequence[LedgerRow]) -> dict[str, Any] | None:
    totals = Totals()
    curves: dict[str, list[float]] = {"ours": [], "made": [], "stateless": []}
    for step in steps:
        totals.add(step)
        curves["ours"].append(totals.classifying_usd)
        curves["made"].append(totals.stateless_usd)
        curves["stateless"].append(totals.baseline_usd)
    if not (top := max(max(curve, default=0) for curve in curves.values())):
        return None
    if not totals.pacing_saving_usd:
        del curves["made"]
    start, end = steps[0].at, steps[-1].at
    xs = [_WIDTH * (step.at - start) / (end - start or 1) for step in steps]

    def line(curve: list[float]) -> str:
        points = zip(xs, curve, strict=True)
        return " ".join(f"{x:.1f},{_HEIGHT * (1 - usd / top):.2f}" for x, usd in points)

    return {
        **{name: line(curve) for name, curve in curves.items()},
        **{f"{name}_usd": curve[-1] for name, curve in curves.items()},
        "top": top,
        "times": [time.strftime("%Y-%m-%d %H:%M", time.localtime(at)) for at in (start, end)],
    }


def _sawtooth(calls: Sequence[LedgerRow]) -> dict[str, Any]:
    top = max(call.input_tokens for call in calls) or 1
    width, scale = _WIDTH / max(len(calls), 20), _HEIGHT / top
    bars = [
        _Bar(n * width, width, call.input_tokens * scale, call.cached_tokens * scale, call)
        for n, call in enumerate(calls)
    ]
    return {"top": top, "bars": bars}
