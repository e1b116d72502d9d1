"""`cordon move`: a data folder goes into PostgreSQL whole, or not at all."""

import pytest
from harness import cordon, digest
from harness.intents import act, bind, last_denial, trust
from harness.postgres import contents, query
from harness.run import heavy_run

BINARY = bytes(range(256))


def move(proxy, store, **options):
    return cordon("move", "--data", proxy.data, "--store", store, **options)


def exported(proxy, out):
    proxy.offline("export", "--all", "--out", out)
    return {str(path.relative_to(out)): path.read_bytes() for path in out.glob("*/*")}


def serve_from(proxy, store):
    """The same client, so that its runs go on, with a folder that has nothing in it."""
    proxy.flags, proxy.data = ("--store", store), proxy.data.with_name("elsewhere")
    proxy.start()


@pytest.fixture
def stopped(start_proxy):
    proxy = start_proxy()
    proxy.create_run(runId="first")
    proxy.create_run(runId="last", alias="team")
    proxy.stop()
    return proxy


def test_every_kind_of_state_is_exported_alike_and_goes_on(store, proxy, team, coder, tmp_path):
    documents = [digest(bytes([number])) for number in range(50)]
    part = proxy.call("POST", "/v1/snapshots", proxy.admin, {"documents": documents})
    snapshot = {"parts": [part.expect(201).json["part"]]}
    run = team(alias="team", snapshot=snapshot, claims={"retrievalAttested": True})
    run.send("planner", "coder").expect(200)
    run.send("planner", "tester", "café").expect(202)
    run.send("planner", "tester", BINARY).expect(202)
    run.set_policy("planner", budget={"messages": 4})
    revoked = run.rotate("planner")
    bind(run, "tester", "READ crm://company/**", e_base=100)
    act(run, "tester", "READ crm://company/a").expect(201)
    act(run, "tester", "DELETE hr://people").expect(403)
    once = {"isolate": ["coder"], "pin": True, "headers": {"Idempotency-Key": "once"}}
    cut = run.change(**once)

    sealed = team(claims={"defendedThroughout": True})
    sealed.write("fallback", failurePosture="fail_open", error="gone", edges=[["coder", "tester"]])
    sealed.seal(subject="tester").expect(200)
    deleted = team()
    deleted.seal()
    proxy.call("DELETE", deleted.path, proxy.admin).expect(204)

    large = heavy_run(proxy, mebibytes=6)  # A move commits 4 MiB of entries or facts at a time.
    *_, writer, reader = large.tokens
    for number in range(3):
        large.send(writer, reader, str(number) * (2 << 20)).expect(202)

    listed, state, trusted = proxy.list_runs()["runs"], run.state(), trust(run, "tester")
    proxy.crash()
    proxy.stop()
    before, key = exported(proxy, tmp_path / "before"), proxy.offline("key").stdout
    assert len(before[f"{large.id}/record.json"]) > 4 << 20
    assert f"{run.id}/flight-recorder.jsonl" in before

    done = move(proxy, store)
    assert f"Runs moved: 3. Entries: {sum(each['entries'] for each in listed)}." in done.stdout
    assert done.stderr == ""
    assert exported(proxy, tmp_path / "left") == before
    serve_from(proxy, store)
    assert exported(proxy, tmp_path / "after") == before
    assert proxy.offline("key").stdout == key

    assert proxy.list_runs()["runs"] == listed
    assert proxy.call("GET", "/v1/runs/team", run.auditor).json == state
    assert trust(run, "tester")["compliance_rate"] == trusted["compliance_rate"] < 1
    assert run.change(**once) == cut
    text, binary = run.messages("tester")
    assert (text["body"], binary["bodyBase64"][:8]) == ("café", "AAECAwQF")
    run.call("GET", "/inbox", revoked).expect(403, "permit_revoked")
    run.send("planner", "coder").expect(403, "edge_absent")
    run.restore("coder")
    run.send("planner", "coder", "onwards").expect(200)
    run.send("planner", "coder").expect(429, "budget_exhausted")
    assert coder.bodies == [b"hi", b"onwards"]
    run.retrieve("coder", documents[7]).expect(201)
    team(snapshot=snapshot).retrieve("coder", documents[8]).expect(201)
    act(run, "tester", "READ crm://company/b").expect(403)
    assert last_denial(run)["code"] == "TIER_RESTRICTION"  # For the trust that it had lost.
    sealed.send("coder", "tester").expect(409, "run_sealed")
    deleted.get().expect(401)
    assert large.bodies(reader) == [str(number) * (2 << 20) for number in range(3)]


def test_a_folder_in_use_or_missing_is_refused(store, proxy, run, tmp_path):
    assert "in use by another cordon server" in move(proxy, store, status=1).stderr
    run.send("planner", "coder").expect(200)
    (tmp_path / "empty").mkdir()
    for folder in tmp_path / "missing", tmp_path / "empty":
        done = cordon("move", "--data", folder, "--store", store, status=1)
        assert f"{folder}/cordon.db: No such file" in done.stderr
        assert not list(folder.glob("*"))
    assert "--store" in cordon("move", "--data", proxy.data, status=2).stderr
    assert contents(store) == b""


@pytest.mark.parametrize("names", [{"runId": "last"}, {"runId": "team"}, {"alias": "team"}])
def test_a_name_that_is_taken_moves_nothing(store, start_proxy, stopped, names):
    node = start_proxy("--store", store)
    node.create_run(**names)
    node.stop()
    before = contents(store)
    done = move(stopped, store, status=1)
    assert "run last: the database already has" in done.stderr
    assert "Nothing was moved" in done.stderr
    assert (done.stdout, contents(store)) == ("", before)


def test_a_second_move_changes_nothing(store, stopped):
    move(stopped, store)
    before = contents(store)
    assert "run first: the database already has" in move(stopped, store, status=1).stderr
    assert contents(store) == before


def test_a_database_in_use_keeps_its_runs_and_its_key(store, start_proxy, stopped, tmp_path):
    node = start_proxy("--store", store)
    own, key = node.create_run(), node.offline("key").stdout
    before, old_key = exported(stopped, tmp_path / "before"), stopped.data / "signing-key.pem"

    assert f"--signing-key {old_key}" in move(stopped, store).stderr
    assert node.offline("key").stdout == key
    node.call("POST", "/v1/runs/team/seal", node.admin).expect(200)
    own.isolate("coder")
    assert node.verify_all().keys() == {own.id, "first", "last"}
    node.offline("export", "first", "--out", tmp_path / "out", "--signing-key", old_key)
    assert (tmp_path / "out/record.dsse.json").read_bytes() == before["first/record.dsse.json"]


def test_a_spoilt_key_stops_the_move_and_a_missing_one_is_named(store, stopped):
    key = stopped.data / "signing-key.pem"
    key.write_text("junk")
    assert str(key) in move(stopped, store, status=1).stderr
    assert query(store, "SELECT * FROM runs") == []
    key.unlink()
    assert "no signing key" in move(stopped, store).stderr
    assert len(query(store, "SELECT * FROM runs")) == 2


def test_a_run_that_the_database_cannot_hold_is_named(store, stopped):
    stopped.sql("UPDATE entries SET body = CAST(x'ff' AS TEXT) WHERE run = 2")
    assert "run last: database: invalid byte" in move(stopped, store, status=1).stderr
    assert query(store, "SELECT * FROM runs") == []
