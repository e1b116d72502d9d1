"""A `cordon serve` process on a free port and a data folder of its own."""

import contextlib
import os
import re
import secrets
import sqlite3
import ssl
import subprocess

from .client import RawClient, TlsAddress, request
from .evidence import verify
from .programs import BUILD, assert_no_sanitizer_report, cordon
from .run import Run
from .waiting import PATIENCE, in_background


class Proxy:
    program = "cordon"

    def __init__(self, data, *flags, env=None):
        """In env, a value of None removes the variable. With --tls-cert, the
        clients trust the --ca-file."""
        self.data = data
        self.flags = flags
        env = {**os.environ, "CORDON_ADMIN_TOKEN": secrets.token_hex(24), **(env or {})}
        self.env = {name: value for name, value in env.items() if value is not None}
        self.process = None
        self.log = ""
        self.secrets = set()  # Nothing in here may appear in the log.

    def start(self):
        command = [BUILD / self.program, "serve", "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            [*command, "--data", self.data, *map(str, self.flags)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self.env,
            text=True,
            errors="replace",
        )
        self.stderr = in_background(self.process.stderr.read)
        line = in_background(self.process.stdout.readline).result(PATIENCE)
        scheme = "https" if "--tls-cert" in self.flags else "http"
        match = re.fullmatch(rf"listening on {scheme}://(127\.0\.0\.1):(\d+)\n", line)
        assert match, line or self.stderr.result(PATIENCE)
        self.address = (match[1], int(match[2]))
        if scheme == "https":
            self.address = TlsAddress(self.address)
            authority = self.flags[self.flags.index("--ca-file") + 1]
            self.address.context = ssl.create_default_context(cafile=authority)
        self.admin = self.env.get("CORDON_ADMIN_TOKEN")
        if self.admin is None:
            self.admin = (self.data / "admin-token").read_text().strip()
        self.secrets.add(self.admin)
        return self

    def wait(self):
        """Waits for the process to end, checks its log and returns its status."""
        with self.process as process:
            self.process = None
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
            self.log += self.stderr.result(PATIENCE) + process.stdout.read()
        assert_no_sanitizer_report(self.log)
        assert not [secret for secret in self.secrets if secret in self.log]
        return process.returncode

    def stop(self):
        if self.process is not None:
            self.process.terminate()
            assert self.wait() == 0, self.log

    def kill(self):
        self.process.kill()
        self.wait()

    def crash(self):
        """kill -9, and start again."""
        self.kill()
        self.start()

    def restart(self):
        self.stop()
        self.start()

    def call(self, method, target, token=None, body=None, headers=None):
        return request(self.address, method, target, token, body, headers)

    def connect(self):
        return RawClient(self.address)

    def post_run(self, **members):
        """Asks for a run: by default, three inbox agents in a complete graph."""
        body = {"agents": ["coder", "planner", "tester"], "edges": "complete"}
        return self.call("POST", "/v1/runs", self.admin, body | members)

    def create_run(self, **members):
        run = Run(self, self.post_run(**members).expect(201).json)
        self.secrets |= {run.defence, run.auditor, *run.tokens.values()}
        return run

    def list_runs(self, query=""):
        return self.call("GET", "/v1/runs" + query, self.admin).expect(200).json

    def sql(self, statement, *parameters):
        """Runs one statement on the proxy's database, behind its back."""
        database = sqlite3.connect(self.data / "cordon.db")
        with contextlib.closing(database), database:
            return database.execute(statement, parameters).fetchall()

    def offline(self, *args):
        """Runs a command on the proxy's data folder, with its signing key."""
        if "--signing-key" in self.flags:
            args += ("--signing-key", self.flags[self.flags.index("--signing-key") + 1])
        return cordon(*args, "--data", self.data)

    def verify_all(self):
        """Exports every run with the command line, and verifies each signed folder."""
        out = self.data.with_name(self.data.name + "-export")
        key = out.with_suffix(".pem")
        self.offline("export", "--all", "--out", out)
        key.write_text(self.offline("key").stdout)
        return {folder.name: verify(folder, key) for folder in out.glob("*")}
