"""The commands that only read, on a data folder that they cannot write to."""

import json
import os
import shutil

import pytest
from harness import verify
from harness.programs import BUILD
from harness.tools import tool

# Root would write there all the same.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.mark.sqlite
@pytest.mark.parametrize("state", ["stopped", "crashed", "crashed, with no index", "running"])
def test_a_read_only_folder_is_read_whole(start_proxy, tmp_path, state):
    proxy = start_proxy()
    run = proxy.create_run()
    run.isolate("coder")
    entries, data = run.entries(), proxy.data
    if state != "running":
        (proxy.stop if state == "stopped" else proxy.kill)()
        data = shutil.copytree(data, tmp_path / "a ?odd%41 #name")
    if state == "crashed, with no index":
        next(data.glob("*-shm")).unlink()
    names = sorted(data.iterdir())
    for path in *names, data:
        path.chmod(path.stat().st_mode & ~0o222)

    def cordon(*args):
        return tool(*AS_A_USER, BUILD / "cordon", *args, "--data", data)

    try:
        assert [row["runId"] for row in json.loads(cordon("runs", "--json"))["runs"]] == [run.id]
        assert "PUBLIC KEY" in cordon("key")
        cordon("backup", "--out", tmp_path / "backup")
        cordon("export", run.id, "--out", tmp_path / "out")
        assert verify(tmp_path / "out").record["entries"] == entries
        assert sorted(data.iterdir()) == names
    finally:
        data.chmod(0o700)
