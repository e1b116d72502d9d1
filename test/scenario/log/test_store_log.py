"""The store's log: its leaves, its routes and proofs, and its proof in each way of exporting."""

import itertools
from base64 import b64decode, b64encode

import pytest
from harness import cordon, digest, in_background, peers, verify, wait_until
from harness.signing import PROOF, served_key
from harness.store_log import Leaf, Log, ask, consistency_of, hashes, path_of, proved


def delete(run):
    run.proxy.call("DELETE", run.path, run.proxy.admin).expect(204)


def grow(run, count=1):
    for _ in range(count):
        run.assess("coder", 1)


@pytest.mark.both_stores
def test_a_clean_run_under_a_deleted_ones_id_is_shown_as_its_second_use(proxy):
    assert Log(proxy).leaves == []
    first = proxy.create_run(runId="incident")
    grow(first, 2)
    first.seal().expect(200)
    salt = b64decode(first.get("/" + PROOF).body.split(b"\n")[1].removeprefix(b"extra "))[:32]
    kept = "SELECT value FROM facts WHERE kind = 'log-run'"
    assert salt.hex() in str(proxy.sql(kept))
    delete(first)
    second = proxy.create_run(runId="incident", alias="team")
    proxy.post_run(runId="incident").expect(409)
    proxy.call("POST", "/v1/runs?dryRun=true", proxy.admin, {"agents": ["a", "b"], "edges": []})
    third = second.roll_over()

    assert Log(proxy).leaves == [
        ("made", "incident", 1, 1),
        ("sealed", "incident", 1, 3),
        ("deleted", "incident", 1, 3),
        ("made", "incident", 2, 1),
        ("sealed", "incident", 2, 1),
        ("made", third.id, 1, 1),
    ]
    assert proved(second) == ("sealed", "incident", 2, 1)
    assert salt.hex() not in str(proxy.sql(kept))
    page = third.proxy.call("GET", "/v1/log/runs?limit=2", third.auditor).expect(200).json
    assert [(run["runId"], run["use"], run["deleted"] is None) for run in page["runs"]] == [
        ("incident", 1, False),
        ("incident", 2, True),
    ]
    rest = ask(proxy, f"/runs?after={page['next']}").json
    assert ([run["made"]["index"] for run in rest["runs"]], rest["next"]) == ([5], None)


@pytest.mark.both_stores
def test_deletions_of_one_run_at_once_add_one_leaf(proxy):
    run = proxy.create_run()
    run.seal().expect(200)
    calls = [in_background(proxy.call, "DELETE", run.path, proxy.admin) for _ in range(8)]
    assert {call.result().status for call in calls} <= {204, 404}
    assert Log(proxy).acts(run.id) == ["made", "sealed", "deleted"]


@pytest.mark.both_stores
def test_every_proof_is_that_of_rfc_6962(proxy):
    run = proxy.create_run()
    grow(run, 12)
    for entries in 13, *range(1, 14):  # A size that has a leaf gets no second one.
        assert proved(run, entries=entries).entries == entries
    lines = Log(proxy).lines
    assert len(lines) == 13
    for low, size in itertools.combinations(range(14), 2):
        assert hashes(proxy, f"inclusion?index={low}&size={size}") == path_of(low, lines[:size])
        expected = consistency_of(low, lines[:size]) if low else []
        assert hashes(proxy, f"consistency?from={low}&to={size}") == expected
    assert hashes(proxy, "consistency?from=13") == []
    assert hashes(proxy, "inclusion?index=3") == path_of(3, lines)
    page = ask(proxy, "/leaves?after=4&limit=2").json
    assert page == {"leaves": [{"index": n, "leaf": lines[n].decode()} for n in (5, 6)], "next": 6}
    assert ask(proxy, "/leaves?after=999").json == {"leaves": [], "next": None}

    for path, cause in {
        "/proofs/inclusion": "index must be given",
        "/proofs/inclusion?index=13": "below 13",
        "/proofs/inclusion?index=0&size=14": "the log's size is 13",
        "/proofs/consistency?from=5&to=4": "at most 4",
        "/proofs/consistency?from=x": "from",
        "/leaves?limit=0": "limit",
    }.items():
        proxy.call("GET", "/v1/log" + path, run.auditor).expect(400, naming=cause)
    for entries in 0, 14, "x":
        run.get("/" + PROOF, entries=entries).expect(422, "entries_out_of_range")
    for path in "", ".txt", "/checkpoint", "/leaves", "/runs":
        proxy.call("GET", "/v1/log" + path, run.defence).expect(200)
        proxy.call("GET", "/v1/log" + path, run.tokens["coder"]).expect(403)
        proxy.call("GET", "/v1/log" + path).expect(401)


@pytest.mark.flags("--checkpoint-seconds", 1)
def test_only_runs_that_have_grown_are_checkpointed_and_no_leaf_discloses_anything(proxy):
    idle = proxy.create_run()
    twins = [proxy.create_run(agents=["secret-ann", "secret-bob"]) for _ in range(2)]
    for run in twins:
        run.send("secret-ann", "secret-bob", b"secret words").expect(202)
        assert run.bodies("secret-bob") == ["secret words"]
    due = {Leaf("checkpoint", run.id, 1, 2) for run in twins}
    wait_until(lambda: due <= set(Log(proxy).leaves))
    log = Log(proxy)
    assert len(log.leaves) == 5 and log.acts(idle.id) == ["made"]

    # Log holds each leaf to its form, so a guess could only be tested against a commitment.
    public = log.text + ask(proxy, "/runs").body + ask(proxy, "/leaves").body
    proofs = [run.get("/" + PROOF).body.split(b"\n")[1] for run in twins]
    salts = {b64decode(proof.removeprefix(b"extra "))[:32] for proof in proofs}
    assert len(salts) == 2
    header = twins[0].get("/checkpoint.txt").body.split(b"/")[2]
    digests = [digest(each)[7:].encode() for each in (b"secret words", *twins[0].entries())]
    for secret in b"secret", header, *digests, *(salt.hex().encode() for salt in salts):
        assert secret not in public and b64encode(secret) not in public


@pytest.mark.plain
def test_asking_for_proofs_adds_leaves_at_a_bounded_rate(proxy):
    run = proxy.create_run()
    for entries in range(2, 2000):
        grow(run)
        if (answer := run.get("/" + PROOF, entries=entries)).status != 200:
            break
    answer.expect(429, "throttled")
    assert entries > 100
    assert proved(run, entries=2).event == "checkpoint"
    run.seal().expect(200)
    assert proved(run).event == "sealed"


def test_commands_export_the_proof_or_say_how_to_get_it(proxy, tmp_path):
    run, other, out = proxy.create_run(), proxy.create_run(), tmp_path / "out"
    key = served_key(proxy)
    assert proxy.offline("export", run.id, "--out", out).stderr == ""
    assert (out / PROOF).read_bytes() == run.get("/" + PROOF).body

    grow(run)
    said = proxy.offline("export", run.id, "--out", out).stderr
    assert f"left out {PROOF}" in said and f"GET {run.path}/{PROOF}?entries=2" in said
    assert not (out / PROOF).exists()
    verify(out, key)

    env = proxy.env | {"CORDON_TOKEN": proxy.admin}
    cordon("seal", "--run", run.id, "--out", out, "--yes", "--data", proxy.data, env=env)
    last = verify(out, key).record["entries"][-1]
    files = [(out / name).read_bytes() for name in (PROOF, "checkpoint.txt")]
    assert Log(proxy).proves(*files, last).event == "sealed"
    proxy.offline("export", run.id, "--out", out, "--unsigned")
    assert not (out / PROOF).exists()

    grow(other)
    last_sealed = proxy.create_run()
    last_sealed.seal().expect(200)
    proxy.stop()  # A stop appends what is pending, and checkpoints the runs that have grown.
    for each in other, last_sealed:
        assert proxy.offline("export", each.id, "--out", out).stderr == ""
        assert (out / PROOF).exists()
        verify(out, key)


@pytest.mark.sqlite
def test_a_run_that_belies_its_leaf_gets_no_proof_and_a_damaged_one_stops_nothing(start_proxy):
    proxy = start_proxy()
    changed, broken = proxy.create_run(), proxy.create_run()
    grow(broken, 2)
    proxy.stop()
    proxy.sql("UPDATE runs SET head = ? WHERE run_id = ?", bytes(32), changed.id)
    proxy.sql("DELETE FROM facts WHERE kind = 'header' AND run = 2")
    proxy.start()
    changed.get("/" + PROOF).expect(500, "journal_damaged", "not the one that the log has")
    broken.get("/" + PROOF, entries=2).expect(500, "journal_damaged", "header is missing")
    delete(broken)
    assert Log(proxy).acts(broken.id) == ["made", "deleted"]


@pytest.mark.slow
@pytest.mark.plain
def test_go_accepts_the_checkpoints_and_both_kinds_of_proof(proxy):
    logs, runs = [], []
    for _ in range(11):
        runs.append(proxy.create_run())
        logs.append(Log(proxy))
    log = logs[-1]
    for index, (older, run) in enumerate(zip(logs, runs, strict=True)):
        assert not peers.go_on_tree(older.checkpoint, older.lines, log.vkey)
        proof = hashes(proxy, f"consistency?from={index + 1}")
        assert not peers.go_on_consistency(log.checkpoint, older.checkpoint, proof, log.vkey)
        assert not peers.go_on_proof(run.get("/" + PROOF).body, log.lines[index], log.vkey)
    assert peers.go_on_proof(runs[0].get("/" + PROOF).body, log.lines[1], log.vkey)
    assert peers.go_on_consistency(log.checkpoint, logs[2].checkpoint, [bytes(32)], log.vkey)
