"""What cordon-verify tells a person about a record that it allows."""

import json

import pytest
from harness import canonical, cordon, digest
from harness.records import CUT, FORTH, REOPEN, RESTART, message, record_of, relay
from harness.verdicts import no_verdict, sections, verifier

AT = "(2026-03-01T12:00:00Z)"


@pytest.fixture
def tell(tmp_path):
    def write_and_run(record, *flags):
        (tmp_path / "record.json").write_text(json.dumps(record))
        return verifier("record.json", *flags, cwd=tmp_path)

    return write_and_run


def test_isolations_and_reopenings_are_listed_up_to_a_cap(tell):
    told = sections(tell(record_of(*[CUT, REOPEN] * 11)))
    assert told["isolated"][1] == f"coder from entry 3 {AT} to entry 4 {AT}"
    assert told["warning"][0] == (
        "entry 2: a fail_open fallback opened the graph (edges added: 1, isolations ended: 1)"
    )
    assert told["isolated"][8:] == told["warning"][8:] == ["and 3 more"]


def scored(score):
    return {
        "event": "assessment",
        "agent": "coder",
        "score": score,
        "availability": "scored",
        "witness": "EXTERNAL",
    }


@pytest.mark.parametrize(
    ("events", "cited", "warning"),
    [
        ([CUT, RESTART, scored(9), scored(0)], (2, 4), None),
        ([RESTART, CUT, scored(0)], (1, 3), "a restart from before its isolation at entry 2"),
        (
            [CUT, RESTART, scored(0), scored(5)],
            (2, 3),
            "the assessment at entry 3, but failed a newer one at entry 4",
        ),
    ],
)
def test_an_admission_on_stale_evidence_is_pointed_out(tell, events, cited, warning):
    entries = record_of(*events)["entries"]
    admission = {
        "event": "restoration",
        "agent": "coder",
        "admitted": True,
        "threshold": 5,
        "ruleDigest": digest(b""),
        "evidence": [digest(entries[seq]) for seq in cited],
    }
    wanted = warning and [f"entry {len(entries)}: coder was admitted on {warning}"]
    assert sections(tell(record_of(*events, admission))).get("warning") == wanted


def test_reach_gives_each_path(tell):
    record = relay(list("abcdefghij"))
    paths = sections(tell(record, "--reach", "a"))["reach"]
    assert paths[1:3] == ["a -> b (entry 1)", "a -> b (entry 1) -> c (entry 2)"]
    assert paths[9].startswith("... b -> c (entry 2) -> d")
    assert sections(tell(record, "--reach", "a", "--from-seq", "2"))["reach"] == [
        "from entry 2, a reached 0 of the other agents (deliveries: 0, tool calls: 0)"
    ]


def test_a_path_is_the_first_contact_that_landed(tell):
    record = record_of(CUT, message(FORTH, False, True), REOPEN, message(FORTH), message(FORTH))
    entries_first = dict(reversed(record.items()))
    paths = sections(tell(entries_first, "--reach", "coder"))["reach"]
    assert paths[1:] == ["coder -> planner (entry 4)"]


def test_a_path_may_lead_through_a_store(tell):
    slot = {
        "store": "notes",
        "keyDigest": digest(b"k"),
        "valueDigest": digest(b"v"),
        "refused": False,
    }
    write = {"event": "write", "agent": "coder", **slot}
    read = {"event": "store_read", "agent": "planner", "writer": {"agent": "coder"}, **slot}
    told = sections(tell(record_of(write, write, read), "--revision", "2.0", "--reach", "coder"))
    assert told["reach"][1:] == ["coder -> a store (entry 2) -> planner (entry 3)"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--reach nobody", "names no agent"),
        ("--reach coder --from-seq 1", "past the last entry"),
        ("--reach coder --from-seq -1", "the number of an entry"),
        ("--reach coder --json", "cannot go with --json"),
        ("--from-seq 0", "needs --reach"),
    ],
)
def test_a_question_that_does_not_fit_is_refused(tell, flags, cause):
    assert cause in no_verdict(tell(record_of(), *flags.split()))


@pytest.mark.both_stores
def test_a_signed_folder_shows_its_checks_and_its_bad_news(proxy, run, tmp_path):
    early, key, out = tmp_path / "early.txt", tmp_path / "key.pem", tmp_path / "out"
    early.write_bytes(run.get("/checkpoint.txt").body)
    key.write_bytes(proxy.call("GET", "/v1/key").body)
    run.send("coder", "planner").expect(200)
    run.revoke("coder")
    run.set_policy("planner")
    entries = run.entries()
    cordon("export", run.state()["runId"], *proxy.place, "--out", out)
    first = digest(canonical(json.loads((out / "record.json").read_text())["entries"][0]))
    told = sections(verifier(out, "--key", key, "--checkpoint", early, "--expect-entry", first))

    key_id = json.loads((out / "record.dsse.json").read_text())["signatures"][0]["keyid"]
    count = len(entries)
    assert told["signed"] == [f"record, receipt, manifest by key {key_id}"]
    assert told["checkpoint"] == [
        f"early.txt pins 1 of {count} entries",
        f"the export's own pins {count} of {count} entries",
    ]
    assert told["as asked"] == [f"entry 0 is {first}"]
    assert told["manifest"] == ["NOT SEALED: the run may have gone on after this export"]
    assert told["tokens"] == [f"at entry {count - 1}: token-revoked, agent, coder"]
    assert told["policies"] == [f"at entry {count - 1}: policy, planner"]
    assert "continues" not in told


@pytest.mark.both_stores
def test_a_successor_shows_what_links_it_to_its_predecessor(proxy, run, coder, tmp_path):
    key = tmp_path / "key.pem"
    key.write_bytes(proxy.call("GET", "/v1/key").body)
    run.send("coder", "planner").expect(200)
    successor = run.roll_over()
    successor.put_upstream("agents", "coder", url=coder.url).expect(200)
    for each in run, successor:
        cordon("export", each.id, *proxy.place, "--out", tmp_path / each.id)

    told = sections(verifier(tmp_path / successor.id, "--key", key))
    end = run.state()
    name = f"run {run.id}, of {end['entries']} entries, whose head is"
    assert told["continues"] == [name, end["head"]]
    assert told["upstreams"] == ["at entry 0: agents/coder"]
    told = sections(verifier(tmp_path / run.id, "--key", key, "--expect-entry", end["head"]))
    assert (told["head"], told["manifest"]) == ([end["head"]], ["sealed"])
