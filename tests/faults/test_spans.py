"""A tracer provider is set once for a whole process, so this runs in another."""

import json

from tests.faults.processes import run


def test_recall_and_save_have_spans_that_show_a_fallback_and_hold_no_text_or_ids(make_memory, relay, environment):
    script = """
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export

        provider = TracerProvider()
        exporter = export.ConsoleSpanExporter(formatter=lambda span: span.to_json(indent=None) + "\\n")
        provider.add_span_processor(export.SimpleSpanProcessor(exporter))
        trace.set_tracer_provider(provider)
        healthy, cut_off = VectorStoreRetrieverMemory(), VectorStoreRetrieverMemory(sys.argv[1])
        healthy.warm_up()
        for memory in (healthy, cut_off):
            turn(memory, "I'm allergic to peanuts", "private-chat", "private-user")
    """
    relay.refuse()
    output = run(script, relay.url, env=environment)
    spans = [(span["name"], span["attributes"]["vsmemory.degraded"]) for span in map(json.loads, output.splitlines())]
    assert spans == [(f"vsmemory.{name}", degraded) for degraded in (False, True) for name in ("recall", "save")]
    assert "peanuts" not in output and "private" not in output
