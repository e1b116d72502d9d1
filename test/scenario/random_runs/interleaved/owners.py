"""A context, a task or a session belongs to one agent. Their ids are found in any bytes."""

import itertools
import re

ID = re.compile(rb"(?:context|task|session)-\d+-of-\w+")


def ids_in(data):
    return [found.decode() for found in dict.fromkeys(ID.findall(data))]


class Owners:
    def __init__(self, stage):
        self.stage = stage
        self.numbers = itertools.count()
        self.owners = {}
        self.known = {}  # The agent that first knew each id. Agents pass them on to each other.

    def issue(self, kind, server, agent):
        """A server makes an id for an agent's call."""
        made = f"{kind}-{next(self.numbers)}-of-{server}"
        self.owners[made] = agent
        self.stage.note(f"  {server} issues {made} to {agent}")
        return made

    def invent(self, kind, server, agent):
        """An agent makes an id. It will belong to whoever first gets it to the server."""
        made = f"{kind}-{next(self.numbers)}-of-{server}"
        self.known[made] = agent
        return made

    def of(self, kind, server, among):
        return [one for one in among if one.startswith(kind) and one.endswith(f"-of-{server}")]

    def pick(self, kind, server, agent, borrowing):
        """A recent id, if there is one: the agent's own, or with that chance anybody's."""
        ids = self.of(kind, server, self.known)
        if not self.stage.chance(borrowing):
            ids = [one for one in ids if self.known[one] == agent]
        return self.stage.rng.choice(ids[-2:]) if ids else None

    def unowned(self, kind, server):
        """The latest id that an agent has made and that has not reached the server, if any."""
        ids = [one for one in self.of(kind, server, self.known) if one not in self.owners]
        return ids[-1] if ids else None

    def server_got(self, request):
        for one in ids_in(request.head + request.body):
            if self.owners.setdefault(one, request.sender) != request.sender:
                self.breach(one, f"{request.sender} used")
            self.stage.outcomes.add(f"{one.partition('-')[0]} used")

    def client_got(self, call, parcel):
        for one in ids_in(parcel.data):
            if one.encode() not in call.sent:  # A refusal may quote the call.
                self.known.setdefault(one, call.agent)
                if self.owners[one] != call.agent:
                    self.breach(one, f"{call.agent} was told of")

    def breach(self, one, what):
        promise = f"shared {one.partition('-')[0]}"
        unaware = "" if self.known.get(one) == self.owners[one] else ", who was never told of it"
        self.stage.breach(promise, f"{what} {one}, which belongs to {self.owners[one]}{unaware}")
