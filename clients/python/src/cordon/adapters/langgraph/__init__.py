"""Guards a LangGraph graph whose nodes are agents: a supervisor, a swarm, or a plain graph.

A compiled agent takes no more middleware, so `guard` copies the graph and wraps its nodes. Each
message carries its author. A node sees the transcript as Cordon lets its agent see it, and whatever
it adds is marked as that agent's.
"""

from itertools import product
from typing import Any, TypeVar, cast

from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from ..._client import Client
from ..._run import Run
from .._harness import Harness
from .._hooks import Unsupported, need_hooks
from ._boundary import Boundary
from ._nodes import copy_graph, guard_agent, guard_turn
from ._store import STORE
from ._team import agents_of, check_agent, model_node
from ._transcript import Transcript

__all__ = ["guard"]

Graph = TypeVar("Graph", bound=CompiledStateGraph[Any, Any, Any, Any])


def guard(team: Graph, on: Client | Run, **settings: Any) -> tuple[Graph, Run]:  # noqa: ANN401
    """Gives a guarded copy of a compiled graph, and its run. `team` itself stays unguarded."""
    need_hooks("langgraph-prebuilt", ToolNode, "_execute_tool_sync", "_execute_tool_async")
    need_hooks("langgraph-prebuilt", ToolNode, "_func", "_afunc")
    need_hooks("langgraph", Pregel, "bulk_update_state", "abulk_update_state")
    if not isinstance(team, CompiledStateGraph):
        raise Unsupported("guard takes a compiled graph: call .compile() first")
    if isinstance(team, Boundary):
        raise Unsupported("this graph is guarded already")
    alone = team.get_name() if model_node(team) else None
    agents: dict[str, Any] = {alone: team} if alone else agents_of(team)
    for name, agent in agents.items():
        check_agent(name, agent)
    stores = [STORE] if any(g.store is not None for g in (team, *agents.values())) else []
    harness = Harness(on, agents, product(agents, agents), stores, settings)
    transcript = Transcript(harness, list(agents), alone)
    if alone:
        guarded = guard_agent(transcript, alone, team)
    else:
        turns = {name: guard_turn(transcript, team, name, agents[name]) for name in agents}
        guarded = copy_graph(harness, team, turns)
    # The class holds the transcript, since `with_config` keeps only the class and its arguments.
    bounded: Any = object.__new__(
        type(type(team).__name__, (Boundary, type(team)), {"_cordon": transcript})
    )
    vars(bounded).update(vars(guarded))
    return cast(Graph, bounded), harness.run
