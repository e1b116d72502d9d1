"""`cordon up` as a command: its start, its failures and its files."""

import socket
import subprocess

import pytest
from bridge.wire import Session, Stateless, scripted
from harness import Proxy, cordon
from harness.up import Up, children_of, up


def fails(proxy, *flags):
    flags = "--data", proxy.data, *(flags or ("--listen", "127.0.0.1:0"))
    done = cordon(*proxy.command, *flags, status=1, env=proxy.env)
    assert done.stdout == ""
    return done.stderr


@pytest.mark.parametrize(
    ("tool", "complaint"),
    [
        ({"command": "no-such-program"}, '"no-such-program" is not on PATH'),
        ({"command": "./cordon.yaml"}, "is not a file that can be run"),
        ({"command": "env", "url": "http://127.0.0.1:9/"}, "cordon.yaml:1: "),
    ],
)
def test_a_bad_file_starts_nothing(tmp_path, tool, complaint):
    proxy = Up(tmp_path, tools={"kit": tool})
    assert complaint in fails(proxy)
    assert not proxy.data.exists()


def test_a_file_that_cannot_be_applied_stops_it(tmp_path):
    with up(tmp_path, tools={"kit": scripted()}) as proxy:
        pass
    (proxy.data / "tokens.json").write_text("damaged")
    proxy.write_team(agents=["coder", "tester", "planner"], tools={"kit": scripted()})
    assert f"cannot apply {proxy.file}: " in fails(proxy)
    assert not {"server-url", "commands.json"} & {file.name for file in proxy.data.iterdir()}


def test_a_second_up_leaves_the_first_alone(tmp_path):
    with up(tmp_path, tools={"kit": scripted()}) as proxy:
        fails(proxy)
        assert (proxy.data / "server-url").read_text() == "http://{}:{}\n".format(*proxy.address)
        assert (proxy.data / "commands.json").stat().st_mode & 0o777 == 0o600
        assert Stateless(proxy).call("echo") == {}


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = "{}:{}".format(*taken.getsockname())
        assert f"cannot listen on {address}" in fails(Up(tmp_path), "--listen", address)


def test_a_restart_keeps_tokens_and_isolations_and_takes_the_files_changes(tmp_path):
    with up(tmp_path) as proxy:
        assert children_of(proxy.process.pid) == []  # There is no command, so no bridge.
        tokens = proxy.run.tokens
        proxy.run.isolate("tester")
        proxy.write_team(tools={"kit": scripted()})
        proxy.restart()
        assert proxy.run.tokens == tokens
        assert Session(proxy).call("echo") == {}
        assert Stateless(proxy, "tester").response("echo")["result"]["isError"]

        proxy.write_team(tools={"kit": scripted(), "new": scripted()})
        cordon("apply", proxy.file, "--data", proxy.data, env=proxy.env)
        assert "restart it" in Stateless(proxy, tool="new").failure("echo")

        proxy.run.seal().expect(200)
        proxy.restart()
        proxy.logged('the team "team" is sealed')


def test_under_serve_a_command_fails_and_says_why(tmp_path):
    with up(tmp_path, tools={"kit": scripted()}) as first:
        pass
    proxy = Proxy(first.data).start()
    try:
        proxy.run, first.run.proxy = first.run, proxy
        client = Stateless(proxy)
        assert b"cordon up" in client.send(client.message_for("echo", {})).body
    finally:
        proxy.stop()


def test_it_applies_over_tls_whatever_the_certificate_names(tmp_path):
    line = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
    line += " -subj /CN=cordon.test -keyout key.pem -out cert.pem"
    subprocess.run(line.split(), cwd=tmp_path, check=True, capture_output=True)
    flags = "--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"
    with up(tmp_path, *flags, "--public-url", "https://cordon.test") as proxy:
        assert set(proxy.run.tokens) == {"coder", "tester", "user"}
        assert (proxy.data / "server-url").read_text() == "https://cordon.test\n"


def test_it_warns_of_a_server_that_is_given_the_data_folder(tmp_path):
    (tmp_path / "dat").mkdir()
    tools = {name: {"command": "ls", "args": [name]} for name in ("..", "dat", "missing")}
    tools["wide"] = tools.pop("..")
    with up(tmp_path, tools=tools) as proxy:
        assert 'the tool "wide"' in proxy.logged("with every token and key")
    assert proxy.log.count("with every token and key") == 1


def test_it_runs_on_postgresql(tmp_path, store):
    with up(tmp_path, "--store", store, tools={"kit": scripted()}) as proxy:
        assert Session(proxy).call("echo") == {}
