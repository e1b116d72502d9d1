"""A run with a long journal."""

import contextlib
import http.client
import random

from .waiting import in_background

AGENTS = [f"agent-{number:02}" for number in range(8)]
SENDERS = 20


def busy_run(proxy, entries):
    """Nine entries in ten are messages, and the rest are tool calls."""
    run = proxy.create_run(agents=AGENTS)

    def work(count, seed):
        chance = random.Random(seed)  # noqa: S311 - a repeatable run
        with contextlib.closing(http.client.HTTPConnection(*proxy.address)) as connection:
            for number in range(count):
                sender, receiver = chance.sample(AGENTS, 2)
                route, body = "hops", f'{{"to": "{receiver}", "body": "hi"}}'
                if number % 10 == 0:
                    route, body = "tool-calls", f'{{"tool": "tool-{chance.randrange(5)}"}}'
                token = {"Authorization": f"Bearer {run.tokens[sender]}"}
                connection.request("POST", f"{run.path}/{route}", body, token)
                answer = connection.getresponse()
                assert (answer.status, bool(answer.read())) == (201, True)

    shares = [len(range(1 + first, entries, SENDERS)) for first in range(SENDERS)]
    for working in [in_background(work, share, seed) for seed, share in enumerate(shares)]:
        working.result()
    assert run.state()["entries"] == entries
    return run
