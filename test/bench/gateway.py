"""The MCP peer: the crate mcp-proxy, with a bearer token and its audit log."""

import secrets
import sys

from rig import CACHE, HOST, Client, folder, free_port, listen, require, timed

NAME, VERSION = "mcp-proxy", "0.6.0"
HOME = CACHE / f"{NAME}-{VERSION}"
PROGRAM = HOME / "bin" / NAME
# The peer's log filter leaves out its own audit lines, unless the level names their target too.
SETTINGS = """
proxy = {{ name = "bench", listen = {{ host = "{host}", port = {port} }} }}
backends = [{{ name = "bench", transport = "http", url = "{url}" }}]
auth = {{ type = "bearer", tokens = ["{token}"] }}
observability = {{ audit = true, log_level = "warn,mcp::audit=info", json_logs = true }}
"""


def install():
    if not PROGRAM.exists():
        print(f"Building {NAME} in {HOME}", file=sys.stderr)
        options = ["--version", VERSION, "--locked", "--no-default-features", "--root", HOME]
        timed("cargo", "install", NAME, *options)


class Peer(Client):
    """It stands before the MCP server at `url`, and has one session open."""

    tool = "bench/echo"

    def __init__(self, stack, url):
        install()
        home, port, token = folder(stack), free_port(), secrets.token_hex(24)
        settings = SETTINGS.format(host=HOST, port=port, url=url, token=token)
        (home / "proxy.toml").write_text(settings)
        log = stack.enter_context((home / "audit.log").open("a+"))
        self.log = stack.enter_context((home / "audit.log").open())
        super().__init__(listen(stack, port, PROGRAM, log=log, cwd=home))
        self.route = ("/", token)
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        hello["clientInfo"] = {"name": "bench", "version": "1"}
        self.call(*self.route, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        require(self.session, f"{NAME} opened no session")
        self.call(*self.route, {"jsonrpc": "2.0", "method": "notifications/initialized"})

    def audited(self):
        """The tool calls that it has logged as successes since this was last asked."""
        return sum('"tools/call"' in line and '"success"' in line for line in self.log)
