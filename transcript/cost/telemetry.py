"""OpenTelemetry spans and metrics, made from ledger entries, which hold no text of a pane's."""

import time
from importlib.util import find_spec

from transcript.store.ledger_row import OK, Kind, LedgerRow

# The GenAI conventions' names, where they differ from ours.
_PROVIDERS = {"gemini": "gcp.gemini", "vertex": "gcp.vertex_ai"}
_TOKEN_BUCKETS = [4**power for power in range(14)]
_SECOND_BUCKETS = [0.01 * 2**power for power in range(14)]


class Telemetry:
    """Reports to the host program's providers, and does nothing until it has set some."""

    @classmethod
    def if_installed(cls) -> "Telemetry | None":
        return cls() if find_spec("opentelemetry") and find_spec("opentelemetry.trace") else None

    def __init__(self) -> None:
        from opentelemetry import metrics, trace

        self._trace = trace
        self._tracer = trace.get_tracer("transcript")
        meter = metrics.get_meter("transcript")
        self._input, self._output = (
            meter.create_histogram(
                f"gen_ai.client.inference.operation.{side}_tokens",
                "{token}",
                explicit_bucket_boundaries_advisory=_TOKEN_BUCKETS,
            )
            for side in ("input", "output")
        )
        self._duration = meter.create_histogram(
            "gen_ai.client.inference.duration",
            "s",
            explicit_bucket_boundaries_advisory=_SECOND_BUCKETS,
        )
        self._cached = meter.create_counter("transcript.cached_tokens", "{token}")
        self._cost = meter.create_counter("transcript.cost", "USD")

    def emit(self, entry: LedgerRow) -> None:
        found = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(entry.provider, entry.provider),
            "gen_ai.request.model": entry.model,
            "error.type": None if entry.outcome == OK else entry.outcome,
            "transcript.kind": entry.kind,
            "transcript.state": entry.state,
            "transcript.reset_reason": entry.reset_reason,
            "transcript.miss": entry.miss,
            "transcript.experiment": entry.experiment,
            "transcript.simulated": entry.simulated,
        }
        labels = {name: value for name, value in found.items() if value is not None}
        if entry.cost_usd:
            self._cost.add(entry.cost_usd, labels)
        if entry.is_for_a_cache or entry.kind == Kind.SKIPPED:
            return

        output = entry.output_tokens + entry.thought_tokens
        self._duration.record(entry.latency_ms / 1000, labels)
        if entry.input_tokens:
            self._input.record(entry.input_tokens, labels)
            self._output.record(output, labels)
            self._cached.add(entry.cached_tokens, labels)

        # The pane is on spans alone: as a label it would make a time series of each.
        details: dict[str, str | float] = {
            "transcript.pane": entry.pane,
            "gen_ai.usage.input_tokens": entry.input_tokens,
            "gen_ai.usage.output_tokens": output,
            "gen_ai.usage.cache_read.input_tokens": entry.cached_tokens,
            "gen_ai.usage.cache_write.input_tokens": entry.written_tokens,
        }
        if entry.cost_usd is not None:
            details["transcript.cost_usd"] = entry.cost_usd
        now = time.time_ns()
        span = self._tracer.start_span(
            f"chat {entry.model}",
            kind=self._trace.SpanKind.CLIENT,
            attributes={**labels, **details},
            start_time=now - round(entry.latency_ms * 1e6),
        )
        if entry.outcome != OK:
            span.set_status(self._trace.StatusCode.ERROR)
        span.end(now)
