"""Each write, sync and allocation goes wrong in turn. Afterwards every acknowledged entry is there,
nothing passed unrecorded, and the export verifies. Without CORDON_LONG=1, a sample of the steps."""

import contextlib
import itertools
import os
import random
import signal
import time

import pytest
from harness import in_background, wait_until
from harness.faults import FATAL, FaultyProxy
from harness.witness import LONG, Witness, audit_all

each_action = pytest.mark.parametrize("action", Witness.ACTIONS)


@pytest.fixture
def proxy(start_proxy):
    return start_proxy(kind=FaultyProxy)


def steps(stride):
    return itertools.count(1, 1 if LONG else stride)


def revive(proxy):
    assert proxy.wait() == -signal.SIGKILL, proxy.log
    proxy.start()


def sweep(proxy, receiver, action, kind, stride, lasting=False):
    """Goes on until the action ends before the step is reached."""
    witnesses, failures = [], 0
    for step in steps(stride):
        witnesses.append(witness := Witness(proxy, receiver))
        assert witness.exchange()
        print("step", step)
        with proxy.fault(kind, step, lasting):
            succeeded = getattr(witness, action)()
        if not proxy.struck:
            assert succeeded
            break
        failures += not succeeded
        if kind in FATAL:
            revive(proxy)
        witness.carry_on()
    print(f"{kind} in {action}: {len(witnesses) - 1} faults")
    assert failures > 0
    proxy.stop()
    audit_all(proxy, witnesses)


@each_action
@pytest.mark.parametrize("kind", ["io_error", "disk_full"])
@pytest.mark.sqlite
def test_each_write_and_sync_fails(proxy, coder, action, kind):
    sweep(proxy, coder, action, kind, stride=5, lasting=kind == "disk_full")


@each_action
@pytest.mark.parametrize("kind", FATAL if LONG else ["power_cut"])
@pytest.mark.sqlite
def test_death_at_each_write_and_sync(proxy, coder, action, kind):
    sweep(proxy, coder, action, kind, stride=6)


@each_action
@pytest.mark.parametrize("lasting", [False, True], ids=["once", "lasting"])
@pytest.mark.sqlite
def test_each_allocation_fails(proxy, coder, action, lasting):
    stride = 23 if lasting else 1 if action == "exchange" else 11
    sweep(proxy, coder, action, "no_memory", stride, lasting)


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "lasting"])
@pytest.mark.sqlite
def test_want_of_memory_while_loading_is_not_taken_for_damage(proxy, coder, lasting):
    witness = Witness(proxy, coder)
    assert witness.cut() and witness.inbox()
    for step in steps(41):
        proxy.restart()
        print("step", step)
        with proxy.fault("no_memory", step, lasting):
            witness.attempt(200, witness.run.get)
        if not proxy.struck:
            break
        assert witness.state()["isolated"] == ["suspect"]
    assert step > 1
    witness.carry_on()
    audit_all(proxy, [witness])


@pytest.mark.parametrize("kind", ["io_error", *FATAL])
@pytest.mark.sqlite
def test_each_step_of_a_checkpoint(proxy, coder, kind):
    """A server that stops moves its write-ahead log into the database."""
    witnesses = []
    for step in steps(7):
        witnesses.append(witness := Witness(proxy, coder))
        assert witness.exchange() and witness.enqueue() and witness.cut()
        with proxy.fault(kind, step):
            proxy.process.terminate()
            status = proxy.wait()
        assert status == (-signal.SIGKILL if proxy.struck and kind in FATAL else 0)
        if not proxy.struck:
            break
        proxy.start()
        witness.carry_on()
        proxy.restart()
    assert step > 1
    audit_all(proxy, witnesses)


@pytest.mark.sqlite
def test_a_disk_that_lies_about_syncs_is_noticed_by_these_tests(proxy, coder):
    witness = Witness(proxy, coder)
    with proxy.fault("false_sync", lasting=True):
        assert witness.cut()
    with proxy.fault("power_cut"):
        assert not witness.exchange()
    revive(proxy)
    with pytest.raises(AssertionError, match="an entry was lost"):
        audit_all(proxy, [witness])


def test_a_real_disk_fills_and_is_cleared(small_disk, coder):
    proxy = FaultyProxy(small_disk / "data", "--min-free-disk", "1M")
    ballast = small_disk / "ballast"

    def leave_free(size):
        disk = os.statvfs(small_disk)
        with ballast.open("ab") as file:
            file.write(bytes(disk.f_bavail * disk.f_frsize - size))

    with contextlib.ExitStack() as stack:
        stack.callback(proxy.stop)
        witness, other = Witness(proxy.start(), coder), Witness(proxy, coder)
        assert witness.exchange() and witness.enqueue()
        leave_free(512 * 1024)
        wait_until(lambda: not witness.exchange())
        witness.run.send("planner", "coder").expect(507, "disk_full")
        assert witness.cut()
        other.run.seal().expect(200)

        leave_free(0)
        witness.run.decide(isolate=["tester"]).expect(503, "journal_unavailable")
        assert witness.state()["isolated"] == ["suspect"]
        witness.run.get("/record.json").expect(200)
        for disturb in witness.state, proxy.crash:
            leave_free(0)
            disturb()
            ballast.unlink()
            wait_until(witness.exchange)
            witness.carry_on()
    audit_all(proxy, [witness, other])


def test_kill_after_kill_under_load(start_proxy, coder):
    def work(action):
        for _ in range(10_000):
            if not action():
                return

    proxy, witnesses, chance = start_proxy(), [], random.Random(9)
    for number in range(200 if LONG else 4):
        if number % 10 == 0:
            witnesses.append(witness := Witness(proxy, coder))
        actions = [witness.exchange, witness.stream, witness.tool, witness.enqueue] * 2
        before = len(coder.received)
        clients = [in_background(work, action) for action in actions]
        coder.wait_for(before + 10)
        assert number % 10 != 2 or witness.cut()
        time.sleep(chance.uniform(0, 0.03))
        proxy.kill()
        for client in clients:
            client.result()
        proxy.start()
        witness.carry_on()
    audit_all(proxy, witnesses)
