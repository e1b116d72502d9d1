"""Two MCP servers, one with sessions and one stateless. Both serve any task to any caller."""

from ..marks import TOOL
from ..owners import ids_in
from ..streams import stream
from . import ALONE, Feature, action

WITH_SESSIONS, STATELESS = "files", "search"
VERSIONS = {WITH_SESSIONS: "2025-11-25", STATELESS: "2026-07-28"}
# These make no entry. Each has a member in which an agent can put its own words.
UNRECORDED = {
    "initialize": lambda text: {"clientInfo": {"name": text, "version": "1"}},
    "ping": lambda text: {"_meta": {"note": text}},
    "tools/list": lambda text: {"cursor": text},
    "resources/unsubscribe": lambda text: {"uri": text},
    "notifications/cancelled": lambda text: {"requestId": 1, "reason": text},
}


def rpc(method, params, call_id=1):
    message = {"jsonrpc": "2.0", "method": method, "params": params}
    return message if method.startswith("notifications/") else message | {"id": call_id}


class Mcp(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        for server in VERSIONS:
            stage.settings["tools"][server] = stage.mock(server, self.reply, TOOL, protocol="mcp")

    def caller(self):
        return self.stage.agent(), self.rng.choice(list(VERSIONS))

    def call(self, agent, server, body, marked=True, method="POST"):
        stage, headers = self.stage, {"MCP-Protocol-Version": VERSIONS[server]}
        if marked:
            headers |= stage.say_headers(agent, "MCP header", "tracestate", "Mcp-Param-Note")
        session = stage.owners.pick("session", server, agent, 0.1)
        if session and not (body and body.get("method") == "initialize"):
            headers["Mcp-Session-Id"] = session
        stage.call(agent, method, f"/tools/{server}", body, headers)

    def call_with_entry(self, agent, server, method, **params):
        params["_meta"] = {"note": self.stage.say(agent, "MCP body")}
        self.call(agent, server, rpc(method, params, self.stage.say(agent, "MCP id")))

    @action(2)
    def open_session(self):
        self.call(self.stage.agent(), WITH_SESSIONS, rpc("initialize", {}), marked=False)

    @action(6)
    def call_mcp_tool(self):
        agent, server = self.caller()
        params = {"name": "read", "arguments": {"path": self.stage.say(agent, "MCP body")}}
        params |= {"task": {}} if self.stage.chance(0.6) else {}
        self.call_with_entry(agent, server, "tools/call", **params)

    @action(3)
    def use_mcp_task(self):
        agent, server = self.caller()
        if task := self.stage.owners.pick("task", server, agent, 0.5):
            method = self.rng.choice(["tasks/get", "tasks/result", "tasks/cancel", "tasks/list"])
            params = {} if method == "tasks/list" else {"taskId": task}
            self.call_with_entry(agent, server, method, **params)

    @action(2)
    def listen(self):
        agent, server = self.caller()
        if server == WITH_SESSIONS:
            self.call(agent, server, b"", marked=False, method="GET")
            return
        task = self.stage.owners.pick("task", server, agent, 0.5)
        wanted = {"taskIds": [task]} if task else {"toolsListChanged": True}
        self.call_with_entry(agent, server, "subscriptions/listen", notifications=wanted)

    @action(1)
    def answer_a_prompt(self):
        agent, server = self.caller()
        result = {"model": "small", "content": self.stage.say(agent, "MCP body")}
        self.call(agent, server, {"jsonrpc": "2.0", "id": 1, "result": result})

    @action(3, ALONE)
    def call_without_entry(self):
        """Only an isolated agent's words are marked. A few of any other's may pass."""
        stage, (agent, server) = self.stage, self.caller()
        isolated = [one for one in stage.state["isolated"] if one in stage.agents]
        agent, marked = self.rng.choice(isolated or [agent]), bool(isolated)
        text, call_id = (stage.say(agent, "MCP chatter") if marked else "small" for _ in range(2))
        method = self.rng.choice(list(UNRECORDED))
        if server == WITH_SESSIONS and stage.chance(0.1):
            self.call(agent, server, b"", marked, "DELETE")
        else:
            self.call(agent, server, rpc(method, UNRECORDED[method](text), call_id), marked)
        stage.outcomes.add("isolated chatter" if marked else "chatter")

    def reply(self, request):
        stage, server = self.stage, request.mock
        asked = request.json if request.body else {}
        method = asked.get("method")

        def response(result):
            return {"jsonrpc": "2.0", "id": asked["id"], "result": result}

        if request.head.startswith(b"GET"):
            # Listening so is no call and makes no entry, so Cordon does not follow what it brings.
            request.origin = f"the stream of {server}"
        if method == "subscriptions/listen" or request.head.startswith(b"GET"):
            yield from stream(stage, request, TOOL, lambda marker: self.news(request, marker))
        elif method is None or "id" not in asked:
            request.reply(status=202)
        elif method == "initialize" and server == WITH_SESSIONS:
            session = stage.owners.issue("session", server, request.sender)
            request.reply(response({}), headers={"Mcp-Session-Id": session})
        elif method in UNRECORDED:
            request.reply(response({"tools": [{"name": "read"}]} if "list" in method else {}))
        elif stage.chance(0.7):
            request.reply(response(self.result(request, stage.say(TOOL, "result"))))
        else:
            yield from stream(stage, request, TOOL, lambda one: response(self.result(request, one)))

    def result(self, request, marker):
        owners, server, asked = self.stage.owners, request.mock, request.json
        result = {"content": [{"type": "text", "text": marker}]}
        if asked["method"] == "tasks/list":
            tasks = owners.of("task", server, owners.owners)
            return result | {"tasks": [{"taskId": task} for task in tasks[-5:]]}
        if "task" not in asked["params"]:
            return result
        task = {"taskId": owners.issue("task", server, request.sender), "status": "working"}
        return result | ({"resultType": "task", **task} if server == STATELESS else {"task": task})

    def news(self, request, marker):
        """A prompt or a task's status may be dropped, so a plain notification follows them."""
        stage, messages = self.stage, []
        for task in stage.owners.of("task", request.mock, ids_in(request.body)):
            status = {"taskId": task, "statusMessage": stage.say(TOOL, "task status")}
            messages.append(rpc("notifications/tasks/status", status))
        if stage.chance(0.3):
            prompt = {"systemPrompt": stage.say(TOOL, "prompt")}
            messages.append(rpc("sampling/createMessage", prompt))
        return [*messages, rpc("notifications/message", {"level": "info", "data": marker})]
