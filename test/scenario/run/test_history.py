"""History costs nothing: a rollover copies nothing that grows, and what grows expires."""

import json
import time

import pytest
from harness import Reply, digest, wait_until

pytestmark = pytest.mark.faulty

HOUR = 3600
DAY = 24 * HOUR
NOW = int(time.time())


@pytest.fixture
def run(proxy, coder, planner):
    proxy.set_time(NOW)
    servers = {"coder": coder, "planner": planner}
    agents = {name: {"url": server.url, "protocol": "a2a"} for name, server in servers.items()}
    return proxy.create_run(agents=agents | {"tester": {}})


def a2a(run, method, sender, receiver, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return run.send(sender, receiver, body, "/", headers={"A2A-Version": "1.0"})


def start(run, agent, name, sender="tester", receiver="coder"):
    """Has the receiver hand out a task and a context of this name."""
    result = {"jsonrpc": "2.0", "id": 1, "result": {"task": {"id": name, "contextId": name}}}
    agent.reply = Reply(json.dumps(result).encode(), headers={"Content-Type": "application/json"})
    a2a(run, "SendMessage", sender, receiver, message={}).expect(200)
    empty = json.dumps(result | {"result": {}}).encode()
    agent.reply = Reply(empty, headers={"Content-Type": "application/json"})


def has_task(run, name, sender="tester", receiver="coder"):
    return "result" in a2a(run, "GetTask", sender, receiver, id=name).json


def enters(run, context, sender):
    return a2a(run, "SendMessage", sender, "coder", message={"contextId": context}).status == 200


def count(proxy, kind):
    return proxy.sql("SELECT count(*) FROM facts WHERE kind = ?", kind)[0][0]


def delete(run):
    run.proxy.call("DELETE", run.path, run.proxy.admin).expect(204)
    wait_until(lambda: not run.proxy.sql("SELECT 1 FROM runs WHERE deleted"))


def test_a_rollover_neither_copies_nor_reads_ids_and_old_tokens(proxy, run, coder):
    stale = run.tokens["tester"]
    for number in range(10):
        start(run, coder, f"id {number}")
        run.rotate("tester")
    tokens = count(proxy, "token")
    # A successor that read these would find them damaged.
    proxy.sql("UPDATE facts SET value = 'junk' WHERE kind IN ('binding', 'old-token')")

    successor = run.roll_over()
    assert count(proxy, "binding") == 20
    assert count(proxy, "token") == 2 * tokens - 10
    assert has_task(successor, "id 0")
    assert not enters(successor, "id 0", "planner")
    successor.call("GET", "/inbox", stale).expect(403, "permit_revoked")
    successor.seal()
    delete(successor)


def test_the_teams_facts_outlast_predecessors_and_go_with_the_last_run(proxy, run, coder):
    start(run, coder, "first")
    stale = run.rotate("tester")
    second = run.roll_over()
    start(second, coder, "second")
    last = second.roll_over()
    delete(run)
    delete(second)
    proxy.crash()
    last.call("GET", "/inbox", stale).expect(403, "permit_revoked")
    for name in "first", "second":
        assert has_task(last, name)
        assert not enters(last, name, "planner")
    last.seal()
    delete(last)
    assert proxy.sql("SELECT kind FROM facts WHERE run > 0") == []


@pytest.mark.parametrize("replaced", ["auditor", "defence"])
def test_a_superseded_run_knows_a_token_that_an_earlier_one_revoked(proxy, run, replaced):
    stale = run.rotate("tester")
    setattr(run, replaced, run.post_token(proxy.admin, role=replaced).expect(201).json["token"])
    second = run.roll_over()
    third = second.roll_over()
    third.rotate("tester")
    later = third.rotate("tester")  # The third run both issued and revoked it.
    stranger = proxy.create_run()
    stranger.roll_over()
    for _ in "in memory", "loaded again":
        second.call("GET", "/inbox", stale).expect(403, "permit_revoked")
        second.call("POST", "/tool-calls", stale, {"tool": "shell"}).expect(409, "run_sealed")
        second.call("GET", "/inbox", later).expect(401)
        stranger.call("GET", "/inbox", stale).expect(401)
        proxy.restart()


@pytest.mark.flags("--max-ids", "3")
def test_a_replier_displaces_only_the_ids_that_it_handed_out(proxy, run, coder, planner):
    start(run, planner, "elsewhere", receiver="planner")
    start(run, coder, "another's", sender="planner")
    start(run, coder, "in use")
    for number in range(8):
        start(run, coder, f"id {number}")
        assert has_task(run, "in use")
    assert count(proxy, "binding") == 2 + 2 + 6
    assert not has_task(run, "id 0")
    assert has_task(run, "elsewhere", receiver="planner")
    assert has_task(run, "another's", sender="planner")


def test_an_id_expires_after_thirty_days_without_use(proxy, run, coder):
    start(run, coder, "idle")
    start(run, coder, "busy")
    proxy.set_time(NOW + 29 * DAY)
    assert has_task(run, "busy") and enters(run, "busy", "tester")
    proxy.crash()
    assert not enters(run, "idle", "planner")
    proxy.set_time(NOW + 31 * DAY)
    wait_until(lambda: count(proxy, "binding") == 2)
    assert has_task(run, "busy") and not has_task(run, "idle")


@pytest.mark.parametrize("revoked", ["tester", "coder"])
def test_a_revocation_frees_tasks_and_opens_no_context(proxy, run, coder, revoked):
    start(run, coder, "id")
    run.revoke(revoked)
    wait_until(lambda: count(proxy, "binding") == 1)
    run.rotate(revoked)
    assert not has_task(run, "id")
    assert not enters(run, "id", "planner")
    assert enters(run, "id", "tester")


def test_an_answer_is_kept_for_a_day(proxy, run):
    def is_replayed(key):
        answer = run.send("planner", "tester", headers={"Idempotency-Key": key}).expect(202)
        return "Idempotent-Replayed" in answer.headers

    assert not any(is_replayed(f"old {number}") for number in range(130))  # Over one batch.
    proxy.set_time(NOW + 23 * HOUR)
    assert not is_replayed("new")
    proxy.crash()
    assert is_replayed("old 0")
    proxy.set_time(NOW + 25 * HOUR)
    wait_until(lambda: count(proxy, "answer") == count(proxy, "answer-age") == 1)
    assert is_replayed("new") and not is_replayed("old 0")


def test_a_part_goes_with_its_last_run_and_waits_for_its_first(proxy):
    def post(text):
        body = {"documents": [digest(text)]}
        return proxy.call("POST", "/v1/snapshots", proxy.admin, body).expect(201).json["part"]

    def members(part):
        return {"claims": {"retrievalAttested": True}, "snapshot": {"parts": [part]}}

    proxy.set_time(NOW)
    kept, dropped, again, waiting = map(post, (b"kept", b"dropped", b"posted again", b"waiting"))
    first, *doomed = (proxy.create_run(**members(part)) for part in (kept, dropped, again))
    successor = first.roll_over()
    delete(first)
    for each in doomed:
        each.seal()
        delete(each)
    proxy.restart()  # A start brings on a survey.
    aging = "SELECT 1 FROM facts WHERE kind = 'unused-part' AND length(value) > 1"
    wait_until(lambda: len(proxy.sql(aging)) >= 2)
    proxy.set_time(NOW + 2 * HOUR)
    proxy.post_run(**members(dropped)).expect(400, naming="post it")
    post(b"posted again")
    proxy.restart()
    wait_until(lambda: count(proxy, "snapshot-part") == 3)
    for part in again, waiting:
        proxy.create_run(**members(part))
    assert successor.retrieve("coder", digest(b"kept")).json["entry"]["admitted"]
