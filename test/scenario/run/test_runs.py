"""Making, reading and listing runs."""

import itertools
import re

import pytest
from harness import digest


def test_a_new_run_starts_with_its_topology(proxy):
    edges = [["planner", "coder"], ["coder", "planner"]]
    run = proxy.create_run(
        runId="demo",
        agents={"planner": {}, "coder": {}},
        edges=edges,
        claims={"channelsClosed": True},
    )
    assert (run.id, run.warnings) == ("demo", [])
    assert run.tokens.keys() == {"planner", "coder"}

    [topology] = run.entries()
    assert (topology["event"], topology["edges"]) == ("topology", sorted(edges))
    assert (topology["seq"], topology["prev"]) == (0, "sha256:" + "0" * 64)
    state = run.state()
    assert not any(state.pop("summary").values())
    assert state == {
        "runId": "demo",
        "alias": None,
        "predecessor": None,
        "successor": None,
        "enforcement": "enforced",
        "agents": ["coder", "planner"],
        "sealed": False,
        "entries": 1,
        "head": digest(topology),
        "edges": sorted(edges),
        "isolated": [],
        "pinned": [],
        "claims": {"channelsClosed": True},
        "claimsWithdrawn": [],
        "throttled": {},
        "revoked": [],
        "intents": [],
        "outages": [],
        "waitingMessages": 0,
    }
    assert run.export().record["messageFields"] == ["body", "receiver", "sender", "seq"]


def test_complete_means_every_ordered_pair(proxy):
    run = proxy.create_run(agents=["c", "a", "B"], edges="complete")
    assert run.state()["edges"] == [list(p) for p in itertools.permutations("Bac", 2)]


def test_a_run_id_is_generated_or_given(proxy):
    generated = {proxy.create_run().id for _ in range(3)}
    assert len(generated) == 3
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,128}", name) for name in generated)

    longest = "aZ0_-" + "x" * 123
    assert proxy.create_run(runId=longest).state()["runId"] == longest


def test_an_alias_stands_for_the_id(proxy):
    run = proxy.create_run(runId="run-7", alias="team")
    run.path = "/v1/runs/team"
    run.send("planner", "coder").expect(202)
    assert run.bodies("coder") == ["hi"]
    assert (run.state()["runId"], run.state()["alias"]) == ("run-7", "team")
    assert run.export().record["runId"] == "run-7"


def test_ids_and_aliases_share_one_namespace(proxy):
    run = proxy.create_run(runId="first", alias="team")
    for _ in "while the run is in memory", "while it is not":
        for member, name in itertools.product(("runId", "alias"), ("first", "team")):
            proxy.post_run(**{member: name}).expect(409, "run_exists")
        proxy.restart()
    assert run.state()["entries"] == 1


def test_names_may_be_any_printable_ascii(proxy):
    names = ["code reviewer", "a/b?c#d", "100%", "%41", 'q"\\', "a+b", "x" * 128]
    run = proxy.create_run(agents=["sender", *names])
    for name in names:
        run.send("sender", name, name).expect(202)
        assert run.bodies(name) == [name]
    assert run.receipt(subject="sender")["reached"]["agents"] == sorted(names)
    assert [run.receipt(subject=name)["subject"] for name in names] == names


def test_an_agent_may_be_given_its_token(proxy):
    token = "chosen-" + "0" * 25
    run = proxy.create_run(agents={"a": {"token": token}, "b": {}})
    assert run.tokens["a"] == token
    run.send("a", "b").expect(202)
    assert run.messages("b")[0]["sender"] == "a"


def test_an_agent_without_an_outgoing_edge_earns_a_warning(proxy):
    run = proxy.create_run(edges=[["planner", "coder"], ["tester", "coder"]])
    [warning] = run.warnings
    assert "coder" in warning
    assert run.state()["isolated"] == ["coder"]


def agent(**settings):
    return {"agents": {"a": settings, "b": {}}}


URL = "http://127.0.0.1/"  # Never called: these runs are refused.
INVALID = [
    *({"runId": name} for name in ("", "a b", "../x", "caf\u00e9", "x" * 129, 7)),
    {"alias": "a/b"},
    {"agents": "coder"},
    {"agents": ["a", 7]},
    {"agents": {"a": URL, "b": {}}},
    {"edges": "all"},
    {"restoration": {"threshold": 11}},
    {"restoration": {"threshold": "5"}},
    *({"agents": ["a", name]} for name in ("", "caf\u00e9", "a\nb", "x" * 129)),
    agent(token="x" * 31),
    {"agents": {"a": {"token": "x" * 32}, "b": {"token": "x" * 32}}},
    *(agent(url=url) for url in ("", "not a url", "ftp://127.0.0.1/", 7)),
    agent(url=URL, timeoutMs=-1),
    agent(url=URL, timeoutMs="1"),
    agent(url=URL, protocol="smtp"),
    agent(url=URL, headers={"X-Key": 7}),
    agent(url=URL, headers={"X-Key": "a\r\nX-Other: b"}),
    agent(url=URL, headers={"X Key:": "a"}),
]


def test_a_wrong_value_is_refused_and_makes_no_run(proxy):
    answers = [(members, proxy.post_run(**members)) for members in INVALID]
    refusals = {"invalid_request", "record_malformed"}
    assert [(m, answer) for m, answer in answers if answer.code not in refusals] == []
    for body in {"agents": ["a", "b"]}, {"edges": "complete"}:
        proxy.call("POST", "/v1/runs", proxy.admin, body).expect(400, "invalid_request")
    assert proxy.list_runs()["runs"] == []


@pytest.mark.parametrize(
    ("members", "rule"),
    [
        ({"agents": ["alone"]}, "record_malformed"),
        ({"edges": [["coder", "coder"]]}, "record_malformed"),
        ({"edges": [["coder", "stranger"]]}, "record_malformed"),
        ({"claims": {"channelsClosed": "yes"}}, "record_malformed"),
        ({"claims": {"responseBoundSeconds": -1}}, "record_malformed"),
        ({"enforcement": "strict"}, "closed_vocabulary_violation"),
        (
            {"enforcement": "advisory", "claims": {"channelsClosed": True}},
            "advisory_claimed_as_enforced",
        ),
    ],
)
def test_a_run_that_the_format_denies_is_refused_by_rule(proxy, members, rule):
    proxy.post_run(runId="wanted", **members).expect(422, rule)
    proxy.create_run(runId="wanted")


def test_runs_are_listed_oldest_first_in_pages(proxy):
    runs = [proxy.create_run(runId=name) for name in "edcba"]
    runs[1].isolate("coder")
    sealed = runs[1].seal().json

    first = proxy.list_runs("?limit=3")
    second = proxy.list_runs(f"?limit=3&after={first['next']}")
    assert [run["runId"] for run in first["runs"]] == ["e", "d", "c"]
    assert [run["runId"] for run in second["runs"]] == ["b", "a"]
    assert second["next"] is None
    assert sealed.items() <= first["runs"][1].items()


def test_entries_are_read_in_pages(run):
    for score in range(5):
        run.assess("coder", score)

    def seqs(**query):
        return [entry["seq"] for entry in run.entries(**query)]

    assert seqs() == seqs(limit=1_000_000) == [0, 1, 2, 3, 4, 5]
    assert seqs(limit=2) == [0, 1]
    assert seqs(after=0, limit=2) == [1, 2]
    assert seqs(after=3) == [4, 5]
    assert seqs(after=5) == seqs(after=99) == []


def test_names_that_a_header_cannot_tell_apart_are_refused(proxy):
    proxy.post_run(agents=["coder", " coder "]).expect(422, naming="listed twice")
