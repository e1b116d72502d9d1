"""However a file is saved on its way to the auditor, that is never a denial."""

import re

import pytest
from harness import canonical
from harness.intents import act, bind_to_crm
from harness.layer_records import sample, signed
from harness.signing import reason, served_key
from harness.verdicts import verifier

SAVED = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: ("\ufeff" + text).encode("utf-32-be"),
    "a mark": lambda text: text.encode("utf-8-sig"),
    "CR LF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "a code page": lambda text: text.encode("cp1252"),
}
# A note has a dash, which these turn into something else.
FOR_NOTES = {
    "ASCII": lambda text: text.encode("ascii", "replace"),
    "a console's code page": lambda text: text.encode().decode("cp437").encode(),
}
CAUSE = re.compile("UTF-16|UTF-8|saved|in PEM|no log")


@pytest.fixture
def whole(team, authority, tmp_path):
    """An export with every kind of file, the files of an auditor, and the arguments for them."""
    run, out = team(keep={"days": 1}), tmp_path / "out"
    run.send("planner", "tester", "two\nlines\n").expect(202)
    run.messages("tester")
    bind_to_crm(run, "coder")
    act(run, "coder", "READ crm://co/deals")
    run.call("POST", "/tool-calls", run.tokens["planner"], {"tool": "web", "arguments": {"q": 1}})
    run.seal()
    (tmp_path / "log.txt").write_bytes(run.proxy.call("GET", "/v1/log.txt", run.auditor).body)
    run.proxy.offline("export", run.id, "--out", out, "--with-content")
    note = (out / "checkpoint.txt").read_bytes()
    (out / "checkpoint.tsr").write_bytes(authority.stamp(note))
    (tmp_path / "pin.txt").write_bytes(note)
    own = {"--checkpoint": tmp_path / "pin.txt", "--log": tmp_path / "log.txt"}
    own |= {"--key": served_key(run.proxy), "--timestamp-ca": authority.ca}
    return out, own, [out, *(word for pair in own.items() for word in pair)]


@pytest.mark.plain
def test_no_file_is_denied_for_its_encoding(whole):
    out, own, args = whole
    files = [*out.glob("*.json*"), out / "checkpoint.txt", out / "checkpoint.tlog-proof"]
    assert len(files) == 10 and reason(*args) == "allow"
    for path in *files, out / "content/1.body", *own.values():
        sound = path.read_bytes()
        for name, save in (SAVED | (FOR_NOTES if "—".encode() in sound else {})).items():
            if path.suffix == ".body" and name == "UTF-16 with no mark":
                continue  # Content may be any bytes, so nothing tells this from a change.
            path.write_bytes(save(sound.decode()))
            status, text, err = verifier(*args)
            assert status != 1, (path.name, name, text)
            assert status == 0 or (path.name in err and CAUSE.search(err)), (name, err)
        path.write_bytes(sound)

    token = out / "checkpoint.tsr"
    token.write_bytes(token.read_bytes().decode("cp437").encode("utf-16"))
    assert "checkpoint.tsr: it was saved as UTF-16" in verifier(*args)[2]


def test_a_change_is_still_denied_under_other_line_endings(whole):
    out, _, args = whole
    for name, old, new, denial in [
        ("checkpoint.txt", b"cordon/", b"cordon/x", "checkpoint_signature_invalid"),
        ("trajectories.jsonl", b"deals", b"meals", "attestation_file_mismatch"),
        ("content/1.body", b"two", b"ten", "content_mismatch"),
    ]:
        sound = (out / name).read_bytes()
        (out / name).write_bytes(sound.replace(old, new).replace(b"\n", b"\r\n"))
        assert reason(*args) == denial
        (out / name).write_bytes(sound)


def test_a_shared_key_that_was_saved_as_utf16(tmp_path):
    (tmp_path / "receipt").write_bytes(canonical(signed(sample())))
    (tmp_path / "key").write_text("a\0key\r\n", "utf-16")
    status, _, err = verifier("receipt", "--key-file", "key", "--keyid", "k", cwd=tmp_path)
    assert status == 2 and "key: it was saved as UTF-16" in err
