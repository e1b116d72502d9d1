"""The server's log: its two formats, its levels, and what it never holds."""

import datetime
import json
import os
import re
import threading

import pytest
from harness import cordon, wait_until

DROPPED = "cordon_dropped_log_lines_total"


def lines_of(proxy):
    proxy.stop()
    return [json.loads(line) for line in proxy.log.splitlines()]


@pytest.mark.flags("--log-format", "json", "--log-level", "debug")
@pytest.mark.one_node
@pytest.mark.one_node
def test_each_request_is_one_line_with_nothing_of_the_clients(proxy, team):
    run = team(runId="logged", edges=[["planner", "coder"], ["coder", "planner"]])
    run.send("planner", "coder", b"private", path="/private?private=1").expect(200)
    run.send("planner", "tester", b"private").expect(403)
    proxy.call("PRIVATE", "/private", "private").expect(404)

    lines = lines_of(proxy)
    assert "private" not in proxy.log.lower()
    for line in lines:
        age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(line["time"])
        assert datetime.timedelta(0) <= age < datetime.timedelta(minutes=5)
    assert [line["run"] for line in lines if line["message"] == "made a run"] == ["logged"]

    requests = [line for line in lines if line["level"] == "debug"]
    assert all(line["durationMs"] > 0 for line in requests)
    fields = "method", "route", "run", "status", "code"
    assert [tuple(map(line.get, fields)) for line in requests] == [
        ("POST", "/v1/runs", None, 201, None),
        ("POST", "/v1/runs/?/agents/?*", "logged", 200, None),
        ("POST", "/v1/runs/?/agents/?*", "logged", 403, "edge_absent"),
        ("other", None, None, 404, "not_found"),
    ]


def test_by_default_it_is_text_without_requests(proxy, run):
    proxy.stop()
    assert re.search(rf"^[\d\-T:.]+Z info: made a run run={run.id}$", proxy.log, re.M)
    assert "debug" not in proxy.log


@pytest.mark.flags("--log-format=json", "--log-level=warning")
def test_a_level_hides_those_below_it(proxy, team):
    run = team(watchdog={"seconds": 1})
    wait_until(lambda: run.state()["outages"])
    (line,) = lines_of(proxy)
    assert (line["level"], line["run"], line["posture"]) == ("warning", run.id, "fail_closed")


def test_a_failed_start_is_valid_json_whatever_it_quotes(tmp_path):
    name = os.fsdecode(b'a"b\\c\n\xff\xc3\xa9')
    done = cordon("serve", "--log-format", "json", "--ca-file", name, status=1, cwd=tmp_path)
    line = json.loads(done.stderr)
    assert line["level"] == "error"
    assert 'a"b\\c??\u00e9' in line["message"]


def test_an_unknown_level_lists_the_known():
    done = cordon("serve", "--log-level", "loud", status=2)
    assert "one of debug, info, warning, error" in done.stderr


def test_a_log_that_no_one_reads_stops_nothing(start_proxy, monkeypatch):
    reading = threading.Event()

    def reads_late(_, stream):
        reading.wait()
        return stream.read()

    monkeypatch.setattr("harness.proxy.Proxy.read_log", reads_late)
    proxy = start_proxy("--log-level", "debug")
    try:
        run = proxy.create_run(runId="r" * 128)
        wait_until(lambda: [run.state() for _ in range(200)] and proxy.metric(DROPPED) > 0)
        run.isolate("coder")
    finally:
        reading.set()
