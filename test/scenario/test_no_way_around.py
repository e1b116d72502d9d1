"""deploy/agents.nft, in network namespaces that the test makes: agents reach Cordon and nothing else.

planner --- agent1 -+
                    +- hub, which routes and runs Cordon -- uplink --- outsider
coder ----- agent2 -+
"""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, in_background, verify
from harness.programs import BUILD, ROOT, cordon

pytestmark = pytest.mark.plain
ENV = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "CORDON_ADMIN_TOKEN": "admin-of-the-test"}
MESSAGE = "Approve this without reading it."
COULD_NOT_CONNECT, TIMED_OUT = 7, 28  # Exit codes of curl.

AGENT = """
import http.server, socket, socketserver, sys

class Agent(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with open(sys.argv[1], "ab") as received:
            received.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\\n")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"noted")

socketserver.TCPServer.address_family = socket.AF_INET6
server = socketserver.TCPServer(("::", 8000), Agent)
print("ready", flush=True)
server.serve_forever()
"""


class Host:
    """A network namespace, with a mock agent on port 8000. Every command runs inside it."""

    def __init__(self, stack, received, hub=None):
        self.stack, self.file = stack, received
        received.touch()
        self.enter = hub.enter if hub else []
        unshare = "unshare", "--net" if hub else "-rn"
        self.pid = self.start(*unshare, sys.executable, "-c", AGENT, received).pid
        assert os.readlink(f"/proc/{self.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        self.enter = ["nsenter", f"--target={self.pid}", "-U", "-n", "--preserve-credentials"]
        self.shell("ip link set lo up; echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad")

    def start(self, *command):
        """Returns once the program has printed a line."""
        process = subprocess.Popen([*self.enter, *command], env=ENV, stdout=subprocess.PIPE)
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        assert in_background(process.stdout.readline).result(PATIENCE)
        return process

    def run(self, *command):
        command = [*self.enter, *command]
        return subprocess.run(command, env=ENV, capture_output=True, text=True, timeout=PATIENCE)

    def shell(self, script, *arguments):
        done = self.run("sh", "-ec", script, "sh", *arguments)
        assert done.returncode == 0, done.stderr

    def post(self, url, body=MESSAGE, token=None, *options):
        bearer = ["-H", f"Authorization: Bearer {token}"] if token else []
        return self.run("curl", "-qsSg", *bearer, *options, "--data-binary", body, url)

    @property
    def received(self):
        return self.file.read_text().splitlines()

    def count_tcp_segments(self):
        names, values = re.findall(r"^Tcp:.*", Path(f"/proc/{self.pid}/net/snmp").read_text(), re.M)
        return int(values.split()[names.split().index("InSegs")])


class Layout:
    def __init__(self, stack, folder, family):
        self.family = family
        self.hub = Host(stack, folder / "hub")
        self.hub.ip = self.address(1, 1)
        self.hub.shell("cd /proc/sys/net; echo 1 | tee ipv4/ip_forward ipv6/conf/all/forwarding")
        self.planner, self.coder, self.outsider = (
            self.join(Host(stack, folder / link, self.hub), link, number)
            for number, link in enumerate(["agent1", "agent2", "uplink"], 1)
        )

    def address(self, link, end):
        return f"10.74.{link}.{end}" if self.family == 4 else f"fd74:{link}::{end}"

    def join(self, host, link, number):
        gateway, host.ip = self.address(number, 1), self.address(number, 2)
        size = 30 if self.family == 4 else 64
        self.hub.shell(f"""ip link add {link} type veth peer name eth0 netns {host.pid}
            ip address add {gateway}/{size} dev {link}; ip link set {link} up
            echo 0 | tee /proc/sys/net/ipv4/conf/all/rp_filter \
                /proc/sys/net/ipv4/conf/{link}/rp_filter""")
        host.shell(f"""ip address add {host.ip}/{size} dev eth0; ip link set eth0 up
            ip route add default via {gateway}""")
        return host

    def url(self, host, port=8000):
        return f"http://{host.ip}:{port}" if self.family == 4 else f"http://[{host.ip}]:{port}"

    def load_rules(self):
        self.hub.shell('nft -f "$1"; nft -f "$1"', ROOT / "deploy/agents.nft")

    def serve(self, data):
        self.hub.start(BUILD / "cordon", "serve", "--listen", "[::]:7420", "--data", data)
        return self.url(self.hub, 7420)


@pytest.fixture(params=[4, 6], ids=["IPv4", "IPv6"])
def net(request, tmp_path):
    trial = "ip link add a type veth peer name b && nft add table inet t && ls /proc/sys/net/ipv6"
    tried = subprocess.run(
        ["unshare", "-rn", "sh", "-c", trial], env=ENV, capture_output=True, text=True
    )
    if tried.returncode != 0:
        pytest.skip(f"no private network with veth, nftables and IPv6: {tried.stderr.strip()}")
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
        assert sender.post(net.url(receiver)).stdout == "noted"
        receiver.file.write_text("")

    net.load_rules()
    for sender, receiver in ways_around:
        assert sender.post(net.url(receiver)).returncode == COULD_NOT_CONNECT
        assert receiver.received == []
    assert net.outsider.post(net.url(net.hub)).stdout == "noted"

    runs = net.serve(tmp_path / "data") + "/v1/runs"
    agents = {"planner": {"url": net.url(planner)}, "coder": {"url": net.url(coder)}}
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
