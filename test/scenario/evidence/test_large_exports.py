"""Exports that are larger than the memory in which they are checked."""

import json
import resource
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import canonical
from harness.archives import END, long_record, member
from harness.programs import build_setting, run_program
from harness.signing import public_pem, reason, sign

KEY = Ed25519PrivateKey.generate()
MEMORY = 28 << 20


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key.pem").write_bytes(public_pem(KEY))
    return tmp_path / "key.pem"


def in_little_memory(*args):
    def limit():
        if not build_setting("CORDON_SANITIZE"):
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    done = run_program("cordon-verify", *args, preexec_fn=limit)
    return done.stdout + done.stderr


@pytest.mark.plain
def test_neither_a_payload_nor_a_list_of_content_is_held(tmp_path, key):
    record, envelope = long_record(KEY, 115_000)
    assert len(record) > MEMORY
    path = tmp_path / "large"
    path.write_bytes(canonical(envelope))
    assert in_little_memory(path, "--key", key).startswith("allow")

    # Enough pieces that their names and digests are sorted in temporary files.
    seqs = range(115_000, 45_000, -1)
    members = [member(f"content/{seq}.body", b"%d" % seq) for seq in seqs]
    path.write_bytes(b"".join([member("record.json", record), *members, END]))
    assert "pieces that have their digests: 70000" in in_little_memory(path)
    with path.open("r+b") as file:
        file.seek(-len(END) - 512, 2)
        file.write(b"x")
    assert "45001.body does not have the digest" in in_little_memory(path)


def test_a_payload_of_several_blocks_in_each_spelling(tmp_path, key):
    _, envelope = long_record(KEY, 1000)
    text, path, edge = envelope["payload"], tmp_path / "envelope", 1 << 17

    def judge(spelling):
        path.write_text(json.dumps(envelope | {"payload": "*"}).replace("*", spelling))
        return reason(path, "--key", key)

    assert judge(text) == judge(text.rstrip("=")) == "allow"
    assert judge("".join(f"\\u{ord(digit):04x}" for digit in text)) == "allow"
    assert judge(text[:edge]) == judge(text[:edge] + text[edge + 4 :]) == "signature_invalid"
    for spoiled in ("QQ==", "\\nQQQ", "\\u00e9QQ"):
        for at in (edge - 4, edge, len(text) - 8):
            assert judge(text[:at] + spoiled + text[at + 4 :]) == "envelope_malformed"
    assert judge(text[:edge] + "====") == "envelope_malformed"
    assert judge(text[:edge] + "\\x" + text[edge:]) == "refused"


@pytest.mark.parametrize("gap", [b'}, {"at"', b'} ,{"at"', b'},{ "at"', b'},{"\\u0061t"'])
def test_a_signed_record_is_canonical_to_its_last_entry(tmp_path, key, gap):
    payload = b64decode(long_record(KEY, 1000)[1]["payload"])
    path = tmp_path / "envelope"
    path.write_bytes(canonical(sign(KEY, gap.join(payload.rsplit(b'},{"at"', 1)))))
    assert reason(path, "--key", key) == "statement_malformed"
