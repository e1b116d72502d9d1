"""Tokens that expire, and tokens that the caller chooses."""

import time

import pytest
from cordon import Client
from harness import Tail

pytestmark = pytest.mark.both_stores
CHOSEN = "chosen-" + "x" * 32


def choose(run, token, **holder):
    return run.call("POST", "/tokens", run.proxy.admin, {"token": token, **holder})


@pytest.mark.faulty
def test_an_expired_token_is_401_for_good_and_its_agent_is_not_revoked(proxy):
    now = int(time.time())
    proxy.set_time(now)
    run = proxy.create_run(alias="team").named("team")
    run.rotate("coder", expiresSeconds=60)
    run.roll_over()
    proxy.crash()
    run.send("coder", "tester", b"left").expect(202)
    with run.poll("coder") as wait:
        proxy.set_time(now + 60)
        wait.answer().expect(401, naming="expired")
    run.send("coder", "tester").expect(401, naming="expired")
    assert run.state()["revoked"] == []

    proxy.set_time(now)
    proxy.crash()
    proxy.call("GET", "/v1/token", run.tokens["coder"]).expect(401, naming="expired")
    run.roll_over()
    run.send("coder", "tester").expect(401, naming="expired")
    assert run.state()["revoked"] == []
    assert run.bodies("tester") == ["left"]
    choose(run, run.tokens["coder"], agent="coder").expect(400, naming="expired")
    run.rotate("coder")
    run.send("coder", "tester").expect(202)


@pytest.mark.faulty
def test_an_agent_whose_token_has_expired_can_still_be_revoked(proxy):
    now = int(time.time())
    proxy.set_time(now)
    run = proxy.create_run()
    run.rotate("coder", expiresSeconds=60)
    run.send("coder", "tester").expect(202)
    proxy.set_time(now + 60)
    run.revoke("coder")
    assert run.state()["revoked"] == ["coder"]
    assert run.bodies("tester") == []


@pytest.mark.faulty
def test_an_expiry_ends_a_tail_and_holds_for_predecessors(proxy):
    now = int(time.time())
    proxy.set_time(now)
    first = proxy.create_run()
    run = first.roll_over()
    made = run.post_token(proxy.admin, role="auditor", expiresSeconds=60).expect(201).json
    assert made["expiresAt"] == time.strftime("%FT%TZ", time.gmtime(now + 60))
    first.call("GET", "/record.json", made["token"]).expect(200)
    with Tail(proxy.address, run.path + "/entries", made["token"]) as tail:
        proxy.set_time(now + 60)
        list(tail)
    for each in first, run:
        each.call("GET", "/record.json", made["token"]).expect(401, naming="expired")


def test_a_chosen_token_is_no_one_elses(proxy):
    run, other = proxy.create_run(), proxy.create_run()
    replaced, run.tokens["coder"] = run.tokens["coder"], CHOSEN
    for _ in range(2):  # The second time is as after a lost answer.
        assert choose(run, CHOSEN, agent="coder").expect(201).json == {"token": CHOSEN}
    run.send("coder", "tester").expect(202)
    run.revoke("planner")
    run = run.roll_over()
    taken = [proxy.admin, run.defence, run.auditor, replaced, *run.tokens.values()]
    taken.remove(run.tokens["tester"])
    for token in *taken, "short", CHOSEN + " x":
        choose(run, token, agent="tester").expect(400, naming='"token"')
    choose(run, run.tokens["planner"], agent="planner").expect(400)
    choose(run, other.defence, role="defence").expect(400)
    choose(run, CHOSEN + "2", role="auditor").expect(201)
    run.call("GET", "", CHOSEN + "2").expect(200)
    run.post_token(agent="tester", expiresSeconds=0).expect(400, naming="expiresSeconds")
    run.post_token(expiresSeconds=60).expect(400, naming='"agent" or "role"')
    proxy.post_run(agents={"a": {"token": proxy.admin}, "b": {}}).expect(400, naming='"token"')


def test_the_python_client_goes_on_with_the_new_token(proxy):
    with Client("http://{}:{}".format(*proxy.address), proxy.admin) as client:
        run = client.create_run(["coder", "tester"], "complete")
        assert run.replace_token("coder", token=CHOSEN, expires_seconds=600) == CHOSEN
        run.agents["coder"].send("tester", "hi")
        assert run.state()["waitingMessages"] == 1
