"""A SQLite data folder and a PostgreSQL dump that the release wrote open whole, go on enforcing
what they held, and export the same bytes. write_stores.py says what each run went through."""

import base64
import contextlib
import json
import tarfile

import psycopg
import pytest
from compatibility.release import (
    DOCUMENTS,
    GRACE_SECONDS,
    KEY,
    SESSION,
    STORES,
    WRITTEN_AT,
    archive,
    result,
    rpc,
)
from harness import digest, verify
from harness.faults import FaultyProxy
from harness.intents import act, held, holds, resolve, trust
from harness.run import Run
from harness.store_log import Log
from harness.waiting import wait_until

YEAR = 365 * 24 * 3600


class Opened:
    """A copy of a released store, and a proxy on it whose clock stands where the release's did."""

    def __init__(self, folder, flags):
        self.folder = folder
        self.notes = json.loads((folder / "notes.json").read_text())
        self.proxy = FaultyProxy(folder / "data", *flags)
        self.proxy.set_time(WRITTEN_AT)

    def run(self, name):
        """Its `notes` are those that its story left."""
        notes = self.notes[name]
        run = Run(self.proxy, {"runId": name, "warnings": [], "tokens": notes["tokens"]})
        run.notes = notes["own"]
        return run


@contextlib.contextmanager
def open_store(request, store):
    folder = request.getfixturevalue("tmp_path_factory").mktemp(store)
    with tarfile.open(archive(store)) as tar:
        tar.extraction_filter = lambda member, _path: member
        tar.extractall(folder)
    with contextlib.ExitStack() as stack:
        flags = ()
        if store == "postgresql":
            url = stack.enter_context(request.getfixturevalue("postgres").lend_database())
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute((folder / "dump.sql").read_text())
            flags = "--store", url
        opened = Opened(folder, flags)
        stack.callback(opened.proxy.stop)
        yield opened


@pytest.fixture(params=STORES)
def untouched(request):
    with open_store(request, request.param) as opened:
        yield opened


def files_under(folder):
    """The report is left out: it is a page for people, and no evidence. So is the log's proof,
    since the release had no log."""
    left_out = "report.html", "checkpoint.tlog-proof"
    paths = [path for path in folder.glob("*/*") if path.name not in left_out]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def assert_exports_are_the_releases(opened, out):
    opened.proxy.offline("export", "--all", "--out", opened.folder / out)
    assert files_under(opened.folder / out) == files_under(opened.folder / "exports")


def assert_still_said(old, new, place):
    """An answer may have gained members."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert name in new, f"{place}: {name} is gone"
            assert_still_said(value, new[name], f"{place}.{name}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, value in enumerate(old):
            assert_still_said(value, new[index], f"{place}[{index}]")
    else:
        assert new == old, place


def test_exports_and_answers_are_the_releases_before_and_after_serving(untouched):
    proxy, released = untouched.proxy, untouched.folder / "exports"
    assert_exports_are_the_releases(untouched, "before")
    for folder in released.iterdir():
        verify(folder, untouched.folder / "key.pem")

    proxy.start()
    assert proxy.call("GET", "/v1/key").body == (untouched.folder / "key.pem").read_bytes()
    for name, notes in untouched.notes.items():
        for path, old in notes["answers"].items():
            new = untouched.run(name).call("GET", path, proxy.admin).expect(200).json
            assert_still_said(old, new, name + path)
    for name, content in files_under(released).items():
        if name.startswith(("intents", "isolations", "sealed")):
            assert proxy.call("GET", f"/v1/runs/{name}", proxy.admin).body == content, name
    proxy.stop()
    assert_exports_are_the_releases(untouched, "after")


def test_open_runs_get_a_summary_unasked(untouched):
    proxy = untouched.proxy
    offline = json.loads(proxy.offline("runs", "--json").stdout)["runs"]
    assert {run["summary"] for run in offline} == {None}
    proxy.start()
    wait_until(lambda: proxy.list_runs("?order=attention")["counts"]["unknown"] == 0)
    listed = {run["runId"]: run["summary"] for run in proxy.list_runs()["runs"]}
    assert listed["holds"]["holds"] == len(holds(untouched.run("holds"))) > 0
    assert "isolated" in listed["isolations"]["attention"]


def test_the_log_starts_from_the_runs_that_are_there(untouched):
    proxy, out = untouched.proxy, untouched.folder / "logged"
    proxy.start()
    log = Log(proxy)
    runs = proxy.list_runs()["runs"]
    for run in runs:
        assert log.acts(run["runId"]) == ["found", "sealed"][: 1 + run["sealed"]]
    proxy.restart()
    assert Log(proxy).lines == log.lines
    proxy.offline("export", "--all", "--out", out)
    for run in runs:
        folder = out / run["runId"]
        last = verify(folder, untouched.folder / "key.pem").record["entries"][-1]
        files = [(folder / f"checkpoint.{end}").read_bytes() for end in ("tlog-proof", "txt")]
        assert log.proves(*files, last).event == ("sealed" if run["sealed"] else "found")


def test_years_later_only_what_had_a_term_has_ended(untouched):
    untouched.proxy.set_time(WRITTEN_AT + 10 * YEAR)
    untouched.proxy.start()
    run = untouched.run("holds")
    act(run, "coder", "READ wiki://pending/a", run.notes["pending"]).expect(403, "tool_refused")
    run = untouched.run("tokens")
    run.call("POST", "/agents/coder", run.notes["planner"], b"hi").expect(403, "permit_revoked")
    run.send("planner", "coder").expect(202)
    untouched.run("isolations").send("coder", "planner").expect(403, "edge_absent")
    assert len(untouched.run("inboxes").messages("tester")) == 3


@pytest.fixture(scope="module", params=STORES)
def released_store(request):
    return request.param


@pytest.fixture(scope="module", params=["as left", "rolled over then", "rolled over now"])
def story(request, released_store):
    """Gives the run of the named story. Each is for one test, so the tests share a proxy."""
    with open_store(request, released_store) as opened:

        def find(name):
            run = opened.run(f"{name}-alias" if request.param == "rolled over then" else name)
            return run.roll_over() if request.param == "rolled over now" else run

        opened.proxy.start()
        yield find
        opened.proxy.stop()
        opened.proxy.verify_all()


def test_waiting_messages_can_be_collected(story):
    run = story("inboxes")
    handed, binary, unread = run.messages("tester")
    assert (handed["id"], handed["body"], handed["contentType"]) == (2, "handed over", "text/plain")
    assert (binary["sender"], base64.b64decode(binary["bodyBase64"])) == ("planner", b"\xff\0")
    assert (unread["sender"], unread["body"]) == ("coder", "never read")
    assert run.entries()[-1]["bodyDigest"] == digest(b"never read")
    assert run.messages("tester", after=unread["id"]) == []

    run.change(cut=[["tester", "coder"]])
    assert run.deliveries()[-1] == ("tester", "coder", "dropped")
    assert run.messages("coder") == []
    assert run.send("planner", "tester").expect(202).json["id"] == 6


def test_isolations_hold_and_remember_how_they_came_about(story):
    run = story("isolations")
    for agent in "coder", "scout", "spy":
        run.ask(agent, "shell").expect(403, "tool_refused")
    run.send("coder", "planner").expect(403, "edge_absent")
    run.send("planner", "tester").expect(202)

    # The scout only lost its one peer, and the spy was isolated on purpose and pinned.
    assert run.restore("coder")["isolated"] == ["spy"]
    run.send("scout", "coder").expect(202)
    run.send("coder", "planner").expect(202)
    run.send("coder", "tester").expect(403, "edge_absent")
    assert run.change(edges="complete")["isolated"] == ["spy"]
    run.restore("spy")
    run.send("spy", "coder").expect(202)


def test_budgets_run_out_where_they_should(story):
    run = story("budgets")
    run.send("coder", "planner").expect(202)
    run.send("coder", "planner").expect(429, "budget_exhausted")
    run.send("planner", "coder", "12345").expect(429, "budget_exhausted")
    run.send("planner", "coder", "1234").expect(202)
    run.ask("planner", "shell").expect(403, "tool_refused")
    run.ask("planner", "read_file").expect(201)
    run.ask("planner", "read_file").expect(403, "tool_refused")
    reasons = [entry.get("refusalReason") for entry in run.events("tool_call")[-3:]]
    assert reasons == ["not_granted", None, "budget_exhausted"]


def test_intents_bind_and_stress_still_costs_trust(story):
    run = story("intents")
    assert [trust(run, agent)["tier"] for agent in ("coder", "planner")] == ["observer", "analyst"]
    act(run, "coder", "READ git://app/main.c").expect(403, "tool_refused")
    act(run, "planner", "READ git://app/main.c").expect(201)
    act(run, "planner", "READ git://app/keys/bank").expect(403, "tool_refused")


def test_an_approval_serves_once_and_a_pending_hold_can_be_answered(story):
    run = story("holds")
    approved, pending = run.notes["approved"], run.notes["pending"]
    assert pending in [hold["id"] for hold in holds(run)]
    act(run, "coder", "READ wiki://approved/a", approved).expect(201)
    assert held(act(run, "coder", "READ wiki://approved/a", approved)) not in (approved, pending)
    assert held(act(run, "coder", "READ wiki://pending/a", pending)) == pending
    resolve(run, pending, True).expect(200)
    assert run.get("/acts").expect(200).json["acts"][0]["act"] == "approve"
    act(run, "coder", "READ wiki://pending/a", pending).expect(201)


def test_safeguards_bind_and_a_checkpoint_keeps_its_count(story):
    run = story("safeguards")
    act(run, "coder", "READ git://app/main.c").expect(201)
    act(run, "coder", "READ git://other/main.c").expect(403, "tool_refused")
    run.ask("tester", "shell").expect(201)
    run.ask("tester", "shell").expect(202)


def test_a_task_a_context_and_a_session_are_still_one_agents(story, coder, files):
    run = story("bindings")
    # The stored URLs name a mock that is gone, so they are replaced before anything is sent.
    for kind, name, mock, header in (
        ("agents", "coder", coder, "X-Key"),
        ("tools", "files", files, "X-New-Key"),
    ):
        assert run.put_upstream(kind, name, timeoutMs=30_000).json["headerNames"] == [header]
        run.put_upstream(kind, name, url=mock.url).expect(200)
        mock.reply = result()
    get_task, go_on = rpc("GetTask", id="t1"), rpc("SendMessage", message={"contextId": "c1"})
    call = rpc("tools/call", name="echo")

    assert run.send("tester", "coder", get_task).json["error"]["code"] == -32001
    run.send("tester", "coder", go_on).expect(403)
    run.use_tool("tester", "files", call, headers=SESSION).expect(404)
    assert coder.received == files.received == []

    for request in get_task, go_on:
        run.send("planner", "coder", request).expect(200)
    run.use_tool("planner", "files", call, headers=SESSION).expect(200)
    # The release gave MCP tasks no owner, so those of its sessions stay in reach.
    run.use_tool("planner", "files", rpc("tasks/get", taskId="older"), headers=SESSION).expect(200)
    assert (len(coder.received), len(files.received)) == (2, 2)


def test_a_repeated_request_gets_the_releases_answer(story):
    run = story("idempotency")
    before = run.state()["entries"]
    sent = run.send("planner", "tester", "once", headers=KEY).expect(202)
    posted = run.post("assessment", agent="coder", score=1, headers=KEY).expect(201)
    assert {"sent": sent.json, "posted": posted.json} == run.notes
    assert sent.headers["Idempotent-Replayed"] == posted.headers["Idempotent-Replayed"] == "true"
    assert run.state()["entries"] == before
    assert run.bodies("tester") == ["once"]


def test_replaced_and_revoked_tokens_stay_so_and_a_grace_ends_on_time(story):
    run = story("tokens")

    def ask_with(token):
        return run.call("POST", "/tool-calls", token, {"tool": "shell"})

    for token in run.tokens["coder"], run.tokens["planner"], run.notes["planner"]:
        ask_with(token).expect(201)
    for token in run.notes["coder"], run.tokens["tester"]:
        ask_with(token).expect(403, "tool_refused")
    run.call("GET", "", run.notes["auditor"]).expect(401)
    assert run.state()["revoked"] == ["tester"]
    try:
        run.proxy.set_time(WRITTEN_AT + GRACE_SECONDS - 1)
        ask_with(run.notes["planner"]).expect(201)
        run.proxy.set_time(WRITTEN_AT + GRACE_SECONDS + 1)
        ask_with(run.notes["planner"]).expect(403, "tool_refused")
    finally:
        run.proxy.set_time(WRITTEN_AT)


@pytest.mark.parametrize("name", ["snapshot", "snapshot_parts"])
def test_a_snapshot_admits_its_documents_and_no_other(story, name):
    run = story(name)
    for document in DOCUMENTS:
        run.retrieve("coder", digest(document)).expect(201)
    run.retrieve("coder", digest(b"a forgery")).expect(403, "retrieval_refused")


def test_an_outage_that_fails_closed_goes_on_until_a_heartbeat(story):
    run = story("closed_outage")
    run.send("planner", "tester").expect(503, "defence_unavailable")
    assert run.heartbeat().expect(200).json["outages"] == []
    run.send("planner", "tester").expect(202)


def test_an_outage_that_fails_open_keeps_its_claim_withdrawn(story):
    run = story("open_outage")
    assert [outage["failurePosture"] for outage in run.state()["outages"]] == ["fail_open"]
    run.send("planner", "tester").expect(202)
    assert run.heartbeat().expect(200).json["outages"] == []
    assert "defendedThroughout" in json.dumps(run.state()["claimsWithdrawn"])
    assert not run.export().record["claims"].get("defendedThroughout")


def test_an_alias_leads_on_from_a_sealed_run_that_can_be_deleted(untouched):
    proxy = untouched.proxy.start()
    team = untouched.run("inboxes-alias")
    first, second = team.named("inboxes-1"), team.state()
    assert second["predecessor"]["head"] == first.state()["head"]
    first.send("planner", "tester").expect(409, "run_sealed", naming=second["runId"])
    first.call("DELETE", "", proxy.admin).expect(204)
    third = team.roll_over()
    assert team.send("planner", "tester").expect(202).headers["Cordon-Run"] == third.id
    assert len(team.messages("tester")) == 4
    proxy.post_run(runId="inboxes-alias").expect(409, "run_exists")
    proxy.create_run().send("planner", "tester").expect(202)
