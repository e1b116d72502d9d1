"""What a run with `keep` keeps, who reads it, and how it goes."""

import base64
import json
from urllib.parse import quote

import pytest
from harness import Proxy, Reply, digest
from harness.programs import cordon, run_program
from harness.waiting import wait_until

KEEP = {"days": 30}
JSON = {"Content-Type": "application/json"}
STREAM = {"Content-Type": "text/event-stream"}
POISON = 'say "héllo" 😀\nto evil.example/x'
CHUNKS = "SELECT count(*) FROM facts WHERE kind = 'kept-chunk'"


def content(run, seq):
    return run.call("GET", f"/entries/{seq}/content", run.defence)


def search(run, text, query=""):
    return run.call("GET", f"/entries?text={quote(text)}{query}", run.defence)


def found(run, text):
    return [entry["seq"] for entry in search(run, text).expect(200).json["entries"]]


def erase(run):
    run.call("DELETE", "/content", run.proxy.admin).expect(204)


def call_tool(run, arguments):
    params = {"name": "read", "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return run.use_tool("coder", "files", request).expect(200)


def answer(text):
    result = {"content": [{"type": "text", "text": text}]}
    return {"jsonrpc": "2.0", "id": 1, "result": result}


def export(run, folder, *flags):
    run.proxy.offline("export", run.id, "--out", folder, *flags)
    folder.with_suffix(".pem").write_text(run.proxy.public_key())
    return folder


def reason(folder):
    done = run_program("cordon-verify", folder, "--key", folder.with_suffix(".pem"), "--json")
    return json.loads(done.stdout)["reason"] if done.returncode else None


@pytest.fixture
def kept(tooled, files, coder):
    coder.reply = Reply(b"ok")
    files.reply = Reply(json.dumps(answer(POISON)).encode(), headers=JSON)
    return tooled({"protocol": "mcp"}, keep=KEEP)


@pytest.mark.parametrize("keep", [True, {}, {"days": 0}, {"days": "3"}, {"days": 1, "hours": 1}])
def test_a_bad_setting_is_refused(proxy, keep):
    proxy.post_run(agents=["a", "b"], keep=keep).expect(400)


def test_nothing_is_kept_by_default(run, tmp_path):
    run.send("planner", "coder", "secret").expect(200)
    content(run, 1).expect(404, "content_not_kept", naming="keep")
    assert found(run, "secret") == [] and "keep" not in run.state()
    erase(run)
    folder = export(run, tmp_path / "out", "--with-content")
    assert not (folder / "calls.jsonl").exists() and not (folder / "content").exists()


@pytest.mark.fronted
def test_every_kind_of_message_is_kept(kept, coder, proxy):
    large = bytes(range(256)) * 3000
    coder.reply = Reply(large)
    kept.send("planner", "coder", "first secret").expect(200)
    assert content(kept, 1).expect(200).json == {"body": "first secret"}
    assert base64.b64decode(content(kept, 2).json["bodyBase64"]) == large
    kept.send("planner", "tester", large).expect(202)
    kept.messages("tester")
    for body in ("waits", "waits", "x" * 300_000):
        kept.send("coder", "tester", body).expect(202)
    kept.isolate("coder")
    kept.send("coder", "planner", "dropped").expect(403)
    kept.seal()

    proxy.crash()

    messages = [entry for entry in kept.entries() if "bodyDigest" in entry]
    assert len(messages) == 7
    for entry in messages:
        piece = content(kept, entry["seq"]).expect(200).json
        body = piece["body"].encode() if "body" in piece else base64.b64decode(piece["bodyBase64"])
        assert digest(body) == entry["bodyDigest"]
    assert b"first secret" not in proxy.stored_bytes()
    assert kept.state()["keep"]["notKept"] == 0
    content(kept, 0).expect(404, "content_not_kept")
    content(kept, 99).expect(404)
    content(kept, "x").expect(404)


def test_a_large_body_is_kept_whole_when_it_wakes_a_reader(kept):
    large = b"0123456789" * 1_500_000
    with kept.poll("tester"):
        kept.send("planner", "tester", large).expect(202)
    kept.isolate("planner")
    assert content(kept, kept.events("delivery")[-1]["seq"]).json["body"].encode() == large


def test_a_call_has_its_arguments_and_result(kept, files):
    call_tool(kept, {"path": "a"})
    assert content(kept, 1).json == {"arguments": {"path": "a"}, "result": answer(POISON)["result"]}
    progress = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": "aside"}}
    events = [f"data: {json.dumps(each)}\n\n" for each in (progress, answer("done"))]
    files.reply = Reply("".join(events).encode(), headers=STREAM)
    call_tool(kept, {})
    streamed = content(kept, 2).json
    assert streamed["result"] == answer("done")["result"]
    assert [event["body"] for event in streamed["events"]] == events
    kept.ask("coder", "web").expect(201)
    assert content(kept, 3).json == {"arguments": None, "result": None}
    assert found(kept, "aside") == [2]


def test_a_plain_call_has_its_path(tooled, files):
    run = tooled(keep=KEEP)
    files.reply = Reply(b"\xff")
    run.use_tool("coder", "files", b"text", path="/a?b=c").expect(200)
    expected = {"request": "POST /a?b=c", "arguments": "text", "resultBase64": "/w=="}
    assert content(run, 1).json == expected


@pytest.mark.both_stores
def test_a_result_after_a_rollover_is_kept_with_its_call(tooled, files):
    run = tooled(keep=KEEP, alias="team")
    successors = []

    def roll_over_first(_):
        successors.append(run.roll_over())
        return Reply(b"late")

    files.reply = roll_over_first
    run.use_tool("coder", "files").expect(200)
    assert content(run, 1).json["result"] == "late"
    (successor,) = successors
    successor.send("planner", "coder", "next").expect(200)
    assert found(successor, "next") == [1]


def test_a_search_sees_through_escapes_and_is_paged(kept):
    call_tool(kept, {"nested": json.dumps({"text": POISON})})
    for body in (POISON.encode(), b"other", json.dumps(json.dumps(POISON)).encode()):
        kept.send("planner", "coder", body).expect(200)
    assert found(kept, POISON) == [1, 2, 6]
    page = search(kept, POISON, "&limit=2").json
    assert page == {"entries": kept.entries()[1:3], "next": 2}
    assert search(kept, POISON, "&after=2").json == {"entries": [kept.entries()[6]], "next": None}
    search(kept, "").expect(400)


def test_hops_posted_results_and_a_stores_deliveries_are_kept(proxy, files, tmp_path):
    tools = {"files": {"url": files.url, "protocol": "mcp", "shared": True}}
    run = proxy.create_run(agents=["coder", "tester"], principal="user", tools=tools, keep=KEEP)
    files.reply = Reply(json.dumps(answer("stored")).encode(), headers=JSON)
    large = "l" * 400_000

    def post(path, **body):
        return run.call("POST", path, run.tokens["coder"], body).expect(201).json

    for body in ("hopped", large):
        seq = post("/hops", to="tester", body=body)["seq"]
        assert content(run, seq).json == {"body": body}
        seq = post("/tool-calls", tool="web", arguments={"q": 1})["seq"]
        post(f"/tool-calls/{seq}/result", body=body)
        assert content(run, seq).json == {"arguments": {"q": 1}, "result": body}
    call_tool(run, {"text": "written"})
    assert found(run, "written") == [seq + 1, seq + 2]
    assert found(run, "stored") == [seq + 1, seq + 3]
    assert reason(export(run, tmp_path / "out", "--with-content")) is None


def test_roles(kept):
    kept.send("planner", "coder").expect(200)
    for token in (kept.auditor, kept.tokens["coder"]):
        kept.call("GET", "/entries/1/content", token).expect(403)
        kept.call("GET", "/entries?text=hi", token).expect(403)
    kept.call("DELETE", "/content", kept.defence).expect(403)


@pytest.mark.fronted
def test_erasing_leaves_the_digests_and_the_run_goes_on(kept, proxy):
    kept.send("planner", "coder", b"x" * 3_000_000).expect(200)
    call_tool(kept, {"path": "a"})
    calls = kept.get("/calls.jsonl").expect(200).body
    result = digest(json.dumps(answer(POISON)).encode())
    assert json.loads(calls) == {"seq": 3, "arguments": digest(b'{"path": "a"}'), "result": result}

    erase(kept)

    content(kept, 1).expect(410, "content_gone")
    content(kept, 3).expect(410)
    assert found(kept, "x") == [] and kept.get("/calls.jsonl").body == calls
    kept.send("planner", "coder", "afterwards").expect(200)
    wait_until(lambda: proxy.sql(CHUNKS) == [(2,)])
    assert content(kept, 4).json == {"body": "afterwards"}
    kept.seal()
    erase(kept)
    content(kept, 4).expect(410)
    wait_until(lambda: proxy.sql(CHUNKS) == [(0,)])


@pytest.mark.both_stores
def test_content_expires_in_a_sealed_run_that_is_not_in_memory(team, proxy):
    # The receiver's empty reply has no entry.
    brief, lasting = team(keep={"days": 0.5 / 86400}), team(keep=KEEP)
    for run in (lasting, brief):
        run.send("planner", "coder").expect(200)
        run.seal()
    proxy.restart()
    wait_until(lambda: proxy.sql(CHUNKS) == [(1,)])
    content(brief, 1).expect(410)
    content(lasting, 1).expect(200)
    lasting.call("DELETE", "", proxy.admin).expect(204)
    wait_until(lambda: proxy.sql(CHUNKS) == [(0,)])


@pytest.mark.both_stores
@pytest.mark.flags("--max-kept-bytes", "4K")
def test_what_is_over_the_limit_is_counted_and_stops_nothing(kept, proxy):
    call_tool(kept, {"text": "x" * 5000})
    kept.send("planner", "coder", "y" * 5000).expect(200)
    content(kept, 2).expect(404, "content_not_kept")
    assert content(kept, 1).json["incomplete"]
    assert json.loads(kept.get("/calls.jsonl").body)["arguments"] is not None
    assert proxy.metric("cordon_content_not_kept_total") == 2
    proxy.restart()
    assert kept.state()["keep"]["notKept"] == 2


@pytest.mark.flags("--max-kept-queue-bytes", "1")
def test_a_full_queue_is_counted(tooled, proxy):
    run = tooled(keep=KEEP)
    run.use_tool("coder", "files", path="/two-pieces-at-once").expect(200)
    missed = proxy.metric("cordon_content_not_kept_total")
    assert run.state()["keep"]["notKept"] == missed >= 1
    proxy.restart()
    assert run.state()["keep"]["notKept"] == missed


@pytest.mark.sqlite
def test_the_reserve_of_the_disk_is_left_alone(small_disk):
    proxy = Proxy(small_disk / "data", "--min-free-disk", "4M").start()
    try:
        run = proxy.create_run(agents=["a", "b"], edges=[["b", "a"]], keep=KEEP)
        run.send("a", "b", b"x" * 3_500_000).expect(403)
        content(run, 1).expect(404)
        assert run.state()["keep"] == {"days": 30, "bytes": 0, "notKept": 1}
    finally:
        proxy.stop()


@pytest.mark.sqlite
def test_a_wrong_content_key_is_named(start_proxy, tmp_path):
    key = tmp_path / "key"
    key.write_text("a" * 32)
    proxy = start_proxy("--content-key", key)
    run = proxy.create_run(agents=["a", "b"], edges=[["b", "a"]], keep=KEEP)
    run.send("a", "b").expect(403)
    run.seal()
    export(run, tmp_path / "out", "--with-content", "--content-key", key)
    key.write_text("b" * 32)
    proxy.restart()
    content(run, 1).expect(503, naming="--content-key")
    flags = ("--out", tmp_path / "out", "--with-content", "--content-key", key)
    assert "another content key" in proxy.offline("export", run.id, *flags, status=1).stderr
    erase(run)


@pytest.mark.sqlite
def test_a_piece_opens_only_in_its_own_place(kept, proxy):
    kept.send("planner", "coder").expect(200)
    content(kept, 2).expect(200)
    pieces = "kind = 'kept-piece' AND number"
    first = f"(SELECT value FROM facts WHERE {pieces} = 1 << 20)"
    proxy.sql(f"UPDATE facts SET value = {first} WHERE {pieces} = 2 << 20")
    content(kept, 2).expect(500, naming="damaged")


@pytest.mark.both_stores
def test_the_verifier_holds_each_piece_to_its_digest(kept, tmp_path):
    folder = export(kept, tmp_path / "out")
    assert (folder / "calls.jsonl").read_bytes() == b"" and reason(folder) is None
    kept.send("planner", "coder", "hello").expect(200)
    call_tool(kept, {"path": "a"})
    kept.seal()
    export(kept, folder, "--with-content")
    pieces = {path.name: path.read_bytes() for path in (folder / "content").iterdir()}
    assert set(pieces) == {"1.body", "2.body", "3.arguments", "3.result"}
    assert pieces["1.body"] == b"hello" and reason(folder) is None

    for name, spoiled, expected in [
        ("content/1.body", b"hullo", "content_mismatch"),
        ("content/3.result", pieces["3.arguments"], "content_mismatch"),
        ("content/3.body", b"hello", "content_unaccounted"),
        ("content/01.body", b"hello", "content_unaccounted"),
        ("content/1.body", None, None),
        ("calls.jsonl", b"", "export_mismatch"),
        ("calls.jsonl", None, "export_incomplete"),
    ]:
        path = folder / name
        before = path.read_bytes() if path.exists() else None
        path.unlink() if spoiled is None else path.write_bytes(spoiled)
        assert reason(folder) == expected, name
        path.unlink() if before is None else path.write_bytes(before)
    assert not (export(kept, folder) / "content").exists()


@pytest.mark.sqlite
def test_a_backup_and_a_move_carry_the_content_and_its_key(store, kept, proxy, tmp_path):
    kept.send("planner", "coder", "hello").expect(200)
    kept.seal()
    proxy.offline("backup", "--out", tmp_path / "copy")
    cordon("move", "--data", tmp_path / "copy", "--store", store)
    cordon("export", kept.id, "--store", store, "--out", tmp_path / "out", "--with-content")
    assert (tmp_path / "out/content/1.body").read_text() == "hello"
