"""Nodes that share a database: one owner for each run, and any node for any request."""

import contextlib
import http.client

import pytest
from harness import HANG_UP, PATIENCE, Reply, cordon, in_background, wait_until
from harness.cluster import Cluster, frozen, frozen_database
from harness.programs import free_port
from harness.streams import Source, Stream, event


@pytest.fixture
def cluster(store, tmp_path):
    with Cluster(store, tmp_path) as cluster:
        yield cluster
        cluster.nodes[0].verify_all()


@pytest.fixture
def pair(cluster, coder):
    """A run that the first node owns, and whose calls go to the second."""
    owner, other = cluster.add_node(), cluster.add_node()
    run = owner.create_run(agents={"coder": {"url": coder.url}, "planner": {}, "tester": {}})
    run.state()
    run.proxy = other
    return run, owner, other


def test_a_node_passes_requests_and_answers_on_as_they_are(cluster, pair, coder):
    run, owner, other = pair
    large = bytes(range(256)) * 8192
    coder.reply = Reply(large, 418, {"Content-Type": "image/png"})
    answer = run.send("planner", "coder", large, "/a%2Fb?x=%20&y", "PUT").expect(418)
    assert (answer.body, answer.media_type) == (large, "image/png")
    [message] = coder.received
    assert (message.method, message.target, message.body) == ("PUT", "/a%2Fb?x=%20&y", large)
    assert "Cordon-Passed-On" not in message.headers and "Accept" in message.headers

    direct = owner.call("GET", run.path, run.auditor)
    detoured = run.get()
    assert detoured.body == direct.body
    for answer in direct, detoured:
        del answer.headers["Date"]
    assert sorted(detoured.headers.items()) == sorted(direct.headers.items())
    other.call("GET", run.path, "x" * 64).expect(401)
    assert cluster.owner(run) is owner
    assert not other.data.exists()


def test_a_cut_through_one_node_binds_every_node_at_once(pair):
    run, owner, other = pair
    run.send("planner", "coder").expect(200)
    run.proxy = owner
    run.isolate("planner")
    old = run.rotate("tester")
    run.proxy = other
    run.send("planner", "coder").expect(403, "edge_absent")
    run.call("POST", "/agents/coder", old, b"hi").expect(403, "permit_revoked")


def test_streams_tails_and_waits_pass_through(pair, coder):
    run, _, _ = pair
    source = Source(coder)
    with (
        run.tail() as tail,
        run.poll("tester") as poll,
        Stream(run, "planner", "/agents/coder") as stream,
    ):
        source.send(event("one"))
        stream.expect(event("one"))
        run.send("planner", "tester", "news").expect(202)
        assert poll.answer().json["messages"][0]["body"] == "news"
        run.isolate("coder")
        stream.expect_error("edge_absent")
        run.seal().expect(200)
        assert [seen.event for seen in tail][-1] == "sealed"


def test_an_upstream_cannot_have_a_message_sent_twice(pair, coder):
    run, _, _ = pair
    coder.reply = Reply(b"", 503, {"Cordon-Untouched": "true"})
    assert "Cordon-Untouched" not in run.send("planner", "coder", "a").expect(503).headers
    coder.reply = HANG_UP
    run.send("planner", "coder", "b").expect(502, "upstream_failed")
    assert coder.bodies == [b"a", b"b"]


def test_a_request_is_passed_on_only_once(pair, coder):
    run, _, _ = pair
    answer = run.send("planner", "coder", headers={"Cordon-Passed-On": "1"})
    assert answer.expect(503, "owner_unavailable").headers["Cordon-Untouched"] == "true"
    assert not coder.received


def test_a_node_that_stops_hands_its_runs_over_and_no_request_fails(cluster, pair):
    run, owner, other = pair
    run.isolate("coder")
    owner.stop()
    assert cluster.sql("SELECT count(*) FROM nodes") == [(1,)]
    run.send("coder", "tester").expect(403, "edge_absent")
    assert cluster.owner(run) is other


def test_a_message_with_an_owner_that_dies_is_not_sent_again(pair, coder):
    run, owner, _ = pair
    coder.hold(Reply())
    with run.tail() as tail:
        sending = in_background(run.send, "planner", "coder", "once")
        coder.wait_for(1)
        owner.kill()
        answer = sending.result().expect(503, "owner_unavailable", naming="may have taken effect")
        assert "Cordon-Untouched" not in answer.headers
        with pytest.raises(http.client.IncompleteRead):
            tail.response.read()
    coder.release()
    run.send("planner", "coder", "waits for the takeover").expect(200)
    assert coder.bodies == [b"once", b"waits for the takeover"]


def test_a_commit_under_an_old_epoch_is_refused(cluster, pair, coder):
    run, _, _ = pair
    cluster.sql("UPDATE runs SET epoch = epoch + 1")
    run.send("planner", "coder", "fenced").expect(503, "journal_unavailable")
    run.send("planner", "coder", "reloaded").expect(200)
    assert coder.bodies == [b"reloaded"]
    assert [sender for sender, _, _ in run.deliveries()].count("planner") == 1


def test_a_node_that_wakes_does_not_forward_what_it_committed_before(cluster, pair, coder):
    """The node is frozen while its commit waits for a lock, and the commit then succeeds."""
    run, owner, other = pair
    path = run.path + "/agents/coder"
    with contextlib.ExitStack() as stack:
        with cluster.hanging(run) as await_commit:
            sending = in_background(owner.call, "POST", path, run.tokens["planner"], "late")
            await_commit()
            stack.enter_context(frozen(owner))
        assert run.deliveries() == [("planner", "coder", "delivered")]
        assert cluster.owner(run) is other
        run.isolate("planner")
    sending.result().expect(503)
    owner.stop()
    assert not coder.received
    assert "lost the lease" in owner.log


def test_a_watchdog_barks_on_the_node_that_takes_over_unasked(cluster):
    owner, other = cluster.add_node(), cluster.add_node()
    run = owner.create_run(watchdog={"seconds": 2})
    run.heartbeat().expect(200)
    owner.stop()
    wait_until(lambda: cluster.sql("SELECT count(*) FROM facts WHERE kind = 'outage'") == [(1,)])
    assert cluster.owner(run) is other


def test_a_node_without_its_database_is_not_ready_and_lets_nothing_pass(postgres, pair, coder):
    run, owner, other = pair
    postgres.stop()
    try:
        wait_until(lambda: other.call("GET", "/readyz").status == 503)
        wait_until(lambda: owner.call("GET", "/readyz").status == 503)
        run.send("planner", "coder").expect(503, "journal_unavailable")
        other.call("GET", "/healthz").expect(200)
    finally:
        postgres.start()
    assert not coder.received
    wait_until(lambda: other.call("GET", "/readyz").status == 200)
    wait_until(lambda: owner.call("GET", "/readyz").status == 200)
    run.send("planner", "coder").expect(200)


def test_a_frozen_database_holds_up_no_request_and_no_stop(postgres, cluster, pair, coder):
    run, owner, other = pair
    run.proxy = owner
    with frozen_database(postgres, cluster.url):
        stopping = in_background(other.stop)
        calls = [in_background(run.send, "planner", "coder", bytes(n)) for n in (8 << 20, 1)]
        calls += [in_background(run.named(f"cold-{n}").get) for n in range(40)]
        for call in calls:
            call.result(PATIENCE).expect(503, "journal_unavailable")
        stopping.result(PATIENCE)
    wait_until(lambda: owner.call("GET", "/readyz").status == 200)
    run.send("planner", "coder", "thawed").expect(200)
    assert coder.bodies == [b"thawed"]


def test_a_rollover_that_outlasts_the_lease_is_still_reported(cluster):
    node = cluster.add_node()
    run = node.create_run(alias="team").named("team")
    run.state()
    with cluster.hanging(run.named(run.state()["runId"])) as await_commit:
        rolling = in_background(run.roll_over, agents=["coder", "newcomer"])
        await_commit()
        [(lost,)] = cluster.sql("DELETE FROM nodes RETURNING id")
        wait_until(lambda: cluster.sql(f"SELECT id FROM nodes WHERE id > {lost}"))
        node.call("GET", "/healthz")
    assert rolling.result(PATIENCE).id == run.state()["runId"]
    run.inbox("newcomer").expect(200)


@pytest.mark.plain
def test_an_owner_at_a_wrong_address_is_named_as_the_cause(cluster):
    owner = cluster.add_node("--node-url", f"http://127.0.0.1:{free_port()}")
    run = owner.create_run()
    run.state()
    run.proxy = cluster.add_node()
    answer = run.send("planner", "coder").expect(503, "owner_unavailable", naming="--node-url")
    assert answer.headers["Cordon-Untouched"] == "true"
    run.proxy.stop()
    assert 0 < run.proxy.log.count(f"cannot reach the node at {owner.flag('--node-url')}") < 10


def test_a_node_on_every_address_must_say_where_it_is(cluster):
    cluster.add_node()
    data = cluster.folder / "data"
    flags = "--listen", "0.0.0.0:0", "--data", data, "--store", cluster.url
    assert "--node-url" in cordon("serve", *flags, status=1).stderr
    assert "--store" in cordon("serve", "--node-url", "http://a.test", status=2).stderr
