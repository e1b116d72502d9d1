"""Deliveries along a line of runs, and their traces."""


def deliver(run, sender, receiver):
    run.send(sender, receiver).expect(202)
    collect(run, receiver)


def collect(run, agent):
    (message,) = run.messages(agent)
    run.messages(agent, after=message["id"])


def trace(run, subject="a", **query):
    return run.get("/trace", subject=subject, **query).expect(200).json


def spots(traced, member="blindSpots"):
    return {spot["server"]: spot["agents"] for spot in traced[member]}


def make_line(proxy):
    """b is reached and leaves. It comes back, and a message of its waits through a rollover."""
    first = proxy.create_run(agents=["a", "b", "z"], edges="complete")
    deliver(first, "a", "b")
    first.ask("b", "notes/write").expect(201)
    second = first.roll_over(agents=["0", "a", "z"], edges="complete")
    deliver(second, "z", "0")
    second.ask("0", "notes/read").expect(201)
    third = second.roll_over(agents=["0", "b", "c", "z"], edges="complete")
    third.send("b", "c").expect(202)
    third.restart("b")
    last = third.roll_over()
    collect(last, "c")
    return first, second, third, last
