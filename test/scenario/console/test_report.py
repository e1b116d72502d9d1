"""What report.html says, and how Chromium shows it."""

import json
import re

import pytest
from console.reports import HOSTILE, sections, words
from harness import cordon, digest
from harness.browser import accessible, watched_page
from harness.flow import FlowTeam
from harness.records import BACK, BAD, CUT, FORTH, GOOD, REOPEN, RESTART, message, record_of
from playwright.sync_api import expect


def told_of(run, **query):
    return sections(run.get("/report.html", **query).expect(200).body.decode())


@pytest.mark.plain
@pytest.mark.parametrize("scripts", [True, False])
def test_the_page_tells_of_an_incident(browser, incident, tmp_path, scripts):
    path = tmp_path / "report.html"
    path.write_bytes(incident.get("/report.html").expect(200).body)
    with watched_page(browser, java_script_enabled=scripts) as page:
        page.goto(path.as_uri())
        told = {s.get_attribute("id"): s.inner_text() for s in page.locator("section").all()}
        assert "Allowed blast_radius_consistent" in told["verdict"]
        assert re.search(r"Made\s+channelsClosed", told["claims"])
        assert re.search(r"Withdrawn\s+defendedThroughout", told["claims"])
        assert re.search(r"Not made.*detectorDriven", told["claims"])
        assert "The record was not sealed" in told["limits"]
        assert "a token was replaced for the agent tester" in told["notes"]
        assert "the team was left running without it" in told["happened"]
        assert list(told)[:5] == ["happened", "stopped", "through", "limits", "verdict"]
        assert "That does not mean that all was well" in told["verdict"]
        assert page.locator(".good").count() == 0
        assert "A schedule isolated coder" in told["timeline"]
        assert "coder’s message to planner was dropped" in told["timeline"]
        assert "coder was refused the tool shell: it was isolated." in told["timeline"]
        assert f"failed open (détecteur {HOSTILE})" in told["timeline"]
        assert "coder → planner (entry\xa01) → tester (entry\xa02)" in told["blast"]
        assert "This page is not evidence" in told["check"]
        assert page.locator("figure > svg .agent").count() == (3 if scripts else 0)
        assert page.locator("figure > svg .agent.reached").count() == (2 if scripts else 0)
        if scripts:
            accessible(page)


def test_the_route_takes_the_query_of_a_receipt(incident):
    def told(**query):
        return words(incident.get("/report.html", **query).expect(200).body.decode())

    assert "coder reached 1 of the 2" in told(entries=2)
    assert "Withdrawn" not in told(entries=2)
    chosen = told(subject="planner", fromSeq=2)
    assert "From entry 2 on, planner reached 1 of" in chosen
    assert "follows planner, as whoever made this report asked" in chosen
    assert "The receipt starts late: from entry 0 on, it reached" in chosen
    incident.get("/report.html", subject="nobody").expect(422, naming="nobody")
    incident.get("/report.html", entries=99).expect(422, "entries_out_of_range")


@pytest.mark.both_stores
def test_an_export_has_the_page_signed_or_not(incident, tmp_path):
    incident.seal()
    served = incident.get("/report.html").body
    assert b"not sealed" not in served
    export = ("export", incident.id, *incident.proxy.place, "--out", tmp_path / "out")
    cordon(*export)
    assert (tmp_path / "out/report.html").read_bytes() == served
    cordon(*export, "--unsigned")
    assert "<pre>cordon-verify . \\" in (tmp_path / "out/report.html").read_text()


@pytest.mark.plain
def test_a_denied_record_points_at_its_entry(page, report):
    page.goto(report(BAD).as_uri())
    expect(page.locator("#verdict")).to_contain_text("Denied delivered_over_absent_edge")
    page.get_by_role("link", name="Entry 41").click()
    assert json.loads(page.locator(":target pre").inner_text()) == BAD["entries"][41]
    expect(page.locator("#claims")).to_contain_text("Made, unproven")
    expect(page.locator("#blast")).to_have_count(0)


@pytest.mark.plain
def test_hostile_text_stays_text(page, report):
    text = json.dumps(record_of(message(FORTH), CUT, {**REOPEN, "error": "%3Cimg%3E%E2%80%AE%FF"}))
    named = json.loads(text.replace('"coder"', json.dumps(HOSTILE)))
    events = [{k: e[k] for k in e.keys() - {"seq", "prev"}} for e in named["entries"]]
    record = named | {"runId": HOSTILE, "entries": chained(events)}
    page.goto(report(record).as_uri())
    expect(page.locator("#verdict")).to_contain_text("Allowed")
    assert page.locator("h1").inner_text() == HOSTILE
    assert page.title().startswith(HOSTILE)
    assert page.locator(".agent.subject title").text_content().startswith(HOSTILE)
    expect(page.locator("#timeline")).to_contain_text("(<img>\ufffd%FF)")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)

    record["entries"][1]["event"] = HOSTILE
    page.goto(report(record).as_uri())
    assert json.loads(page.locator("#failed pre").inner_text())["event"] == HOSTILE
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def chained(events):
    entries = []
    for seq, event in enumerate(events):
        prev = digest(entries[-1]) if entries else "sha256:" + "0" * 64
        entries.append({**event, "seq": seq, "prev": prev})
    return entries


@pytest.mark.plain
def test_the_policy_stops_a_script_that_was_added(browser, report):
    path = report(GOOD)
    path.write_text(path.read_text() + "<script>document.title = 'ran'</script>")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(path.as_uri())
        assert page.title() == "demo · Cordon report"


def test_the_page_does_not_grow_with_deliveries(report):
    small, large = (report(record_of(*[message(BACK)] * n)).stat().st_size for n in (10, 10_000))
    assert large - small < 100


def test_the_account_says_what_was_stopped_and_what_got_through(run):
    run.hop("coder", to="planner", body="poison").expect(201)
    for agent, tool, times in ("coder", "shell", 1), ("planner", "pay", 3), ("tester", "lint", 2):
        for _ in range(times):
            run.ask(agent, tool).expect(201)
    run.isolate("coder", authority="Ann", reason="it pays strangers")
    run.hop("coder", to="planner", body="more")
    run.ask("coder", "shell").expect(403)
    told = told_of(run)
    assert told["headline"] == (
        "The agent coder was isolated. Cordon stopped 2 attempts. "
        "4 tool calls by coder or those that it reached went ahead, and may have done harm."
    )
    date = r"\d\d? [A-Z][a-z]+ 20\d\d at \d\d:\d\d:\d\d UTC"
    assert re.search(rf"coder was isolated on {date} \(entry 8\). It was still", told["happened"])
    assert "Ann" in told["happened"] and "it pays strangers" in told["happened"]
    assert "Cordon stopped 1 message and 1 tool call." in told["stopped"]
    for sentence in (
        "Before coder was isolated, it got 1 message and 1 tool call through.",
        "4 tool calls went ahead from then on, by coder or by an agent that it had reached, "
        "among them 3 to pay by planner, 1 to shell by coder.",
        "In all, Cordon let through 1 message and 6 tool calls.",
    ):
        assert sentence in told["through"]
    assert "because it is the first agent that the defence isolated" in told["blast"]


def test_a_quiet_run_accuses_no_one_and_is_not_called_well(proxy):
    edges = [["a", "b"]]
    run = proxy.create_run(agents=["a", "b"], edges=edges)
    run.hop("a", to="b", body="hello").expect(201)
    page = run.get("/report.html").body.decode()
    told = sections(page)
    assert "no agent isolated" in told["headline"] and "not show that all was well" in page
    assert "reached" not in told["through"] and "isolated" not in told["agents"]
    assert "follows a, only because its messages spread widest" in told["blast"]
    assert "subject" not in re.search("data-scene='(.*?)'", page)[1]
    assert not [name for name, text in told.items() if "source" in text]


def test_what_was_only_watched_is_the_headline(proxy, files):
    team = FlowTeam(proxy, files, {"enforcement": "advisory"}, onViolation="observe").expose()
    assert team.sends("thief@example.org")
    team.run.isolate("actor")
    team.run.hop("actor", to="reader", body="poison").expect(201)
    told = told_of(team.run)
    assert told["headline"].startswith(
        "1 message got through against the rules. 1 tool call went ahead to a destination in doubt."
    )
    assert "A team of 2 AI agents" in told["happened"] and "was advisory" in told["happened"]
    assert "may have got to actor and reader." in told["happened"]
    assert told["timeline"].count("Not stopped") == 1


@pytest.mark.both_stores
def test_the_runs_of_a_rollover_name_each_other_and_who_was_exposed_in_each(proxy, files):
    run = FlowTeam(proxy, files).expose("reader").expose("actor").run
    run.isolate("reader")
    run.restart("reader")
    successor = run.roll_over()
    assert "may have got to reader and actor." in told_of(run)["happened"]
    assert "may have got to actor." in told_of(successor)["happened"]
    assert f"The team went on in the run {successor.id}," in told_of(run)["happened"]
    assert f"This run continues an earlier one, {run.id}," in told_of(successor)["happened"]


def call(agent, tool, **members):
    return {"event": "tool_call", "agent": agent, "tool": tool, **members}


def test_no_flood_pushes_a_decision_off_the_timeline(report):
    idle = CUT | {"responseFunction": "restriction", "removed": []}
    refusals = [call("planner", f"t{n}", refused=True, refusalReason="no") for n in range(300)]
    restarts = [RESTART, RESTART | {"agent": "planner"}] * 150
    drop = message(FORTH, in_force=False, dropped=True)
    events = *refusals, *restarts, CUT, *[drop, idle] * 300, REOPEN, *restarts
    timeline = sections(report(record_of(*events)).read_text())["timeline"]
    assert "isolated coder" in timeline and "The defence failed open." in timeline
    assert "there was no edge. 300 times, the last at entry 1200." in timeline
    assert "as it was. 300 times, the last at entry 1201." in timeline
    assert timeline.count("was refused the tool") == 39 and "tool t299" in timeline
    assert "Not listed, from here to entry 281: stopped attempts, 261 in all." in timeline
    assert "restarts, restorations and responses, 400 in all." in timeline


def test_the_busiest_tool_is_listed_however_late_it_comes(report):
    calls = [call("planner", f"tool-{n}") for n in range(45)] + [call("coder", "<b>")] * 1200
    tools = sections(report(record_of(*calls)).read_text())["tools"]
    assert "When coder <b> 1,200 calls entry 46 to entry 1245 planner tool-0 1 call" in tools
    assert "Not listed: 6 more calls" in tools


@pytest.mark.plain
def test_long_names_are_told_apart_on_paper_and_on_a_phone(page, proxy, tmp_path):
    names = [f"acme-prod-eu-west-customer-support-{n:02}-triage-agent" for n in range(32)]
    run = proxy.create_run(agents=names)
    run.hop(names[0], to=names[1], body="poison").expect(201)
    run.ask(names[1], "payments/transfer").expect(201)
    run.isolate(names[0])
    (tmp_path / "report.html").write_bytes(run.get("/report.html").body)
    page.goto((tmp_path / "report.html").as_uri())
    for width, media in (390, "screen"), (673, "print"):  # The second is A4, less the margins.
        page.set_viewport_size({"width": width, "height": 1000})
        page.emulate_media(media=media, color_scheme="dark")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator("main")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("#agents tbody th")).to_contain_text(names)
    drawn = page.locator("figure > svg .agent .name").all_text_contents()
    assert len(set(drawn)) == len(drawn) > 1


@pytest.mark.both_stores
def test_reasons_are_whole_in_any_script_and_approvals_are_told(proxy, files):
    team = FlowTeam(proxy, files, onViolation="hold").expose()
    run, why = team.run, "Агент пересылает счета. 請求書を転送しています。" * 40 + HOSTILE
    for to, approve in ("friend@example.org", True), ("thief@example.org", False):
        assert not team.sends(to)
        answer = {"approve": approve, "authority": "Юлия"}
        run.call("POST", f"/holds/{team.holds()[-1]['id']}", run.defence, answer).expect(200)
    run.isolate("actor", authority="山田", reason=why)
    told = told_of(run)
    assert why in told["happened"] and why in told["acts"] and "By 山田" in told["happened"]
    assert "Агент пересылает" in told["timeline"] and told["acts"].count("By Юлия") == 2
    assert "may have only the start of this reason" in told["timeline"]
    assert "approved 1 action" in told["through"] and "rejected 1 action" in told["stopped"]
    assert "example.org" not in " ".join(told.values())
    assert "山田" not in " ".join(told_of(run, entries=2).values())
