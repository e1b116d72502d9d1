"""The OTEL_* variables, and a collector that fails."""

import base64
import http.client
import json
import time
from email.utils import formatdate

import cordon
import pytest
from harness import HANG_UP, PATIENCE, Reply, wait_until
from harness import cordon as run_cordon
from harness.collector import attributes_of
from harness.programs import BUILD
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

TRACED = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01", "tracestate": "team=1"}


def test_the_usual_variables_and_the_flush_at_a_stop(collector, start_proxy):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url.replace("//", "//ann:hunter2@") + "otlp/\n",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-key = hunter3%20a=b , x-team=1,",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
        "OTEL_SERVICE_NAME": "gate",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=other,team=caf%C3%A9",
        "OTEL_BSP_SCHEDULE_DELAY": "3600000",
    }
    proxy = start_proxy("--log-level", "debug", env=env)
    proxy.secrets |= {"hunter2", "hunter3"}
    run = proxy.create_run()
    for _ in range(3):
        run.ask("coder", "read").expect(201)
    proxy.stop()

    [request] = collector.received
    assert (request.method, request.target) == ("POST", "/otlp/v1/traces")
    assert request.headers["Content-Type"] == "application/x-protobuf"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:hunter2").decode()
    assert (request.headers["x-key"], request.headers["x-team"]) == ("hunter3 a=b", "1")
    resource = attributes_of(collector.batches()[0].resource)
    assert (resource["service.name"], resource["team"]) == ("gate", "café")
    collector.exactly(3)


def test_the_endpoint_for_traces_is_taken_as_it_is(collector, start_proxy):
    env = collector.env | {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.url + "in"}
    start_proxy(env=env).create_run().ask("coder", "read")
    collector.exactly(1)
    assert collector.received[0].target == "/in"
    assert attributes_of(collector.batches()[0].resource)["service.name"] == "cordon"


@pytest.mark.parametrize(
    ("name", "value", "warns"),
    [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", False),
        ("OTEL_SDK_DISABLED", "True", False),
        ("OTEL_TRACES_EXPORTER", "none", False),
        ("OTEL_TRACES_EXPORTER", "zipkin", True),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", True),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "ann:hunter2@127.0.0.1", True),
        ("OTEL_EXPORTER_OTLP_HEADERS", "Bearer hunter2", True),
        ("OTEL_EXPORTER_OTLP_HEADERS", "a=hunter2%0D%0Ab: c", True),
    ],
)
def test_without_spans_all_is_as_before(collector, receiver, start_proxy, name, value, warns):
    proxy = start_proxy(env=collector.env | {name: value})
    proxy.secrets.add("hunter2")
    run = proxy.create_run(agents={"planner": {}, "coder": {"url": receiver.url}})
    run.send("planner", "coder", headers=TRACED).expect(200)
    run.send("coder", "planner", headers=TRACED).expect(202)
    assert not run.messages("planner")[0].keys() & TRACED.keys()
    assert {key: receiver.received[0].headers[key] for key in TRACED} == TRACED
    proxy.stop()
    assert collector.received == []
    assert (f"no OpenTelemetry spans are sent: {name} must" in proxy.log) == warns


def test_a_batch_is_tried_again_only_if_that_may_help(proxy, collector):
    failures = [Reply(status=400), Reply(status=503), HANG_UP]
    collector.reply = lambda message: failures.pop(0) if failures else collector.accept(message)
    run = proxy.create_run()
    run.ask("coder", "lost")
    wait_until(lambda: proxy.metric("cordon_spans_dropped_total") == 1)
    run.ask("coder", "kept")
    wait_until(lambda: proxy.metric("cordon_spans_sent_total") == 1)
    assert [span.name for span in collector.spans()] == ["execute_tool kept"]
    assert proxy.metric("cordon_span_export_failures_total") >= 2
    proxy.stop()
    assert proxy.log.count("collector failed") == 1 and "collector works again" in proxy.log


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_a_batch_waits_as_long_as_the_collector_asks(proxy, collector, form):
    """Without the header, the second try comes after about half a second."""
    due, tries = [], []

    def reply(message):
        tries.append(time.time())
        if due:
            return collector.accept(message)
        due.append(tries[0] + 1 if form == "seconds" else int(tries[0]) + 2)
        wait = "1" if form == "seconds" else formatdate(due[0], usegmt=True)
        return Reply(status=429, headers={"Retry-After": wait})

    collector.reply = reply
    proxy.create_run().ask("coder", "read")
    collector.exactly(1)
    assert tries[1] > due[0] - 0.1


def test_an_answer_that_never_ends_is_given_up(collector, start_proxy):
    def trickle(_message):
        collector.reply = collector.accept
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\n"
        while not collector.released.wait(0.02):
            yield b"x"

    collector.reply = trickle
    proxy = start_proxy(env=collector.env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "300"})
    proxy.create_run().ask("coder", "read")
    wait_until(lambda: proxy.metric("cordon_spans_sent_total") == 1)
    proxy.stop()
    assert collector.taken and "it gave no whole answer in time" in proxy.log


def test_spans_that_the_collector_rejects_count_as_dropped(proxy, collector):
    def partly(rejected):
        partial = {"rejected_spans": rejected, "error_message": "private " * 40}
        return ExportTraceServiceResponse(partial_success=partial).SerializeToString()

    answers = [partly(1), partly(300), partly(0), partly(-1), partly(1)[:-1], b"{}"]
    run = proxy.create_run()
    counts = "cordon_spans_sent_total", "cordon_spans_dropped_total"
    for done, answer in enumerate(answers, 1):
        collector.reply = Reply(answer)
        run.ask("coder", "read")
        wait_until(lambda done=done: sum(map(proxy.metric, counts)) == done)
    assert [proxy.metric(name) for name in counts] == [4, 2]
    proxy.stop()
    assert len(collector.received) == len(answers)
    assert proxy.log.count("collector rejected") == 1 and "private" not in proxy.log


def test_a_stalled_collector_does_not_keep_the_server_from_stopping(collector, start_proxy):
    proxy = start_proxy(env=collector.env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "3600000"})
    collector.hold(Reply())
    run = proxy.create_run()
    run.ask("coder", "read").expect(201)
    collector.wait_for(1)
    run.ask("coder", "read").expect(201)
    proxy.stop()
    assert "spans dropped since the start: 2" in proxy.log


@pytest.mark.slow
def test_one_agents_flood_leaves_room_for_the_others(collector, start_proxy):
    proxy = start_proxy(env=collector.env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "3600000"})
    collector.hold(Reply())
    run = proxy.create_run()
    headers = TRACED | {"tracestate": "a=" + "b" * 500}
    headers["Authorization"] = f"Bearer {run.tokens['coder']}"
    connection = http.client.HTTPConnection(*proxy.address, timeout=PATIENCE)
    for _ in range(3500):
        connection.request(
            "POST", run.path + "/tool-calls", json.dumps({"tool": "x" * 300}), headers
        )
        connection.getresponse().read()
    connection.close()
    assert proxy.metric("cordon_spans_dropped_total") > 0
    assert proxy.metric("cordon_spans_queued_bytes") <= 4 * 2**20
    run.ask("planner", "read").expect(201)
    collector.reply = collector.accept
    collector.release()
    wait_until(lambda: proxy.metric("cordon_spans_queued_bytes") == 0)
    assert collector.spans()[-1].name == "execute_tool read"


def test_the_demo_and_the_clients_server_send_nothing_unasked(collector, monkeypatch, tmp_path):
    for name, value in collector.env.items():
        monkeypatch.setenv(name, value)
    run_cordon("demo", "--out", tmp_path / "demo")
    for env in None, collector.env:
        assert collector.received == []
        with cordon.serve(binary=BUILD / "cordon", env=env) as server:
            run = server.create_run(["a", "b"], edges="complete")
            run.agents["a"].send("b", "hi", headers=TRACED)
            [message] = run.agents["b"].receive()
    _, receive = collector.exactly(2)
    assert message.context == TRACED | {"traceparent": f"00-{receive.trace}-{receive.id}-01"}
