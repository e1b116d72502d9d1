"""A `cordon up` process, and the commands for its team file."""

import contextlib
import json
from pathlib import Path

from .node import NODE, SCRIPTS
from .proxy import Proxy
from .run import Run
from .waiting import wait_until


class Up(Proxy):
    """`run` is its team, by the alias. `lines` is its log so far."""

    def __init__(self, folder, *flags, env=None, **team):
        super().__init__(folder / "data", *flags, env=env)
        self.file = folder / "cordon.yaml"
        self.command = ("up", self.file)
        self.lines = []
        self.write_team(**team)

    def write_team(self, **team):
        team = {
            "alias": "team",
            "agents": ["coder", "tester"],
            "edges": [],
            "principal": "user",
        } | team
        self.file.write_text(json.dumps(team, default=str))

    def read_log(self, stream):
        start = len(self.lines)
        for line in stream:
            self.lines.append(line)
        return "".join(self.lines[start:])

    def logged(self, text):
        """Waits for a line that has the text, and returns it."""
        return wait_until(lambda: next((line for line in self.lines if text in line), None))

    def start(self):
        super().start()
        tokens = json.loads((self.data / "tokens.json").read_text())["team"]
        self.run = Run(self, {"runId": "team", "warnings": [], "tokens": tokens})
        self.secrets |= {self.run.defence, self.run.auditor, *self.run.tokens.values()}
        return self

    def bridge(self):
        """The bridge's process id."""
        [pid] = wait_until(lambda: children_of(self.process.pid))
        return pid

    def servers(self):
        """The process ids of the MCP servers."""
        return {pid for keeper in children_of(self.bridge()) for pid in children_of(keeper)}


@contextlib.contextmanager
def up(folder, *flags, env=None, **team):
    """At the end it must stop cleanly, and its runs must verify."""
    proxy = Up(folder, *flags, env=env, **team)
    try:
        yield proxy.start()
    finally:
        proxy.stop()
    proxy.verify_all()


def proc(pid, name):
    """A file about a process, which is empty if that has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def is_running(pid):
    return proc(pid, "stat").rpartition(") ")[2][:1] not in ("", "Z")


def children_of(pid):
    return list(filter(is_running, map(int, proc(pid, f"task/{pid}/children").split())))


def official(name, *args, **env):
    """One of the official servers for Node."""
    script = SCRIPTS / f"node_modules/@modelcontextprotocol/server-{name}/dist/index.js"
    return {"command": NODE, "args": [script, *args], "env": env}
