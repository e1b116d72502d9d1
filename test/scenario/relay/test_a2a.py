"""A2A 1.0 and 0.3, as JSON-RPC and as REST, against mock agents."""

import contextlib
import json

import pytest
from harness import PATIENCE, Reply, in_background
from harness.client import open_request

JSON = {"Content-Type": "application/json"}
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
CURRENT = {"A2A-Version": "1.0"}
PUBLIC = "https://cordon.example/base"
CARD = "/.well-known/agent-card.json"
TASK = {"id": "t1", "contextId": "c1"}
DIALECTS = ["rpc", "old rpc", "rest", "old rest"]

pytestmark = pytest.mark.flags("--public-url", PUBLIC)


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def as_json(value, **headers):
    return Reply(json.dumps(value).encode(), headers=JSON | headers)


def post(run, body, path="/", sender="planner", headers=None):
    return run.send(sender, "coder", body, path, headers=headers)


def get(run, path, sender="planner", headers=None):
    return run.send(sender, "coder", None, path, "GET", headers)


def sending(dialect, streams=False, **params):
    """The body, path and headers of a message."""
    params.setdefault("message", {})
    verb = "stream" if streams else "send"
    name = "SendStreamingMessage" if streams else "SendMessage"
    return {
        "rpc": (rpc(name, **params), "/", CURRENT),
        "old rpc": (rpc(f"message/{verb}", **params), "/", {}),
        "rest": (params, f"/message:{verb}", CURRENT),
        "old rest": (params, f"/v1/message:{verb}", {}),
    }[dialect]


def send(run, dialect, sender="planner", **params):
    body, path, headers = sending(dialect, **params)
    return post(run, body, path, sender, headers)


def task_reply(dialect):
    result = {"kind": "task", **TASK} if dialect == "old rpc" else {"task": TASK}
    return {"jsonrpc": "2.0", "id": 1, "result": result} if "rpc" in dialect else result


def assert_forbidden(dialect, body, reason):
    if dialect == "rest":
        assert body["error"]["status"] == "PERMISSION_DENIED"
    if "rpc" in dialect:
        assert (body["jsonrpc"], body["id"]) == ("2.0", 1)
    error = body if dialect == "old rest" else body["error"]
    assert error["code"] == (403 if dialect == "rest" else -31403)
    assert reason in error["message"]


def cause(answer):
    """A2A's own code for an error, or in REST 1.0 its reason."""
    error = answer.json.get("error", answer.json)
    return error["details"][0]["reason"] if "details" in error else error["code"]


@pytest.fixture
def run(team, coder):
    coder.reply = as_json({})
    return team({"protocol": "a2a", "url": coder.url + "internal/b/"})


def card_of(coder):
    url = coder.url + "internal/b/"
    others = [(url + "rest", "HTTP+JSON"), ("grpc.internal:50051", "GRPC")]
    interfaces = [(url, "JSONRPC"), *others, (coder.url + "outside", "HTTP+JSON")]
    return {
        "name": "Coder",
        "url": url,
        "additionalInterfaces": [{"url": u, "transport": t} for u, t in interfaces],
        "supportedInterfaces": [{"url": u, "protocolBinding": t} for u, t in interfaces],
        "capabilities": {"streaming": True, "pushNotifications": True},
        "iconUrl": coder.url + "icon.png",
        "securitySchemes": {"sso": {"openIdConnectUrl": "https://sso.internal/"}},
        "security": [{"sso": []}],
        "securityRequirements": [{"schemes": {"sso": {}}}],
        "signatures": [{"protected": "e30", "signature": "c2ln"}],
    }


def assert_rewritten(card, run, coder):
    base = f"{PUBLIC}{run.path}/agents/coder/"
    carried = [(base, "JSONRPC"), (base + "rest", "HTTP+JSON")]
    assert (card["name"], card["url"]) == ("Coder", base)
    assert [(i["url"], i["transport"]) for i in card["additionalInterfaces"]] == carried
    current = card["supportedInterfaces"]
    assert [(i["url"], i["protocolBinding"]) for i in current] == carried
    assert card["capabilities"] == {"streaming": True, "pushNotifications": False}
    assert list(card["securitySchemes"]) == ["bearer"]
    assert card["security"] == [{"bearer": []}]
    assert list(card["securityRequirements"][0]["schemes"]) == ["bearer"]
    for text in f":{coder.server_port}", "internal", "signature":
        assert text not in json.dumps(card)


def test_a_card_leads_only_through_the_proxy(run, coder):
    caching = {"ETag": '"1"', "Cache-Control": "public, max-age=3600"}
    coder.reply = as_json(card_of(coder), **caching)
    answer = get(run, CARD, headers=CURRENT | {"Host": "other.example"}).expect(200)
    assert_rewritten(answer.json, run, coder)
    assert "ETag" not in answer.headers
    assert answer.headers.get_all("Cache-Control") == ["no-store"]
    [got] = coder.received
    assert (got.target, got.headers["A2A-Version"]) == ("/internal/b" + CARD, "1.0")
    assert run.deliveries()[-1] == ("coder", "planner", "delivered")


def test_each_other_card_is_rewritten_too(run, coder):
    coder.reply = as_json(card_of(coder))
    for path in "/.well-known/agent.json", "/extendedAgentCard", "/rest/v1/card":
        assert_rewritten(get(run, path).expect(200).json, run, coder)
    coder.reply = as_json({"jsonrpc": "2.0", "id": 1, "result": card_of(coder)})
    for method in "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard":
        assert_rewritten(post(run, rpc(method)).json["result"], run, coder)


def test_a_card_labelled_as_a_stream_is_still_rewritten(run, coder):
    coder.reply = [STREAM, json.dumps(card_of(coder)).encode(), b"\n\n"]
    assert_rewritten(get(run, CARD).expect(200).json, run, coder)


def test_a_card_gets_a_carried_interface_and_keeps_its_modes(run, coder):
    modes = {"defaultInputModes": ["application/json"], "defaultOutputModes": ["app/x"]}
    rest = {"url": "http://app/internal/b/rest", "transport": "HTTP+JSON"}
    main = {"url": "app", "preferredTransport": "GRPC", "additionalInterfaces": [rest]}
    coder.reply = as_json(main | modes)
    card = get(run, CARD).expect(200).json
    assert card["url"] == f"{PUBLIC}{run.path}/agents/coder/rest"
    assert card["preferredTransport"] == "HTTP+JSON"
    assert {name: card.get(name) for name in modes} == modes


@pytest.mark.parametrize("place", ["/x" + CARD, CARD])
def test_a_card_may_live_apart_from_the_endpoint(team, coder, place):
    url = coder.url + "x/rpc"
    run = team({"protocol": "a2a", "url": url, "cardUrl": coder.url + place[1:]})
    coder.reply = as_json({"url": url})
    assert get(run, CARD).json["url"] == f"{PUBLIC}{run.path}/agents/coder/"
    send(run, "rpc").expect(200)
    assert [got.target for got in coder.received] == [place, "/x/rpc"]


def test_a_published_url_reaches_the_endpoint_that_the_card_named(team, coder):
    for url, named, reached in [
        ("w", "w/", "w/"),
        ("w/", "w", "w"),
        ("w/", "w/", "w/"),
        ("w/?key=k", "w?key=k", "w?key=k"),
        ("w", "w/rpc/?api-version=2#x", "w/rpc/?api-version=2"),
        ("w", "w/v1/message:stream", "w/v1/message:stream"),
        ("w", "w/agents/a:invoke", "w/agents/a:invoke"),
        ("w", "wider", "w"),
        ("w", "w/../other", "w"),
    ]:
        run = team({"protocol": "a2a", "url": coder.url + url})
        coder.reply = as_json({"url": coder.url + named})
        published = get(run, CARD).json["url"]
        assert "key" not in published
        path = published.removeprefix(f"{PUBLIC}{run.path}/agents/coder")
        post(run, rpc("message/send", message={}), path).expect(200)
        assert coder.received[-1].target == "/" + reached
        assert cause(post(run, rpc("tasks/get", id="t1"), path)) == -32001


def test_a_skill_names_no_scheme_that_is_gone(run, coder):
    own = {"security": [{"sso": []}], "securityRequirements": [{"schemes": {"sso": {}}}]}
    coder.reply = as_json(card_of(coder) | {"skills": [{"id": "a"} | own, {"id": "b"}]})
    assert get(run, CARD).json["skills"] == [{"id": "a"}, {"id": "b"}]


def test_an_event_that_is_left_out_says_nothing_and_spares_no_budget(run, coder):
    result = b"data: %s\n\n" % json.dumps(task_reply("rpc")).encode()
    error = b"event: error\ndata: out of paper\n\n"
    head = STREAM.replace(b"OK\r\n", b"OK\r\nA2A-Extensions: urn:secret\r\n")
    junk = [b"event: ping\ndata: still here\n\n", b"data: [DONE]\n\n"]
    coder.reply = [head, *junk]
    answer = send(run, "rpc", streams=True).expect(200)
    assert (answer.body, answer.headers["A2A-Extensions"]) == (b"", None)
    assert run.deliveries() == [("planner", "coder", "delivered")]

    run.set_policy("coder", budget={"messages": 1})
    coder.reply = [head, *junk, result, *junk, error]
    assert send(run, "rpc", streams=True).body == result + error
    assert run.deliveries()[2:] == [("coder", "planner", "delivered")] * 2
    assert b"budget_exhausted" in send(run, "rpc", streams=True).body


def test_a_base_without_its_slash_is_explained(run):
    answer = run.call("GET", "/agents" + CARD, run.tokens["planner"])
    answer.expect(404, naming="trailing slash")


def test_the_judged_bytes_and_the_protocols_headers_pass(run, coder):
    body = b'{ "id":9007199254740993, "method":"SendMessage", "params":{"message":{}}}'
    passed = CURRENT | {"A2A-Extensions": "urn:a", "X-A2A-Extensions": "urn:b"}
    post(run, body, headers=passed | {"Content-Type": "text/plain"}).expect(200)
    [got] = coder.received
    assert got.body == body
    for name, value in (passed | JSON).items():
        assert got.headers.get_all(name) == [value]
    assert "Authorization" not in got.headers


@pytest.mark.both_stores
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_task_and_its_context_are_their_creators(run, coder, proxy, dialect):
    coder.reply = as_json(task_reply(dialect))
    assert send(run, dialect).expect(200).json == task_reply(dialect)
    proxy.crash()
    claims = [{"taskId": "t1"}, {"task_id": "t1"}]
    claims += [{"referenceTaskIds": ["t1"]}, {"reference_task_ids": ["t1"]}]
    contexts = [{"contextId": "c1"}, {"context_id": "c1"}]
    for message in claims:
        answer = send(run, dialect, "tester", message=message)
        assert cause(answer) == ("TASK_NOT_FOUND" if dialect == "rest" else -32001)
    for message in contexts:
        answer = send(run, dialect, "tester", message=message).expect(403)
        assert_forbidden(dialect, answer.json, "contextId")
    assert len(coder.received) == 1
    assert [e["reasonCode"] for e in run.events("refusal")] == ["permit_revoked"] * 6
    for message in claims + contexts:
        assert send(run, dialect, message=message).json == task_reply(dialect)


def test_only_its_creator_reaches_a_streamed_task(run, coder):
    coder.reply = [STREAM, b"data: %s\n\n" % json.dumps(task_reply("rpc")).encode()]
    send(run, "rpc", streams=True).expect(200)
    coder.reply = as_json({})
    methods = ["GetTask", "CancelTask", "SubscribeToTask"]
    methods += ["tasks/get", "tasks/cancel", "tasks/resubscribe"]
    requests = [(rpc(method, id="t1"), "/", "POST") for method in methods]
    for prefix in "/tasks/t1", "/v1/tasks/t1", "/tenant/tasks/%741":
        requests += [(None, prefix + end, "GET") for end in ("", ":subscribe")]
        requests += [(None, prefix + end, "POST") for end in (":cancel", ":subscribe")]
    for request in requests:
        answer = run.send("tester", "coder", *request)
        has_reason = request[0] is None and not request[1].startswith("/v1/")  # Only in REST 1.0.
        assert cause(answer) == ("TASK_NOT_FOUND" if has_reason else -32001)
        assert run.send("planner", "coder", *request).expect(200).json == {}
    assert cause(post(run, rpc("GetTask"))) == -32001
    assert cause(post(run, rpc("ListTasks"))) == -32004
    assert cause(get(run, "/tasks")) == "UNSUPPORTED_OPERATION"
    assert len(coder.received) == 1 + len(requests)


def test_two_agents_cannot_make_up_one_context_at_once(team, coder, files):
    run = team({"protocol": "a2a"}, inspector={"url": files.url})
    coder.reply = as_json({})
    files.reply = lambda got: (
        files.released.wait(PATIENCE) if b'"planner"' in got.body else None,
        Reply(),
    )[1]
    first = in_background(send, run, "rpc", message={"contextId": "ours"})
    files.wait_for(1)
    second = send(run, "rpc", "tester", message={"contextId": "ours"})
    files.release()
    # The context goes to the message that is journaled first.
    assert (first.result(PATIENCE).status, second.status) == (403, 200)
    assert len(coder.received) == 1


def test_a_refused_message_takes_no_context(run):
    run.isolate("tester")
    send(run, "rpc", "tester", message={"contextId": "free"}).expect(403)
    send(run, "rpc", message={"contextId": "free"}).expect(200)


def test_push_is_closed_in_each_spelling(run, coder):
    hook = {"url": coder.url + "hook"}
    keys = ["taskPushNotificationConfig", "pushNotificationConfig", "pushNotification"]
    keys += ["task_push_notification_config", "push_notification", "PUSHNOTIFICATION"]
    answers = [send(run, d, configuration={k: hook}) for d in DIALECTS for k in keys]
    verbs = "Create", "Get", "Delete"
    methods = [f"{verb}TaskPushNotificationConfig" for verb in verbs]
    verbs = "set", "get", "list", "delete"
    methods += [f"tasks/pushNotificationConfig/{verb}" for verb in verbs]
    for method in [*methods, "ListTaskPushNotificationConfigs"]:
        answers.append(post(run, rpc(method, **hook)))
    for prefix in "", "/v1":
        path = prefix + "/tasks/t1/pushNotificationConfigs"
        answers += [post(run, hook, path), get(run, path), get(run, path + "/1")]
        answers.append(run.send("planner", "coder", None, path + "/1", "DELETE"))
    assert set(map(cause, answers)) == {-32003, "PUSH_NOTIFICATION_NOT_SUPPORTED"}
    assert len(run.events("refusal")) == len(answers)
    send(run, "rpc", configuration=[None, hook]).expect(400)
    assert not coder.received
    harmless = {"history_length": 1, "blocking": False, "pushNotificationConfig": None}
    harmless |= {"temperature": 0.2, "pushToBranch": "main"}
    for dialect in DIALECTS:
        send(run, dialect, configuration=harmless).expect(200)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_refusal_and_a_withheld_reply_speak_the_dialect(run, coder, dialect):
    coder.reply = as_json(task_reply(dialect))
    run.change(cut=[["tester", "coder"], ["coder", "planner"]])
    for streams in False, True:
        answer = send(run, dialect, "tester", streams=streams).expect(403)
        assert_forbidden(dialect, answer.json, "edge_absent")
    assert not coder.received
    answer = send(run, dialect).expect(403)
    assert answer.headers["Cordon-Reply"] == "withheld"
    assert_forbidden(dialect, answer.json, "edge_absent")
    assert run.deliveries()[-1] == ("coder", "planner", "dropped")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_cut_ends_a_stream_with_the_dialects_error(run, coder, dialect):
    first = b"data: %s\n\n" % json.dumps(task_reply(dialect)).encode()

    def serve(_):
        yield STREAM + first
        coder.released.wait(PATIENCE)

    coder.reply = serve
    body, path, headers = sending(dialect, streams=True)
    target = f"{run.path}/agents/coder{path}"
    token = run.tokens["planner"]
    connection = open_request(run.proxy.address, "POST", target, token, body, headers)
    with contextlib.closing(connection), connection.getresponse() as stream:
        assert stream.read(len(first)) == first
        run.isolate("coder")
        kind, data = stream.read().strip().split(b"\n")
    assert kind == b"event: error"
    assert_forbidden(dialect, json.loads(data.removeprefix(b"data:")), "edge_absent")


def test_a_refusal_echoes_the_id_exactly(run):
    run.isolate("planner")
    for text in "9007199254740993", "1000000000000000", "1.0", '"\\u0000\\u00e9"':
        answer = post(run, f'{{"id":{text},"method":"SendMessage"}}').expect(403)
        assert f'"id":{text},'.encode() in answer.body


def test_a_request_that_reads_in_two_ways_goes_nowhere(run, coder):
    call = '{"id":1,"method":"SendMessage","params":{%s}}'
    for body in [
        "[" + call % "" + "]",
        call % "" + "x",
        call % '"message":{},"m\\u0065ssage":{}',
        call % '"message":{},"Message":{}',
        call % '"message":{},"request":{}',
        call % '"message":{"taskId":"","task_id":"t1"}',
        call % '"message":{"TaskID":"t1"}',
        call % '"message":{"contextId":"c1\\u0000"}',
        call % '"message":{"referenceTaskIds":"t1"}',
        call % '"Configuration":{"pushNotification":{}}',
        '{"id":1,"method":"SendMessage","METHOD":"ListTasks"}',
    ]:
        assert post(run, body).status == 400, body
    assert cause(post(run, rpc("ListTasks"), "/message:send")) == -32004
    both = rpc("SendMessage") | {"message": {"taskId": "t1"}}
    post(run, both, "/message:send").expect(400)
    post(run, rpc("SendMessage"), "/tasks/t1:cancel").expect(400)
    for query in "method=ListTasks", "a=1&%70arams[id]=t1", "a;method=x", "%00method=x":
        assert post(run, rpc("SendMessage"), "/?" + query).status == 400, query
    post(run, {}, "/message:send?message.taskId=t1").expect(400)
    for path in "/message%253Asend", "/TASKS/t1:cancel", "/t1:cancel", "/tasks":
        post(run, rpc("SendMessage"), path).expect(404)
    assert cause(post(run, rpc("sendmessage"))) == -32601
    assert not coder.received
