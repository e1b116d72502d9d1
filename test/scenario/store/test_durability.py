"""What an operator may do to PostgreSQL under running nodes loses nothing that was acknowledged."""

import contextlib
import re
import subprocess

import pytest
from harness import PATIENCE, cordon, in_background, wait_until
from harness.cluster import Cluster, frozen_processes, is_listening
from harness.network import ENV
from harness.postgres import Postgres, query
from harness.programs import ROOT, free_port

pytestmark = pytest.mark.plain

AWAITING_STANDBY = """SELECT pid FROM pg_stat_activity
    WHERE wait_event = 'SyncRep' AND query LIKE '%commit_changes%'"""


@pytest.fixture(scope="module")
def postgres():
    """Its log is written only when a commit asks for that."""
    with contextlib.closing(Postgres(fsync="off", wal_writer_delay="10s")) as server:
        server.set_clock_ahead = server.with_own_clock()
        yield server.start()


@pytest.fixture
def cluster(postgres, tmp_path):
    with Cluster(postgres.create_database(), tmp_path) as cluster:
        yield cluster
        cluster.nodes[0].verify_all()


def is_cut_off(run):
    """Waits until a node serves the run."""
    return wait_until(lambda: {run.send("coder", "planner").status} - {503}) == {403}


def test_a_cut_survives_a_crash_after_synchronous_commit_is_turned_off(postgres, cluster):
    run = cluster.add_node().create_run()
    cluster.sql("""CREATE TABLE seen (setting text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN new; END $$;
        CREATE TRIGGER note BEFORE UPDATE ON runs FOR EACH ROW EXECUTE FUNCTION note()""")
    postgres.reload(synchronous_commit="off")
    run.isolate("coder")
    postgres.stop("immediate")
    postgres.start().reload(synchronous_commit="on")
    assert cluster.sql("SELECT DISTINCT setting FROM seen") == [("on",)]
    assert cluster.sql("SELECT entries FROM runs") == [(2,)]
    assert is_cut_off(run)


@pytest.fixture
def replicated(tmp_path):
    """A run on a node whose URL names a primary and its synchronous standby."""
    with contextlib.ExitStack() as stack:
        primary = stack.enter_context(contextlib.closing(Postgres(fsync="off"))).start()
        standby = stack.enter_context(contextlib.closing(Postgres(primary))).start()
        primary.reload(synchronous_standby_names="*")
        hosts = f"127.0.0.1:{primary.port},127.0.0.1:{standby.port}"
        cluster = stack.enter_context(Cluster(f"postgresql://cordon@{hosts}/postgres", tmp_path))
        yield primary, standby, cluster.add_node().create_run()
        cluster.nodes[0].verify_all()


def test_a_cancelled_wait_is_no_acknowledgement_and_a_failover_keeps_every_one(replicated):
    primary, standby, run = replicated
    url = primary.url("postgres")
    run.state()
    primary.reload(synchronous_commit="local", client_min_messages="error")
    [(sender,)] = query(url, "SELECT pid FROM pg_stat_replication")
    with frozen_processes([sender]):
        cutting = in_background(run.decide, isolate=["tester"])
        [(waiting,)] = wait_until(lambda: query(url, AWAITING_STANDBY))
        query(url, f"SELECT pg_cancel_backend({waiting})")
        cutting.result(PATIENCE).expect(503, "journal_unavailable")

    wait_until(lambda: run.get().status == 200)
    run.isolate("coder")
    acknowledged = run.entries()
    primary.stop("immediate")
    standby.run("pg_ctl", "promote")
    wait_until(lambda: run.post("assessment", agent="coder", score=1).status == 201)
    assert is_cut_off(run)
    assert run.entries()[: len(acknowledged)] == acknowledged


def test_nodes_leave_a_primary_that_stays_up_read_only(replicated):
    primary, standby, run = replicated
    run.isolate("coder")
    primary.reload(default_transaction_read_only="on")
    standby.run("pg_ctl", "promote")
    wait_until(lambda: run.send("planner", "tester", "moved").status == 202)
    assert is_cut_off(run)
    # The readers have moved too, or they would not find this message.
    assert wait_until(lambda: run.inbox("tester").json.get("messages"))[-1]["body"] == "moved"


def test_nodes_start_afresh_on_a_dump_that_is_restored_under_them(postgres, cluster):
    first = cluster.add_node()
    run = first.create_run()
    run.isolate("coder")
    dump = postgres.folder / f"{run.id}.sql"
    postgres.run("pg_dump", "--clean", "--file", dump, cluster.url)
    run.restore("coder")
    forgotten = first.create_run()
    forgotten.state()
    nodes = [first, cluster.add_node(), cluster.add_node()]
    cluster.await_renewals(2)
    before = set(cluster.sql("SELECT id FROM nodes"))

    postgres.run("psql", "-1qv", "ON_ERROR_STOP=1", "--file", dump, cluster.url)
    nodes.append(cluster.add_node())
    wait_until(lambda: len(set(cluster.sql("SELECT id FROM nodes")) - before) == 4)
    cluster.await_renewals(2)
    for run.proxy in nodes:
        assert is_cut_off(run)
        run.send("planner", "tester").expect(202)
    forgotten.get().expect(401)


def test_steps_of_the_databases_clock_neither_end_a_lease_nor_prolong_it(postgres, cluster):
    owner, other = cluster.add_node(), cluster.add_node()
    run = owner.create_run()
    run.isolate("coder")
    before = cluster.sql("SELECT id FROM nodes ORDER BY id")
    [(then,)] = cluster.sql("SELECT now()")
    postgres.set_clock_ahead(3600)
    assert (cluster.sql("SELECT now()")[0][0] - then).total_seconds() >= 3600
    cluster.await_renewals(2)
    assert cluster.sql("SELECT id FROM nodes ORDER BY id") == before

    postgres.set_clock_ahead(0)
    owner.kill()
    run.proxy = other
    assert is_cut_off(run)


def test_a_node_gives_up_its_runs_when_the_database_is_upgraded_under_it(cluster):
    node = cluster.add_node()
    cluster.sql("UPDATE version SET applied = applied + 1")
    wait_until(lambda: node.call("GET", "/readyz").status == 503)
    node.stop()
    assert "upgrade or restart" in node.log
    cluster.sql("UPDATE version SET applied = applied - 1")


@contextlib.contextmanager
def pgbouncer(postgres, **settings):
    """Gives the URL of an empty database behind it."""
    port, config = free_port(), postgres.folder / "pgbouncer.ini"
    settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
    config.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=cordon\n"
        "[pgbouncer]\nauth_type = any\n" + "".join(f"{k} = {v}\n" for k, v in settings.items())
    )
    config.chmod(0o644)
    with subprocess.Popen(["pgbouncer", "-q", config], env=ENV, user=postgres.user) as process:
        try:
            wait_until(lambda: is_listening(("127.0.0.1", port)))
            yield postgres.create_database().replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()


def refusal_of(url, folder):
    return cordon("serve", "--listen", "127.0.0.1:0", "--store", url, status=1, cwd=folder).stderr


def test_nodes_work_behind_pgbouncer_and_one_too_many_says_why_not(postgres, tmp_path):
    manual = (ROOT / "docs/cluster.md").read_text()
    size = 2 * int(re.search(r"Each holds (\d+) connections", manual)[1]) + 1
    with pgbouncer(postgres, default_pool_size=size) as url, Cluster(url, tmp_path) as cluster:
        run = cluster.add_node().create_run()
        run.isolate("coder")
        run.proxy = cluster.add_node()
        assert "pool_size" in refusal_of(url, tmp_path)
        assert is_cut_off(run)


@pytest.mark.parametrize(
    ("mode", "why"), [("transaction", "pool_mode = session"), ("statement", "statement pooling")]
)
def test_a_pooler_that_shares_sessions_is_refused(postgres, tmp_path, mode, why):
    with pgbouncer(postgres, pool_mode=mode) as url:
        assert why in refusal_of(url, tmp_path)
