"""serve --archive: a sealed run with retention is exported, and deleted only once that verifies."""

import contextlib
import shutil
import subprocess
import time

import pytest
from harness import Reply, verify, wait_until
from harness.cluster import Cluster
from harness.faults import FaultyProxy
from harness.programs import cordon, run_program

DAY = 24 * 60 * 60
FAILING = 'cordon_retention_failing_runs{step="archive"}'


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "archive"


@pytest.fixture
def server(start_proxy, archive):
    return start_proxy("--archive", f"{archive}/")


@pytest.fixture
def timed(start_proxy, archive):
    """A server whose wall clock the test can set."""
    return start_proxy("--archive", archive, kind=FaultyProxy)


def sealed_run(proxy, keep_days=0, **members):
    run = proxy.create_run(**{"alias": "shop", "retention": {"keepDays": keep_days}} | members)
    run.isolate("tester")
    run.seal()
    return run


def stored(proxy):
    return {run["runId"] for run in proxy.list_runs()["runs"]}


def key_of(proxy, name="key.pem"):
    path = proxy.data.with_name(name)
    path.write_text(proxy.public_key())
    return path


def await_archive(run):
    return wait_until(lambda: run.state()["retention"]["archive"])


def await_wait(run, words):
    wait_until(lambda: words in (run.state()["retention"]["waitsFor"] or ""))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_line_is_archived_and_deleted_oldest_first_and_verifies_in_order(server, archive):
    plain = server.create_run(alias="shop")
    line = [plain.roll_over(retention={"keepDays": 0})]
    for _ in range(3):
        line[-1].send("planner", "coder", "waiting").expect(202)
        line.append(line[-1].roll_over())
    wait_until(lambda: stored(server) == {plain.id, line[-1].id})
    assert line[-1].bodies("coder") == ["waiting"] * 3

    listing = "grep -h '^shop ' */archived.txt | sort | cut -d' ' -f4"
    order = subprocess.check_output(["sh", "-c", listing], cwd=archive, text=True).split()
    assert order == [run.id for run in line[:-1]]
    assert {path.name for path in archive.iterdir()} == set(order)
    done = run_program(
        "cordon-verify", *order, "--key", key_of(server), "--require-sealed", cwd=archive
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert {"checkpoint.tlog-proof", "report.html"} < set(contents(archive / order[0]))
    server.stop()
    deletions = [text for text in server.log.splitlines() if "deleted a run" in text]
    assert [name in text for name, text in zip(order, deletions, strict=True)] == [True] * 3


@pytest.mark.sqlite
def test_an_archive_that_has_gone_bad_is_written_anew_and_no_other_file_is_touched(server, archive):
    names = "removed", "damaged", "stripped", "swapped", "replaced", "taken"
    (archive / "taken").mkdir()
    (archive / "taken" / "record.json").write_text("of an earlier run")
    (archive / ".removed.draft").mkdir()
    (archive / ".removed.draft" / "record.json").write_text("left by a crash")
    # Kept content holds each run until the test has done its damage.
    runs = [
        server.create_run(
            runId=name, alias=f"team-{name}", retention={"keepDays": 0}, keep={"days": 1}
        )
        for name in names
    ]
    for run in runs:
        run.send("planner", "coder", "private words").expect(202)
        run.seal()
    for run in runs:
        await_wait(run, "kept content")
    assert [await_archive(run) for run in runs] == [*names[:-1], "taken.2"]
    server.stop()
    other = contents(archive / "removed")
    assert not [name for name, data in other.items() if b"private words" in data]
    shutil.rmtree(archive / "removed")
    (archive / "damaged" / "record.dsse.json").write_text("{}")
    (archive / "damaged" / "notes.txt").write_text("an auditor's")
    (archive / "stripped" / "checkpoint.tlog-proof").unlink()
    for name, data in other.items():
        (archive / "replaced" / name).write_bytes(data)
        if name != "archived.txt":
            (archive / "swapped" / name).write_bytes(data)
    server.start()
    for run in runs:
        run.call("DELETE", "/content", server.admin).expect(204)

    wait_until(lambda: not stored(server))
    key = key_of(server)
    for name in (*names[:-2], "replaced.2", "taken.2"):
        assert verify(archive / name, key).record["runId"] == name.removesuffix(".2")
        assert (archive / name / "checkpoint.tlog-proof").exists()
    assert contents(archive / "replaced") == other
    assert contents(archive / "taken") == {"record.json": b"of an earlier run"}
    assert [path.read_text() for path in archive.glob(".damaged.*/notes.txt")] == ["an auditor's"]
    assert not list(archive.glob(".*.draft"))


@pytest.mark.sqlite
def test_nothing_is_deleted_without_a_place_a_key_and_a_sound_journal(start_proxy, archive):
    proxy = start_proxy()
    good, bad = sealed_run(proxy), sealed_run(proxy, runId="bad", alias="other")
    proxy.stop()
    proxy.sql("""UPDATE entries SET body = replace(body, 'tester', 'tasted')
        WHERE seq = 1 AND run = (SELECT key FROM runs WHERE run_id = 'bad')""")
    archive.write_text("")
    assert "takes a folder" in cordon("serve", "--archive", archive, *proxy.place, status=1).stderr
    archive.unlink()
    archive.mkdir()
    obstacle, signing_key = archive / f".{good.id}.draft", proxy.data / "signing-key.pem"
    obstacle.write_text("")
    proxy.flags += ("--archive", archive)
    proxy.start()

    def await_error(words):
        def error():
            return good.call("GET", "", proxy.admin).json["retention"]["error"] or ""

        wait_until(lambda: words in error())
        assert stored(proxy) == {good.id, bad.id}

    await_error("cannot make")
    assert str(archive) not in good.state()["retention"]["error"]
    pem = signing_key.read_text()
    signing_key.write_text("")
    obstacle.unlink()
    await_error("signing key")
    signing_key.write_text(pem)
    wait_until(lambda: stored(proxy) == {bad.id})
    assert proxy.metric(FAILING) == 1
    verify(archive / good.id, key_of(proxy))
    assert not (archive / bad.id).exists()


@pytest.mark.slow
@pytest.mark.sqlite
def test_a_full_disk_deletes_nothing(start_proxy, small_disk):
    with contextlib.suppress(OSError), (small_disk / "filler").open("wb") as filler:
        filler.write(bytes(2**24))
    proxy = start_proxy("--archive", small_disk)
    run = sealed_run(proxy)
    wait_until(lambda: proxy.metric('cordon_retention_failures_total{step="archive"}') >= 3)
    assert stored(proxy) == {run.id}
    (small_disk / "filler").unlink()
    wait_until(lambda: not stored(proxy))
    verify(small_disk / run.id, key_of(proxy))


@pytest.mark.sqlite
def test_an_archive_is_vouched_for_and_outlasts_a_rotation_of_the_key(
    start_proxy, archive, start_witness, authority
):
    witness = start_witness()
    proxy = start_proxy("--archive", archive, *witness.flags, *authority.flags)
    run, key = sealed_run(proxy), key_of(proxy)
    folder = archive / await_archive(run)
    before = contents(folder)
    proxy.offline("key", "--rotate")
    wait_until(lambda: not stored(proxy))
    assert contents(folder) == before
    authority.verify(before["checkpoint.txt"], before["checkpoint.tsr"])
    demands = "--witness", witness.vkey
    assert run_program("cordon-verify", folder, "--key", key, *demands).returncode == 0


@pytest.mark.slow
@pytest.mark.sqlite
def test_notaries_that_were_away_are_not_waited_for_and_vouch_later(
    start_proxy, archive, start_witness, authority
):
    witness = start_witness()
    witness.reply = authority.reply = Reply(status=503)
    proxy = start_proxy("--archive", archive, *witness.flags, *authority.flags)
    run = proxy.create_run(alias="shop", retention={"keepDays": 0}, keep={"days": 1})
    run.send("planner", "coder").expect(202)
    run.seal()
    folder = archive / await_archive(run)
    demands = "--key", key_of(proxy), "--witness", witness.vkey
    assert run_program("cordon-verify", folder, *demands).returncode == 1
    assert "checkpoint.tsr" not in contents(folder)

    witness.reply, authority.reply = witness.honest, authority.honest
    wait_until(lambda: run.get("/checkpoint.tsr").status == 200)
    wait_until(lambda: b"witness.example" in run.get("/checkpoint.tlog-proof").body)
    run.call("DELETE", "/content", proxy.admin).expect(204)
    wait_until(lambda: not stored(proxy))
    assert run_program("cordon-verify", folder, *demands).returncode == 0
    authority.verify(contents(folder)["checkpoint.txt"], contents(folder)["checkpoint.tsr"])


@pytest.mark.slow
@pytest.mark.sqlite
def test_a_run_stays_while_its_successor_needs_it(server):
    first = server.create_run(alias="shop", retention={"keepDays": 0})
    key = {"Idempotency-Key": "once"}
    sent = first.send("planner", "coder", headers=key).expect(202)
    second = first.roll_over()
    third = second.roll_over()
    await_wait(first, "Idempotency-Key")
    await_wait(second, "the run before it")
    assert third.send("planner", "coder", headers=key).body == sent.body
    first.call("DELETE", "", server.admin).expect(204)
    wait_until(lambda: stored(server) == {third.id})


@pytest.mark.sqlite
def test_a_clock_that_has_jumped_ahead_deletes_nothing(timed):
    run = sealed_run(timed)
    timed.set_time(int(time.time()) + DAY)
    await_wait(run, "clock")
    timed.set_time(int(time.time()) + 1000 * DAY)
    timed.restart()
    await_wait(run, "clock")


@pytest.mark.slow
@pytest.mark.sqlite
def test_crashes_at_any_moment_lose_no_run(server, archive):
    team = server.create_run(alias="shop", retention={"keepDays": 0}).named("shop")
    sealed = []
    for step in range(20):
        sealed.append(team.state()["runId"])
        team.roll_over()
        time.sleep(step / 1000)
        server.crash()
    wait_until(lambda: len(stored(server)) == 1)
    assert {path.name for path in archive.iterdir()} == set(sealed)
    done = run_program("cordon-verify", *sealed, "--key", key_of(server), cwd=archive)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_another_node_takes_over_and_writes_the_archive_on_its_own_disk(store, tmp_path):
    with Cluster(store, tmp_path) as cluster:
        first, second = (cluster.add_node("--archive", tmp_path / name) for name in "ab")
        retention = {"keepDays": 0, "rolloverHours": 2 / 3600}
        old = first.create_run(alias="shop", retention=retention)
        later = old.roll_over()
        await_archive(old)
        first.stop()
        wait_until(lambda: (tmp_path / "b" / later.id).exists() and len(stored(second)) == 1)
        for run in old, later:
            verify(tmp_path / "b" / run.id, key_of(second))
