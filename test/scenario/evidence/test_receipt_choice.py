"""The operator chooses a receipt's subject and start. The verifier and the report both say what
that choice leaves out."""

import pytest
from console.reports import sections
from harness import canonical, cordon, digest
from harness.records import URI, relay
from harness.signing import PROOF, download, served_key
from harness.tracing import deliver
from harness.verdicts import told


@pytest.fixture
def spread(proxy):
    """Entries 1 to 3: bad -> b, b -> c, and the isolation of bad, which isolates `leaf` too."""
    edges = [["bad", "b"], ["b", "c"], ["c", "b"], ["quiet", "b"], ["leaf", "bad"]]
    run = proxy.create_run(agents=["bad", "b", "c", "leaf", "quiet"], edges=edges)
    deliver(run, "bad", "b")
    deliver(run, "b", "c")
    run.isolate("bad")
    return run


def warned(run):
    """The lines labelled `warning`. Each page must show every line that the verifier flags."""
    folder, key = download(run), served_key(run.proxy)
    (folder / PROOF).write_bytes(run.get("/" + PROOF).expect(200).body)
    remarks = told(folder, "--key", key)
    for page in (
        cordon("report", folder, "--key", key).stdout,
        run.get("/report.html").body.decode(),
    ):
        shown = sections(page)["warnings"]
        assert all(remark["text"] in shown for remark in remarks if remark["warning"]), shown
    return [remark["text"] for remark in remarks if remark["label"] == "warning"]


def test_an_honest_receipt_gets_no_warning(spread):
    assert warned(spread) == []


def test_a_receipt_that_starts_after_the_spread(spread):
    spread.seal(subject="bad", fromSeq=3).expect(200)
    assert warned(spread) == [
        "THE RECEIPT STARTS LATE, at entry 3: "
        "from entry 0, bad reached 2 of the other agents (deliveries: 2, tool calls: 0)"
    ]
    assert (
        "from entry 0 on, it reached 2"
        in sections(spread.get("/report.html").body.decode())["through"]
    )


def test_a_receipt_for_an_agent_that_was_never_isolated(spread):
    spread.seal(subject="quiet").expect(200)
    line = "entry 3: THE RECEIPT IS FOR quiet, but {} was isolated: from entry 0, it reached {}"
    assert warned(spread) == [
        line.format(*each) + " of the other agents" for each in [("bad", 2), ("leaf", 0)]
    ]


def test_a_receipt_for_a_decoy_that_was_isolated_too(spread):
    spread.isolate("quiet")
    spread.seal(subject="quiet").expect(200)
    [line] = warned(spread)
    assert "but bad was isolated" in line and "it reached 2" in line


def test_too_many_agents_to_compare_are_still_named(tmp_path):
    record = relay(["a", "b"])
    record["agents"] += [f"z{n:04}" for n in range(4096)]
    last = record["entries"][-1]
    cut = {"event": "decision", "basis": "fixed_schedule", "responseFunction": "isolation"}
    cut |= {"edges": [], "removed": [["a", "b"]], "added": [], "isolated": record["agents"]}
    record["entries"].append(cut | {"seq": 2, "prev": digest(last), "at": last["at"]})
    receipt = {
        "contractId": URI + "blast-radius-receipt",
        "journal": {"runId": "demo", "head": digest(record["entries"][-1]), "entries": 3},
        "subject": "b",
        "fromSeq": 0,
        "reached": {"agents": [], "deliveries": 0, "toolCalls": 0},
    }
    for name, value in ("record.json", record), ("receipt.json", receipt):
        (tmp_path / name).write_bytes(canonical(value))
    assert "entry 2: THE RECEIPT IS FOR b, but a was isolated: follow it with --reach" in [
        remark["text"] for remark in told(tmp_path)
    ]
