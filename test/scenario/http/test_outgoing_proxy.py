"""--upstream-proxy. The upstreams' names end in .invalid, so only the mock proxy can reach them."""

import base64
import select
import socket
import ssl

import pytest
from harness import PATIENCE, Reply, cordon
from harness.receiver import Handler
from harness.tools import tool

CREDENTIALS = "Basic " + base64.b64encode(b"me:pass@word").decode()


@pytest.fixture
def outgoing(start_receiver, monkeypatch):
    monkeypatch.setattr(Handler, "do_CONNECT", Handler.receive, raising=False)
    return start_receiver()


@pytest.fixture
def start_behind(start_proxy, outgoing):
    def start(*flags):
        url = outgoing.url.replace("//", "//me:pass%40word@")
        env = {"CORDON_UPSTREAM_PROXY": url, "no_proxy": "*"}
        proxy = start_proxy("--log-level", "debug", *flags, env=env)
        proxy.secrets |= {"pass%40word", "pass@word"}
        return proxy

    return start


def test_it_carries_all_but_what_is_for_this_machine(start_behind, outgoing, files):
    urls = {
        "far": "http://far.invalid:81/api",
        "near": files.url,
        "named": files.url.replace("127.0.0.1", "localhost"),
        "bridged": "http://stdio.invalid/x",
        "excepted": "http://a.corp.invalid/",
    }
    tools = {name: {"url": url, "timeoutMs": 300} for name, url in urls.items()}
    tools |= {name: {"url": urls[name]} for name in ("far", "near", "named")}
    run = start_behind("--direct-hosts", "r.invalid,.corp.invalid").create_run(tools=tools)
    outgoing.reply = Reply(b"from afar")
    assert run.use_tool("coder", "far", path="/a?b").expect(200).body == b"from afar"
    for name in "near", "named":
        run.use_tool("coder", name).expect(200)
    for name in "bridged", "excepted":
        assert run.use_tool("coder", name).status in (502, 504)

    [got] = outgoing.received
    assert (got.target, got.body) == ("http://far.invalid:81/api/a?b", b"hi")
    assert got.headers["Proxy-Authorization"] == CREDENTIALS
    assert ["Proxy-Authorization" in each.headers for each in files.received] == [False, False]
    outgoing.reply = Reply(status=407)
    run.use_tool("coder", "far").expect(502, "upstream_failed", "--upstream-proxy) answered 407")


def test_https_goes_through_a_tunnel(start_behind, outgoing, start_receiver, tmp_path):
    line = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=far"
    line += " -keyout far.key -out far.pem -addext subjectAltName=DNS:far.invalid"
    tool("openssl", *line.split(), cwd=tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "far.pem", tmp_path / "far.key")
    far = start_receiver(context)
    far.reply = Reply(b"from afar", headers={"Connection": "close"})

    def tunnel(message):
        yield b"HTTP/1.1 200 Connected\r\nRetry-After: 1\r\n\r\n"
        with socket.create_connection(far.server_address) as onward:
            ends = {message.socket: onward, onward: message.socket}
            while ready := select.select(list(ends), [], [], PATIENCE)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                ends[ready[0]].sendall(data)

    proxy = start_behind("--ca-file", tmp_path / "far.pem")
    run = proxy.create_run(tools={"far": {"url": "https://far.invalid/"}})
    outgoing.reply = tunnel
    answer = run.use_tool("coder", "far").expect(200)
    assert answer.body == b"from afar" and "Retry-After" not in answer.headers
    assert outgoing.received[0].target == "far.invalid:443"
    assert "Proxy-Authorization" not in far.received[0].headers
    outgoing.reply = Reply(status=403)
    run.use_tool("coder", "far").expect(502, "upstream_failed", "--upstream-proxy) answered 403")


@pytest.mark.plain
def test_a_bad_url_is_not_quoted():
    for url in "ftp://me:hunter2@a", "me:hunter2@a:1", "http://me:hunter2@a/b", "http://me:hunter2":
        said = cordon("serve", "--upstream-proxy", url, status=2).stderr
        assert "--upstream-proxy takes http://" in said and "hunter2" not in said
