"""The MCP peer: installed in an environment of its own, and run with one worker and SQLite."""

import secrets
import sys

from rig import CACHE, HERE, HOST, Client, folder, free_port, listen, require, timed

NAME = "ContextForge"
PINS = HERE / "peer-requirements.txt"
HOME = CACHE / "peer"
PYTHON = HOME / "bin" / "python"
ADMIN = "admin@example.com"


def install():
    installed = HOME / PINS.name
    if not installed.exists() or installed.read_text() != PINS.read_text():
        print(f"Installing {NAME} in {HOME}", file=sys.stderr)
        timed(sys.executable, "-m", "venv", HOME)
        timed(PYTHON, "-m", "pip", "install", "--no-deps", "--no-compile", "-r", PINS)
        installed.write_text(PINS.read_text())


def start(stack, url):
    """Puts it before the MCP server at `url`: its port, (path, token) and tool name."""
    install()
    home, port = folder(stack), free_port()
    hidden = ("JWT_SECRET_KEY", "AUTH_ENCRYPTION_SECRET", "BASIC_AUTH_PASSWORD")
    hidden += ("PLATFORM_ADMIN_PASSWORD", "DEFAULT_USER_PASSWORD")
    env = {name: secrets.token_urlsafe(48) + "aZ9!" for name in hidden} | {
        "DATABASE_URL": f"sqlite:///{home}/peer.db",
        "PLATFORM_ADMIN_EMAIL": ADMIN,
        "SSRF_ALLOW_LOCALHOST": "true",  # The upstream is on loopback.
        "RATE_LIMITING_ENABLED": "false",
    }
    command = [PYTHON, "-m", "uvicorn", "mcpgateway.main:app", "--host", HOST, "--port", port]
    listen(stack, port, *command, "--no-access-log", env=env, cwd=home)
    command = [PYTHON, "-m", "mcpgateway.utils.create_jwt_token", "--username", ADMIN, "--admin"]
    token = timed(*command, "--exp", 60, env=env, cwd=home).output.split()[-1]
    client = Client(port)
    client.call("/gateways", token, {"name": "bench", "url": url, "transport": "STREAMABLEHTTP"})
    tools = client.call("/tools", token)
    require(len(tools) == 1, f"{NAME} found these tools: {tools}")
    return port, ("/mcp/", token), tools[0]["name"]
