"""serve --witness, against mocks that misbehave and against the real litewitness."""

import contextlib
import itertools
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import HANG_UP, PATIENCE, Proxy, Reply, cordon, in_background, wait_until
from harness.cluster import Cluster
from harness.peers import PEERS, LiteWitness, go_on_proof, go_on_tree
from harness.programs import BUILD, ROOT, free_port
from harness.signing import PROOF, download_with_proof, reason, served_key
from harness.up import up


def log_of(proxy):
    return proxy.call("GET", "/v1/log", proxy.admin).expect(200).json


def state_of(proxy):
    """That of the last witness."""
    return log_of(proxy)["witnesses"][-1]


def cosigners(run, **query):
    """The names below the log's own, in a proof."""
    proof = run.get("/" + PROOF, **query).expect(200).body.decode()
    return set(re.findall(r"^— (\S+) ", proof, re.M)[1:])


def verdict(folder, proxy, *witnesses):
    demands = [word for witness in witnesses for word in ("--witness", witness.vkey)]
    return reason(folder, "--key", served_key(proxy), *demands)


def metric(proxy, name, witness):
    return proxy.metric(f'cordon_witness_{name}{{witness="{witness.name}"}}')


@pytest.fixture(params=["mock", pytest.param("litewitness", marks=pytest.mark.slow)])
def either_witness(request, start_witness):
    if request.param == "mock":
        yield start_witness()
    else:
        with LiteWitness() as witness:
            yield witness


@pytest.mark.both_stores
def test_the_log_is_cosigned_unasked_and_exports_carry_that(start_proxy, start_witness, tmp_path):
    first, second = start_witness("first.example"), start_witness('se"co\\nd')
    listed = f"{first.flags[1]}, {second.url.rstrip('/')}={second.vkey}"
    proxy = start_proxy(env={"CORDON_WITNESS": listed})
    run = proxy.create_run()
    run.send("coder", "tester").expect(202)
    assert verdict(download_with_proof(run), proxy, first, second) == "allow"

    run.seal().expect(200)
    size = log_of(proxy)["size"]
    wait_until(lambda: [each["cosigned"] for each in log_of(proxy)["witnesses"]] == [size, size])
    well = {"state": "ok", "failures": 0, "cosigned": size}
    assert state_of(proxy) == {"name": second.name, "vkey": second.vkey, **well}
    assert (metric(proxy, "up", first), metric(proxy, "lag_leaves", first)) == (1, 0)
    assert proxy.metric(r'cordon_witness_up{witness="se\"co\\nd"}') == 1
    assert run.id.encode() not in b"".join(first.bodies)
    proxy.offline("export", run.id, "--out", tmp_path / "offline")
    assert verdict(tmp_path / "offline", proxy, first, second) == "allow"

    proxy.crash()  # It forgets where the witnesses are, and so has to be told.
    proxy.create_run()
    for path in "/v1/log/checkpoint", "/v1/log.txt":
        assert proxy.call("GET", path, proxy.admin).body.decode().count("\n— ") == 3
    assert state_of(proxy)["failures"] == 0


def test_up_takes_witnesses_and_an_authority(tmp_path, start_witness, authority):
    witness = start_witness()
    with up(tmp_path, *witness.flags, env={"CORDON_TIMESTAMP_URL": authority.url}) as proxy:
        assert cosigners(proxy.run) == {witness.name}
        proxy.run.get("/checkpoint.tsr").expect(200)


@pytest.mark.plain
def test_a_wrong_flag_says_what_is_wrong(start_witness):
    witness = start_witness()
    url, vkey = witness.url, witness.vkey
    for value, cause in [
        (url, "key is missing"),
        (",", "key is missing"),
        (f"ftp://127.0.0.1={vkey}", "http:// or https://"),
        (f"={vkey}", "http:// or https://"),
        (f"{url}=witness.example", "NAME+ID+KEY"),
        (f"{url}=x{vkey}", "mistyped"),
        (f"{url}={vkey},{url}={vkey}", "a name of its own"),
    ]:
        assert cause in cordon("serve", "--witness", value, status=2).stderr
    many = [word for n in range(17) for word in start_witness(f"w{n}").flags]
    assert "16 witnesses at most" in cordon("serve", *many, status=2).stderr
    assert "--timestamp-url takes an http" in cordon("serve", "--timestamp-url=x", status=2).stderr


def test_a_witness_that_misbehaves_is_named_and_left_out(start_proxy, start_witness):
    good, bad = start_witness("good.example"), start_witness("bad.example")
    proxy = start_proxy(*good.flags, *bad.flags)
    sizes = itertools.cycle([b"1\n", b"2\n", b"3\n"])
    proxy.create_run(), proxy.create_run(), proxy.create_run()

    def note(message):
        return message.body.split(b"\n\n", 1)[1]

    def same_size(message):
        return Reply(message.body.split(b"\n")[0].removeprefix(b"old ") + b"\n", 409)

    def wrong_key(message):
        return Reply(bad.cosign(note(message), Ed25519PrivateKey.generate()))

    causes = [
        (Reply(b"\x1b[2Jsecret", 500), "it answered 500"),
        (Reply(status=307, headers={"Location": good.url}), "it answered 307"),
        (HANG_UP, "the upstream"),
        (Reply(status=404), "does not know the log,"),
        (Reply(status=403), "does not know the log's key"),
        (Reply(status=422), "another history"),
        (Reply(b"-1\n", 409), "with no size"),
        (same_size, "another history"),
        (Reply(b"9" * 15 + b"\n", 409), "more than the log has"),
        (lambda _: Reply(next(sizes), 409), "another size each time"),
        (Reply(), "no cosignature"),
        (wrong_key, "does not verify"),
        (lambda message: Reply(good.cosign(note(message))), "no cosignature"),
        (Reply(bad.cosign(b"other\n1\n" + b"A" * 43 + b"=\n")), "does not verify"),
        (Reply(b"x" * 2**20), "over the limit of 32768 bytes"),
        (itertools.chain([b"HTTP/1.1 200 OK\r\n\r\n"], [b"x" * 2**16] * 999), "over the limit"),
    ]
    for bad.reply, cause in causes:
        run = proxy.create_run()
        assert cosigners(run) == {good.name}
        assert cause in state_of(proxy)["error"]
    assert state_of(proxy)["state"] == "failing" and metric(proxy, "up", bad) == 0
    assert metric(proxy, "failures_total", bad) >= len(causes)
    assert metric(proxy, "lag_leaves", bad) >= len(causes)
    assert metric(proxy, "failures_total", good) == 0

    def with_extras(message):
        reply = bad.honest(message)
        extra = good.cosign(note(message), Ed25519PrivateKey.generate()) * (reply.status == 200)
        return Reply(extra + reply.body, reply.status)

    bad.reply = with_extras
    assert verdict(download_with_proof(run), proxy, good, bad) == "allow"
    assert "error" not in state_of(proxy)
    proxy.stop()
    assert "the witness bad.example failed: it answered 500" in proxy.log
    assert "the witness bad.example works again" in proxy.log
    assert "secret" not in proxy.log


def test_a_witness_is_retried_unasked_and_ever_more_seldom(start_proxy, start_witness):
    witness, times = start_witness(), []

    def busy_twice(message):
        times.append(time.monotonic())
        return witness.honest(message) if len(times) > 2 else Reply(status=429)

    witness.reply = busy_twice
    proxy = start_proxy(*witness.flags)
    run = proxy.create_run()
    wait_until(lambda: cosigners(run))  # Asking does not hurry a witness that wants a pause.
    assert times[1] - times[0] > 0.45 and times[2] - times[1] > 0.95


def test_a_silent_witness_holds_up_no_message_cut_seal_or_stop(start_proxy, start_witness):
    witness = start_witness()
    witness.hold(Reply())
    proxy = start_proxy(*witness.flags, "--stop-grace-seconds", 3600)
    run = proxy.create_run()
    proof = in_background(run.get, "/" + PROOF)
    witness.wait_for(1)
    run.send("coder", "tester").expect(202)
    run.isolate("coder")
    run.seal().expect(200)
    assert state_of(proxy)["state"] == "untried" and not proof.done()
    proxy.stop()
    proof.result(PATIENCE).expect(200)
    assert "failed" not in proxy.log  # All of it was over before the witness's time was.


@pytest.mark.slow
def test_an_answer_that_trickles_is_given_up_and_not_awaited_again(
    start_proxy, start_witness, authority
):
    good, slow = start_witness("good.example"), start_witness("slow.example")

    def trickle(_message):
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n"
        while not slow.released.wait(0.2):
            yield b"x"

    slow.reply = authority.reply = trickle
    proxy = start_proxy(*good.flags, *slow.flags, *authority.flags)
    run = proxy.create_run()
    token = in_background(run.get, "/checkpoint.tsr")
    assert cosigners(run) == {good.name}
    token.result(PATIENCE).expect(502, "upstream_failed", "no whole answer in 5 seconds")
    slow.wait_for(2)
    assert cosigners(proxy.create_run()) == {good.name}
    state = state_of(proxy)
    assert (state["failures"], state["error"]) == (1, "it gave no whole answer in 5 seconds")
    slow.reply = slow.honest
    slow.release()
    wait_until(lambda: cosigners(run) == {good.name, slow.name})


def test_a_proof_keeps_a_witness_that_is_down_and_gains_a_new_one(
    start_proxy, start_witness, tmp_path
):
    stays, goes, comes = map(start_witness, ["stays", "goes", "comes"])
    proxy = start_proxy(*stays.flags, *goes.flags)
    run = proxy.create_run()
    assert cosigners(run) == {"stays", "goes"}
    goes.reply = HANG_UP
    assert cosigners(proxy.create_run()) == {"stays"}
    assert cosigners(run) == {"stays", "goes"}

    stays.reply = HANG_UP
    unseen = proxy.create_run()
    assert "no cosignature" in proxy.offline("export", unseen.id, "--out", tmp_path / "out").stderr
    proxy.flags = (*comes.flags, "--witness", f"http://127.0.0.1:{free_port()}={goes.vkey}")
    proxy.restart()
    assert cosigners(run) == {"comes"}


def assert_busy_logs_give_whole_proofs(nodes, start_node, start_witness):
    """One witness is slower than the other, while every node adds leaves and serves proofs."""
    quick, slow = start_witness("quick"), start_witness("slow")

    def slowly(message):
        time.sleep(0.06)
        return slow.honest(message)

    slow.reply = slowly
    proxies = [start_node(*quick.flags, *slow.flags) for _ in range(nodes)]
    done = threading.Event()

    def churn(proxy):
        while not done.wait(0.01):
            proxy.create_run()

    def prove(proxy):
        return [cosigners(proxy.create_run()) for _ in range(4)]

    churning = [in_background(churn, proxy) for proxy in proxies]
    try:
        for proving in [in_background(prove, proxy) for proxy in proxies * 2]:
            assert proving.result(PATIENCE) == [{"quick", "slow"}] * 4
    finally:
        done.set()
    for proxy, each in zip(proxies, churning, strict=True):
        each.result(PATIENCE)
        assert [witness["failures"] for witness in log_of(proxy)["witnesses"]] == [0, 0]


def test_a_busy_log_gives_proofs_that_all_have_cosigned(start_proxy, start_witness):
    assert_busy_logs_give_whole_proofs(1, start_proxy, start_witness)


@pytest.mark.slow
def test_so_do_three_nodes(store, tmp_path, start_witness):
    with Cluster(store, tmp_path) as cluster:
        assert_busy_logs_give_whole_proofs(3, cluster.add_node, start_witness)


@pytest.mark.sqlite
def test_a_fork_with_the_real_key_is_refused_and_denied(start_proxy, either_witness, tmp_path):
    witness = either_witness
    proxy = start_proxy(*witness.flags)
    if isinstance(witness, LiteWitness):
        witness.add_log(log_of(proxy)["vkey"])
    run = proxy.create_run()
    assert cosigners(run) == {witness.name}
    proxy.stop()
    shutil.copytree(proxy.data, tmp_path / "copy")

    proxy.start()
    run.send("coder", "tester").expect(202)
    run.messages("tester")
    proxy.create_run()
    run.seal(subject="coder").expect(200)
    true = download_with_proof(run)

    with contextlib.ExitStack() as stack:
        run.proxy = fork = Proxy(tmp_path / "copy", *witness.flags).start()
        stack.callback(fork.stop)
        run.seal(subject="coder").expect(200)
        assert cosigners(run) == set() and "more than the log has" in state_of(fork)["error"]
        while log_of(fork)["size"] <= log_of(proxy)["size"]:
            fork.create_run()
        clean = download_with_proof(run)
        assert "refuses this one (422)" in state_of(fork)["error"]

    assert verdict(clean, proxy) == verdict(true, proxy, witness) == "allow"
    assert verdict(clean, proxy, witness) == "witness_missing"
    # Nor does it help to borrow the true history's cosignature, or its whole proof.
    proof = (true / PROOF).read_bytes()
    for borrowed in (clean / PROOF).read_bytes() + proof.splitlines(keepends=True)[-1], proof:
        (clean / PROOF).write_bytes(borrowed)
        assert verdict(clean, proxy, witness) not in ("allow", "refused")


@pytest.mark.slow
def test_go_accepts_what_litewitness_cosigned_through_an_outage(start_proxy):
    with LiteWitness() as witness:
        proxy = start_proxy(*witness.flags)
        run, vkey = proxy.create_run(), log_of(proxy)["vkey"]
        assert cosigners(run) == set() and "(404)" in state_of(proxy)["error"]
        witness.add_log(vkey)
        for _ in range(9):
            assert cosigners(proxy.create_run()) == {witness.name}
        witness.stop()
        run.seal().expect(200)
        assert cosigners(run) == set()
        witness.start()

        proof = run.get("/" + PROOF).body
        leaf = b64decode(re.search(rb"^extra (.*)$", proof, re.M)[1])[32:]
        assert go_on_proof(proof, leaf, vkey, witness.vkey) == ""
        assert go_on_proof(proof, leaf + b"x", vkey, witness.vkey) != ""
        leaves, checkpoint = proxy.call("GET", "/v1/log.txt", proxy.admin).body.split(b"\n\n", 1)
        assert go_on_tree(checkpoint, leaves.split(b"\n"), vkey, witness.vkey) == ""


@pytest.mark.slow
@pytest.mark.sqlite
def test_the_manual_sets_up_litewitness(tmp_path):
    page = (ROOT / "docs/witnesses.md").read_text()
    section = page.split("## Set up a witness")[1].split("\n## ")[0]
    install, *lines = re.findall(r"^    (.*)$", section, re.M)
    version = install.rpartition("@")[2]
    assert f"filippo.io/torchwood {version}\n" in (ROOT / "test/peers/go.mod").read_text()
    port = free_port()
    script = "\n".join(lines).replace(":7380", f":{free_port()}").replace(":7420", f":{port}")
    path = f"{BUILD}:{PEERS}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "CORDON_LISTEN": f"127.0.0.1:{port}"}
    with (tmp_path / "output").open("w+") as output:
        shell = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=env,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            shell.wait(PATIENCE)
        finally:
            os.killpg(shell.pid, signal.SIGKILL)  # What the script left in the background.
    said = (tmp_path / "output").read_text()
    assert shell.returncode == 0 and "witness.example" in said.rpartition("allow")[2], said
