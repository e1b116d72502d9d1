"""A database file that rots or is cut short: what is served is what was written, or an error."""

import random
import shutil

import pytest
from harness import verify
from harness.programs import run_program
from harness.witness import LONG, Witness

pytestmark = pytest.mark.sqlite
PAGE = 4096


@pytest.fixture
def stored(start_proxy, coder):
    """A stopped proxy, its one run, and that run's record."""
    proxy = start_proxy()
    witness = Witness(proxy, coder)
    assert all(witness.exchange() for _ in range(12)) and witness.cut()
    record = witness.run.export().record
    proxy.stop()
    return proxy, witness.run, record


def damaged(sound):
    chance = random.Random(4)
    for start in range(0, len(sound), PAGE if LONG else 3 * PAGE):
        yield sound[:start] + bytes(PAGE) + sound[start + PAGE :]
        yield sound[: start + PAGE // 2]
        used = [at for at in range(start, start + PAGE) if sound[at]]
        for at in chance.choices(used, k=40 if LONG else 2):
            yield sound[:at] + bytes([sound[at] ^ 1 << chance.randrange(8)]) + sound[at + 1 :]


def test_an_export_of_a_damaged_file_is_right_or_refused(stored, tmp_path):
    proxy, run, record = stored
    database, out, refused = proxy.data / "cordon.db", tmp_path / "out", 0
    for content in damaged(database.read_bytes()):
        database.write_bytes(content)
        shutil.rmtree(out, ignore_errors=True)
        command = ("export", run.id, "--out", out, "--data", proxy.data)
        done = run_program("cordon", *command, errors="replace")  # It may quote the damage.
        if done.returncode == 0:
            assert verify(out).record == record
        else:
            assert done.returncode == 1 and done.stderr
            assert not (out / "record.json").exists()
            refused += 1
    assert refused > 0


@pytest.mark.parametrize("table", ["runs", "entries", "entries_by_run", "facts"])
def test_a_server_reports_a_wiped_page(stored, coder, table):
    proxy, run, _ = stored
    [(page,)] = proxy.sql("SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
    with (proxy.data / "cordon.db").open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))
    before = len(coder.received)
    proxy.start()

    run.get("/record.json").expect(500, "journal_damaged")
    run.send("planner", "coder").expect(500, "journal_damaged")
    assert len(coder.received) == before


def test_no_byte_of_the_stored_header_can_change_unnoticed(stored, tmp_path):
    proxy, run, _ = stored
    [(header,)] = proxy.sql("SELECT value FROM facts WHERE kind = 'header'")
    for at in range(0, len(header), 1 if LONG else 13):
        edited = header[:at] + bytes([header[at] ^ 1]) + header[at + 1 :]
        proxy.sql("UPDATE facts SET value = ? WHERE kind = 'header'", edited)
        done = run_program("cordon", "export", run.id, "--out", tmp_path, "--data", proxy.data)
        assert done.returncode == 1, edited
