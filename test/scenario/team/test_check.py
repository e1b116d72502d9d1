"""`cordon check`, and the team file's schema. test_proxy_team_file.c has what a file is read as."""

import json
import os
import re
import runpy

import pytest
import yaml
from harness import cordon
from harness.programs import ROOT
from jsonschema import Draft7Validator

SCHEMA = (ROOT / "schema/team.schema.json").read_text()
SECRET = "hunter2-" + "é" * 150
TEAM = "alias: t\nedges: []\nagents:\n  coder:\n  tester:\n"  # The next line is 6.
TOOL = TEAM + "tools:\n  files:\n"  # The next line is 8.
OAUTH = TOOL + "    url: http://a/\n    oauth:\n      tokenUrl: http://a/\n      clientId: c\n"
TERMS = "    purpose: p\n    sponsor: s\n    scope:\n"
BOMB = "x-0: &0 [a]\n" + "".join(f"x-{n + 1}: &{n + 1} [{f'*{n},' * 9}]\n" for n in range(20))
DEEP = "x-0: &0 [a]\n" + "".join(f"x-{n + 1}: &{n + 1} [*{n}]\n" for n in range(70))

ERRORS = [
    ("", 1, "empty"),
    ("# Nothing.\n---\n", 1, "empty"),
    ("```yaml\n" + TEAM, 1, "Markdown"),
    (TEAM.replace(" ", "\xa0", 1), 2, "no-break spaces"),
    ("- a\n", 1, "must be a mapping"),
    (TEAM + "---\nalias: u\n", 7, "second document"),
    (TEAM + "\tx: 1\n", 6, "indent with spaces"),
    (TEAM + "  coder:\n", 6, '"coder" is given twice, first on line 4'),
    (TEAM + "principal user\nflow:\n", 6, "space after each name's colon"),
    (TEAM + 'principal: "user\nflow:\n', 6, "close the quotation"),
    (TEAM + "principal: null\n", 6, "put it in quotes"),
    (TEAM + "principal: !env USER\n", 6, "tags"),
    (TEAM + 'principal: "a\\0b"\n', 6, "NUL"),
    (TEAM.encode() + b"principal: caf\xe9 x\n", 6, "UTF-8"),
    (TEAM + "flow: {allow: [*@example.com]}\n", 6, "in quotes"),
    (TEAM + "flow: &a {allow: *a}\n", 6, "no anchor"),
    (TEAM + "flow: {<<: 1}\n", 6, "merges mappings"),
    (TEAM + "componentProfile: " + "[" * 100_000, 6, "64 levels"),
    (DEEP, 64, "64 levels"),
    (BOMB, 6, "use fewer"),
    (TEAM + "princpal: user\n", 6, 'did you mean "principal"?'),
    (TEAM + "colour: red\n", 6, "intents"),
    (TEAM + '"\\e[2J": 1\n', 6, r'"\x1b[2J"'),
    (TEAM + "    timeoutms: 5\n", 6, 'did you mean "timeoutMs"?'),
    (TEAM + "    timeoutMs: 010\n", 6, "no leading zero"),
    (TEAM + "    url:\n", 6, '"url" has no value'),
    (TEAM + "    policy:\n      budget:\n        mesages: 1\n", 8, 'did you mean "messages"?'),
    (TEAM + "    policy:\n      receivers:\n      - tester\n      - codr\n", 9, 'mean "coder"?'),
    (TEAM + "  é:\n  z:\n", 6, "printable ASCII"),
    (TEAM + "  ${HOME}:\n", 6, "not in a name"),
    (TEAM + "flow:\n  results:\n    a: trusted\n    b: safe\n", 9, "untrusted, trusted, neutral"),
    (TEAM + "intents:\n  tester:\n" + TERMS + "  testr:\n" + TERMS, 11, 'mean "tester"?'),
    (TEAM + "intents:\n  coder:\n" + TERMS + "    - resource: a://b\n", 11, '"action_type"'),
    (TEAM.replace("alias: t\n", ""), 1, "name the team"),
    (TEAM.replace("edges: []\n", ""), 1, "edges: []"),
    (TOOL + "    comand: x\n    args: []\n", 8, 'did you mean "command"?'),
    (TOOL + "    command: x\n    url: http://a/\n", 9, '"url" must be left out'),
    (TOOL + "    url: http://a/\n    env: {}\n", 9, '"env" must be left out'),
    (TOOL + "    command: x\n    args: a b\n", 9, "list of strings"),
    (TOOL + "    command: x\n    shared: true\n", 9, '"principal"'),
    (TOOL + "    command: x\n    args: [${HOME}]\n", 9, "in quotes"),
    (TOOL + "    command: ${NOT_SET}\n", 8, "NOT_SET is not set"),
    (TOOL + "    command: ${env:HOME}\n", 8, "write ${NAME}"),
    ('{"alias": "t",\n"agents": ["a", null],\n"edges": []}', 2, "list of strings"),
    ('{"alias": "t",\n"agents": ["a"]\n"edges": []}', 3, "missing comma"),
    ('{"mcpServers": {}}', 1, "cordon init --from"),
    # Each of these has a secret where a message would quote it.
    (TEAM + "enforcement: ${SECRET}\n", 6, '"${SECRET}"'),
    (TEAM + "enforcement: x${SHORT}\n", 6, '"x${SHORT}"'),
    (TEAM + "principal: ${SECRET}\n", 6, "${SECRET}"),
    (TEAM + "    policy:\n      receivers:\n      - ${SECRET}\n", 8, "${SECRET}"),
    (TEAM + "    token: hunter2\n", 6, "32 to 1024"),
    (TEAM + "    url: http://a:hunter2@b/#\n", 6, "URL"),
    (TEAM + "    headers: {Authorization:Bearer hunter2}\n", 6, '"Authorization:..."'),
    (TEAM + "    {token:hunter2}\n", 6, '"token:..."'),
    (TOOL + "    command: x\n    env: {KEY=hunter2}\n", 9, '"KEY=..."'),
    (TEAM + "retention: {rolloverHours: .5}\n", 6, "written as in 0.5"),
    (TEAM + "alerts: [{url: 'http://a/', on: [cut]}]\n", 6, 'an item of the list is "cut"'),
    (OAUTH + "      clientSecret: s\n      scope: [a, b]\n", 13, "with spaces between the scopes"),
    (OAUTH + '      clientSecret: "hunter2\\n"\n', 12, "no line break, even at its end"),
]


def check(folder, text, status=0):
    (folder / "cordon.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    env = os.environ | {"SECRET": SECRET, "SHORT": "hunter2", "TICKETS_TOKEN": "t"}
    return cordon("check", status=status, cwd=folder, env=env)


@pytest.mark.parametrize(("text", "line", "cure"), ERRORS, ids=range(len(ERRORS)))
def test_an_error_has_its_file_line_and_cure_and_no_secret(tmp_path, text, line, cure):
    done = check(tmp_path, text, status=1)
    [error] = done.stderr.splitlines()
    assert error.startswith(f"cordon.yaml:{line}: ")
    assert cure in error
    assert "hunter2" not in error and "é" * 2 not in error and done.stdout == ""


def test_a_file_that_is_missing_or_endless_is_named(tmp_path):
    assert "cordon init" in cordon("check", status=1, cwd=tmp_path).stderr
    assert "a.yaml: cannot read" in cordon("check", "a.yaml", status=1, cwd=tmp_path).stderr
    assert "over the limit" in cordon("check", "/dev/zero", status=1).stderr


def test_utf16_is_read(tmp_path):
    assert check(tmp_path, TEAM.encode("utf-16")).stdout == "cordon.yaml is valid\n"


def test_warnings_leave_a_file_valid(tmp_path):
    text = TOOL + "    command: ./${SHORT}\nflow:\n  sinks: {fils/write: [], local/run: []}\n"
    coder, _, command, label = check(tmp_path, text).stderr.splitlines()
    assert coder.startswith('cordon.yaml:3: warning: "coder" has no outgoing edge')
    assert command.startswith('cordon.yaml:8: warning: "files" cannot start')
    assert "hunter2" not in command
    assert label.endswith('10: warning: there is no tool server "fils": did you mean "files"?')


@pytest.mark.plain
def test_the_schema_is_what_the_api_describes():
    derived = runpy.run_path(ROOT / "schema/derive_team_schema.py")["derive"]()
    assert json.loads(SCHEMA) == derived, "run schema/derive_team_schema.py"
    assert cordon("init", "--schema").stdout == SCHEMA
    Draft7Validator.check_schema(derived)


@pytest.mark.plain
def test_the_manuals_file_passes_the_reader_and_the_schema(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/team-file.md").read_text(), re.S)[1]
    check(tmp_path, text)
    schema = Draft7Validator(json.loads(SCHEMA))
    schema.validate(yaml.safe_load(text))
    for good, bad in ("command", "comand"), ("${WRITER_TIMEOUT:-30000}", "soon"), ("mcp\n", "x\n"):
        assert not schema.is_valid(yaml.safe_load(text.replace(good, bad)))


def test_no_request_can_name_a_command(proxy, tmp_path):
    url = "http://127.0.0.1:9/"
    run = proxy.create_run(alias="t", tools={"files": {"url": url}})
    members = {"command": "touch", "args": [str(tmp_path / "ran")], "env": {}, "cwd": "/"}
    for extra in [members, *({name: value} for name, value in members.items())]:
        tool = {"url": url, **extra}
        for answer in (
            proxy.post_run(tools={"files": tool}),
            proxy.post_run(tools={"files": extra}),
            proxy.post_run(agents={"a": tool, "b": {}}),
            run.post_rollover(tools={"files": tool}),
            run.post_rollover(tools={"new": extra}),
            run.put_upstream("tools", "files", **tool),
        ):
            assert answer.expect(400).json["code"] == "unknown_member"
    assert not (tmp_path / "ran").exists()
