"""Three nodes behind HAProxy lose an owner, or their database, under load."""

import contextlib
import http.client
import itertools
import threading
import time

import pytest
from harness import Reply, digest, in_background, wait_until
from harness.cluster import Cluster, frozen
from harness.postgres import Postgres

pytestmark = pytest.mark.plain

SENDERS = [f"sender-{number}" for number in range(6)]
PROMISED_SECONDS = 10


@pytest.fixture(scope="module")
def postgres():
    """With its default settings, which sync each commit."""
    with contextlib.closing(Postgres()) as server:
        yield server.start()


class Traffic:
    """Each sender talks to `coder` and to the inbox of `reader`, and the defence keeps cutting
    and restoring an idle edge. All note what was acknowledged, and go on after any failure."""

    def __init__(self, run):
        self.run, self.numbers = run, itertools.count()
        self.attempted, self.replies, self.queued, self.decisions = set(), [], [], []
        self.passed = {}  # For each sender, when it began its last exchange that succeeded.
        self.ended = threading.Event()
        self.threads = [in_background(self.repeat, self.send, name) for name in SENDERS]
        self.threads.append(in_background(self.repeat, self.decide))

    def repeat(self, step, *args):
        while not self.ended.wait(0.005):
            with contextlib.suppress(OSError, http.client.HTTPException):
                step(*args)

    @staticmethod
    def succeeded(answer, status):
        assert answer.status in (status, 503), answer  # 503 while the run has no owner.
        return answer.status == status

    def send(self, sender):
        body, began = f"{sender} {next(self.numbers)}", time.monotonic()
        self.attempted.add(body)
        if self.succeeded(answer := self.run.send(sender, "coder", body), 200):
            self.replies.append(answer)
            self.passed[sender] = began
        if self.succeeded(self.run.send(sender, "reader", body), 202):
            self.queued.append(body)

    def decide(self):
        state = self.run.get()
        if self.succeeded(state, 200):
            edge, edges = ["reader", "coder"], state.json["edges"]
            change = {"cut": [edge]} if edge in edges else {"edges": [*edges, edge]}
            answer = self.run.decide(**change, headers={"If-Match": state.headers["ETag"]})
            if answer.status != 412 and self.succeeded(answer, 201):
                self.decisions.append(answer.json["entry"])

    def flows_after(self, moment):
        """Waits until every sender has had an exchange since then."""
        wait_until(lambda: all(self.passed.get(name, 0) > moment for name in SENDERS))

    def end(self):
        self.ended.set()
        for thread in self.threads:
            thread.result()


def inbox_of(run, agent):
    bodies, last = [], 0
    while messages := run.messages(agent, after=last, limit=1000):
        bodies += [message["body"] for message in messages]
        last = messages[-1]["id"]
    return bodies


@pytest.fixture
def incident(postgres, tmp_path, coder):
    """Gives a cluster under load, its run, and `resumes`, to call when the trouble has begun.
    At the end all that anyone was told must be in the one journal."""
    with Cluster(postgres.create_database(), tmp_path) as cluster:
        nodes = [cluster.add_node() for _ in range(3)]
        agents = {name: {} for name in [*SENDERS, "reader", "suspect", "accomplice"]}
        run = nodes[0].create_run(agents=agents | {"coder": {"url": coder.url}})
        run.proxy = cluster.balance()
        coder.reply = lambda message: Reply(b"re: " + message.body)
        run.isolate("suspect")
        traffic = Traffic(run)

        def resumes(began):
            traffic.flows_after(time.monotonic())
            seconds = time.monotonic() - began
            print(f"Every sender is through again after {seconds:.1f} s")
            assert seconds < PROMISED_SECONDS

        try:
            wait_until(lambda: len(traffic.replies) > 50 and traffic.decisions)
            yield cluster, run, resumes
            traffic.flows_after(time.monotonic())
        finally:
            traffic.end()

        # Each node finds the database again at its own next renewal, so one may still be behind.
        for node in (node for node in nodes if node.process):
            run.proxy = node
            wait_until(lambda: run.send("suspect", "coder").status != 503)
            run.send("suspect", "coder").expect(403, "edge_absent")
        inbox = inbox_of(run, "reader")
        entries = nodes[0].verify_all()[run.id].record["entries"]

    assert len(set(inbox)) == len(inbox)
    assert set(traffic.queued) <= set(inbox) <= traffic.attempted
    assert len(set(coder.bodies)) == len(coder.bodies)
    for message in coder.received:
        entry = entries[int(message.headers["Cordon-Seq"])]
        assert message.headers["Cordon-Entry"] == digest(entry)
        assert (entry["bodyDigest"], entry["dropped"]) == (digest(message.body), False)
    for reply in traffic.replies:
        entry = entries[int(reply.headers["Cordon-Reply-Seq"])]
        assert (entry["bodyDigest"], entry["dropped"]) == (digest(reply.body), False)
    assert traffic.decisions == [entries[decision["seq"]] for decision in traffic.decisions]


def test_the_owner_is_killed(incident):
    cluster, run, resumes = incident
    owner, began = cluster.owner(run), time.monotonic()
    owner.kill()
    resumes(began)
    assert cluster.owner(run) not in (None, owner)


def test_the_owner_is_frozen_and_woken_after_the_takeover(incident, coder):
    cluster, run, resumes = incident
    owner, began = cluster.owner(run), time.monotonic()
    with owner.connect() as client:
        with frozen(owner):
            resumes(began)
            successor = cluster.owner(run)
            assert successor not in (None, owner)
            # In the frozen node's memory this agent still has its edges.
            run.isolate("accomplice")
            path, token = run.path + "/agents/coder", run.tokens["accomplice"]
            client.start("POST", path, token, "Content-Length: 5", body=b"stale")
        client.answer().expect(403, "edge_absent")
    assert b"stale" not in coder.bodies
    assert cluster.owner(run) is successor


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_postgresql_is_restarted(incident, postgres, mode):
    _, _, resumes = incident
    began = time.monotonic()
    postgres.stop(mode)
    postgres.start()
    resumes(began)
