"""Compares two runs of the MCP conformance suite. Start it by test/mcp-conformance.sh."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import Proxy
from harness.node import Node

REVISIONS = "2025-11-25", "2026-07-28"


def run_suite(command, url, folder):
    """Returns the checks by scenario, id and occurrence."""
    command = [*command, "--url", url, "--output-dir", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    checks, seen = {}, Counter()
    for path in sorted(folder.glob("**/checks.json")):
        scenario = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", path.parent.name)
        for check in json.loads(path.read_text()):
            if check["status"] != "INFO":
                name = f"{scenario}: {check['id']}"
                seen[name] += 1
                checks[name, seen[name]] = check
    if not checks:
        sys.exit(f"the suite made no checks:\n{done.stdout}{done.stderr}")
    return checks


def run_through_cordon(command, url, folder):
    proxy = Proxy(folder / "data").start()
    try:
        run = proxy.create_run(tools={"server": {"url": url, "protocol": "mcp"}})
        target = "http://{}:{}".format(*proxy.address) + run.path + "/tools/server"
        env = {**os.environ, "TOKEN": run.tokens["coder"]}
        with Node("hop.js", target, env=env) as hop:
            checks = run_suite(command, hop.read_line(), folder / "cordon")
        run.export()
        return checks
    finally:
        proxy.stop()


def compare(command, url):
    """Prints the totals and the differences, and counts the passes that Cordon lost."""
    with tempfile.TemporaryDirectory() as folder:
        runs = {
            "direct": run_suite(command, url, Path(folder, "direct")),
            "Cordon": run_through_cordon(command, url, Path(folder)),
        }
    for way, checks in runs.items():
        totals = Counter(check["status"].lower() for check in checks.values())
        print(f"{way}:", ", ".join(f"{n} {word}" for word, n in totals.most_common()))
    differences = lost = 0
    for key in sorted(runs["direct"] | runs["Cordon"]):
        pair = {way: run.get(key, {"status": "ABSENT"}) for way, run in runs.items()}
        if pair["direct"]["status"] != pair["Cordon"]["status"]:
            differences += 1
            lost += pair["direct"]["status"] == "SUCCESS"
            print(key[0])
            for way, check in pair.items():
                print(f"    {way}: {check['status']}", check.get("errorMessage", ""))
    print(f"{differences} differ", flush=True)
    return lost


def main(node, suite, url=None, *arguments):
    command = [node, suite, "server", *arguments]
    if url:
        return compare(command, url)
    lost = 0
    with Node("servers.js") as servers:
        origin = servers.read_line()
        for revision in REVISIONS:
            print(f"== MCP {revision}", flush=True)
            options = ["--requirements", revision]
            lost += compare([*command, *options], f"{origin}/fixtures/{revision}")
    return lost


if __name__ == "__main__":
    sys.exit(1 if main(*sys.argv[1:]) else 0)
