"""The case of several nodes on PostgreSQL, beside one on SQLite."""

import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import fixtures
from rig import BUILD, HOST, Cordon, Run, Variant, free_port, nginx, require, timed
from table import each, heading, interleave, row


def postgres(stack):
    """A server with its default settings, so that each commit is synced. Returns its URL."""
    programs, port = Path(timed("pg_config", "--bindir").output.strip()), free_port()
    # On a disk, where a user other than root can reach it.
    home = stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(home, user)

    def run(program, *args):
        command = [programs / program, "-D", home, *args]
        subprocess.run(command, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "-A", "trust", "-U", "cordon", "-E", "UTF8", "--no-locale")
    run("pg_ctl", "start", "-l", f"{home}/log", "-o", f"-h {HOST} -p {port} -k ''")
    stack.callback(run, "pg_ctl", "stop")
    return f"postgresql://cordon@{HOST}:{port}/postgres"


def takeover(stack, variant, survivor, name):
    """Seconds from kill -9 of the run's owner until another node has answered for the run."""
    owner = Cordon(stack, variant)
    before = owner.call(f"/v1/runs/{name}", owner.admin)["head"]
    time.sleep(1)  # The others learn of a new node at their next renewal.
    owner.process.kill()
    began = time.perf_counter()
    after = survivor.call(f"/v1/runs/{name}", survivor.admin)["head"]
    require(after == before, "the run's head changed in the takeover")
    return time.perf_counter() - began


def postgresql(stack, plan):
    behind, url = nginx(stack), postgres(stack)
    shared = Variant("node", flags=("--store", url))
    data = fixtures.copy_of(stack, fixtures.deliveries, plan.entries)
    moving = timed(BUILD / "cordon", "move", "--data", data, "--store", url)
    alone, owner, other = Cordon(stack, Variant()), Cordon(stack, shared), Cordon(stack, shared)

    def through(cordon, connections, door=None):
        return Run(cordon, behind).load(connections, seconds=plan.seconds, door=door)

    heading("1 KiB exchange on PostgreSQL", theirs="SQLite")
    for connections in (1, 64):
        sides = (alone, None), (owner, None), (owner, other)
        theirs, *all_ours = interleave(
            plan.rounds, *(partial(through, node, connections, door) for node, door in sides)
        )
        for way, ours in zip(("at the owner", "through another node"), all_ours, strict=True):
            label = f"{way}, {connections} at once"
            row(f"{label}: requests/s", each(ours, "rate"), each(theirs, "rate"))
            row(f"{label}: median ms", each(ours, "p50"), each(theirs, "p50"))

    heading("Nodes on PostgreSQL")
    row(f"moving {plan.entries:,} entries from SQLite: seconds", [moving.seconds])
    new = owner.call("/v1/runs", owner.admin, {"agents": ["a", "b"], "edges": "complete"})["runId"]
    for label, name in ("a new run", new), (f"{plan.entries:,} entries", "large"):
        row(f"takeover of {label}: seconds", [takeover(stack, shared, other, name)], most=10)
