"""The fixtures that the console's tests share."""

import json

import pytest
from console.driving import AGENTS, EDGES
from console.reports import HOSTILE
from harness import cordon


@pytest.fixture
def release(proxy):
    claims = {"channelsClosed": True, "restorationGated": True, "defendedThroughout": True}
    return proxy.create_run(runId="release", agents=AGENTS, edges=EDGES, claims=claims)


@pytest.fixture
def incident(team):
    run = team(claims={"channelsClosed": True, "defendedThroughout": True})
    run.send("coder", "planner").expect(200)
    run.send("planner", "tester").expect(202)
    run.messages("tester", after=run.messages("tester")[0]["id"])
    run.isolate("coder")
    run.send("coder", "planner")
    run.ask("coder", "shell")
    failure = {"failurePosture": "fail_open", "error": f"détecteur {HOSTILE}"}
    run.write("fallback", edges=[["coder", "planner"], ["planner", "tester"]], **failure)
    run.rotate("tester")
    return run


@pytest.fixture
def report(tmp_path):
    """Gives the path of the page that `cordon report` makes of a record."""

    def write(record):
        (tmp_path / "record.json").write_text(json.dumps(record))
        cordon("report", tmp_path / "record.json", "--out", tmp_path / "report.html")
        return tmp_path / "report.html"

    return write
