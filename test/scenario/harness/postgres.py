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
    def __init__(self, **settings):
        found = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True)
        self.programs = pathlib.Path(found.stdout.strip())
        self.user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="cordon-postgres-"))
        self.port = free_port()
        self.numbers = itertools.count()
        self.spare = []
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "--no-sync", "-A", "trust", "-U", "cordon", "-E", "UTF8", "--no-locale")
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
            env={"PGDATA": self.folder},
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
