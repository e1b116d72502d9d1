"""A person's JWT in the team file, the console and a hold."""

import pytest
from console.driving import button, card, confirm, pick, visit
from harness import cordon
from harness.flow import FlowTeam
from harness.intents import flight, holds
from playwright.sync_api import expect

NAME = "<b>Агата</b>"


def test_the_team_file_takes_identities(proxy, issuer, tmp_path):
    file = tmp_path / "cordon.yaml"
    file.write_text("""
alias: team
edges: complete
principal: user
agents:
  user:
    identity: {issuer: "${ISSUER}", audience: cordon, subject: 1001}
  coder: {}
roles:
  defence:
    identity: {issuer: "${ISSUER}", audience: cordon, subject: [1002, on-call]}
  auditor:
    identity: {issuer: "${ISSUER}", audience: cordon, subject: 1003}
""")
    url = "http://{}:{}".format(*proxy.address)
    env = {"ISSUER": issuer.issuer, "CORDON_URL": url, "CORDON_TOKEN": proxy.admin}
    for action in "create", "none":
        done = cordon("apply", "--json", env=env, cwd=tmp_path)
        assert f'"{action}"' in done.stdout
    for subject, role in ("1001", "agent"), ("1002", "defence"), ("1003", "auditor"):
        assert proxy.call("GET", "/v1/token", issuer.token(subject)).json["role"] == role
    file.write_text(file.read_text().replace("1003", "1001"))
    assert ":13:" in cordon("check", env=env, cwd=tmp_path, status=1).stderr


def test_a_holds_answer_has_the_verified_name(proxy, issuer, files):
    team = FlowTeam(proxy, files, onViolation="hold")
    team.run = team.run.roll_over(roles={"defence": {"identity": issuer.identity("on-call")}})
    assert not team.expose().sends(to="stranger@example.org")
    [hold] = holds(team.run)
    token, answer = issuer.token("on-call", name="Ann"), {"approve": False, "authority": "Bob"}
    team.run.call("POST", f"/holds/{hold['id']}", token, answer).expect(200)
    assert flight(team.run, "hold_outcome")[0]["authority"] == "Ann (verified)"


@pytest.mark.plain
@pytest.mark.slow
def test_the_console_acts_under_the_verified_name(page, run, issuer):
    visit(page, run, issuer.token("first-on-call", name=NAME))
    expect(page.locator("#role")).to_have_text(f"{NAME}, defence")
    pick(page, "coder")
    button(page, "Isolate…").click()
    expect(page.get_by_label("Your name")).not_to_be_editable()
    confirm(page, "Isolate", reason="leak")
    expect(card(page, "Acts")).to_contain_text(f"{NAME}, verified as the subject first-on-call")
