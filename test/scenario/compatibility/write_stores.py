"""Writes sqlite.tar.xz and postgresql.tar.xz with the release's programs. Run it only to add a
story, and never to make a test pass. Build release.COMMIT with -DCORDON_TESTS=ON, and then:

    cd test/scenario
    CORDON_BUILD=THAT_BUILD ../../build/venv/bin/python -m compatibility.write_stores

An archive holds `data/` or `dump.sql`, the release's `exports/`, and in `notes.json` each run's
tokens and what the API said of it. The tokens and the signing key guard nothing else."""

import contextlib
import json
import re
import tarfile
import tempfile
import time
from pathlib import Path

from harness import Receiver, digest
from harness.faults import FaultyProxy
from harness.intents import act, bind, held, resolve
from harness.postgres import Postgres

from .release import DOCUMENTS, GRACE_SECONDS, KEY, STORES, WRITTEN_AT, archive, result, rpc

WATCHDOG_SECONDS = 30  # A test that ends an outage has this long before the next begins.

# A story leaves one kind of state in a new run. It returns the run and any notes for its test.


def inboxes(create, _mock):
    run = create()
    for body in "acknowledged", "handed over":
        run.send("planner", "tester", body, headers={"Content-Type": "text/plain"}).expect(202)
    assert len(run.messages("tester")) == 2
    assert run.bodies("tester", after=1) == ["handed over"]
    run.send("planner", "tester", b"\xff\0").expect(202)
    run.send("coder", "tester", "never read").expect(202)
    run.send("tester", "coder", "to be cut off").expect(202)
    return run, {}


def isolations(create, _mock):
    pairs = [("planner", "tester"), ("planner", "coder"), ("coder", "spy"), ("coder", "scout")]
    run = create(
        agents=["coder", "planner", "scout", "spy", "tester"],
        edges=[edge for a, b in pairs for edge in ([a, b], [b, a])],
    )
    run.isolate("spy", pin=True)
    assert run.isolate("coder")["isolated"] == ["coder", "scout", "spy"]
    return run, {}


def budgets(create, _mock):
    run = create(agents={"coder": {"policy": {"budget": {"messages": 3}}}, "planner": {}})
    run.set_policy("planner", budget={"bytes": 10, "toolCalls": 2}, tools=["read_*"])
    for _ in range(2):
        run.send("coder", "planner").expect(202)
    run.send("planner", "coder", "123456").expect(202)
    run.ask("planner", "read_file").expect(201)
    return run, {}


def intents(create, _mock):
    run = create()
    for agent in "coder", "planner":
        bind(run, agent, "READ git://app/**", e_base=76, r0=0.05, exclude=["git://app/keys/**"])
        act(run, agent, "READ git://app/main.c").expect(201)
    act(run, "coder", "READ git://app/keys/bank").expect(403)
    return run, {}


def holds(create, _mock):
    run = create()
    bind(run, "coder", {"description": "Read the documentation"})
    ids = {
        name: held(act(run, "coder", f"READ wiki://{name}/a")) for name in ("approved", "pending")
    }
    resolve(run, ids["approved"], True).expect(200)
    return run, ids


def accept(run, target, kind, **parameters):
    """Accepts a safeguard of the given kind, in a copy of a decision that Cordon made."""

    def post(body):
        return run.call("POST", "/assurances", run.defence, body).expect(201).json

    asked = {"target": target, "for": "planner", "contract": {"taskCategory": "coding"}}
    made = post(asked)["decision"]
    text = json.dumps(made).replace(made["assessmentId"], made["prediction"]["predictionId"])
    decision = json.loads(text)
    repeated = "assessmentId interactionId contractHash targetAgentId targetAgentVersion createdAt"
    safeguard = {name: decision[name] for name in repeated.split()} | {
        "safeguardId": made["assessmentId"],
        "safeguardCode": kind,
        "type": kind,
        "description": "Take care.",
        "rationale": "It is new.",
        "riskCodes": ["capability_fit"],
        "expectedImpact": 0,
        "status": "recommended",
    }
    kept = post({"decision": decision | {"safeguards": [safeguard]}})
    path = f"/assurances/{kept['id']}/safeguards/{safeguard['safeguardId']}"
    run.call("PUT", path, run.defence, {"status": "accepted", "parameters": parameters}).expect(200)


def safeguards(create, _mock):
    run = create()
    accept(
        run, "coder", "narrow_scope", scope=[{"resource": "git://app/**", "action_type": "READ"}]
    )
    accept(run, "tester", "add_checkpoint", after=2)
    run.ask("tester", "shell").expect(201)
    return run, {}


def bindings(create, mock):
    upstream = {"url": mock.url, "headers": {"X-Key": "the-upstreams-own"}}
    run = create(
        agents={"coder": upstream | {"protocol": "a2a"}, "planner": {}, "tester": {}},
        tools={"files": upstream | {"protocol": "mcp"}},
    )
    mock.reply = result(task={"id": "t1", "contextId": "c1"})
    run.send("planner", "coder", rpc("SendMessage", message={})).expect(200)
    mock.reply = result({"Mcp-Session-Id": "s1"})
    run.use_tool("planner", "files", rpc("initialize")).expect(200)
    run.put_upstream("tools", "files", headers={"X-New-Key": "another"}).expect(200)
    return run, {}


def idempotency(create, _mock):
    run = create()
    sent = run.send("planner", "tester", "once", headers=KEY).expect(202)
    posted = run.post("assessment", agent="coder", score=1, headers=KEY).expect(201)
    return run, {"sent": sent.json, "posted": posted.json}


def tokens(create, _mock):
    run = create()
    old = {"coder": run.rotate("coder"), "auditor": run.auditor}
    old["planner"] = run.rotate("planner", graceSeconds=GRACE_SECONDS)
    run.revoke("tester")
    run.auditor = run.post_token(run.proxy.admin, role="auditor").expect(201).json["token"]
    return run, old


def snapshot(create, _mock):
    return create(snapshot=[digest(document) for document in DOCUMENTS]), {}


def snapshot_parts(create, _mock):
    proxy = create.proxy
    bodies = [{"documents": [digest(document)]} for document in DOCUMENTS]
    parts = [proxy.call("POST", "/v1/snapshots", proxy.admin, body).json["part"] for body in bodies]
    return create(snapshot={"parts": parts}), {}


def closed_outage(create, _mock):
    return create(watchdog={"seconds": WATCHDOG_SECONDS}), {}


def open_outage(create, _mock):
    watchdog = {"seconds": WATCHDOG_SECONDS, "onFailure": {"failurePosture": "fail_open"}}
    return create(watchdog=watchdog, claims={"defendedThroughout": True}), {}


STORIES = [inboxes, isolations, budgets, intents, holds, safeguards, bindings, idempotency, tokens]
STORIES += [snapshot, snapshot_parts, closed_outage, open_outage]


class Maker:
    """Makes a story's run under the given names."""

    def __init__(self, proxy, **names):
        self.proxy, self.names = proxy, names

    def __call__(self, **members):
        return self.proxy.create_run(**self.names, **members)


def answers(run):
    """What the routes that only read say of a run."""
    paths = ["", "/holds", "/assurances", "/swarms"]
    paths += [f"/{kind}/{a}" for kind in ("policies", "intents", "trust") for a in run.tokens]
    found = {path: run.call("GET", path, run.proxy.admin) for path in paths}
    return {path: answer.json for path, answer in found.items() if answer.status == 200}


def tell_stories(proxy, mock):
    """Each story is told twice: in the run NAME, and in NAME-1, which is then rolled over under the
    alias NAME-alias."""
    told = {}
    for story in STORIES:
        name = story.__name__
        told[name] = story(Maker(proxy, runId=name), mock)
        told[f"{name}-alias"] = story(Maker(proxy, runId=f"{name}-1", alias=f"{name}-alias"), mock)

    time.sleep(WATCHDOG_SECONDS + 2)
    notes = {}
    for name, (run, own) in told.items():
        assert bool(run.state()["outages"]) == ("outage" in name)
        if name.endswith("-alias"):
            run.roll_over()
        secrets = {"defence": run.defence, "auditor": run.auditor, "agents": run.tokens}
        notes[name] = {"tokens": secrets, "own": own, "answers": answers(run.named(name))}

    sealed = proxy.create_run(runId="sealed")
    sealed.send("planner", "tester").expect(202)
    sealed.messages("tester")
    sealed.seal(subject="planner", fromSeq=1).expect(200)
    return notes


def dump(postgres, url):
    """Plain statements, with none of psql's own commands."""
    text = postgres.run("pg_dump", "--inserts", "--no-owner", "--no-privileges", url)
    return re.sub(r"^\\(un)?restrict .*\n", "", text, flags=re.M)


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mtime = WRITTEN_AT
    return None if member.name.endswith("report.html") else member


def write(store):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        mock = stack.enter_context(contextlib.closing(Receiver()))
        flags = ()
        if store == "postgresql":
            postgres = stack.enter_context(contextlib.closing(Postgres())).start()
            flags = "--store", postgres.create_database()
        proxy = FaultyProxy(folder / "data", *flags, env={"CORDON_ADMIN_TOKEN": "admin-" * 8})
        stack.callback(proxy.stop)
        proxy.set_time(WRITTEN_AT)
        notes = tell_stories(proxy.start(), mock)
        proxy.stop()

        proxy.offline("export", "--all", "--out", folder / "exports")
        (folder / "key.pem").write_text(proxy.offline("key").stdout)
        (folder / "notes.json").write_text(json.dumps(notes, indent=1))
        if flags:
            (folder / "dump.sql").write_text(dump(postgres, flags[1]))
        with tarfile.open(archive(store), "w:xz") as tar:
            for name in "dump.sql" if flags else "data", "exports", "key.pem", "notes.json":
                tar.add(folder / name, name, filter=anonymous)


if __name__ == "__main__":
    for each in STORES:
        write(each)
