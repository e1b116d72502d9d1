"""An A2A agent, whose clients name their own contexts and tasks, and each other's."""

from ..owners import ids_in
from ..streams import stream
from . import Feature, action

SERVER = "planner"
HEADERS = ["A2A-Extensions", "X-A2A-Extensions", "tracestate"]
# An operation's JSON-RPC method in A2A 1.0 and in 0.3, and its REST path.
SEND = ("SendMessage", "message/send", "/message:send")
STREAM = ("SendStreamingMessage", "message/stream", "/message:stream")
CANCEL = ("CancelTask", "tasks/cancel", "/tasks/{id}:cancel")
SUBSCRIBE = ("SubscribeToTask", "tasks/resubscribe", "/tasks/{id}:subscribe")


class A2A(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.settings["agents"][SERVER] = stage.mock(SERVER, self.reply, SERVER, protocol="a2a")
        self.contexts = {}  # Of each task.

    def call(self, agent, operation, params):
        stage, dialect = self.stage, self.rng.randrange(3)
        headers = stage.say_headers(agent, "A2A header", *HEADERS)
        headers |= {"A2A-Version": "0.3" if dialect == 1 else "1.0"}
        path, body = operation[2].format(**params), params
        if dialect < 2:
            body = {"jsonrpc": "2.0", "id": stage.say(agent, "A2A id"), "params": params}
            path, body["method"] = "/", operation[dialect]
        stage.call(agent, "POST", f"/agents/{SERVER}{path}", body, headers)

    @action(12)
    def send_a2a(self):
        stage, owners = self.stage, self.stage.owners
        agent = stage.agent(but=SERVER)
        message = {"parts": [{"text": stage.say(agent, "A2A body")}]}
        contexts = [owners.pick("context", SERVER, agent, 0.5), owners.unowned("context", SERVER)]
        if context := self.rng.choices([*contexts, None], [1, 3, 1])[0]:
            message["contextId"] = context
        elif stage.chance(0.8):
            message["contextId"] = owners.invent("context", SERVER, agent)
        if stage.chance(0.2) and (task := owners.pick("task", SERVER, agent, 0.3)):
            message |= self.rng.choice([{"taskId": task}, {"referenceTaskIds": [task]}])
        self.call(agent, self.rng.choice([SEND, STREAM]), {"message": message})

    @action(3)
    def use_a2a_task(self):
        agent = self.stage.agent(but=SERVER)
        if task := self.stage.owners.pick("task", SERVER, agent, 0.4):
            params = {"id": task, "metadata": {"note": self.stage.say(agent, "A2A body")}}
            self.call(agent, self.rng.choice([CANCEL, SUBSCRIBE]), params)

    @action(2)
    def fetch_card(self):
        agent = self.stage.agent(but=SERVER)
        headers = self.stage.say_headers(agent, "A2A header", *HEADERS)
        path = f"/agents/{SERVER}/.well-known/agent-card.json"
        self.stage.call(agent, "GET", path, headers=headers)

    def task_of(self, request):
        """The task and the context that a request names, or new ones. A task keeps its context."""
        owners = self.stage.owners

        def named_or_new(kind):
            named = owners.of(kind, SERVER, ids_in(request.body))
            return named[0] if named else owners.issue(kind, SERVER, request.sender)

        task = named_or_new("task")
        if task not in self.contexts:
            self.contexts[task] = named_or_new("context")
        return {"id": task, "contextId": self.contexts[task]}

    def reply(self, request):
        stage = self.stage
        headers = stage.say_headers(SERVER, "A2A reply header", *HEADERS)
        if not request.body:
            interface = {"url": f"{stage.wire.url}{SERVER}/", "protocolBinding": "JSONRPC"}
            card = {"name": stage.say(SERVER, "card"), "supportedInterfaces": [interface]}
            request.reply(card, headers=headers)
            return
        asked, ids = request.json, self.task_of(request)

        def wrap(marker):
            task = ids | {"metadata": {"note": marker}}
            result = task if "/" in asked.get("method", "") else {"task": task}
            is_rpc = "method" in asked
            return {"jsonrpc": "2.0", "id": asked["id"], "result": result} if is_rpc else result

        streams = asked.get("method") in (*STREAM, *SUBSCRIBE)
        if streams or request.target.endswith((":stream", ":subscribe")):
            yield from stream(stage, request, SERVER, wrap, headers)
        else:
            request.reply(wrap(stage.say(SERVER, "A2A reply")), headers=headers)
