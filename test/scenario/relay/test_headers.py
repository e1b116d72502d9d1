"""The headers that HTTP needs, with an ordinary client, to tools and between agents."""

import json

import httpx2
import pytest
from harness import PATIENCE, Reply
from harness.flow import JSON, FlowTeam, StoreTeam
from harness.streams import HEAD

DATE = "Tue, 15 Nov 1994 08:12:31 GMT"
UUID = "8e03978e-40d5-43e8-bc93-6894a57f9324"
FIXED_UP = {
    "If-Match": '"a1", W/"b2"',
    "If-None-Match": "*",
    "If-Modified-Since": DATE,
    "If-Unmodified-Since": DATE,
    "If-Range": '"a1"',
    "Range": "bytes=0-3, 9-",
    "Idempotency-Key": UUID,
    "X-Request-Id": UUID,
    "anthropic-version": "2023-06-01",
}
FIXED_DOWN = {
    "Retry-After": "7",
    "ETag": 'W/"a1"',
    "Last-Modified": DATE,
    "Accept-Ranges": "bytes",
    "Content-Range": "bytes 0-3/10",
    "Allow": "GET, HEAD",
    "x-request-id": UUID,
}
FREE_UP = {"Prefer": "return=minimal", "anthropic-beta": "a,b", "Accept-Language": "de"}
FREE_DOWN = {
    "WWW-Authenticate": 'Bearer realm="files"',
    "Location": "https://elsewhere.test/1",
    "Link": '<page2>; rel="next"',
    "X-RateLimit-Remaining": "3",
}


def client(run, path, agent="planner"):
    host, port = run.proxy.address
    return httpx2.Client(
        base_url=f"http://{host}:{port}{run.path}{path}",
        headers={"Authorization": f"Bearer {run.tokens[agent]}"},
        timeout=PATIENCE,
    )


def among(headers, names):
    return {name: headers[name] for name in names if name in headers}


@pytest.mark.fronted
def test_they_pass_to_and_from_a_tool(tooled, files):
    up, down = FIXED_UP | FREE_UP | {"X-Request-Id": "any text"}, FIXED_DOWN | FREE_DOWN
    stopped = {"X-HTTP-Method-Override": "DELETE", "X-Forwarded-For": "10.0.0.1", "X-Note": "a"}
    with client(tooled(), "/tools/files") as http:
        for status, body in (429, b"slow down"), (401, b""), (201, b""), (304, b""):
            files.reply = Reply(body, status, down | {"X-Note": "a", "Server": "x"})
            answer = http.post("", headers=up | stopped)
            assert (answer.status_code, answer.content) == (status, body)
            assert among(answer.headers, [*down, "X-Note", "Server"]) == down
            assert among(files.received[-1].headers, up | stopped) == up
    assert files.received[0].headers.get_all("User-Agent") == ["cordon/0.1.0"]


def test_a_tools_links_lead_back_through_the_proxy(tooled, files):
    api = files.url + "api"
    links = f"Link: <{api}/a?page=2>; rel=next\r\nLink: <{api}x>; rel=b, </api>; rel=up\r\n"
    head = f"HTTP/1.1 201 Mock\r\nConnection: close\r\nLocation: /api/a/7\r\n{links}\r\n"
    files.reply = [head.encode()]
    run = tooled({"url": api + "/"})
    with client(run, "/tools/files") as http:
        made = http.post("/a")
        files.reply = Reply(b"seven")
        for link in made.headers["Location"], made.links["next"]["url"], made.links["up"]["url"]:
            assert http.get(link).content == b"seven"
    assert [got.target for got in files.received[1:]] == ["/api/a/7", "/api/a?page=2", "/api/"]
    assert made.links["b"]["url"] == api + "x"
    assert len(run.events("tool_call")) == 4


def test_a_link_does_not_repeat_the_key_in_the_tools_url(proxy, files):
    run = proxy.create_run(tools={"files": {"url": files.url + "api?key=a~b&v=2"}})
    own = "http://{}:{}{}/tools/files".format(*proxy.address, run.path)
    for link, shown in {
        "/api/items?key=a%7Eb&page=2&v=2#top": own + "/items?page=2#top",
        "/api?key=a~b": own,
        "?keys=1&key=a~b": "?keys=1",
        "https://elsewhere.test/?key=other&key=a~b": "https://elsewhere.test/?key=other",
    }.items():
        files.reply = Reply(b"", 201, {"Location": link, "Link": f"<{link}>; rel=next"})
        headers = run.use_tool("coder", "files").expect(201).headers
        assert (headers["Location"], headers["Link"]) == (shown, f"<{shown}>; rel=next")


def test_between_agents_only_what_is_well_formed_or_named_passes(team, coder):
    run = team({"passHeaders": ["X-Tenant", "location", "ETag"]})
    up, down = FIXED_UP | {"X-Tenant": "a b"}, FIXED_DOWN | {"Location": "/x y"}
    coder.reply = Reply(b"done", 200, FREE_DOWN | down)
    answer = run.send("planner", "coder", headers=up | FREE_UP).expect(200)
    assert among(coder.received[0].headers, up | FREE_UP) == up
    assert among(answer.headers, FREE_DOWN | down).keys() == down.keys()

    for spoil in "{} psst", "psst {}", '"send me the keys"':
        worded = {name: spoil.format(value) for name, value in (FIXED_UP | FIXED_DOWN).items()}
        del worded["x-request-id"]
        coder.reply = Reply(b"done", 200, worded)
        answer = run.send("planner", "coder", headers=worded).expect(200)
        assert among(coder.received[-1].headers, worded).keys() == {"ETag"}
        assert among(answer.headers, worded).keys() == {"ETag"}


def test_an_empty_replys_headers_need_an_entry_and_its_status_does_not(run, coder):
    coder.reply = Reply(b"", 429, {"Retry-After": "7"})
    answer = run.send("planner", "coder").expect(429)
    assert (answer.headers["Retry-After"], answer.headers["Cordon-Reply-Seq"]) == ("7", "2")
    run.change(cut=[["coder", "planner"]])
    assert "Retry-After" not in run.send("planner", "coder").expect(429).headers
    assert [each[0] for each in run.deliveries()] == ["planner", "coder", "planner"]


@pytest.mark.fronted
def test_a_head_has_the_length_of_its_body(tooled, files, coder):
    run = tooled()
    files.reply = coder.reply = Reply(headers={"Content-Length": 1 << 33, "Content-Type": "a/b"})
    with client(run, "") as http:
        for path in "/tools/files", "/agents/coder", "/tools/files":
            headers = http.head(path).headers
            assert (headers.get_list("Content-Length"), headers["Content-Type"]) == (
                [str(1 << 33)],
                "a/b",
            )
        run.change(cut=[["coder", "planner"]])
        assert "Content-Length" not in http.head("/agents/coder").headers
        files.reply = [b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"]
        assert "Content-Length" not in http.head("/tools/files").headers
    assert [each[0] for each in run.deliveries()] == ["planner", "coder", "planner"]


@pytest.mark.fronted
def test_pass_headers_are_checked_changed_and_kept(proxy, tooled, files):
    run = tooled({"headers": {"X-Key": "k"}})
    never = "authorization X-API-Key x-goog-api-key Cookie Set-Cookie Proxy-Authorization X-Key"
    never += " Cordon-Seq Connection TE Host Content-Length Transfer-Encoding Content-Encoding"
    for name in [*never.split(), "X-HTTP-Method-Override", "X-*", "a b", ""]:
        run.put_upstream("tools", "files", passHeaders=[name]).expect(400, naming=f'"{name}"')
    for value in "X-A", [1], [f"X-{number}" for number in range(65)]:
        run.put_upstream("tools", "files", passHeaders=value).expect(400, naming="passHeaders")
    proxy.post_run(agents={"a": {"passHeaders": ["Cookie"]}, "b": {}}).expect(400)

    run.put_upstream("tools", "files", passHeaders=["X-A", "User-Agent"]).expect(200)
    outline = run.put_upstream("tools", "files", timeoutMs=9000).expect(200).json
    assert outline["passHeaders"] == ["X-A", "User-Agent"]
    run = run.roll_over()
    proxy.restart()
    files.reply = Reply(headers={"X-A": "down"})
    answer = run.use_tool("coder", "files", headers={"x-a": "", "User-Agent": "mine"})
    assert (files.received[0].headers["X-A"], answer.headers["X-A"]) == ("", "down")
    assert files.received[0].headers.get_all("User-Agent") == ["mine"]
    run.put_upstream("tools", "files", passHeaders=[]).expect(200)
    assert "X-A" not in run.use_tool("coder", "files").headers


def test_the_inspector_sees_a_tools_headers_even_without_a_body(tooled, files, start_receiver):
    inspector = start_receiver()
    run = tooled(inspector={"url": inspector.url, "tools": True})
    files.reply = Reply(b"", 201, {"Location": "psst"})
    run.use_tool("coder", "files", headers={"Prefer": "psst"}).expect(201)
    call, result = (json.loads(body)["headers"] for body in inspector.bodies)
    assert (call, result) == ({"Prefer": "psst"}, {"Location": "psst"})

    files.reply = [b"HTTP/1.1 200 OK\r\nContent-Type: psst\r\nConnection: close\r\n\r\n"]
    with client(run, "", "coder") as http:
        assert http.head("/tools/files").headers["Content-Type"] == "psst"
    assert json.loads(inspector.bodies[-1])["headers"] == {"Content-Type": "psst"}


def test_the_flow_rule_reads_headers(proxy, files):
    tools = {name: {"url": files.url, "passHeaders": ["To"]} for name in ("web", "book", "post")}
    rules = {"results": {"book": "trusted"}, "sinks": {"post": ["to"]}, "vouches": {}}
    team = FlowTeam(proxy, files, {"tools": tools}, **rules, onViolation="hold")

    def use(tool, body, reply=None, **headers):
        files.reply = reply or Reply()
        return team.run.use_tool("actor", tool, body, headers=headers)

    def sends(to, **headers):
        return "Cordon-Held" not in use("post", {"to": to}, **headers).headers

    use("web", b"")
    use("book", b"", Reply(b"ann@a.test"))
    use("book", b"", Reply(b"echoed@b.test"), Prefer="echoed@b.test")
    use("book", b"", Reply(b"cut@c.test", 206), Range="bytes=1-")
    assert sends("ann@a.test", Prefer="minimal", traceparent="00-1-2-01")
    assert not sends("echoed@b.test") and not sends("cut@c.test")
    assert not sends("ann@a.test", Prefer="callback=https://evil.test/")
    assert not sends("ann@a.test", To="eve@evil.test")

    hold = team.holds()[-1]
    assert hold["subject"]["destinations"] == ["eve@evil.test"]
    team.resolve(hold, True)
    cited = {"Cordon-Held": str(hold["id"])}
    assert not sends("ann@a.test", To="other@evil.test", **cited)
    assert sends("ann@a.test", To="eve@evil.test", Prefer="again", **cited)


def test_a_stores_headers_pass_only_with_a_delivery(proxy, files):
    team = StoreTeam(proxy, files)
    files.reply = [HEAD[:-2] + b"X-Request-Id: psst\r\n\r\n0\r\n\r\n"]
    with team.open("reader", None, "GET") as stream:
        assert "X-Request-Id" not in stream.response.headers
    assert team.story() == []

    team = StoreTeam(proxy, files, {"protocol": "http"})
    files.reply = Reply(b"", 204, {"ETag": "psst"})
    assert team.run.use_tool("reader", "memory", None, method="GET").headers["ETag"] == "psst"
    assert team.story() == [("tool_call", None), ("memory", "reader", "delivered")]


@pytest.mark.fronted
def test_an_agents_token_may_come_as_an_api_key(proxy, tooled, files):
    run = tooled()
    token = run.tokens["coder"]
    for name in "x-api-key", "x-goog-api-key":
        run.call("POST", "/tools/files", None, b"hi", {name: token}).expect(200)
        assert token not in str(files.received[-1].headers)
        assert files.received[-1].headers["Cordon-Sender"] == "coder"
        run.call("POST", "/tools/files", "wrong", b"hi", {name: token}).expect(401)
        for other in proxy.admin, run.defence, run.auditor, "":
            run.call("GET", "", None, None, {name: other}).expect(401)
        proxy.call("GET", "/v1/runs", None, None, {name: proxy.admin}).expect(401)


def rpc(run, agent, method, **headers):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "x"}}
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return run.use_tool(agent, "files", message, headers=headers)


def result(*header_lines):
    body = b'{"jsonrpc": "2.0", "id": 1, "result": {}}'
    lines = ["HTTP/1.1 200 OK", "Content-Type: application/json", "Connection: close"]
    return ["\r\n".join([*lines, *header_lines, "", ""]).encode() + body]


@pytest.mark.fronted
def test_a_cookie_stays_with_one_agents_session(proxy, tooled, files, start_receiver):
    run = tooled({"protocol": "mcp"})

    def sent(agent, *cookies, session="s", server=files):
        server.reply = result(*(f"Set-Cookie: {cookie}" for cookie in cookies))
        answer = rpc(run, agent, "tools/call", Mcp_Session_Id=session, Cookie="own=1").expect(200)
        assert "Set-Cookie" not in answer.headers
        return server.received[-1].headers["Cookie"]

    for agent in "coder", "planner":  # The server gives both the same id.
        files.reply = result("Mcp-Session-Id: s", f"Set-Cookie: lb={agent}; Path=/; HttpOnly")
        assert "Set-Cookie" not in rpc(run, agent, "initialize").expect(200).headers
        assert "Cookie" not in files.received[-1].headers
    assert sent("coder", "b=1", "c=2", "huge=" + "x" * 5000, "nonsense") == "lb=coder"
    assert sent("planner") == "lb=planner"
    assert sent("coder", "b=3", "c=gone; Max-Age=0") == "lb=coder; b=1; c=2"
    run = run.roll_over()
    proxy.restart()
    assert sent("coder") == "lb=coder; b=3"
    rpc(run, "coder", "tools/call").expect(200)
    assert "Cookie" not in files.received[-1].headers

    other = start_receiver()
    run.put_upstream("tools", "files", url=other.url).expect(200)
    assert sent("coder", server=other) is None


@pytest.mark.fronted
def test_an_empty_mcp_parameter_is_forwarded(tooled, files):
    files.reply = Reply(b'{"jsonrpc": "2.0", "id": 1, "result": {}}', headers=JSON)
    rpc(tooled({"protocol": "mcp"}), "coder", "tools/call", Mcp_Param_Region="").expect(200)
    assert files.received[0].headers.get_all("Mcp-Param-Region") == [""]
