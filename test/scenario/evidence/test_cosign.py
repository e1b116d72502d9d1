"""Sigstore's cosign checks an envelope, with the operator's key alone."""

import json
import subprocess

import pytest
from harness import PATIENCE
from harness.peers import peer
from harness.signing import download, served_key

pytestmark = pytest.mark.slow


def test_cosign_accepts_the_envelope_for_its_own_record_only(proxy, tmp_path):
    folder, other = download(proxy.create_run()), download(proxy.create_run())
    record = folder / "record.json"
    command = [peer("cosign"), "verify-blob-attestation", "--private-infrastructure"]
    command += ["--key", served_key(proxy), "--signature", folder / "record.dsse.json"]
    command += ["--type", json.loads(record.read_bytes())["contractId"]]

    def check(path):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run([*command, path], env={"HOME": tmp_path}, check=False, **options)

    good, bad = check(record), check(other / "record.json")
    assert (good.returncode, good.stderr.strip()) == (0, "Verified OK")
    assert bad.returncode != 0 and "subject" in bad.stderr, bad.stderr
