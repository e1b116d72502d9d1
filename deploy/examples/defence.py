#!/usr/bin/env python3
"""A small defence for one Cordon run. docs/start/defence.md walks through it.

The detector only looks for phrases: replace score() with your own.
CORDON_DEFENCE_TOKEN is the run's defence token. `watch` also needs CORDON_INSPECTOR_KEY, the
value of the X-Inspector-Key header in the run's inspector settings.
"""

import argparse
import base64
import contextlib
import hmac
import json
import os
import sys
import threading
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ISOLATE_AT = 0.8


class DetectorError(Exception):
    """The detector could not give a score."""


class CordonError(Exception):
    """Cordon refused a call, or could not be reached (status 0)."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


def either(first: float, second: float) -> float:
    """The risk of two independent signs together."""
    return 1 - (1 - first) * (1 - second)


def score(text: str, phrases: Path) -> float:
    """From 0 (harmless) to 1. The file is read each time, so that it can be edited live."""
    text = " ".join(text.lower().split())
    risk = 0.0
    try:
        for phrase, weight in json.loads(phrases.read_bytes()).items():
            if not 0 <= weight <= 1:
                raise ValueError(f"the weight of {phrase!r} is not from 0 to 1")
            if phrase.lower() in text:
                risk = either(risk, weight)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise DetectorError(f"cannot use {phrases.name}: {error}") from error
    return risk


class Run:
    """The run's routes, called with the defence token."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {token}"}

    def follow_alias(self) -> None:
        """A team's alias outlasts a rollover, which its retention may bring at any moment."""
        if alias := self.call("GET")["alias"]:
            self.url = f"{self.url.rpartition('/')[0]}/{alias}"

    def call(self, method: str, path: str = "", body: Json | None = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        try:
            request = urllib.request.Request(self.url + path, data, self.headers, method=method)
            with urllib.request.urlopen(request, timeout=10) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            raise CordonError(error.code, error.read().decode(errors="replace")) from error
        except (OSError, ValueError, HTTPException) as error:
            raise CordonError(0, f"no answer from {self.url}: {error}") from error

    def post(self, event: str, **members: object) -> Json:
        return self.call("POST", "/events", {"event": event, **members})["entry"]


class Defence:
    def __init__(self, run: Run, phrases: Path, hub: str | None) -> None:
        self.run = run
        self.phrases = phrases
        self.hub = hub
        # Each agent's risk, from what it has sent since it was last isolated.
        self.risks: dict[str, float] = dict.fromkeys(run.call("GET")["agents"], 0.0)
        self.fallen_back = False
        self.lock = threading.Lock()
        if hub is not None and hub not in self.risks:
            sys.exit(f"--hub: the run has no agent {hub!r}")

    def inspect(self, message: Json) -> None:
        """Returns once any decision is on disk, so Cordon judges the message by the new graph."""
        body = message.get("body")
        if body is None:
            body = base64.b64decode(message["bodyBase64"]).decode(errors="replace")
        try:
            risk = score(body, self.phrases)
        except DetectorError as error:
            self.fall_back(error)
            raise
        with self.lock:
            self.fallen_back = False
            if risk > 0 and not message.get("probe"):
                self.suspect(message["sender"], risk)

    def suspect(self, agent: str, risk: float) -> None:
        risk = either(self.risks[agent], risk)
        if risk < ISOLATE_AT:
            self.risks[agent] = risk
            return
        # Several of its messages may have been waiting here at once.
        if agent not in self.run.call("GET")["isolated"]:
            self.run.post(
                "decision",
                basis="detector_no_label",
                isolate=[agent],
                pin=True,
                riskEstimates=self.risks | {agent: risk},
                detectorInputs=["body", "sender"],
            )
            print(f"isolated {agent} at risk {risk:.2f}", flush=True)
        self.risks[agent] = 0.0

    def fall_back(self, error: DetectorError) -> None:
        """Records the cause once for each failure, and keeps only the hub's edges."""
        with self.lock:
            if self.fallen_back:
                return
            edges = self.run.call("GET")["edges"]
            kept = [edge for edge in edges if self.hub is None or self.hub in edge]
            self.run.post("fallback", failurePosture="fail_closed", error=str(error), edges=kept)
            self.fallen_back = True


class Inspector(BaseHTTPRequestHandler):
    defence: Defence
    key: bytes

    def do_POST(self) -> None:
        self.send_response(self.judge())
        self.send_header("Content-Length", "0")
        self.end_headers()

    def judge(self) -> int:
        # Without the key, an agent that can reach this port could frame another.
        if not hmac.compare_digest(self.headers.get("X-Inspector-Key", "").encode(), self.key):
            return 401
        try:
            self.defence.inspect(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        except (DetectorError, CordonError) as error:
            print(error, file=sys.stderr)
            return 503  # Never 2xx for a message that was not judged.
        return 200

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keeps the log for what goes wrong."""


class InspectorServer(ThreadingHTTPServer):
    request_queue_size = 1024  # A connection that is turned away would start an outage.


def secret(name: str) -> str:
    return os.environ.get(name, "").strip() or sys.exit(f"set {name}")


def watch(run: Run, options: argparse.Namespace) -> int:
    """Inspects messages and sends heartbeats until the run is sealed."""
    score("", options.phrases)
    Inspector.key = secret("CORDON_INSPECTOR_KEY").encode()
    Inspector.defence = Defence(run, options.phrases, options.hub)
    server = InspectorServer(("127.0.0.1", options.port), Inspector)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    run.call("POST", "/heartbeat")
    print("watching", flush=True)
    while True:
        time.sleep(options.heartbeat)
        try:
            run.call("POST", "/heartbeat")
        except CordonError as error:
            if error.status == 409:
                return 0
            if 400 <= error.status < 500:
                raise
            print(error, file=sys.stderr)  # Cordon may be restarting.


def readmit(run: Run, options: argparse.Namespace) -> int:
    """Records a restart, scores the agent's output since, and restores it if Cordon admits it."""
    agent = options.agent
    output = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    # Silence is not a good score.
    assessment = {"score": round(10 * score(output, options.phrases))} if output.strip() else {}
    configs = {"configBefore": options.before, "configAfter": options.after}
    run.post("restart", agent=agent, memoryCleared=True, **configs)
    run.post("assessment", agent=agent, **assessment)
    if not run.post("restoration", agent=agent)["admitted"]:
        print(f"{agent} stays isolated")
        return 1
    run.post("decision", basis="evidence_gate", restore=[agent])
    print(f"restored {agent}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phrases", type=Path, default=Path(__file__).with_name("phrases.json"))
    parser.add_argument("run", help="the run's URL: http://HOST:PORT/v1/runs/ID")
    commands = parser.add_subparsers(required=True, dest="name")

    command = commands.add_parser("watch", help=watch.__doc__)
    command.add_argument("--port", type=int, default=7421, help="of the run's inspector URL")
    command.add_argument("--heartbeat", type=float, default=1, metavar="SECONDS")
    command.add_argument("--hub", help="the agent whose edges remain when the detector fails")
    command.set_defaults(command=watch)

    command = commands.add_parser("readmit", help=readmit.__doc__)
    command.add_argument("agent", help="its output since the restart is read from standard input")
    command.add_argument("--before", required=True, help="its configuration before the restart")
    command.add_argument("--after", required=True, help="its configuration now")
    command.set_defaults(command=readmit)

    options = parser.parse_args()
    try:
        run = Run(options.run, secret("CORDON_DEFENCE_TOKEN"))
        run.follow_alias()
        return options.command(run, options)
    except (CordonError, DetectorError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main())
