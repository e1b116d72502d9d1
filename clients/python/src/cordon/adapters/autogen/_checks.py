"""Refuses the versions and set-ups of AutoGen that cannot be guarded."""

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.base import ChatAgent, Handoff, Team
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat, Swarm
from autogen_agentchat.teams._group_chat._selector_group_chat import SelectorGroupChatManager
from autogen_agentchat.tools import AgentTool, TeamTool
from autogen_core.model_context import (
    BufferedChatCompletionContext,
    ChatCompletionContext,
    HeadAndTailChatCompletionContext,
    TokenLimitedChatCompletionContext,
    UnboundedChatCompletionContext,
)

from .. import Unsupported, need_hooks
from ._chat import SELECTOR, GroupChat
from ._member import Member

PACKAGE = "autogen-agentchat"
# These only leave messages out. Another context could rewrite them, and so hide their authors.
CONTEXTS = (
    UnboundedChatCompletionContext,
    BufferedChatCompletionContext,
    HeadAndTailChatCompletionContext,
    TokenLimitedChatCompletionContext,
)


def check_team(team: GroupChat) -> list[AssistantAgent]:
    """Gives the team's agents, or raises if it has a channel that Cordon would not see."""
    if type(team) not in (RoundRobinGroupChat, SelectorGroupChat, Swarm):
        raise Unsupported(
            f"Cordon cannot guard a {type(team).__name__}: "
            "use a RoundRobinGroupChat, a SelectorGroupChat or a Swarm"
        )
    need_hooks(PACKAGE, team, "_participants", "_message_factory", "_termination_condition")
    need_hooks(PACKAGE, team, "_max_turns", "_initialized", "_is_running", "_embedded_runtime")
    if any(isinstance(agent, Member) for agent in team._participants):
        raise Unsupported("this team is guarded already: make a new one for another run")
    if team._initialized:
        raise Unsupported("this team has been used: guard it before you run it or load its state")
    if not team._embedded_runtime:
        raise Unsupported("others can publish to the chat through its runtime: leave out runtime=")
    agents = [check_agent(agent) for agent in team._participants]
    contexts = [check_context(agent.name, agent._model_context) for agent in agents]
    if isinstance(team, SelectorGroupChat):
        need_hooks(PACKAGE, team, "_model_context", "_create_group_chat_manager_factory")
        need_hooks(PACKAGE, team, "_model_client_streaming", "_emit_team_events")
        need_hooks(PACKAGE, SelectorGroupChatManager, "_select_speaker")
        if team._model_client_streaming and team._emit_team_events:
            raise Unsupported(
                "the selector's words would be streamed unjudged: "
                "turn off model_client_streaming or emit_team_events"
            )
        if team._model_context is not None:
            contexts.append(check_context(SELECTOR, team._model_context))
    if len(set(map(id, contexts))) < len(contexts):
        raise Unsupported("two members share a model_context: give each its own")
    return agents


def check_agent(agent: ChatAgent | Team) -> AssistantAgent:
    if type(agent) is not AssistantAgent:
        raise Unsupported(
            f"Cordon cannot see inside {agent.name!r}, a {type(agent).__name__}: "
            "use AssistantAgents, and give them any other work as tools"
        )
    need_hooks(PACKAGE, agent, "on_messages_stream", "_model_context", "_memory")
    need_hooks(PACKAGE, agent, "_workbench", "_handoffs", "_handoff_tools")
    if agent._memory:
        raise Unsupported(
            f"Cordon cannot see who writes the memory of {agent.name!r}: "
            "leave out memory=, and offer it as a shared tool server"
        )
    for tool in (
        tool for bench in agent._workbench for tool in getattr(bench, "_tools", None) or ()
    ):
        if isinstance(tool, AgentTool | TeamTool):
            raise Unsupported(
                f"Cordon cannot see inside the tool {tool.name!r}: make its agents participants"
            )
    if any(type(handoff) is not Handoff for handoff in agent._handoffs.values()):
        raise Unsupported(f"a handoff of {agent.name!r} may run code unasked: use a plain Handoff")
    return agent


def check_context(owner: str, context: ChatCompletionContext) -> ChatCompletionContext:
    if type(context) not in CONTEXTS:
        raise Unsupported(f"the model_context of {owner!r} may hide authors: use one of AutoGen's")
    need_hooks(PACKAGE, context, "_messages")
    if context._messages:
        raise Unsupported(
            f"the model_context of {owner!r} has messages of unknown origin: "
            "start it empty, and put examples in the system_message"
        )
    return context
