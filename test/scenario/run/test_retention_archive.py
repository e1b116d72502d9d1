"""serve --archive: a sealed run with retention is exported, and deleted only once that verifies."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import time

import pytest
from harness import Reply, digest, verify, wait_until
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


@pytest.mark.sqlite
def test_a_server_that_was_off_for_long_catches_up_after_ten_minutes(timed):
    run = sealed_run(timed, keep_days=1)
    await_archive(run)
    timed.stop()
    timed.set_time(time.time() + 90 * DAY)
    timed.start()
    await_wait(run, "clock")
    timed.set_time(time.time() + 90 * DAY + 601)
    timed.skip(601)
    wait_until(lambda: not stored(timed))


@pytest.mark.sqlite
def test_a_part_of_an_export_or_one_under_another_key_is_not_enough(server, start_proxy, archive):
    names = ["record.json", "receipt.json", "receipt.dsse.json", "checkpoint.txt", "forged"]
    runs = [
        server.create_run(alias=f"team{i}", retention={"keepDays": 0}, keep={"days": 1})
        for i in range(len(names))
    ]
    for run in runs:
        run.send("planner", "coder").expect(202)
        run.seal()
    folders = [archive / await_archive(run) for run in runs]
    whole = [contents(folder) for folder in folders]
    for folder, name in zip(folders[:-1], names, strict=False):
        (folder / name).unlink()
    # The very same journal is signed with another key, which the folder then offers.
    other = start_proxy()
    other_key = other.data / "signing-key.pem"
    cordon("export", runs[-1].id, "--out", folders[-1], "--signing-key", other_key, *server.place)
    for name in "key.pem", "retired-1.pem":
        (folders[-1] / name).write_text(other.public_key())
    verify(folders[-1], folders[-1] / "key.pem")

    for run in runs:
        run.call("DELETE", "/content", server.admin).expect(204)
    wait_until(lambda: not stored(server))
    for folder, before in zip(folders, whole, strict=True):
        assert contents(folder).keys() == before.keys()
        verify(folder, key_of(server))


@pytest.mark.sqlite
def test_a_result_that_comes_after_the_archive_is_in_it_by_the_deletion(server, archive, files):
    settings = {"tools": {"files": {"url": files.url}}, "keep": {"days": 1}}
    run = server.create_run(alias="shop", retention={"keepDays": 0}, **settings)

    def answer_once_archived(_):
        run.roll_over()
        await_archive(run)
        return Reply(b"late")

    files.reply = answer_once_archived
    run.use_tool("coder", "files").expect(200)
    assert run.call("GET", "/entries/1/content", run.defence).json["result"] == "late"
    run.call("DELETE", "/content", server.admin).expect(204)
    wait_until(lambda: run.id not in stored(server))
    assert json.loads(contents(archive / run.id)["calls.jsonl"])["result"] == digest(b"late")
    verify(archive / run.id, key_of(server))


@pytest.mark.slow
@pytest.mark.sqlite
def test_the_archive_may_be_relative_and_a_link_and_no_link_in_it_is_written_through(
    start_proxy, archive, tmp_path
):
    disk, elsewhere = tmp_path / "disk", tmp_path / "elsewhere"
    disk.mkdir()
    elsewhere.mkdir()
    archive.symlink_to(disk)
    (disk / "linked").symlink_to(elsewhere)
    proxy = start_proxy("--archive", os.path.relpath(archive))
    assert cordon("serve", "--archive", "", "--data", tmp_path / "unused", status=2).stderr
    sealed_run(proxy, runId="linked")
    wait_until(lambda: not stored(proxy))
    verify(disk / "linked.2", key_of(proxy))
    assert not contents(elsewhere)


@pytest.mark.slow
@pytest.mark.sqlite
def test_a_read_only_archive_deletes_nothing(start_proxy, small_disk):
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    proxy = start_proxy("--archive", small_disk)
    run = sealed_run(proxy)
    wait_until(lambda: proxy.metric('cordon_retention_failures_total{step="archive"}') >= 3)
    assert "Read-only" in run.call("GET", "", proxy.admin).json["retention"]["error"]
    subprocess.run(["mount", "-o", "remount,rw", small_disk], check=True)
    wait_until(lambda: not stored(proxy))
    verify(small_disk / run.id, key_of(proxy))


@pytest.mark.slow
@pytest.mark.sqlite
def test_random_steps_across_automatic_rollovers_and_deletions_lose_no_entry(server, archive):
    rng, acknowledged, isolated = random.Random(1), {}, False
    first = server.create_run(alias="shop", retention={"rolloverEntries": 3, "keepDays": 0})
    team = first.named("shop")

    def step():
        nonlocal isolated
        if rng.random() < 0.03:
            server.crash()
        elif rng.random() < 0.1:
            isolated = not isolated
            (team.isolate if isolated else team.restore)("coder")
        answer = team.post("assessment", agent="coder", score=rng.randrange(10)).expect(201)
        acknowledged.setdefault(answer.headers["Cordon-Run"], []).append(answer.json["entry"])
        assert team.state()["isolated"] == ["coder"] * isolated
        return len(acknowledged) >= 4 and first.id not in stored(server)

    wait_until(step)
    team.seal()
    wait_until(lambda: not stored(server))
    key = key_of(server)
    for run_id, posted in acknowledged.items():
        entries = verify(archive / run_id, key).record["entries"]
        assert [entry for entry in entries if entry["event"] == "assessment"] == posted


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
@pytest.mark.parametrize("folders", ["ab", "bb"], ids=["own", "shared"])
def test_another_node_takes_over_and_has_the_archive_in_its_folder(store, tmp_path, folders):
    with Cluster(store, tmp_path) as cluster:
        first, second = (cluster.add_node("--archive", tmp_path / name) for name in folders)
        retention = {"keepDays": 0, "rolloverHours": 2 / 3600}
        old = first.create_run(alias="shop", retention=retention)
        later = old.roll_over()
        await_archive(old)
        first.stop()
        wait_until(lambda: (tmp_path / "b" / later.id).exists() and len(stored(second)) == 1)
        for run in old, later:
            verify(tmp_path / "b" / run.id, key_of(second))
        assert {path.name for path in (tmp_path / "b").iterdir()} == {old.id, later.id}
