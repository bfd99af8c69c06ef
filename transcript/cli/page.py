"""The page that `stats --html` writes: one file, with its charts as SVG and no script."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, Generic, TypeVar

import jinja2

from transcript.core.ledger_row import OK, Kind, LedgerRow

T = TypeVar("T")

_WIDTH, _HEIGHT = 1000, 100  # a chart's own units; the page stretches it
_CALLS_SHOWN = 500  # of a pane, beyond which its bars would be thinner than a pixel
_POINTS = 1000


class _Thinned(Generic[T]):
    """Every nth of any number of points, and the last."""

    def __init__(self) -> None:
        self._kept: list[T] = []
        self._last: list[T] = []
        self._stride, self._seen = 1, 0

    def add(self, point: T) -> None:
        if self._seen % self._stride == 0:
            self._kept.append(point)
        if len(self._kept) > _POINTS:
            self._kept, self._stride = self._kept[::2], self._stride * 2
        self._last, self._seen = [point], self._seen + 1

    def points(self) -> list[T]:
        return self._kept + self._last


@dataclass(frozen=True, slots=True)
class _Bar:
    x: float
    width: float
    size: float
    cached: float
    call: LedgerRow


class Page:
    def __init__(self) -> None:
        self._calls = defaultdict[str, list[LedgerRow]](list)
        self._counts = defaultdict[str, int](int)
        self._curve = _Thinned[tuple[float, float, float]]()
        self._ours = self._stateless = 0.0

    def add(self, row: LedgerRow) -> None:
        if row.kind in (Kind.VERDICT, Kind.CACHE):
            self._ours += row.cost_usd or 0.0
            self._stateless += row.stateless_usd
            self._curve.add((row.at, self._ours, self._stateless))
        if row.kind == Kind.VERDICT and row.outcome == OK:
            self._counts[row.pane] += 1
            calls = self._calls[row.pane]
            calls.append(row)
            del calls[:-_CALLS_SHOWN]

    def render(self, stats: dict[str, Any], facts: Sequence[tuple[str, str]]) -> str:
        source = resources.files("transcript.cli").joinpath("page.html").read_text("utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
        return template.render(
            stats=stats,
            facts=facts,
            curve=self._cost_chart(),
            panes=[self._sawtooth(pane, calls) for pane, calls in sorted(self._calls.items())],
            width=_WIDTH,
            height=_HEIGHT,
        )

    def _cost_chart(self) -> dict[str, Any] | None:
        points, top = self._curve.points(), max(self._ours, self._stateless)
        if not top:
            return None
        start, end = points[0][0], points[-1][0]

        def line(costs: Iterable[tuple[float, float]]) -> str:
            return " ".join(
                f"{_WIDTH * (at - start) / (end - start or 1):.1f},{_HEIGHT * (1 - usd / top):.2f}"
                for at, usd in costs
            )

        return {
            "ours": line((at, ours) for at, ours, _ in points),
            "stateless": line((at, stateless) for at, _, stateless in points),
            "ours_usd": self._ours,
            "stateless_usd": self._stateless,
            "top": top,
            "times": [time.strftime("%Y-%m-%d %H:%M", time.localtime(at)) for at in (start, end)],
        }

    def _sawtooth(self, pane: str, calls: Sequence[LedgerRow]) -> dict[str, Any]:
        top = max(call.input_tokens for call in calls) or 1
        width, scale = _WIDTH / max(len(calls), 20), _HEIGHT / top
        bars = [
            _Bar(n * width, width, call.input_tokens * scale, call.cached_tokens * scale, call)
            for n, call in enumerate(calls)
        ]
        return {"name": pane, "top": top, "calls": self._counts[pane], "bars": bars}
