"""A locked run, a hung statement or a run's own backlog stops no cut."""

import contextlib
import json

import psycopg
import pytest
from harness import PATIENCE, in_background, wait_until
from harness.cluster import Cluster, frozen_processes

LOCKS = {
    "its row": "SELECT FROM cordon.runs WHERE run_id = 'stuck' FOR UPDATE",
    "its next entry": "INSERT INTO cordon.entries SELECT key, entries, '' FROM cordon.runs"
    " WHERE run_id = 'stuck'",
}
BACKENDS = """SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'cordon' ORDER BY backend_start"""


@pytest.fixture
def cluster(store, tmp_path):
    with Cluster(store, tmp_path) as cluster:
        node = cluster.add_node()
        cluster.stuck, cluster.other = node.create_run(runId="stuck"), node.create_run()
        cluster.stuck.state(), cluster.other.state()
        yield cluster
        node.stop()
        node.verify_all()


@pytest.mark.parametrize("lock", LOCKS)
def test_a_locked_run_fails_alone(cluster, lock):
    stuck, other = cluster.stuck, cluster.other
    with psycopg.connect(cluster.url) as locker:
        locker.execute(LOCKS[lock])
        cutting = in_background(stuck.decide, isolate=["coder"])
        wait_until(cluster.waiting_for_locks)
        other.isolate("coder")
        wait_until(cluster.waiting_for_locks)  # The locked run is still trying.
        while not cutting.done():
            other.send("planner", "tester").expect(202)
            other.messages("tester", after=other.messages("tester")[-1]["id"])
        cutting.result().expect(503, "journal_unavailable")
        locker.rollback()
    stuck.isolate("coder")


def test_runs_that_share_a_commit_with_a_locked_one_are_committed(cluster):
    """Both connections hang at first, so that the two runs queue for one commit."""
    node, stuck, other = cluster.nodes[0], cluster.stuck, cluster.other
    blockers = [node.create_run(runId=f"blocker-{n}") for n in range(2)]
    for run in blockers:
        run.state()
    with psycopg.connect(cluster.url) as locker, node.connect() as one, node.connect() as two:
        with cluster.hanging(*blockers):
            blocked = []
            for run in blockers:
                blocked.append(in_background(run.isolate, "coder"))
                wait_until(lambda: len(cluster.waiting_for_locks()) == len(blocked))
            locker.execute(LOCKS["its row"])
            for client, run in (one, stuck), (two, other):
                path, token = run.path + "/agents/tester", run.tokens["planner"]
                client.start("POST", path, token, "Content-Length: 2", body=b"hi")
            node.call("GET", "/healthz")
        two.answer().expect(202)
        locker.rollback()
        one.answer().expect(202)
    for each in blocked:
        each.result(PATIENCE)


def test_a_hung_commit_holds_up_only_its_own_run(cluster):
    stuck, other = cluster.stuck, cluster.other
    with cluster.hanging(stuck) as await_commit:
        sending = in_background(stuck.send, "planner", "tester")
        await_commit()
        other.isolate("coder")
        other.send("planner", "tester").expect(202)
        other.roll_over()
        assert not sending.done()
    sending.result(PATIENCE).expect(202)


def test_a_hung_read_or_renewal_is_repeated_on_a_new_connection(cluster):
    node, before = cluster.nodes[0], cluster.sql("SELECT id FROM nodes")
    *others, renewer = [pid for (pid,) in cluster.sql(BACKENDS)]
    readers = others[2:]  # A node connects its two writers first, and its lease last.
    with frozen_processes(readers):
        node.call("GET", "/v1/runs", node.admin).expect(200)
        cluster.other.named("absent").call("GET", "", node.admin).expect(404)
    while True:  # A renewal that is frozen halfway keeps its row locked, so an idle one is needed.
        with frozen_processes([renewer]):
            if not cluster.sql(f"SELECT FROM pg_locks WHERE pid = {renewer}"):
                cluster.await_renewals(2)
                break
    cluster.other.isolate("coder")
    assert cluster.sql("SELECT id FROM nodes") == before
    node.stop()
    assert "lost the lease" not in node.log


def test_a_cut_overtakes_the_senders_that_wait_for_room_in_its_run(cluster, coder):
    node = cluster.nodes[0]
    run = node.create_run(agents={"coder": {"url": coder.url}, "planner": {}, "tester": {}})
    run.state()
    large = b"x" * 12_000
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(node.connect()) for _ in range(120)]
        with cluster.hanging(run) as await_commit:
            for client in clients:
                length = f"Content-Length: {len(large)}"
                client.start(
                    "POST", run.path + "/agents/tester", run.tokens["planner"], length, body=large
                )
            await_commit()
            cut = json.dumps(
                {"event": "decision", "basis": "fixed_schedule", "isolate": ["planner"]}
            ).encode()
            defence = stack.enter_context(node.connect())
            defence.start(
                "POST", run.path + "/events", run.defence, f"Content-Length: {len(cut)}", body=cut
            )
            node.call("GET", "/healthz")
        defence.answer().expect(201)
        statuses = [client.answer().status for client in clients]
    assert set(statuses) == {202, 403}
    assert statuses.count(202) * len(large) < (1 << 20) + len(large)
