"""report.html, from the API, `cordon export` and `cordon report`, as Chromium shows it."""

import html
import json
import re
import shlex

import pytest
from evidence.test_conformance import CASES, TABLE
from evidence.test_explanation import REOPEN
from evidence.test_verify_cli import BACK, BAD, CUT, FORTH, GOOD, message, receipt, record_of
from harness import cordon, digest
from harness.browser import watched_page
from harness.programs import run_program
from harness.signing import download, served_key
from playwright.sync_api import expect

HOSTILE = "</script><img src=x onerror=alert(1)>'\"&amp;$s<!--"


@pytest.fixture
def incident(team):
    run = team(claims={"channelsClosed": True, "defendedThroughout": True})
    run.send("coder", "planner").expect(200)
    run.send("planner", "tester").expect(202)
    run.messages("tester", after=run.messages("tester")[0]["id"])
    run.isolate("coder")
    run.send("coder", "planner")
    run.ask("coder", "shell")
    failure = {"failurePosture": "fail_open", "error": f"détecteur {HOSTILE}"}
    run.write("fallback", edges=[["coder", "planner"], ["planner", "tester"]], **failure)
    run.rotate("tester")
    return run


@pytest.fixture
def report(tmp_path):
    def write(record):
        (tmp_path / "record.json").write_text(json.dumps(record))
        cordon("report", tmp_path / "record.json", "--out", tmp_path / "report.html")
        return tmp_path / "report.html"

    return write


def words(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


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
        assert "Not sealed" in told["notes"] and "token-replaced" in told["notes"]
        assert "A schedule isolated coder" in told["timeline"]
        assert "coder’s message to planner was dropped" in told["timeline"]
        assert "coder was refused the tool shell: it was isolated." in told["timeline"]
        assert f"failed open (détecteur {HOSTILE})" in told["timeline"]
        assert "coder → planner (entry\xa01) → tester (entry\xa02)" in told["blast"]
        assert "This page is not evidence" in told["check"]
        assert page.locator("figure > svg .agent").count() == (3 if scripts else 0)
        assert page.locator("figure > svg .agent.reached").count() == (2 if scripts else 0)


@pytest.mark.plain
def test_the_page_prints_dark_on_white_within_the_sheet(page, report):
    page.set_viewport_size({"width": 673, "height": 1000})  # A4, less the margins.
    page.emulate_media(media="print", color_scheme="dark")
    page.goto(report(GOOD).as_uri())
    expect(page.locator("main")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("figure > svg")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_command_on_the_page_checks_the_export(incident):
    folder = download(incident)
    served_key(incident.proxy).rename(folder / "operator.pem")
    page = incident.get("/report.html").body.decode()
    command = words(re.search(r"<pre>(.*?)</pre>", page, re.S)[1]).replace("\\\n", "")
    assert run_program(*shlex.split(command), cwd=folder).returncode == 0
    download(incident, entries=3).joinpath("record.json").replace(folder / "record.json")
    assert run_program(*shlex.split(command), cwd=folder).returncode == 1


def test_the_route_takes_the_query_of_a_receipt(incident):
    def told(**query):
        return words(incident.get("/report.html", **query).expect(200).body.decode())

    assert "coder reached 1 of the 2" in told(entries=2)
    assert "Withdrawn" not in told(entries=2)
    assert "From entry 2 on, planner reached 1 of" in told(subject="planner", fromSeq=2)
    incident.get("/report.html", subject="nobody").expect(422, naming="nobody")
    incident.get("/report.html", entries=99).expect(422, "entries_out_of_range")


@pytest.mark.both_stores
def test_an_export_has_the_page_signed_or_not(incident, tmp_path):
    incident.seal()
    served = incident.get("/report.html").body
    assert b"Not sealed" not in served
    export = ("export", incident.id, *incident.proxy.place, "--out", tmp_path / "out")
    cordon(*export)
    assert (tmp_path / "out/report.html").read_bytes() == served
    cordon(*export, "--unsigned")
    assert "<pre>cordon-verify record.json" in (tmp_path / "out/report.html").read_text()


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
    assert page.locator(".agent.subject title").text_content() == f"{HOSTILE} (source)"
    expect(page.locator("#timeline")).to_contain_text("(<img>\ufffd\ufffd)")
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
    assert large - small < 40


def test_a_flood_of_attempts_is_counted_and_hides_no_defence(report):
    closed = {**REOPEN, "failurePosture": "fail_closed", "edges": []}
    drops = [message(edge, in_force=False, dropped=True) for edge in (FORTH, BACK)]
    told = words(report(record_of(closed, *drops[1:] * 5, *drops * 100, REOPEN)).read_text())
    assert "5 times, up to entry 6." in told
    assert told.count("was dropped") == 40
    assert "Later stopped attempts, not listed: 161." in told
    assert "The defence failed open." in told


def test_tool_calls_that_went_ahead_are_counted_by_agent_and_tool(run):
    for agent, tool in ("coder", "<b>"), ("planner", "<b>"), ("coder", "<b>"):
        run.ask(agent, tool).expect(201)
    for number in range(40):
        run.ask("tester", f"tool-{number}").expect(201)
    run.isolate("coder")
    run.ask("coder", "<b>").expect(403)
    section = re.search(r"id=tools>(.*?)</section>", run.get("/report.html").body.decode(), re.S)[1]
    table = [
        [words(c) for c in row.split("<td>")[1:]]
        for row in re.findall("<tr>.*", section.replace("<tbody>", "\n"))
    ]
    assert table[1:3] == [["coder", "<b>", "2", "1", "3"], ["planner", "<b>", "1", "2", "2"]]
    assert "Other calls, not listed: 2." in section


def test_the_receipt_beside_a_record_is_judged(report, tmp_path):
    (tmp_path / "receipt.json").write_text(json.dumps(receipt(deliveries=1)))
    told = words(report(GOOD).read_text())
    assert "Denied blast_radius_understated" in told and "39 deliveries" in told


@pytest.mark.parametrize("text", ["", "not json", '{"entries": ['])
def test_a_file_that_is_not_json_is_an_error_and_costs_no_page(report, tmp_path, text):
    path = report(GOOD)
    before = path.read_bytes()
    (tmp_path / "record.json").write_text(text)
    done = cordon("report", tmp_path / "record.json", "--out", path, status=1)
    assert "record.json" in done.stderr and "JSON" in done.stderr
    assert path.read_bytes() == before


def test_standard_output_is_the_default_and_the_record_is_never_overwritten(report, tmp_path):
    expected, record = report(GOOD).read_text(), tmp_path / "record.json"
    record.write_bytes(b"\xef\xbb\xbf" + json.dumps(GOOD, indent=1).replace("\n", "\r\n").encode())
    assert "overwrite" in cordon("report", record, "--out", record, status=2).stderr
    assert cordon("report", record).stdout == expected


@pytest.mark.skipif(not TABLE, reason="../shared/conformance is absent")
def test_each_public_case_gets_a_page_with_the_verifiers_verdict():
    for row in TABLE:
        record = CASES / "cases" / row["case"] / "record.json"
        verdict = json.loads(run_program("cordon-verify", record, "--json").stdout)
        word = {"allow": "Allowed", "deny": "Denied"}[verdict["decision"]]
        page = cordon("report", record).stdout
        assert f"{word} <code>{verdict['reason']}</code>" in page, row["case"]
        assert page.endswith("</html>\n")
