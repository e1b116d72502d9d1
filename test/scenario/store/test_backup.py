"""cordon backup, and a server that is started on its copy."""

import contextlib
import itertools
import os
import resource
import signal
import sqlite3
import stat
import subprocess
import threading

import pytest
from harness import PATIENCE, Proxy, cordon, digest, in_background, verify, wait_until
from harness.programs import BUILD

pytestmark = pytest.mark.sqlite

OWN_TOKEN = {"CORDON_ADMIN_TOKEN": None}


@contextlib.contextmanager
def restored(folder, *runs):
    """Serves the folder, and turns the runs to that server."""
    proxy = Proxy(folder, env=OWN_TOKEN).start()
    for run in runs:
        run.proxy = proxy
    try:
        yield proxy
    finally:
        proxy.stop()


def files_of(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_server_on_the_copy_goes_on_where_the_first_was(start_proxy, tmp_path):
    first = start_proxy(env=OWN_TOKEN)
    run, sealed = first.create_run(), first.create_run()
    sealed.seal().expect(200)
    run.send("planner", "tester", "waiting").expect(202)
    run.isolate("coder")
    revoked = run.rotate("planner")
    first.offline("key", "--rotate")
    before = run.state()

    copy = tmp_path / "backups/a 'copy'?"
    done = first.offline("backup", "--out", f"{copy}/")
    assert f"Runs: 2. Entries: {before['entries'] + 1}." in done.stdout
    assert list(copy.parent.iterdir()) == [copy]
    (retired,) = (path.name for path in first.data.glob("retired-*.pem"))
    secrets = {"admin-token", "content-key", "signing-key.pem", retired}
    assert files_of(copy).keys() == {"cordon.db", *secrets}
    assert {stat.S_IMODE(path.stat().st_mode) for path in copy.iterdir()} == {0o600}
    assert stat.S_IMODE(copy.stat().st_mode) == 0o700

    for name, data in ("first", first.data), ("second", copy):
        cordon("export", "--all", "--out", tmp_path / name, "--data", data)
    assert files_of(tmp_path / "first") == files_of(tmp_path / "second") != {}

    first.stop()
    with restored(copy, run) as second:
        assert second.admin == first.admin
        assert run.state() == before
        run.send("coder", "tester").expect(403, "edge_absent")
        run.call("POST", "/agents/tester", revoked, "stolen").expect(403, "permit_revoked")
        run.send("planner", "tester", "onwards").expect(202)
        assert run.bodies("tester") == ["waiting", "onwards"]
        assert run.export().record["entries"][before["entries"]]["prev"] == before["head"]
    assert second.verify_all().keys() == {run.id, sealed.id}


def test_a_copy_made_under_load_is_of_one_moment(proxy, coder, tmp_path):
    senders = [f"sender-{number}" for number in range(4)]
    run = proxy.create_run(
        agents={name: {} for name in [*senders, "reader"]} | {"coder": {"url": coder.url}}
    )
    numbers, acknowledged, enough = itertools.count(), [], threading.Event()

    def send(sender):
        while not enough.is_set() and (number := next(numbers)) < 20000:
            run.send(sender, "coder", str(number)).expect(200)  # This makes an entry,
            run.send(sender, "reader", str(number)).expect(202)  # and this a row beside them.
            acknowledged.append(str(number))

    traffic = [in_background(send, sender) for sender in senders]
    copies = {}
    try:
        for name in "one", "two", "three":
            least = len(acknowledged) + 30
            wait_until(lambda least=least: len(acknowledged) >= least)
            copies[tmp_path / name] = set(acknowledged)
            proxy.offline("backup", "--out", tmp_path / name)
    finally:
        enough.set()
    for sender in traffic:
        sender.result()
    whole = run.export().record["entries"]

    for copy, known in copies.items():
        with restored(copy, run):
            entries = run.export().record["entries"]
            assert entries == whole[: len(entries)]
            inbox, last = [], 0
            while messages := run.messages("reader", after=last):
                inbox += [message["body"] for message in messages]
                last = messages[-1]["id"]
        assert known <= set(inbox)
        journaled = {entry["bodyDigest"] for entry in entries[1:]}
        assert {digest(body.encode()) for body in inbox} <= journaled
        assert len(journaled) <= len(inbox) + len(senders)


def test_a_supplied_key_is_copied_and_a_token_from_the_environment_is_not(start_proxy, tmp_path):
    donor = start_proxy()
    proxy = start_proxy("--signing-key", donor.data / "signing-key.pem")
    run = proxy.create_run()
    proxy.kill()  # So the run is only in the write-ahead log.
    arguments = "backup", "--out", "file:copy", "--data", proxy.data
    assert "--signing-key" in cordon(*arguments, status=1, cwd=tmp_path).stderr
    assert not list(tmp_path.glob("*copy")) + list(tmp_path.glob(".*"))

    done = proxy.offline("backup", "--out", "file:copy", cwd=tmp_path)
    assert "CORDON_ADMIN_TOKEN" in done.stderr
    cordon("export", run.id, "--out", tmp_path / "out", "--data", tmp_path / "file:copy")
    (tmp_path / "key.pem").write_text(donor.offline("key").stdout)
    verify(tmp_path / "out", tmp_path / "key.pem")


def test_nothing_is_overwritten(proxy, run, tmp_path):
    (tmp_path / "file").write_text("kept")
    (tmp_path / "link").symlink_to("nowhere")
    proxy.offline("backup", "--out", tmp_path / "copy")
    run.send("planner", "tester").expect(202)
    before = files_of(tmp_path / "copy")
    for taken in "file", "link", "copy", proxy.data:
        done = proxy.offline("backup", "--out", tmp_path / taken, status=1)
        assert "exists already" in done.stderr
    assert files_of(tmp_path / "copy") == before
    assert (tmp_path / "file").read_text() == "kept"


def test_a_backup_that_runs_out_of_room_leaves_nothing(proxy, run, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16))

    run.send("planner", "tester", b"x" * 2**18).expect(202)
    done = proxy.offline("backup", "--out", tmp_path / "out/copy", status=1, preexec_fn=limit)
    assert "no backup was made" in done.stderr
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_a_backup_that_is_cut_off_never_takes_its_name(proxy, run, tmp_path, end):
    key, out = tmp_path / "key", tmp_path / "out"
    os.mkfifo(key)  # It holds the command between the database and the keys.
    command = [BUILD / "cordon", "backup", "--out", out / "copy", "--signing-key", key]
    with subprocess.Popen([*command, "--data", proxy.data], stderr=subprocess.PIPE) as backup:
        with key.open("wb") as pipe:
            pipe.write((proxy.data / "signing-key.pem").read_bytes())
            pipe.flush()
            backup.send_signal(end)
        complaint = backup.communicate(timeout=PATIENCE)[1]
    assert not (out / "copy").exists()
    if end == signal.SIGTERM:
        assert (backup.returncode, list(out.iterdir())) == (1, [])
        assert b"interrupted" in complaint


def test_a_damaged_database_makes_no_backup(proxy, run, tmp_path):
    proxy.stop()
    path = proxy.data / "cordon.db"
    sound = path.read_bytes()
    with contextlib.closing(sqlite3.connect(path)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'entries'")
    path.write_bytes(sound[: (page - 1) * 4096] + b"\xff" * 4096 + sound[page * 4096 :])
    assert "malformed" in proxy.offline("backup", "--out", tmp_path / "copy", status=1).stderr
    path.write_bytes(sound)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "--out"),
        ("--out copy --store postgresql:///cordon", 2, "pg_dump"),
        ("--out copy --data missing", 1, "missing/cordon.db"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(tmp_path, arguments, status, cause):
    assert cause in cordon("backup", *arguments.split(), status=status, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []
