"""How many children there are, and when they end."""

import contextlib
import os
import signal

import pytest
from bridge.wire import HELLO, Session, Stateless, scripted
from harness import wait_until
from harness.up import Up, is_running, proc, up

TOOLS = {"kit": scripted()}


def wait_until_gone(*pids):
    wait_until(lambda: not any(map(is_running, pids)))


def test_a_child_ends_with_its_session_its_agent_or_its_use(tmp_path):
    with up(tmp_path, "--idle-child-seconds", 1, tools=TOOLS) as proxy:
        client = Session(proxy)
        pid = client.pid()
        wait_until_gone(pid)
        assert client.pid() != pid  # The session has outlived it.

    with up(tmp_path, tools=TOOLS) as proxy:
        closed, isolated, other = Session(proxy), Session(proxy), Session(proxy, "tester")
        pids = [client.pid() for client in (closed, isolated, Stateless(proxy), other)]
        closed.close()
        wait_until_gone(pids[0])
        closed.post(id=1, method="ping").expect(404)

        proxy.run.roll_over()
        assert isolated.pid() == pids[1]
        proxy.run.isolate("coder")
        wait_until_gone(*pids[1:3])
        assert other.pid() == pids[3]
        proxy.run.restore("coder")
        assert isolated.pid() not in pids

        proxy.run.revoke("tester")
        wait_until_gone(pids[3])


def test_a_cut_does_not_wait_for_a_bridge_that_is_stuck(tmp_path):
    with up(tmp_path, tools=TOOLS) as proxy:
        client = Session(proxy)
        pid, bridge = client.pid(), proxy.bridge()
        with client.stream("linger") as lingering:
            lingering.message()
            os.kill(bridge, signal.SIGSTOP)
            try:
                proxy.run.isolate("coder")
                assert lingering.message()["result"]["isError"]
            finally:
                os.kill(bridge, signal.SIGCONT)
        wait_until_gone(pid)


def test_no_child_of_a_store_lasts_through_either_end_of_its_quarantine(tmp_path):
    with up(tmp_path, tools=TOOLS | {"notes": scripted(shared=True)}) as proxy:
        kit, notes = Session(proxy).pid(), Session(proxy, tool="notes").pid()
        proxy.run.isolate("notes")
        wait_until_gone(notes)
        Session(proxy, "tester", "notes")
        [during] = proxy.servers() - {kit}
        proxy.run.restore("notes")
        wait_until_gone(during)
        assert proxy.servers() == {kit}


def test_no_child_remembers_across_a_restart_event_or_serves_a_namesake(tmp_path):
    with up(tmp_path, tools=TOOLS | {"notes": scripted(shared=True)}) as proxy:
        run = proxy.run
        coder, tester = Session(proxy), Stateless(proxy, "tester")
        notes = Stateless(proxy, "tester", "notes")
        pids = [client.pid() for client in (coder, tester, notes)]

        run.restart("coder")
        about = coder.call("about")
        assert about["pid"] != pids[0]
        assert about["seen"][0]["params"]["clientInfo"]["name"] == "cordon"
        assert notes.pid() == pids[2]
        run.restart("notes")
        assert notes.pid() != pids[2]
        assert tester.pid() == pids[1]

        run.roll_over(agents=["coder", "user"])
        wait_until_gone(pids[1])
        run.roll_over(agents=["coder", "tester", "user"])
        newcomer = tester.pid()
        assert coder.pid() == about["pid"]

        run.seal().expect(200)
        wait_until_gone(newcomer, about["pid"])


def test_one_agent_cannot_take_every_place(tmp_path):
    flags = "--max-children", 3, "--max-agent-children", 3
    with (
        up(tmp_path, *flags, agents=["coder", "tester"], tools=TOOLS) as proxy,
        contextlib.ExitStack() as stack,
    ):
        sessions = [Session(proxy) for _ in range(5)]
        wait_until(lambda: len(proxy.servers()) == 3)
        streams = [stack.enter_context(each.stream("linger")) for each in sessions[:3]]
        assert "--max-agent-children" in sessions[3].failure("echo")

        assert Session(proxy, "tester").call("echo") == {}
        streams[0].message()
        assert "another needed its place" in streams[0].message()["error"]["message"]
        assert "--max-children" in sessions[3].failure("echo")
        wait_until(lambda: len(proxy.servers()) == 3)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_cordon_and_a_session_outlives_its_restart(tmp_path, ending):
    proxy = Up(tmp_path, tools=TOOLS).start()
    try:
        client = Session(proxy)
        pids = [*client.call("dig_in"), proxy.bridge()]
        proxy.process.send_signal(ending)
        assert proxy.wait() == (0 if ending == signal.SIGTERM else -ending)
        wait_until_gone(*pids)

        proxy.start()
        greeting = client.call("about")["seen"][0]["params"]
        assert greeting["capabilities"] == HELLO["capabilities"]
    finally:
        proxy.stop()


def test_a_bridge_that_dies_is_restarted_until_that_is_hopeless(tmp_path):
    proxy = Up(tmp_path, tools=TOOLS).start()

    def kill_bridge():
        os.kill(bridge := proxy.bridge(), signal.SIGKILL)
        wait_until_gone(bridge)

    try:
        client = Session(proxy)
        pid = client.pid()
        kill_bridge()
        wait_until_gone(pid)
        proxy.logged("the bridge has ended with signal 9")
        assert client.pid() != pid
        for _ in range(4):
            kill_bridge()
        assert proxy.wait() == 1
        assert "the bridge has failed 5 times" in proxy.log
    finally:
        proxy.stop()


def memory_of(pid):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in proc(pid, "maps").splitlines():
            if line.split()[1].startswith("rw"):
                start, end = (int(address, 16) for address in line.split()[0].split("-"))
                memory.seek(start)
                yield memory.read(end - start)


@pytest.mark.plain
def test_the_bridge_never_holds_the_servers_secrets(tmp_path):
    secret = "another-tools-secret"
    tools = TOOLS | {"web": {"url": "http://127.0.0.1:9/", "headers": {"X-Key": "${SECRET}"}}}
    with up(tmp_path, env={"SECRET": secret}, tools=tools) as proxy:
        Session(proxy).call("echo")
        if os.geteuid() != 0:  # Neither can a child look, which is the same user.
            for pid in proxy.process.pid, proxy.bridge():
                with pytest.raises(PermissionError):
                    proc(pid, "environ")
            return
        key = (proxy.data / "signing-key.pem").read_text().splitlines()[1]
        held = b"".join(memory_of(proxy.bridge()))
        assert b"scripted_server.py" in held
        assert not [each for each in (secret, key, *proxy.secrets) if each.encode() in held]
        files = f"/proc/{proxy.bridge()}/fd"
        assert not [fd for fd in os.listdir(files) if "data" in os.readlink(f"{files}/{fd}")]
