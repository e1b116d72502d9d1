"""TLS on the listening side, and checked certificates on the way to upstreams."""

import os
import random
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest
from harness import PATIENCE, Reply, cordon, in_background
from harness.streams import Source, Stream, event
from harness.terminal import Operator

pytestmark = pytest.mark.fronted


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """A folder of certificates and keys, good and bad."""
    folder = tmp_path_factory.mktemp("pki")

    def openssl(line):
        subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)

    def issue(name, issuer=None, host=None):
        line = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
        line += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        line += f" -CA {issuer}.pem -CAkey {issuer}.key" if issuer else ""
        line += f" -addext subjectAltName={host}" if host else " -addext keyUsage=keyCertSign"
        openssl(line)

    issue("ca")
    issue("middle", "ca")
    issue("leaf", "middle", "IP:127.0.0.1")
    issue("misnamed", "ca", "DNS:other.example")
    issue("stranger", None, "IP:127.0.0.1")
    openssl("x509 -in stranger.pem -CA ca.pem -CAkey ca.key -days -1 -out expired.pem")
    openssl("pkey -in stranger.key -out expired.key")
    openssl("x509 -in leaf.pem -outform DER -out leaf.der")
    openssl("pkey -in leaf.key -aes128 -passout pass:secret -out locked.key")
    chain = (folder / "leaf.pem").read_text() + (folder / "middle.pem").read_text()
    (folder / "leaf.pem").write_text(chain)
    (folder / "cut.pem").write_text(chain[:-100])
    (folder / "wide.pem").write_text(chain, "utf-16")
    (folder / "empty.pem").touch()
    return folder


@pytest.fixture
def start_secure(pki, start_receiver):
    def start(name="leaf"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pki / f"{name}.pem", pki / f"{name}.key")
        return start_receiver(context)

    return start


@pytest.fixture
def coder(start_secure):
    return start_secure()


@pytest.fixture
def proxy(start_proxy, pki):
    identity = "--tls-cert", pki / "leaf.pem", "--tls-key", pki / "leaf.key"
    proxy = start_proxy(*identity, "--ca-file", pki / "ca.pem")
    yield proxy
    proxy.stop()
    proxy.verify_all()


@pytest.mark.parametrize("size", [2, 16384, 8 << 20])
def test_a_body_crosses_tls_on_both_sides(run, coder, size):
    body = random.Random(size).randbytes(size)
    coder.reply = Reply(body[::-1])
    assert run.send("planner", "coder", body).expect(200).body == body[::-1]
    assert coder.bodies == [body]
    assert len(run.export().record["entries"]) == 3


def test_one_connection_carries_many_requests(proxy, run):
    with proxy.connect() as client:
        for size in (1, 40000, 1, 16384):
            head = run.path + "/agents/coder", run.tokens["planner"], f"Content-Length: {size}"
            client.start("POST", *head, body=b"x" * size)
            client.answer().expect(200)


def test_a_refusal_comes_before_a_large_body(proxy, run):
    with proxy.connect() as client:
        head = run.path + "/agents/coder", run.tokens["planner"], f"Content-Length: {1 << 30}"
        client.start("POST", *head, body=b"x" * 30000)
        client.answer().expect(413, "body_too_large")


def test_waiting_connections_wake(run, coder):
    coder.hold(Reply(b"late"))
    with run.poll("tester") as poll, run.tail(after=0) as tail:
        sending = in_background(run.send, "planner", "coder")
        assert next(tail).json["receiver"] == "coder"
        run.send("planner", "tester", "wake").expect(202)
        assert poll.answer().json["messages"][0]["body"] == "wake"
        coder.release()
        assert sending.result(PATIENCE).body == b"late"


@pytest.mark.parametrize("ending", ["cut", "leave", "stop"])
def test_a_stream_is_held_back_and_ended(proxy, run, coder, ending):
    source = Source(coder)
    events = [event(f"{number:0131072}") for number in range(256)]
    with Stream(run, "planner", "/agents/coder") as stream:
        source.send(event("first"))
        stream.expect(event("first"))
        source.send(*events)
        assert source.wait_until_stalled() < len(events)
        for data in events:
            stream.expect(data)
        if ending == "cut":
            run.isolate("coder")
            stream.expect_error("edge_absent")
        elif ending == "stop":
            proxy.stop()
            stream.expect_error("shutting_down")
    assert source.closed.wait(PATIENCE)


def test_plain_http_gets_no_answer(proxy, run):
    with socket.create_connection(proxy.address, PATIENCE) as plain:
        plain.sendall(b"GET /healthz HTTP/1.1\r\nHost: cordon\r\n\r\n")
        try:
            answer = plain.recv(100)
        except ConnectionResetError:
            answer = b""
    assert not answer.startswith(b"HTTP")
    run.state()


def processor_seconds(proxy):
    fields = Path(f"/proc/{proxy.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def test_the_commands_reach_a_server_over_tls(proxy, run, pki, tmp_path, files):
    operator = Operator(proxy, tmp_path)
    assert "--ca-file" in operator.error("status")
    isolate = "isolate", "coder", "--reason=r", "--ca-file", pki / "ca.pem"
    operator(*isolate, https_proxy=files.url)
    assert run.state()["isolated"] == ["coder"]


def test_an_unfinished_handshake_leaves_the_proxy_asleep(proxy, run):
    with socket.create_connection(proxy.address) as slow, socket.create_connection(proxy.address):
        slow.sendall(b"\x16\x03\x01")
        run.state()
        before = processor_seconds(proxy)
        time.sleep(0.6)
        assert processor_seconds(proxy) - before < 0.06
        proxy.stop()


def test_an_unfinished_handshake_times_out(start_proxy, pki):
    identity = "--tls-cert", pki / "leaf.pem", "--tls-key", pki / "leaf.key"
    proxy = start_proxy(*identity, "--ca-file", pki / "ca.pem", "--client-timeout-seconds", 1)
    with socket.create_connection(proxy.address, PATIENCE) as slow:
        slow.sendall(b"\x16\x03\x01")
        assert slow.recv(100) == b""
    proxy.create_run()


def test_many_clients_shake_hands_at_once(run, coder):
    sending = [in_background(run.send, "planner", "coder") for _ in range(40)]
    assert {each.result(PATIENCE).status for each in sending} == {200}


@pytest.mark.parametrize("name", ["stranger", "misnamed", "expired"])
def test_a_bad_certificate_gets_nothing(proxy, start_secure, name):
    bad = start_secure(name)
    upstream = {"url": bad.url}
    run = proxy.create_run(agents={"coder": upstream, "planner": {}}, tools={"files": upstream})
    run.send("planner", "coder").expect(502, "upstream_failed", "certificate")
    run.use_tool("planner", "files").expect(502, "upstream_failed", "--ca-file")
    proxy.create_run(inspector=upstream).send("planner", "coder").expect(503, "defence_unavailable")
    assert bad.received == []


@pytest.mark.parametrize(("name", "status"), [("leaf", 200), ("stranger", 502)])
def test_an_oauth_secret_goes_only_to_a_trusted_provider(tooled, start_secure, name, status):
    provider = start_secure(name)
    provider.reply = Reply(b'{"access_token":"a"}')
    run = tooled({"oauth": {"tokenUrl": provider.url, "clientId": "a", "clientSecret": "b"}})
    run.use_tool("coder", "files").expect(status)
    assert bool(provider.received) == (status == 200)


def test_a_private_authority_is_trusted_only_when_named(start_proxy, proxy, coder):
    start_proxy().create_run(inspector={"url": coder.url}).send("planner", "coder").expect(503)
    assert coder.received == []
    proxy.create_run(inspector={"url": coder.url}).send("planner", "coder").expect(202)
    assert len(coder.received) == 1


def test_ssl_cert_file_is_trusted_unless_a_flag_names_another(
    start_proxy, proxy, run, pki, tmp_path, coder
):
    named = {"SSL_CERT_FILE": str(pki / "ca.pem")}
    for flags, status in ((), 202), (("--ca-file", pki / "stranger.pem"), 503):
        other = start_proxy(*flags, env=named)
        other.create_run(inspector={"url": coder.url}).send("planner", "coder").expect(status)
    Operator(proxy, tmp_path)("isolate", "coder", "--reason=r", **named)
    assert run.state()["isolated"] == ["coder"]


@pytest.mark.sqlite
def test_the_authorities_are_read_once_for_all_connections(start_proxy, pki, tmp_path, coder):
    bundle = tmp_path / "bundle.pem"
    bundle.write_bytes((pki / "ca.pem").read_bytes())
    proxy = start_proxy("--ca-file", bundle)
    run = proxy.create_run(agents={"a": {}, "b": {"url": coder.url}})
    coder.reply = list(Reply(headers={"Connection": "close"}))
    run.send("a", "b").expect(200)
    bundle.unlink()
    for sending in [in_background(run.send, "a", "b") for _ in range(8)]:
        sending.result().expect(200)
    assert len(coder.received) == 9


def test_files_may_be_joined_and_saved_on_windows(start_proxy, pki, tmp_path, coder):
    both, authority = tmp_path / "both.pem", tmp_path / "ca.pem"
    for path, names in (both, ["leaf.key", "leaf.pem"]), (authority, ["ca.pem"]):
        text = "".join((pki / name).read_text() for name in names)
        path.write_text(text, "utf-8-sig", newline="\r\n")
    proxy = start_proxy("--tls-cert", both, "--tls-key", both, "--ca-file", authority)
    run = proxy.create_run(agents={"coder": {"url": coder.url}, "planner": {}})
    run.send("planner", "coder").expect(200)


@pytest.mark.parametrize(
    ("flag", "name", "why"),
    [
        ("--tls-cert", "missing", "No such file"),
        ("--tls-cert", ".", "Is a directory"),
        ("--tls-cert", "empty.pem", "no PEM certificate"),
        ("--tls-cert", "leaf.key", "no PEM certificate"),
        ("--tls-cert", "leaf.der", "not PEM text"),
        ("--tls-cert", "wide.pem", "not PEM text"),
        ("--tls-cert", "cut.pem", "damaged"),
        ("--tls-key", "missing", "No such file"),
        ("--tls-key", "leaf.pem", "no PEM private key"),
        ("--tls-key", "locked.key", "passphrase"),
        ("--tls-key", "stranger.key", "not the key of the first certificate"),
        ("--ca-file", "missing", "No such file"),
        ("--ca-file", ".", "not a regular file"),
        ("--ca-file", "ca.key", "no PEM certificate"),
    ],
)
def test_a_bad_file_stops_the_start(pki, tmp_path, flag, name, why):
    flags = {"--tls-cert": "leaf.pem", "--tls-key": "leaf.key", flag: name}
    flags |= {"--listen": "127.0.0.1:0", "--data": tmp_path / "data"}
    done = cordon("serve", *(f"{key}={value}" for key, value in flags.items()), status=1, cwd=pki)
    assert f"{flag} {name}: " in done.stderr and why in done.stderr
    assert done.stdout == "" and not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("given", "missing"), [("--tls-cert", "--tls-key"), ("--tls-key", "--tls-cert")]
)
def test_the_certificate_and_the_key_go_together(tmp_path, given, missing):
    done = cordon("serve", "--listen", "127.0.0.1:0", given, "a.pem", status=2, cwd=tmp_path)
    assert f"add {missing}" in done.stderr
