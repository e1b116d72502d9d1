"""Work that no one waits for is given up, and upkeep of the disk stays out of the commits."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from harness import wait_until
from harness.client import open_request
from harness.run import heavy_run

MIB = 2**20
DOWNLOADS = 200


def written(folder):
    """The bytes that a process or a thread has written so far."""
    return int((folder / "io").read_text().split("wchar:")[1].split()[0])


def process_of(proxy):
    return Path(f"/proc/{proxy.process.pid}")


def ask_often(stack, run, path):
    for _ in range(DOWNLOADS):
        asked = open_request(run.proxy.address, "GET", run.path + path, run.proxy.admin)
        stack.enter_context(contextlib.closing(asked))


@pytest.mark.one_node
def test_downloads_hold_up_no_key_and_end_when_their_clients_leave(proxy):
    run = heavy_run(proxy, mebibytes=8)
    before = written(process_of(proxy))
    with contextlib.ExitStack() as clients:
        ask_often(clients, run, "/record.json")
        wait_until(lambda: written(process_of(proxy)) > before + MIB)
        proxy.call("GET", "/v1/key").expect(200)
    size = len(run.get("/record.json").expect(200).body)  # It queues behind them all.
    assert written(process_of(proxy)) - before < size * DOWNLOADS / 2


@pytest.mark.sqlite
@pytest.mark.flags("--stop-grace-seconds", "0")
def test_a_stop_gives_up_the_downloads_that_outlast_its_grace(proxy):
    run = heavy_run(proxy, mebibytes=8)
    before = written(process_of(proxy))
    with contextlib.ExitStack() as clients:
        ask_often(clients, run, "/record.json")
        last = open_request(proxy.address, "GET", run.path + "/record.json", proxy.admin)
        clients.enter_context(contextlib.closing(last))
        wait_until(lambda: written(process_of(proxy)) > before + 16 * MIB)
        proxy.process.terminate()
        assert last.getresponse().status == 503


def disk_used(proxy):
    return sum(path.stat().st_blocks * 512 for path in proxy.data.glob("cordon.db*"))


def fill(run, letter, mebibytes):
    for _ in range(mebibytes):
        run.send("planner", "tester", letter * MIB).expect(202)


@pytest.mark.sqlite
def test_deleting_a_run_gives_the_disk_back(proxy, team):
    doomed, kept = heavy_run(proxy, mebibytes=16), team()
    fill(kept, "k", 1)
    doomed.seal()
    assert proxy.sql("PRAGMA auto_vacuum") == [(0,)]  # As in a database that the release made.
    assert disk_used(proxy) > 12 * MIB

    with contextlib.closing(sqlite3.connect(proxy.data / "cordon.db")) as reader:
        reader.execute("BEGIN")
        before = reader.execute("SELECT body FROM entries").fetchall()
        proxy.call("DELETE", doomed.path, proxy.admin).expect(204)
        wait_until(lambda: not proxy.sql("SELECT 1 FROM runs WHERE deleted"))
        kept.isolate("coder")
        assert reader.execute("SELECT body FROM entries").fetchall() == before
    wait_until(lambda: disk_used(proxy) < 2 * MIB)

    fill(kept, "n", 2)  # These go into the holes.
    proxy.crash()
    assert proxy.sql("PRAGMA integrity_check") == [("ok",)]
    assert kept.bodies("tester") == [letter * MIB for letter in "knn"]


@pytest.mark.sqlite
def test_no_commit_copies_the_log_that_a_reader_let_grow(proxy, run):
    def by_lasting_threads():
        return sum(map(written, threads))

    threads, database = list((process_of(proxy) / "task").iterdir()), proxy.data / "cordon.db"
    with contextlib.closing(sqlite3.connect(database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM runs").fetchall()
        fill(run, "x", 12)
    before = by_lasting_threads()
    wait_until(
        lambda: run.send("planner", "coder").expect(200) and database.stat().st_size > 12 * MIB
    )
    assert by_lasting_threads() - before < 6 * MIB
