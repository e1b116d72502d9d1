"""The database: one writer, no silent loss, and nothing served that was tampered with."""

import contextlib
import http.client
import json

import pytest
from harness import Reply, canonical, cordon, digest, in_background, wait_until
from harness.faults import unwritable_disk
from harness.metrics import Scrape


def serve(data, **options):
    return cordon("serve", "--listen", "127.0.0.1:0", "--data", data, **options)


def wait_for_recovery(run):
    wait_until(lambda: run.get().status == 200)


def test_the_chain_does_not_fork(proxy, run, coder):
    def send(client):
        for number in range(100):
            run.send("planner", "coder", f"{client}/{number}").expect(200)

    clients = [in_background(send, client) for client in range(32)]
    coder.wait_for(100)
    if not proxy.flag("--store"):
        second = serve(proxy.data, status=1)
        assert (second.stdout, str(proxy.data) in second.stderr) == ("", True)
    for client in clients:
        client.result()

    entries = proxy.verify_all()[run.id].record["entries"]
    assert [entry["seq"] for entry in entries] == list(range(3201))
    assert len({entry["prev"] for entry in entries}) == 3201
    journaled = [entry["bodyDigest"] for entry in entries[1:]]
    assert sorted(journaled) == sorted(map(digest, coder.bodies))


def test_nothing_passes_while_the_journal_cannot_be_written(proxy, run, coder):
    run.send("planner", "tester", "waiting").expect(202)
    before = run.state()
    for attempt in [
        lambda: run.send("planner", "coder", b"unrecorded"),
        lambda: run.send("planner", "tester", b"unrecorded"),
        lambda: run.inbox("tester"),
        lambda: run.decide(isolate=["planner"], pin=True),
        lambda: run.seal(),
        lambda: proxy.post_run(runId="unrecorded"),
    ]:
        with unwritable_disk(proxy):
            attempt().expect(503, "journal_unavailable")
        wait_for_recovery(run)
        assert run.state() == before

    run.send("planner", "coder", b"recorded").expect(200)
    assert coder.bodies == [b"recorded"]
    assert run.bodies("tester") == ["waiting"]
    proxy.create_run(runId="unrecorded")


def test_a_reply_that_cannot_be_journaled_does_not_pass(proxy, run, coder):
    coder.hold(Reply(b"unrecorded"))
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    with unwritable_disk(proxy):
        coder.release()
        sending.result().expect(503, "journal_unavailable")

    wait_for_recovery(run)
    assert run.deliveries() == [("planner", "coder", "delivered")]


def test_a_failed_write_is_shown_to_no_one_and_keeps_no_key(proxy, run):
    decision = {"isolate": ["coder"], "headers": {"Idempotency-Key": "once"}}
    with run.tail(after=0) as tail:
        with unwritable_disk(proxy):
            run.decide(isolate=["tester"]).expect(503)
            run.decide(**decision).expect(503)
        wait_for_recovery(run)
        entry = run.change(**decision)
        run.seal()
        shown = [event.json for event in tail if event.event is None]

    assert run.entries(after=0) == [entry]
    assert shown in ([], [entry])  # The failure may end the tail.


def test_writes_that_fail_under_traffic_lose_nothing_that_passed(proxy, run, coder):
    def send(client):
        statuses = []
        while 409 not in statuses[-1:]:
            body = f"{client}/{len(statuses)}"
            statuses.append(run.send("planner", "coder", body).status)
        return statuses

    clients = [in_background(send, client) for client in range(8)]
    for _ in range(3):
        coder.wait_for(len(coder.received) + 20)
        with unwritable_disk(proxy):
            run.post("assessment", agent="coder").expect(503)
    wait_until(lambda: run.seal().status == 200)

    # A message passes whole, or loses its reply to the seal, or comes after it, or meets a failure.
    assert {s for client in clients for s in client.result()} <= {200, 202, 409, 503}
    entries = proxy.verify_all()[run.id].record["entries"]
    assert set(map(digest, coder.bodies)) <= {e.get("bodyDigest") for e in entries}


@pytest.mark.flags("--idle-run-seconds", 1)
@pytest.mark.one_node
def test_an_idle_run_comes_back_as_it_was(proxy, run):
    def runs_in_memory():
        return Scrape(proxy)("cordon_runs_in_memory")

    run.isolate("coder", pin=True)
    run.send("planner", "tester", "waiting").expect(202)
    before = run.state()
    wait_until(lambda: runs_in_memory() == 0)

    assert run.state() == before
    assert runs_in_memory() == 1
    assert run.bodies("tester") == ["waiting"]
    assert len(run.restore("coder")["edges"]) == 6


@pytest.mark.sqlite
def test_the_data_is_private_to_its_owner(proxy, run):
    paths = [proxy.data, *proxy.data.iterdir()]
    assert proxy.data / "cordon.db" in paths
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.sqlite
def test_a_database_from_a_newer_version_is_refused_untouched(start_proxy, tmp_path):
    proxy = start_proxy()
    proxy.create_run(runId="old")
    proxy.stop()
    [(version,)] = proxy.sql("PRAGMA user_version")
    proxy.sql(f"PRAGMA user_version = {version + 1}")
    before = digest((proxy.data / "cordon.db").read_bytes())

    export = ("export", "old", "--out", tmp_path / "out")
    assert "newer" in serve(proxy.data, status=1).stderr
    assert "newer" in cordon("runs", "--data", proxy.data, status=1).stderr
    assert "newer" in cordon(*export, "--data", proxy.data, status=1).stderr
    assert digest((proxy.data / "cordon.db").read_bytes()) == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    database = tmp_path / "cordon.db"
    database.write_text("someone's notes\n" * 100)
    assert "database" in serve(tmp_path, status=1).stderr
    assert database.read_text() == "someone's notes\n" * 100


def edit(proxy, seq):
    [(body,)] = proxy.sql("SELECT body FROM entries WHERE seq = ?", seq)
    edited = canonical(json.loads(body) | {"bodyDigest": digest(b"innocent")})
    edited = edited if isinstance(body, bytes) else edited.decode()
    proxy.sql("UPDATE entries SET body = ? WHERE seq = ?", edited, seq)


def remove(proxy, seq):
    proxy.sql("DELETE FROM entries WHERE seq = ?", seq)


@pytest.mark.parametrize("sealed", [False, True], ids=["open", "sealed"])
@pytest.mark.parametrize("seq", [2, 3], ids=["middle", "last"])
@pytest.mark.parametrize("tamper", [edit, remove])
def test_a_changed_entry_is_reported_and_not_served(
    start_proxy, coder, tmp_path, tamper, seq, sealed
):
    proxy = start_proxy()
    run = proxy.create_run(agents={"coder": {"url": coder.url}, "planner": {}})
    sound = proxy.create_run()
    for _ in range(3):
        run.send("planner", "coder").expect(200)
    if sealed:
        run.seal()
    proxy.stop()
    tamper(proxy, seq)

    out = tmp_path / "out"
    done = cordon("export", run.id, "--out", out, *proxy.place, status=1)
    assert run.id in done.stderr
    assert not (out / "record.json").exists()

    proxy.start()
    for path in "/record.json", "/receipt.json", "/entries":
        run.get(path).expect(500, "journal_damaged")
    run.send("planner", "coder").expect(500, "journal_damaged")
    assert len(coder.received) == 3
    sound.isolate("coder")
    sound.export()


def test_an_entry_edited_under_a_running_server_is_not_exported(start_proxy, coder):
    proxy = start_proxy()
    run = proxy.create_run(agents={"coder": {"url": coder.url}, "planner": {}})
    for _ in range(3):
        run.send("planner", "coder").expect(200)
    edit(proxy, 2)

    run.get("/receipt.json").expect(500, "journal_damaged")
    # The record is streamed, so the fault may come to light after the status line.
    with contextlib.suppress(http.client.IncompleteRead, ConnectionError):
        run.get("/record.json").expect(500, "journal_damaged")
