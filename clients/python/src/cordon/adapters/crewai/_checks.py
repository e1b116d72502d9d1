"""Refuses the set-ups of CrewAI that cannot be guarded."""

from crewai import Agent, Crew, Task
from crewai.agents.agent_executor import AgentExecutor
from crewai.llms.base_llm import BaseLLM

from .. import Unsupported
from ._members import members

KICKOFFS = ("kickoff", "kickoff_async", "akickoff")
HOOKS: dict[type, tuple[str, ...]] = {
    Crew: (*KICKOFFS, "copy", "replay", "_get_context", "_create_manager_agent"),
    Task: ("_execute_core", "_aexecute_core"),
    Agent: ("execute_task", "aexecute_task", "_with_spreadsheets"),
    BaseLLM: ("call", "acall", "_emit_stream_chunk_event", "_emit_thinking_chunk_event"),
}
# These settings of a crew, an agent, a task or a model open a channel that Cordon cannot see.
CURES = {
    "memory": "give the agents a store that Cordon relays, as a tool",
    "knowledge": "search it with a tool",
    "knowledge_sources": "search them with a tool",
    "skills": "put their text in the backstory",
    "planning": "make the plan a task of its own",
    "planning_config": "make the plan a task of its own",
    "artifacts": "save files with a tool",
    "checkpoint": "turn it off, since a restored crew has no guard",
    "human_input": "have Cordon hold the calls that need a person",
    "a2a": "call the remote agent through Cordon, from a tool",
    "builtin_tools": "use tools that run in this process",
    "auto_chain": "turn it off, since the provider would keep a transcript",
    "previous_response_id": "leave it out, since the provider would keep a transcript",
}


def check(crew: Crew) -> None:
    """Refuses a crew with a channel that cannot be guarded."""
    agents = members(crew)
    for agent in agents:
        if not isinstance(agent, Agent) or agent.executor_class is not AgentExecutor:
            raise Unsupported(f"{agent.role!r} must be a crewai.Agent with the usual executor")
    for part in [crew, *crew.tasks, *agents, crew.manager_llm, *(agent.llm for agent in agents)]:
        for setting, cure in CURES.items():
            if getattr(part, setting, None):
                raise Unsupported(f"Cordon cannot guard {type(part).__name__}.{setting}: {cure}")
    tasks = {id(task) for task in crew.tasks}
    for task in crew.tasks:
        if isinstance(task.context, list) and not tasks.issuperset(map(id, task.context)):
            raise Unsupported("a task's context names a task of another crew: add it to this one")
