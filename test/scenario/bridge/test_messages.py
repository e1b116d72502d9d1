"""What crosses the bridge, with a server that misbehaves."""

import json
import os
import re
import select
import socket

import pytest
from bridge.wire import HELLO, META, Session, Stateless, scripted, value_of
from harness import PATIENCE, wait_until
from harness.up import is_running, proc, up

KEY = "sk-0123456789abcdef"
ANSWER = {"model": "m", "role": "assistant", "content": {"type": "text", "text": "Olive"}}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    tools = {
        "kit": scripted(env={"KEY": "${KEY}"}),
        "strict": scripted("exits"),
        "broken": {"command": "false"},
        "pathless": {"command": "env", "args": ["no-such-interpreter"]},
    }
    flags = "--max-body", "1M", "--log-level", "debug", "--max-agent-children", 64
    with up(tmp_path_factory.mktemp("up"), *flags, env={"KEY": KEY}, tools=tools) as proxy:
        proxy.secrets.add(KEY)
        yield proxy


@pytest.fixture(params=[Session, Stateless])
def connect(request, proxy):
    return lambda *args, **options: request.param(proxy, *args, **options)


def test_a_child_gets_its_environment_and_nothing_else(proxy, connect):
    about = connect().call("about")
    assert about["env"] == [f"KEY={KEY}"]
    assert about["descriptors"] == [0, 1, 2]
    assert about["blocked"] == 0
    assert about["cwd"] == str(proxy.file.parent)


def test_a_child_yields_the_processor_to_the_proxy(proxy, connect):
    """The kernel weighs priorities only within a session, if it groups processes by session."""
    child, server = connect().pid(), proxy.process.pid
    assert os.getsid(child) == os.getsid(server)
    own = os.getpriority(os.PRIO_PROCESS, server)
    assert os.getpriority(os.PRIO_PROCESS, child) == min(own + 10, 19)


def test_no_two_agents_share_a_child_or_a_session(proxy, connect):
    coder, tester = connect("coder"), connect("tester")
    assert coder.pid() == coder.pid() != tester.pid()
    tester.headers |= {"Cordon-Child-Agent": "coder", "Cordon-Sender": "coder"}
    assert tester.pid() != coder.pid()
    tester.headers = Session(proxy, "coder").headers
    tester.send(tester.message_for("about", {})).expect(404)


def test_another_team_with_the_same_names_has_its_own_child(proxy):
    tools = {"kit": {"url": "http://stdio.invalid/kit", "protocol": "mcp"}}
    other = proxy.create_run(tools=tools | {"plain": {"url": "http://stdio.invalid/kit"}})
    client = Stateless(proxy)
    message = client.message_for("about", {})
    assert value_of(other.use_tool("coder", "kit", message).json)["pid"] != client.pid()
    other.use_tool("coder", "plain", message).expect(502, naming='the protocol "mcp"')


def test_the_bridge_hangs_up_on_anyone_but_cordon(proxy):
    [name] = re.findall(r"listens on @(\w+)", proxy.logged("the bridge listens"))
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.settimeout(PATIENCE)
        stranger.connect("\0" + name)
        assert stranger.recv(1) == b""


def test_a_message_stays_one_line_and_keeps_its_exact_values(connect):
    client = connect()
    arguments = {"big": 2**53 + 1, "text": "a\nb\u2028\0"}
    message = client.message_for("echo", arguments) | {"id": "\u00e9"}
    response = client.send(json.dumps(message, indent=1).replace("\n", "\r\n")).json
    assert (response["id"], value_of(response)) == ("\u00e9", arguments)


def test_stray_output_does_no_harm_and_standard_error_is_logged_within_bounds(proxy):
    assert Session(proxy).call("babble") == "done"
    proxy.logged("dropping standard error")
    line = proxy.logged("stderr: key")
    assert "key ${KEY} \\x1b[2J\\xc2\\x9b xxx" in line and len(line) < 1100
    assert line.endswith(" tool=kit agent=coder\n")
    assert sum("chatter" in line for line in proxy.lines) == 199
    proxy.logged("no JSON-RPC message")
    assert sum("no JSON-RPC message" in line for line in proxy.lines) == 1


def test_a_crash_fails_the_calls_under_way_and_the_next_gets_a_new_child(connect):
    client = connect()
    first = client.pid()
    with client.stream("linger") as lingering:
        assert lingering.message()["params"] == {"progressToken": "mine", "progress": 1}
        assert "ended with status 3" in client.failure("crash")
        assert "ended with status 3" in lingering.message()["error"]["message"]
    about = client.call("about")
    assert about["pid"] != first
    assert about["seen"][-2:] == ["notifications/initialized", "tools/call"]
    assert not isinstance(client, Session) or about["seen"][0]["params"] == HELLO


def test_a_server_that_keeps_failing_is_held_back_for_that_agent_alone(proxy):
    def greet(agent):
        client = Stateless(proxy, agent, "broken")
        return client.post(id=0, method="initialize", params=HELLO).json["error"]["message"]

    assert all("ended with status 1" in greet("coder") for _ in range(2))
    assert "ended with status 1" in greet("tester")
    greet("coder")
    assert wait_until(lambda: sum("tool=broken" in line for line in proxy.lines) == 4)
    times = [float(line[17:23]) for line in proxy.lines if "tool=broken agent=coder" in line]
    assert (times[2] - times[1]) % 60 >= 0.24


def test_a_missing_interpreter_is_explained(proxy):
    assert 'add "PATH: ${PATH}"' in Stateless(proxy, tool="pathless").failure("about")


def test_a_stateless_client_reaches_a_server_that_ends_without_a_handshake(proxy):
    assert Stateless(proxy, tool="strict").call("echo", n=1) == {"n": 1}


def test_a_cancellation_or_a_departure_reaches_the_child(connect):
    client = connect("tester")

    def cancellations():
        return client.call("about")["seen"].count("notifications/cancelled")

    with client.stream("linger") as lingering:
        lingering.message()
        client.post(method="notifications/cancelled", params={"requestId": 100}).expect(202)
        assert list(lingering) == []
    assert cancellations() == 1
    with client.stream("linger") as lingering:
        lingering.message()
    wait_until(lambda: cancellations() == 2)


def test_two_stateless_clients_of_one_agent_may_use_the_same_ids(proxy):
    with Stateless(proxy).stream("linger") as lingering:
        lingering.message()
        with Stateless(proxy).stream("flood", count=2) as other:
            *progress, response = (event.json for event in other)
    assert [each["params"]["progress"] for each in progress] == [0, 1]
    assert (response["id"], value_of(response)) == (100, "done")


def test_an_answer_to_a_dead_childs_question_does_not_reach_the_next_child(proxy):
    client = Session(proxy)
    with client.stream("ask") as asking:
        stale = asking.message()["id"]
        client.failure("crash")
    with client.stream("ask") as asking:
        question = asking.message()["id"]
        client.post(id=stale, result=ANSWER | {"model": "stale"}).expect(202)
        client.post(id=question, result=ANSWER).expect(202)
        assert value_of(asking.message()) == ANSWER


def test_a_child_that_asks_for_roots_unbidden_gets_none(connect):
    assert connect().call("ask", method="roots/list") is None


def test_only_the_same_call_collects_the_result_after_a_translated_question(proxy):
    client = Stateless(proxy, "tester")
    asked = client.response("ask")["result"]
    [(key, request)] = asked["inputRequests"].items()
    assert (asked["resultType"], request["method"]) == ("input_required", "sampling/createMessage")
    repeat = {"requestState": asked["requestState"], "inputResponses": {key: ANSWER}}
    other = client.send(client.message_for("echo", {}, **repeat)).json
    assert "this one differs" in other["error"]["message"]
    assert value_of(client.send(client.message_for("ask", {}, **repeat)).json) == ANSWER
    assert not any(META in json.dumps(each) for each in client.call("about")["seen"])


def test_a_message_past_the_limit_fails_its_call_and_spares_the_child(connect):
    client = connect()
    pid = client.pid()
    assert "--max-body" in client.failure("swell", size=3 << 20)
    assert client.pid() == pid


def resident_mebibytes(pid):
    return int(proc(pid, "status").partition("VmRSS:")[2].split()[0]) / 1024


@pytest.mark.plain
def test_a_flood_that_no_one_reads_holds_up_only_its_own_child(proxy):
    flooded, other = Session(proxy), Session(proxy)
    pid, before = flooded.pid(), resident_mebibytes(proxy.bridge())
    with flooded.stream("flood", count=1000) as events:
        written = []

        def stalled():
            other.call("echo")
            written.append(int(proc(pid, "io").partition("wchar:")[2].split()[0]))
            return len(written) > 10 and written[-1] == written[-10]

        wait_until(stalled)
        assert written[-1] < 25_000_000
        assert resident_mebibytes(proxy.bridge()) < before + 8
        assert sum(1 for _ in events) == 1001


def test_a_child_that_does_not_read_is_given_only_so_much(proxy):
    deaf = Session(proxy)
    pid = deaf.call("go_deaf")
    calls = [deaf.start("echo", text="x" * 900_000) for _ in range(3)]
    assert Session(proxy).call("echo") == {}
    assert "not reading" in json.dumps(first_answers(calls))
    deaf.close()
    wait_until(lambda: not is_running(pid))
    for call in calls:
        call.close()


def first_answers(connections):
    ready, _, _ = select.select([each.sock for each in connections], [], [], PATIENCE)
    return [json.load(each.getresponse()) for each in connections if each.sock in ready]
