"""How a command finds its server, token and run, and where a token never goes."""

import pytest
from harness import Reply
from harness.terminal import Operator


@pytest.fixture
def operator(proxy, tmp_path):
    return Operator(proxy, tmp_path)


def url_of(proxy):
    return "http://{}:{}".format(*proxy.address)


@pytest.mark.sqlite
def test_the_current_folder_gives_the_server_the_token_and_the_team(start_proxy, tmp_path):
    proxy = start_proxy(env={"CORDON_ADMIN_TOKEN": None})
    operator = Operator(proxy, tmp_path)
    del operator.env["CORDON_ADMIN_TOKEN"], operator.env["CORDON_DATA"]
    assert "no server is running on ./cordon-data" in operator.error("status")
    assert not (tmp_path / "cordon-data").exists()
    (tmp_path / "cordon-data").symlink_to(proxy.data)
    assert "has no run yet" in operator.error("status")
    first = proxy.create_run(alias="first")
    assert operator.json("status")["runId"] == first.id
    second = proxy.create_run(alias="second")
    assert "--run: first, second" in operator.error("status")
    assert operator.json("status", CORDON_TOKEN=second.defence)["runId"] == second.id
    successor = second.roll_over()
    assert operator.json("status", CORDON_TOKEN=second.defence)["runId"] == successor.id

    (tmp_path / "cordon.yaml").write_text("alias: first\nagents: {a: {token: '${UNSET}'}}\n")
    assert operator.json("status")["runId"] == first.id
    assert operator.json("status", "--run", "second")["runId"] == successor.id
    assert operator.json("status", CORDON_URL=url_of(proxy) + second.path)["runId"] == second.id
    (tmp_path / "cordon.yaml").write_text("alias: [")
    assert "name it with --run" in operator.error("status")
    proxy.stop()
    assert not (proxy.data / "server-url").exists()


def test_a_token_that_will_not_do_is_named(proxy, operator):
    run, other = proxy.create_run(), proxy.create_run()
    for token, told in [
        (run.auditor, "has the role auditor, and this needs the run's defence token"),
        (run.tokens["coder"], "has the role agent"),
        (other.defence, f"is a token of the run {other.id}"),
        ("guess" * 8, "is not a token that"),
        ("two\nlines", "must hold one token"),
    ]:
        error = operator.error("seal", "--run", run.id, CORDON_TOKEN=token)
        assert f"CORDON_TOKEN {told}" in error and token not in error
    assert not run.state()["sealed"]
    assert "secret" not in operator.error("status", CORDON_URL="http://me:secret@127.0.0.1:1")


def test_a_token_goes_only_where_it_was_sent(proxy, operator, start_receiver):
    run, stranger = proxy.create_run(), start_receiver()
    elsewhere = stranger.url.rstrip("/")
    assert "set CORDON_TOKEN" in operator.error("status", "--url", elsewhere)
    assert "set CORDON_TOKEN" in operator.error("status", CORDON_URL=elsewhere)
    operator("status", "--url", url_of(proxy) + "/", http_proxy=elsewhere, ALL_PROXY=elsewhere)
    assert stranger.received == []

    redirector = start_receiver()
    redirector.reply = Reply(b"\x1b[2J", status=307, headers={"Location": elsewhere})
    error = operator.error("status", "--url", redirector.url, CORDON_TOKEN=run.defence)
    assert "redirect" in error and "\x1b" not in error

    proxy.kill()
    assert "no server answers" in operator.error("status", "--url", url_of(proxy), CORDON_TOKEN="t")
    # It is as if another program had taken the port that the crashed server's file names.
    (proxy.data / "server-url").write_text(elsewhere + "\n")
    assert "no server is running" in operator.error("status")
    assert stranger.received == []
