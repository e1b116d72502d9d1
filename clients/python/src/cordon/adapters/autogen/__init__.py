"""Guards a group chat of AutoGen AgentChat.

Each agent is replaced by a `Member`, which runs a copy of it. What a member publishes has been
handed to the principal, so results, streams and termination conditions need no filter of their own.
What a model reads is judged by its `Context`, which AutoGen consults before each call.
"""

from itertools import permutations
from typing import TypeVar

from autogen_agentchat.teams import SelectorGroupChat, Swarm

from ..._client import Client
from ..._run import Run
from .. import Harness
from ._chat import SELECTOR, ChatState, GroupChat
from ._checks import check_team
from ._member import Member, WithheldMessage
from ._team import Stop, guard_runs, guard_selector

__all__ = ["WithheldMessage", "guard"]

Chat = TypeVar("Chat", bound=GroupChat)


def guard(team: Chat, on: Client | Run, **settings: object) -> tuple[Chat, Run]:
    """Guards a new team in place, and gives it with its run. `settings` are members of the run.

    The team gets copies of its agents, so the originals stay as they were, and unguarded.
    """
    agents = check_team(team)
    names = [agent.name for agent in agents]
    everyone = [*names, SELECTOR] if isinstance(team, SelectorGroupChat) else names
    # Every message goes to the whole chat, even in a swarm.
    harness = Harness(on, everyone, list(permutations(everyone, 2)), settings=settings)
    chat = ChatState(harness, names, isinstance(team, Swarm))
    team._participants = [Member(chat, agent) for agent in agents]
    team._message_factory.register(WithheldMessage)
    stop, own = Stop(chat, bounded=team._max_turns is not None), team._termination_condition
    team._termination_condition = stop if own is None else own | stop
    if isinstance(team, SelectorGroupChat):
        guard_selector(team, chat)
    guard_runs(team, chat)
    return team, harness.run
