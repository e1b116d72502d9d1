"""--json-full says all that the text says, whatever the verdict."""

import json

import pytest
from harness import canonical, digest
from harness.layer_records import KEY, sample, signed
from harness.records import BAD, GOOD, HEAD, receipt, record_of
from harness.tracing import make_line
from harness.verdicts import told, values, verifier


def warnings(remarks):
    return {remark["label"] for remark in remarks if remark["warning"]}


@pytest.fixture
def save(tmp_path):
    def write(value, name="record.json"):
        (tmp_path / name).write_bytes(canonical(value))
        return tmp_path / name

    return write


def test_an_allow(save):
    save(receipt(), "receipt.json")
    remarks = told(save(GOOD))
    assert values(remarks, "run") == [{"runId": "demo", "enforced": True, "agents": 2}]
    assert values(remarks, "head") == [{"head": HEAD}]
    assert values(remarks, "signed") == [{"signed": False}]
    assert values(remarks, "claimed") == [{"claims": ["channelsClosed"]}]
    assert values(remarks, "receipt") == [
        {"subject": "coder", "fromSeq": 0, "reached": 1, "deliveries": 39, "toolCalls": 0}
    ]
    assert warnings(remarks) == {"signed", "warning"}
    assert verifier(save(GOOD), "--json-full", "--json") == verifier(save(GOOD), "--json-full")


def test_a_denial_and_its_hint(save):
    assert values(told(save(BAD)), "cause") == [{"seq": 41}]
    slot = {"store": "s", "keyDigest": digest(b"k"), "valueDigest": digest(b"v"), "refused": False}
    later = save(record_of({"event": "write", "agent": "coder", **slot}))
    assert values(told(later), "hint") == [{"revision": "2.0"}]
    save(receipt(deliveries=1), "receipt.json")
    assert values(told(save(GOOD)), "cause") == [{"file": "receipt.json"}]


def test_no_verdict(save, tmp_path):
    record = save(GOOD)
    for args, cause in [
        ((tmp_path / "absent",), "absent: cannot be opened"),
        ((record, "--key", record), "is not a public key"),
        ((record, "--reach", "nobody"), "names no agent"),
        ((record, "--nonsense"), "a flag is unknown"),
        ((), "name exactly one record"),
    ]:
        [remark] = told(*args)
        assert remark["label"] == "cause" and cause in remark["text"]


def test_a_name_that_is_not_utf8_leaves_the_json_valid(tmp_path):
    status, out, _ = verifier(tmp_path / 'a"\udcff\n', "--json-full", errors="surrogateescape")
    assert status == 2 and 'a"\ufffd?: cannot' in json.loads(out.encode())["remarks"][0]["text"]


def test_a_layer_contract(save, tmp_path):
    (tmp_path / "key").write_bytes(KEY)
    path, key = save(signed(sample())), ("--key-file", tmp_path / "key", "--keyid")
    remarks = told(path, *key, "k", width=9)
    assert values(remarks, "guard") == [{"guard": "g", "allowed": 1, "sampleSize": 3}]
    assert warnings(remarks) == {"note"}
    assert [remark["label"] for remark in told(path, *key, "other")] == ["cause"]


def test_several_exports_and_a_reach(proxy, tmp_path):
    (tmp_path / "key.pem").write_text(proxy.public_key())
    ids = [run.id for run in make_line(proxy)]
    for name in ids:
        proxy.offline("export", name, "--out", tmp_path / name)
    remarks = told(*ids, "--key", "key.pem", "--reach", "a", cwd=tmp_path)
    assert [(f["export"], f["values"]["runId"]) for f in remarks if f["label"] == "run"] == [
        *enumerate(ids)
    ]
    assert values(remarks, "manifest") == [{"sealed": True}] * 3 + [{"sealed": False}]
    assert values(remarks, "reach")[2] == {"agent": "c", "from": "b", "runId": ids[3], "seq": 1}
    assert (
        remarks[-1]["label"] == "blind spot"
        and remarks[-1]["warning"]
        and "export" not in remarks[-1]
    )
    [cause] = told(ids[0], ids[2], "--key", "key.pem", cwd=tmp_path)
    assert cause["export"] == 1
