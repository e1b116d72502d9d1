"""A proxy, a line of runs on it, the calls that are under way and the answers that are held."""

import contextlib
import itertools
import random
import re

from .exports import Exports
from .journal import Journal
from .marks import TOOL, Marks, Parcel, parcels_of_answer
from .owners import Owners
from .poison import UNTRUSTED, Poison
from .promises import Promises
from .wire import Call, Request, Wire

AN_HOUR_MS = 3_600_000  # No timeout may fire, however slow the machine is.
TEAM = "/v1/runs/team"
CODE = re.compile(rb'(?:"code":"|Refused: |"message":"(?:Refused: )?)([a-z]+(?:_[a-z]+)*)[":]')


class Stage:
    def __init__(self):
        self.rng = random.Random()
        self.wire = Wire(lambda connected: Request(self.wire, connected, self.request_progressed))
        self.flags = ["--client-timeout-seconds", 3600]
        self.env = {}
        self.settings = {"alias": "team", "agents": {}, "edges": "complete", "tools": {}}
        self.settings["claims"] = {"channelsClosed": True, "defendedThroughout": True}
        self.mocks = {}
        self.observers = []  # Functions that are given each call of an agent when it has ended.
        self.before_deletion = []  # Functions that need the whole line of runs.
        self.untrusted = set()  # The tools whose results expose.
        self.journal = None
        self.resources = contextlib.ExitStack()

        self.step = 0
        self.calls = []  # Those that are open.
        self.held = []  # The requests that the mocks have not finished answering.
        self.answering = None  # The request whose script is running.
        self.state = {}  # What GET R said after the last step.
        self.turns = 1  # More make it likelier that what this step wakes also ends in it.
        self.stopping = False
        self.failures = []  # (code, description) of each call that failed in this step.
        self.excused = {"defence_unavailable"}  # Codes that the proxy has a reason to fail with.
        self.call_numbers, self.answer_numbers = itertools.count(), itertools.count()
        self.log = []
        self.breaches = []  # (promise, description)
        self.outcomes = set()

    def open(self, start_proxy):
        """Makes the run from the flags and settings that the features have given."""
        self.proxy = start_proxy(*self.flags, env=self.env)
        self.run = self.proxy.create_run(**self.settings)
        self.agents = list(self.settings["agents"])
        self.journal = Journal(self.proxy.data)
        self.exports = Exports(self.proxy, self.journal, "keep" in self.settings)
        self.marks = Marks(self.journal)
        self.poison = Poison(self)
        self.promises = Promises(self)
        self.owners = Owners(self)

    def closing(self, resource):
        return self.resources.enter_context(contextlib.closing(resource))

    def close(self):
        self.resources.close()
        self.wire.close()
        if self.journal is not None:
            self.journal.close()

    def note(self, line):
        self.log.append(f"{self.step:5} {line}")

    def breach(self, promise, description, step=None):
        self.breaches.append((promise, f"step {step or self.step}: {description}"))

    # Random choices. Only actions and scripts make them, so the order of arrivals moves none.

    def chance(self, probability):
        return self.rng.random() < probability

    def agent(self, but=None):
        return self.rng.choice([agent for agent in self.agents if agent != but])

    def say(self, speaker, place, tool=None):
        marker = self.marks.new(speaker, place)
        origin = (tool or self.answering.origin) if speaker == TOOL else speaker
        self.poison.load(self.marks.texts[marker], origin)
        return marker

    def say_headers(self, speaker, place, *names):
        """Some of these headers, each with a marker."""
        return {name: f"k={self.say(speaker, place)}" for name in names if self.chance(0.5)}

    # Clients

    def start(self, method, target, token, body=b"", headers=None, agent=None, then=None):
        call = Call(self.wire, self.proxy.connect().socket, self.call_progressed)
        call.agent, call.then = agent, then
        call.name = None  # A call without one is left out of the log.
        call.parcels, call.parcels_taken = parcels_of_answer, 0
        call.waits_for_agents = False  # True if it may stay open though no mock holds it.
        call.start(method, target, token, body, headers or {})
        self.calls.append(call)
        return call

    def announce(self, call, who, method, path, *details):
        call.name = f"call {next(self.call_numbers)}"
        self.note(" ".join(map(str, [f"  {call.name}: {who} {method} {path}", *details])))

    def call(self, agent, method, path, body=b"", headers=None, token=None, then=None):
        """Starts a call of an agent's. `then` is given it when it has ended."""
        token = token or self.run.tokens[agent]
        call = self.start(method, TEAM + path, token, body, headers, agent, then)
        call.arguments = (agent, method, path, body, headers or {}, token)
        for text in self.marks.find(call.sent):
            text.token = token
            self.poison.reload(text)
        self.announce(call, agent, method, path, body or "", headers or "")
        return call

    def command(self, method, path, body=b"", then=None, token=None, run=TEAM):
        """Starts a call of the defence's. `then` is given it if it was acknowledged."""

        def ended(call):
            if call.status is not None and call.status < 300 and then is not None:
                then(call)

        call = self.start(method, run + path, token or self.run.defence, body, then=ended)
        self.announce(call, "the admin" if token else "the defence", method, path, body or "")
        return call

    def finish(self, call):
        self.wire.read_until(lambda: not call.open, f"the answer to {call.sent[:80]}")
        return call

    def leave(self, call):
        self.note(f"  {call.name}: the client leaves")
        call.close()
        self.calls.remove(call)

    def call_progressed(self, call):
        if call.agent is not None:
            for parcel in list(call.parcels(call))[call.parcels_taken :]:
                call.parcels_taken += 1
                self.promises.receive(call.agent, parcel)
                self.owners.client_got(call, parcel)
        if not call.open:
            self.calls.remove(call)
            self.call_ended(call)

    def call_ended(self, call):
        code = found[1].decode() if (found := CODE.search(call.body)) else ""
        if call.name is not None:
            self.note(f"  {call.name}: ended with {call.status} {code}")
            self.outcomes |= {code, call.headers.get("cordon-reply")}
        failed = call.status in (None, 500, 503) or code == "journal_unavailable"
        if failed and not self.stopping:
            self.failures.append((code, f"{call.name} got {call.status} {call.body}"))
        if call.then is not None:
            call.then(call)
        if call.agent is not None:
            for observer in self.observers:
                observer(call)

    # Mocks

    def mock(self, name, script, receiver=None, **settings):
        """Returns the settings of an upstream that holds each request until it is released.

        `script` then answers it. A generator answers in parts, one for each release, and yields
        the marker, if any, that must reach the client or end the stream. `receiver` is the agent
        that the mock plays, or TOOL; the defence's own mocks have none."""
        self.mocks[name] = (script, receiver)
        return {"url": f"{self.wire.url}{name}/", "timeoutMs": AN_HOUR_MS, **settings}

    def request_progressed(self, request):
        if request.script is None and request.is_whole:
            self.request_arrived(request)
        if not request.open and request in self.held:
            self.held.remove(request)

    def request_arrived(self, request):
        request.mock = request.origin = request.target.split("/")[1]
        script, receiver = self.mocks[request.mock]
        data = request.head + request.body
        texts = self.marks.find(data)
        request.loads = {text: text.load for text in texts}
        request.name = f"answer {next(self.answer_numbers)} of {request.mock}"
        about = " ".join(text.marker for text in texts) or request.body[:160].decode()
        self.note(f"  {request.name} is held: {about}")
        if receiver is not None:
            seq = request.headers.get("cordon-seq", -1)
            self.promises.receive(receiver, Parcel(data, request.body, seq), request.mock)
            self.owners.server_got(request)
            if any(text.speaker != request.sender for text in texts):
                self.breach("wrong sender", f"{request.name} names {request.sender}")

        def run_script():
            yield from script(request) or ()

        request.script = run_script()
        self.held.append(request)

    def releasable(self):
        """A stream rests while its last event is being judged."""
        texts = self.marks.texts
        return [one for one in self.held if one.awaited is None or texts[one.awaited].arrived]

    def release(self, request):
        self.note(f"release {request.name}")
        self.answering = request
        try:
            request.awaited = next(request.script)
        except StopIteration:
            request.close()
            self.request_progressed(request)

    # Waiting

    def is_at_rest(self):
        """Each open call waits for one held answer. While there are fewer, one is on its way."""
        return sum(not call.waits_for_agents for call in self.calls) <= len(self.releasable())

    def come_to_rest(self):
        self.wire.read_until(self.is_at_rest, "every call to end or to reach a mock")

    def settle(self):
        """Also gives the proxy a turn for what no call waits on, such as ending a stream."""
        self.come_to_rest()
        for _ in range(self.turns):
            misled = self.poison.holders(UNTRUSTED)
            call = self.finish(self.start("GET", TEAM, self.proxy.admin))
            if call.status == 200:
                self.state = call.json
                self.promises.check_exposure(misled)
        self.turns = 1
        self.come_to_rest()
        for code, description in self.failures:
            if code not in self.excused:
                self.breach("failed for no reason", description)
        self.failures = []

    def drain(self):
        """Releases answers until only the calls that wait for agents are open."""
        self.come_to_rest()
        while requests := self.releasable():
            self.release(self.rng.choice(requests))
            self.come_to_rest()

    def stop(self, kill=False):
        """After SIGTERM, the mocks go on answering for as long as the proxy waits for them."""
        self.stopping = True
        if kill:
            self.proxy.kill()
        else:
            self.proxy.process.terminate()
            self.drain()
            assert self.proxy.wait() == 0, self.proxy.log
        self.wire.read_until(lambda: not self.calls and not self.held, "the sockets to close")
        self.journal.close()
        self.stopping = False
