"""Pages of other origins, which a browser lets call the server only if the server says so."""

import contextlib

import pytest
from harness import Reply, cordon
from harness.client import open_request
from harness.flow import JSON

CALL = """async ([url, token]) => {
    const headers = {Authorization: `Bearer ${token}`, "Content-Type": "application/json",
                     "MCP-Protocol-Version": "2025-06-18"};
    const body = JSON.stringify({jsonrpc: "2.0", id: 1, method: "initialize"});
    const answer = await fetch(url, {method: "POST", headers, body});
    return [answer.status, answer.headers.get("Mcp-Session-Id")];
}"""
ALLOWED = "--allow-origin", "https://a.test,http://b.test:8080", "--allow-origin", "app://c"


@pytest.mark.plain
def test_a_page_on_another_port_opens_an_mcp_session(proxy, tooled, files, planner, page):
    run = tooled({"protocol": "mcp"})
    planner.reply = Reply(b"<title>A client</title>", headers={"Content-Type": "text/html"})
    result = b'{"jsonrpc": "2.0", "id": 1, "result": {}}'
    files.reply = Reply(result, headers=JSON | {"Mcp-Session-Id": "s"})
    url = "http://{}:{}{}/tools/files".format(*proxy.address, run.path)
    page.goto(planner.url)
    assert page.evaluate(CALL, [url, run.tokens["coder"]]) == [200, "s"]
    assert page.evaluate(CALL, [url, "wrong"]) == [401, None]
    assert [got.method for got in files.received] == ["POST"]


@pytest.mark.fronted
@pytest.mark.flags(*ALLOWED)
def test_only_loopback_and_named_origins_are_allowed(proxy, tooled, files):
    run = tooled({"protocol": "mcp"})
    good = "https://a.test", "http://b.test:8080", "app://c", "http://localhost:6274"
    bad = "http://a.test", "https://a.test.evil.test", "http://b.test", "null", "http://localhost.x"
    for origin in good + bad:
        asking = {"Origin": origin, "Access-Control-Request-Method": "DELETE"}
        connection = open_request(proxy.address, "OPTIONS", run.path, None, None, asking)
        with contextlib.closing(connection), connection.getresponse() as preflight:
            assert preflight.status == (204 if origin in good else 403)
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        answer = run.use_tool("coder", "files", ping, headers={"Origin": origin})
        answer.expect(200 if origin in good else 403)
        for each in preflight, answer:
            allowed = each.headers.get_all("Access-Control-Allow-Origin")
            assert allowed == ([origin] if origin in good else None)
    assert len(files.received) == len(good)


@pytest.mark.plain
def test_what_is_no_origin_is_a_usage_error():
    for origin in "*", "a.test", "https://a.test/", "https://*.a.test", "https://a.test,b":
        assert "--allow-origin takes" in cordon("serve", "--allow-origin", origin, status=2).stderr
