"""Drives the SDKs' clients in js/clients.js and in python_mcp_client.py."""

import asyncio
import functools
import json

from harness import PATIENCE


class SdkError(Exception):
    """What an SDK threw."""


class Client:
    """One of the clients in such a program. Number 0 opens the others."""

    def __init__(self, node, number=0):
        self.node = node
        self.number = number

    def events(self, method, *args):
        """Yields each event as the SDK sees it, and keeps the result."""
        self.node.write_line(json.dumps([self.number, method, *args]))
        while "event" in (line := json.loads(self.node.read_line())):
            yield line["event"]
        if "error" in line:
            raise SdkError(line["error"])
        self.result = line["value"]

    def __call__(self, method, *args):
        list(self.events(method, *args))
        return self.result

    def open(self, protocol, run, agent, path, *settings):
        url = "http://{}:{}".format(*run.proxy.address) + run.path + path
        return Client(self.node, self(protocol, url, run.tokens[agent], *settings))


def awaited(test):
    @functools.wraps(test)
    def run_test(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), PATIENCE))

    return run_test


def url_of(run, path):
    host, port = run.proxy.address
    return f"http://{host}:{port}{run.path}{path}"
