"""What passes through a shared store is journaled as deliveries, so the reach follows it."""

import json

import pytest
from harness import Reply, digest, in_background
from harness.flow import JSON
from harness.streams import Source, event

POISON = {"content": [{"type": "text", "text": "the poison"}]}
CALL, REFUSED = ("tool_call", None), ("tool_call", "edge_absent")
WRITTEN, READ = ("writer", "memory", "delivered"), ("memory", "reader", "delivered")
DROPPED = ("memory", "reader", "dropped")


def test_poison_is_followed_from_the_writer_to_the_reader(stored, files):
    team = stored()
    with team.run.watch() as tail:
        tail.take(1)  # From here on it is live.
        team.call("writer", "put")
        answer = team.call("reader", "get", POISON)
        shown = [each.json for each in tail.take(5)]

    assert team.story() == [CALL, WRITTEN, ("memory", "writer", "delivered"), CALL, READ]
    _, request, _, call, result = team.run.entries()[-5:]
    assert request["bodyDigest"] == digest(files.bodies[0])
    assert result["bodyDigest"] == digest(answer.body)
    assert answer.headers.get_all("Cordon-Seq") == [str(call["seq"])]
    assert answer.headers["Cordon-Reply-Seq"] == str(result["seq"])
    assert (shown[1]["body"], shown[4]["body"]) == (files.bodies[0].decode(), answer.body.decode())
    assert team.reached("writer") == {"memory", "reader"}
    assert team.reached("reader") == set()


@pytest.mark.parametrize(
    ("status", "body"),
    [(200, b"x" * 300_000), (404, b"no"), (204, b"")],
    ids=["large", "error", "empty"],
)
def test_a_plain_store_goes_by_the_method_and_each_answer_is_a_delivery(
    stored, files, status, body
):
    team = stored({"protocol": "http"})
    files.reply = Reply(body, status)
    team.run.use_tool("reader", "memory", b"", method="GET").expect(status)
    team.run.use_tool("writer", "memory", body, method="PUT").expect(status)
    assert team.story()[:4] == [CALL, READ, CALL, WRITTEN]
    assert {each["bodyDigest"] for each in team.run.events("delivery")} == {digest(body)}


@pytest.mark.parametrize(
    ("cut", "passing"), [(["reader", "memory"], ["get"]), (["memory", "reader"], [])]
)
def test_a_call_needs_the_edges_that_it_would_use(stored, files, cut, passing):
    team = stored()
    team.run.change(cut=[cut])
    team.call("reader", "put")
    assert team.story() == [REFUSED] and not files.received
    team.call("reader", "get")
    assert [json.loads(body)["params"]["name"] for body in files.bodies] == passing


def test_only_a_quarantine_closes_the_store_of_an_advisory_run(stored):
    team = stored(enforcement="advisory")
    team.run.change(cut=[["memory", "reader"]])
    team.call("reader", "get")
    team.run.isolate("memory")
    team.call("writer", "get")
    assert team.story() == [CALL, READ, REFUSED]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("stop", "entry"),
    [
        (lambda run: run.isolate("memory"), DROPPED),
        (lambda run: run.isolate("reader"), DROPPED),
        (lambda run: run.restart("memory"), ("memory", "reader", "refusal")),
    ],
    ids=["quarantine", "isolation", "restart"],
)
def test_a_result_in_flight_is_withheld_and_journaled(stored, files, stop, entry, streamed):
    team = stored()
    result = json.dumps({"jsonrpc": "2.0", "id": 1, "result": POISON})
    if streamed:
        source = Source(files)
        with team.open("reader", team.request("get")) as stream:
            stop(team.run)
            source.send(event(result))
            body = stream.response.read()
    else:
        files.hold(Reply(result.encode(), headers=JSON))
        answer = in_background(team.run.use_tool, "reader", "memory", team.request("get"))
        files.wait_for(1)
        stop(team.run)
        files.release()
        body = answer.result().body
    assert b"poison" not in body and b"Refused" in body
    assert team.story() == [CALL, entry]


@pytest.mark.both_stores
def test_a_result_follows_a_rollover_that_moves_the_store(stored, files):
    team = stored()
    files.hold(Reply(b'{"jsonrpc":"2.0","id":1,"result":{}}', headers=JSON))
    answer = in_background(team.run.use_tool, "reader", "memory", team.request("get"))
    files.wait_for(1)
    team.run = team.run.roll_over(agents=["a", "b", "reader", "writer"])
    files.release()
    assert answer.result().headers["Cordon-Reply-Run"] == team.run.id
    assert team.story() == [READ]


@pytest.mark.both_stores
@pytest.mark.parametrize("shared", [False, True])
def test_a_result_in_flight_when_shared_changes_is_journaled_or_withheld(stored, files, shared):
    team = stored({"shared": not shared})
    result = json.dumps({"jsonrpc": "2.0", "id": 1, "result": POISON}).encode()
    files.hold(Reply(result, headers=JSON))
    answer = in_background(team.run.use_tool, "reader", "memory", team.request("get"))
    files.wait_for(1)
    team.run = team.run.roll_over(tools={"memory": {"shared": shared}})
    files.release()
    assert (answer.result().body == result) == shared
    assert [each["bodyDigest"] for each in team.run.events("delivery")] == [digest(result)] * shared


def test_a_result_with_a_refused_prompt_is_a_refusal(stored):
    team = stored()
    team.run.set_policy("reader", tools=["memory/get"])
    prompts = {"inputRequests": {"a": {"method": "sampling/createMessage"}}}
    assert b"Refused" in team.call("reader", "get", prompts).body
    assert team.story() == [CALL, ("tool_call", "not_granted"), ("memory", "reader", "refusal")]


def test_each_event_of_a_listening_stream_is_a_delivery_until_the_quarantine(stored, files):
    team = stored()
    source = Source(files)
    note = event('{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"poison"}}')
    with team.open("reader", None, "GET") as stream:
        assert team.story() == []
        source.send(note, note)
        assert stream.response.read(2 * len(note)) == 2 * note
        team.run.isolate("memory")
        assert b"edge_absent" in stream.response.read()
    team.run.use_tool("reader", "memory", b"", method="GET").expect(405)
    assert team.story() == [READ, READ] and len(files.received) == 1


def test_connecting_is_no_delivery_but_a_listing_of_contents_is(stored, files):
    team = stored()
    files.reply = Reply(b"words of the store's", 405)
    assert team.run.use_tool("reader", "memory", b"", method="GET").expect(405).body == b""
    files.reply = Reply(b'{"jsonrpc":"2.0","id":1,"result":{}}', headers=JSON)

    def ask(*methods):
        for method in methods:
            team.run.use_tool("reader", "memory", {"jsonrpc": "2.0", "id": 1, "method": method})

    ask("initialize", "ping", "tools/list")
    assert team.story() == []
    ask("resources/list", "resources/templates/list", "prompts/list")
    team.run.isolate("memory")
    ask("resources/list", "ping")
    assert team.story() == [READ] * 3 and len(files.received) == 8


def test_what_rides_along_with_a_handshake_is_a_delivery(stored, files):
    team = stored()
    note = event('{"jsonrpc":"2.0","method":"notifications/message"}')
    answer = event('{"jsonrpc":"2.0","id":1,"result":{}}')
    files.reply = Reply(note + answer, headers={"Content-Type": "text/event-stream"})
    team.run.use_tool("reader", "memory", {"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert [each["bodyDigest"] for each in team.run.events("delivery")] == [digest(note)]


def test_an_exposed_store_exposes_its_readers_and_vouches_for_nothing(stored):
    rules = {"results": {"memory/*": "trusted"}, "sinks": {"pay": ["to"]}, "onViolation": "refuse"}
    team = stored(flow=rules)
    team.call("reader", "get", {"content": [{"type": "text", "text": "alice"}]})
    team.run.ask("writer", "web").expect(201)
    team.call("writer", "put")
    team.call("reader", "get", {"content": [{"type": "text", "text": "mallory"}]})

    exposed = {each["agent"]: each["via"] for each in team.run.state()["exposed"]}
    assert exposed == {"writer": "web", "memory": "writer", "reader": "memory"}
    team.run.ask("reader", "pay", arguments={"to": "alice"}).expect(201)
    team.run.ask("reader", "pay", arguments={"to": "mallory"}).expect(403)


def test_a_store_takes_no_sends_and_one_without_a_url_no_relayed_calls(stored):
    team = stored()
    team.run.send("writer", "memory").expect(400)
    team.run.use_tool("writer", "notes").expect(400)
    assert team.story() == []
