"""The principal and the stores, as members of a run and of its graph."""

import pytest

MEMORY = {"memory": {"shared": True}}
PIPELINE = [["a", "b"]]


def pairs(text):
    """Reads "a>b" as one edge, and "a=b" as one each way."""
    found = set()
    for word in text.split():
        ends = tuple(word.replace("=", ">").split(">"))
        found |= {ends, ends[::-1]} if "=" in word else {ends}
    return found


def edges(run):
    return {tuple(edge) for edge in run.state()["edges"]}


@pytest.fixture
def led(proxy):
    """Makes a pipeline from a to b, whose principal is "user"."""
    settings = {"agents": ["a", "b"], "edges": PIPELINE, "principal": "user"}
    return lambda **members: proxy.create_run(**settings | members)


@pytest.mark.parametrize("agents", [["a"], ["a", "user"], {"a": {}}, {"a": None, "user": None}])
def test_a_run_may_have_one_agent(led, agents):
    run = led(agents=agents, edges=[])
    assert sorted(run.tokens) == ["a", "user"]
    assert run.warnings == []
    run.send("user", "a", b"task").expect(202)
    run.ask("a", "search").expect(201)
    run.send("a", "user", b"done").expect(202)
    assert run.roll_over().bodies("user") == ["done"]


@pytest.mark.both_stores
def test_members_and_their_edges_outlast_a_crash_and_a_rollover(proxy, led):
    run = led(tools=MEMORY | {"disk": {"shared": True}})
    assert sorted(run.tokens) == ["a", "b", "user"]
    proxy.crash()
    for each in run, run.roll_over():
        state = each.state()
        assert state["agents"] == ["a", "b", "disk", "memory", "user"]
        assert (state["principal"], state["stores"]) == ("user", ["disk", "memory"])
        assert state["isolated"] == state["revoked"] == []
        assert edges(each) == pairs(
            "a>b user=a user=b user=disk user=memory a=disk a=memory b=disk b=memory"
        )
