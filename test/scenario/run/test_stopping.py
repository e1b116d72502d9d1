"""A server that is stopping goes on taking cuts while it waits for its open exchanges."""

import pytest
from harness import Reply, in_background, wait_until
from harness.client import request


@pytest.mark.fronted
@pytest.mark.flags("--stop-grace-seconds", 600)
def test_a_cut_during_the_grace_stops_the_reply_that_is_awaited(proxy, run, coder):
    owner = getattr(proxy, "direct", proxy.address)
    coder.hold(Reply(b"secret"))
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    proxy.process.terminate()
    wait_until(lambda: request(owner, "GET", "/readyz", None).code == "shutting_down")

    score = {"event": "assessment", "agent": "coder", "score": 0}
    for method, path, token, body, headers in [
        ("POST", "/agents/tester", run.tokens["coder"], b"hi", None),
        ("POST", "/events", run.tokens["coder"], score, None),
        ("GET", "", run.auditor, None, None),
        ("GET", "/record.json", run.defence, None, None),
        ("GET", "/entries", run.defence, None, {"Accept": "text/event-stream"}),
        ("POST", "/rollover", proxy.admin, None, None),
    ]:
        refused = request(owner, method, run.path + path, token, body, headers)
        assert refused.expect(503, "shutting_down").headers["Cordon-Untouched"] == "true"

    cut = run.isolate("coder")
    coder.release()
    assert b"secret" not in sending.result().body
    assert proxy.wait() == 0
    proxy.start()
    assert run.events("decision") == [cut]
    assert run.deliveries() == [("planner", "coder", "delivered"), ("coder", "planner", "dropped")]
