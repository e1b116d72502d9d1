"""The cordon command, and how the server starts and stops."""

import json
import os
import re
import signal
import stat
import subprocess

import pytest
from harness import Reply, cordon, digest, in_background, verify


def test_help_and_version():
    assert re.fullmatch(r"cordon \d+\.\d+\.\d+\n", cordon("--version").stdout)
    overview = cordon("--help").stdout
    for command, flag in ("serve", "--listen"), ("runs", "--json"), ("export", "--out"):
        assert command in overview
        assert flag in cordon(command, "--help").stdout
    assert "snapshot" in overview
    assert cordon("snapshot", "--help").stdout.startswith("Usage: cordon snapshot DIR\n")


SERVE = "serve --listen 127.0.0.1:0"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "serve"),
        ("dance", "dance"),
        (f"{SERVE} --colour", "--colour"),
        (f"{SERVE} --max-body lots", "--max-body"),
        (f"{SERVE} --max-agents -1", "--max-agents"),
        (f"{SERVE} --data", "--data"),
        ("serve --listen 127.0.0.1:99999", "--listen"),
        ("export demo", "--out"),
        ("export --out out", "--all"),
        ("export demo --all --out out", "--all"),
        ("export demo --out out --from-seq x", "--from-seq"),
        ("snapshot", "DIR"),
        ("snapshot one two", "two"),
    ],
)
def test_a_usage_error_exits_2_and_names_its_cause(tmp_path, arguments, cause):
    done = cordon(*arguments.split(), status=2, cwd=tmp_path)
    assert cause in done.stderr
    assert done.stdout == ""


@pytest.mark.both_stores
def test_the_admin_token_is_made_once_and_kept_private(start_proxy):
    proxy = start_proxy(env={"CORDON_ADMIN_TOKEN": None})
    token = proxy.admin
    assert len(token) >= 32
    assert stat.S_IMODE((proxy.data / "admin-token").stat().st_mode) == 0o600
    proxy.restart()
    proxy.call("GET", "/v1/runs", token).expect(200)

    proxy.env["CORDON_ADMIN_TOKEN"] = "from-the-environment-" + "0" * 20
    proxy.restart()
    proxy.call("GET", "/v1/runs", proxy.admin).expect(200)
    proxy.call("GET", "/v1/runs", token).expect(401)


def test_a_port_in_use_is_reported(proxy, tmp_path):
    address = "{}:{}".format(*proxy.address)
    done = cordon("serve", "--listen", address, "--data", tmp_path / "other", status=1)
    assert address in done.stderr
    assert done.stdout == ""


@pytest.mark.both_stores
def test_runs_and_export_work_with_the_server_up_or_down(proxy, team, tmp_path):
    run = team(runId="first", alias="team")
    run.send("planner", "coder")
    team(runId="second").seal()
    listed = proxy.list_runs()["runs"]
    served = {name: run.get(f"/{name}").body for name in ("record.json", "receipt.json")}

    for state in "up", "killed":
        table = cordon("runs", *proxy.place).stdout
        assert re.search(r"(?s)first.*second", table)
        as_json = json.loads(cordon("runs", "--json", *proxy.place).stdout)
        assert as_json["runs"] == listed

        for name in "first", "team":
            out = tmp_path / f"{state}-{name}"
            cordon("export", name, "--out", out, *proxy.place)
            assert {file: (out / file).read_bytes() for file in served} == served
        assert proxy.verify_all().keys() == {"first", "second"}
        if state == "up":
            proxy.kill()


@pytest.mark.both_stores
def test_export_takes_a_subject_and_a_start(proxy, run, tmp_path):
    run.send("tester", "planner")
    run.send("tester", "coder")
    export = ("export", run.id, "--out", tmp_path / "out", *proxy.place)
    cordon(*export, "--subject", "tester", "--from-seq", 2)
    assert verify(tmp_path / "out").receipt["reached"]["agents"] == ["coder"]

    run.send("tester", "coder")
    assert "stranger" in cordon(*export, "--subject", "stranger", status=1).stderr
    cordon(*export, "--from-seq", 99, status=1)
    verify(tmp_path / "out")  # A failed export leaves the earlier pair whole.


def test_export_pins_one_length_under_traffic(proxy, run, coder):
    def send():
        while run.send("planner", "coder").status == 200:
            pass

    senders = [in_background(send) for _ in range(2)]
    coder.wait_for(10)
    for _ in range(5):
        assert run.id in proxy.verify_all()
    run.seal()
    for sender in senders:
        sender.result()


@pytest.mark.both_stores
def test_missing_data_or_runs_are_reported(proxy, tmp_path):
    export = ("export", "nothing", "--out", tmp_path / "out")
    assert "nothing" in cordon(*export, *proxy.place, status=1).stderr
    assert "cordon-data" in cordon("runs", status=1, cwd=tmp_path).stderr
    assert not (tmp_path / "cordon-data").exists()


DOCUMENTS = {
    "plain.txt": b"one\n",
    "copy of plain.txt": b"one\n",
    "windows.txt": b"\xef\xbb\xbfone\r\n",
    ".hidden": b"two",
    "empty": b"",
    "deep/er/caf\u00e9\n.bin": bytes(range(256)) * 1000,
}


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "my library"
    for name, content in DOCUMENTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_snapshot_admits_the_exact_bytes_of_its_files(proxy, library):
    done = cordon("snapshot", library)
    snapshot = json.loads(done.stdout)
    assert snapshot == sorted({digest(content) for content in DOCUMENTS.values()})
    assert done.stderr == ""

    run = proxy.create_run(snapshot=snapshot, claims={"retrievalAttested": True})
    for content in *DOCUMENTS.values(), b"one":
        body = {"documentDigest": digest(content)}
        answer = run.call("POST", "/retrievals", run.tokens["coder"], body)
        answer.expect(403 if content == b"one" else 201)


def test_a_snapshot_leaves_out_links_and_pipes_and_says_so(library, tmp_path):
    expected = cordon("snapshot", library).stdout
    (tmp_path / "outside").write_text("not approved")
    for name, target in ("file", "outside"), ("loop", "."), ("broken", "nothing"):
        (library / name).symlink_to(tmp_path / target)
    os.mkfifo(library / "pipe")
    (tmp_path / "current").symlink_to(library)

    for name in "my library/", "current":
        done = cordon("snapshot", name, cwd=tmp_path)
        assert done.stdout == expected
        assert "left out: 4" in done.stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing", "No such file"), ("plain.txt", "Not a directory"), ("bare", "no regular file")],
)
def test_a_snapshot_of_no_documents_is_an_error(library, name, cause):
    (library / "bare" / "inner").mkdir(parents=True)
    done = cordon("snapshot", name, status=1, cwd=library)
    assert name in done.stderr
    assert cause in done.stderr
    assert done.stdout == ""


def test_a_snapshot_that_cannot_be_whole_prints_nothing(library):
    # Even root cannot open a path this long.
    name = "n" * 250
    subprocess.run(["mkdir", "-p", "/".join([name] * 20)], cwd=library, check=True)
    done = cordon("snapshot", library, status=1)
    assert "File name too long" in done.stderr
    assert done.stdout == ""


@pytest.mark.both_stores
@pytest.mark.flags("--stop-grace-seconds", 60)
@pytest.mark.one_node
def test_sigterm_ends_streams_and_lets_an_exchange_finish(proxy, run, coder):
    coder.hold(Reply(b"just in time"))
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)

    with run.tail() as tail, run.poll("tester") as reader, proxy.connect():
        proxy.process.terminate()
        assert "sealed" not in [event.event for event in tail]
        assert reader.answer().expect(200).json["messages"] == []
        coder.release()
        assert sending.result().expect(200).body == b"just in time"
        assert proxy.wait() == 0

    proxy.start()
    assert len(run.deliveries()) == 2


@pytest.mark.flags("--stop-grace-seconds", 1)
def test_sigterm_does_not_wait_past_the_grace(proxy, run, coder):
    coder.hold(Reply(b"too late"))
    with proxy.connect() as waiting, proxy.connect() as uploading:
        request = ("POST", run.path + "/agents/coder", run.tokens["planner"])
        uploading.start(*request, "Content-Length: 100", body=b"half")
        waiting.start(*request, "Content-Length: 0")
        coder.wait_for(1)
        proxy.stop()
        assert b" 200 " not in waiting.read_to_end()


def test_an_interrupt_stops_the_server_cleanly_too(proxy):
    proxy.process.send_signal(signal.SIGINT)
    assert proxy.wait() == 0
