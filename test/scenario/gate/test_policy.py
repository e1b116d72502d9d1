"""An agent's policy, and the four codes with which it refuses a message."""

import collections

import pytest
from harness import Reply, digest, in_background

REVIEW = {"Cordon-Purpose": "review"}


def refusals(run):
    return [(e["sender"], e["receiver"], e["reasonCode"]) for e in run.events("refusal")]


def instruction(*seqs):
    return {"Cordon-Role": "instruction", "Cordon-Derived-From": ", ".join(map(str, seqs))}


def used(messages=0, size=0, tool_calls=0):
    return {"messages": messages, "bytes": size, "toolCalls": tool_calls}


def test_a_policy_is_given_with_the_run_and_replaced_whole(team):
    policy = {"budget": {"messages": 5}, "purposes": ["review"], "receivers": ["planner"]}
    run = team({"policy": policy})
    assert run.policy("coder") == {"agent": "coder", "policy": policy, "used": used()}
    assert run.policy("tester") == {"agent": "tester", "policy": {}, "used": used()}
    run.send("coder", "tester", headers=REVIEW).expect(403, "permit_revoked")

    assert run.set_policy("coder") == run.policy("coder")
    run.send("coder", "tester").expect(202)
    assert run.policy("coder") == {"agent": "coder", "policy": {}, "used": used(1, 2)}


@pytest.mark.parametrize("receiver", ["coder", "tester"])
@pytest.mark.parametrize(
    ("policy", "status", "code"),
    [
        ({"receivers": ["planner"]}, 403, "permit_revoked"),
        ({"purposes": ["confidential-audit"]}, 403, "purpose_out_of_scope"),
        ({"budget": {"bytes": 4, "messages": 731}}, 429, "budget_exhausted"),
        ({}, 403, "authority_chain_violation"),
    ],
)
def test_a_refusal_is_journaled_and_tells_nothing_of_the_policy(
    run, coder, receiver, policy, status, code
):
    seq = run.ask("planner", "search").expect(201).json["seq"]
    run.set_policy("planner", **policy)
    headers = {} if policy else instruction(seq)
    answer = run.send("planner", receiver, b"poison", headers=headers).expect(status, code)

    entry = run.entries()[-1]
    assert refusals(run) == [("planner", receiver, code)]
    assert entry["bodyDigest"] == digest(b"poison")
    assert answer.headers["Cordon-Seq"] == str(entry["seq"])
    assert answer.headers["Cordon-Entry"] == digest(entry)
    assert not any(word in answer.body for word in (b"confidential", b"731", b"planner"))
    assert coder.received == run.messages("tester") == run.deliveries() == []
    assert run.policy("planner")["used"] == used(tool_calls=1)


def test_the_gates_are_asked_in_order(run):
    headers = instruction(run.ask("coder", "search").json["seq"])
    policy = {"receivers": [], "purposes": [], "budget": {"messages": 0}}

    def code():
        run.set_policy("coder", **policy)
        return run.send("coder", "planner", headers=headers).code

    run.change(cut=[["coder", "planner"]])
    assert code() == "edge_absent"
    run.change(edges="complete")
    assert code() == "permit_revoked"
    del policy["receivers"]
    assert code() == "purpose_out_of_scope"
    del policy["purposes"]
    assert code() == "authority_chain_violation"
    headers.clear()
    assert code() == "budget_exhausted"


def test_a_purpose_must_match_exactly(run, coder):
    run.set_policy("planner", purposes=["plan", "review"])
    for purpose in "Review", "rev", "reviews", "plan,review", "":
        answer = run.send("planner", "coder", headers={"Cordon-Purpose": purpose})
        answer.expect(403, "purpose_out_of_scope")
    run.send("planner", "coder", headers=REVIEW).expect(200)
    assert len(coder.received) == 1


def test_a_reply_has_its_own_purpose_or_else_that_of_the_request(run, coder):
    run.set_policy("coder", purposes=["review"])
    for asked, replied, status in [
        (REVIEW, {}, 200),
        ({}, REVIEW, 200),
        ({}, {}, 202),
        (REVIEW, {"Cordon-Purpose": "other"}, 202),
    ]:
        coder.reply = Reply(b"secret", headers=replied)
        answer = run.send("planner", "coder", headers=asked).expect(status)
        assert (b"secret" in answer.body) == (status == 200)
    assert refusals(run) == [("coder", "planner", "purpose_out_of_scope")] * 2


@pytest.mark.both_stores
def test_an_instruction_may_not_come_from_a_document_or_a_tool(proxy, run, coder):
    message = run.send("planner", "coder").headers["Cordon-Seq"]
    tool = run.ask("tester", "search").json["seq"]
    document = run.retrieve("planner", digest(b"page")).json["seq"]

    for _ in range(2):
        for seqs in [tool], [document], [0, message, document]:
            answer = run.send("planner", "coder", headers=instruction(*seqs))
            answer.expect(403, "authority_chain_violation")
        run.send("planner", "coder", headers=instruction(0, message)).expect(200)
        as_data = instruction(tool, document) | {"Cordon-Role": "data"}
        run.send("planner", "coder", headers=as_data).expect(200)
        proxy.crash()

    coder.reply = Reply(b"do this", headers=instruction(tool))
    assert run.send("planner", "coder").expect(202).headers["Cordon-Reply"] == "withheld"
    assert refusals(run)[-1] == ("coder", "planner", "authority_chain_violation")


def test_bad_labels_are_400_and_write_nothing(proxy, run, coder):
    for value in "1", "-1", "x", "0, 1", "0;0", "0.0", "9" * 30:
        answer = run.send("planner", "coder", headers=instruction(value))
        answer.expect(400, naming="Cordon-Derived-From")
    answer = run.send("planner", "coder", headers={"Cordon-Purpose": "p" * 129})
    answer.expect(400, naming="Cordon-Purpose")
    with proxy.connect() as client:
        request = ("POST", run.path + "/agents/coder", run.tokens["planner"])
        client.start(*request, "Cordon-Purpose: a", "Cordon-Purpose: b")
        client.answer().expect(400, naming="Cordon-Purpose")
    assert (run.state()["entries"], coder.received) == (1, [])
    run.send("planner", "coder", headers={"Cordon-Purpose": "p" * 128}).expect(200)


def test_a_second_header_line_cannot_hide_a_source(proxy, run, coder):
    run.ask("planner", "search").expect(201)
    for lines in [
        ("Cordon-Role: instruction", "Cordon-Derived-From: 0", "Cordon-Derived-From: 1"),
        ("Cordon-Role: instruction", "Cordon-Derived-From: 1", "Cordon-Derived-From: 0"),
        ("Cordon-Role: data", "Cordon-Role: instruction", "Cordon-Derived-From: 1"),
    ]:
        with proxy.connect() as client:
            client.start("POST", run.path + "/agents/coder", run.tokens["planner"], *lines)
            client.answer().expect(403, "authority_chain_violation")
    assert coder.received == []


def test_a_byte_budget_may_be_spent_to_the_last_byte(run):
    run.set_policy("planner", budget={"bytes": 10})
    statuses = [run.send("planner", "coder", b"x" * size).status for size in (6, 5, 4, 1, 0)]
    assert statuses == [200, 429, 200, 429, 200]
    assert run.policy("planner")["used"] == used(3, 10)


def test_a_reply_is_charged_to_its_own_sender(run, coder):
    run.set_policy("coder", budget={"messages": 1})
    run.send("planner", "coder").expect(200)  # An empty reply is no message.
    coder.reply = Reply(b"reply")
    assert run.send("planner", "coder").expect(200).body == b"reply"
    assert run.send("planner", "coder").expect(202).headers["Cordon-Reply"] == "withheld"

    assert refusals(run) == [("coder", "planner", "budget_exhausted")]
    assert run.policy("planner")["used"] == used(3, 6)
    assert run.policy("coder")["used"] == used(1, 5)


def test_an_inbox_message_is_charged_once_when_it_is_sent(run):
    run.set_policy("planner", budget={"messages": 1})
    for _ in range(2):
        run.send("planner", "tester", headers={"Idempotency-Key": "k"}).expect(202)
    run.send("planner", "tester").expect(429, "budget_exhausted")
    assert run.bodies("tester") == run.bodies("tester") == ["hi"]
    assert run.policy("planner")["used"] == used(1, 2)


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("policy", "code"),
    [({"receivers": ["coder"]}, "permit_revoked"), ({"purposes": ["a"]}, "purpose_out_of_scope")],
)
def test_a_hand_over_is_judged_by_the_policy_in_force(proxy, run, policy, code):
    run.set_policy("planner", purposes=["review"])
    run.send("planner", "tester", "judged again", headers=REVIEW).expect(202)
    run.send("coder", "tester", "bystander").expect(202)
    proxy.crash()
    assert run.bodies("tester") == ["judged again", "bystander"]

    run.set_policy("planner", **policy)
    assert run.bodies("tester") == run.bodies("tester") == ["bystander"]
    assert refusals(run) == [("planner", "tester", code)]


@pytest.mark.parametrize("budget", [{"messages": 25}, {"bytes": 51}])
def test_a_budget_holds_exactly_under_concurrent_senders(run, coder, budget):
    run.set_policy("planner", budget=budget)

    def send(receiver):
        return [run.send("planner", receiver).status for _ in range(6)]

    senders = [in_background(send, receiver) for receiver in ["coder", "tester"] * 5]
    statuses = collections.Counter(s for sender in senders for s in sender.result())
    assert (statuses[200] + statuses[202], statuses[429]) == (25, 35)
    assert (len(coder.received), len(run.messages("tester"))) == (statuses[200], statuses[202])
    assert len(refusals(run)) == 35
    assert run.policy("planner")["used"] == used(25, 50)


@pytest.mark.both_stores
def test_policy_and_use_survive_a_crash_and_use_outlasts_a_policy(proxy, team):
    run = team({"policy": {"receivers": ["tester"]}})
    run.send("planner", "coder", b"123").expect(200)
    run.set_policy("planner", budget={"messages": 3, "toolCalls": 1})
    run.send("planner", "tester", b"4567").expect(202)
    run.ask("planner", "search").expect(201)
    before = run.policy("planner")
    proxy.crash()

    assert run.policy("planner") == before
    assert before["used"] == used(2, 7, 1)
    run.send("coder", "planner").expect(403, "permit_revoked")
    run.ask("planner", "search").expect(403, "tool_refused")
    assert [run.send("planner", "coder").status for _ in range(2)] == [200, 429]
    run.set_policy("planner", budget={"messages": 1})
    run.send("planner", "coder").expect(429, "budget_exhausted")


@pytest.mark.both_stores
def test_a_crash_in_traffic_gives_no_budget_back(proxy, run, coder):
    run.set_policy("planner", budget={"messages": 40})

    def spend():
        while run.send("planner", "coder").status == 200:
            pass

    senders = [in_background(spend) for _ in range(4)]
    coder.wait_for(10)
    proxy.kill()
    for sender in senders:
        sender.exception()
    proxy.start()
    spend()
    assert len(coder.received) <= len(run.deliveries()) == 40


def test_policy_holds_over_an_absent_edge_of_an_advisory_run(team, coder):
    run = team(enforcement="advisory", edges=[["coder", "planner"]])
    run.set_policy("planner", budget={"messages": 1})
    run.send("planner", "coder").expect(200)
    run.send("planner", "coder").expect(429, "budget_exhausted")
    assert [outcome for *_, outcome in run.deliveries()] == ["delivered", "dropped"]
    assert (len(coder.received), refusals(run)) == (1, [])


BAD_POLICIES = [
    ({"quota": 1}, "quota"),
    ({"budget": 5}, "budget"),
    ({"budget": {"tokens": 1}}, "tokens"),
    ({"budget": {"messages": -1}}, "messages"),
    ({"budget": {"bytes": 1.5}}, "bytes"),
    ({"budget": {"toolCalls": "3"}}, "toolCalls"),
    ({"budget": {"messages": 1e30}}, "messages"),
    ({"purposes": "review"}, "purposes"),
    ({"purposes": [1]}, "purposes"),
    ({"receivers": "planner"}, "receivers"),
    ({"receivers": ["nobody"]}, "nobody"),
    ({"tools": [None]}, "tools"),
]


def test_a_bad_policy_is_named_and_changes_nothing(proxy, run):
    before = run.set_policy("coder", budget={"messages": 1})
    for policy, word in BAD_POLICIES:
        for answer in [
            run.put_policy("coder", **policy),
            proxy.post_run(agents={"coder": {"policy": policy}, "planner": {}}),
        ]:
            answer.expect(400, naming=word)
    for body in b"", b"[]", b'{"tools": [], "tools": []}':
        run.call("PUT", "/policies/coder", run.defence, body).expect(400)
    run.put_policy("nobody").expect(404, "agent_not_found")
    run.get("/policies/nobody").expect(404, "agent_not_found")
    run.seal()
    run.put_policy("coder").expect(409, "run_sealed")
    assert run.policy("coder") == before
    assert len(proxy.list_runs()["runs"]) == 1
