"""Flags that come from the environment."""

import os
import re

import cordon as client
import pytest
from harness import cordon
from harness.programs import BUILD, settings


def environment(**variables):
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


def test_each_flag_of_serve_has_a_variable_that_kubernetes_does_not_set():
    flags = re.findall(r"^  --(\S+)", cordon("serve", "--help").stdout, re.M)
    assert "max-body" in flags
    assert settings() == ["CORDON_" + flag.upper().replace("-", "_") for flag in flags]
    assert not [name for name in settings() if re.search(r"_PORT(_|$)|_SERVICE_", name)]


def test_a_variable_sets_its_flag_and_a_flag_wins(start_proxy):
    variables = {
        "CORDON_MAX_BODY": "1K",
        "CORDON_MAX_AGENTS": "2",
        "CORDON_LISTEN": "not even an address",
        "CORDON_MAX_EDGES": "",
        "CORDON_PORT": "tcp://127.0.0.1:7420",
    }
    run = start_proxy("--max-agents=3", env=variables).create_run()
    run.send("planner", "coder", b"x" * 1024).expect(202)
    run.send("planner", "coder", b"x" * 1025).expect(413)


@pytest.mark.parametrize("name", ["CORDON_MAX_BODY", "CORDON_LISTEN", "CORDON_PUBLIC_URL"])
def test_a_bad_value_names_its_variable(tmp_path, name):
    env = environment(**{name: "lots"})
    done = cordon("serve", status=2, env=env, cwd=tmp_path)
    assert re.match(rf'cordon: {name} takes .*, not "lots"', done.stderr)
    assert not list(tmp_path.iterdir())
    assert "(default 16M)" in cordon("serve", "--help", env=env).stdout


@pytest.mark.sqlite
def test_other_commands_read_only_what_they_share_with_serve(proxy, run, tmp_path):
    key = proxy.offline("key").stdout
    env = environment(
        CORDON_DATA=proxy.data, CORDON_ROTATE="true", CORDON_OUT=tmp_path, CORDON_MAX_BODY="lots"
    )
    env["CORDON_STORE"] = proxy.flag("--store") or ""
    assert cordon("key", env=env).stdout == key
    assert "--out" in cordon("export", run.id, status=2, env=env).stderr


def test_private_servers_inherit_no_setting(tmp_path, monkeypatch):
    for name in settings():
        monkeypatch.setenv(name, str(tmp_path / "not usable"))
    cordon("demo", "--out", tmp_path / "demo")
    with client.serve(binary=BUILD / "cordon") as server:
        assert "PUBLIC KEY" in server.key()
