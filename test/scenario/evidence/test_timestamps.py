"""serve --timestamp-url, with `openssl ts` as the authority and as the checker."""

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import HANG_UP, PATIENCE, Reply, cordon, in_background, wait_until
from harness.cluster import Cluster
from harness.signing import private_pem, reason, served_key

TOKEN = "checkpoint.tsr"


def state_of(proxy):
    return proxy.call("GET", "/v1/log", proxy.admin).expect(200).json["timestamps"]


def await_tokens(proxy, count):
    wait_until(lambda: proxy.metric("cordon_timestamps_total") == count)


def assert_stamped(folder, authority):
    authority.verify((folder / "checkpoint.txt").read_bytes(), (folder / TOKEN).read_bytes())


def sealed_run(proxy):
    run = proxy.create_run()
    run.seal().expect(200)
    return run


def command(proxy, *args):
    url = "http://{}:{}".format(*proxy.address)
    return cordon(*args, "--url", url, env=proxy.env | {"CORDON_TOKEN": proxy.admin})


@pytest.mark.fronted
def test_a_checkpoint_is_timestamped_once_when_asked(start_proxy, authority):
    proxy = start_proxy(*authority.flags, "--max-body", "1K")
    run = proxy.create_run()
    run.send("coder", "tester").expect(202)
    run.isolate("coder")
    asked = [in_background(run.get, "/" + TOKEN) for _ in range(4)]
    [token] = {each.result(PATIENCE).expect(200).body for each in asked}
    authority.verify(run.get("/checkpoint.txt").body, token)
    first = run.get("/" + TOKEN, entries=1).expect(200).body
    authority.verify(run.get("/checkpoint.txt", entries=1).body, first)

    authority.reply = HANG_UP
    proxy.restart()
    assert run.get("/" + TOKEN).expect(200).body == token
    for entries in 0, 99, "x":
        run.get("/" + TOKEN, entries=entries).expect(422, "entries_out_of_range")
    run.call("GET", "/" + TOKEN, run.tokens["tester"]).expect(403)


@pytest.mark.both_stores
def test_sealed_runs_are_timestamped_unasked_whenever_they_were_sealed(
    start_proxy, authority, tmp_path
):
    proxy = start_proxy()
    earlier, deleted, rolled = sealed_run(proxy), sealed_run(proxy), proxy.create_run(alias="team")
    deleted.call("DELETE", "", proxy.admin)
    earlier.get("/" + TOKEN).expect(404, "not_found", "--timestamp-url")
    assert "timestamps" not in proxy.call("GET", "/v1/log", proxy.admin).json

    authority.reply = Reply(status=503)
    proxy.flags += authority.flags
    proxy.restart()
    still_open = rolled.roll_over()
    wait_until(lambda: state_of(proxy)["state"] == "failing")
    said = proxy.offline("export", earlier.id, "--out", tmp_path / "early").stderr
    assert f"left out {TOKEN}" in said and not (tmp_path / "early" / TOKEN).exists()
    authority.reply = authority.honest
    await_tokens(proxy, 2)

    proxy.crash()
    later = sealed_run(proxy)
    await_tokens(proxy, 1)
    proxy.offline("export", "--all", "--out", tmp_path / "all")
    for run in earlier, rolled, later:
        assert_stamped(tmp_path / "all" / run.id, authority)
    demands = "--key", served_key(proxy), "--timestamp-ca", authority.ca
    assert reason(tmp_path / "all" / later.id, *demands) == "allow"
    # No token may stay beside a checkpoint that it is not for.
    proxy.offline("export", still_open.id, "--out", tmp_path / "all" / later.id)
    assert not (tmp_path / "all" / later.id / TOKEN).exists()


def test_a_new_signing_key_gets_new_tokens(start_proxy, authority, tmp_path):
    key = tmp_path / "key.pem"
    key.touch(0o600)
    key.write_bytes(private_pem(Ed25519PrivateKey.generate()))
    proxy = start_proxy(*authority.flags, "--signing-key", key)
    run = sealed_run(proxy)
    await_tokens(proxy, 1)
    key.write_bytes(private_pem(Ed25519PrivateKey.generate()))
    proxy.create_run()
    await_tokens(proxy, 2)
    proxy.offline("export", run.id, "--out", tmp_path / "export")
    assert_stamped(tmp_path / "export", authority)


def test_no_bad_token_is_stored(start_proxy, authority):
    proxy = start_proxy(*authority.flags)
    run = proxy.create_run()
    checkpoint = run.get("/checkpoint.txt").body

    def changed(change):
        return lambda message: Reply(change(authority.answer(message.body)))

    def without_certificate(message):
        return Reply(authority.answer(message.body.removesuffix(b"\xff") + b"\0"))

    causes = [
        (Reply(status=500), "it answered 500"),
        (Reply(b"<html>"), "no RFC 3161 response"),
        (changed(lambda token: token + b"x"), "no RFC 3161 response"),
        (Reply(authority.answer(b"junk")), "refused to give a token"),
        (Reply(authority.stamp(b"other")), "not for the checkpoint"),
        (Reply(authority.stamp(checkpoint)), "and the nonce"),
        (changed(lambda token: token[:-1] + bytes([token[-1] ^ 1])), "does not verify"),
        (without_certificate, "does not verify"),
        (Reply(b"x" * 2**20), "over the limit"),
    ]
    for authority.reply, cause in causes:
        run.get("/" + TOKEN).expect(502, "upstream_failed", cause)
    state = state_of(proxy)
    assert state["failures"] == proxy.metric("cordon_timestamp_failures_total") == len(causes)
    assert "over the limit" in state["error"] and not proxy.metric("cordon_timestamp_authority_up")

    authority.reply = authority.honest
    authority.verify(checkpoint, run.get("/" + TOKEN).expect(200).body)
    assert state_of(proxy) == {"state": "ok", "failures": len(causes)}


def test_a_silent_authority_holds_up_no_seal_or_stop(start_proxy, authority):
    authority.hold(Reply())
    proxy = start_proxy(*authority.flags, "--stop-grace-seconds", 3600)
    run = proxy.create_run()
    token = in_background(run.get, "/" + TOKEN)
    authority.wait_for(1)
    run.isolate("coder")
    run.seal().expect(200)
    proxy.stop()
    token.result(PATIENCE).expect(503, "shutting_down")
    assert "failed" not in proxy.log


def test_seal_saves_the_token_or_says_why_not(start_proxy, authority, tmp_path):
    proxy = start_proxy(*authority.flags)
    run, folder = proxy.create_run(), tmp_path / "export"
    command(proxy, "seal", "--run", run.id, "--yes", "--out", folder)
    assert_stamped(folder, authority)

    other = proxy.create_run()
    authority.reply = Reply(status=503)
    said = command(proxy, "seal", "--run", other.id, "--yes", "--out", folder).stderr
    assert (
        f"Left out {TOKEN}" in said and "it answered 503" in said and not (folder / TOKEN).exists()
    )


@pytest.mark.slow
def test_of_several_nodes_one_asks(store, tmp_path, authority):
    with Cluster(store, tmp_path) as cluster:
        nodes = [cluster.add_node(*authority.flags) for _ in range(2)]
        runs = [sealed_run(node) for node in nodes * 2]
        wait_until(lambda: sum(node.metric("cordon_timestamps_total") for node in nodes) >= 4)
        for run in runs:
            assert (
                len({node.call("GET", f"{run.path}/{TOKEN}", node.admin).body for node in nodes})
                == 1
            )
        assert len(authority.received) == len(runs)
