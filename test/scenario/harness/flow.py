"""A team under the flow rule, whose mock MCP server answers as the test tells it to."""

import json

from .client import OpenStream, open_request
from .receiver import Reply

JSON = {"Content-Type": "application/json"}
RULES = {
    "results": {"mail/contacts": "trusted", "mail/send": "neutral", "mail/clock": "neutral"},
    "vouches": {"mail/search": ["sender", "cc"]},
    "sinks": {"mail/send": ["to", "cc"], "mail/shell": []},
    "allow": ["*@example.com", "docs.example.com/**"],
    "onViolation": "refuse",
}


class FlowTeam:
    """The principal is "user", and "reader" and "actor" have inboxes."""

    def __init__(self, proxy, server, members=None, **rules):
        self.server = server
        settings = {
            "agents": ["user", "reader", "actor"],
            "principal": "user",
            "tools": {"mail": {"url": server.url, "protocol": "mcp"}},
            "flow": RULES | rules,
        }
        self.run = proxy.create_run(**settings | (members or {}))

    def call(self, tool, arguments=None, result=None, agent="actor", server="mail"):
        """Returns whether the call reached the server. A `result` that is text is one item."""
        if isinstance(result, str):
            result = {"content": [{"type": "text", "text": result}]}
        answer = {"jsonrpc": "2.0", "id": 1, "result": result or {"content": []}}
        self.server.reply = Reply(json.dumps(answer).encode(), headers=JSON)
        params = {"name": tool} | ({} if arguments is None else {"arguments": arguments})
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        before = len(self.server.received)
        self.answer = self.run.use_tool(agent, server, request).expect(200)
        return len(self.server.received) > before

    def expose(self, agent="actor"):
        assert self.call("read", {}, agent=agent)
        return self

    def trust(self, result, agent="actor"):
        assert self.call("contacts", {}, result, agent)

    def tell(self, text, agent="actor"):
        self.run.send("user", agent, text).expect(202)

    def sends(self, to=None, agent="actor", **arguments):
        return self.call("send", {"to": to, **arguments}, agent=agent)

    def exposed(self):
        return {each["agent"]: each["via"] for each in self.run.state()["exposed"]}

    def holds(self):
        return self.run.call("GET", "/holds", self.run.defence).expect(200).json["holds"]

    def resolve(self, hold, approve):
        path = f"/holds/{hold['id']}"
        self.run.call("POST", path, self.run.defence, {"approve": approve}).expect(200)

    def roll_over(self, **members):
        self.run = self.run.roll_over(**members)


class StoreTeam:
    """The store "memory" is a mock whose "get" reads, and "notes" is a store with no url."""

    def __init__(self, proxy, server, settings=None, **members):
        read = {"resource": "memory://all", "action_type": "READ"}
        memory = {"url": server.url, "protocol": "mcp", "actions": {"get": read, "GET": read}}
        tools = {"memory": memory | {"shared": True} | (settings or {}), "notes": {"shared": True}}
        self.server = server
        self.run = proxy.create_run(
            agents=["writer", "reader"], principal="user", tools=tools, **members
        )

    def request(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}

    def call(self, agent, tool, result=None, **arguments):
        answer = {"jsonrpc": "2.0", "id": 1, "result": result or {"content": []}}
        self.server.reply = Reply(json.dumps(answer).encode(), headers=JSON)
        return self.run.use_tool(agent, "memory", self.request(tool, **arguments)).expect(200)

    def open(self, agent, body, method="POST"):
        target, token = self.run.path + "/tools/memory", self.run.tokens[agent]
        return OpenStream(open_request(self.run.proxy.address, method, target, token, body))

    def story(self):
        """Each tool call with its refusalReason, and each message with its ends and its fate."""
        told = []
        for entry in self.run.entries():
            if entry["event"] == "tool_call":
                told.append(("tool_call", entry.get("refusalReason")))
            elif entry["event"] in ("delivery", "refusal"):
                fate = {True: "dropped", False: "delivered", None: "refusal"}[entry.get("dropped")]
                told.append((entry["sender"], entry["receiver"], fate))
        return told

    def reached(self, subject):
        return set(self.run.receipt(subject=subject, fromSeq=0)["reached"]["agents"])


def held_team(proxy, server, name, **members):
    """Its actor is exposed, one of its calls waits, and one of its messages was dropped."""
    members |= {"runId": name, "edges": [["reader", "actor"]]}
    team = FlowTeam(proxy, server, members, onViolation="hold").expose()
    assert not team.sends("eve@evil.example")
    team.run.send("actor", "reader").expect(403, "edge_absent")
    return team
