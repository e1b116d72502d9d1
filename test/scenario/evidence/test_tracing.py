"""GET R/trace and cordon-verify: the reach through a line of runs, and its blind spots."""

import pytest
from harness.tracing import deliver, make_line, spots, trace
from harness.verdicts import no_verdict, sections, verifier


def paths(traced):
    return {
        each["agent"]: [(hop["runId"], hop["sender"], hop["receiver"]) for hop in each["path"]]
        for each in traced["reached"]
    }


@pytest.mark.fronted
def test_a_trace_follows_names_through_the_line(proxy):
    first, second, _, last = line = make_line(proxy)
    traced = trace(first)
    assert paths(traced) == {
        "b": [(first.id, "a", "b")],
        "c": [(first.id, "a", "b"), (last.id, "b", "c")],
    }
    assert [each["hops"] for each in traced["reached"]] == [1, 2]
    assert [(run["runId"], run["sealed"]) for run in traced["runs"]] == [
        (run.id, run is not last) for run in line
    ]
    assert (traced["deliveries"], traced["toolCalls"], traced["unfollowed"]) == (2, 1, None)
    assert spots(traced) == {"notes": ["0", "b"]}
    # fromSeq is a place in the first run alone.
    assert paths(trace(first, "z", fromSeq=2)) == {"0": [(second.id, "z", "0")]}
    assert paths(trace(first, fromSeq=2)) == {}
    alone = trace(first, entries=3)
    assert list(paths(alone)) == ["b"]
    assert alone["unfollowed"] == {"runId": second.id, "why": "not_asked"}


@pytest.mark.both_stores
def test_a_deleted_successor_is_named_and_a_stranger_with_its_id_is_not_read(proxy):
    first, second, third, _ = make_line(proxy)
    third.call("DELETE", "", proxy.admin).expect(204)
    before = trace(first)
    assert before["unfollowed"] == {"runId": third.id, "why": "deleted"}
    assert [run["runId"] for run in before["runs"]] == [first.id, second.id]
    deliver(proxy.create_run(runId=third.id, agents=["b", "x"], edges="complete"), "b", "x")
    assert trace(first) == before


def test_a_damaged_successor_is_named(start_proxy):
    proxy = start_proxy()
    first = proxy.create_run(agents=["a", "b"], edges="complete")
    second = first.roll_over()
    deliver(second, "a", "b")
    second.isolate("a")
    proxy.sql("DELETE FROM entries WHERE seq = 2")
    traced = trace(first)
    assert (traced["reached"], traced["unfollowed"]) == ([], {"runId": second.id, "why": "damaged"})


def test_only_the_tokens_of_the_last_run_trace_the_line(proxy):
    first, *_, last = make_line(proxy)
    token = last.post_token(proxy.admin, role="auditor").expect(201).json["token"]
    first.call("GET", "/trace", first.auditor).expect(401)
    assert len(first.call("GET", "/trace", token).expect(200).json["runs"]) == 4


def test_blind_spots(proxy):
    agents = {name: {} for name in "abcd"} | {"e": {"policy": {"tools": ["x"]}}}
    run = proxy.create_run(agents=agents, edges="complete")
    uses = {
        "a": ["whole", "100% é/x/y", "own/x", "own/y", "d/x", "denied/x", "é" * 60],
        "b": ["whole/x", "100% é/z", "d/y", "others", "é" * 60],
        "c": ["others/x"],
    }
    for agent, tools in uses.items():
        for tool in tools:
            run.ask(agent, tool).expect(201)
    run.ask("e", "denied/x").expect(403)
    # These make the agent d look like a store that answered both.
    deliver(run, "d", "a")
    deliver(run, "d", "b")
    traced = trace(run)
    assert traced["reached"] == []
    assert spots(traced) == {name: ["a", "b"] for name in ("100% é", "d", "whole", "é" * 50)}
    assert spots(traced, "otherBlindSpots") == {"others": ["b", "c"]}


def use(run, agent):
    run.use_tool(agent, "memory").expect(200)


@pytest.fixture
def stored(proxy, files):
    tools = {"memory": {"url": files.url, "shared": True}}
    return proxy.create_run(agents=["a", "b"], principal="user", edges=[], tools=tools)


def test_a_shared_store_is_followed_and_is_no_blind_spot(stored, tmp_path):
    use(stored, "a")
    last = stored.roll_over()
    use(last, "b")
    traced = trace(stored)
    assert paths(traced)["b"] == [(stored.id, "a", "memory"), (last.id, "memory", "b")]
    assert traced["blindSpots"] == traced["otherBlindSpots"] == []
    assert (last.manifest()["principal"], last.manifest()["stores"]) == ("user", ["memory"])
    use(last, "a")
    (tmp_path / "record.json").write_bytes(last.get("/record.json").body)
    assert "blind spot" not in sections(verifier(tmp_path / "record.json", "--reach", "a"))


def test_a_server_that_is_shared_in_only_some_runs(stored, files):
    use(stored, "a")
    second = stored.roll_over(tools={"memory": {"url": files.url, "shared": False}})
    assert spots(trace(stored)) == {}
    use(second, "b")
    assert spots(trace(stored)) == {"memory": ["a", "b"]}
    assert spots(trace(stored, "memory")) == {"memory": ["a", "b"]}
    third = second.roll_over(tools={"memory": {"url": files.url, "shared": True}})
    use(third, "a")
    assert spots(trace(second, "b")) == {"memory": ["a", "b"]}
    assert spots(trace(third)) == {}


@pytest.fixture
def exported(proxy, tmp_path):
    """Gives a run's signed folder. The key is in key.pem, and `check` uses it."""
    (tmp_path / "key.pem").write_text(proxy.public_key())

    def export(run, name=None):
        proxy.offline("export", run.id, "--out", tmp_path / (name or run.id))
        return name or run.id

    return export


@pytest.fixture
def check(tmp_path):
    return lambda *args: verifier("--key", "key.pem", *args, cwd=tmp_path)


def test_the_verifier_gives_the_same_trace(proxy, exported, check):
    first, second, _, last = line = make_line(proxy)
    folders = [exported(run) for run in line]
    told = sections(check(*folders, "--reach", "a"))
    assert told["reach"] == [
        "from entry 0, a reached 2 of the other agents (deliveries: 2, tool calls: 1)",
        f"a -> b (entry 1 of {first.id})",
        f"a -> b (entry 1 of {first.id}) -> c (entry 1 of {last.id})",
    ]
    assert told["blind spot"] == [
        "the tool server notes is not shared, and was used by 0, b: THE REACH MAY BE WIDER"
    ]
    assert told["scope"][0].endswith(f"only this run, which was rolled over into {second.id}")
    assert "if it was rolled over" in sections(check(folders[0]))["scope"][0]
    assert "c reached 0" in sections(check(*folders, "--reach", "c"))["reach"][0]
    assert "names no agent" in no_verdict(check(*folders, "--reach", "nobody"))
    head = last.state()["head"]
    assert check(*folders, "--json", "--expect-entry", head) == check(folders[0], "--json")


def test_exports_that_do_not_follow_each_other_are_denied(proxy, exported, check, tmp_path):
    first = proxy.create_run(runId="one", agents=["a", "b"], edges="complete")
    exported(first, "early")
    deliver(first, "a", "b")
    second = first.roll_over()
    third = second.roll_over()
    other = proxy.create_run(agents=["a", "b"], edges="complete")
    one, two, three, stranger = map(exported, (first, second, third, other))
    for folders, reason, cause in [
        ((one, three), "mismatch", f"it continues run {two}, not run one"),
        ((two, one), "mismatch", "oldest first"),
        ((one, two, two), "mismatch", "it continues run one, not"),
        ((one, stranger), "mismatch", "first run of its line"),
        (("early", two), "truncated", "after 2 entries, but that run's export has only 1"),
    ]:
        status, out, _ = check(*folders, "--reach", "a")
        assert status == 1 and out.startswith(f"deny: predecessor_{reason}\n{folders[-1]}: ")
        assert cause in out and "reached" not in out
    assert "name each export's folder" in no_verdict(check(f"{one}/record.dsse.json", two))
    (tmp_path / one / "receipt.json").unlink()
    assert check(one, two)[1].startswith("deny: export_incomplete\none: ")


def test_a_journal_of_the_same_name_and_length_is_no_predecessor(proxy, exported, check):
    for agents in ["a", "x"], ["a", "b"]:
        run = proxy.create_run(runId="one", agents=agents, edges="complete")
        successor = run.roll_over()
        exported(run, agents[1])
        run.call("DELETE", "", proxy.admin).expect(204)
    assert check("b", exported(successor))[0] == 0
    assert "another journal of the name one" in check("x", successor.id)[1]


def test_no_count_stands_bare(proxy, exported, check, tmp_path):
    """The receipt's subject used no tool, and a server has the name of an agent."""
    run = proxy.create_run(agents=["a", "b", "c"], edges="complete")
    for agent in "bc":
        run.ask(agent, "a/<i>").expect(201)
        run.ask(agent, "<i>é/x").expect(201)
    successor = run.roll_over()
    folder = exported(run)
    for outcome in check(folder), verifier(tmp_path / folder / "record.json"):
        told = sections(outcome)
        assert "a reached 0" in told["receipt"][0]
        assert told["blind spot"] == [
            f"the tool server {name} is not shared, and was used by b, c, "
            "who are outside this reach"
            for name in (r"<i>\xc3\xa9", "a")
        ]
    page = (tmp_path / folder / "report.html").read_text()
    assert "<code>&#60;i&#62;é</code> is not shared" in page
    assert f"went on in <code>{successor.id}</code>" in page


@pytest.fixture
def noting(proxy):
    tools = {"notes": {"shared": True}}
    return proxy.create_run(agents=["a", "b", "c"], principal="user", edges=[], tools=tools)


@pytest.mark.both_stores
def test_a_stores_result_that_is_not_posted_is_a_blind_spot(noting, exported, check, tmp_path):
    run = noting
    run.hop("a", to="notes", body="poison").expect(201)
    assert spots(trace(run)) == {}
    first, second, third = (run.ask("b", "notes/get").expect(201).json["seq"] for _ in range(3))
    spot = {"server": "notes", "agents": ["b"], "unpostedResults": True}
    assert (list(paths(trace(run))), trace(run)["blindSpots"]) == (["notes"], [spot])
    assert run.manifest()["unpostedResults"] == [{"agent": "b", "store": "notes"}]
    assert spots(trace(run, entries=first)) == {}
    for subject in "b", "c":
        assert trace(run, subject)["blindSpots"] == trace(run, subject)["otherBlindSpots"] == []

    folder = exported(run)
    said = "notes gave a result that was not posted, and was used by b: THE REACH MAY BE WIDER"
    for outcome in check(folder), verifier(tmp_path / folder / "record.json", "--reach", "a"):
        assert said in sections(outcome)["blind spot"][0]
    assert "a result that was not posted" in (tmp_path / folder / "report.html").read_text()

    # The result of a later call does not say when b got the poison.
    run.show_result("b", third).expect(201)
    run.show_result("b", second).expect(201)
    assert trace(run)["blindSpots"] == [spot]
    run.show_result("b", first).expect(201)
    assert spots(trace(run)) == {} and "unpostedResults" not in run.manifest()


def test_a_server_that_becomes_a_store_is_a_blind_spot_for_those_who_only_hop(proxy):
    first = proxy.create_run(agents=["a", "b"], principal="user", edges=[])
    first.ask("a", "notes/write").expect(201)
    second = first.roll_over(tools={"notes": {"shared": True}})
    second.hop("b", source="notes", body="poison").expect(201)
    assert (trace(first)["reached"], spots(trace(first))) == ([], {"notes": ["a"]})
