"""`cordon demo --keep-running`, in a process group of its own."""

import contextlib
import os
import re
import subprocess

from .programs import BUILD
from .waiting import PATIENCE, in_background


def read_link(output):
    for line in output:
        if link := re.search(r"http://\S+#run=live&token=\S+", line):
            return link[0]
    raise AssertionError("the demo printed no link")


@contextlib.contextmanager
def live_demo(folder, scratch):
    """Yields the process and the console's link."""
    with subprocess.Popen(
        [BUILD / "cordon", "demo", "--keep-running"],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            yield demo, in_background(read_link, demo.stdout).result(PATIENCE)
        finally:
            demo.terminate()
