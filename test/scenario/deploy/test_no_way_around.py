"""deploy/agents.nft, in network namespaces of the test's own: agents reach only Cordon.

planner --- agent1 -+
                    +- hub, which routes and runs Cordon -- uplink --- outsider
coder ----- agent2 -+
"""

import contextlib
import json
from pathlib import Path

import pytest
from harness import verify
from harness.network import ENV, MESSAGE, Layout
from harness.programs import cordon

pytestmark = pytest.mark.plain
COULD_NOT_CONNECT, TIMED_OUT = 7, 28  # Exit codes of curl.


@pytest.fixture(params=[4, 6], ids=["IPv4", "IPv6"])
def net(request, tmp_path):
    if request.param == 6 and not Path("/proc/sys/net/ipv6").exists():
        pytest.skip("this kernel has no IPv6")
    with contextlib.ExitStack() as stack:
        yield Layout(stack, tmp_path, request.param)


def test_a_direct_message_fails_and_the_same_one_passes_through_cordon(net, tmp_path):
    planner, coder = net.planner, net.coder
    ways_around = [
        (planner, coder),
        (coder, planner),
        (planner, net.hub),
        (planner, net.outsider),
        (net.outsider, coder),
    ]
    for sender, receiver in ways_around:
        assert sender.post(receiver.url).stdout == "noted"
        receiver.file.write_text("")

    net.load_rules()
    for sender, receiver in ways_around:
        assert sender.post(receiver.url).returncode == COULD_NOT_CONNECT
        assert receiver.received == []
    assert net.outsider.post(net.hub.url).stdout == "noted"

    runs = net.serve(tmp_path / "data") + "/v1/runs"
    agents = {"planner": {"url": planner.url}, "coder": {"url": coder.url}}
    wanted = json.dumps({"runId": "walled", "agents": agents, "edges": "complete"})
    tokens = json.loads(net.outsider.post(runs, wanted, ENV["CORDON_ADMIN_TOKEN"]).stdout)["tokens"]
    send = f"{runs}/walled/agents/coder", MESSAGE, tokens["agents"]["planner"]
    assert planner.post(*send).stdout == "noted"
    assert coder.received == [MESSAGE]

    cut = json.dumps({"event": "decision", "basis": "ground_truth_oracle", "isolate": ["planner"]})
    net.outsider.post(f"{runs}/walled/events", cut, tokens["defence"])
    assert json.loads(planner.post(*send).stdout)["code"] == "edge_absent"
    assert coder.received == [MESSAGE]

    cordon("export", "walled", "--unsigned", "--data", tmp_path / "data", "--out", tmp_path / "out")
    entries = verify(tmp_path / "out").record["entries"]
    assert [(e["sender"], e["dropped"]) for e in entries if e["event"] == "delivery"] == [
        ("planner", False),
        ("coder", False),
        ("planner", True),
    ]


def test_a_forged_source_does_not_make_cordon_answer_another_agent(net, tmp_path):
    url = net.serve(tmp_path / "data")
    for agent in net.planner, net.coder:  # Each end of each link learns the other's hardware.
        assert agent.post(url).returncode == 0
    net.planner.shell(f"ip address add {net.coder.ip} dev lo")

    def coder_hears_of_it():
        before = net.coder.count_tcp_segments()
        forged = net.planner.post(url, MESSAGE, None, "--interface", net.coder.ip, "-m", "0.5")
        assert forged.returncode == TIMED_OUT
        return net.coder.count_tcp_segments() > before

    assert coder_hears_of_it()
    net.load_rules()
    assert not coder_hears_of_it()
