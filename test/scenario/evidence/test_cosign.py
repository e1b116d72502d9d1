"""Sigstore's cosign checks an envelope, with the command in the manual."""

import os
import re
import shutil
import subprocess

import pytest
from harness import PATIENCE
from harness.peers import peer
from harness.programs import ROOT
from harness.signing import download, served_key

pytestmark = pytest.mark.slow


def test_cosign_accepts_the_envelope_for_its_own_record_only(proxy, tmp_path):
    page = (ROOT / "docs/auditing.md").read_text()
    command = re.search(r"^    cosign .*?\n\n", page, re.M | re.S)[0]
    export = shutil.copytree(download(proxy.create_run()), tmp_path / "export")
    shutil.copy(served_key(proxy), tmp_path / "operator.pem")
    env = {"HOME": tmp_path, "PATH": f"{peer('cosign').parent}:{os.environ['PATH']}"}

    def check():
        options = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(["sh", "-c", command], cwd=tmp_path, env=env, check=False, **options)

    good = check()
    assert (good.returncode, good.stderr.strip()) == (0, "Verified OK")
    shutil.copy(download(proxy.create_run()) / "record.json", export)
    bad = check()
    assert bad.returncode != 0 and "subject" in bad.stderr, bad.stderr
