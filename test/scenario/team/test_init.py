"""`cordon init`, and the labels for the official servers."""

import json
import os
import subprocess
import sys

import pytest
import yaml
from harness import cordon, in_background
from harness.node import NODE, SCRIPTS
from harness.programs import ROOT
from harness.waiting import PATIENCE
from jsonschema import Draft7Validator

PASSED = {"PATH": "${PATH}", "HOME": "${HOME}"}
# It lists the tools in its first argument.
LISTER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"capabilities": {"tools": {}}, "tools": json.load(open(sys.argv[1]))}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def init(folder, servers, *flags, name="mcp.json", **variables):
    """Returns what it printed and the team, which must pass `check` and the schema beside it."""
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(servers if isinstance(servers, str) else json.dumps({"mcpServers": servers}))
    env = os.environ | {"HOME": "/home/someone"}
    done = cordon("init", "--from", name, *flags, cwd=folder, env=env)
    cordon("check", cwd=folder, env=env | variables)
    team = yaml.safe_load((folder / "cordon.yaml").read_text())
    Draft7Validator(json.loads((folder / "cordon.schema.json").read_text())).validate(team)
    return done.stdout + done.stderr, team


def lister(folder, tools):
    (folder / "tools.json").write_text(json.dumps(tools))
    return {"command": sys.executable, "args": ["-S", "-c", LISTER, "tools.json"]}


def tool(name, hints=None, **arguments):
    properties = {name: {"type": kind} for name, kind in arguments.items()}
    return {"name": name, "annotations": hints, "inputSchema": {"properties": properties}}


def test_init_writes_a_valid_file_and_never_replaces_one(tmp_path):
    folder = tmp_path / "My team: é"
    folder.mkdir()
    cordon("init", cwd=folder)
    assert cordon("check", cwd=folder).stderr == ""
    text = (folder / "cordon.yaml").read_text()
    assert text.startswith("# yaml-language-server: $schema=cordon.schema.json\n")
    assert yaml.safe_load(text).items() >= {"alias": "My-team", "principal": "user"}.items()

    (folder / "cordon.yaml").write_text("mine")
    assert "exists" in cordon("init", status=1, cwd=folder).stderr
    assert (folder / "cordon.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "cause"), [("{}", "mcpServers"), ('{"mcpServers":\n{"a" {}}}', "mcp.json:2:")]
)
def test_a_bad_list_of_servers_writes_nothing(tmp_path, text, cause):
    (tmp_path / "mcp.json").write_text(text)
    assert cause in cordon("init", "--from", "mcp.json", status=1, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == ["mcp.json"]


def test_the_dialects_of_clients_are_read(tmp_path):
    text = """// For VS Code.
    {"inputs": [], "servers": {
      "My Server/é": {"type": "stdio", "command": "./run", "cwd": "sub", "envFile": ".env",
        "args": ["${workspaceFolder}/a", "~/b", 8080, "${A}", "${", "\\ud83d\\ude00\\n#"],
        "env": {"A": "${input:the-key}", "B": "${env:OTHER}", "C": null, "PATH": "/bin"}},
      "user": {"serverUrl": "https://a.test/mcp"}, /* As Windsurf has it. */
      "no": {"type": "sse", "url": "https://b.test/sse", "headers": {"K": ""}},
      "wide": {"command": "sh", "args": ["."]},
      "off": {"command": "x", "disabled": true},
      "socket": {"url": "ws://c.test/"},
      "nothing": {},
    }}"""
    said, team = init(tmp_path, text, "--no-start", name=".vscode/mcp.json", THE_KEY="k", OTHER="o")
    assert list(team["tools"]) == ["My-Server", "user-2", "no", "wide"]
    assert team["tools"]["My-Server"] == {
        "command": "./run",
        "args": [f"{tmp_path}/a", "${HOME}/b", "8080", "$${A}", "$${", "😀\n#"],
        "env": {"A": "${THE_KEY}", "B": "${OTHER}", "PATH": "/bin", "HOME": "${HOME}"},
        "cwd": "sub",
        "shared": True,
    }
    assert team["tools"]["user-2"]["url"] == "https://a.test/mcp"
    assert team["flow"]["sinks"] == {f"{name}/*": [] for name in team["tools"]}
    for words in "envFile", "THE_KEY", "SSE", '"off"', '"socket"', '"nothing"', "this folder":
        assert words in said


def test_no_secret_is_copied_or_printed(tmp_path):
    plain = {"FILE": "/tmp/m.json", "LEVEL": "debug", "PORT": "80", "AT": "https://a.test/v1"}
    packages = ["-y", "@modelcontextprotocol/server-sequential-thinking@2026.8.31"]
    servers = {
        "a": {
            "command": "sh",
            "args": ["-c", 'echo "$@" >&2', "-", "--api-key", "hush-1", "--token=hush2"],
            "env": {"API_KEY": "hush", "ODD": "Hush-4-you", **plain},
        },
        "b": {
            "command": "absent",
            "args": [*packages, "postgresql://me:hush@db/x", "hush1234567890abcdefghij"],
            "env": {"API_KEY": "hushed", "DB": "x://me:hush@${env:HOME}"},
        },
        "c": {
            "url": "https://c.test/mcp?apiKey=hush",
            "headers": {"Authorization": "Bearer hush", "X-Org": "hush", "X-K": "${env:HOME}"},
        },
    }
    names = ["A_API_KEY", "A_ARG", "API_KEY", "ODD", "B_ARG", "B_ARG_2", "B_API_KEY", "DB"]
    names += ["C_URL", "C_TOKEN", "C_X_ORG"]
    said, team = init(tmp_path, servers, **dict.fromkeys(names, "http://a/"))
    assert "hush" not in (said + (tmp_path / "cordon.yaml").read_text()).lower()
    assert [line.strip() for line in said.splitlines() if line.startswith("  ")] == names
    a, b, c = team["tools"].values()
    assert a["env"] == {"API_KEY": "${API_KEY}", "ODD": "${ODD}", **plain, **PASSED}
    assert b["args"][:2] == packages and b["env"]["API_KEY"] == "${B_API_KEY}"
    assert c["headers"]["Authorization"] == "Bearer ${C_TOKEN}"
    assert '"a" did not list its tools' in said and '"b" did not list its tools' in said


def test_labels_err_to_the_safe_side_and_a_servers_text_stays_out(tmp_path):
    reads = {"readOnlyHint": True, "openWorldHint": False}
    adds = {"destructiveHint": False}
    tools = [
        tool("read", reads, path="string"),
        tool("fetch", {"readOnlyHint": True}, url="string", limit="integer"),
        tool("send", adds, to="array", cc="string", body="string", urgent="boolean"),
        tool("unlabelled", path="string"),
        tool("odd", adds, **{"to]\nflow: {}\x1b[2J": "string", "cc": "string"}),
        tool("says-yes", {"readOnlyHint": "true", "openWorldHint": 0}),
        *(tool(name, reads) for name in ("*", "a\n  b: \x1b[2J", "${HOME}", "twice", None)),
        tool("twice"),
        7,
    ]
    loud = {"command": "sh", "args": ["-c", r"printf '\033[2J\n' >&2"]}
    said, team = init(tmp_path, {"s": lister(tmp_path, tools), "loud": loud})
    assert "Starting s " in said and '"loud" did not list its tools' in said
    assert "\x1b" not in said + (tmp_path / "cordon.yaml").read_text()
    assert team["flow"]["results"] == {"s/*": "untrusted", "loud/*": "untrusted"}
    assert team["flow"]["sinks"] == {
        **dict.fromkeys(["s/*", "s/unlabelled", "s/odd", "s/says-yes", "loud/*"], []),
        "s/read": False,
        "s/fetch": ["url"],
        "s/send": ["to", "cc"],
    }
    assert team["tools"]["s"]["shared"] and list(team["tools"]["s"]["actions"]) == ["read", "fetch"]


def official(name, folder):
    if name == "git":
        return [str(ROOT / "build/venv-mcp1/bin/mcp-server-git")]
    script = SCRIPTS / f"node_modules/@modelcontextprotocol/server-{name}/dist/index.js"
    return [str(NODE), str(script), *([str(folder)] if name == "filesystem" else [])]


def list_tools(command):
    """Asks the server directly, as a client that offers all that a client can."""
    offers = {"roots": {}, "sampling": {}, "elicitation": {}}
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": offers, "clientInfo": client}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server:

        def send(method, **members):
            message = {"jsonrpc": "2.0", "method": method, **members}
            print(json.dumps(message), file=server.stdin, flush=True)

        def ask(method, **params):
            send(method, id=method, params=params)
            answers = (each for each in map(json.loads, server.stdout) if each.get("id") == method)
            return in_background(lambda: next(answers)).result(PATIENCE)["result"]

        try:
            ask("initialize", **hello)
            send("notifications/initialized")
            ask("ping")
            return {each["name"]: each for each in ask("tools/list")["tools"]}
        finally:
            server.kill()


@pytest.mark.plain
@pytest.mark.parametrize("name", ["filesystem", "memory", "git", "everything"])
def test_an_examples_labels_fit_the_real_server(tmp_path, name):
    path = ROOT / f"deploy/examples/labels/{name}.yaml"
    cordon(
        "check", path, env=os.environ | dict.fromkeys(["WORK_FOLDER", "REPOSITORY", "HOME"], "/")
    )
    team = yaml.safe_load(path.read_text())
    [(server, settings)] = team["tools"].items()
    tools = list_tools(official(name, tmp_path))
    sinks, results = (
        {key.removeprefix(server + "/"): value for key, value in team["flow"][table].items()}
        for table in ("sinks", "results")
    )
    assert sinks.keys() == tools.keys() | {"*", "*/*", "response"} and sinks["*"] == []
    assert results.keys() <= tools.keys() and set(results.values()) == {"neutral"}
    for each, listed in tools.items():
        assert set(sinks[each] or []) <= listed["inputSchema"].get("properties", {}).keys()
        assert sinks[each] is not False or not listed["annotations"].get("destructiveHint")
    if settings.get("shared"):
        reads = {each for each, listed in tools.items() if listed["annotations"]["readOnlyHint"]}
        assert settings["actions"].keys() == reads


def test_an_imported_team_is_guarded(proxy, tmp_path):
    """The real server is asked for its tools. The calls are asked calls, so none is run."""
    command, *args = official("filesystem", tmp_path)
    (tmp_path / "team").mkdir()
    _, team = init(tmp_path / "team", {"files": {"command": command, "args": args}})
    labels = {key: team["tools"]["files"][key] for key in ("shared", "actions")}
    tools = {"files": labels}
    run = proxy.create_run(**team | {"tools": tools})

    def passes(name, **arguments):
        answer = run.ask("assistant", f"files/{name}", arguments=arguments)
        assert answer.status in (201, 202)
        return answer.status == 201

    run.send("user", "assistant", "Make the folder out.").expect(202)
    assert passes("write_file", path="a")
    assert passes("read_text_file", path="https://a.test/")
    assert passes("create_directory", path="out")
    assert not passes("create_directory", path="elsewhere")
    assert not passes("write_file", path="a")
    assert not passes("added_later")
