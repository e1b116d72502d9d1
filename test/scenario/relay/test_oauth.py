"""Cordon gets and renews its own access tokens for upstreams."""

import base64
import contextlib
import json
import os
import socket
import sqlite3
from urllib.parse import parse_qsl, unquote_plus

import pytest
from harness import HANG_UP, Reply, cordon, in_background, wait_until
from harness.cluster import Cluster
from harness.intents import act, bind, held, opinion, resolve
from harness.mcp_wire import as_json, post, response, rpc
from harness.provider import Provider
from harness.up import up

CLIENT, SECRET = "the:client", "s3cret +&=%:~/"


def answer(status=200, **members):
    return Reply(json.dumps(members).encode(), status, {"Content-Type": "application/json"})


def giving(provider, **members):
    """Numbers the tokens by the requests that the provider has had."""
    usual = {"token_type": "Bearer", "expires_in": 3600}
    return lambda _: answer(access_token=f"access-{len(provider.received)}", **usual | members)


@pytest.fixture
def provider(proxy, start_receiver):
    provider = start_receiver()
    provider.reply = giving(provider)
    provider.oauth = {"tokenUrl": provider.url, "clientId": CLIENT, "clientSecret": SECRET}
    proxy.secrets |= {"s3cret", "access-1"}
    return provider


def bearers(receiver):
    return [message.headers["Authorization"] for message in receiver.received]


@pytest.mark.slow
def test_an_mcp_server_accepts_the_token_of_a_real_provider(proxy):
    jwt = pytest.importorskip("jwt")
    from mcp.server.auth.provider import AccessToken
    from mcp.server.auth.settings import AuthSettings
    from mcp.server.mcpserver import MCPServer
    from relay.python_sdk_servers import serving

    def app(url):
        class Verifier:
            async def verify_token(self, token):
                key = jwt.PyJWKClient(real.issuer + "/jwks").get_signing_key_from_jwt(token)
                said = jwt.decode(token, key, ["RS256"], audience=url, issuer=real.issuer)
                return AccessToken(token=token, client_id=said["sub"], scopes=said["scope"].split())

        auth = AuthSettings(
            issuer_url=real.issuer,
            resource_server_url=url,
            required_scopes=["read"],
            validate_token_resource=False,
        )
        server = MCPServer("kit", log_level="ERROR", token_verifier=Verifier(), auth=auth)
        server.add_tool(lambda: "the answer", name="ask")
        return server.streamable_http_app(stateless_http=True, json_response=True)

    def call(server):
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ask"}}
        headers = {"Accept": "application/json, text/event-stream"}
        return run.use_tool("coder", server, body, headers=headers).body

    with Provider({CLIENT: SECRET}) as real, serving(app) as url:
        bare = {"url": url + "/mcp", "protocol": "mcp"}
        oauth = {"tokenUrl": real.token_url, "clientId": CLIENT, "clientSecret": SECRET}
        oauth |= {"scope": "read write", "resource": url}
        wrong = oauth | {"clientSecret": "another"}
        tools = {"bare": bare, "kit": bare | {"oauth": oauth}, "wrong": bare | {"oauth": wrong}}
        run = proxy.create_run(tools=tools)
        assert b"the answer" in call("kit")
        assert b"the answer" not in call("bare")
        assert b"401 with invalid_client" in call("wrong")


@pytest.mark.both_stores
def test_one_token_serves_every_upstream_and_outlasts_a_rollover(
    proxy, team, provider, coder, files, start_receiver
):
    inspector = start_receiver()
    own = {"oauth": provider.oauth | {"scope": "a b", "audience": "https://x/?y"}}
    tools = {"files": {"url": files.url, **own}}
    run = team(own, tools=tools, inspector={"url": inspector.url, **own})
    provider.wait_for(1)  # No call has needed it yet.
    [asked] = provider.received
    pair = base64.b64decode(asked.headers["Authorization"].removeprefix("Basic ")).decode()
    assert [unquote_plus(part) for part in pair.split(":")] == [CLIENT, SECRET]
    form = {"grant_type": "client_credentials", "scope": "a b", "audience": "https://x/?y"}
    assert dict(parse_qsl(asked.body.decode())) == form

    run.send("planner", "coder").expect(200)
    run = run.roll_over()
    run.use_tool("coder", "files").expect(200)
    assert bearers(coder) == bearers(files) == bearers(inspector) == ["Bearer access-1"]
    assert b"access-1" not in proxy.stored_bytes()
    assert "s3cret" not in json.dumps([run.state(), run.manifest(), run.entries()])
    proxy.crash()
    run.use_tool("coder", "files").expect(200)
    assert bearers(files)[1:] == ["Bearer access-2"]


def test_calls_share_one_request_and_a_cut_during_the_wait_stops_one(proxy, team, provider, coder):
    provider.hold(answer(access_token="late"))
    run = team({"oauth": provider.oauth})
    kept = [in_background(run.send, "tester", "coder") for _ in range(5)]
    cut = in_background(run.send, "planner", "coder")
    wait_until(lambda: proxy.metric("cordon_open_requests") >= 7)
    provider.wait_for(1)
    assert run.deliveries() == []
    run.send("tester", "planner").expect(200)
    run.isolate("planner")
    provider.release()
    assert [each.result().status for each in [*kept, cut]] == [200] * 5 + [403]
    assert bearers(coder) == ["Bearer late"] * 5 and len(provider.received) == 1
    assert ("planner", "coder", "dropped") in run.deliveries()


def test_a_token_in_use_is_renewed_in_the_background(proxy, tooled, provider, files):
    provider.reply = giving(provider, expires_in="3")
    run = tooled({"oauth": provider.oauth})
    run.use_tool("coder", "files").expect(200)
    provider.wait_for(2)
    wait_until(lambda: proxy.metric("cordon_oauth_tokens_total") == 2)
    run.use_tool("coder", "files").expect(200)
    assert bearers(files) == ["Bearer access-1", "Bearer access-2"]


@pytest.mark.slow
def test_an_idle_run_and_a_refused_agent_ask_for_no_token(proxy, tooled, provider, start_receiver):
    provider.reply = giving(provider, expires_in=1)
    run = tooled({"oauth": provider.oauth})
    provider.wait_for(1)
    run.isolate("coder")
    let_tokens_expire(tooled, provider, start_receiver)
    run.use_tool("coder", "files").expect(403)
    assert len(provider.received) == 1
    run.use_tool("planner", "files").expect(200)
    assert len(provider.received) == 2


def test_a_401_drops_the_token_but_only_so_often(proxy, tooled, provider, files):
    files.reply = Reply(status=401)
    run = tooled({"oauth": provider.oauth})
    for _ in range(8):
        run.use_tool("coder", "files").expect(401)
    assert bearers(files)[:4] == [f"Bearer access-{number}" for number in (1, 2, 3, 4)]
    assert len(files.received) == len(run.events("tool_call")) == 8
    assert len(provider.received) < 7 and proxy.metric("cordon_oauth_dropped_tokens_total") >= 3


def test_a_provider_that_takes_the_secret_only_in_the_form(tooled, provider, files):
    def reply(message):
        form = dict(parse_qsl(message.body.decode()))
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT, SECRET):
            return answer(401, error="invalid_client")
        return giving(provider)(message)

    provider.reply, files.reply = reply, Reply(status=401)
    run = tooled({"oauth": provider.oauth})
    for _ in range(2):
        run.use_tool("coder", "files").expect(401)
    assert bearers(files) == ["Bearer access-2", "Bearer access-3"]
    assert bearers(provider)[1:3] == [None, None]


def test_each_form_of_a_good_answer_is_taken(tooled, provider, files):
    members = ['"token_type":"bEARER"', '"token_type":null', '"x":[{"error":"no"}]']
    members += [f'"expires_in":{each}' for each in ("0", "-5", '"600"', '"nan"', "1e300", "9" * 30)]
    for count, member in enumerate(members, 1):
        provider.reply = Reply(f'{{"access_token":"t\\/{count}",{member}}}'.encode())
        run = tooled({"oauth": provider.oauth | {"scope": str(count)}})
        for _ in range(2):
            run.use_tool("coder", "files").expect(200)
        assert (bearers(files)[-1], len(provider.received)) == (f"Bearer t/{count}", count)


def test_without_a_token_nothing_is_sent_or_journaled(proxy, team, provider, coder, planner):
    failures = [
        (answer(400, error="invalid_scope", error_description=SECRET), "400 with invalid_scope"),
        (answer(500, error=SECRET), "500 with no error code"),
        (answer(access_token="a\r\nX: y"), "no access_token"),
        (answer(access_token="a\0b"), "no access_token"),
        (answer(access_token="é"), "no access_token"),
        (answer(access_token="a", token_type="DPoP"), "other than Bearer"),
        (Reply(b"<html>"), "no JSON object"),
        (Reply(b" " * 70_000), "over the limit"),
        (Reply(status=307, headers={"Location": planner.url}), "a redirect"),
        (HANG_UP, "provider failed"),
    ]
    for count, (provider.reply, words) in enumerate(failures):
        run = team({"oauth": provider.oauth | {"scope": str(count)}})
        detail = run.send("planner", "coder").expect(502).json["detail"]
        assert words in detail and "s3cret" not in detail
        assert run.deliveries() == []
    assert coder.received == planner.received == []
    assert proxy.metric("cordon_oauth_failing_clients") == len(failures)
    proxy.restart()
    assert "400 with invalid_scope" in proxy.log


def test_a_failing_provider_is_left_alone_and_then_asked_again(proxy, tooled, provider):
    provider.reply = Reply(status=503)
    run = tooled({"oauth": provider.oauth})
    for _ in range(40):
        run.use_tool("coder", "files").expect(502)
    assert proxy.metric("cordon_oauth_failures_total") == len(provider.received) < 7
    provider.reply = giving(provider)
    wait_until(lambda: run.use_tool("coder", "files").status == 200)
    assert proxy.metric("cordon_oauth_failing_clients") == 0


def test_a_stalled_provider_is_a_504_and_a_dead_one_an_outage_of_the_inspector(
    proxy, team, provider, planner
):
    with contextlib.closing(socket.create_server(("127.0.0.1", 0))) as stalled:
        url = f"http://127.0.0.1:{stalled.getsockname()[1]}/"
        own = {"oauth": provider.oauth | {"tokenUrl": url}, "timeoutMs": 50}
        team(own).send("planner", "coder").expect(504)
    closed = {"failurePosture": "fail_closed"}
    run = team(inspector={"url": planner.url, "onFailure": closed, **own})
    run.send("planner", "coder").expect(503, "defence_unavailable")
    proxy.restart()
    assert "the inspector failed: Cordon has no access token" in proxy.log
    assert planner.received == []


@pytest.mark.both_stores
def test_it_is_changed_and_removed_and_stays_with_its_url(proxy, tooled, provider, files):
    def bearer():
        run.use_tool("coder", "files").expect(200)
        return bearers(files)[-1]

    def put(**members):
        return run.put_upstream("tools", "files", **members)

    run = tooled()
    assert put(oauth=provider.oauth).expect(200).json["oauth"] is True
    put(timeoutMs=9000).expect(200)
    assert bearer() == "Bearer access-1"
    assert b"clientId" in put(oauth={"tokenUrl": files.url}).expect(400).body
    assert b"both" in put(headers={"authorization": "x"}).expect(400).body
    proxy.restart()
    assert bearer() == "Bearer access-2"
    put(url=files.url + "other").expect(200)
    assert bearer() is None
    put(oauth=provider.oauth).expect(200)
    put(oauth={}).expect(200)
    assert bearer() is None
    run = run.roll_over(tools={"files": {"oauth": provider.oauth}})
    assert bearer() == "Bearer access-2"
    run = run.roll_over(remove=["/tools/files/oauth"])
    assert bearer() is None


def test_a_plan_names_the_secret_and_does_not_show_it(proxy, provider, files):
    def settings(oauth):
        tools = {"files": {"url": files.url, "oauth": oauth}}
        return {"agents": ["coder", "planner"], "edges": "complete", "tools": tools}

    run = proxy.create_run(**settings(provider.oauth))
    assert run.put_settings(settings(provider.oauth), True).expect(200).json["changes"] == []
    changed = settings(provider.oauth | {"clientSecret": "s3cret-2"})
    plan = run.put_settings(changed, True).expect(200)
    assert plan.json["changes"] == [
        {"setting": "/tools/files/oauth/clientSecret", "change": "changed"}
    ]
    assert b"s3cret" not in plan.body
    run.put_settings(changed).expect(200)
    run.use_tool("coder", "files").expect(200)
    wanted = "Basic " + base64.b64encode(b"the%3Aclient:s3cret-2").decode()
    assert wanted in bearers(provider)
    run.put_settings(settings({})).expect(200)
    run.use_tool("coder", "files").expect(200)
    assert bearers(files)[-1] is None


@pytest.mark.parametrize(
    ("tool", "secret", "words"),
    [
        ("url: http://127.0.0.1:1/", "12345", None),
        ("url: http://127.0.0.1:1/", "s3cret\n", "no line break"),
        ("url: http://127.0.0.1:1/, headers: {Authorization: x}", "s3cret", "both"),
        ("command: cat", "s3cret", "command"),
    ],
)
def test_a_team_file_is_checked(tmp_path, monkeypatch, tool, secret, words):
    oauth = '{tokenUrl: "http://127.0.0.1:1/", clientId: 7, clientSecret: "${KEY}"}'
    file = tmp_path / "team.yaml"
    file.write_text(
        f"alias: t\nagents: [a, b]\nedges: []\ntools:\n  x: {{{tool}, oauth: {oauth}}}\n"
    )
    monkeypatch.setenv("KEY", secret)
    done = cordon("check", file, status=1 if words else 0)
    assert (words or "") in done.stderr and "s3cret" not in done.stderr + done.stdout


def let_tokens_expire(tooled, provider, start_receiver):
    """Another client's renewal, after two seconds, shows that a token of one second has expired."""
    clock = start_receiver()
    clock.reply = giving(clock, expires_in=3)
    tooled({"oauth": provider.oauth | {"tokenUrl": clock.url}}).use_tool("coder", "files")
    clock.wait_for(2)


def test_an_agents_401_takes_the_token_from_nobody_else(
    proxy, team, tooled, provider, coder, files, start_receiver
):
    inspector, own = start_receiver(), {"oauth": provider.oauth}
    opened = {"failurePosture": "fail_open"}
    run, other = (
        team(own, inspector={"url": inspector.url, "onFailure": opened, **own}),
        tooled(own),
    )
    run.send("planner", "coder").expect(200)
    provider.reply, coder.reply = Reply(status=429), Reply(status=401)
    run.send("planner", "coder").expect(401)
    wait_until(lambda: proxy.metric("cordon_oauth_failures_total"))
    run.send("coder", "planner", b"to be seen").expect(200)
    assert b"to be seen" in inspector.bodies[-1] and run.state()["outages"] == []
    other.use_tool("coder", "files").expect(200)
    assert bearers(files) == ["Bearer access-1"]
    run.send("planner", "coder").expect(502)


def test_a_run_with_another_secret_neither_gets_nor_spoils_the_token(tooled, provider, files):
    run = tooled({"oauth": provider.oauth})
    run.use_tool("coder", "files").expect(200)
    provider.reply = answer(401, error="invalid_client")
    other = tooled({"oauth": provider.oauth | {"clientSecret": "a guess"}})
    other.use_tool("coder", "files").expect(502)
    run.use_tool("coder", "files").expect(200)
    assert bearers(files) == ["Bearer access-1"] * 2


def test_a_slow_provider_is_no_outage_of_the_inspector(team, provider, start_receiver):
    provider.hold(answer(access_token="late"))
    inspector, own = start_receiver(), {"oauth": provider.oauth}
    opened = {"failurePosture": "fail_open"}
    run = team(inspector={"url": inspector.url, "onFailure": opened, "timeoutMs": 800, **own})
    sending = in_background(run.send, "planner", "coder")
    team(own | {"timeoutMs": 1200}).send("planner", "coder").expect(504)
    provider.release()
    sending.result().expect(200)
    assert bearers(inspector) == ["Bearer late"] and run.state()["outages"] == []


def test_the_inspector_is_not_shown_calls_that_cannot_leave(team, provider, start_receiver):
    provider.reply, inspector = Reply(status=503), start_receiver()
    run = team({"oauth": provider.oauth}, inspector={"url": inspector.url})
    run.send("planner", "coder").expect(502)
    assert inspector.received == []


@pytest.mark.slow
def test_a_token_that_expires_during_an_inspection_or_a_hold_is_not_sent(
    team, tooled, provider, coder, files, start_receiver
):
    provider.reply = giving(provider, expires_in=1)
    inspector, own = start_receiver(), {"oauth": provider.oauth}
    inspector.hold(Reply())
    holding = tooled(own)
    bind(holding, "coder", {"description": "Anything"})
    hold = held(holding.use_tool("coder", "files"))
    run = team(own, inspector={"url": inspector.url, "timeoutMs": 20000})
    sending = in_background(run.send, "planner", "coder")
    inspector.wait_for(1)
    let_tokens_expire(tooled, provider, start_receiver)
    provider.reply = answer(access_token="fresh")
    inspector.release()
    sending.result().expect(200)
    assert resolve(holding, hold, True).status < 300
    holding.use_tool("coder", "files", headers={"Cordon-Held": str(hold)}).expect(200)
    assert bearers(coder) == bearers(files)[-1:] == ["Bearer fresh"]
    assert len(inspector.received) == 1


@pytest.mark.slow
def test_a_secret_that_was_replaced_is_not_sent_again(tooled, provider, start_receiver):
    provider.reply = giving(provider, expires_in=2)
    run = tooled({"oauth": provider.oauth})
    run.use_tool("coder", "files").expect(200)
    run.put_upstream("tools", "files", oauth={}).expect(200)
    asked = len(provider.received)
    let_tokens_expire(tooled, provider, start_receiver)
    assert len(provider.received) == asked


@pytest.mark.slow
@pytest.mark.sqlite
def test_a_call_leaves_with_a_token_that_came_during_its_commit(proxy, tooled, provider, files):
    provider.reply = giving(provider, expires_in=2)
    run = tooled({"oauth": provider.oauth})
    run.use_tool("coder", "files").expect(200)
    with contextlib.closing(sqlite3.connect(proxy.data / "cordon.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        calling = in_background(run.use_tool, "coder", "files")
        wait_until(lambda: proxy.metric("cordon_oauth_tokens_total") >= 2)
    calling.result().expect(200)
    assert bearers(files)[1] != "Bearer access-1"


def test_the_evaluator_gets_a_token_and_without_one_the_action_is_held(
    team, provider, start_receiver
):
    def attempt(scope):
        own = {"url": evaluator.url, "timeoutMs": 9000, "oauth": provider.oauth | {"scope": scope}}
        run = team(intent={"evaluator": own})
        bind(run, "coder", {"description": "Fix the login bug"})
        return act(run, "coder", "READ git://app/a")

    evaluator = start_receiver()
    evaluator.reply = opinion("within", 0.1)
    attempt("first").expect(201)
    provider.reply = Reply(status=503)
    held(attempt("second"))
    assert bearers(evaluator) == ["Bearer access-1"]


def test_a_card_on_another_server_gets_no_token(team, provider, coder, files):
    coder.reply = files.reply = as_json({"url": coder.url})
    run = team({"protocol": "a2a", "oauth": provider.oauth})
    for place in {}, {"cardUrl": coder.url + "card"}, {"cardUrl": files.url + "card"}:
        run.put_upstream("agents", "coder", **place).expect(200)
        run.send("planner", "coder", None, "/.well-known/agent-card.json", "GET").expect(200)
    assert (bearers(coder), bearers(files)) == (["Bearer access-1"] * 2, [None])


def test_all_of_an_mcp_session_carries_the_token(tooled, provider, files):
    session = {"Mcp-Session-Id": "one"}
    files.reply = as_json(response(tools=[]), **session)
    run = tooled({"protocol": "mcp", "oauth": provider.oauth})
    post(run, rpc("initialize", protocolVersion="2025-06-18", capabilities={})).expect(200)
    post(run, rpc("tools/list"), session).expect(200)
    run.use_tool("coder", "files", None, method="DELETE", headers=session).expect(200)
    assert bearers(files) == ["Bearer access-1"] * 3

    provider.reply = Reply(status=503)
    run = tooled({"protocol": "mcp", "oauth": provider.oauth | {"scope": "other"}})
    assert "no access token" in post(run, rpc("tools/list")).json["error"]["message"]
    assert len(files.received) == 3


def test_the_provider_is_reached_through_the_outgoing_proxy(start_proxy, provider, files):
    proxy = start_proxy("--upstream-proxy", provider.url)
    oauth = provider.oauth | {"tokenUrl": "http://login.invalid/token"}
    run = proxy.create_run(tools={"files": {"url": files.url, "oauth": oauth}})
    run.use_tool("coder", "files").expect(200)
    assert [got.target for got in provider.received] == [oauth["tokenUrl"]]
    assert bearers(files) == ["Bearer access-1"]


def test_calls_that_wait_outlive_their_caller_a_rollover_and_a_stop(
    proxy, team, provider, coder, planner
):
    provider.hold(answer(access_token="late"))
    own = {"oauth": provider.oauth}
    runs = [team(own), team(inspector={"url": planner.url, **own})]
    waiting = [in_background(run.send, "planner", "coder") for run in runs]
    with proxy.connect() as first, proxy.connect() as second:
        for client, run in zip((first, second), runs, strict=True):
            client.start("GET", run.path + "/agents/coder", run.tokens["planner"])
        wait_until(lambda: proxy.metric("cordon_open_requests") >= 5)
    for run in runs:
        run.roll_over()
    proxy.process.terminate()
    provider.release()
    assert [each.result().status for each in waiting] == [409, 409]
    assert proxy.wait() == 0 and coder.received == []


@pytest.mark.slow
def test_a_node_that_takes_over_gets_its_own_token(store, tmp_path, provider, files):
    with Cluster(store, tmp_path) as cluster:
        owner, other = cluster.add_node(), cluster.add_node()
        run = owner.create_run(tools={"files": {"url": files.url}})
        run.put_upstream("tools", "files", oauth=provider.oauth).expect(200)
        run.proxy = other
        run.use_tool("coder", "files").expect(200)
        owner.stop()
        run.use_tool("coder", "files").expect(200)
    assert bearers(files) == ["Bearer access-1", "Bearer access-2"]


def test_a_team_file_from_check_to_export(tmp_path, provider, files, start_receiver):
    def command(*words, secret=SECRET):
        url = "http://{}:{}".format(*server.address)
        env = os.environ | {"CORDON_URL": url, "CORDON_TOKEN": server.admin, "KEY": secret}
        done = cordon(*words, cwd=tmp_path, env=env)
        assert "s3cret" not in done.stdout + done.stderr
        return done.stdout

    own = {"url": files.url, "oauth": provider.oauth | {"clientSecret": "${KEY}"}}
    team = {"tools": {"files": own}, "inspector": own, "intent": {"evaluator": own}}
    with up(tmp_path, "--log-level", "debug", env={"KEY": SECRET}, **team) as server:
        server.secrets |= {"s3cret", "access-1"}
        server.run.use_tool("coder", "files").expect(200)
        apply = ("apply", "--data", server.data, "--json")
        assert json.loads(command(*apply))["changes"] == []
        command("check", server.file, secret="s3cret-unused")
        plan = command(*apply, "--dry-run", secret="s3cret-unused")
        assert plan.count("/oauth/clientSecret") == 3
        command(*apply, "--yes", secret="s3cret-2")
        server.run.use_tool("coder", "files").expect(200)
    assert bearers(files) == ["Bearer access-1", "Bearer access-2"] and len(provider.received) == 2
    exported = [path for path in (tmp_path / "data-export").rglob("*") if path.is_file()]
    assert exported and not [path for path in exported if b"s3cret" in path.read_bytes()]
