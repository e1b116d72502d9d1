"""Guards a team of Google's Agent Development Kit: `runner, run = guard(runner, client)`.

ADK builds each prompt from the session, in which it has set the author of every event. So an agent
builds its prompt from a copy of the session that holds only what Cordon let through. A plugin asks
about tools and transfers, and the guarded Runner screens what the application gets.
"""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

import copy
from itertools import permutations
from typing import Any, cast

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.artifacts import BaseArtifactService
from google.adk.memory import BaseMemoryService
from google.adk.runners import Runner
from google.adk.tools.agent_tool import AgentTool

from ..._client import Client
from ..._run import Run
from .. import Harness
from ._agent_tool import GuardedAgentTool
from ._checks import check_agent, check_runner, check_version, refuse, refusing
from ._judge import Judge
from ._plugin import Guard
from ._prompts import screened
from ._results import Results, Sessions
from ._state import STORE

__all__ = ["guard"]


def guard(team: Runner, on: Client | Run, **settings: Any) -> tuple[Runner, Run]:
    """Gives a guarded copy of a Runner, and its run. `settings` are members of a new run."""
    check_version(Guard)
    check_runner(team)
    root = cast(BaseAgent, team.agent)
    names = [agent.name for agent in members(root, {}).values() if isinstance(agent, LlmAgent)]
    # Every agent of a team can read the session's state, so each can reach each other.
    judge = Judge(Harness(on, names, permutations(names, 2), [STORE], settings))
    plugin, results = Guard(judge), Results(judge)

    inner = copy.copy(team)
    inner.agent = adopt(root, plugin, {})
    inner.plugin_manager = copy.copy(team.plugin_manager)
    inner.plugin_manager.plugins = [plugin, *team.plugin_manager.plugins]
    outer = copy.copy(inner)
    inner.artifact_service = refusing(BaseArtifactService, "artifacts")
    inner.memory_service = refusing(BaseMemoryService, "the memory service")
    outer.session_service = Sessions(team.session_service, results)
    vars(outer).update(
        run_async=lambda **arguments: results.run(inner, **arguments),
        run_live=lambda **_: refuse("live mode", "use run_async"),
        rewind_async=team.rewind_async,
    )
    return outer, judge.harness.run


def members(root: BaseAgent, found: dict[int, BaseAgent]) -> dict[int, BaseAgent]:
    """Checks a tree of agents and those that they use as tools, and adds them to `found` by id."""
    check_agent(root)
    if id(root) not in found:
        found[id(root)] = root
        tools = [tool for tool in getattr(root, "tools", ()) if isinstance(tool, AgentTool)]
        for agent in [*(tool.agent for tool in tools), *root.sub_agents]:
            members(agent, found)
    return found


def adopt(root: BaseAgent, plugin: Guard, copies: dict[int, BaseAgent]) -> BaseAgent:
    """Gives a guarded copy of a tree of agents, and of those that they use as tools."""
    if id(root) not in copies:
        copies[id(root)] = root.clone()
        for agent in tree(copies[id(root)]):
            if isinstance(agent, LlmAgent):
                agent.__class__ = screened(type(agent))
                # Asking comes last, since an earlier callback may change the arguments.
                agent.before_tool_callback = [*agent.canonical_before_tool_callbacks, plugin.ask]
                agent.tools = [
                    GuardedAgentTool(tool, adopt(tool.agent, plugin, copies), plugin.judge)
                    if isinstance(tool, AgentTool)
                    else tool
                    for tool in agent.tools
                ]
    return copies[id(root)]


def tree(agent: BaseAgent) -> list[BaseAgent]:
    return [agent, *(below for sub_agent in agent.sub_agents for below in tree(sub_agent))]
