"""Spans for whatever OpenTelemetry set-up the application has. They hold counts, never text or ids."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace

_tracer = trace.get_tracer("vsmemory")


@contextmanager
def span(name: str) -> Iterator[trace.Span]:
    # Other libraries' errors may quote text, so only the type is recorded.
    with _tracer.start_as_current_span(
        f"vsmemory.{name}", record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
