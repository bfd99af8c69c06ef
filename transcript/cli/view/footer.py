"""What the daemon has spent and saved, and what keeps it from calling the model."""

from typing import Any

from rich.text import Text

from transcript import Failure
from transcript.cli.output import percent, plain, usd
from transcript.cli.view import words
from transcript.watch.rows import PaneRow, Status

_BUDGET_FIX = "Calls resume at midnight. To spend more, raise daily_budget_usd in a policy."
_NO_MODEL = "Rules only: nothing is sent. To use a model, add --provider, such as gemini."


def destination(status: Status) -> str:
    """The first line of `watch`."""
    if not status["model"]:
        return _NO_MODEL
    if status["policy"]["provider"] == "offline":
        return "The provider is offline: nothing is sent, and costs are simulated."
    return f"Sending screens to {status['model']}."


def totals(status: Status) -> list[Text]:
    """The last lines of `watch`."""
    if not status["model"]:
        return []
    stats = status["stats"]
    return [
        plain(f"Cache: {_tokens(stats)}; {percent(stats['hit_rate'])} hits; {_calls(stats)}"),
        plain(f"Cost: {usd(stats['cost_usd'])}{_against_stateless(stats)} ({source(status)})"),
    ]


def source(status: Status) -> str:
    simulated = status["stats"]["simulated"]
    return "offline rules, simulated costs" if simulated else status["model"] or "rules only"


def costs(status: Status, width: int) -> list[Text]:
    if not status["model"]:
        return [words.fitted(Text(_NO_MODEL, "dim"), width)]
    stats = status["stats"]
    hits = "" if stats["hit_rate"] is None else f", {percent(stats['hit_rate'])} cache hits"
    label = "Simulated cost" if stats["simulated"] else "Cost"
    cost = f"{label}: {usd(stats['cost_usd'])}{_against_stateless(stats)}; {_calls(stats)}{hits}"
    with_tokens = f"{cost} ({_tokens(stats)})"
    lines = [with_tokens if len(with_tokens) <= width else cost]
    if stats["cost_usd"] is not None:
        by_cache = stats["saved_by_explicit_cache_usd"] + stats["saved_by_implicit_cache_usd"]
        lines.append(
            f"Saved: {usd(stats['saved_by_pacing_usd'])} by calling less,"
            f" {usd(by_cache)} by the cache, {usd(stats['saved_by_deltas_usd'])} by deltas"
        )
    if stats["sure_calls"] and not stats["simulated"]:
        agreed, calls = stats["sure_agreed"], stats["sure_calls"]
        lines.append(f"The model agreed with {agreed:,} of {calls:,} sure readings")
    return [words.fitted(Text(line, "dim"), width) for line in lines]


def trouble(status: Status, width: int) -> list[Text]:
    """A provider's message is cut to one line. What the user can do about it is never cut."""
    lines = words.wrapped(status["problem"], width, "bold red") if status["problem"] else []
    if failed := [row for row in status["panes"] if row["error"]]:
        row = max(failed, key=lambda row: bool(_fix(row)))
        cause, fix = (row["error"] or "").removesuffix(f" ({row['fix']})"), _fix(row)
        lead = "Calls are paused (~ is by rules)" if fix else "Verdicts marked ~ are by rules"
        lines.append(words.fitted(plain(f"{lead}: {cause}", "yellow"), width))
        lines += words.wrapped(fix, width, "bold yellow") if fix else []
    return lines


def _fix(row: PaneRow) -> str | None:
    return _BUDGET_FIX if row["failure"] == Failure.BUDGET else row["fix"]


def _calls(stats: dict[str, Any]) -> str:
    return "1 call" if stats["calls"] == 1 else f"{stats['calls']:,} calls"


def _against_stateless(stats: dict[str, Any]) -> str:
    if not (share := stats["share_of_stateless"]):
        return ""
    return f", {percent(abs(1 - share))} {'less' if share < 1 else 'more'} than stateless"


def _tokens(stats: dict[str, Any]) -> str:
    kinds = {"read": "cached_tokens", "written": "written_tokens", "fresh": "fresh_tokens"}
    return ", ".join(f"{_short(stats[key])} {word}" for word, key in kinds.items())


def _short(count: int) -> str:
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if count >= size:
            return f"{count / size:.1f}{unit}"
    return str(count)
