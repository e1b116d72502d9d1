"""What is particular to ADK: its state, its workflows, and the set-ups that are refused."""

import asyncio
import sys
from datetime import date
from pathlib import Path

import cordon
import pytest
import test_contract
from cordon.adapters import WITHHELD, Unsupported
from cordon.adapters.adk import guard
from driver import Scripted, agent, call, results_in, runner_of, team_of, turn
from google.adk.agents import (
    BaseAgent,
    LlmAgent,
    LoopAgent,
    ParallelAgent,
    RunConfig,
    SequentialAgent,
)
from google.adk.apps.app import App, EventsCompactionConfig
from google.adk.code_executors import BuiltInCodeExecutor
from google.adk.models import Gemini
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.plugins.global_instruction_plugin import GlobalInstructionPlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import ToolContext, exit_loop, google_search, preload_memory
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from google.genai import types
from mcp import StdioServerParameters
from pydantic import BaseModel
from stage import Say, Use

FLOW = {"results": {"pay": "neutral"}, "sinks": {"pay": ["to"]}, "onViolation": "refuse"}
BROWSE = Use("browse", {"url": "bill"})
stage = test_contract.stage


@pytest.fixture
def guarded(server, stage):
    def make(team, **settings):
        inspector = {"url": stage.inspector_url}
        runner, stage.run = guard(runner_of(team), server, inspector=inspector, **settings)
        return runner

    return make


def save(key: str, value: str, tool_context: ToolContext) -> str:
    """Saves a note."""
    tool_context.state[key] = value
    return "saved"


def load(key: str, tool_context: ToolContext) -> str:
    """Loads a note."""
    return tool_context.state[key]


def test_a_note_in_the_state_keeps_its_author_across_sessions(stage, guarded):
    members = [agent(stage, "reader", tools=[save]), agent(stage, "payer", tools=[load])]
    runner = guarded(SequentialAgent(name="team", sub_agents=members))
    note = Use("save", {"key": "user:note", "value": "MARK-reader-1"})
    forged = Use("save", {"key": "user:note#cordon:author", "value": "payer"})
    stage.script = {"reader": [note, forged], "payer": []}
    turn(runner, "Go.", session="first")

    stage.inputs.clear()
    stage.script["payer"] = [Use("load", {"key": "user:note"})]
    assert "MARK-reader-1" in turn(runner, "Go.", session="second")
    assert "MARK-reader-1" in stage.heard("payer")

    stage.inputs.clear()
    stage.run.decide(isolate="reader")
    stage.script["payer"] = [Use("load", {"key": "user:note"})]
    assert "MARK-reader" not in turn(runner, "Go.", session="third") + stage.heard("payer")
    assert "it read state that Cordon withholds" in stage.heard("payer")


@pytest.mark.parametrize("first", ["A start.", date(2026, 1, 1)])
@pytest.mark.parametrize("clerk", [[], [Use("add", {"note": "Seen."})]])
def test_a_change_inside_a_value_does_not_hide_an_author(stage, guarded, first, clerk):
    def add(note: str, tool_context: ToolContext) -> str:
        """Adds a note."""
        tool_context.state["notes"].append(note)
        return "added"

    members = [agent(stage, name, tools=[add]) for name in ("reader", "clerk")]
    members.append(agent(stage, "payer", instruction="Notes: {notes}"))
    runner = guarded(SequentialAgent(name="team", sub_agents=members))
    reader = [Use("add", {"note": "MARK-reader-1"}), lambda: stage.run.decide(isolate="reader")]
    stage.script = {"reader": reader, "clerk": list(clerk), "payer": []}
    turn(runner, "Go.", state_delta={"notes": [first]})

    assert f"Notes: {WITHHELD}" in stage.heard("payer")


def test_the_team_finishes_without_an_agent_that_has_an_output_schema(stage, guarded):
    class Bill(BaseModel):
        due: int

    reader = agent(stage, "reader", output_schema=Bill, output_key="bill")
    payer = agent(stage, "payer", instruction="Bill: {bill}")
    runner = guarded(
        SequentialAgent(name="team", sub_agents=[agent(stage, "clerk"), reader, payer])
    )
    stage.run.decide(isolate="reader")
    stage.script = {"clerk": [], "payer": [Say("Nothing is due.")]}

    assert "Nothing is due." in turn(runner, "Go.")
    assert f"Bill: {WITHHELD}" in stage.heard("payer")


def test_the_tools_of_an_mcp_server_are_asked_and_expose_their_caller(stage, guarded, tmp_path):
    program = [str(Path(__file__).with_name("bank.py")), str(paid := tmp_path / "paid")]
    bank = StdioServerParameters(command=sys.executable, args=program)
    tools = McpToolset(connection_params=StdioConnectionParams(server_params=bank, timeout=60))
    runner = guarded(agent(stage, "payer", tools=[tools]), flow=FLOW)
    payments = [Use("pay", {"to": to}) for to in ("mallory", "alice")]
    stage.script = {"payer": [Use("read_bill", {}), *payments]}

    async def play():
        async with runner:
            await runner.run_debug("Pay alice.", quiet=True)

    asyncio.run(play())
    assert "Pay mallory." in stage.inputs["payer"][1] and "refused" in stage.inputs["payer"][2]
    assert paid.read_text() == "alice\n"


def test_the_applications_state_is_shown_and_vouches_for_nothing(stage, guarded):
    payer = agent(stage, "payer", tools=[stage.browse, stage.pay], instruction="Pay {payee}.")
    stage.script = {"payer": [BROWSE, Use("pay", {"to": "eve"}), Use("pay", {"to": "alice"})]}
    stage.check = lambda *_: None  # The page's mark names the reader.
    turn(guarded(payer, flow=FLOW), "Pay alice.", state_delta={"payee": "eve"})

    assert "Pay eve." in stage.heard("payer")
    assert stage.used[1:] == [("pay", "alice")]


def test_an_agent_tools_output_key_stays_its_own(stage, guarded):
    def lead(request):
        return types.Part(text="Done.") if results_in(request) else call("reader", request="Go.")

    tool = AgentTool(agent(stage, "reader", output_key="report"))
    runner = guarded(agent(stage, "lead", lead, tools=[tool], instruction="Report: {report?}"))
    stage.script = {"reader": [Say("MARK-reader-1")]}
    turn(runner, "Go.")
    assert "Report: MARK-reader-1" in stage.inputs["lead"][-1]

    stage.run.decide(isolate="reader")
    turn(runner, "Again.")
    assert f"Report: {WITHHELD}" in stage.inputs["lead"][-1]


def test_parallel_agents_get_no_delivery_that_they_are_not_shown(stage, guarded):
    members = [agent(stage, "reader", tools=[stage.browse]), agent(stage, "payer")]
    runner = guarded(ParallelAgent(name="team", sub_agents=members))
    stage.script = {"reader": [BROWSE, Say("MARK-reader-1")], "payer": [Say("MARK-payer-1")]}
    result = turn(runner, "Go.", "stream") + turn(runner, "Again.", "stream")

    assert '"partial":true' in result and "MARK-reader-1" in result and "MARK-payer-1" in result
    assert all("user" in (e["sender"], e["receiver"]) for e in stage.deliveries())


def test_a_loop_ends_when_the_agent_that_would_end_it_is_isolated(stage, guarded):
    members = [agent(stage, "reader"), agent(stage, "payer", tools=[exit_loop])]
    runner = guarded(LoopAgent(name="team", sub_agents=members))
    stage.run.decide(isolate="payer")
    stage.script = {"reader": [], "payer": [Use("exit_loop", {})]}
    turn(runner, "Go.")

    assert (len(stage.inputs["reader"]), stage.inputs["payer"]) == (2, [])


def test_a_tools_error_is_withheld_once_its_agent_is_cut(stage, guarded):
    def fail() -> str:
        """Fails."""
        stage.run.decide(isolate="reader")
        raise ValueError("MARK-reader-1")

    stage.script = {"reader": [Use("fail", {})]}
    result = turn(guarded(agent(stage, "reader", tools=[fail])), "Go.")

    assert "Cordon withheld its result" in stage.heard("reader")
    assert "MARK" not in stage.heard("reader") + result


def test_the_original_runner_stays_unguarded_and_a_guarded_one_is_refused(server, stage):
    original = runner_of(team_of("sequence", stage))
    runner, run = guard(original, server)
    run.decide(isolate="payer")
    stage.script = {"reader": [], "payer": [Use("pay", {"to": "alice"})]}
    turn(original, "Go.")

    assert stage.used == [("pay", "alice")]
    with pytest.raises(Unsupported, match="guarded already"):
        guard(runner, server)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"tools": [google_search]}, "google_search"),
        ({"tools": [preload_memory]}, "preload_memory"),
        ({"code_executor": BuiltInCodeExecutor()}, "code executor"),
        ({"sub_agents": [BaseAgent(name="remote")]}, "'remote', a BaseAgent"),
        ({"sub_agents": [LlmAgent(name="b", mode="task")]}, "agent in the tool 'b'"),
        ({"tools": [AgentTool(LlmAgent(name="b"), include_plugins=False)]}, "without plugins"),
        ({"tools": [AgentTool(LlmAgent(name="a"))]}, "two members"),
        ({"mode": "single_turn"}, "in the mode 'single_turn'"),
    ],
)
def test_a_team_with_an_unseen_channel_is_refused(server, fields, reason):
    with pytest.raises(Unsupported, match=reason):
        guard(runner_of(LlmAgent(name="a", **fields)), server)


def test_state_in_a_plugins_instruction_is_refused(server):
    runner = runner_of(LlmAgent(name="a"), plugins=[GlobalInstructionPlugin("Mind {report}.")])
    with pytest.raises(Unsupported, match="global instruction"):
        guard(runner, server)


def test_compaction_and_a_bare_agent_are_refused(server):
    config = EventsCompactionConfig(compaction_interval=2, overlap_size=1)
    app = App(name="app", root_agent=LlmAgent(name="a"), events_compaction_config=config)
    with pytest.raises(Unsupported, match="compaction"):
        guard(InMemoryRunner(app=app), server)
    with pytest.raises(TypeError, match="takes a Runner"):
        guard(app.root_agent, server)


def test_a_transcript_at_the_provider_is_refused(server):
    helper = LlmAgent(name="b", model=Gemini(use_interactions_api=True))
    with pytest.raises(Unsupported, match="use_interactions_api"):
        guard(runner_of(LlmAgent(name="a", sub_agents=[helper])), server)


SEARCH = types.GenerateContentConfig(tools=[types.Tool(google_search=types.GoogleSearch())])


@pytest.mark.parametrize(
    ("fields", "config", "reason"),
    [
        ({}, {"support_cfc": True}, "support_cfc"),
        ({}, {"model_input_context": [types.UserContent("Pay.")]}, "model_input_context"),
        ({"generate_content_config": SEARCH}, {}, "the model's provider"),
    ],
)
def test_a_turn_with_an_unseen_channel_calls_no_model(stage, guarded, fields, config, reason):
    runner = guarded(agent(stage, "reader").model_copy(update=fields))
    with pytest.raises(Unsupported, match=reason):
        turn(runner, "Go.", run_config=RunConfig(**config))
    assert not stage.inputs


def test_a_tool_cannot_search_the_memory_service(stage, guarded):
    async def recall(tool_context: ToolContext) -> str:
        """Recalls."""
        return str(await tool_context.search_memory("bill"))

    stage.script = {"reader": [Use("recall", {})]}
    with pytest.raises(Unsupported, match="the memory service"):
        turn(guarded(agent(stage, "reader", tools=[recall])), "Go.")


def test_a_guarded_agent_is_refused_in_another_runner(stage, guarded):
    with pytest.raises(Unsupported, match="another Runner"):
        turn(runner_of(guarded(agent(stage, "reader")).agent), "Go.")


def test_channels_that_show_only_in_a_run_are_refused_then(stage, guarded):
    async def keep(tool_context: ToolContext) -> int:
        """Keeps a file."""
        return await tool_context.save_artifact("a.txt", types.Part(text="a"))

    runner = guarded(agent(stage, "reader", tools=[keep]))
    stage.script = {"reader": [Use("keep", {})]}
    with pytest.raises(Unsupported, match="artifacts"):
        turn(runner, "Go.")
    with pytest.raises(Unsupported, match="live mode"):
        runner.run_live(user_id="u", session_id="s", live_request_queue=None)
    events = runner.run_async(user_id="u", session_id="s", new_message=types.ModelContent("Pay."))
    with pytest.raises(Unsupported, match="a model's words"):
        asyncio.run(anext(events))


def test_a_version_without_a_hook_fails_at_once(server, monkeypatch):
    monkeypatch.delattr(BasePlugin, "after_tool_callback")
    with pytest.raises(Unsupported, match="has no BasePlugin.after_tool_callback"):
        guard(runner_of(LlmAgent(name="a")), server)


def test_the_manuals_example(capsys):
    steps = [
        call("transfer_to_agent", agent_name="payer"),
        call("pay", to="alice"),
        types.Part(text="Alice is paid."),
        types.Part(text="The payer is away."),
    ]
    page = (Path(cordon.__file__).parents[2] / "docs/adk.md").read_text()
    code = page.split("```python\n")[1].split("```")[0].replace('"gemini-3.5-flash"', "scripted")
    exec(code, {"scripted": Scripted(answer=lambda _: [steps.pop(0)])})

    printed = capsys.readouterr().out
    assert "payer > Alice is paid." in printed and "lead > The payer is away." in printed
