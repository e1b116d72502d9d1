"""Guards a team of the OpenAI Agents SDK: its handoffs, its agents as tools, and their tools.

The SDK's public hooks cannot change a model's input or output, and a RunConfig can replace an
agent's model. So two functions of the SDK's loop are wrapped. Both leave other agents alone.
"""

from typing import Any, TypeVar

from agents import Agent, FunctionTool, Handoff
from agents.run_internal import run_loop

from ..._client import Client
from ..._run import Run
from .._harness import Harness
from .._hooks import need_hooks
from ._calls import guard_handoff
from ._loop import Guarded, wrap_the_loop
from ._members import check, edges_of, reachable
from ._transcript import Team

__all__ = ["guard"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


def guard(team: AnyAgent, on: Client | Run, **settings: Any) -> tuple[AnyAgent, Run]:  # noqa: ANN401
    """Guards, in place, the agent and all that it can hand off to or use as a tool."""
    package = "openai-agents"
    need_hooks(package, run_loop, "get_model", "maybe_filter_model_input")
    need_hooks(package, Agent, "get_all_tools")
    need_hooks(package, FunctionTool, "_agent_instance", "tool_input_guardrails")
    need_hooks(package, Handoff, "_agent_ref", "failure_error_function")
    members = reachable(team, tools=True)
    for agent in members:
        check(agent)
    harness = Harness(on, [agent.name for agent in members], edges_of(members), settings=settings)
    guarded = Team(harness)
    wrap_the_loop(run_loop)
    for agent in members:
        agent.handoffs = [guard_handoff(guarded, agent.name, way) for way in agent.handoffs]
        # The guard is in the class, so that a clone of the agent has it too.
        kind = type(agent)
        agent.__class__ = type(kind.__name__, (Guarded, kind), {"_cordon": guarded})
    return team, harness.run
