"""--store: setting up a database, its key, and URLs that must not give their password away."""

import os
import re
import subprocess

import pytest
from harness import cordon, in_background, verify
from harness.postgres import contents, query
from harness.programs import BUILD, free_port, run_program
from harness.signing import download, served_key

SERVE = ("serve", "--listen", "127.0.0.1:0")


@pytest.mark.parametrize("name", ["store", "writer"])
def test_the_unit_tests_of_the_journal(postgres, store, name):
    env = os.environ | {"CORDON_TEST_DATABASE": store, "PATH": str(postgres.programs)}
    done = subprocess.run([BUILD / f"test/unit/test_journal_{name}"], env=env, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert query(store, "SELECT * FROM runs")


def test_nodes_may_start_at_once_on_an_empty_database(store, start_proxy):
    starting = [in_background(start_proxy, "--store", store) for _ in range(4)]
    nodes = [each.result() for each in starting]
    assert len({served_key(node).read_bytes() for node in nodes}) == 1
    run = nodes[0].create_run()
    for run.proxy in nodes:
        run.send("planner", "coder").expect(202)
    assert len(run.bodies("coder")) == 4


def test_a_database_from_a_newer_version_is_refused_untouched(store, start_proxy, tmp_path):
    folder, node = start_proxy(), start_proxy("--store", store)
    node.create_run(runId="old")
    folder.stop()
    node.stop()
    node.sql("UPDATE version SET applied = applied + 1")
    before = contents(store)
    export = ("export", "old", "--out", tmp_path / "out")
    for command in SERVE, ("runs",), export, ("key", "--rotate"), ("move",):
        done = cordon(*command, "--data", folder.data, "--store", store, status=1)
        assert "newer version" in done.stderr
    assert contents(store) == before


@pytest.mark.parametrize("token", [None, "", "t" * 32])
def test_a_node_with_an_admin_token_of_its_own_warns(store, start_proxy, token):
    node = start_proxy("--store", store, env={"CORDON_ADMIN_TOKEN": token})
    node.secrets.discard("")
    node.stop()
    assert ("the same admin token" in node.log) == (not token)


def test_a_reader_sets_up_nothing(store):
    for command in "runs", "key":
        assert "`cordon serve`" in cordon(command, "--store", store, status=1).stderr
    assert query(store, "SELECT to_regnamespace('cordon')") == [(None,)]


def test_a_role_needs_no_more_than_its_schema(store, start_proxy, tmp_path):
    query(store, "CREATE ROLE modest LOGIN")
    url = store.replace("cordon@", "modest@")
    assert "permission denied" in cordon(*SERVE, "--store", url, status=1, cwd=tmp_path).stderr
    query(store, "CREATE SCHEMA cordon AUTHORIZATION modest")
    node = start_proxy("--store", url)
    assert node.create_run().id in node.verify_all()


def test_a_new_key_is_used_by_every_node_at_once(store, start_proxy, tmp_path):
    nodes = [start_proxy("--store", store) for _ in range(2)]
    run = nodes[0].create_run()
    old_key, old = served_key(nodes[0]).read_text(), download(run)

    done = cordon("key", "--rotate", "--store", store, cwd=tmp_path)
    [retired] = (tmp_path / "cordon-data").iterdir()
    assert retired.name in done.stderr
    assert retired.read_text() == old_key != done.stdout
    verify(old, retired)
    for run.proxy in nodes:
        assert served_key(run.proxy).read_text() == done.stdout
        verify(download(run), served_key(run.proxy))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://cordon:s3cret@{closed}/db", "Connection refused"),
        ("postgresql://cordon:s3cret@{open}/absent", '"absent" does not exist'),
        ("postgres://{open}/postgres?user=stranger&password=s3cret", '"stranger" does not exist'),
        ("postgresql://cordon:s3cret@{open}/db?colour=red", "not valid"),
        ("postgresql://cordon:s3cret%zz@{open}/db", "percent-encode"),
        ("postgresql://cordon:a@s3cret@{open}/db", "percent-encode"),
        ("postgresql://cordon:a?@s3cret@{open}/db", "percent-encode"),
        ("postgresql://127.0.0.1:1/s3cret@{open}/db", "percent-encode"),
        ("postgresql://127.0.0.1:s3cret/db", "not valid"),
        ("postgresql://cordon@{open}/db&password=s3cret", "not valid"),
        ("postgresql://cordon:s3cret@[::1/db", "not valid"),
        ("mysql://cordon:s3cret@{closed}/db", "postgresql://"),
        ("host=127.0.0.1 password=s3cret", "postgresql://"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(postgres, tmp_path, url, cause):
    url = url.format(open=f"127.0.0.1:{postgres.port}", closed=f"127.0.0.1:{free_port()}")
    for command in SERVE, ("runs",), ("key",):
        done = run_program("cordon", *command, "--store", url, cwd=tmp_path)
        assert done.returncode == (1 if url.startswith("postgres") else 2)
        assert cause in done.stderr
        assert "s3cret" not in done.stderr + done.stdout


def test_a_server_logs_no_password(store, start_proxy):
    node = start_proxy("--store", store.replace("@", ":s3cret@"), "--log-level", "debug")
    node.secrets.add("s3cret")
    run = node.create_run()
    here = "datname = current_database() AND application_name = 'cordon'"
    assert query(
        store, f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE {here}"
    )
    run.isolate("coder")
    assert b"s3cret" not in contents(store)


@pytest.mark.plain
def test_a_url_in_the_wrong_place_is_refused_unquoted(tmp_path):
    url = "postgresql://cordon:s3cret@127.0.0.1:1/db"

    def shown(*args, status=2, **variables):
        done = cordon(*args, status=status, cwd=tmp_path, env=os.environ | variables)
        assert "s3cret" not in done.stdout + done.stderr, args
        return done.stdout + done.stderr

    for word in url, f"--store={url}":
        assert "--store" in shown(word)
    commands = re.findall(r"^  (\S+)", shown("--help", status=0), re.M)
    assert {"serve", "move", "export"} <= set(commands)
    for command in commands:
        usage = shown(command, "--store", url, "--help", status=0, CORDON_STORE=url)
        for arguments in [url], ["--", url], [f"-store={url}"], [f"--store {url}"], [f"--db={url}"]:
            shown(command, *arguments)
        for flag in set(re.findall(r"^  (--\S+)", usage, re.M)) - {"--store"}:
            shown(command, flag, url)
    for other in url, "http://cordon:s3cret@127.0.0.1:1/", "dbname=db password=s3cret":
        assert "CORDON_DATA" in shown("runs", CORDON_DATA=other)
    assert not list(tmp_path.iterdir())
