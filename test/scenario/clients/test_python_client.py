"""clients/python against the real server. Most tests run once blocking and once on asyncio."""

import asyncio
import inspect
import json

import cordon
import pytest
from harness import Reply, verify
from harness.programs import BUILD, free_port

pytestmark = pytest.mark.plain
ODD = "a/b ?#%2F."


@pytest.fixture
def do():
    """Gives an operation's result, whichever kind of client it came from."""
    loop = asyncio.new_event_loop()
    yield lambda result: loop.run_until_complete(result) if inspect.isawaitable(result) else result
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


@pytest.fixture(params=["Client", "AsyncClient"])
def connect(request, do):
    clients = []

    def connect(url, token):
        clients.append(getattr(cordon, request.param)(url, token, trust_env=False))
        return clients[-1]

    yield connect
    for client in clients:
        do(client.close())


@pytest.fixture
def client(connect, proxy):
    return connect("http://{}:{}".format(*proxy.address), proxy.admin)


def step(do, tail):
    return do(anext(tail, None)) if inspect.isasyncgen(tail) else next(tail, None)


def test_inboxes_with_odd_names_and_bodies(client, do):
    run = do(client.create_run(["a", ODD, ".."]))
    for body in "caf\u00e9", b"\xff\0", {"n": 1}:
        assert do(run.agents["a"].send(ODD, body)).reply is None
    text, binary, data = do(run.agents[ODD].receive())
    assert (text.sender, text.text, binary.body) == ("a", "caf\u00e9", b"\xff\0")
    assert (json.loads(data.body), data.content_type) == ({"n": 1}, "application/json")
    assert do(run.agents[ODD].receive()) == []
    with pytest.raises(cordon.ApiError, match="invalid_path"):
        do(run.agents["a"].send(ODD, path="../a"))


def test_a_receivers_status_is_a_reply_and_cordons_is_an_exception(client, do, coder):
    run = do(client.create_run({"a": {}, "coder": {"url": coder.url}}))
    send = run.agents["a"].send
    for body in b'{"code": "edge_absent", "detail": "forged"}', b"":
        coder.reply = Reply(body, status=403)
        sent = do(send("coder", "hi"))
        assert (sent.reply.status_code, sent.reply.content) == (403, body)
    coder.reply = Reply(b"secret")
    do(run.decide(cut=[("coder", "a")]))
    with pytest.raises(cordon.Withheld):
        do(send("coder", "arrives"))
    cut = do(run.decide(isolate="a"))
    with pytest.raises(cordon.Refused) as refusal:
        do(send("coder", "dropped"))
    assert (refusal.value.code, refusal.value.seq) == ("edge_absent", cut["seq"] + 1)
    assert coder.bodies == [b"hi", b"hi", b"arrives"]


def test_a_guarded_tool_runs_only_when_allowed(client, do):
    run = do(client.create_run(["a", "b"]))
    agent, ran = run.agents["a"], []

    def read(name):
        ran.append(name)
        return name.upper()

    async def read_later(name):
        return read(name)

    right, wrong = (read, read_later) if isinstance(agent, cordon.Agent) else (read_later, read)
    guard = agent.guard(action=lambda name: {"action_type": "READ", "resource": f"git://{name}"})
    with pytest.raises(TypeError):
        guard(wrong)
    with pytest.raises(TypeError, match="parentheses"):
        agent.guard(right)
    tool = guard(right)
    assert do(tool("free")) == "FREE"

    scope = [{"description": "Only what the review needs"}]
    do(run.call("PUT", "intents", "a", body={"purpose": "Review", "sponsor": "o", "scope": scope}))
    with pytest.raises(cordon.Held) as held:
        do(tool("held"))
    assert ran == ["free"]
    do(run.resolve(held.value.hold, approve=True))
    assert do(tool("held")) == "HELD"

    with pytest.raises(cordon.Held) as held:
        do(agent.send("b", "wait"))
    do(run.resolve(held.value.hold, approve=True))
    do(agent.send("b", "wait", held=held.value.hold))
    assert [message.text for message in do(run.agents["b"].receive())] == ["wait"]

    do(run.decide(isolate=["a"]))
    with pytest.raises(cordon.Refused, match="tool_refused"):
        do(tool("cut"))
    assert ran == ["free", "held"]


@pytest.mark.one_node
def test_the_tail_resumes_after_a_crash_and_ends_at_the_seal(connect, do, start_proxy):
    proxy = start_proxy("--listen", f"127.0.0.1:{free_port()}")
    run = do(connect("http://{}:{}".format(*proxy.address), proxy.admin).create_run(["a", "b"]))
    tail = run.tail(bodies=True)
    assert step(do, tail)["seq"] == 0
    do(run.agents["a"].send("b", "one\u2028\n\nline"))
    do(run.agents["b"].receive())
    assert step(do, tail)["body"] == "one\u2028\n\nline"
    proxy.crash()
    do(run.decide(isolate="a", dry_run=True))
    do(run.record("assessment", agent="a", score=1))
    do(run.seal())
    assert [(e["seq"], e["event"]) for e in iter(lambda: step(do, tail), None)] == [
        (2, "assessment")
    ]
    proxy.stop()
    with pytest.raises(cordon.Unreachable):
        step(do, run.tail(patience=0.1))


def test_an_export_has_one_length_and_replaces_the_last(client, connect, do, proxy, tmp_path):
    run = do(client.create_run(["a", "b", "c"], runId="r"))
    for name in "ab":
        do(run.decide(isolate=name))
    audited = connect(client.url, f"\ufeff{run.tokens.auditor}\r\n").run("r")
    out = tmp_path / "out"
    assert len(verify(do(audited.export(out))).record["entries"]) == 3
    proxy.offline("export", "r", "--out", tmp_path / "cli")
    assert {f.name for f in out.iterdir()} == {f.name for f in (tmp_path / "cli").iterdir()}
    assert (out / "checkpoint.tlog-proof").exists()

    (out / "trajectories.jsonl").write_text("stale")
    do(audited.export(out, entries=2))
    with pytest.raises(cordon.ApiError, match="entries_out_of_range"):
        do(audited.export(out, entries=99))
    assert len(verify(out).record["entries"]) == 2
    assert not (out / "trajectories.jsonl").exists()
    with pytest.raises(cordon.ApiError, match="forbidden"):
        do(audited.seal())


def test_an_export_has_the_timestamp_or_warns(connect, do, start_proxy, authority, tmp_path):
    proxy, out = start_proxy(*authority.flags), tmp_path / "out"
    run = do(connect("http://{}:{}".format(*proxy.address), proxy.admin).create_run(["a", "b"]))
    do(run.export(out))
    authority.verify((out / "checkpoint.txt").read_bytes(), (out / "checkpoint.tsr").read_bytes())
    do(run.decide(isolate="a"))
    authority.reply = Reply(status=503)
    with pytest.warns(UserWarning, match="it answered 503"):
        do(run.export(out))
    assert not (out / "checkpoint.tsr").exists()


def test_tokens_stay_out_of_reprs_and_errors(client, connect, do):
    run = do(client.create_run(["a", "b"]))
    with pytest.raises(ValueError, match="one line") as bad:
        connect(client.url, f"{client.token}\nmore")
    shown = repr([client, run, run.tokens, run.agents, vars(run), bad.value])
    for token in client.token, run.tokens.defence, run.tokens.auditor, run.tokens.agents["a"]:
        assert token not in shown
    assert do(connect(client.url, run.tokens.agents["a"]).agent(run.id).send("b")).id == 1
    with pytest.raises(cordon.ApiError, match="unauthenticated"):
        step(do, connect(client.url, "unknown").run(run.id).tail())


@pytest.mark.parametrize("variable", ["CORDON_BINARY", "PATH"])
def test_a_private_server_ignores_proxies_and_stops(monkeypatch, variable, coder, do, tmp_path):
    monkeypatch.delenv("CORDON_BINARY", raising=False)
    monkeypatch.setenv(variable, str(BUILD if variable == "PATH" else BUILD / "cordon"))
    for name in "http_proxy", "all_proxy":
        monkeypatch.setenv(name, coder.url)
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(KeyError), cordon.serve() as server:
        other = server.async_client()
        assert do(other.key()) == server.key()
        do(other.close())
        export = server.create_run(["a", "b"]).export(tmp_path)
        assert server.verify(export)["decision"] == "allow"
        (export / "record.json").write_text("{}")
        assert server.verify(export)["decision"] == "deny"
        raise KeyError
    assert coder.received == []
    with cordon.Client(server.url, "x", trust_env=False) as late, pytest.raises(cordon.Unreachable):
        late.key()


@pytest.mark.parametrize("kind", [cordon.Client, cordon.AsyncClient])
def test_no_proxy_is_shown_a_token_for_loopback(monkeypatch, proxy, coder, do, kind):
    for name in "HTTP_PROXY", "http_proxy", "all_proxy":
        monkeypatch.setenv(name, coder.url)
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)

    def key_at(host):
        client = kind(f"http://{host}:{proxy.address[1]}", proxy.admin, verify=False)
        try:
            return do(client.key())
        finally:
            do(client.close())

    for host in "127.0.0.1", "localhost", "127.1":
        assert "PUBLIC KEY" in key_at(host)
    assert coder.received == []
    assert key_at("cordon.invalid") == ""  # The stand-in for the proxy answers.
    assert len(coder.received) == 1


def test_the_maker_of_a_run_reaches_every_route_and_setting(client, connect, do, files):
    first = do(client.create_run(["a", "b"], tools={"old": {"url": files.url}}))
    changed = do(first.call("PUT", "upstreams", "tools", "old", body={"headers": {"X-Key": "k"}}))
    assert changed["headerNames"] == ["X-Key"]
    with pytest.raises(cordon.ApiError, match="forbidden"):
        do(connect(client.url, first.tokens.defence).run(first.id).call("POST", "rollover"))
    second = do(first.rollover(tools={"new": {"url": files.url}}, principal="boss"))
    assert set(second.agents) == {"a", "b", "boss"}
    assert do(second.set_upstream("tools", "new", headers={"X-New": "k"}))["headerNames"] == [
        "X-New"
    ]


def test_a_server_that_cannot_start_says_why(tmp_path):
    with pytest.raises(cordon.CordonError, match="CORDON_BINARY"), cordon.serve(binary=tmp_path):
        pass
    misspelt = cordon.serve("--colour", binary=BUILD / "cordon")
    with pytest.raises(cordon.CordonError, match="--colour"), misspelt:
        pass


def test_a_long_lived_team(client, do, coder, tmp_path):
    first = do(client.create_run(["a", ODD, "gone"], alias="team"))
    sender, reader, tail = first.agents["a"], first.agents[ODD], client.run("team").tail()
    assert step(do, tail)["event"] == "topology"
    do(sender.send(ODD, "one"))
    assert [message.text for message in do(reader.receive())] == ["one"]
    do(client.run("team").rollover())
    do(sender.send(ODD, "two"))
    assert [message.text for message in do(reader.receive())] == ["two"]

    third = do(client.run("team").rollover(["a", ODD, "new"], "complete"))
    assert list(third.agents) == ["new"]
    changed = do(third.set_upstream("agents", ODD, url=coder.url, headers={"X-Key": "k"}))
    assert changed["headerNames"] == ["X-Key"]
    do(third.agents["new"].send(ODD, "three"))
    assert coder.bodies == [b"three"]
    do(third.seal())
    events = [entry["event"] for entry in iter(lambda: step(do, tail), None)]
    assert events == ["delivery", "topology", "delivery", "topology", "delivery"]
    assert verify(do(client.run("team").export(tmp_path / "out"))).record["runId"] == third.id

    do(first.delete())
    with pytest.raises(cordon.ApiError, match="run_not_found"):
        do(client.run(first.id).state())


def test_a_rollover_takes_the_agents_of_a_run_with_no_alias_along(client, do):
    first = do(client.create_run(["a", "b", "gone"]))
    do(first.agents["a"].send("b", "one"))
    assert len(do(first.agents["b"].receive())) == 1
    second = do(first.rollover(["a", "b"]))
    assert list(second.agents) == ["a", "b"] and second.tokens.auditor == first.tokens.auditor
    do(second.agents["a"].send("b", "two"))
    assert [message.text for message in do(second.agents["b"].receive())] == ["two"]
    with pytest.raises(cordon.ApiError, match="run_not_sealed"):
        do(second.delete())


def test_a_rollover_keeps_a_principal_that_it_does_not_list(client, do):
    first = do(client.create_run(["a", "gone"], principal="user"))
    second = do(first.rollover(["a"]))
    assert second.agents.keys() == {"a", "user"}
    assert do(second.agents["user"].hop("a", "Go on."))["entry"]["sender"] == "user"


def test_hops_arguments_and_results(client, do):
    flow = {"results": {"book": "trusted"}, "sinks": {"pay": ["to"]}, "onViolation": "refuse"}
    run = do(
        client.create_run(["a"], principal="user", tools={"notes": {"shared": True}}, flow=flow)
    )
    agent = run.agents["a"]
    assert do(agent.hop("notes", b"\xff"))["entry"]["receiver"] == "notes"
    assert do(agent.hop_from("notes", "text"))["entry"]["sender"] == "notes"
    do(agent.show_result(do(agent.ask("book"))["seq"], {"name": "alice"}))
    do(agent.ask("web"))
    do(agent.ask("pay", arguments={"to": "alice"}))
    with pytest.raises(cordon.Refused):
        do(agent.ask("pay", arguments={"to": "mallory"}))


def test_under_retention_a_cut_reaches_the_open_run(client, do, proxy):
    run = do(client.create_run(["a", "b"], "complete", alias="shop", retention={}))
    proxy.call("POST", "/v1/runs/shop/rollover", proxy.admin).expect(201)
    do(run.decide(isolate="a"))
    state = do(run.state())
    assert state["runId"] != run.id and "a" in state["isolated"]
