"""libcordon-verify as a C programmer gets it: installed, and found with pkg-config."""

import re
import shutil

import pytest
from harness import cordon
from harness.programs import BUILD, ROOT, build_setting
from harness.signing import download, own_key, served_key
from harness.tlog import History, Log
from harness.tools import compile_against, tool

ALLOW, DENY, NO_VERDICT = "012"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the library, a program that uses it, and two exports with different keys."""
    folder = tmp_path_factory.mktemp("library")
    tool("cmake", "--install", BUILD, "--component", "library", "--prefix", folder / "prefix")
    sanitizers = build_setting("CORDON_SANITIZE")
    flags = [f"-fsanitize={sanitizers}"] if sanitizers else []
    compile_against(folder / "prefix", ROOT / "test/scenario/c/audit.c", folder / "audit", *flags)
    for name in "export", "other":
        cordon("demo", "--out", folder / name)
    return folder


def audit(folder, *arguments):
    """The decision, reason, run and detail for each path."""
    return [line.split("|") for line in tool(folder / "audit", *arguments, cwd=folder).splitlines()]


def test_it_exports_what_the_header_declares_and_no_more(folder):
    header = (folder / "prefix/include/cordon/verify.h").read_text()
    [library] = folder.glob("prefix/**/libcordon-verify.so.0")
    symbols = tool("nm", "--dynamic", "--defined-only", library)
    exported = set(re.findall(r" [^A] (\w+)", symbols))
    assert exported == set(re.findall(r"(cordon_\w+)\(", header))


def test_one_verifier_allows_denies_and_allows_again(folder):
    shutil.copytree(folder / "export", folder / "cut")
    (folder / "cut/manifest.dsse.json").unlink()
    first, forged, cut, absent, again = audit(
        folder, "key=export/key.pem", "export", "other", "cut", "absent", "export"
    )
    assert first == again == [ALLOW, "blast_radius_consistent", "demo", ""]
    assert (forged[0], forged[2]) == (DENY, "")
    assert cut[:2] == [DENY, "export_incomplete"] and "cut/manifest.dsse.json" in cut[3]
    assert absent[:3] == [NO_VERDICT, "", ""] and "No such file" in absent[3]


def test_a_changed_entry_is_named(folder):
    record = (folder / "export/record.json").read_text()
    (folder / "changed.json").write_text(record.replace('"seq":2', '"seq":3', 1))
    [(decision, reason, _, detail)] = audit(folder, "changed.json")
    assert (decision, reason) == (DENY, "chain_seq_gap") and detail.startswith("entry 2: ")


@pytest.mark.parametrize(
    ("met", "unmet"),
    [
        ("claim=channelsClosed", "claim=writesBound"),
        ("checkpoint=export/checkpoint.txt", "checkpoint=other/checkpoint.txt"),
    ],
)
def test_demands_bind(folder, met, unmet):
    before, after = audit(folder, "key=export/key.pem", met, "export", unmet, "export")
    assert (before[0], after[0]) == (ALLOW, DENY)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["claim=chanelsClosed"], "chanelsClosed is not one of the claims"),
        (["key=export/record.json"], "a key is not a public key in PEM"),
        (["witness=w"], "a witness: a witness's key is written"),
        (["quorum=1"], "the quorum is more than"),
        (["origin=x"], "the origin: a log's origin is"),
        (["authority=export/key.pem"], "an authority holds no certificate"),
        (["key=absent"], "a key is NULL"),
        (["key=export/key.pem"] * 64, "a key can be given at most 64 times"),
        (["checkpoint=export/checkpoint.txt"] * 65, "a checkpoint can be given at most 64 times"),
    ],
)
def test_a_setting_that_failed_is_never_passed_over(folder, settings, cause):
    [(decision, _, _, detail)] = audit(folder, "key=export/key.pem", *settings, "export")
    assert decision == NO_VERDICT and detail.startswith(cause)


def test_the_demands_that_rest_on_others(folder, proxy, run, start_witness, authority):
    export, witnesses = download(run), [start_witness("a"), start_witness("b")]
    history = History(export)
    log = Log(own_key(proxy), [history.leaf("made", 1)], witnesses[:1])
    (export / "checkpoint.tlog-proof").write_bytes(log.proof(0, history.salt))
    log.leaves.append(history.leaf("checkpoint", 1, head=bytes(32)))
    (folder / "log.txt").write_bytes(log.text())
    a, b = [f"witness={witness.vkey}" for witness in witnesses]
    steps = [
        (a, "blast_radius_consistent"),
        (f"origin={log.origin}", "blast_radius_consistent"),
        (b, "witness_missing"),
        ("quorum=1", "blast_radius_consistent"),
        (f"authority={authority.ca}", "timestamp_missing"),
        ("log=log.txt", "log_contradiction"),
        ("sealed=", "not_sealed"),
    ]
    arguments = [word for setting, _ in steps for word in (setting, export)]
    verdicts = audit(folder, f"key={served_key(proxy)}", *arguments)
    assert [verdict[1] for verdict in verdicts] == [reason for _, reason in steps]
