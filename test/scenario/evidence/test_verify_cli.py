"""cordon-verify as a person or a script meets it, on records that are written here by hand."""

import codecs
import json
import re
import subprocess

import pytest
from harness import canonical, digest
from harness.programs import BUILD
from harness.records import (
    BAD,
    FORTH,
    GOOD,
    HEAD,
    message,
    receipt,
    record_of,
)
from harness.verdicts import no_verdict, verifier

ALLOWED = '{"decision": "allow", "reason": "containment_consistent"}\n'


PRETTY = json.dumps(GOOD, indent=2)


@pytest.fixture
def check(tmp_path):
    """Writes record.json, and receipt.json if one is given, and verifies them in their folder."""

    def write_and_run(record, *flags, receipt=None):
        for name, content in (("record.json", record), ("receipt.json", receipt)):
            if content is not None:
                data = content if isinstance(content, bytes) else canonical(content)
                (tmp_path / name).write_bytes(data)
        return verifier("record.json", *flags, cwd=tmp_path)

    return write_and_run


def test_json_is_exactly_the_decision_and_the_reason(check):
    assert check(GOOD, "--json") == (0, ALLOWED, "")
    denied = '{"decision": "deny", "reason": "delivered_over_absent_edge"}\n'
    assert check(BAD, "--json") == (1, denied, "")


def test_a_denial_names_the_entry_and_the_cause(check):
    told = (
        "deny: delivered_over_absent_edge\n"
        "entry 41: coder -> planner was delivered, but entry 37 cut that edge\n"
    )
    assert check(BAD) == (1, told, "")


def test_an_allow_shows_what_was_checked(check):
    status, out, _ = check(GOOD)
    assert (status, out.splitlines()) == (
        0,
        [
            "allow: containment_consistent",
            "run        demo (enforced, 2 agents)",
            "entries    42",
            f"head       {HEAD}",
            "signed     NO SIGNATURE WAS CHECKED: "
            "anyone could have written or shortened this record",
            "claimed    channelsClosed",
            "unclaimed  authorityChainChecked, defendedThroughout, detectorDriven, "
            "responseBoundSeconds, restorationGated, retrievalAttested",
            "isolated   coder from entry 37 (2026-03-01T12:00:00Z) to the end",
            "receipt    none beside the record",
            "warning    entry 38: coder received while isolated (deliveries: 3)",
        ],
    )


def test_the_receipt_beside_the_record_is_judged(check):
    status, out, _ = check(GOOD, receipt=receipt())
    assert (status, out.splitlines()[0]) == (0, "allow: blast_radius_consistent")
    assert "coder reached 1 of the other agents (deliveries: 39, tool calls: 0)" in out
    told = (
        "deny: blast_radius_understated\n"
        "receipt.json: the receipt counts 38 deliveries, but the record shows 39\n"
    )
    assert check(GOOD, receipt=receipt(38)) == (1, told, "")


def test_the_receipt_is_looked_for_in_the_records_folder_only(check, tmp_path):
    check(GOOD, receipt=receipt(38))
    other = tmp_path / "other folder"
    other.mkdir()
    (other / "-run.json").write_bytes(canonical(GOOD))
    assert verifier("--json", other / "-run.json", cwd=tmp_path) == (0, ALLOWED, "")
    assert verifier("--json", "--", "-run.json", cwd=other) == (0, ALLOWED, "")
    assert verifier("../record.json", cwd=other)[0] == 1


def test_a_receipt_that_cannot_be_read_does_not_pass_for_none(check, tmp_path):
    (tmp_path / "receipt.json").symlink_to("gone")
    assert no_verdict(check(GOOD)) == "receipt.json: cannot be opened: No such file or directory"
    assert no_verdict(check(GOOD, receipt=b"{\n]")).startswith(
        "receipt.json: not JSON at line 2, column 1: "
    )


SAME_RECORD = {
    "indented": PRETTY.encode(),
    "crlf": PRETTY.replace("\n", "\r\n").encode(),
    "escapes": PRETTY.replace("/", "\\/").replace("coder", "\\u0063oder").encode(),
    "entries first": json.dumps(dict(reversed(GOOD.items()))).encode(),
    "wide gaps": json.dumps(GOOD, separators=("," + " " * 3000, ":\t")).encode(),
}


@pytest.mark.parametrize("form", SAME_RECORD)
def test_the_files_layout_does_not_matter(check, form):
    assert check(SAME_RECORD[form], receipt=receipt())[0] == 0


def test_a_byte_order_mark_is_skipped(check):
    record, beside = (codecs.BOM_UTF8 + canonical(value) for value in (GOOD, receipt()))
    status, out, _ = check(record, "--json", receipt=beside)
    assert (status, json.loads(out)["reason"]) == (0, "blast_radius_consistent")


def test_a_record_may_come_through_a_pipe():
    text = SAME_RECORD["entries first"].decode()
    assert verifier("/dev/stdin", "--json", input=text) == (0, ALLOWED, "")


def test_a_long_record_is_judged_to_its_end(check):
    record = record_of(*[message(FORTH)] * 3000)
    assert check(record, "--json") == (0, ALLOWED, "")
    record["entries"][2999]["bodyDigest"] = digest(b"forged")
    status, out, _ = check(record)
    assert status == 1
    assert out.startswith(
        'deny: chain_broken\nentry 3000: its "prev" is not the digest of entry 2999'
    )


NO_VERDICT = {
    "empty": (b"", "not JSON at line 1, column 1: the text ends too soon"),
    "cut short": (
        b'{"entries": [\n{"seq": 0',
        "not JSON at line 2, column 10: the text ends too soon",
    ),
    "no colon": (b'{\n  "runId" "x"}', "not JSON at line 2, column 11: expected ':'"),
    "trailing comma": (b'{"a": 1,}', "not JSON at line 1, column 9: expected a member's name"),
    "two values": (b"{}\n{}", "not JSON at line 2, column 1: there is more text after the value"),
    "comment": (
        b"// run\n{}",
        "not JSON at line 1, column 1: expected a value; JSON has no comments",
    ),
    "fence": (
        b"```json\n{}\n```",
        "not JSON at line 1, column 1: expected a value; remove the Mark",
    ),
    "far in": (b"\n" * 300_000 + b"  ?", "not JSON at line 300001, column 3: "),
    "utf-16": (PRETTY.encode("utf-16"), "looks like UTF-16, but must be UTF-8"),
    "too deep": (
        b"[" * 129 + b"]" * 129,
        "past a limit at line 1, column 129: arrays and objects are nested more than 128 deep",
    ),
}


@pytest.mark.parametrize("flags", [(), ("--json",)], ids=["words", "json"])
@pytest.mark.parametrize("fault", NO_VERDICT)
def test_bad_text_is_exit_2_with_the_cause_and_position(check, fault, flags):
    text, cause = NO_VERDICT[fault]
    assert no_verdict(check(text, *flags)).startswith(f"record.json: {cause}")


def test_nesting_at_the_limit_gets_a_verdict(check):
    status, out, _ = check(b"[" * 128 + b"]" * 128, "--json")
    assert (status, json.loads(out)["reason"]) == (1, "contract_id_missing")


def test_a_header_past_its_limit(check):
    assert no_verdict(check({"runId": "x" * 2**25})).endswith(
        'the members outside "entries" are 32 MiB or longer'
    )


def test_a_file_that_cannot_be_read(check, tmp_path):
    assert no_verdict(check(None)) == "record.json: cannot be opened: No such file or directory"
    (tmp_path / "record.json").mkdir()
    assert no_verdict(check(None)) == "record.json: this folder has no record.json"


def test_a_strangers_text_cannot_steer_the_terminal(check):
    status, out, _ = check(b'{"contractId": "\\u001b[2J\\nallow"}')
    assert (status, len(out.splitlines())) == (1, 2)
    assert "\x1b" not in out + no_verdict(verifier("\x1b[2J.json"))


@pytest.mark.parametrize("args", [(), ("--json",), ("a.json", "b.json"), ("a.json", "--jsno")])
def test_a_wrong_command_line_shows_the_usage(args):
    assert no_verdict(verifier(*args)).endswith("\nusage: cordon-verify FILE [FLAGS]")


def test_help_and_version():
    status, out, err = verifier("--help")
    assert (status, err) == (0, "")
    assert all(word in out for word in ("usage:", "--json", "receipt.json", "Exit status"))
    status, out, err = verifier("--version")
    assert (status, err) == (0, "")
    assert re.fullmatch(r"cordon-verify \d+\.\d+\.\d+\n", out)


def test_it_links_only_libc_and_libcrypto():
    section = subprocess.check_output(["readelf", "--dynamic", BUILD / "cordon-verify"], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[(lib[^.]+)\.so", section))
    assert needed - {"libasan", "libtsan", "libubsan"} == {"libc", "libcrypto"}
