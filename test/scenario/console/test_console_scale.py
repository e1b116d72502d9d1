"""The console on 100,000 entries. With -rP it prints the figures of docs/console.md."""

import contextlib
import http.client
import random
import time

import pytest
from console.driving import assert_shows_receipt, pick, rows, visit
from harness import in_background
from harness.witness import LONG
from playwright.sync_api import expect

pytestmark = [
    pytest.mark.plain,
    pytest.mark.skipif(not LONG, reason="it writes 100,000 entries: set CORDON_LONG=1"),
]
MESSAGES, SENDERS = 100_000, 20

# Each time runs from the event to the end of the next frame.
TIME_INPUTS = """async (input, values) => {
    const times = [];
    for (const value of values) {
        const start = performance.now();
        input.value = value;
        input.dispatchEvent(new Event("input"));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b)}"""


def busy_run(proxy, count, degree):
    chance = random.Random(1)  # noqa: S311 - a repeatable graph
    agents = [f"agent-{i:03}" for i in range(count)]
    edges = [[a, b] for a in agents for b in chance.sample([b for b in agents if b != a], degree)]
    run = proxy.create_run(agents=agents, edges=edges)

    def send(pairs):
        with contextlib.closing(http.client.HTTPConnection(*proxy.address)) as connection:
            for sender, receiver in pairs:
                token = {"Authorization": f"Bearer {run.tokens[sender]}"}
                connection.request("POST", f"{run.path}/agents/{receiver}", b"hi", token)
                answer = connection.getresponse()
                assert (answer.status, bool(answer.read())) == (202, True)

    shares = [chance.choices(edges, k=MESSAGES // SENDERS) for _ in range(SENDERS)]
    for sending in [in_background(send, share) for share in shares]:
        sending.result()
    for agent in agents:
        read = {}
        while messages := run.messages(agent, limit=1000, **read):
            read = {"after": messages[-1]["id"]}
    return run


@pytest.mark.parametrize(("agents", "degree"), [(4, 3), (200, 4), (200, 80)])
def test_100000_entries_stay_usable(page, proxy, agents, degree):
    run = busy_run(proxy, agents, degree)
    start = time.monotonic()
    visit(page, run)
    loaded = time.monotonic() - start
    expect(page.get_by_role("heading", name="100,001 entries")).to_be_visible()
    pick(page, "agent-001")
    assert_shows_receipt(page, run, "agent-001", fromSeq=0)

    moves = page.get_by_role("slider").evaluate(TIME_INPUTS, list(range(MESSAGES, 0, -5000)))
    expect(page.locator("#entry-5000")).to_be_in_viewport()
    assert_shows_receipt(page, run, "agent-001", fromSeq=0, entries=5001)
    assert rows(page).count() < 50

    [search] = page.get_by_label("Search the entries").evaluate(TIME_INPUTS, ["began"])
    expect(rows(page)).to_have_count(1)
    report = run.get("/report.html").expect(200).body
    start = time.monotonic()
    run.get("/trace", subject="agent-001").expect(200)
    traced = time.monotonic() - start
    print(
        f"load {loaded:.1f} s; slider median {moves[10]:.0f} ms, worst {moves[-1]:.0f} ms; "
        f"first search {search:.0f} ms; report {len(report) / 1000:.0f} kB; trace {traced:.2f} s"
    )
