"""A real PostgreSQL server in a temporary folder, on a free loopback port."""

import contextlib
import itertools
import os
import pathlib
import shutil
import subprocess
import tempfile

import psycopg

from .programs import free_port
from .waiting import wait_until


def query(url, statement, *parameters):
    """Runs one statement on a store's tables, and returns its rows."""
    with psycopg.connect(url, autocommit=True, options="-c search_path=cordon") as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


def contents(url):
    """Every value in a store's tables, as bytes."""
    tables = query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'cordon' ORDER BY 1")
    rows = [
        row for (name,) in tables for row in query(url, f"SELECT * FROM {name} ORDER BY {name}")
    ]
    return b"\n".join(v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row)


class Postgres:
    def __init__(self, primary=None, **settings):
        """With a primary, it is that server's standby."""
        self.env = {}
        found = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True)
        self.programs = pathlib.Path(found.stdout.strip())
        self.user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="cordon-postgres-"))
        self.port = free_port()
        self.numbers = itertools.count()
        self.spare = []
        if self.user:
            shutil.chown(self.folder, self.user)
        if primary:
            self.run("pg_basebackup", "-NRc", "fast", "-D", ".", "-d", primary.url("postgres"))
        else:
            self.run("initdb", "-N", "-A", "trust", "-U", "cordon", "-E", "UTF8", "--no-locale")
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            **settings,
        }
        with (self.folder / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def run(self, program, *args):
        done = subprocess.run(
            [self.programs / program, *args],
            env={"PGDATA": self.folder, **self.env},
            cwd=self.folder,
            user=self.user,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self):
        self.run("pg_ctl", "start", "--log", self.folder / "server.log")
        return self

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start recovers from the log."""
        self.run("pg_ctl", "stop", "--mode", mode)

    def reload(self, **settings):
        """Changes the settings of the running server."""
        url = self.url("postgres")
        for name, value in settings.items():
            query(url, f"ALTER SYSTEM SET {name} = '{value}'")
        self.run("pg_ctl", "reload")
        for name, value in settings.items():
            wait_until(lambda name=name, value=value: query(url, f"SHOW {name}") == [(value,)])

    def with_own_clock(self):
        """Before its start. Returns a function that sets its wall clock so many seconds ahead."""
        [library] = pathlib.Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
        file = self.folder / "clock"
        self.env = {
            "LD_PRELOAD": library,
            "FAKETIME_TIMESTAMP_FILE": file,
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }

        def set_ahead(seconds):
            (draft := file.with_suffix(".new")).write_text(f"{seconds:+}")
            draft.chmod(0o644)
            draft.replace(file)

        set_ahead(0)
        return set_ahead

    def close(self):
        if (self.folder / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://cordon@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        name = f"store_{os.getpid()}_{next(self.numbers)}"
        query(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    @contextlib.contextmanager
    def lend_database(self):
        """An empty one. Emptying a database is much quicker than making another."""
        url = self.spare.pop() if self.spare else self.create_database()
        yield url
        query(url, "DROP SCHEMA IF EXISTS cordon CASCADE")
        self.spare.append(url)
