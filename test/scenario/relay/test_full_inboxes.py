"""However much waits in inboxes, each commit and each turn of the loop handles a bounded part."""

import contextlib
import json

import pytest
from harness.cluster import Cluster
from harness.usage import entry
from harness.waiting import in_background, wait_until

pytestmark = pytest.mark.both_stores

MIB = 1 << 20
MANY = 5000
BATCH = 128
CUT = {"event": "decision", "basis": "fixed_schedule", "cut": [["planner", "tester"]]}
RESTORE = {"event": "decision", "basis": "fixed_schedule", "edges": "complete"}


def count(proxy, table, condition="true"):
    return proxy.sql(f"SELECT count(*) FROM {table} WHERE {condition}")[0][0]


def inbox_facts(proxy):
    return count(proxy, "facts", "kind IN ('letter', 'letter-body', 'inbox-loose', 'watchdog')")


def full_run(proxy, messages=MANY, **members):
    """A run in which planner has so many messages waiting for tester. They are copies of one, made
    in the store, and the run is not in memory."""
    run = proxy.create_run(**members)
    run.send("planner", "tester", "poison").expect(202)
    proxy.stop()
    proxy.sql(
        "WITH RECURSIVE ids (id) AS (SELECT 2 UNION ALL SELECT id + 1 FROM ids"
        f" WHERE id < {messages}) INSERT INTO facts SELECT run, kind, name, id, value"
        " FROM facts, ids WHERE kind IN ('letter', 'letter-body')"
    )
    last = json.dumps({"last": messages}).encode()
    proxy.sql("UPDATE facts SET value = ? WHERE kind = 'counter' AND name = 'letter'", last)
    proxy.start()
    return run


@contextlib.contextmanager
def failing(proxy, operation, condition):
    """Within the block, the store fails any commit that does this to such a fact."""
    trigger = f"CREATE TRIGGER fail BEFORE {operation} ON facts FOR EACH ROW WHEN ({condition})"
    if proxy.flag("--store"):
        body = "BEGIN RAISE 'no'; END"
        proxy.sql(f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$")
        proxy.sql(f"{trigger} EXECUTE FUNCTION fail()")
    else:
        proxy.sql(f"{trigger} BEGIN SELECT RAISE(ABORT, 'no'); END")
    yield
    proxy.sql("DROP FUNCTION fail CASCADE" if proxy.flag("--store") else "DROP TRIGGER fail")


def back_to_back(proxy, run, *requests):
    """Posts on one connection without waiting, so that only a few commits come between them."""
    with proxy.connect() as client:
        for number, (path, members) in enumerate(requests, 1):
            body = json.dumps(members).encode()
            lines = [f"Content-Length: {len(body)}"]
            lines += ["Connection: close"] * (number == len(requests))
            client.start("POST", run.path + path, proxy.admin, *lines, body=body)
        assert client.read_to_end().count(b"HTTP/1.1 20") == len(requests)


def entries(proxy, text):
    return proxy.sql("SELECT count(*) FROM entries WHERE body LIKE ?", f"%{text}%")[0][0]


def commits(proxy):
    return proxy.metric("cordon_commits_total")


def test_dead_messages_stay_dead_and_are_refusals_once_the_edge_is_back(proxy):
    run = full_run(proxy)
    run.send("coder", "tester", "sound").expect(202)
    back_to_back(proxy, run, ("/events", CUT), ("/events", RESTORE))
    run.send("planner", "tester", "fresh").expect(202)
    assert run.bodies("tester") == ["sound", "fresh"]

    run.seal().expect(200)
    dropped, refused = entries(proxy, '"dropped":true'), entries(proxy, '"permit_revoked"')
    assert dropped >= BATCH and refused > 0 and dropped + refused == MANY
    assert commits(proxy) >= MANY / BATCH
    assert inbox_facts(proxy) == 0


@pytest.mark.parametrize("loaded", [True, False])
def test_the_entries_of_a_cut_follow_unasked_after_a_crash(proxy, loaded):
    run = full_run(proxy)
    if loaded:
        run.messages("coder")
    with failing(proxy, "DELETE", f"OLD.kind = 'letter' AND OLD.number > {BATCH}"):
        run.change(cut=CUT["cut"])
        proxy.kill()
    assert entries(proxy, '"dropped":true') == BATCH

    proxy.start()
    wait_until(lambda: inbox_facts(proxy) == 0)
    assert entries(proxy, '"dropped":true') == MANY


def test_the_entries_of_a_cut_follow_unasked_on_the_node_that_takes_over(store, tmp_path):
    with Cluster(store, tmp_path) as cluster:
        owner = cluster.add_node()
        run = full_run(owner, 500)
        with failing(owner, "DELETE", f"OLD.kind = 'letter' AND OLD.number > {BATCH}"):
            run.change(cut=CUT["cut"])
            other = cluster.add_node()
            owner.stop()
        wait_until(lambda: inbox_facts(other) == 0)
        assert entries(other, '"dropped":true') == 500


def test_the_entries_of_a_cut_follow_unasked_after_a_failed_commit(proxy):
    run = full_run(proxy, 500)
    with failing(proxy, "DELETE", f"OLD.kind = 'letter' AND OLD.number > {BATCH}"):
        run.change(cut=CUT["cut"])
        wait_until(lambda: proxy.metric("cordon_failed_commits_total"))
    wait_until(lambda: inbox_facts(proxy) == 0)
    assert entries(proxy, '"dropped":true') == 500


def test_a_rollover_waits_for_the_entries_and_sends_wait_for_it(proxy):
    run = full_run(proxy, alias="team")
    run.send("coder", "tester", "before").expect(202)
    rolled = in_background(back_to_back, proxy, run, ("/events", CUT), ("/rollover", {}))
    team, sent = run.named("team"), ["before"]
    while not rolled.done():
        sent.append(str(len(sent)))
        team.send("coder", "tester", sent[-1]).expect(202)
    rolled.result()

    assert run.state()["entries"] == 2 + MANY
    assert team.bodies("tester", limit=10000) == sent


def test_a_rollover_rewrites_no_message_and_its_predecessor_can_go(proxy):
    run = full_run(proxy, 2000)
    large = "x" * MIB
    last = run.send("coder", "tester", large).json["id"]
    with failing(proxy, "UPDATE", "OLD.kind IN ('letter', 'letter-body')"):
        successor = run.roll_over(agents=["aide", "coder", "planner", "tester"])
    run.call("DELETE", "", proxy.admin).expect(204)
    wait_until(lambda: count(proxy, "runs") == 1)

    for _ in "in memory", "from the store":
        [first] = successor.messages("tester", limit=1)
        assert (first["id"], first["sender"], first["body"]) == (1, "planner", "poison")
        proxy.restart()
    assert successor.bodies("tester", after=last - 1) == [large]


def test_a_long_acknowledgement_takes_many_commits(proxy):
    run = full_run(proxy)
    assert [message["id"] for message in run.messages("tester", after=MANY - 1)] == [MANY]
    assert commits(proxy) >= MANY / BATCH
    assert inbox_facts(proxy) == 2


def test_a_seal_erases_in_batches_and_goes_on_after_a_crash(proxy):
    run = full_run(proxy)
    with failing(proxy, "DELETE", f"OLD.kind = 'letter' AND OLD.number > {BATCH}"):
        run.seal()
        proxy.kill()
    assert count(proxy, "facts", "kind = 'letter'") == MANY - BATCH

    proxy.start()
    wait_until(lambda: inbox_facts(proxy) == 0)
    assert run.state()["sealed"]


def test_a_large_body_is_written_and_erased_a_piece_to_a_commit(proxy):
    run = proxy.create_run()
    body = "".join(f"{number:07}\n" for number in range(4 * MIB // 8 + 1))
    sent = run.send("planner", "tester", body).expect(202).json["id"]
    assert commits(proxy) > 16
    proxy.restart()
    assert run.bodies("tester") == [body]

    assert run.bodies("tester", after=sent) == []
    wait_until(lambda: inbox_facts(proxy) == 0)
    assert commits(proxy) > 16


def test_a_crash_leaves_no_piece_of_a_body_for_good(proxy):
    run = proxy.create_run()
    with failing(proxy, "DELETE", "OLD.kind = 'inbox-loose'"):
        run.send("planner", "tester", bytes(MIB)).expect(503)
        proxy.kill()
    assert count(proxy, "facts", "kind = 'letter-body'") > 0

    proxy.start()
    wait_until(lambda: inbox_facts(proxy) == 0)
    assert run.messages("tester") == []


def test_a_large_body_that_was_stored_whole_is_read_and_erased(proxy):
    run = proxy.create_run()
    sent = run.send("planner", "tester", "x" * MIB).json["id"]
    proxy.sql("DELETE FROM facts WHERE kind = 'letter-body' AND length(name) > 0")
    proxy.sql("UPDATE facts SET value = ? WHERE kind = 'letter-body'", b"x" * MIB)
    assert run.bodies("tester") == ["x" * MIB]
    run.messages("tester", after=sent)
    wait_until(lambda: inbox_facts(proxy) == 0)


def test_a_refused_body_is_never_stored(proxy):
    run = proxy.create_run(edges=[])
    with failing(proxy, "INSERT", "NEW.kind = 'letter-body'"):
        run.send("planner", "tester", bytes(MIB)).expect(403, "edge_absent")


@pytest.mark.parametrize(
    "flags",
    [
        ("--max-waiting-bytes", "3K", "--max-inbox-bytes", "2K"),
        ("--max-waiting-messages", 3, "--max-inbox-messages", 2),
    ],
)
def test_one_sender_is_limited_across_all_inboxes(start_proxy, flags):
    run = start_proxy(*flags).create_run()
    for receiver in "tester", "tester", "coder":
        run.send("planner", receiver, bytes(1024)).expect(202)
    run = run.roll_over()
    run.send("planner", "coder", bytes(1024)).expect(429, "inbox_full", naming=flags[0])
    run.send("tester", "coder", bytes(1024)).expect(202)
    run.change(cut=CUT["cut"])
    run.send("planner", "coder", bytes(1024)).expect(202)


@pytest.mark.sqlite
@pytest.mark.flags("--denied-burst", 100, "--denied-rate", 1)
def test_reading_a_full_inbox_again_and_again_is_throttled(proxy):
    run = full_run(proxy, 1000)
    answers = [run.inbox("tester", limit=10000) for _ in range(20)]
    assert len(answers[0].json["messages"]) == 1000
    assert "throttled" in {answer.code for answer in answers}
    assert run.state()["entries"] < 1000 + 2 * 100


@pytest.mark.sqlite
@pytest.mark.plain
@pytest.mark.flags("--max-buffered-bytes", "128M")
def test_reads_at_once_of_a_body_that_grows_as_json_stay_within_the_buffers(proxy):
    run = proxy.create_run()
    run.send("planner", "tester", b"\n" * (15 * MIB)).expect(202)
    with contextlib.ExitStack() as stack:
        readers = [stack.enter_context(proxy.connect()) for _ in range(8)]
        for reader in readers:
            reader.start("GET", run.path + "/inbox", run.tokens["tester"])
        statuses = {reader.socket.recv(12)[-3:] for reader in readers}
    assert statuses == {b"200", b"503"}
    peak_kib = entry(proxy, "status").read_text().partition("VmHWM:")[2].split()[0]
    assert int(peak_kib) < 128 * 1024
