"""Cordon gets and renews its own access tokens for upstreams."""

import base64
import contextlib
import json
import socket
from urllib.parse import parse_qsl, unquote_plus

import pytest
from harness import HANG_UP, Reply, cordon, in_background, wait_until
from harness.provider import Provider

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
    # Another client's renewal, after two seconds, shows that the first token has expired.
    clock = start_receiver()
    clock.reply = giving(clock, expires_in=3)
    tooled({"oauth": provider.oauth | {"tokenUrl": clock.url}}).use_tool("coder", "files")
    clock.wait_for(2)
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


def test_a_stalled_provider_is_a_504_or_an_outage_of_the_inspector(proxy, team, provider, planner):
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
        ("url: http://127.0.0.1:1/", "s3cret\n", "one line"),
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
