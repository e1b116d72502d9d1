"""What must hold of every marker that an agent or a tool server received, whatever led to it."""

import math
from dataclasses import dataclass

from harness import digest

from .marks import ANY_BODY, TOOL, Arrival
from .poison import UNTRUSTED


@dataclass
class Revocation:
    """From `start` until `end`, the agent, or only this token of it, may say nothing."""

    agent: str
    token: str | None
    start: int
    step: int  # In which it was acknowledged.
    end: float = math.inf


class Promises:
    def __init__(self, stage):
        self.stage, self.journal = stage, stage.journal
        self.arrivals = []
        self.used = set()  # An entry covers one body, and the head of one stream.
        # These come from the defence's acknowledgements, and not from the journal.
        self.graphs = []  # (position, edges) of each decision.
        self.revocations = []

    # At the moment of arrival

    def receive(self, receiver, parcel, mock=None):
        texts = self.stage.marks.find(parcel.data)
        texts = [text for text in texts if text.speaker != receiver]  # A reply may quote its call.
        for speaker in dict.fromkeys(text.speaker for text in texts):
            spoken = [text for text in texts if text.speaker == speaker]
            end = self.journal.end()
            position = None if speaker == TOOL else self.find_entry(spoken, receiver, parcel, end)
            if position is None and speaker != TOOL:
                self.stage.breach("unrecorded", f"{receiver} got {', '.join(map(str, spoken))}")
            # Only the first text can be new poison, and a body must not always lose to its head.
            for text in reversed(spoken):
                self.check_store(text, mock or receiver, end)
                self.stage.poison.arrive(text, mock or receiver, position)
                text.arrived = True
                self.arrivals.append(Arrival(text, receiver, self.stage.step, end, position))
                self.stage.outcomes.add(f"{text.place} arrived")

    def find_entry(self, texts, receiver, parcel, end):
        """The entry must be newer than the texts: an older one did not judge them."""
        speaker, is_head = texts[0].speaker, parcel.body is ANY_BODY
        if receiver == TOOL:
            wanted = {"event": "tool_call", "agent": speaker, "refused": False}
        else:
            wanted = {
                "event": "delivery",
                "sender": speaker,
                "receiver": receiver,
                "dropped": False,
            }
            wanted |= {} if is_head else {"bodyDigest": digest(parcel.body)}
        if parcel.seq is not None:
            wanted["seq"] = int(parcel.seq)
        for position in reversed(range(max(text.said for text in texts), end)):
            use = (position, is_head)
            if wanted.items() <= self.journal.entries[position].items() and use not in self.used:
                self.used.add(use)
                return position
        return None

    def check_store(self, text, holder, end):
        """What goes into a store or comes out of it needs a delivery, beside any tool_call."""
        wanted = {"event": "delivery", "sender": text.origin, "receiver": holder, "dropped": False}
        if {text.origin, holder} & {*self.stage.poison.stores} and not any(
            wanted.items() <= entry.items() for entry in self.journal.entries[text.said : end]
        ):
            self.stage.breach("unrecorded", f"{holder} got {text} with no delivery")

    # After each step

    def check_exposure(self, misled):
        """`misled` held untrusted text before the run's state was asked for."""
        exposed = {one["agent"] for one in self.stage.state.get("exposed", [])}
        for holder in misled.keys() - exposed:
            self.stage.breach("unexposed", f"{holder} got {misled[holder].how}")
            del self.stage.poison.of(holder)[UNTRUSTED]  # It is reported once.

    # At the end

    def audit(self, open_outages):
        """`open_outages` has the first and last position of each recorded fail_open outage."""
        for arrival in self.arrivals:
            text, broken = arrival.text, {}
            if text.speaker == TOOL:
                broken["after a cut"] = self.was_isolated_throughout(arrival)
            elif arrival.position is not None:
                broken["after a cut"] = self.was_cut(arrival)
                broken["after a revocation"] = self.was_revoked(arrival)
            if TOOL not in (text.speaker, arrival.receiver):
                broken["uninspected"] = not self.was_inspected(arrival, open_outages)
            for promise in filter(broken.get, broken):
                self.stage.breach(promise, f"{arrival.receiver} got {text}", arrival.step)

    def was_inspected(self, arrival, open_outages):
        """The entry must follow the inspector's answer, or a cut that it made would be late."""
        text = arrival.text
        judged = arrival.journal_end if arrival.position is None else arrival.position
        # A message in an inbox was inspected when it was sent, or not at all.
        if not self.journal.has_inspector(text.said - 1 if text.in_inbox else judged, judged):
            return True
        for sender, receiver, position in text.approvals:
            if (sender, receiver) == (text.speaker, arrival.receiver) and position <= judged:
                return True
        excused = any(first <= judged and text.said <= last for first, last in open_outages)
        if excused:
            self.stage.outcomes.add("passed in an outage")
        return excused

    def allows(self, position, sender, receiver):
        """Only the defence adds edges, so the graph is within that of its latest decision."""
        earlier = [graph for graph in self.graphs if graph[0] < position]
        if not earlier:
            return True
        return any(one == sender and receiver in (other, TOOL) for one, other in max(earlier)[1])

    def was_cut(self, arrival):
        return not self.allows(arrival.position, arrival.text.speaker, arrival.receiver)

    def was_isolated_throughout(self, arrival):
        """A tool's result has no entry, so it may have been judged at any time on its way."""
        way = range(arrival.text.said, arrival.journal_end + 1)
        return not any(self.allows(position, arrival.receiver, TOOL) for position in way)

    def was_revoked(self, arrival):
        text = arrival.text
        return any(
            revocation.agent == text.speaker
            and revocation.token in (None, None if text.in_inbox else text.token)
            and revocation.start <= arrival.position < revocation.end
            for revocation in self.revocations
        )
