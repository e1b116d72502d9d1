"""Runs the programs in test/scenario/js."""

import contextlib
import subprocess

from .programs import ROOT
from .waiting import PATIENCE, in_background

SCRIPTS = ROOT / "test/scenario/js"
PINNED = ROOT / "build/node/node_modules/runtime/bin/node"  # See need_node.
NODE = PINNED if PINNED.exists() else "node"


class Node(contextlib.AbstractContextManager):
    def __init__(self, script, *args, env=None, runtime=NODE):
        assert (SCRIPTS / "node_modules").is_dir(), "test/run.sh installs the SDKs"
        self.process = subprocess.Popen(
            [runtime, SCRIPTS / script, *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            encoding="utf-8",
        )

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def write_line(self, line):
        print(line, file=self.process.stdin, flush=True)

    def read_line(self):
        line = in_background(self.process.stdout.readline).result(PATIENCE)
        assert line, f"{self.process.args[1]} ended"
        return line.strip()
