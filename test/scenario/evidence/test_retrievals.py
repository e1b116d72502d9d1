"""Retrievals, against an RFC 9162 tree that is worked out here."""

import hashlib

import pytest
from harness import digest

pytestmark = pytest.mark.both_stores

ATTESTED = {"retrievalAttested": True}
OUTSIDE = digest(b"outside")


def documents(count):
    return [digest(b"document %d" % number) for number in range(count)]


def split(leaves):
    """RFC 9162, 2.1.1: the left part is the largest power of two below the size."""
    size = 1 << (len(leaves) - 1).bit_length() - 1
    return leaves[:size], leaves[size:]


def raw(text):
    return bytes.fromhex(text.removeprefix("sha256:"))


def root(leaves):
    if len(leaves) > 1:
        return digest(b"\1" + b"".join(raw(root(half)) for half in split(leaves)))
    return digest(b"\0" + raw(leaves[0]) if leaves else b"")


def path(leaves, document):
    """RFC 9162, 2.1.3.1, with the side on which each sibling stands."""
    if len(leaves) == 1:
        return []
    left, right = split(leaves)
    if document in left:
        return [*path(left, document), ["right", root(right)]]
    return [*path(right, document), ["left", root(left)]]


def post_part(proxy, part):
    return proxy.call("POST", "/v1/snapshots", proxy.admin, {"documents": part})


def assert_admitted(run, leaves, document):
    entry = run.retrieve("coder", document).expect(201).json["entry"]
    assert (entry["agent"], entry["documentDigest"]) == ("coder", document)
    assert (entry["admitted"], entry["proof"]) == (True, path(leaves, document))


def assert_refused(run, document):
    answer = run.retrieve("coder", document).expect(403, "retrieval_refused")
    [entry] = run.entries(after=int(answer.headers["Cordon-Seq"]) - 1)
    assert (entry["documentDigest"], entry["admitted"]) == (document, False)
    assert answer.headers["Cordon-Entry"] == digest(entry)


def test_each_document_has_its_proof_at_every_size(proxy):
    for size in 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 17, 100:
        leaves = sorted(documents(size))
        run = proxy.create_run(snapshot=documents(size), claims=ATTESTED)
        for document in leaves:
            assert_admitted(run, leaves, document)
        for document in OUTSIDE, "sha256:" + "0" * 64, "sha256:" + "f" * 64, root(leaves):
            assert_refused(run, document)
        assert run.state()["snapshotRoot"] == root(leaves)
    assert {export.record["snapshotRoot"] for export in proxy.verify_all().values()} > {
        "sha256:" + hashlib.sha256().hexdigest(),
        root(leaves),
    }


def test_a_large_snapshot_survives_a_crash(proxy):
    leaves = sorted(documents(20_011))
    run = proxy.create_run(snapshot=leaves[::-1] + leaves[:9], claims=ATTESTED)
    proxy.crash()
    for index in 0, 16_383, 16_384, 20_010:
        assert_admitted(run, leaves, leaves[index])
    assert_refused(run, OUTSIDE)
    assert run.export().record["snapshotRoot"] == root(leaves)


@pytest.mark.flags("--max-body", "4K")
def test_a_snapshot_past_the_body_limit_is_loaded_in_parts(proxy):
    everything = documents(150)
    proxy.post_run(snapshot=everything).expect(413, "body_too_large")
    parts = []
    for start in range(0, 150, 30):  # The parts overlap.
        part = everything[start : start + 40]
        answer = post_part(proxy, part).expect(201).json
        assert answer["documents"] == len(part)
        assert post_part(proxy, part).expect(201).json == answer
        parts.append(answer["part"])
    proxy.crash()

    whole = proxy.create_run(snapshot={"parts": parts[::-1] + parts[:1]}, claims=ATTESTED)
    first = proxy.create_run(snapshot={"parts": parts[:1]}, claims=ATTESTED)
    for _ in range(2):
        for document in everything[::37]:
            assert_admitted(whole, sorted(everything), document)
        assert_admitted(first, sorted(everything[:40]), everything[39])
        assert_refused(first, everything[40])
        proxy.crash()


@pytest.mark.parametrize("enforcement", ["enforced", "advisory"])
def test_an_isolated_or_revoked_agent_is_refused_a_good_document(proxy, enforcement):
    leaves = documents(1)
    run = proxy.create_run(snapshot=leaves, enforcement=enforcement)
    run.isolate("coder")
    assert_refused(run, leaves[0])
    run.restore("coder")
    assert_admitted(run, leaves, leaves[0])
    assert_refused(run, OUTSIDE)
    run.revoke("coder")
    assert_refused(run, leaves[0])


def test_with_no_snapshot_the_claim_decides(proxy):
    run = proxy.create_run()
    assert_admitted(run, [OUTSIDE], OUTSIDE)
    assert "snapshotRoot" not in run.state() | run.export().record

    run = proxy.create_run(claims=ATTESTED)
    assert any("snapshot" in warning for warning in run.warnings)
    assert_refused(run, OUTSIDE)


def test_the_component_profile_is_hashed_in_canonical_form(proxy):
    profile = {"model": "m", "adapters": [{"rank": 8, "name": "a"}]}
    run = proxy.create_run(componentProfile=profile)
    proxy.crash()
    for document in run.state(), run.export().record:
        assert document["componentProfileDigest"] == digest(profile)


def test_bad_digests_and_parts_are_named(proxy, run):
    for bad in OUTSIDE[7:], OUTSIDE[:-1], OUTSIDE + "0", OUTSIDE[:-1] + "G", "", 7, None:
        run.retrieve("coder", bad).expect(400, naming="documentDigest")
        proxy.post_run(snapshot=[OUTSIDE, bad]).expect(400, naming='item 1 of "snapshot"')
        proxy.post_run(snapshot={"parts": [bad]}).expect(400)
        post_part(proxy, [bad]).expect(400, naming="documents")
    for snapshot in OUTSIDE, {}, {"parts": OUTSIDE}, {"parts": [], "root": OUTSIDE}:
        proxy.post_run(snapshot=snapshot).expect(400)
    proxy.post_run(runId="again", snapshot={"parts": [OUTSIDE]}).expect(400, naming=OUTSIDE)
    assert len(proxy.list_runs()["runs"]) == 1
    proxy.create_run(runId="again")

    for member in {"proof": []}, {"admitted": True}, {"agent": "planner"}:
        body = {"documentDigest": OUTSIDE, **member}
        run.call("POST", "/retrievals", run.tokens["coder"], body).expect(400, "unknown_member")
    run.seal()
    run.retrieve("coder", OUTSIDE).expect(409, "run_sealed")
    assert run.state()["entries"] == 1
