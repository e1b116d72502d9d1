"""The programs of others that check Cordon's evidence. test/peers/install.sh installs them, so a
test that uses one is marked `slow`."""

import contextlib
import os
import re
import socket
import subprocess
import tempfile
from base64 import b64encode
from pathlib import Path

import pytest

from .programs import ROOT, free_port
from .waiting import PATIENCE, wait_until

PEERS = ROOT / "build/peers/bin"


def output_of(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def peer(name):
    """The path of an installed program."""
    if name == "cosign" and not (PEERS / name).exists():
        pytest.skip("cosign is installed only where there is a micromamba")
    assert (PEERS / name).exists(), "test/peers/install.sh installs it"
    return PEERS / name


def tlogcheck(check, files, keys):
    """What Go finds wrong, or "" if nothing. A list stands for a file of lines in base64."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(n)) for n in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(b"\n".join(map(b64encode, data)) if isinstance(data, list) else data)
        command = [peer("tlogcheck"), check, *paths, *keys]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=PATIENCE, check=False
        )
    assert bool(done.stderr) == bool(done.returncode)
    return done.stderr


def go_on_proof(proof, leaf, vkey, *witnesses):
    """The bytes of a tlog-proof and of its leaf, then the VKEYs that must have signed."""
    return tlogcheck("proof", [proof, leaf], [vkey, *witnesses])


def go_on_tree(checkpoint, leaves, vkey, *witnesses):
    return tlogcheck("tree", [checkpoint, list(leaves)], [vkey, *witnesses])


def go_on_consistency(checkpoint, older, hashes, vkey):
    """Two signed checkpoints, and the proof as a list of hashes of 32 bytes."""
    return tlogcheck("consistency", [checkpoint, older, list(hashes)], [vkey])


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class LiteWitness(contextlib.AbstractContextManager):
    """A real witness on loopback, with a new key in an ssh-agent of its own. Give a proxy
    `*flags`, and `add_log` the proxy's VKEY."""

    def __init__(self, name="witness.example"):
        self.name, self.port = name, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.stack = contextlib.ExitStack()

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            key, agent = self.folder / "key", self.folder / "litewitness.sock"
            output_of("ssh-keygen", "-t", "ed25519", "-N", "", "-f", key)
            self.fingerprint = output_of("ssh-keygen", "-l", "-f", key).split()[1]
            command = ["ssh-agent", "-D", "-a", agent]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
            output_of("ssh-add", key, env=os.environ | {"SSH_AUTH_SOCK": str(agent)})
            stack.callback(self.stop)
            self.start()
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    process = None

    def start(self):
        command = [peer("litewitness"), "-name", self.name, "-key", self.fingerprint]
        log = self.folder / "log"
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                [*command, "-listen", f"127.0.0.1:{self.port}"], cwd=self.folder, stderr=stderr
            )
        wait_until(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None, log.read_text()
        self.vkey = re.search(r'vkey="?([^"\s]+)', log.read_text())[1]
        self.flags = ("--witness", f"{self.url}={self.vkey}")

    def stop(self):
        if self.process is not None:
            with self.process:
                self.process.kill()

    def control(self, *args):
        return output_of(peer("witnessctl"), *args, cwd=self.folder)

    def add_log(self, vkey):
        origin = vkey.split("+")[0]
        self.control("add-log", "-origin", origin)
        self.control("add-key", "-origin", origin, "-key", vkey)
