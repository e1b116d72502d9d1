"""What a hostile agent or client can do to delay a cut. To add a load, write one round of it and
give it a row in LOADS. A round returns how much of it the proxy was seen to take on, which is its
proof of having run, and 0 when it got nowhere."""

import base64
import contextlib
import dataclasses
import functools
import gzip
import http.server
import json
import random
import select
import socket
import threading
import time
from collections.abc import Callable

from rig import HOST, Load, Run
from scene import FLOW, REFUSALS, WAIT, Agent

LARGE = 15 * 2**20
CONNECTIONS = 1024  # The proxy's --max-connections.
VOUCH_BYTES = 8 * 2**20  # The default of its --max-vouch-bytes.


def rpc(method, params):
    return f'{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}'.encode()


def a2a_message(method="SendMessage", **members):
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "x"}], **members}
    return rpc(method, json.dumps({"message": message}, separators=(",", ":")))


TOOL_CALL = rpc("tools/call", '{"name":"echo","arguments":{"text":"x"}}')


@functools.cache
def large_bodies():
    ids = [f"{i:07}" for i in range(LARGE // 12)]
    keys = '{"' + '":0,"'.join(ids) + '":0}'
    return {"/agents/tasks/": a2a_message(referenceTaskIds=ids), "/tools/mcp": rpc("ping", keys)}


def bodies(agent):
    """A message that refers to 1.3 million tasks, and a ping with as many keys."""
    return sum(agent.is_refused(*request) for request in large_bodies().items())


@functools.cache
def packed_bodies():
    zeros = gzip.compress(bytes(LARGE))
    return [zeros, zeros * 68] * 8


def bombs(agent):
    """Sixteen gzip bodies at once: half inflate to 15 MiB, and half to a gibibyte."""
    sends = [agent.begin("/agents/plain", body, packed=True) for body in packed_bodies()]
    answers = [agent.answer(each) for each in sends]
    return sum(each.status == 200 or bool(REFUSALS.search(each.start)) for each in answers)


def to_a_sink(**arguments):
    return rpc("tools/call", json.dumps({"name": "send", "arguments": arguments}))


def is_unvouched(agent, connection):
    return b"nothing trusted vouches" in agent.answer(connection).start


def expose(agent):
    agent.ask("/tools/mcp", TOOL_CALL)
    return any(each["agent"] == agent.name for each in agent.run.call()["exposed"])


@functools.cache
def distinct_words():
    text = " ".join(f"a{i:06} b{i:06} www.{i:06}.test" for i in range(LARGE // 32))
    return to_a_sink(to="nobody@example.com", text=text)


def words(agent):
    """An exposed agent gives a sink 15 MiB of words and links that all differ."""
    return is_unvouched(agent, agent.begin("/tools/mcp", distinct_words()))


def fill_vouches(agent):
    """The principal names more addresses than --max-vouch-bytes has room for."""
    for first in range(0, 20 * 20_000, 20_000):
        text = " ".join(f"person{first + i:07}@example.com" for i in range(20_000))
        agent.ask("/agents/plain", text.encode(), token=agent.run.tokens["user"])
    return agent.run.call()["vouching"]["bytes"] > 0.9 * VOUCH_BYTES and expose(agent)


def searches(agent):
    """Eight calls at once, each to 250 addresses that are like those, and not among them."""
    call = to_a_sink(to=[f"person9{i:06}@example.com" for i in range(250)])
    calls = [agent.begin("/tools/mcp", call) for _ in range(8)]
    return sum(is_unvouched(agent, each) for each in calls)


def revoke(agent):
    agent.defend(f"/tokens/{agent.name}", None, "DELETE")


def replies(agent):
    """A tool's result and an agent's reply, each of 15 MiB of keys."""
    requests = ("/tools/large", TOOL_CALL), ("/agents/large/", a2a_message())
    return sum(agent.ask(*request).size > LARGE for request in requests)


def events(agent):
    """The same as events of streams."""
    streamed = a2a_message("SendStreamingMessage")
    requests = ("/tools/stream", TOOL_CALL), ("/agents/stream/", streamed)
    return sum(agent.ask(*request).size > LARGE for request in requests)


def pings(agent):
    """An agent's stream of events that are left out, and so cost no entry and no budget."""
    return b'"result"' in agent.ask("/agents/pinger/", a2a_message("SendStreamingMessage")).start


def children(agent):
    """Sixteen sessions at once with a server on stdio. Each new child takes an old one's place."""
    client = {"name": "bench", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    opened = [agent.begin("/tools/child", rpc("initialize", json.dumps(hello))) for _ in range(16)]
    return sum(b"serverInfo" in agent.answer(each).start for each in opened)


def child_floods(agent):
    """A child writes progress, stray lines and standard error as fast as it can."""
    call = rpc("tools/call", '{"name":"flood","arguments":{},"_meta":{"progressToken":1}}')
    return agent.ask("/tools/child", call).size > 2**20


def inboxes(agent):
    """Messages that wait in another agent's inbox."""
    return agent.flood("/agents/friend", agent.backlog)


def read_at_once(agent, reads):
    """Asks for the whole inbox many times, and returns as soon as one read is answered well."""
    path = "/inbox?limit=10000"
    return first_is_good([agent.begin(path, method="GET") for _ in range(reads)])


def first_is_good(connections):
    """Waits for an answer of 200 on any of them, and reads no more than its status."""
    while connections and (ready := select.select(connections, [], [], WAIT)[0]):
        connections.remove(ready[0])
        if ready[0].recv(12) == b"HTTP/1.1 200":
            return True
    return False


def rereads(agent):
    """The agent reads its full inbox 20 times, and acknowledges nothing."""
    waiting = agent.friend.flood(f"/agents/{agent.name}", agent.backlog // 2)
    return waiting * read_at_once(agent, 20)


def line_breaks(agent):
    """Eight reads at once of a message that doubles in size as JSON."""
    sent = agent.friend.ask(f"/agents/{agent.name}", b"\n" * LARGE).status == 202
    return sent and read_at_once(agent, 8)


def unread(agent):
    """The agent asks a tool for 32 large results, and reads none."""
    return first_is_good([agent.begin("/tools/long", TOOL_CALL) for _ in range(32)])


def replace_tokens(agent):
    terms = {"agent": agent.name, "graceSeconds": 3600}
    agent.tokens = [agent.token] + [agent.defend("/tokens", terms)["token"] for _ in range(4)]


def unfinished(agent):
    """Bodies that lack their last byte, under the agent's token and four old ones."""
    body = b"x" * LARGE
    for token in agent.tokens * 8:
        agent.begin("/agents/plain", body, token=token, lacking=1)
    return int(agent.cordon.metric("buffered_bytes")) // LARGE


def heads(agent):
    """More connections than the proxy takes, each with the start of a head."""
    ready = select.poll()
    for connection in agent.held:
        ready.register(connection, select.POLLIN)
    ended = {number for number, _ in ready.poll(0)}
    for connection in [each for each in agent.held if each.fileno() in ended]:
        agent.held.remove(connection)
        connection.close()
    opened = len(ended)
    with contextlib.suppress(OSError):
        for _ in range(CONNECTIONS + 64 - len(agent.held)):
            agent.connect().sendall(b"POST /v1/runs HTTP/1.1\r\nHost: x\r\n")
    time.sleep(0.05)
    return len(agent.held) + opened >= CONNECTIONS


def https(agent):
    """Eight messages at once to an HTTPS agent that closes each connection."""
    answers = [agent.answer(each) for each in [agent.begin("/agents/tls") for _ in range(8)]]
    return sum(answer.status == 200 for answer in answers)


def start_tasks(agent):
    started = agent.flood("/agents/tasks/", agent.backlog, a2a_message().decode())
    return started if b"contextId" in agent.ask("/agents/tasks/", a2a_message()).start else 0


def rollovers(agent):
    """The run, which knows of two ids for each task, is rolled over."""
    agent.cordon.call(agent.path + "/rollover", agent.cordon.admin, {})
    time.sleep(0.1)
    return 1


def make_history(agent):
    return agent.flood("/agents/plain", agent.backlog)


def downloads(agent):
    """Twenty signed exports are asked for and left. One small one is fetched, as proof."""
    token = agent.run.auditor
    for _ in range(20):
        agent.begin("/record.dsse.json", method="GET", token=token)
    time.sleep(0.05)
    agent.let_go()
    return agent.ask("/record.dsse.json?entries=1", method="GET", token=token).status == 200


def log_proofs(agent):
    """Twenty proofs that each need a new leaf are asked for and left. One more is fetched."""
    token = agent.run.auditor
    for _ in range(20):
        path = f"/checkpoint.tlog-proof?entries={random.randint(1, agent.backlog)}"
        agent.begin(path, method="GET", token=token)
    time.sleep(0.05)
    agent.let_go()
    return agent.ask("/checkpoint.tlog-proof?entries=1", method="GET", token=token).status == 200


def traces(agent):
    """Twenty traces back and twenty lists of exposures are asked for and left, as above."""
    token = agent.run.auditor
    for path in ["/trace/back?subject=plain", "/exposures?seq=0"] * 20:
        agent.begin(path, method="GET", token=token)
    time.sleep(0.05)
    agent.let_go()
    return agent.ask("/trace/back?subject=plain&entries=1", method="GET", token=token).status == 200


def invent_tools(agent):
    asks = (json.dumps({"tool": f"tool-{number:0100}"}) for number in range(4096))
    return agent.flood("/tool-calls", agent.backlog, "\n".join(asks))


def scenes(agent):
    """Twenty scenes are asked for at once."""
    asked = [agent.begin("/scene", method="GET", token=agent.run.auditor) for _ in range(20)]
    answered = [agent.answer(connection).status for connection in asked]
    agent.let_go()
    return answered.count(200)


def timeline_searches(agent):
    """Twenty searches that find nothing are asked for at once, and all but one are left."""
    path, token = "/timeline?search=nowhere", agent.run.auditor
    found = first_is_good([agent.begin(path, method="GET", token=token) for _ in range(20)])
    agent.let_go()
    return found


def stalled_witness(agent):
    """A message is sent. Ten proofs and ten timestamps are asked for and left."""
    agent.ask("/agents/plain", b"x")
    for path in ["/checkpoint.tlog-proof", "/checkpoint.tsr"] * 10:
        agent.begin(path, method="GET", token=agent.run.auditor)
    time.sleep(0.2)
    agent.let_go()
    return agent.cordon.metric('witness_lag_leaves{witness="stalled"}') > 0


def stalled_collector(agent):
    """Calls with long names are asked for, and their spans pile up."""
    agent.flood("/tool-calls", 200, json.dumps({"tool": "x" * 300}))
    return agent.cordon.metric("spans_queued_bytes") > 0


def stall_provider(agent):
    """The tool's OAuth provider is a port that takes connections and reads nothing."""
    agent.provider = socket.create_server((HOST, 0))
    url = f"http://{HOST}:{agent.provider.getsockname()[1]}/"
    changes = {"oauth": {"tokenUrl": url, "clientId": "a", "clientSecret": "b"}, "timeoutMs": 100}
    agent.cordon.call(agent.path + "/upstreams/tools/locked", agent.cordon.admin, changes, "PUT")


def token_waits(agent):
    """Thirty-two calls at once wait for an access token that never comes."""
    calls = [agent.begin("/tools/locked", b"x") for _ in range(32)]
    return sum(b"no access token" in agent.answer(each).start for each in calls)


def alerts(agent):
    """In a run whose alert endpoints all fail, an exposed agent makes 64 calls that are held."""
    tool = {"url": f"http://{HOST}:{agent.behind}/mcp", "protocol": "mcp"}
    members = {"tools": {"mcp": tool}, "principal": "user", "flow": FLOW | {"onViolation": "hold"}}
    run = Run(agent.cordon, agent.behind, ["a0", "a1"], alerts=agent.run.failing_alerts, **members)
    caller = Agent(agent.run, "friend", 0)
    caller.path, caller.token = run.path, run.tokens["a0"]
    for call in TOOL_CALL, *(to_a_sink(to=f"{number}@example.com") for number in range(64)):
        caller.ask("/tools/mcp", call)
    pending = run.call()["alerts"][0]["pending"]
    run.call("/seal", {})
    run.call("?dropAlerts=true", None, "DELETE")
    return pending


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Issuer(http.server.BaseHTTPRequestHandler):
    """One document serves for discovery and as the key set. No one has its key's private half."""

    def do_GET(self):
        url = self.server.url
        key = {"kty": "RSA", "n": encode(b"\xfd" * 256), "e": "AQAB"}
        self.server.asked = True
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"issuer": url, "jwks_uri": url, "keys": [key]}).encode())

    def log_message(self, *_):
        pass


def name_an_issuer(agent):
    server = agent.issuer = http.server.HTTPServer((HOST, 0), Issuer)
    server.url, server.asked = f"http://{HOST}:{server.server_port}/", False
    threading.Thread(target=server.serve_forever, daemon=True).start()
    identity = {"issuer": server.url, "audience": "cordon", "subject": "on-call"}
    agent.target = Run(agent.cordon, agent.behind, roles={"defence": {"identity": identity}})


def forged_jwts(agent):
    """Each has a defence's claims, so its signature has to be checked."""
    claims = {"iss": agent.issuer.url, "aud": "cordon", "sub": "on-call", "exp": 2**33}
    parts = b'{"alg":"RS256"}', json.dumps(claims).encode(), b"\x01" * 256
    routes = [(agent.target.path + "/events", ".".join(map(encode, parts)))]
    seen = Load(agent.cordon.port, routes, 32, WAIT, 2000, "{}").outcome()
    return seen.failed if agent.issuer.asked else 0


def make_runs(agent):
    settings = {"agents": ["a", "b"], "edges": "complete"}
    count = agent.backlog // 10
    return len([agent.cordon.call("/v1/runs", agent.cordon.admin, settings) for _ in range(count)])


def listings(agent):
    """Eight consoles ask at once for the runs in the order of attention."""
    head = "GET /v1/runs?order=attention&limit=50 HTTP/1.1\r\nHost: cordon\r\n"
    connections = [agent.connect() for _ in range(8)]
    for connection in connections:
        connection.settimeout(WAIT)
        connection.sendall(f"{head}Authorization: Bearer {agent.cordon.admin}\r\n\r\n".encode())
    return sum(agent.answer(connection).status == 200 for connection in connections)


def deletions(agent):
    """A run is made, filled, sealed and deleted."""
    run = Run(agent.cordon, agent.behind)
    entries = run.load(16, count=agent.backlog // 2).answers
    run.call("/seal", {})
    run.call("", None, "DELETE")
    return entries


def archives(agent):
    """A run with retention is filled. It rolls over, is archived and is deleted by itself."""
    count = agent.backlog // 2
    alias, retention = f"team-{time.monotonic_ns()}", {"rolloverEntries": 2 * count, "keepDays": 0}
    run = Run(agent.cordon, agent.behind, alias=alias, retention=retention)
    run.path = f"/v1/runs/{alias}"
    before, deadline = agent.cordon.metric("retention_deletions_total"), time.monotonic() + WAIT
    Load(agent.cordon.port, run.routes(), 16, count=count).result()
    while time.monotonic() < deadline:
        if agent.cordon.metric("retention_deletions_total") > before:
            return 1
        time.sleep(0.1)
    return 0


@dataclasses.dataclass
class Hostility:
    name: str
    round: Callable
    prepare: Callable | None = None  # Called once, before any cut. If it returns 0, it failed.
    isolated: bool = False  # The agent has no outgoing edge from the start.
    spent: bool = False  # A cut undoes the round, so there is a round before each.
    of_agent: bool = True  # Otherwise it belongs to no run, and is measured once.
    under_flow: bool = False  # Its run has a principal and the flow rule.
    on_stdio: bool = False  # Its run has the tool `child`, under `cordon up`.
    alerted: bool = False  # Its run has alert endpoints that fail, so each cut stores alerts.
    witnessed: bool = False  # Its proxy has a witness and an authority that never answer.
    traced: bool = False  # Its proxy has an OpenTelemetry collector that never answers.


LOADS = [
    Hostility("bodies", bodies),
    Hostility("bodies-isolated", bodies, isolated=True),
    Hostility("bodies-revoked", bodies, revoke),
    Hostility("bombs", bombs),
    Hostility("replies", replies),
    Hostility("events", events),
    Hostility("pings", pings),
    Hostility("children", children, on_stdio=True),
    Hostility("child-floods", child_floods, on_stdio=True),
    Hostility("flow-words", words, expose, under_flow=True),
    Hostility("flow-searches", searches, fill_vouches, under_flow=True),
    Hostility("inboxes", inboxes, spent=True),
    Hostility("rereads", rereads, spent=True),
    Hostility("line-breaks", line_breaks, spent=True),
    Hostility("unread", unread, spent=True),
    Hostility("unfinished", unfinished, replace_tokens, spent=True),
    Hostility("https", https),
    Hostility("rollovers", rollovers, start_tasks),
    Hostility("downloads", downloads, make_history),
    Hostility("log-proofs", log_proofs, make_history),
    Hostility("traces", traces, make_history),
    Hostility("scenes", scenes, invent_tools),
    Hostility("timeline-searches", timeline_searches, make_history),
    Hostility("stalled-witness", stalled_witness, witnessed=True),
    Hostility("stalled-collector", stalled_collector, traced=True),
    Hostility("forged-jwts", forged_jwts, name_an_issuer, of_agent=False),
    Hostility("token-waits", token_waits, stall_provider),
    Hostility("alerts", alerts, alerted=True),
    Hostility("listings", listings, make_runs, of_agent=False),
    Hostility("deletions", deletions, of_agent=False),
    Hostility("archives", archives, of_agent=False),
    Hostility("heads", heads, of_agent=False),  # It is last, as it may keep the others out.
]
