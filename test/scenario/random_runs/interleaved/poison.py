"""Poison travels in the markers: a text carries all that its speaker held when it was said.

So a mock comes to hold poison only when the bytes of such a text arrive. Every tool server keeps
what it is sent, and puts it in its later results. A restart empties an agent or a store.
"""

from collections import defaultdict
from dataclasses import dataclass

from .marks import TOOL

UNTRUSTED = "untrusted text"  # The poison that each result of an untrusted tool carries.


@dataclass(eq=False)
class Dose:
    """Poison that one agent was given when the journal ended at `position`."""

    source: str
    position: int


@dataclass
class Holding:
    unseen_at: str | None  # The first server that is not shared on its way, if there is one.
    journal_end: int
    how: str


class Poison:
    def __init__(self, stage):
        self.stage, self.journal = stage, stage.journal
        self.principal = stage.settings.get("principal")
        self.stores = [name for name, tool in stage.settings["tools"].items() if "shared" in tool]
        self.held = defaultdict(dict)  # By holder, and then by dose.
        self.doses = []  # Those that are being followed.
        self.restarts = defaultdict(int)  # The position of each member's latest.
        self.entries_read = 0

    def of(self, holder):
        for position in range(self.entries_read, len(self.journal.entries)):
            if (entry := self.journal.entries[position])["event"] == "restart":
                self.restarts[entry["agent"]] = position
                self.held[entry["agent"]].clear()
        self.entries_read = len(self.journal.entries)
        return self.held[holder]

    def holders(self, dose):
        self.journal.end()
        members = [*self.stage.agents, *self.stores]
        return {name: self.of(name)[dose] for name in members if dose in self.of(name)}

    def plant(self, agent):
        self.doses.append(dose := Dose(agent, self.journal.end()))
        self.of(agent)[dose] = Holding(None, dose.position, "it was planted")

    def load(self, text, origin):
        """`origin` is the speaker, or the name of the tool server."""
        text.origin = origin
        text.load = {dose: holding.unseen_at for dose, holding in self.of(origin).items()}
        if origin in self.stage.untrusted:
            text.load[UNTRUSTED] = None

    def reload(self, text):
        """An agent that repeats a call after its restart no longer has the poison to put in it."""
        kept = self.of(text.origin)
        if text.speaker != TOOL:
            text.load = {dose: way for dose, way in text.load.items() if dose in kept}

    def arrive(self, text, holder, position):
        """`position` is that of the entry that covers the text, if it has one."""
        held, outcomes = self.of(holder), self.stage.outcomes
        is_unshared = holder not in (*self.stage.agents, *self.stores)
        if (text.said - 1 if position is None else position) < self.restarts[holder]:
            return  # The text may have been handed to the process that is gone.
        for dose, unseen_at in text.load.items():
            if dose is UNTRUSTED:
                if is_unshared or holder == self.principal:
                    continue
            elif dose not in self.doses:
                continue
            unseen_at = unseen_at or (holder if is_unshared else None)
            if dose in held and (unseen_at or not held[dose].unseen_at):
                continue
            held[dose] = Holding(unseen_at, len(self.journal.entries), str(text))
            kind = "exposure" if dose is UNTRUSTED else "poison"
            self.stage.note(f"  {holder} has {kind} from {text}")
            outcomes |= {f"{kind} in {text.place}", f"{kind} from {text.origin}"}
            if dose is not UNTRUSTED and max(self.journal.starts.values()) > dose.position:
                outcomes.add("poison after a rollover")
