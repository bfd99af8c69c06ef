"""The totals in words, for the terminal and for the page."""

from collections.abc import Iterator
from typing import Any

from transcript.cli.output import counts, latency, percent, usd
from transcript.pane.model_record import FEWEST_EXAMS, POOR_SHARE

_INPUT = "{cached_tokens:,} read from cache, {written_tokens:,} written, {fresh_tokens:,} fresh"


def facts(stats: dict[str, Any]) -> list[tuple[str, str]]:
    """`stats` has the fields of `Totals.as_json`."""
    return [*_usage(stats), *_cost(stats), *_savings(stats)]


def agreement(stats: dict[str, Any]) -> float | None:
    """The share of sure readings with which the model agreed."""
    return stats["sure_agreed"] / stats["sure_calls"] if stats["sure_calls"] else None


def advice(stats: dict[str, Any]) -> str | None:
    if stats["sure_calls"] < FEWEST_EXAMS or (agreement(stats) or 0) >= POOR_SHARE:
        return None
    return (
        "The model often contradicts readings that the rules are sure of, so the rules"
        " overrule it. `transcript stats --disagreements` shows where. Look for a better"
        " model with `transcript eval`, or use the rules alone with `--provider rules`."
    )


def _usage(stats: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Calls", "{calls:,}, of which {warm_calls:,} warm".format(**stats)
    yield "Failures", counts(stats["failures"])
    yield "Skipped", f"{stats['skipped_frames']:,} unchanged frames, not counted in the saving"
    if held := stats["held_frames"]:
        yield "Held back", f"{held:,} changed frames, which got no call of their own"
    yield "Input tokens", _INPUT.format(**stats)
    yield "Output tokens", "{output_tokens:,}, and {thought_tokens:,} of thought".format(**stats)
    yield "Hit rate", f"{percent(stats['hit_rate'])} of warm calls"
    lost = "" if stats["rebilled_usd"] is None else f"; {usd(stats['rebilled_usd'])} re-billed"
    yield "Misses", counts(stats["misses"]) + lost
    yield "Resets", counts(stats["resets"])
    yield "Latency", latency(stats)
    if stats["sure_calls"]:
        agreed = "{sure_agreed:,} of {sure_calls:,} sure readings".format(**stats)
        yield "Model agreed", f"with {agreed} ({percent(agreement(stats))})"


def _cost(stats: dict[str, Any]) -> Iterator[tuple[str, str]]:
    parts = {part: stats[f"{part}_usd"] for part in ("verdicts", "caches", "summaries", "probes")}
    spent = ", ".join(f"{part} {usd(amount)}" for part, amount in parts.items() if amount)
    cost = usd(stats["cost_usd"]) + (f" ({spent})" if spent else "")
    if unpriced := stats["unpriced_calls"]:
        cost += f"; {unpriced:,} calls are unpriced"
    yield "Cost", cost
    if estimated := stats["estimated_calls"]:
        yield "Estimated", f"the tokens and cost of {estimated:,} calls that reported no usage"
    stateless = usd(stats["stateless_usd"])
    if stats["stateless_usd"]:
        share = percent(stats["share_of_stateless"])
        stateless += f" for a call on each change; verdicts and caches cost {share} of that"
    yield "Stateless", stateless


def _savings(stats: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if stats["cost_usd"] is None:
        return
    if stats["held_frames"] or stats["saved_by_pacing_usd"]:
        yield "Saved by calling less", usd(stats["saved_by_pacing_usd"])
    explicit, implicit = stats["saved_by_explicit_cache_usd"], stats["saved_by_implicit_cache_usd"]
    both = f"{usd(explicit + implicit)} (explicit {usd(explicit)}, implicit {usd(implicit)})"
    yield "Saved by caches", both
    yield "Saved by deltas", usd(stats["saved_by_deltas_usd"])
