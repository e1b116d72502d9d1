"""Runs the commands that act on a server, as a script would and as a person at a terminal would."""

import contextlib
import json
import os
import select
import subprocess

from .programs import BUILD, assert_no_sanitizer_report, cordon
from .waiting import PATIENCE


class Operator:
    """Someone with the proxy's data folder and admin token, in a folder of their own."""

    def __init__(self, proxy, folder):
        if not proxy.data.exists():  # A node on PostgreSQL makes no data folder of its own.
            proxy.data.mkdir(0o700)
            proxy.restart()
        self.folder = folder
        self.env = os.environ | {"CORDON_DATA": str(proxy.data), "CORDON_ADMIN_TOKEN": proxy.admin}

    def __call__(self, *args, status=0, **variables):
        options = {"env": self.env | variables, "cwd": self.folder, "stdin": subprocess.DEVNULL}
        return cordon(*args, status=status, **options)

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def error(self, *args, status=1, **variables):
        return self(*args, status=status, **variables).stderr

    @contextlib.contextmanager
    def at_terminal(self, *args):
        ours, theirs = os.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        command = [BUILD / "cordon", *map(str, args)]
        with subprocess.Popen(command, env=self.env, cwd=self.folder, **streams) as process:
            os.close(theirs)
            try:
                yield Terminal(process, ours)
            finally:
                process.kill()
                os.close(ours)


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self.descriptor = descriptor
        self.received = b""

    @property
    def screen(self):
        return self.received.decode().replace("\r\n", "\n")

    def read(self):
        """Returns False once the program has ended."""
        assert select.select([self.descriptor], [], [], PATIENCE)[0], self.received
        try:
            self.received += os.read(self.descriptor, 65536)
        except OSError:
            return False
        return True

    def wait_for(self, text):
        while text.encode() not in self.received:
            assert self.read(), self.received
        return self

    def type(self, text):
        os.write(self.descriptor, text.encode())
        return self

    def finish(self):
        """Returns the exit status."""
        while self.read():
            pass
        assert_no_sanitizer_report(self.screen)
        return self.process.wait(PATIENCE)
