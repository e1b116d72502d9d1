"""One run, as its agents, its defence and its auditor use it."""

import base64
import contextlib
import copy
import json
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

from .client import Tail, open_request
from .evidence import verify


def with_query(path, query):
    return f"{path}?{urlencode(query, quote_via=quote)}" if query else path


def heavy_run(proxy, mebibytes):
    """A run with so many entries, each of which lists about a mebibyte of edges."""
    agents = [f"{number:0128}" for number in range(64)]
    run = proxy.create_run(agents=agents)
    for receiver in agents[1:mebibytes]:
        cut = {"event": "decision", "basis": "fixed_schedule", "cut": [[agents[0], receiver]]}
        # Not run.change: holding so long an answer to the schema is slow.
        asked = open_request(proxy.address, "POST", run.path + "/events", run.defence, cut)
        with contextlib.closing(asked), asked.getresponse() as answer:
            assert answer.status == 201 and answer.read()
    return run


class Run:
    """send, inbox, use_tool, ask, show_result, hop, retrieve, get, post, decide, put_policy,
    post_token, post_rollover, put_settings, put_upstream, heartbeat and seal return the Answer,
    whatever it is. The other methods assert success and return what was read or written."""

    def __init__(self, proxy, created):
        self.proxy = proxy
        self.id = created["runId"]
        self.path = f"/v1/runs/{self.id}"
        self.warnings = created["warnings"]
        self.defence = created["tokens"]["defence"]
        self.auditor = created["tokens"]["auditor"]
        self.tokens = created["tokens"]["agents"]

    def call(self, method, path, token, body=None, headers=None):
        return self.proxy.call(method, self.path + path, token, body, headers)

    def named(self, name):
        """The same tokens, on an alias or another run of the line."""
        other = copy.copy(self)
        other.id, other.path = name, f"/v1/runs/{name}"
        return other

    # The admin

    def post_rollover(self, **members):
        return self.call("POST", "/rollover", self.proxy.admin, members or None)

    def roll_over(self, **members):
        """Returns the successor, by its id."""
        made = self.post_rollover(**members).expect(201).json
        self.tokens.update(made["tokens"]["agents"])
        self.proxy.secrets.update(self.tokens.values())
        return self.named(made["runId"])

    def put_settings(self, settings, dry_run=False):
        path = "/settings?dryRun=true" if dry_run else "/settings"
        return self.call("PUT", path, self.proxy.admin, settings)

    def put_upstream(self, kind, name, **members):
        path = f"/upstreams/{kind}/{quote(name, safe='')}"
        return self.call("PUT", path, self.proxy.admin, members)

    def manifest(self):
        envelope = self.get("/manifest.dsse.json").expect(200).json
        return json.loads(base64.b64decode(envelope["payload"]))["predicate"]

    # Agents

    def send(self, sender, receiver, body=b"hi", path="", method="POST", headers=None):
        path = f"/agents/{quote(receiver, safe='')}{path}"
        return self.call(method, path, self.tokens[sender], body, headers)

    def inbox(self, agent, **query):
        return self.call("GET", with_query("/inbox", query), self.tokens[agent])

    def messages(self, agent, **query):
        return self.inbox(agent, **query).expect(200).json["messages"]

    def bodies(self, agent, **query):
        return [message["body"] for message in self.messages(agent, **query)]

    def poll(self, agent):
        """Returns a RawClient whose read of the inbox waits for a message."""
        client = self.proxy.connect()
        client.start("GET", self.path + "/inbox?wait=300", self.tokens[agent])
        self.state()  # Answered after the proxy has taken up the read above.
        return client

    def use_tool(self, agent, server, body=b"hi", path="", method="POST", headers=None):
        path = f"/tools/{quote(server, safe='')}{path}"
        return self.call(method, path, self.tokens[agent], body, headers)

    def ask(self, agent, tool, **members):
        return self.call("POST", "/tool-calls", self.tokens[agent], {"tool": tool, **members})

    def show_result(self, agent, seq, **members):
        path = f"/tool-calls/{seq}/result"
        return self.call("POST", path, self.tokens[agent], members or {"body": "done"})

    def hop(self, agent, headers=None, **members):
        """`source` stands for the member "from"."""
        body = {"from" if name == "source" else name: value for name, value in members.items()}
        return self.call("POST", "/hops", self.tokens[agent], body, headers)

    def retrieve(self, agent, document_digest):
        body = {"documentDigest": document_digest}
        return self.call("POST", "/retrievals", self.tokens[agent], body)

    # The defence

    def post(self, event, token=None, headers=None, dry_run=False, **members):
        path = "/events?dryRun=true" if dry_run else "/events"
        body = {"event": event, **members}
        return self.call("POST", path, token or self.defence, body, headers)

    def write(self, event, **members):
        return self.post(event, **members).expect(201).json["entry"]

    def decide(self, basis="fixed_schedule", **members):
        return self.post("decision", basis=basis, **members)

    def change(self, **members):
        return self.decide(**members).expect(201).json["entry"]

    def isolate(self, *agents, **members):
        return self.change(isolate=agents, **members)

    def restore(self, *agents):
        return self.change(restore=agents)

    def restart(self, agent):
        configs = {"configBefore": "old", "configAfter": "new"}
        return self.write("restart", agent=agent, memoryCleared=True, **configs)

    def assess(self, agent, score, **members):
        return self.write("assessment", agent=agent, score=score, **members)

    def admit(self, agent):
        """Writes all that an isolated agent needs to pass the restoration gate."""
        self.restart(agent)
        self.assess(agent, 0)
        assert self.write("restoration", agent=agent)["admitted"]

    def put_policy(self, agent, **policy):
        path = f"/policies/{quote(agent, safe='')}"
        return self.call("PUT", path, self.defence, policy)

    def set_policy(self, agent, **policy):
        return self.put_policy(agent, **policy).expect(200).json

    def post_token(self, token=None, **members):
        return self.call("POST", "/tokens", token or self.defence, members)

    def rotate(self, agent, **members):
        """Gives the agent a new token to use, and returns the old one."""
        old = self.tokens[agent]
        answer = self.post_token(agent=agent, **members).expect(201)
        self.tokens[agent] = answer.json["token"]
        self.proxy.secrets.add(self.tokens[agent])
        return old

    def revoke(self, agent):
        path = f"/tokens/{quote(agent, safe='')}"
        self.call("DELETE", path, self.defence).expect(200)

    def heartbeat(self):
        return self.call("POST", "/heartbeat", self.defence)

    def watch(self, headers=None, **query):
        """The live tail with bodies."""
        target = with_query(self.path + "/entries", {"bodies": "true", **query})
        return Tail(self.proxy.address, target, self.defence, headers)

    def seal(self, **members):
        return self.call("POST", "/seal", self.defence, members or None)

    # The auditor

    def get(self, path="", **query):
        return self.call("GET", with_query(path, query), self.auditor)

    def state(self):
        return self.get().expect(200).json

    def entries(self, **query):
        return self.get("/entries", **query).expect(200).json["entries"]

    def events(self, event):
        return [entry for entry in self.entries() if entry["event"] == event]

    def policy(self, agent):
        return self.get(f"/policies/{quote(agent, safe='')}").expect(200).json

    def deliveries(self):
        """Each delivery as (sender, receiver, "delivered" or "dropped")."""
        return [
            (e["sender"], e["receiver"], "dropped" if e["dropped"] else "delivered")
            for e in self.entries()
            if e["event"] == "delivery"
        ]

    def receipt(self, **query):
        return self.get("/receipt.json", **query).expect(200).json

    def tail(self, headers=None, **query):
        target = with_query(self.path + "/entries", query)
        return Tail(self.proxy.address, target, self.auditor, headers)

    def export(self, entries=None, **receipt_query):
        """Fetches a matching record and receipt, which cordon-verify must allow."""
        entries = entries or self.state()["entries"]
        folder = Path(tempfile.mkdtemp(dir=self.proxy.data.parent))
        for name, query in ("record.json", {}), ("receipt.json", receipt_query):
            answer = self.get(f"/{name}", entries=entries, **query).expect(200)
            (folder / name).write_bytes(answer.body)
        return verify(folder)
