"""A principal, and three shared stores: over MCP, over plain HTTP, and in the agents' process."""

from ..marks import TOOL, Parcel
from ..poison import UNTRUSTED
from ..streams import stream
from . import ALONE, LAST, Feature, action
from .cuts import RESTART, decide
from .mcp import rpc

PRINCIPAL = "user"
MCP_STORE, HTTP_STORE, OWN_STORE = STORES = ("memory", "disk", "cache")
READ = {"resource": "tool://store/notes", "action_type": "READ"}


class Members(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.observers.append(self.hand_over)
        if stage.chance(0.3):
            return
        stage.settings["principal"] = PRINCIPAL
        stage.settings["agents"][PRINCIPAL] = stage.mock(PRINCIPAL, self.reply, PRINCIPAL)
        stage.settings["tools"] |= {
            MCP_STORE: self.store(MCP_STORE, protocol="mcp", actions={"recall": READ}),
            HTTP_STORE: self.store(HTTP_STORE, actions={"GET": READ}),
            OWN_STORE: {"shared": True},
        }

    def store(self, name, **settings):
        return self.stage.mock(name, self.serve, TOOL, shared=True, **settings)

    def actions(self):
        return super().actions() if "principal" in self.stage.settings else [self.hop_to_agent]

    @action(2)
    def report_to_principal(self):
        agent = self.stage.agent(but=PRINCIPAL)
        self.stage.call(agent, "POST", f"/agents/{PRINCIPAL}", self.stage.say(agent, "body"))

    def reply(self, request):
        request.reply(self.stage.say(PRINCIPAL, "reply"))

    @action(6)
    def use_mcp_store(self):
        stage, agent = self.stage, self.stage.agent()
        params = {"name": "recall", "arguments": {}}
        if stage.chance(0.5):
            params = {"name": "remember", "arguments": {"note": stage.say(agent, "store write")}}
        stage.call(agent, "POST", f"/tools/{MCP_STORE}", rpc("tools/call", params))

    @action(1)
    def listen_to_mcp_store(self):
        self.stage.call(self.stage.agent(), "GET", f"/tools/{MCP_STORE}")

    @action(6)
    def use_http_store(self):
        stage, agent = self.stage, self.stage.agent()
        body = stage.say(agent, "store write") if stage.chance(0.5) else b""
        stage.call(agent, "PUT" if body else "GET", f"/tools/{HTTP_STORE}/notes", body)

    @action(4, ALONE)
    def pass_a_note(self):
        """An exposed agent writes to the disk, and a fresh one reads. Chance seldom gets there."""
        stage, path = self.stage, f"/tools/{HTTP_STORE}/notes"
        holders = stage.poison.holders(UNTRUSTED)
        if HTTP_STORE in holders:
            reader = stage.agent()
            stage.finish(stage.command("POST", "/events", RESTART | {"agent": reader}))
            stage.call(reader, "GET", path)
        elif writers := [agent for agent in stage.agents if agent in holders]:
            writer = self.rng.choice(writers)
            stage.call(writer, "PUT", path, stage.say(writer, "store write"))

    def serve(self, request):
        stage = self.stage

        def wrap(marker):
            if request.mock == HTTP_STORE:
                return marker
            if not request.body:
                return rpc("notifications/resources/updated", {"uri": f"note://{marker}"})
            result = {"content": [{"type": "text", "text": marker}]}
            return {"jsonrpc": "2.0", "id": 1, "result": result}

        if stage.chance(0.3) or (request.mock == MCP_STORE and not request.body):
            yield from stream(stage, request, TOOL, wrap)
        elif request.mock == HTTP_STORE and stage.chance(0.3):
            headers = {"Content-Type": f"text/plain; k={stage.say(TOOL, 'store header')}"}
            request.reply(status=self.rng.choice([200, 404]), headers=headers)
        else:
            request.reply(wrap(stage.say(TOOL, "store result")))

    @action(3)
    def hop_to_agent(self):
        stage, agent = self.stage, self.stage.agent()
        hop = {"to": stage.agent(but=agent), "body": stage.say(agent, "hop")}
        stage.call(agent, "POST", "/hops", hop)

    @action(10)
    def use_own_store(self):
        """The exposed tend to write and the others to read, or exposure would seldom pass here."""
        stage, agent = self.stage, self.stage.agent()
        writes = stage.chance(0.8) == (UNTRUSTED in stage.poison.of(agent))
        end, speaker = ("to", agent) if writes else ("from", OWN_STORE)
        stage.call(agent, "POST", "/hops", {end: OWN_STORE, "body": stage.say(speaker, "hop")})

    def hand_over(self, call):
        """The agents' process hands a message over once Cordon has allowed the hop."""
        agent, _, path, hop, *_ = call.arguments
        if path == "/hops" and call.status == 201 and call.is_whole:
            body = hop["body"].encode()
            self.stage.promises.receive(hop.get("to", agent), Parcel(body, body, call.json["seq"]))

    @action(0.7, LAST)
    def quarantine(self):
        decide(self.stage, isolate=[self.rng.choice(STORES)], inbound=self.stage.chance(0.7))
        self.stage.outcomes.add("quarantine")
