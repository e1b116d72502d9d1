"""A `cordon serve` process on a free port, with a data folder of its own or a --store."""

import contextlib
import os
import re
import secrets
import sqlite3
import ssl
import subprocess

from . import postgres
from .client import RawClient, TlsAddress, request
from .evidence import verify
from .programs import BUILD, assert_no_sanitizer_report, cordon
from .run import Run
from .signing import own_key, public_pem
from .waiting import PATIENCE, in_background


class Proxy:
    program = "cordon"
    command = ("serve",)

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

    def flag(self, name):
        return self.flags[self.flags.index(name) + 1] if name in self.flags else None

    @property
    def place(self):
        """The flags that lead a command to the proxy's runs."""
        store = self.flag("--store")
        return ("--data", self.data, *(("--store", store) if store else ()))

    def start(self):
        command = [BUILD / self.program, *self.command, "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            [*command, "--data", self.data, *map(str, self.flags)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self.env,
            text=True,
            errors="replace",
        )
        self.stderr = in_background(self.read_log, self.process.stderr)
        line = in_background(self.process.stdout.readline).result(PATIENCE)
        scheme = "https" if "--tls-cert" in self.flags else "http"
        match = re.fullmatch(rf"listening on {scheme}://(127\.0\.0\.1):(\d+)\n", line)
        assert match, line or self.stderr.result(PATIENCE)
        self.address = (match[1], int(match[2]))
        if scheme == "https":
            self.address = TlsAddress(self.address)
            self.address.context = ssl.create_default_context(cafile=self.flag("--ca-file"))
        self.admin = self.env.get("CORDON_ADMIN_TOKEN")
        if self.admin is None:
            self.admin = (self.data / "admin-token").read_text().strip()
        self.secrets.add(self.admin)
        return self

    def read_log(self, stream):
        return stream.read()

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

    def metric(self, name):
        """The value of a series that has no labels."""
        lines = self.call("GET", "/metrics", self.admin).body.decode().splitlines()
        [value] = [line.split()[1] for line in lines if line.startswith(name + " ")]
        return float(value)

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
        if store := self.flag("--store"):
            return postgres.query(store, statement.replace("?", "%s"), *parameters)
        database = sqlite3.connect(self.data / "cordon.db")
        with contextlib.closing(database), database:
            return database.execute(statement, parameters).fetchall()

    def stored_bytes(self):
        """All that the proxy keeps, for a search."""
        if store := self.flag("--store"):
            return postgres.contents(store)
        return b"".join(path.read_bytes() for path in self.data.iterdir())

    def offline(self, *args, **options):
        """Runs a command on the proxy's store, with its signing key."""
        if key := self.flag("--signing-key"):
            args += ("--signing-key", key)
        return cordon(*args, *self.place, **options)

    def public_key(self):
        """In PEM. Reading the data folder's own key saves each test the start of a program."""
        if self.flag("--store") or self.flag("--signing-key"):
            return self.offline("key").stdout
        return public_pem(own_key(self)).decode()

    def verify_all(self):
        """Exports every run with the command line, and verifies each signed folder."""
        out = self.data.with_name(self.data.name + "-export")
        key = out.with_suffix(".pem")
        self.offline("export", "--all", "--out", out)
        key.write_text(self.public_key())
        return {folder.name: verify(folder, key) for folder in out.glob("*")}
