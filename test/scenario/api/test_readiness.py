"""GET /readyz: whether a load balancer should send this node work."""

import pytest
from harness import Reply, in_background, wait_until

pytestmark = pytest.mark.one_node


@pytest.mark.both_stores
def test_a_ready_node_says_so_to_anyone(proxy):
    assert proxy.call("GET", "/readyz").expect(200).json == {"status": "ok"}
    proxy.call("HEAD", "/readyz").expect(200)
    assert proxy.sql("SELECT 1 FROM facts WHERE kind = 'probe'") == []


def test_a_node_that_is_stopping_is_not_ready(proxy, run, coder):
    coder.hold(Reply(b"late"))
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    with proxy.connect() as client:

        def ask():
            client.start("GET", "/readyz", "")
            return client.answer()

        ask().expect(200)
        proxy.process.terminate()
        assert wait_until(lambda: ask().code) == "shutting_down"
    coder.release()
    sending.result().expect(200)
    assert proxy.wait() == 0


@pytest.mark.sqlite
@pytest.mark.faulty
def test_it_is_ready_again_when_the_store_is_with_no_other_traffic(proxy, run):
    for _ in range(2):
        with proxy.fault("io_error", lasting=True):
            run.send("planner", "coder").expect(503)
            for answer in [in_background(proxy.call, "GET", "/readyz") for _ in range(4)]:
                answer.result().expect(503, "journal_unavailable", "cannot be written")
            proxy.call("HEAD", "/readyz").expect(503)
            proxy.call("GET", "/healthz").expect(200)
        proxy.call("GET", "/readyz").expect(200)
    run.send("planner", "coder").expect(200)


@pytest.mark.plain
@pytest.mark.sqlite
@pytest.mark.faulty
def test_a_disk_that_does_not_answer_makes_it_unready(proxy, run):
    with proxy.fault("stall"):
        sending = in_background(run.send, "planner", "coder")
        wait_until(lambda: proxy.call("GET", "/readyz").code)
        proxy.call("GET", "/readyz").expect(503, naming="has waited")
    sending.result().expect(200)
    proxy.call("GET", "/readyz").expect(200)


@pytest.mark.sqlite
@pytest.mark.flags("--min-free-disk", "1000000G")
def test_a_nearly_full_disk_leaves_the_node_within_reach_of_the_defence(proxy, run):
    run.send("planner", "coder").expect(507)
    proxy.call("GET", "/readyz").expect(200)
    run.isolate("coder")
