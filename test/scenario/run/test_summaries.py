"""Each run's summary, and the list of runs in the order of attention."""

import json

import pytest
from harness.flow import FlowTeam, held_team
from harness.intents import START
from harness.receiver import Reply
from harness.waiting import wait_until

HOUR = 3600
COUNTS = ["outages", "holds", "isolated", "suspended", "breaches", "refusals", "exposed"]
ONE_WAY = [["coder", "planner"], ["planner", "coder"], ["planner", "tester"]]


def ranked(proxy, query=""):
    return proxy.list_runs(f"?order=attention{query}")


def ids(page):
    return [run["runId"] for run in page["runs"]]


def stored(proxy, run):
    [item] = [item for item in proxy.list_runs()["runs"] if item["runId"] == run.id]
    return item["summary"]


def counts(summary):
    return {name: summary[name] for name in COUNTS if summary[name]}


def refuse(run):
    run.send("coder", "tester").expect(403, "edge_absent")


def test_runs_in_trouble_come_first_after_a_crash_and_none_is_loaded(proxy, files, team, coder):
    coder.reply = Reply(status=500)
    failing = proxy.create_run(runId="outage", inspector={"url": coder.url})
    failing.send("coder", "planner").expect(503, "defence_unavailable")
    held_team(proxy, files, "hold")
    proxy.create_run(runId="isolation").isolate("coder")
    advisory = team(runId="breach", edges=[["tester", "coder"]], enforcement="advisory")
    advisory.send("coder", "planner").expect(200)
    refused = proxy.create_run(runId="refusal", edges=ONE_WAY)
    FlowTeam(proxy, files, {"runId": "exposure"}).expose()
    proxy.create_run(runId="pipeline", edges=ONE_WAY)  # Its tester never had an outgoing edge.
    proxy.create_run(runId="newer")
    ended = held_team(proxy, files, "sealed").run
    ended.isolate("reader")
    ended.seal().expect(200)
    refuse(refused)
    proxy.crash()

    page = ranked(proxy)
    assert [(run["runId"], run["summary"]["attention"]) for run in page["runs"]] == [
        ("outage", ["outages"]),
        ("hold", ["holds", "refusals", "exposed"]),
        ("isolation", ["isolated"]),
        ("breach", ["breaches"]),
        ("refusal", ["refusals"]),
        ("exposure", ["exposed"]),
        ("newer", []),
        ("pipeline", []),
        ("sealed", []),
    ]
    assert counts(page["runs"][-1]["summary"]) == {"isolated": 1, "refusals": 1, "exposed": 1}
    groups = {"attention": 6, "unknown": 0, "quiet": 2, "sealed": 1, "all": 9, "suspended": 0}
    assert page["counts"] == dict.fromkeys(COUNTS, 1) | {"refusals": 2, "exposed": 2} | groups
    assert proxy.metric("cordon_runs_in_memory") == 0
    for item in page["runs"]:
        state = proxy.call("GET", f"/v1/runs/{item['runId']}", proxy.admin).json
        assert state["summary"] == item["summary"]
    assert json.loads(proxy.offline("runs", "--json").stdout)["runs"] == proxy.list_runs()["runs"]


@pytest.mark.fronted
def test_trouble_that_ends_leaves_the_summary_and_a_rollover_passes_it_on(proxy, files):
    team = held_team(proxy, files, "first")
    old = team.run
    old.isolate("reader")
    team.roll_over()
    run = team.run
    assert counts(run.state()["summary"]) == {"holds": 1, "isolated": 1, "exposed": 1}
    assert stored(proxy, run) == run.state()["summary"]
    # The refusal is in no other run's journal, so the rollover must not bury it.
    left = stored(proxy, old)
    assert (counts(left), left["attention"]) == ({"refusals": 1}, ["refusals"])
    assert left["rolledOver"] and ids(ranked(proxy)) == [run.id, old.id]

    team.resolve(team.holds()[0], False)
    assert stored(proxy, run)["attention"] == ["isolated", "exposed"]
    run.restore("reader")
    assert stored(proxy, run)["attention"] == ["exposed"]
    run.restart("actor")
    assert stored(proxy, run)["attention"] == []


@pytest.mark.faulty
@pytest.mark.sqlite
def test_holds_lapse_and_refusals_age_in_a_run_that_is_not_in_memory(proxy, files):
    proxy.set_time(START)
    team = held_team(proxy, files, "held", intent={"hold_seconds": 60})
    proxy.set_time(START + 30)
    assert not team.sends("mallory@evil.example")
    proxy.restart()
    for seconds, holds, attention in [
        (59, 2, ["holds", "refusals", "exposed"]),
        (60, 1, ["holds", "refusals", "exposed"]),
        (90, 0, ["refusals", "exposed"]),
        (HOUR, 0, ["exposed"]),
    ]:
        proxy.set_time(START + seconds)
        summary = stored(proxy, team.run)
        assert (summary["holds"], summary["attention"], summary["refusals"]) == (
            holds,
            attention,
            1,
        )
    assert proxy.metric("cordon_runs_in_memory") == 0
    assert team.run.state()["summary"] == summary


@pytest.mark.faulty
@pytest.mark.sqlite
def test_more_holds_than_a_summary_has_times_for_are_never_overcounted(proxy, files):
    proxy.set_time(START)
    team = held_team(proxy, files, "held", intent={"hold_seconds": 60}).expose("reader")
    proxy.set_time(START + 30)
    for i in range(104):
        assert not team.sends(f"eve{i}@evil.example", ["actor", "reader"][i % 2])
    proxy.restart()
    assert stored(proxy, team.run)["holds"] == 105
    proxy.set_time(START + 60)
    assert stored(proxy, team.run)["holds"] == 100
    assert team.run.state()["summary"]["holds"] == stored(proxy, team.run)["holds"] == 104
    proxy.set_time(START + 90)
    assert stored(proxy, team.run)["holds"] == 0


@pytest.mark.faulty
@pytest.mark.sqlite
def test_a_flood_of_refusals_is_counted_with_few_writes(proxy):
    proxy.set_time(START)
    run = proxy.create_run(edges=ONE_WAY)
    proxy.sql("CREATE TABLE rewrites (value)")
    proxy.sql(
        "CREATE TRIGGER watch AFTER UPDATE ON facts WHEN new.kind = 'summary'"
        " BEGIN INSERT INTO rewrites VALUES (new.value); END"
    )
    for _ in range(80):
        refuse(run)
    wait_until(lambda: stored(proxy, run)["refusals"] == 80)
    assert len(proxy.sql("SELECT * FROM rewrites")) < 20
    refuse(run)
    proxy.restart()
    assert stored(proxy, run)["refusals"] == 81


def test_a_run_with_no_summary_never_looks_healthy_and_gets_one(proxy):
    troubled, sealed = proxy.create_run(runId="troubled"), proxy.create_run(runId="sealed")
    troubled.isolate("coder")
    sealed.seal().expect(200)
    proxy.sql("DELETE FROM facts WHERE kind = 'summary'")
    proxy.create_run(runId="quiet")
    page = ranked(proxy)
    assert ids(page) == ["troubled", "quiet", "sealed"]
    assert [run["summary"] is None for run in page["runs"]] == [True, False, True]
    assert (page["counts"]["unknown"], page["counts"]["quiet"]) == (1, 1)

    proxy.restart()
    assert wait_until(lambda: stored(proxy, troubled))["attention"] == ["isolated"]
    assert stored(proxy, sealed) is None
    assert sealed.state()["summary"] == stored(proxy, sealed)


@pytest.mark.sqlite
def test_pages_groups_and_searches_leave_nothing_out(proxy):
    runs = [proxy.create_run(runId=f"run{i:02}", alias=f"Team{i % 2}-{i}") for i in range(12)]
    for run in runs[1:8:3]:
        run.isolate("coder")
    runs[11].seal().expect(200)
    order = [f"run{i:02}" for i in (7, 4, 1, 10, 9, 8, 6, 5, 3, 2, 0, 11)]
    seen, after = [], ""
    while after is not None:
        page = ranked(proxy, f"&limit=2&after={after}")
        assert (page["skipped"], page["counts"]["all"]) == (len(seen), 12)
        seen, after = seen + ids(page), page["next"]
    assert seen == order

    assert ids(ranked(proxy, "&only=isolated")) == order[:3]
    assert ids(ranked(proxy, "&search=RUN1")) == ["run10", "run11"]
    page = ranked(proxy, "&search=team1-&only=quiet")
    assert (ids(page), page["counts"]["all"]) == (["run09", "run05", "run03"], 6)
    for query, naming in [
        ("order=newest", "oldest or attention"),
        ("search=run", "need order=attention"),
        ("order=attention&only=red", "one of outages, holds"),
        ("order=attention&after=run01", '"next"'),
        ("order=attention&after=1.x", '"next"'),
        ("order=attention&limit=0", "1 or more"),
    ]:
        proxy.call("GET", f"/v1/runs?{query}", proxy.admin).expect(400, naming=naming)
