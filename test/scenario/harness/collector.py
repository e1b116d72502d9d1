"""A mock OpenTelemetry collector, which reads what it gets by the official schema."""

from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from .receiver import Receiver, Reply
from .waiting import wait_until


def attributes_of(message):
    pairs = message.attributes
    found = {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}
    assert len(found) == len(pairs), "a key is repeated"
    return found


@dataclass
class Span:
    raw: trace_pb2.Span

    def __post_init__(self):
        raw = self.raw
        self.name, self.attributes = raw.name, attributes_of(raw)
        self.kind = trace_pb2.Span.SpanKind.Name(raw.kind).removeprefix("SPAN_KIND_")
        self.trace, self.id = raw.trace_id.hex(), raw.span_id.hex()
        self.parent = raw.parent_span_id.hex()
        self.verdict, self.seq = self["cordon.verdict"], self["cordon.seq"]
        self.error = self["error.type"]
        assert (len(self.trace), len(self.id)) == (32, 16)
        assert 0 < raw.start_time_unix_nano <= raw.end_time_unix_nano
        assert (raw.status.code == trace_pb2.Status.STATUS_CODE_ERROR) == (self.error is not None)

    def __getitem__(self, key):
        return self.attributes.get(key)


class Collector(Receiver):
    """`taken` has the requests that `accept` has answered."""

    def __init__(self):
        super().__init__()
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url, "OTEL_BSP_SCHEDULE_DELAY": "5"}
        self.taken = []
        self.reply = self.accept

    def accept(self, message):
        self.taken.append(message)
        return Reply(headers={"Content-Type": "application/x-protobuf"})

    def batches(self):
        requests = [ExportTraceServiceRequest.FromString(each.body) for each in self.taken]
        return [batch for request in requests for batch in request.resource_spans]

    def spans(self):
        scopes = [scope for batch in self.batches() for scope in batch.scope_spans]
        return [Span(span) for scope in scopes for span in scope.spans]

    def exactly(self, count):
        wait_until(lambda: len(self.spans()) >= count)
        spans = self.spans()
        assert len(spans) == count, spans
        return spans
