import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.loopback import error
from tests.screens import log


def test_each_call_is_a_span_and_metrics_with_no_screen_text(server, start, monkeypatch):
    exporter, reader, tracing = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("opentelemetry.trace.get_tracer", tracing.get_tracer)
    monkeypatch.setattr("opentelemetry.metrics.get_meter", MeterProvider([reader]).get_meter)
    classifier = start("hybrid", experiment="arm-a")
    results = [classifier.pane("a").classify(log(step)) for step in (0, 1, 1)]
    server.script.append(error(400, "cannot read: compiling"))
    classifier.pane("a").classify(log(2))

    cold, warm, failed = spans = exporter.get_finished_spans()
    assert cold.name == "chat gemini-3.1-flash-lite" and cold.end_time > cold.start_time
    assert cold.attributes["transcript.reset_reason"] == "first_call"
    assert (
        dict(warm.attributes).items()
        >= {
            "gen_ai.provider.name": "gcp.gemini",
            "gen_ai.usage.cache_read.input_tokens": server.calls[1].cached,
            "gen_ai.usage.cache_write.input_tokens": 0,
            "transcript.cost_usd": results[1].cost_usd,
            "transcript.state": "warm",
            "transcript.experiment": "arm-a",
        }.items()
    )
    assert (failed.status.is_ok, failed.attributes["error.type"]) == (False, "rejected")

    data = reader.get_metrics_data()
    points = {m.name: m.data.data_points for m in data.resource_metrics[0].scope_metrics[0].metrics}
    for side in ("input_tokens", "output_tokens"):
        recorded = sum(point.sum for point in points[f"gen_ai.client.inference.operation.{side}"])
        assert recorded == sum(getattr(result.usage, side) for result in results[:2])
    assert sum(point.count for point in points["gen_ai.client.inference.duration"]) == 3
    assert sum(p.value for p in points["transcript.cost"]) == pytest.approx(
        classifier.stats()["cost_usd"]
    )
    assert "compiling" not in data.to_json() + "".join(span.to_json() for span in spans)
