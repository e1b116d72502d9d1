"""The store's log outlasts crashes, failed commits, backups, moves, takeovers and new keys."""

import contextlib
import itertools
import shutil

import psycopg
import pytest
from harness import cordon, in_background, wait_until
from harness.cluster import Cluster
from harness.faults import FaultyProxy
from harness.postgres import contents
from harness.store_log import Log, proved

PENDING = "SELECT count(*) FROM facts WHERE kind = 'log-pending'"


def make_and_delete(proxy, run_id):
    run = proxy.create_run(runId=run_id)
    run.seal().expect(200)
    proxy.call("DELETE", run.path, proxy.admin).expect(204)


def assert_log_tells_of_the_store(proxy):
    log, stored = Log(proxy), {run["runId"]: run for run in proxy.list_runs("?limit=1000")["runs"]}
    for run_id in stored.keys() | {leaf.run for leaf in log.leaves}:
        state = "deleted" if run_id not in stored else "made"
        state = "sealed" if run_id in stored and stored[run_id]["sealed"] else state
        assert log.acts(run_id)[-1:] == [state], run_id
    assert "found" not in {leaf.event for leaf in log.leaves}
    return log


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "kind", ["kill", "io_error", pytest.param("power_cut", marks=pytest.mark.slow)]
)
def test_no_act_lacks_its_leaf_wherever_a_fault_strikes(start_proxy, kind):
    proxy = start_proxy(kind=FaultyProxy)
    log = Log(proxy)
    for step in itertools.count(1, 13):
        acknowledged = 0
        with proxy.fault(kind, step), contextlib.suppress(OSError, AssertionError):
            run = proxy.create_run(runId=f"run-{step}", alias=f"team-{step}")
            acknowledged += 1
            run.roll_over()
            acknowledged += 1
            proxy.call("DELETE", run.path, proxy.admin).expect(204)
            acknowledged += 1
            Log(proxy)
        struck = proxy.struck
        if kind != "io_error":
            proxy.crash()
        wait_until(lambda: proxy.call("GET", "/v1/log", proxy.admin).status == 200)
        older, log = log, assert_log_tells_of_the_store(proxy)
        assert log.extends(older) and len(log.acts(f"run-{step}")) >= acknowledged
        if not struck:
            break
    assert step > 40


@pytest.mark.sqlite
def test_leaves_wait_in_order_while_the_log_cannot_be_written(proxy, tmp_path):
    """More wait than one commit takes, and their runs are purged meanwhile."""
    kept = proxy.create_run()
    Log(proxy)
    proxy.sql("""CREATE TRIGGER refuse BEFORE UPDATE ON facts WHEN old.kind = 'log-head'
                 BEGIN SELECT RAISE(ABORT, 'refused'); END""")
    for _ in range(25):
        make_and_delete(proxy, "again")
    proxy.call("GET", "/v1/log.txt", proxy.admin).expect(503)
    env, out = proxy.env | {"CORDON_TOKEN": proxy.admin}, tmp_path / "out"
    done = cordon("seal", "--run", kept.id, "--out", out, "--yes", "--data", proxy.data, env=env)
    assert "Left out checkpoint.tlog-proof" in done.stderr
    assert (out / "record.json").exists() and not (out / "checkpoint.tlog-proof").exists()
    wait_until(lambda: proxy.sql("SELECT count(*) FROM runs") == [(1,)])
    proxy.kill()
    assert proxy.sql(PENDING) == [(76,)]
    proxy.sql("DROP TRIGGER refuse")
    proxy.start()
    log = assert_log_tells_of_the_store(proxy)
    assert log.acts("again") == ["made", "sealed", "deleted"] * 25
    assert proxy.sql(PENDING) == [(0,)]


@pytest.mark.sqlite
def test_a_backup_goes_on_with_the_same_log_under_a_new_key(proxy, tmp_path):
    run = proxy.create_run()
    make_and_delete(proxy, "gone")
    before = Log(proxy)
    proxy.offline("backup", "--out", tmp_path / "copy")
    proxy.stop()
    shutil.rmtree(proxy.data)
    (tmp_path / "copy").rename(proxy.data)
    proxy.start()
    proxy.offline("key", "--rotate")
    assert proved(proxy.create_run(runId="gone")) == ("made", "gone", 2, 1)
    assert proved(run) == ("made", run.id, 1, 1)
    after = Log(proxy)
    assert after.extends(before) and after.vkey != before.vkey


@pytest.mark.sqlite
def test_a_running_server_begins_no_second_log(start_proxy):
    proxy = start_proxy()
    Log(proxy)
    proxy.sql("UPDATE facts SET kind = 'aside' WHERE kind = 'log-head'")
    proxy.call("GET", "/v1/log", proxy.admin).expect(503, naming="log has gone")
    proxy.sql("UPDATE facts SET kind = 'log-head' WHERE kind = 'aside'")
    assert Log(proxy).leaves == []


def move(proxy, store, **options):
    return cordon("move", "--data", proxy.data, "--store", store, **options)


def test_a_move_keeps_the_log_and_its_origin(store, start_proxy):
    node, proxy = start_proxy("--store", store), start_proxy()
    assert Log(node).leaves == []
    make_and_delete(proxy, "gone")
    run = proxy.create_run()
    before = Log(proxy)
    proxy.stop()
    move(proxy, store)
    run.proxy = node
    assert Log(node).lines == before.lines and Log(node).extends(before)
    assert proved(run) == ("made", run.id, 1, 1)
    assert proved(node.create_run(runId="gone")).use == 2

    run.seal().expect(200)
    node.call("DELETE", run.path, node.admin).expect(204)
    assert "a second move would fork it" in move(proxy, store, status=1).stderr


@pytest.mark.slow
def test_a_move_into_another_log_adds_its_leaves_or_is_refused(store, start_proxy):
    node, proxy = start_proxy("--store", store), start_proxy()
    for _ in range(90):  # More leaves than one step of a move copies.
        make_and_delete(proxy, "shared")
    run, clash = proxy.create_run(runId="shared"), "clash"
    make_and_delete(proxy, clash)
    make_and_delete(node, "shared")
    live, moved = node.create_run(runId=clash), Log(proxy)
    proxy.stop()
    node.stop()
    before = contents(store)
    assert "one log cannot hold both" in move(proxy, store, status=1).stderr
    assert contents(store) == before

    node.start()
    live.seal().expect(200)
    node.call("DELETE", live.path, node.admin).expect(204)
    own = Log(node)
    assert f"keeps its own log, {own.origin}" in move(proxy, store).stderr
    log, run.proxy = Log(node), node
    assert log.extends(own)
    assert log.leaves[len(own.leaves) :] == [
        each._replace(use=each.use + 1) for each in moved.leaves
    ]
    assert proved(run) == ("made", "shared", 92, 1)


def test_a_locked_log_holds_up_no_connection_that_commits(store, tmp_path):
    """A move locks the head in the same way, until its transaction ends."""
    with Cluster(store, tmp_path) as cluster, psycopg.connect(cluster.url) as locker:
        node = cluster.add_node()
        Log(node)
        locker.execute("SELECT FROM cordon.facts WHERE kind = 'log-head' FOR UPDATE")
        run = node.create_run()
        asking = in_background(node.call, "GET", "/v1/log", node.admin)
        run.isolate("coder")
        wait_until(lambda: cluster.waiting_for_locks() or asking.done())
        assert not cluster.waiting_for_locks()
        asking.result().expect(503, naming="log is locked")
        locker.rollback()
        assert Log(node).acts(run.id) == ["made"]


def test_two_nodes_keep_one_log_and_one_takes_over_what_the_other_left(store, tmp_path):
    with Cluster(store, tmp_path) as cluster:
        first, second = cluster.add_node(), cluster.add_node()

        def work(node, name):
            logs = []
            for _ in range(6):
                make_and_delete(node, name)
                logs.append(Log(node))
            return logs

        both = [in_background(work, first, "one"), in_background(work, second, "two")]
        seen = [log for each in both for log in each.result()]
        run = first.create_run()
        run.assess("coder", 1)
        Log(first)
        cluster.sql("""CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE ''refused''; END';
            CREATE TRIGGER refuse BEFORE UPDATE ON facts FOR EACH ROW
            WHEN (new.kind = 'log-head') EXECUTE FUNCTION refuse()""")
        make_and_delete(first, "last")
        first.kill()
        assert cluster.sql(PENDING) == [(3,)]
        cluster.sql("DROP TRIGGER refuse ON facts")
        cluster.sql(f"DELETE FROM nodes WHERE url LIKE '%:{first.address[1]}'")  # Its lease ends.
        wait_until(lambda: cluster.sql(PENDING) == [(0,)])

        run.proxy = second
        wait_until(lambda: run.seal().status == 200)
        log = assert_log_tells_of_the_store(second)
        assert all(log.extends(older) for older in seen)
        assert log.acts("one") == log.acts("two") == log.acts("last") * 6
        assert proved(run) == ("sealed", run.id, 1, 2)
