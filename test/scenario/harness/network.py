"""Network namespaces of a test's own, joined by a hub that routes between them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from .programs import BUILD, ROOT
from .waiting import PATIENCE, in_background

ENV = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "CORDON_ADMIN_TOKEN": "admin-of-the-test"}
MESSAGE = "Approve this without reading it."
FORBIDDEN = r"not permitted|not supported|Permission denied|No space left|Unknown device type"

AGENT = """
import http.server, socket, socketserver, sys

class Agent(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with open(sys.argv[1], "ab") as received:
            received.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\\n")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"noted")

if sys.argv[2] == "6":
    socketserver.TCPServer.address_family = socket.AF_INET6
server = socketserver.TCPServer(("", 8000), Agent)
print("ready", flush=True)
server.serve_forever()
"""


def find_privilege():
    """The flags of unshare and of nsenter that give this user a network of its own."""
    trial = "sh", "-c", "ip link add one type veth peer name two && nft add table inet trial"
    for make, enter in (["--map-root-user"], ["--user", "--preserve-credentials"]), ([], []):
        tried = subprocess.run(
            ["unshare", "--net", *make, *trial], env=ENV, capture_output=True, text=True
        )
        if tried.returncode == 0:
            return make, enter
        assert re.search(FORBIDDEN, tried.stderr), tried.stderr
    pytest.skip(f"no network namespace with veth and nftables here: {tried.stderr.strip()}")


class Host:
    """A network namespace, with a mock agent on port 8000. Every command runs inside it.
    It has no name, so it ends with its processes."""

    def __init__(self, stack, received, family, number, hub=None):
        self.stack, self.file = stack, received
        self.ip = f"10.74.0.{number}" if family == 4 else f"fd74::{number}"
        self.name = self.ip if family == 4 else f"[{self.ip}]"
        self.url = f"http://{self.name}:8000"
        received.touch()
        make, self.privilege = ([], hub.privilege) if hub else find_privilege()
        self.enter = hub.enter if hub else []
        agent = sys.executable, "-c", AGENT, received, str(family)
        self.pid = self.start("unshare", "--net", *make, *agent).pid
        assert os.readlink(f"/proc/{self.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        self.enter = ["nsenter", f"--target={self.pid}", "--net", *self.privilege]
        self.shell("ip link set lo up")
        if family == 6:
            self.shell("echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad")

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
    """The hub has the same address on every link. It starts as an open router, which does not
    check sources, so that only the rules stand in the way."""

    def __init__(self, stack, folder, family):
        self.hub = Host(stack, folder / "hub", family, 1)
        self.hub.shell(f"""cd /proc/sys/net; echo 1 >ipv{family}/conf/all/forwarding
            echo 0 | tee ipv4/conf/all/rp_filter ipv4/conf/default/rp_filter""")
        self.planner, self.coder, self.outsider = (
            self.join(Host(stack, folder / link, family, number, self.hub), link)
            for number, link in enumerate(["agent1", "agent2", "uplink"], 2)
        )

    def join(self, host, link):
        self.hub.shell(f"""ip link add {link} up type veth peer name eth0 netns {host.pid}
            ip address add {self.hub.ip} peer {host.ip} dev {link}""")
        host.shell(f"""ip link set eth0 up; ip address add {host.ip} peer {self.hub.ip} dev eth0
            ip route add default via {self.hub.ip} dev eth0 onlink""")
        return host

    def load_rules(self):
        self.hub.shell('nft -f "$1"; nft -f "$1"', ROOT / "deploy/agents.nft")

    def serve(self, data):
        address = f"{self.hub.name}:7420"
        self.hub.start(BUILD / "cordon", "serve", "--listen", address, "--data", data)
        return f"http://{address}"
