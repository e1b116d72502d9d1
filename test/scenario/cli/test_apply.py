"""`cordon apply`, as a person at a terminal or a script uses it."""

import json
import os
import pty
import subprocess

import pytest
from harness import PATIENCE
from harness.programs import BUILD, cordon
from harness.run import Run
from harness.up import up

FILE = """\
alias: team
principal: user
edges: complete
agents:
  coder: {}
  planner: {}
intents:
  coder: {purpose: Code, sponsor: owner, scope: [{resource: "agent://**", action_type: SEND}]}
"""
GROWN = FILE.replace("  planner: {}\n", "  planner: {}\n  tester: {}\n")


class Folder:
    def __init__(self, proxy, path):
        self.proxy, self.path, self.data = proxy, path, path / "cordon-data"
        url = "http://{}:{}".format(*proxy.address)
        self.env = os.environ | {"CORDON_URL": url, "CORDON_TOKEN": proxy.admin, "KEY": "hush-hush"}

    def apply(self, text, *flags, status=0):
        (self.path / "cordon.yaml").write_text(text)
        options = {"cwd": self.path, "env": self.env, "stdin": subprocess.DEVNULL}
        done = cordon("apply", *flags, status=status, **options)
        saved = self.saved().get("team", {}).get("agents", {}).values()
        assert not [one for one in ("hush-hush", *saved) if one in done.stdout + done.stderr]
        return done

    def report(self, text, *flags):
        return json.loads(self.apply(text, "--json", *flags).stdout)

    def saved(self):
        path = self.data / "tokens.json"
        return json.loads(path.read_text()) if path.is_file() else {}

    @property
    def run(self):
        return Run(self.proxy, {"runId": "team", "warnings": [], "tokens": self.saved()["team"]})

    def answer(self, text, word, meanwhile=lambda: None):
        """Applies on a terminal. Returns the exit status and the question."""
        (self.path / "cordon.yaml").write_text(text)
        keyboard, terminal = pty.openpty()
        options = {"cwd": self.path, "env": self.env, "stdin": terminal}
        with subprocess.Popen([BUILD / "cordon", "apply"], stderr=subprocess.PIPE, **options) as it:
            asked = b""
            while b"[y/N]" not in asked:
                piece = it.stderr.read1()
                assert piece, asked
                asked += piece
            meanwhile()
            os.write(keyboard, word + b"\n")
            status = it.wait(PATIENCE)
        os.close(keyboard)
        os.close(terminal)
        return status, asked.decode()


@pytest.fixture
def folder(proxy, tmp_path):
    return Folder(proxy, tmp_path)


@pytest.mark.fronted
def test_it_makes_a_team_and_grows_it_with_no_message_lost(proxy, folder, files, start_receiver):
    assert folder.report(FILE, "--dry-run")["action"] == "create"
    assert proxy.list_runs()["runs"] == [] and not folder.data.exists()
    made = folder.report(FILE)
    assert (folder.data / "tokens.json").stat().st_mode & 0o777 == 0o600
    assert folder.run.state()["intents"] == ["coder"]
    assert folder.report(FILE) == made | {"action": "none", "changes": []}
    folder.run.send("coder", "planner", b"waits").expect(202)

    inspector = start_receiver()
    grown = GROWN + (
        f"inspector: {{url: '{inspector.url}'}}\n"
        f"tools: {{files: {{url: '{files.url}', headers: {{X-Key: '${{KEY}}'}}}}}}\n"
    )
    plan = folder.apply(grown, "--dry-run").stdout
    assert plan.startswith("The team team will roll over.\n") and "tester -> coder" in plan
    assert all(
        f"add     /{name}\n" in plan for name in ("agents/tester", "tools/files", "inspector")
    )
    assert len(proxy.list_runs()["runs"]) == 1
    assert "rolled over" in folder.apply(grown).stdout
    run = folder.run
    run.send("tester", "planner", b"new").expect(202)
    run.use_tool("tester", "files").expect(200)
    assert run.bodies("planner") == ["waits", "new"] and len(inspector.received) == 1
    assert files.received[0].headers["X-Key"] == "hush-hush"
    assert "needs no change" in folder.apply(grown).stdout
    assert "change  /tools/files/headers/X-Key" in folder.apply(grown.replace("${KEY}", "k")).stdout
    assert len(proxy.list_runs()["runs"]) == 2


def test_it_asks_on_a_terminal_and_keeps_a_cut_that_is_made_meanwhile(folder):
    folder.apply(FILE)
    status, asked = folder.answer(GROWN, b"n")
    assert status == 1 and "add     /agents/tester" in asked
    assert "tester" not in folder.run.state()["agents"]
    status, _ = folder.answer(GROWN, b"y", lambda: folder.run.change(cut=[["coder", "planner"]]))
    assert status == 0 and "tester" in folder.saved()["team"]["agents"]
    folder.run.send("coder", "planner").expect(403, "edge_absent")
    kept = "keep    /edges: a defence has cut these, so they stay out\n      coder -> planner\n"
    assert kept in folder.apply(GROWN).stdout


@pytest.mark.flags("--max-edges", 20000)
def test_it_leaves_the_limits_to_the_server_and_gives_the_files_warnings(folder):
    def team(size):
        return f"alias: team\nedges: complete\nagents: {[f'a{n}' for n in range(size)]}\n"

    label = "tools: {files: {url: 'http://127.0.0.1:1/'}}\nflow: {sinks: {fils/write: []}}\n"
    assert 'did you mean "files"?' in folder.apply(team(130) + label, "--dry-run").stderr
    assert "--max-edges" in cordon("check", status=1, cwd=folder.path).stderr
    cordon("check", "--max-edges", "20000", cwd=folder.path)
    assert "20000" in folder.apply(team(150), status=1).stderr


def test_what_stops_it_is_named_and_changes_nothing(proxy, folder):
    folder.data.write_text("a file, where a folder should be")
    assert "Nothing was changed" in folder.apply(FILE, status=1).stderr
    assert "cordon.yaml:" in folder.apply(FILE + "colour: red\n", status=1).stderr
    assert proxy.list_runs()["runs"] == []
    folder.data.unlink()
    folder.apply(FILE)
    first = folder.saved()["team"]
    folder.env["CORDON_TOKEN"] = first["defence"]
    assert "admin token" in folder.apply(GROWN, status=1).stderr
    folder.env["CORDON_TOKEN"] = proxy.admin
    folder.run.seal().expect(200)
    assert 'the team "team" is sealed' in folder.apply(FILE, status=1).stderr
    proxy.call("DELETE", "/v1/runs/team", proxy.admin).expect(204)
    assert folder.report(FILE)["action"] == "create"
    assert folder.saved()["team.previous"] == first != folder.saved()["team"]


def test_it_names_the_commands_that_need_a_restart_which_does_not_roll_over(tmp_path):
    tools = {name: {"command": "cat"} for name in ("same", "changed")}
    with up(tmp_path, tools=tools) as proxy:

        def apply():
            done = cordon("apply", proxy.file, "--data", proxy.data, "--json", env=proxy.env)
            return json.loads(done.stdout)

        changed = {"changed": {"command": "cat", "args": ["-u"]}, "new": {"command": "cat"}}
        proxy.write_team(tools=tools | changed)
        report = apply()
        assert report["changes"] == [{"setting": "/tools/new", "change": "added"}]
        assert [warning.split('"')[1] for warning in report["warnings"]] == ["changed", "new"]
        assert all("restart `cordon up`" in warning for warning in report["warnings"])
        proxy.restart()
        assert apply() == report | {"action": "none", "changes": [], "warnings": []}
