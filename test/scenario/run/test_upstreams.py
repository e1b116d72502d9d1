"""PUT R/upstreams: changing where an agent or a tool server is reached."""

import base64

import pytest
from harness import Reply, in_background
from harness.contract import validator
from harness.streams import Source, Stream, event

OLD_KEY, NEW_KEY = "old-key-5b1f", "new-key-9c2e"


@pytest.fixture
def spare(start_receiver):
    return start_receiver()


def test_a_change_holds_at_once_and_through_a_crash_and_a_rollover(proxy, tooled, coder, spare):
    run = tooled({"headers": {"X-Key": OLD_KEY}})
    url = spare.url.replace("//", f"//user:{NEW_KEY}@")
    proxy.secrets |= {OLD_KEY, NEW_KEY}
    answers = [
        run.put_upstream(kind, name, url=url + kind, headers={"X-Key": NEW_KEY}).expect(200)
        for kind, name in [("agents", "coder"), ("tools", "files")]
    ]
    outline = {"protocol": "http", "timeoutMs": 300000, "headerNames": ["X-Key"]}
    assert answers[1].json == {"upstream": "tools/files", **outline}
    manifest = run.manifest()
    validator("manifest.schema.json").validate(manifest)
    assert [c["upstream"] for c in manifest["upstreamChanges"]] == ["agents/coder", "tools/files"]

    def use(run):
        run.send("planner", "coder").expect(200)
        run.use_tool("planner", "files").expect(200)

    use(run)
    proxy.crash()
    use(run)
    successor = run.roll_over()
    use(successor)
    seen = [(message.target, message.headers["X-Key"]) for message in spare.received]
    assert seen == [("/agents", NEW_KEY), ("/tools", NEW_KEY)] * 3 and coder.received == []
    for each in run, successor:
        shown = [answers, each.state(), each.manifest(), each.get("/report.html").body]
        assert NEW_KEY not in repr(shown) and OLD_KEY not in repr(shown)


def test_what_is_left_out_stays_but_credentials_do_not_go_to_another_url(team, coder, spare):
    run = team({"headers": {"X-Key": OLD_KEY}, "timeoutMs": 9000})
    for change, receiver, key in [
        ({"url": coder.url}, coder, OLD_KEY),
        ({"headers": {"X-Key": NEW_KEY}}, coder, NEW_KEY),
        ({"url": spare.url}, spare, None),
    ]:
        assert run.put_upstream("agents", "coder", **change).expect(200).json["timeoutMs"] == 9000
        run.send("planner", "coder").expect(200)
        assert receiver.received.pop().headers["X-Key"] == key


def test_an_agent_that_gets_a_url_can_still_empty_its_inbox(run, spare):
    run.send("coder", "tester", b"waits").expect(202)
    run.put_upstream("agents", "tester", timeoutMs=5).expect(400, "invalid_request", "url")
    run.put_upstream("agents", "tester", url=spare.url).expect(200)
    run.send("coder", "tester", b"goes").expect(200)
    assert (run.bodies("tester"), spare.bodies) == (["waits"], [b"goes"])


def test_exchanges_under_way_keep_their_upstream(team, coder, planner, spare, start_receiver):
    inspector = start_receiver()
    run = team({"headers": {"X-Key": OLD_KEY}}, inspector={"url": inspector.url})
    source = Source(planner)
    stream = Stream(run, "coder", "/agents/planner")
    inspector.hold(Reply())
    coder.reply = Reply(b"from the old place")
    sent = in_background(run.send, "planner", "coder")
    inspector.wait_for(2)
    for name in "coder", "planner":
        run.put_upstream("agents", name, url=spare.url).expect(200)
    inspector.release()
    assert sent.result().expect(200).body == b"from the old place"
    assert coder.received[0].headers["X-Key"] == OLD_KEY
    with stream:
        source.send(event("still"))
        stream.expect(event("still"))


def test_bad_changes_are_refused_and_change_nothing(tooled, coder):
    run = tooled()
    secret = base64.b16encode(b"secret").decode()
    for kind, name, change, status, code in [
        ("agents", "nobody", {}, 404, "agent_not_found"),
        ("tools", "coder", {}, 404, "tool_not_found"),
        ("agents", "coder", {"url": f"ftp://127.0.0.1/{secret}"}, 400, "invalid_request"),
        ("agents", "coder", {"url": 7}, 400, "invalid_request"),
        ("agents", "coder", {"headers": {"X-Key": f"{secret}\r\nX: y"}}, 400, "invalid_request"),
        ("agents", "coder", {"headers": {"Cordon-Sender": "a"}}, 400, "invalid_request"),
        ("agents", "coder", {"protocol": "mcp"}, 400, "invalid_request"),
        ("agents", "coder", {"policy": {}}, 400, "unknown_member"),
        ("tools", "files", {"cardUrl": coder.url}, 400, "unknown_member"),
    ]:
        assert (
            secret not in run.put_upstream(kind, name, **change).expect(status, code).body.decode()
        )
    run.send("planner", "coder").expect(200)
    run.seal().expect(200)
    run.put_upstream("agents", "coder", url=coder.url).expect(409, "run_sealed")
    assert run.manifest()["upstreamChanges"] == []
