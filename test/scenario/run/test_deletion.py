"""DELETE R: a sealed run goes at once, and its rows soon after."""

import contextlib

import pytest
from harness import wait_until
from harness.run import heavy_run

pytestmark = pytest.mark.fronted

TABLES = {"runs": "key", "names": "run", "entries": "run", "facts": "run"}


def delete(run, name=None):
    return run.proxy.call("DELETE", f"/v1/runs/{name or run.id}", run.proxy.admin)


def key_of(run):
    [(key,)] = run.proxy.sql("SELECT key FROM runs WHERE run_id = ? AND NOT deleted", run.id)
    return key


def rows(proxy, key):
    counts = (f"(SELECT count(*) FROM {name} WHERE {by} = {key})" for name, by in TABLES.items())
    return proxy.sql("SELECT " + " + ".join(counts))[0][0]


def test_only_the_admin_deletes_and_only_a_sealed_run(proxy, run):
    delete(run).expect(409, "run_not_sealed", naming="seal it")
    proxy.restart()
    delete(run).expect(409, "run_not_sealed")
    run.send("planner", "coder").expect(200)
    run.seal()
    for token in run.defence, run.auditor, run.tokens["coder"]:
        run.call("DELETE", "", token).expect(403, naming="admin")
    for token in None, "unknown":
        run.call("DELETE", "", token).expect(401)
    delete(run, "other").expect(404)
    assert len(run.export().record["entries"]) == 2

    assert delete(run).expect(204).body == b""
    delete(run).expect(404)
    assert proxy.list_runs()["runs"] == []
    assert run.id in proxy.offline("export", run.id, "--out", proxy.data / "out", status=1).stderr


@pytest.mark.parametrize("loaded", [True, False])
def test_the_names_are_free_at_once_and_the_tokens_dead(proxy, team, coder, loaded):
    old = team(runId="job", alias="team")
    old.send("planner", "tester", "left behind").expect(202)
    old.seal()
    if not loaded:
        proxy.restart()
    delete(old, "team").expect(204)

    def assert_dead():
        for token in old.defence, old.auditor, old.tokens["planner"]:
            for path in "", "/record.json", "/inbox", "/agents/coder":
                old.call("GET", path, token).expect(401)
            proxy.call("GET", "/v1/token", token).expect(401)

    assert_dead()
    proxy.call("GET", "/v1/runs/team", proxy.admin).expect(404)
    new = team(runId="job", alias="team")
    assert_dead()
    assert proxy.call("GET", "/v1/runs/team", new.auditor).expect(200).json["entries"] == 1
    assert new.bodies("tester") == coder.bodies == []


def test_of_deletions_at_once_one_succeeds(proxy):
    for _ in range(10):  # In some rounds two of them would share a commit.
        run = proxy.create_run()
        run.seal()
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(proxy.connect()) for _ in range(16)]
            for client in clients:
                client.start("DELETE", run.path, proxy.admin)
            assert sorted(client.answer().status for client in clients) == [204] + [404] * 15


def test_a_tail_that_is_still_catching_up_ends(proxy):
    run = heavy_run(proxy, mebibytes=24)  # More than the sockets on the way can hold.
    run.seal()
    with run.tail() as tail:
        assert next(tail).id == "0"
        delete(run).expect(204)
        rest = list(tail)
    assert [event.id for event in rest] == [str(seq) for seq in range(1, len(rest) + 1)]
    assert len(rest) < 23


def test_the_rows_go_and_other_runs_keep_theirs(proxy, team):
    before, doomed, after = runs = [team() for _ in range(3)]
    for number, run in enumerate(runs):
        run.send("planner", "tester", f"letter {number}").expect(202)
        run.set_policy("coder", purposes=["review"])
        run.isolate("coder")
    before.seal()
    doomed.seal()
    key, kept = key_of(doomed), {key_of(run): rows(proxy, key_of(run)) for run in (before, after)}
    records = [run.export().record for run in (before, after)]

    delete(doomed).expect(204)
    wait_until(lambda: rows(proxy, key) == 0)
    assert {key: rows(proxy, key) for key in kept} == kept
    proxy.crash()
    assert [run.export().record for run in (before, after)] == records
    assert after.bodies("tester") == ["letter 2"]


def lengthen(proxy, key):
    """Gives a run rows enough for hundreds of steps of a purge."""
    numbers = "WITH RECURSIVE n (i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)"
    proxy.sql(f"INSERT INTO entries {numbers} SELECT {key}, i, '' FROM n")
    proxy.sql(f"INSERT INTO facts {numbers} SELECT {key}, 'note', '', i, '' FROM n")
    proxy.sql(f"UPDATE runs SET entries = 50001 WHERE key = {key}")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_purge_that_is_cut_short_goes_on_after_the_start(proxy, run, end):
    run.seal()
    key = key_of(run)
    lengthen(proxy, key)
    delete(run).expect(204)
    getattr(proxy, end)()
    assert rows(proxy, key) > 0

    proxy.start()
    run.get().expect(401)
    proxy.create_run(runId=run.id).isolate("coder")
    wait_until(lambda: rows(proxy, key) == 0)


def test_a_node_finishes_the_purge_of_one_that_died(store, start_proxy):
    first, second = (start_proxy("--store", store) for _ in range(2))
    run = first.create_run()
    run.seal()
    key = key_of(run)
    lengthen(first, key)
    delete(run).expect(204)
    first.kill()
    assert rows(second, key) > 0
    wait_until(lambda: rows(second, key) == 0)


@pytest.mark.parametrize("sealed", [False, True], ids=["open", "sealed"])
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE entries SET body = 'junk' WHERE seq = 1",
        "DELETE FROM facts WHERE kind = 'header'",
        "UPDATE runs SET entries = 1",
        "UPDATE runs SET entries = 1000000000000",
    ],
    ids=["entry", "header", "too short", "too long"],
)
def test_a_damaged_run_can_be_deleted(proxy, run, damage, sealed):
    run.send("planner", "coder").expect(200)
    if sealed:
        run.seal()
    key = key_of(run)
    proxy.stop()
    proxy.sql(damage)
    proxy.start()
    run.seal().expect(500, "journal_damaged")

    delete(run).expect(204)
    wait_until(lambda: rows(proxy, key) == 0)
    proxy.create_run(runId=run.id)
