"""Compressed requests, which Cordon inflates before anything reads them."""

import gzip
import json
import random
import zlib

import pytest
from harness import digest
from harness.flow import FlowTeam

GZIP = {"Content-Encoding": "gzip"}
MIB = 1 << 20


@pytest.mark.flags("--max-body", "1M")
@pytest.mark.fronted
def test_the_receiver_the_inspector_and_the_digest_have_the_same_bytes(team, coder, start_receiver):
    inspector = start_receiver()
    run = team(inspector={"url": inspector.url})
    noise = random.Random(1).randbytes(400_000).hex().encode()
    cases = [
        ("gzip", gzip.compress(b"hello"), b"hello"),
        ("GZIP", gzip.compress(b"one, ") + gzip.compress(b"two"), b"one, two"),
        ("deflate", zlib.compress(noise, 1), noise),
        ("x-gzip", gzip.compress(b"x" * MIB), b"x" * MIB),
        ("gzip", gzip.compress(b""), b""),
        ("identity", b"plain", b"plain"),
    ]
    for coding, packed, text in cases:
        run.send("planner", "coder", packed, headers={"Content-Encoding": coding}).expect(200)
        assert coder.bodies[-1] == text == json.loads(inspector.bodies[-1])["body"].encode()
        assert "Content-Encoding" not in coder.received[-1].headers
    assert [e["bodyDigest"] for e in run.events("delivery")] == [digest(c[2]) for c in cases]
    run.send("planner", "tester", gzip.compress(b"waits"), headers=GZIP).expect(202)
    assert run.bodies("tester") == ["waits"]


def test_the_flow_rule_reads_a_compressed_call(proxy, files):
    team = FlowTeam(proxy, files).expose()
    for to, passes in ("ann@example.com", True), ("eve@evil.test", False):
        params = {"name": "send", "arguments": {"to": to}}
        call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        team.run.use_tool("actor", "mail", gzip.compress(call.encode()), headers=GZIP).expect(200)
        assert (files.bodies[-1] == call.encode()) == passes


@pytest.mark.flags("--max-body", "1M", "--denied-burst", "2", "--denied-rate", "1")
@pytest.mark.fronted
def test_a_bad_body_or_a_bomb_goes_nowhere_and_bombs_are_throttled(run, coder):
    def send(body, headers=GZIP, sender="planner"):
        return run.send(sender, "coder", body, headers=headers)

    whole = gzip.compress(b"hello")
    for body in b"not gzip", whole[:-1], whole + b"x", whole[:-8] + bytes(8):
        send(body).expect(400, "invalid_request", "Content-Encoding")
    for coding in "br", "gzip, gzip":
        answer = send(whole, {"Content-Encoding": coding}).expect(415, "unsupported_encoding")
        assert answer.headers["Accept-Encoding"] == "gzip, deflate"

    bomb = gzip.compress(bytes(MIB + 1))
    send(bomb).expect(413, "body_too_large", "inflated")
    assert "throttled" in {send(bomb).code for _ in range(10)}
    send(bomb, sender="tester").expect(413)
    assert coder.received == run.deliveries() == []


@pytest.mark.flags("--max-body", "1M", "--max-buffered-bytes", "4M")
def test_an_inflated_body_counts_in_its_senders_share(proxy, run, coder):
    coder.hold(coder.reply)
    body = gzip.compress(bytes(MIB * 3 // 4))
    with proxy.connect() as first:
        lines = "Content-Encoding: gzip", f"Content-Length: {len(body)}"
        first.start("POST", run.path + "/agents/coder", run.tokens["planner"], *lines, body=body)
        coder.wait_for(1)
        run.send("planner", "coder", body, headers=GZIP).expect(503, "buffers_full")
        coder.release()
        first.answer().expect(200)
