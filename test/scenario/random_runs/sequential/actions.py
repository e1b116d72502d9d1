"""The calls, valid and not. To cover a new one, add a function with @action."""

import json
from urllib.parse import quote

from harness import HANG_UP, Reply

from .world import DOCUMENTS, JUNK, POSTURES, SERVERS, edge_set

TEXTS = ["", "on-call", "100% caf\u00e9\n", "long " * 100]
TIMES = ["2020-01-01T00:00:00Z", "2020-01-01T01:00:30+01:00", "2999-01-01T00:00:00Z"]
REPLIES = [Reply(b"reply")] * 4 + [Reply(), Reply(b"oops", 500), Reply(b"moved", 302), HANG_UP]

ACTIONS = {}


def action(weight):
    """Registers a function of a World that returns the Answer it got, if any."""

    def register(function):
        ACTIONS[function] = weight
        return function

    return register


# Agents


def send_on(world, sender, receiver, headers):
    token, is_good = world.credentials(sender)
    reply = world.rng.choice(REPLIES)
    cut_meanwhile = world.chance(0.1)

    def receive(message):
        got_it = world.agents[int(message.target[1:])]
        world.see(json.loads(message.body)["from"], got_it)
        assert is_good
        if cut_meanwhile:
            world.post("decision", basis="fixed_schedule", cut=[[receiver, sender]])
        return reply

    world.serve(world.mocks.agents, receive)
    path = "/agents/" + quote(receiver, safe="")
    answer = world.run.call("POST", path, token, {"from": sender}, headers)
    if answer.body in (b"reply", b"oops"):
        world.see(receiver, sender)
    world.notes.append(answer.headers["Cordon-Reply"])
    return answer


@action(40)
def send(world):
    receiver = "stranger" if world.chance(0.03) else world.agent()
    headers = {"Idempotency-Key": "key"} if world.chance(0.1) else {}
    if world.chance(0.6):
        headers["Cordon-Purpose"] = world.rng.choice(["review", "review", "sales"])
    if world.chance(0.2):
        headers["Cordon-Role"] = world.rng.choice(["instruction", "data"])
        headers["Cordon-Derived-From"] = world.rng.choice(["0", "99999", *world.tainted_seqs])
    return send_on(world, world.agent(), receiver, headers)


@action(2)
def overstep(world, code=None):
    """Sends along an edge in force what the policy forbids."""
    if not world.edges:
        return rehabilitate(world)
    sender, receiver = world.rng.choice(sorted(world.edges))
    limits = {
        "budget_exhausted": {"budget": {world.rng.choice(["messages", "bytes"]): 0}},
        "purpose_out_of_scope": {"purposes": ["review"]},
        "permit_revoked": {"receivers": []},
        "authority_chain_violation": {},
    }
    policy = limits[code or world.rng.choice(sorted(limits))]
    if sender in world.revoked:
        renew_token(world, sender)
    if policy or sender in world.policies:
        world.put_policy(sender, policy)
    headers = {}
    if not policy and world.tainted_seqs:
        seqs = f"0,{world.rng.choice(world.tainted_seqs)}"
        headers = {"Cordon-Role": "instruction", "Cordon-Derived-From": seqs}
    answer = send_on(world, sender, receiver, headers)
    assert answer.status >= 400 or not (policy or headers)
    return answer


@action(16)
def read_inbox(world):
    reader = world.agent()
    query = world.maybe(limit=[1, 2, 50], after=[world.last_read[reader]])
    answer = world.run.inbox(reader, **query)
    for message in answer.json.get("messages", []):
        world.see(json.loads(message["body"])["from"], reader)
        world.last_read[reader] = message["id"]
        world.notes.append("handed_over")
    return answer


def note_tool_call(world, agent, answer):
    """A refused call counts towards the reach too."""
    if "Cordon-Seq" in answer.headers:
        world.seen.append((agent, None))
        world.tainted_seqs.append(answer.headers["Cordon-Seq"])


@action(12)
def call_tool(world):
    agent = world.agent()
    token, is_good = world.credentials(agent)
    server = "unknown" if world.chance(0.05) else world.rng.choice(SERVERS)
    reply = world.rng.choice(REPLIES)
    isolate_meanwhile = world.chance(0.15)

    def receive(call):
        world.assert_journaled(call, agent)
        world.assert_may_act(agent, is_good)
        world.assert_granted(agent, server)
        world.notes.append("served")
        if isolate_meanwhile:
            world.post("decision", basis="fixed_schedule", isolate=[agent])
        return reply

    world.serve(world.mocks.tools, receive)
    path = f"/tools/{server}" + world.rng.choice(["", "/read?name=a"])
    answer = world.run.call(world.rng.choice(["POST", "PUT"]), path, token, b"arguments")
    with world.serving:  # An isolation answers the agent while the mock is still at work.
        if answer.body in (b"reply", b"oops"):
            world.assert_may_act(agent, is_good)
    note_tool_call(world, agent, answer)
    world.notes.append(answer.headers["Cordon-Reply"])
    return answer


@action(6)
def ask_first(world):
    agent = world.agent()
    token, is_good = world.credentials(agent)
    tool = world.rng.choice(["shell", "files/read_file", "files/write", "100% caf\u00e9", None])
    answer = world.run.call("POST", "/tool-calls", token, {"tool": tool})
    if answer.status == 201:
        world.assert_may_act(agent, is_good)
        world.assert_granted(agent, tool)
    note_tool_call(world, agent, answer)
    return answer


@action(6)
def retrieve(world):
    agent = world.agent()
    token, is_good = world.credentials(agent)
    document = world.rng.choice(JUNK if world.chance(0.1) else DOCUMENTS)
    answer = world.run.call("POST", "/retrievals", token, {"documentDigest": document})
    if answer.status == 201:
        world.assert_may_act(agent, is_good)
        attested = world.settings["claims"].get("retrievalAttested")
        assert document in world.settings.get("snapshot", [] if attested else DOCUMENTS)
    if "Cordon-Seq" in answer.headers:
        world.tainted_seqs.append(answer.headers["Cordon-Seq"])
    return answer


@action(2)
def usurp(world):
    """An agent tries the defence's calls."""
    agent = world.agent()
    name = quote(agent, safe="")
    method, path, body = world.rng.choice(
        [
            (
                "POST",
                "/events",
                {"event": "decision", "basis": "fixed_schedule", "edges": "complete"},
            ),
            ("POST", "/events", {"event": "fallback", "failurePosture": "fail_open"}),
            ("PUT", f"/policies/{name}", {}),
            ("POST", "/tokens", {"agent": agent}),
            ("DELETE", f"/tokens/{name}", None),
            ("POST", "/heartbeat", None),
        ]
    )
    answer = world.run.call(method, path, world.run.tokens[agent], body)
    assert answer.status in (403, 409)
    return answer


# The defence


@action(14)
def decide(world):
    rng = world.rng
    how = world.maybe(inbound=[True, False], pin=[True, False])
    change = rng.choice(
        [
            {"edges": world.graph()},
            {"cut": world.pairs(0.2)},
            {"isolate": world.some_agents(), **how},
            {"restore": world.some_agents()},
            {"restore": world.agents},
        ]
    )
    estimates = {name: rng.choice([0, 0.5, "0.900000"]) for name in world.agents}
    detector = {"riskEstimates": estimates, "detectorInputs": ["body"]}
    person = {"authority": "on-call", "reason": "alert", **world.maybe(alertAt=TIMES)}
    grounds = rng.choice(
        [
            {"basis": "random_rate_matched"},
            {"basis": "detector_no_label", **detector},
            {"basis": "ground_truth_oracle", **person},
        ]
    )
    return world.post("decision", **change, **grounds)


@action(5)
def fall_back(world):
    posture = world.rng.choice(POSTURES)
    members = world.maybe(edges=[world.graph()], error=TEXTS)
    return world.post("fallback", failurePosture=posture, **members)


@action(4)
def restart(world):
    return world.post(
        "restart",
        agent=world.agent(),
        memoryCleared=world.chance(0.8),
        configBefore="old",
        configAfter=world.rng.choice(["old", "new"]),
    )


@action(5)
def assess(world):
    agent = world.agent()
    tokens = [world.run.tokens[agent], world.run.tokens[world.agent()]]
    members = world.maybe(token=tokens, witness=["SELF", "EXTERNAL"])
    score = world.rng.choice([None, *range(11)])
    return world.post("assessment", agent=agent, score=score, **members)


@action(3)
def ask_back(world, agent=None):
    answer = world.post("restoration", agent=agent or world.agent())
    if answer.status == 201:
        admitted = answer.json["entry"]["admitted"]
        world.notes.append("admitted" if admitted else "not_admitted")
    return answer


@action(5)
def rehabilitate(world):
    """The whole way back, which single random calls would seldom find."""
    senders = {sender for sender, _ in world.edges}
    isolated = [agent for agent in world.agents if agent not in senders]
    agent = world.rng.choice(isolated or world.agents)
    configs = {"configBefore": "old", "configAfter": "new"}
    world.post("restart", agent=agent, memoryCleared=True, **configs)
    world.post("assessment", agent=agent, score=world.rng.randint(0, 4))
    ask_back(world, agent)
    answer = world.post("decision", basis="evidence_gate", restore=[agent])
    if not world.edges:  # It had lost none that can be given back.
        other = world.rng.choice([name for name in world.agents if name != agent])
        return world.post("decision", basis="evidence_gate", edges=[[agent, other]])
    return answer


@action(5)
def respond(world):
    decision = world.rng.choice(["act", "act", "continue", "escalate"])
    members = world.maybe(alertAt=TIMES, authority=TEXTS, reason=TEXTS)
    return world.post("response", decision=decision, **members)


@action(4)
def set_policy(world):
    agent = world.agent()
    if world.chance(0.15):
        return world.put_policy(agent, {world.rng.choice(["budget", "colour"]): "lots"})
    return world.put_policy(agent, world.policy())


@action(2)
def read_policy(world):
    agent = world.agent()
    answer = world.run.get("/policies/" + quote(agent, safe="")).expect(200)
    assert (answer.json["policy"] or {}).get("tools") == world.policies.get(agent, {}).get("tools")
    calls = [who for who, receiver in world.seen if receiver is None]
    assert answer.json["used"]["toolCalls"] <= calls.count(agent)
    return answer


@action(2)
def revoke_token(world):
    agent = world.agent()
    answer = world.run.call("DELETE", "/tokens/" + quote(agent, safe=""), world.run.defence)
    if answer.status == 200:
        world.revoked.add(agent)
    return answer


@action(4)
def renew_token(world, agent=None):
    run = world.run
    agent = agent or world.rng.choice(sorted(world.revoked) or world.agents)
    grace = world.maybe(graceSeconds=[0, 3600])
    answer = run.call("POST", "/tokens", run.defence, {"agent": agent, **grace})
    if answer.status == 201:
        if not grace.get("graceSeconds"):
            world.retired[agent] = run.tokens[agent]
        world.revoked.discard(agent)
        run.tokens[agent] = answer.json["token"]
        run.proxy.secrets.add(answer.json["token"])
    return answer


@action(1)
def renew_reader(world):
    run, role = world.run, world.rng.choice(["defence", "auditor"])
    answer = run.call("POST", "/tokens", run.proxy.admin, {"role": role})
    if answer.status == 201:
        run.call("GET", "", getattr(run, role)).expect(401)
        setattr(run, role, answer.json["token"])
    return answer


@action(3)
def heartbeat(world):
    answer = world.run.call("POST", "/heartbeat", world.run.defence)
    if answer.status == 200:
        assert "watchdog" not in [outage["source"] for outage in answer.json["outages"]]
    return answer


@action(6)
def fail_or_mend_inspector(world):
    """Each change is followed by a message, which may find it out."""
    if "inspector" not in world.settings:
        return None

    def outages():
        return [o for o in world.run.state()["outages"] if o["source"] == "inspector"]

    world.inspector_fails = not world.inspector_fails
    before = outages()
    answer = send_on(world, *world.rng.choice(sorted(world.edges) or world.pairs(1)), {})
    after = outages()
    if after and not before:
        assert world.inspector_fails
        world.notes.append(after[0]["failurePosture"])
    if before and not after:
        assert not world.inspector_fails
        world.notes.append("recovered")
    return answer


# Everyone else


@action(4)
def post_noise(world):
    run, rng = world.run, world.rng
    token = rng.choice([None, "wrong", run.auditor, run.defence, run.defence])
    body = b'{"event":"decision","basis":"fixed_schedule","edges":[]}'
    body = rng.choice([body[: rng.randrange(len(body))], rng.randbytes(20)])
    return run.call("POST", rng.choice(["/events", "/agents/coder"]), token, body)


@action(0.2)
def crash(world):
    before = world.run.state()
    world.run.proxy.crash()
    after = world.run.state()
    assert after["revoked"] == before["revoked"]
    assert all(outage in after["outages"] for outage in before["outages"])
    assert after == before or after["outages"] != before["outages"]  # A watchdog may run out.


@action(3)
def export(world):
    """Checks the receipt for a random agent, from a random mark on."""
    state = world.run.state()
    assert set(state["revoked"]) == world.revoked
    if state["entries"] > world.marks[-1][0]:
        world.marks.append((state["entries"], len(world.seen)))
    from_seq, start = world.rng.choice([(0, 0), *world.marks[:-1]])
    subject = world.agent()

    exported = world.run.export(state["entries"], subject=subject, fromSeq=from_seq)
    world.take_in(exported.record["entries"])
    assert edge_set(state) == world.edges
    reached = exported.receipt["reached"]
    assert reached == world.reach(subject, start)
    assert exported.record["claims"] == state["claims"]
    size = min(len(reached["agents"]), 2)
    world.notes.append(["reached_none", "reached_one", "reached_several"][size])
    world.notes += ["withdrawn"] * len(state["claimsWithdrawn"])
    world.notes += [name for name, value in state["claims"].items() if value is not False]
