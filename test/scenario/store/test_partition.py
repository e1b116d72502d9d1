"""Two nodes in network namespaces, whose hub leads to PostgreSQL. The owner's link goes dead."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import pytest
from harness import cordon, verify, wait_until
from harness.network import ENV, Layout
from harness.postgres import Postgres
from harness.programs import BUILD

pytestmark = [pytest.mark.plain, pytest.mark.sqlite]

# PostgreSQL will not run as a namespace's root, so the hub passes connections to its socket file.
DATABASE = """
import asyncio, contextlib, sys

async def copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)

async def relay(reader, writer):
    far_reader, far_writer = await asyncio.open_unix_connection(sys.argv[1])
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

async def main():
    server = await asyncio.start_server(relay, sys.argv[2], 5432)
    print("ready", flush=True)
    await server.serve_forever()

asyncio.run(main())
"""
PARTITION = """nft -f - <<END
table inet partition {
    chain arriving { type filter hook prerouting priority 0; iifname "agent1" drop; }
    chain leaving { type filter hook postrouting priority 0; oifname "agent1" drop; }
}
END"""


def post(host, path, token, body):
    """Asks the host's own node. Returns the status and the body."""
    url = f"http://{host.name}:7420/v1/runs{path}"
    answer = host.post(url, json.dumps(body), token, "-w", "%{http_code}").stdout
    return int(answer[-3:]), answer[:-3]


def test_an_owner_that_is_cut_off_lets_nothing_pass_and_obeys_the_cut_when_it_is_back(tmp_path):
    with contextlib.ExitStack() as stack:
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sockets.chmod(0o777)
        postgres = Postgres(fsync="off", unix_socket_directories=sockets)
        stack.enter_context(contextlib.closing(postgres)).start()
        net = Layout(stack, tmp_path, 4)
        hub, owner, other = net.hub, net.planner, net.coder
        hub.start(sys.executable, "-c", DATABASE, sockets / f".s.PGSQL.{postgres.port}", hub.ip)
        store = f"postgresql://cordon@{hub.ip}/postgres"
        for host in owner, other:
            host.start(BUILD / "cordon", "serve", "--listen", f"{host.ip}:7420", "--store", store)

        # The receiver is on the owner's side, so only Cordon keeps a message from it.
        agents = {"suspect": {}, "victim": {"url": owner.url}}
        settings = {"runId": "run", "agents": agents, "edges": "complete"}
        tokens = json.loads(post(owner, "", ENV["CORDON_ADMIN_TOKEN"], settings)[1])["tokens"]

        def send(host, text):
            return post(host, "/run/agents/victim", tokens["agents"]["suspect"], text)[0]

        assert (send(owner, "direct"), send(other, "passed on")) == (200, 200)
        hub.shell(PARTITION)
        assert send(owner, "before the takeover") == 503
        cut = {"event": "decision", "basis": "fixed_schedule", "isolate": ["suspect"]}
        wait_until(lambda: post(other, "/run/events", tokens["defence"], cut)[0] == 201)
        assert (send(owner, "after the cut"), send(other, "after the cut")) == (503, 403)

        hub.shell("nft delete table inet partition")
        wait_until(lambda: send(owner, "healed") == 403)
        assert owner.received == ['"direct"', '"passed on"']
        cordon("export", "run", "--out", tmp_path / "out", "--store", postgres.url("postgres"))
        entries = verify(tmp_path / "out").record["entries"]
    assert [entry["event"] for entry in entries].count("decision") == 1
    assert [entry.get("dropped") for entry in entries].count(False) == 4  # With their replies.
