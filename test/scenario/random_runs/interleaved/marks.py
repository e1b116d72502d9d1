"""Each text that an agent or a tool chooses is a unique marker, so any copy can be traced."""

import re
from dataclasses import dataclass, field

MARKER = re.compile(rb"mark\d+x")
TOOL = "a tool"  # Stands for any tool server, where an agent's name would.
ANY_BODY = object()


@dataclass(eq=False)
class Text:
    marker: str
    speaker: str
    place: str  # Such as "body" or "comment".
    said: int  # The end of the committed journal when it was said.
    token: str | None = None  # That of the call which carried it, unless it is part of a reply.
    approvals: list = field(default_factory=list)  # (sender, receiver, position) of each 2xx.
    approved_holds: list = field(default_factory=list)  # The kind of each that its call met.
    origin: str | None = None  # Its speaker, or the name of the tool that TOOL stands for.
    load: dict = field(default_factory=dict)  # The poison that it carries.
    arrived: bool = False
    in_inbox: bool = False  # It got there while its token was good, and no longer depends on that.

    def __str__(self):
        return f"{self.marker} ({self.place} of {self.origin})"


@dataclass
class Parcel:
    """Bytes that arrived together, and that one entry has to cover."""

    data: bytes
    body: object  # What the entry's digest is of. ANY_BODY for the head of a stream.
    seq: object = None  # The entry that the proxy named, if it did.


@dataclass
class Arrival:
    text: Text
    receiver: str
    step: int
    journal_end: int
    position: int | None  # Of the entry that covers it.


class Marks:
    def __init__(self, journal):
        self.journal = journal
        self.texts = {}

    def new(self, speaker, place):
        marker = f"mark{len(self.texts)}x"
        self.texts[marker] = Text(marker, speaker, place, self.journal.end())
        return marker

    def find(self, data):
        return [self.texts[found.decode()] for found in dict.fromkeys(MARKER.findall(data))]


def parcels_of_answer(call):
    """Yields all the parcels that an ordinary answer has so far, in order."""
    if call.is_stream:
        yield Parcel(call.head, ANY_BODY)
        *events, rest = call.body.split(b"\n\n")
        for event in events:
            yield Parcel(event, event + b"\n\n")
        if not call.open:
            yield Parcel(rest, rest)
    elif call.head is not None and not call.open:
        body = call.body if call.is_whole else ANY_BODY
        yield Parcel(call.head + call.body, body, call.headers.get("cordon-reply-seq"))
