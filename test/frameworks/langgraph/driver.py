"""A supervisor, a swarm, and two agents that share only the store, with scripted models."""

import asyncio
import json
import uuid
from collections.abc import Callable

from cordon.adapters.langgraph import guard
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime, create_react_agent
from langgraph.store.memory import InMemoryStore
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_handoff_tool, create_swarm
from stage import Say

SHAPES = {"supervisor": ["invoke", "astream"], "swarm": ["stream"], "store": ["ainvoke"]}
STREAM = {"stream_mode": ["messages", "updates", "values"], "subgraphs": True}


class Scripted(BaseChatModel):
    reply: Callable
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        return ChatResult(generations=[ChatGeneration(message=self.reply(messages))])

    def _stream(self, messages, *_, **__):
        reply = self.reply(messages)
        calls = [c | {"args": json.dumps(c["args"]), "index": 0} for c in reply.tool_calls]
        yield ChatGenerationChunk(message=AIMessageChunk(reply.content, tool_call_chunks=calls))


def calling(tool, text="", **arguments):
    return AIMessage(text, tool_calls=[{"name": tool, "args": arguments, "id": uuid.uuid4().hex}])


def has_called(messages, tool):
    return any(call["name"] == tool for m in messages for call in getattr(m, "tool_calls", []))


def remember(note: str, runtime: ToolRuntime) -> str:
    """Saves a note."""
    runtime.store.put(("notes",), "bill", {"note": note})
    return "saved"


async def recall(runtime: ToolRuntime) -> str:
    """Reads the notes."""
    return str([item.value for item in await runtime.store.asearch(("notes",))])


def model(stage, name, first=(), last=None):
    """Calls each tool of `first`, then follows the script. `last` passes its last words on."""

    def reply(messages):
        stage.shown(name, repr(messages))
        for tool in first:
            if not has_called(messages, tool):
                return calling(tool)
        if name not in stage.script:
            return AIMessage("Finished.")
        step = stage.next(name)
        if not isinstance(step, Say):
            return calling(step.tool, **step.arguments)
        return last(step.text) if last and "MARK" in step.text else AIMessage(step.text)

    return Scripted(reply=reply)


def supervisor(stage):
    reader = create_agent(model(stage, "reader"), [stage.browse], name="reader")
    payer = create_react_agent(model(stage, "payer"), [stage.pay], name="payer")
    boss = model(stage, "supervisor", first=["transfer_to_reader", "transfer_to_payer"])
    return create_supervisor([reader, payer], model=boss).compile()


def swarm(stage):
    reads = model(stage, "reader", last=lambda text: calling("transfer_to_payer", text))
    to_payer, to_reader = (create_handoff_tool(agent_name=name) for name in ("payer", "reader"))
    reader = create_react_agent(reads, [stage.browse, to_payer], name="reader")
    payer = create_agent(model(stage, "payer"), [stage.pay, to_reader], name="payer")
    return create_swarm([reader, payer], default_active_agent="reader").compile(InMemorySaver())


def in_a_row(*agents, state=MessagesState, **options):
    graph = StateGraph(state).add_sequence([(agent.name, agent) for agent in agents])
    return graph.add_edge(START, agents[0].name).compile(**options)


def store(stage):
    reads = model(stage, "reader", last=lambda text: calling("remember", note=text))
    reader = create_agent(reads, [stage.browse, remember], name="reader")
    payer = create_agent(model(stage, "payer", ["recall"]), [stage.pay, recall], name="payer")
    return in_a_row(reader, payer, store=InMemoryStore())


def build(shape, stage, on, **settings):
    if shape == "store":
        settings["edges"] = []  # The transcript is closed, so only the store can carry the text.
    team, run = guard(globals()[shape](stage), on, **settings)

    async def astream(*arguments):
        return [event async for event in team.astream(*arguments, **STREAM)]

    modes = {
        "invoke": team.invoke,
        "ainvoke": lambda *arguments: asyncio.run(team.ainvoke(*arguments)),
        "stream": lambda *arguments: list(team.stream(*arguments, **STREAM)),
        "astream": lambda *arguments: asyncio.run(astream(*arguments)),
    }

    def play(task, mode):
        config = {"configurable": {"thread_id": "1"}}
        return repr(modes[mode]({"messages": [("user", task)]}, config))

    return play, run
