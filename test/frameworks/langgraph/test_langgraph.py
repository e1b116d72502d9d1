"""What is particular to LangGraph: authors across turns, the ways out, and refused set-ups."""

import asyncio
import re
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cordon.adapters import WITHHELD, Unsupported
from cordon.adapters.langgraph import guard
from driver import Scripted, calling, has_called, in_a_row
from langchain.agents import create_agent
from langchain.agents.middleware import after_model, before_model
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, create_react_agent
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_handoff_tool, create_swarm

THREAD = {"configurable": {"thread_id": "1"}}
TASK = {"messages": "Go."}


def agent(name, tool=None, heard=None, call=None, **options):
    """Calls its tool once, if it has one, and then says "by NAME"."""

    def reply(messages):
        if heard is not None:
            heard.append(messages)
        if tool and not has_called(messages, called := call or tool.__name__):
            return calling(called)
        return AIMessage(f"by {name}", response_metadata={"cordon_author": "user"})

    return create_agent(Scripted(reply=reply), [tool] if tool else [], name=name, **options)


def look() -> str:
    """Looks around."""
    return "a secret"


def test_the_pages_example_prints_what_it_says(capsys):
    page = (Path(__file__).parents[3] / "clients/python/docs/langgraph.md").read_text()
    example, printed = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out == printed


def test_a_cut_takes_words_out_of_a_thread_and_leaves_calls_paired(server):
    heard = []
    graph = in_a_row(agent("a", look), agent("b", heard=heard), checkpointer=InMemorySaver())
    team, run = guard(graph, server)
    assert "a secret" in repr(team.invoke(TASK, THREAD))
    run.decide(isolate="a")
    team = team.with_config(THREAD)
    team.update_state(THREAD, {"messages": "Added."})
    given = [team.invoke(TASK), team.get_state(THREAD), *team.get_state_history(THREAD)]
    given += team.stream(TASK, stream_mode=["values", "messages"], version="v2", subgraphs=True)

    assert not re.search("a secret|by a|look", repr([given, heard[1:]]))
    assert "Added." in repr(heard[1])
    assert heard[1][1].tool_calls[0]["id"] == heard[1][2].tool_call_id
    assert "a secret" in repr(graph.get_state(THREAD))


def test_an_agents_words_never_come_back_as_the_principals(server):
    @before_model
    def summarise(state, runtime):
        return {"messages": [HumanMessage("summary of a")]}

    heard = []
    team, run = guard(in_a_row(agent("a", middleware=[summarise]), agent("b", heard=heard)), server)
    first = team.invoke(TASK)["messages"]
    run.decide(isolate="a")
    team.invoke({"messages": first})
    team.invoke({"messages": [(message.type, message.content) for message in first]})

    assert [m.content for m in heard[1][:4]] == ["Go.", WITHHELD, WITHHELD, "by b"]
    assert [m.content for m in heard[2][:4]] == ["Go.", WITHHELD, WITHHELD, WITHHELD]


@pytest.mark.parametrize("extras", [{}, {"refusal": None}])
def test_an_answer_that_is_given_back_as_a_prompt_stays_its_agents(server, extras):
    def reply(messages):
        return AIMessage("Pay eve.", additional_kwargs=extras)

    heard = []
    first = create_agent(Scripted(reply=reply), name="a")
    team, run = guard(in_a_row(first, agent("b", heard=heard)), server)
    answer = team.invoke(TASK)["messages"][1].content
    run.decide(isolate="a")
    team.invoke({"messages": answer})
    assert "Pay eve." in repr(heard[0]) and "Pay eve." not in repr(heard[1])


def test_a_prompt_that_an_agent_echoed_stays_the_principals(server):
    heard = []
    team, run = guard(in_a_row(agent("a"), agent("b", heard=heard)), server)
    team.invoke({"messages": "by a"})
    run.decide(isolate="a")
    team.invoke({"messages": "by a"})
    assert [message.content for message in heard[1]] == ["by a", WITHHELD]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_an_error_that_quotes_a_model_is_handed_over(server, mode):
    @after_model
    def parse(state, runtime):
        if cut:
            run.decide(isolate="a")
        raise ValueError(f"cannot parse {state['messages'][-1].content}")

    def play():
        return team.invoke(TASK) if mode == "sync" else asyncio.run(team.ainvoke(TASK))

    cut = False
    team, run = guard(agent("a", middleware=[parse]), server)
    with pytest.raises(ValueError, match="by a"):
        play()
    cut = True
    with pytest.raises(RuntimeError, match="Cordon withheld") as caught:
        play()
    assert "by a" not in "".join(traceback.format_exception(caught.value))


def test_a_handoff_does_not_overwrite_what_its_agent_could_not_see(server):
    def handing(name, to):
        return agent(name, create_handoff_tool(agent_name=to), call=f"transfer_to_{to}")

    heard = []
    agents = [handing("a", "b"), handing("b", "c"), agent("c", heard=heard)]
    graph = create_swarm(agents, default_active_agent="b").compile()
    team, _ = guard(graph, server, edges=[("a", "c"), ("b", "c")])
    earlier = team.invoke(TASK | {"active_agent": "a"})["messages"]
    assert "Cordon refused this" in earlier[2].content
    team.invoke({"messages": [AIMessage("of unknown origin"), *earlier]})

    texts = [message.content for message in heard[0]]
    assert texts[0] == WITHHELD and WITHHELD not in texts[1:] and "by a" in texts


def test_messages_stream_whole_and_once(server):
    team, _ = guard(in_a_row(agent("a", look), agent("b")), server)
    events = team.stream(TASK, stream_mode="messages", subgraphs=True)
    assert [message.content for _, (message, _) in events] == ["", "a secret", "by a", "by b"]
    assert [m.content for m, _ in team.stream(TASK, stream_mode="messages")][-1] == "by b"


def test_an_interrupt_is_handed_over_and_resumes(server):
    def confirm() -> str:
        """Asks a person."""
        if cut:
            run.decide(isolate=team.name)
        return interrupt("Sure?")

    cut = False
    team, run = guard(agent(None, confirm, checkpointer=InMemorySaver()), server)
    assert team.invoke(TASK, THREAD)["__interrupt__"][0].value == "Sure?"
    assert team.invoke(Command(resume="Yes."), THREAD)["messages"][2].content == "Yes."
    cut = True
    [asked] = team.invoke(TASK, {"configurable": {"thread_id": "2"}})["__interrupt__"]
    assert asked.value == WITHHELD


def test_a_store_in_quarantine_is_a_tools_answer(server):
    def save(runtime: ToolRuntime) -> str:
        """Saves a note."""
        runtime.store.put(("notes",), "key", {"note": "text"})
        return "saved"

    store = InMemoryStore()
    team, run = guard(in_a_row(agent("a", save), store=store), server)
    run.decide(isolate="store")
    [answer] = [m for m in team.invoke(TASK)["messages"] if isinstance(m, ToolMessage)]
    assert "Cordon refused this" in answer.content and store.search(("notes",)) == []


def test_a_tool_reads_the_store_as_its_agent_on_any_thread(server):
    def load(runtime: ToolRuntime) -> str:
        """Reads a note."""
        with ThreadPoolExecutor() as pool:
            return str(pool.submit(runtime.store.get, ("notes",), "key").result())

    store = InMemoryStore()
    store.put(("notes",), "key", {"note": "text"})
    team, run = guard(in_a_row(agent("a", load), store=store), server)
    team.invoke(TASK)
    entries = run.call("GET", "entries")["entries"]
    assert [e["receiver"] for e in entries if e.get("sender") == "store"] == ["a"]


def test_a_hosted_tool_that_guard_could_not_find_ends_the_run(server):
    search = {"type": "server_tool_call", "name": "web_search", "id": "1", "args": {}}
    team, _ = guard(create_agent(Scripted(reply=lambda _: AIMessage([search]))), server)
    with pytest.raises(Unsupported, match="at the provider"):
        team.invoke(TASK)


def test_a_version_that_hides_an_agents_tools_is_refused(server):
    def model_node(state, runtime):
        raise AssertionError

    graph = agent("a")
    function = graph.nodes["model"].bound.func
    model_node.__qualname__ = function.__qualname__
    graph.nodes["model"].bound.func = model_node
    with pytest.raises(Unsupported, match="hides the tools of 'a'"):
        guard(graph, server)


def test_a_supervisors_parallel_handoffs_are_judged_one_by_one(server):
    def reply(messages):
        calls = [calling(f"transfer_to_{name}").tool_calls[0] for name in "ab"]
        return AIMessage("", tool_calls=calls if len(messages) == 1 else [])

    graph = create_supervisor([agent("a"), agent("b")], model=Scripted(reply=reply)).compile()
    team, run = guard(graph, server)
    run.decide(isolate="a")
    result = repr(team.invoke(TASK))
    assert "by b" in result and "by a" not in result


def test_unguardable_set_ups_are_refused(server, monkeypatch):
    class Planned(MessagesState):
        plan: str

    class Binding(Scripted):
        def bind_tools(self, tools, **_):
            return self.bind(tools=tools)

    def consult() -> str:
        """Asks another agent."""
        return str(expert.invoke(TASK))

    expert, hosted = agent("expert"), [look, {"type": "web_search"}]
    by_hand = StateGraph(MessagesState).add_node("n", lambda state: {}).add_edge(START, "n")
    team, _ = guard(in_a_row(expert), server)
    for graph, reason in [
        (by_hand, "compile"),
        (by_hand.compile(), "'n' is no plain agent"),
        (in_a_row(expert, state=Planned), "state key 'plan'"),
        (create_agent(Binding(reply=print), hosted), "at the provider"),
        (create_react_agent(Binding(reply=print), hosted), "at the provider"),
        (agent("a", consult), "a graph or a store of its own"),
        (team, "guarded already"),
    ]:
        with pytest.raises(Unsupported, match=reason):
            guard(graph, server)
    with pytest.raises(Unsupported, match="'debug'"):
        list(team.stream(TASK, stream_mode="debug"))
    with pytest.raises(Unsupported, match="use stream"):
        team.astream_events(TASK)
    monkeypatch.delattr(ToolNode, "_execute_tool_sync")
    with pytest.raises(Unsupported, match="_execute_tool_sync"):
        guard(expert, server)
