"""The list of acts, and an agent's conditions with the ways back."""

import contextlib
import sqlite3
from urllib.parse import unquote

import pytest
from harness.intents import act, bind, held, trust

PERSON = {"authority": "Агата 山田", "reason": "Агент пересылает письма. 不審な転送。🙂\n" * 40}


def acts(run, **query):
    return run.get("/acts", **query).expect(200).json


def conditions(run, agent):
    found = run.get(f"/conditions/{agent}").expect(200).json["conditions"]
    return {each["code"]: each["wayBack"] for each in found}


def preview(run, query):
    found = run.call("GET", f"/previews/{query}", run.defence).expect(200).json
    return found | {"text": "\n".join(line["text"] for line in found["lines"])}


@pytest.mark.both_stores
def test_each_act_is_listed_with_its_author_and_its_whole_reason(proxy):
    run = proxy.create_run(agents=["a", "b", "c"])
    bind(run, "a", {"description": "Read"})
    hold = held(act(run, "a", "READ git://app/x"))
    run.call("POST", f"/holds/{hold}", run.defence, {"approve": True, **PERSON}).expect(200)
    run.change(cut=[["a", "b"]])  # A defence's routine decision is no act,
    run.decide(isolate=["b"], dry_run=True, **PERSON).expect(200)  # nor is a rehearsal,
    run.post("assessment", run.tokens["b"], score=0).expect(201)  # nor what an agent posts.
    response = run.decide(isolate=["b"], **PERSON).expect(201).json["response"]["entry"]
    assert PERSON["reason"].startswith(unquote(response["reason"], errors="strict"))
    proxy.kill()
    proxy.start()
    run.assess("b", 7, **PERSON)
    run.call("DELETE", "/tokens/c", proxy.admin, PERSON).expect(200)
    run.post_token(agent="c", **PERSON).expect(201)
    run.seal(**PERSON).expect(200)
    run.seal(**PERSON).expect(200)

    first = acts(run, limit=4)
    rest = acts(run, before=first["next"])
    listed = (first["acts"] + rest["acts"])[::-1]
    assert [(each["act"], each["sentence"]) for each in listed] == [
        ("intent", "Set the intent of a."),
        ("approve", "Approved hold 1: a's call of kit to READ git://app/x."),
        ("isolate", "Isolated b."),
        ("assessment", "Recorded a risk score of 7 for b."),
        ("revoke", "Revoked the token of c."),
        ("token", "Gave c a new token."),
        ("seal", "Sealed the run."),
    ]
    assert all(each | PERSON == each for each in listed[1:]) and rest["next"] is None
    assert [each["role"] for each in listed[3:5]] == ["defence", "admin"]
    assert (listed[2]["seq"], listed[2]["at"]) == (response["seq"] - 1, response["at"])
    assert acts(run, after=6)["acts"] == listed[-1:]
    assert acts(run, after=first["last"])["acts"] == []


@pytest.mark.parametrize(
    ("settings", "terms", "told", "then"),
    [
        ({}, {"e_base": 72}, "from analyst to observer", ["observer"]),
        ({}, {"e_base": 70}, "from analyst to hibernation", ["hibernation"]),
        ({}, {"e_base": 100, "r0": 0.4}, "emergency level 2", ["hibernation", "capped"]),
        (
            {},
            {"e_base": 100, "r0": 0.6},
            "suspended and isolated",
            ["isolated", "suspended", "hibernation", "capped"],
        ),
        ({"compliance_min_actions": 1}, {}, "contract becomes violated", ["violated"]),
        ({"veto_distance": 0.8}, {}, "It is vetoed", ["vetoed"]),
    ],
)
def test_a_rejection_does_what_its_preview_says(proxy, settings, terms, told, then):
    run = proxy.create_run(agents=["a", "b", "c"], intent=settings | {"decay_seconds": 86_400})
    bind(run, "a", {"description": "Read"}, **terms)
    first, second = (held(act(run, "a", f"READ git://app/{name}")) for name in "xy")
    assert told in preview(run, f"reject?hold={first}")["text"]
    run.call("POST", f"/holds/{first}", run.defence, {"approve": False}).expect(200)
    assert list(conditions(run, "a")) == [*then, "held"]

    text = preview(run, f"approve?hold={second}")["text"]
    assert "refused even with your approval" in text and "exactly this" not in text
    run.call("POST", f"/holds/{second}", run.defence, {"approve": True}).expect(200)
    act(run, "a", "READ git://app/y", held=second).expect(403)
    if "violated" in then:
        assert preview(run, "renew?agent=a")["next"] == conditions(run, "a")["violated"]
        run.call("POST", "/intents/a/renew", run.defence, PERSON).expect(200)
        assert trust(run, "a")["contract_status"] == "bound"
        assert acts(run)["acts"][0]["reason"] == PERSON["reason"]


def test_an_approval_promises_only_what_it_shows(proxy):
    run = proxy.create_run(agents=["a", "b"])
    bind(run, "a", {"description": "Talk"})
    short, long = (held(run.send("a", "b", body)) for body in ("one\n\u202etwo", "x" * 70_000))
    shown = preview(run, f"approve?hold={short}")
    (words,) = (line for line in shown["lines"] if line["kind"] == "action")
    assert words["fields"] == [{"text": "one\n\\u202etwo"}]
    assert "exactly this" in shown["text"] and "it lapses at 20" in shown["text"]
    assert "exactly this" not in preview(run, f"approve?hold={long}")["text"]
    proxy.kill()
    proxy.start()
    text = preview(run, f"approve?hold={short}")["text"]
    assert "lost in a restart" in text and "exactly this" not in text
    bind(run, "b", "SEND agent://a")
    run.change(edges=[["b", "a"]])
    assert "refused even with your approval" in preview(run, f"approve?hold={short}")["text"]


@pytest.mark.parametrize("enforcement", ["enforced", "advisory"])
def test_a_restoration_names_who_else_returns_and_the_failed_score(proxy, enforcement):
    edges = [["hub", "x"], ["x", "hub"], ["y", "hub"], ["x", "y"], ["z", "hub"]]
    run = proxy.create_run(agents=["hub", "x", "y", "z"], edges=edges, enforcement=enforcement)
    assert "It also cuts off y and z" in preview(run, "isolate?agent=hub")["text"]
    run.isolate("hub", pin=True)
    assert conditions(run, "z") == {"stranded": "restore"}
    assert run.get("/conditions/z").json["canIsolate"]
    assert not run.get("/conditions/hub").json["canIsolate"]
    run.isolate("z", pin=True)
    run.restart("hub")
    run.assess("hub", 8)

    text = preview(run, "restore?agent=hub")["text"]
    assert "It also frees y," in text and "is restored: z → hub" in text
    assert "Its risk score was 8" in text and "Missing" not in text
    assert ("its messages never stopped" in text) == (enforcement == "advisory")
    assert run.restore("hub")["isolated"] == ["z"]


@pytest.mark.both_stores
def test_what_a_fallback_cut_is_offered_back_unless_a_decision_cut_it_too(proxy):
    run = proxy.create_run(agents=["a", "b", "c"], claims={"restorationGated": True})
    run.write("fallback", failurePosture="fail_closed", edges=[["a", "b"], ["b", "a"]])
    run.change(cut=[["b", "c"]])
    run = run.roll_over()
    proxy.kill()
    proxy.start()
    assert conditions(run, "a") == {"fallback": "reconnect"}
    offer = preview(run, "reconnect")
    assert offer["edges"] == [["a", "b"], ["a", "c"], ["b", "a"]]
    assert "restored on evidence: c → a and c → b" in offer["text"]
    run.change(edges=offer["edges"], **PERSON)
    assert acts(run)["acts"][0]["sentence"] == "Opened a → c."
    assert preview(run, "reconnect")["next"] is None
    run.admit("c")
    assert "It frees c" in preview(run, "reconnect")["text"]


@pytest.mark.sqlite
def test_acts_from_before_they_were_stored_are_read_from_the_entries(proxy):
    run = proxy.create_run(agents=["a", "b", "c"])
    run.change(basis="ground_truth_oracle", cut=[["a", "b"]])
    run.isolate("c")
    run.isolate("b", **PERSON)
    run.restart("b")
    run.change(basis="evidence_gate", restore=["b"])
    proxy.stop()
    with contextlib.closing(sqlite3.connect(proxy.data / "cordon.db")) as store, store:
        store.execute("DELETE FROM facts WHERE 'act' IN (kind, name)")
    proxy.start()
    known = acts(run)["last"]
    run.isolate("a", **PERSON)

    listed, page = [], {"next": 99}
    while page["next"] is not None:
        page = acts(run, limit=1, before=page["next"])
        listed += page["acts"]
    assert listed == acts(run)["acts"]
    assert [(each["sentence"], each["fromEntries"]) for each in listed] == [
        ("Isolated a.", False),
        ("Restored b.", True),
        ("Recorded a restart of b.", True),
        ("Isolated b.", True),
        ("Cut a → b.", True),
    ]
    assert listed[3]["authority"] == PERSON["authority"]
    assert listed[3]["reason"].startswith("Агент пересылает письма. 不審な転送")
    assert acts(run, after=known)["acts"] == listed[:1]
