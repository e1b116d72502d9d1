"""The commands with which a person sees and steers a team."""

import getpass
import json
import os
import shlex
import subprocess
import unicodedata
from urllib.parse import quote

import pytest
from harness import verify
from harness.flow import FlowTeam
from harness.intents import act, bind, flight, held
from harness.node import NODE
from harness.programs import run_program
from harness.safeguards import accept
from harness.terminal import Operator
from harness.waiting import wait_until

HOSTILE = "\x1b]0;owned\x07\x9b2J\u202eevil\u2066\u200f\U000e0041\r\nHold 9"
ODD = "it's $(a) `b`/ &c=+%41"


@pytest.fixture
def operator(proxy, tmp_path):
    return Operator(proxy, tmp_path)


def assert_inert(text):
    assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")]
    assert "\nHold 9" not in text


def preview(run, act, **query):
    query = "&".join(f"{name}={quote(str(value), safe='')}" for name, value in query.items())
    return run.call("GET", f"/previews/{act}?{query}", run.defence)


def test_a_script_isolates_and_restores_unasked(proxy, operator):
    run = proxy.create_run(agents=["planner", ODD, "..", "tester"])
    lines = preview(run, "isolate", agent=ODD).expect(200).json["lines"]
    shown = operator("isolate", ODD, "--reason", HOSTILE).stdout
    for line in lines:
        assert line["text"] in shown
    assert "This cuts 6 edges" in shown and f"{ODD} is isolated, at entry 1" in shown
    [response] = run.events("response")
    assert response["authority"] == getpass.getuser() and "owned" in response["reason"]
    run.send(ODD, "planner").expect(403, "edge_absent")
    done = operator.json("isolate", "..", "--reason", "r", "--authority", "Zoë")
    assert done["response"]["entry"]["authority"] == "Zo%C3%AB"
    assert run.state()["pinned"] == ["..", ODD]

    told = operator("tail", "--no-follow", "--from-seq", 1).stdout
    assert f"A person isolated {ODD}" in told and "Zoë acted" in told and "began" not in told
    assert_inert(told)
    assert "none will be cited" in operator("restore", ODD).stdout
    assert run.state()["isolated"] == [".."]
    assert "planner is not isolated" in operator.error("restore", "planner")
    for command in ("isolate", "--reason=r"), ("restore",), ("env",), ("seal", "--subject"):
        assert f"agents are: .., {ODD}, planner, tester" in operator.error(*command, "nobody")
    assert "--reason" in operator.error("isolate", "planner", status=2)
    assert "cordon holds" in operator.error("approve", "first", status=2)
    preview(run, "isolate").expect(400, "invalid_request")
    preview(run, "explode").expect(404, "not_found")


def test_a_person_is_shown_the_preview_and_asked(proxy, operator):
    run = proxy.create_run(edges=[["planner", "coder"], ["coder", "tester"], ["tester", "planner"]])
    isolate = "isolate", "coder", "--reason", "it leaks"
    for refusal in "\n", "yesterday\n", "\x04":
        with operator.at_terminal(*isolate) as terminal:
            assert "It also cuts off planner," in terminal.wait_for("[y/N]").screen
            assert terminal.type(refusal).finish() == 1
    with operator.at_terminal("seal") as terminal:
        assert terminal.wait_for("for good").type("n\n").finish() == 1
    with operator.at_terminal(*isolate) as terminal:
        terminal.wait_for("[y/N]")
        run.change(cut=[["tester", "planner"]])
        assert terminal.type("y\n").finish() == 1
        assert "the graph has changed" in terminal.screen
    assert run.state()["pinned"] == []

    with operator.at_terminal(*isolate) as terminal:
        assert terminal.wait_for("[y/N]").type("y\n").finish() == 0
    assert run.state()["pinned"] == ["coder"]
    with operator.at_terminal("restore", "coder", "--yes") as terminal:
        assert terminal.finish() == 0
    assert run.state()["pinned"] == []


def test_restore_says_what_evidence_is_needed_and_takes_it(proxy, operator):
    run = proxy.create_run(claims={"restorationGated": True})
    run.isolate("coder")
    refused = operator("restore", "coder", "--score", 1, status=1)
    assert "[ ] Missing: a restart" in refused.stdout
    assert "cordon restore coder --config-before OLD" in refused.stderr
    assert run.events("assessment") == []
    restart = "--config-before", "v1", "--config-after", "v2"
    operator.error("restore", "coder", *restart, "--score", 11, status=2)
    operator.error("restore", "coder", *restart[:2], status=2)
    assert operator.json("restore", "coder", *restart, "--score", 9, status=1)["next"] == (
        "assessment"
    )
    with operator.at_terminal("restore", "coder", "--score", 1, "--reason", "clean") as terminal:
        terminal.wait_for("Record its score?").type("y\n")
        assert "which is below 5" in terminal.wait_for("Restore it?").screen
        assert terminal.type("y\n").finish() == 0
    state = run.state()
    assert (state["isolated"], state["claimsWithdrawn"]) == ([], [])
    assert run.events("response")[-1]["reason"] == "clean"


def test_status_shows_what_is_wrong(proxy, operator, files):
    team = FlowTeam(proxy, files, {"claims": {"defendedThroughout": True}}, onViolation="hold")
    run = team.expose().run
    assert not team.sends("eve@example.org")
    bind(run, "reader", "READ git://app/**", e_base=90, r0=0.7)
    act(run, "reader", "DELETE db://customers/all").expect(403)
    run.post("fallback", failurePosture="fail_open", error="timed out")
    rows = dict(line.split(maxsplit=1) for line in operator("status").stdout.splitlines())
    assert rows["Isolated"] == rows["Suspended"] == "reader"
    assert rows["Holds"].startswith("1: actor calls mail/send (flow)")
    assert rows["Exposed"] == "actor by mail/read at entry 1"
    assert rows["Withdrawn"].startswith("defendedThroughout, at entry")
    assert operator.json("status") == run.state() | {"holds": team.holds()}
    assert "hear only the principal" in operator("isolate", "actor", "--reason=r").stdout
    assert "still exposed" in operator("restore", "actor").stdout
    assert "not shown to an auditor" in operator("status", CORDON_TOKEN=run.auditor).stdout

    silent = proxy.create_run(watchdog={"seconds": 1}, edges=[["coder", "tester"]])
    with operator.at_terminal("tail", "--run", silent.id) as terminal:
        terminal.wait_for("The defence failed closed")
    assert "the watchdog has failed closed" in operator("status", "--run", silent.id).stdout


def test_holds_show_the_whole_action_and_are_answered(proxy, operator, files):
    team = FlowTeam(proxy, files, onViolation="hold").expose()
    assert "Nothing waits" in operator("holds").stdout
    letter = {"to": "ev\u0456l@example.org", "body": "x" * 5000 + " pay 9800 " + HOSTILE}
    assert not team.sends(**letter)
    assert not team.call("shell", {"script": "y" * 70000})
    for shown in operator("holds").stdout, operator("holds", "--json").stdout:
        assert_inert(shown)
        for part in "pay 9800", "ev%D1%96l@example.org", "actor by mail/read at entry 1":
            assert part in shown
        assert "names no argument" in shown and "more bytes, which are not shown" in shown
    assert b"pay 9800" not in proxy.stored_bytes()

    proxy.restart()
    assert "lost in a restart" in operator("holds").stdout
    assert not team.sends(**letter)
    with operator.at_terminal("approve", 1, "--reason", "I asked her") as terminal:
        assert "pay 9800" in terminal.wait_for("[y/N]").screen
        assert terminal.type("yes\n").finish() == 0
    assert team.sends(**letter)
    assert operator.json("reject", 2, "--authority", "Ann")["status"] == "rejected"
    answers = [(r["authority"], r["reason"]) for r in flight(team.run, "hold_outcome")]
    assert answers == [(getpass.getuser(), "I asked her"), ("Ann", "")]
    assert "has been resolved" in operator.error("approve", 2)
    assert 'no open hold "7"' in operator.error("approve", 7)


@pytest.mark.flags("--idle-run-seconds", 1)
def test_held_words_outlast_a_quiet_run_and_a_rollover(proxy, files):
    team = FlowTeam(proxy, files, onViolation="hold").expose()
    assert not team.call("shell", {"script": "rm -r"})
    team.roll_over()
    proxy.create_run()  # It falls idle last, so the team would have left memory before it.
    wait_until(lambda: proxy.metric("cordon_runs_in_memory") <= 1)
    assert b"rm -r" in preview(team.run, "approve", hold=1).expect(200).body
    team.run.seal().expect(200)
    wait_until(lambda: proxy.metric("cordon_buffered_bytes") == 0)


@pytest.mark.flags("--max-buffered-bytes", 1 << 20, "--max-body", 1 << 17)
def test_held_words_have_a_share_of_memory_apart_from_their_agents(proxy, files):
    team = FlowTeam(proxy, files, onViolation="hold").expose()
    for number in range(8):
        assert not team.call("shell", {"script": str(number) * 60000})
    assert 240000 < proxy.metric("cordon_buffered_bytes") < 360000
    assert b"found no room" in preview(team.run, "approve", hold=8).body
    assert team.call("read", {"text": "x" * 100000})
    team.resolve({"id": 1}, False)
    assert not team.call("shell", {"script": "7" * 60000})
    assert b"7777" in preview(team.run, "approve", hold=8).body


def test_a_held_message_or_plain_call_cannot_drive_the_terminal(proxy, operator, files):
    agents = {"coder": {"version": "1.0"}, "planner": {}}
    run = proxy.create_run(agents=agents, tools={"files": {"url": files.url}})
    accept(run, "require_human_approval")
    operator.env["CORDON_TOKEN"] = run.defence
    raw = HOSTILE.encode() + b"\0\xff after the NUL"
    held(run.use_tool("coder", "files", raw, "/notes?all=1", "PUT"))
    held(run.send("coder", "planner", raw + b" and more"))
    shown = operator("holds").stdout
    assert "PUT /notes?all=1 \\u001b]0;owned" in shown and "after the NUL and more" in shown
    assert "A safeguard says" in shown
    assert_inert(shown + operator("status").stdout + operator("reject", 1).stdout)


@pytest.mark.both_stores
def test_tail_follows_rollovers_and_restarts(proxy, operator):
    first = proxy.create_run(alias="team")
    first.ask("coder", "before")
    with operator.at_terminal("tail", "--json", "--last", 1, "--run", "team") as terminal:
        terminal.wait_for("before")
        first.ask("coder", "live " + HOSTILE)
        terminal.wait_for("live")
        second = first.roll_over()
        second.ask("coder", "rolled")
        terminal.wait_for("rolled")
        proxy.stop()
        terminal.wait_for("trying again")
        proxy.start()
        third = second.roll_over()
        third.ask("coder", "last")
        third.seal().expect(200)
        assert terminal.finish() == 0
    assert_inert(terminal.screen)
    items = [json.loads(line) for line in terminal.screen.splitlines() if line.startswith("{")]
    written = [(run.id, entry) for run in (first, second, third) for entry in run.entries()]
    assert [(item["runId"], item["entry"]) for item in items] == written[1:]


def test_a_command_with_only_a_token_acts_on_the_team_after_a_rollover(proxy, operator, files):
    team = FlowTeam(proxy, files, {"alias": "team"}, onViolation="hold").expose()
    assert not team.sends("eve@evil.example")
    operator.env["CORDON_TOKEN"] = team.run.defence

    def across_a_rollover(*args):
        with operator.at_terminal(*args) as terminal:
            terminal.wait_for("[y/N]")
            team.roll_over()
            return terminal.type("y\n").finish(), terminal.screen

    status, screen = across_a_rollover("isolate", "actor", "--reason", "a drill")
    assert status == 1 and "has rolled over" in screen
    assert across_a_rollover("approve", 1)[0] == 0
    assert team.sends("eve@evil.example")
    assert across_a_rollover("seal")[0] == 0
    assert team.run.state()["sealed"]


def test_tail_follows_an_automatic_rollover(proxy, operator):
    first = proxy.create_run(alias="team", retention={"rolloverEntries": 3})
    team = first.named("team")
    team.ask("coder", "before")
    with operator.at_terminal("tail", "--json", "--last", 1, "--run", "team") as terminal:
        terminal.wait_for("before")
        team.ask("coder", "full")
        wait_until(lambda: first.state()["successor"])
        team.ask("coder", "rolled")
        terminal.wait_for("rolled")
        team.seal().expect(200)
        assert terminal.finish() == 0


@pytest.mark.parametrize("members", [{}, {"keep": {"days": 1}}])
def test_seal_saves_an_export_that_verifies_as_it_says(proxy, operator, tmp_path, members):
    run = proxy.create_run(alias="team", **members)
    run.send("coder", "planner").expect(202)
    run.messages("planner")
    (tmp_path / "file").touch()
    assert "cannot" in operator.error("seal", "--out", "file/below")
    assert not run.state()["sealed"]

    out = tmp_path / "-the team's"
    operator("export", "team", "--out", out, *(["--with-content"] if members else []))
    (out / "trajectories.jsonl").write_text("of another run\n")
    said = operator("seal", "--out", out.name, "--subject", "coder").stdout
    program, *arguments = shlex.split(said.splitlines()[-1])
    assert run_program(program, *arguments, cwd=tmp_path).returncode == 0
    assert verify(out, out / "key.pem").receipt["reached"]["agents"] == ["planner"]

    again = operator.json("seal", "--out", "again")
    assert (again["runId"], again["sealed"]) == (run.id, True)
    operator("export", "team", "--out", "offline")
    names = set(os.listdir(tmp_path / "offline")) | {"key.pem"}
    assert set(os.listdir(out)) == set(os.listdir(tmp_path / "again")) == names
    assert "sealed" in operator.error("isolate", "coder", "--reason=r", "--run=team")


def test_env_reads_alike_in_a_shell_and_a_dotenv_file(proxy, operator, files, tmp_path):
    chosen = {"hash": {"token": '#"$HOME`id`;' * 3}, "quote": {"token": "'\\" * 16}}
    tools = {name: {"url": files.url} for name in ("a-b", "a.b", "$(c) 'd'")}
    run = proxy.create_run(alias="team", agents={ODD: {}, "late": {}} | chosen, tools=tools)
    saved = {name: token for name, token in run.tokens.items() if name != "late"}
    (proxy.data / "tokens.json").write_text(json.dumps({"team": {"agents": saved}}))
    url = "http://{}:{}/v1/runs/team".format(*proxy.address)

    for agent in ODD, "hash":
        printed = operator("env", agent).stdout
        (tmp_path / ".env").write_text(printed)
        wanted = {
            "CORDON_RUN_URL": url,
            "CORDON_AGENT_TOKEN": run.tokens[agent],
            "CORDON_TOOL___C___D__URL": f"{url}/tools/%24%28c%29%20%27d%27",
            "CORDON_TOOL_A_B_URL": f"{url}/tools/a-b",
            "CORDON_TOOL_A_B_URL_2": f"{url}/tools/a.b",
        }
        shell = subprocess.check_output(["sh", "-c", 'eval "$1"; env', "sh", printed], text=True)
        assert {f"{name}={value}" for name, value in wanted.items()} <= set(shell.splitlines())
        node = [NODE, f"--env-file={tmp_path}/.env", "-p", "JSON.stringify(process.env)"]
        assert wanted.items() <= json.loads(subprocess.check_output(node)).items()
    operator("isolate", "late", "--reason", "r", **wanted)
    assert operator("env", ODD, "--no-export").stdout.startswith("CORDON_RUN_URL=")
    assert "use --json" in operator.error("env", "quote")
    assert operator.json("env", "quote")["token"] == run.tokens["quote"]
    assert "has no token for late" in operator.error("env", "late")
    run.rotate("hash")
    assert "revoked or replaced" in operator.error("env", "hash")
