"""What needs attention, stale data, the past, Replay and dead ends, in Chromium."""

import re
import subprocess

import pytest
from console.driving import (
    AGENTS,
    EDGES,
    button,
    card,
    deliver,
    isolate,
    origin,
    pick,
    rows,
    seal_and_download,
    sign_in,
    visit,
)
from harness import wait_until
from harness.browser import accessible, watched_page
from harness.cluster import Cluster, frozen
from harness.flow import FlowTeam
from harness.intents import bind, trust
from playwright.sync_api import expect

pytestmark = [pytest.mark.plain, pytest.mark.slow]

PHONE = {"width": 390, "height": 844}


def past(page):
    return page.get_by_role("status", name="The past")


def test_trouble_comes_first_and_is_never_green(page, proxy, files, release):
    visit(page, release)
    attention = card(page, "Attention")
    expect(attention).to_contain_text("Nothing needs attention")
    release.send("coder", "deployer").expect(403)
    expect(attention).to_contain_text("Needs attention now1 call or message stopped")
    release.isolate("researcher")
    release.post("fallback", failurePosture="fail_open", error="timed out").expect(200)
    expect(attention.get_by_role("listitem")).to_contain_text(["Isolated", "stopped", "withdrawn"])
    expect(page.locator(".attention.good, #bar .good")).to_have_count(0)
    button(attention, "1 call or message stopped").click()
    expect(rows(page)).to_have_text([re.compile("message to deployer was dropped")])
    button(attention, "Go to researcher").click()
    expect(button(page, "Restore…")).to_be_in_viewport()

    team = FlowTeam(proxy, files, onViolation="hold").expose("reader")
    for number in range(8):
        assert not team.sends([f"thief-{number}@example.org"], agent="reader")
    page.set_viewport_size(PHONE)
    visit(page, team.run)
    expect(attention).to_contain_text("8 holds wait")
    expect(attention).to_contain_text("Exposed (1): reader")
    button(attention, "Go to reader").click()
    expect(button(page, "Isolate…")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_replay_stops_at_decisions_and_the_past_is_plain(page, release):
    for agent in "researcher", "deployer":
        for _ in range(3):
            release.ask("coder", "shell").expect(201)
        release.change(edges=release.state()["edges"])  # This one changes nothing.
        release.isolate(agent)
    deliver(release, "coder", "planner")
    visit(page, release)
    expect(past(page)).to_be_hidden()
    date = release.entries()[-1]["at"][:10]
    expect(page.locator(".time output")).to_contain_text(f"Entry 11 {date}")

    for name, seq, agent in ("Replay", 5, "researcher"), ("Continue", 10, "deployer"):
        button(page, name).click()
        expect(past(page)).to_contain_text(re.compile(f"entry {seq}. Replay stopped .*{agent}"))
        expect(page.locator(f"#entry-{seq}")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_text("● Live")).to_have_count(0)
    button(page, "Continue").click()
    expect(page.get_by_text("● Live")).to_be_visible()

    page.get_by_role("slider").fill("2")
    pick(page, "coder")
    expect(page).to_have_url(re.compile("(?=.*seq=2)(?=.*agent=coder)"))
    page.reload()
    expect(past(page)).to_contain_text("entry 2. 9 entries came after it")
    expect(button(page, "Isolate…")).to_be_visible()
    release.isolate("reviewer")
    expect(past(page)).to_contain_text("entry 2. 10 entries came after it")
    expect(card(page, "Attention")).to_contain_text("reviewer")
    button(page, "Back to now").click()
    expect(past(page)).to_be_hidden()


def test_a_lost_server_is_plain_and_the_page_recovers(page, proxy, release):
    visit(page, release)
    pick(page, "coder")
    address = "{}:{}".format(*proxy.address)
    proxy.stop()
    expect(page.locator("#stale")).to_contain_text("Cordon cannot be reached")
    expect(page.get_by_text("● Live")).to_have_count(0)
    expect(card(page, "Attention")).to_contain_text("When last heard")
    button(page, "Isolate…").click()
    expect(page.locator("#problem")).to_contain_text("Cordon cannot be reached")

    proxy.flags += ("--listen", address)
    proxy.start()
    expect(page.get_by_text("● Live")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_frozen_server_and_a_silent_tail_hide_nothing(page, proxy, release):
    page.route(re.compile(r"/entries\?"), lambda _route: None)  # No tail is ever answered.
    visit(page, release)
    release.isolate("researcher")
    expect(card(page, "Attention")).to_contain_text("researcher")
    with frozen(proxy):
        expect(page.locator("#stale")).to_contain_text("Cordon does not answer")
        expect(page).to_have_title(re.compile("^Not current"))
        accessible(page)
    expect(page.get_by_text("● Live")).to_be_visible()


def test_no_link_is_a_dead_end(page, proxy, run, release):
    visit(page, run)
    page.goto(f"{origin(proxy)}#run=release")
    expect(page.get_by_role("heading", name="Your token does not open release")).to_be_visible()
    expect(page.get_by_role("link", name=f"Open {run.id}")).to_be_visible()
    button(page, "Use another token").click()
    sign_in(page, proxy.admin)
    expect(page.get_by_role("heading", name="release", exact=True)).to_be_visible()

    successor = run.roll_over()
    page.goto(f"{origin(proxy)}#run={run.id}")
    page.get_by_role("link", name="The team goes on in the next run").click()
    expect(page.get_by_role("heading", name=successor.id)).to_be_visible()
    run.call("DELETE", "", proxy.admin).expect(204)
    page.get_by_role("link", name="Previous run").click()
    expect(page.get_by_role("heading", name=f"There is no run {run.id}")).to_be_visible()
    page.get_by_role("link", name=f"Back to {successor.id}").click()
    expect(page.get_by_text("● Live")).to_be_visible()

    visit(page, successor)
    page.get_by_role("link", name="Previous run").click()
    page.get_by_role("link", name=f"Open {successor.id}").click()
    expect(page.get_by_text("● Live")).to_be_visible()


def test_trust_comes_in_one_request(page, proxy):
    names = [".", *(f"agent-{number}" for number in range(9))]
    run = proxy.create_run(agents=names)
    assert run.get("/trust").expect(200).json == {"trust": []}
    for name in names:
        bind(run, name, "READ git://app/**")
    everyone = run.get("/trust").expect(200).json["trust"]
    assert [each["agent"] for each in everyone] == names
    assert everyone[3]["intent_id"] == trust(run, names[3])["intent_id"]

    asked = set()
    page.on("request", lambda request: "/trust" in request.url and asked.add(request.url))
    visit(page, run, run.auditor)
    card(page, "Trust").get_by_text("2 more").click()
    run.isolate("agent-1")
    expect(card(page, "Attention")).to_contain_text("agent-1")
    expect(card(page, "Trust").get_by_role("button")).to_have_count(10)
    assert {url for url in asked if "/v1/" in url} == {f"{origin(proxy)[:-1]}{run.path}/trust"}


def test_the_console_works_over_tls(browser, start_proxy, tmp_path):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=c"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    pem, key = tmp_path / "tls.pem", tmp_path / "tls.key"
    proxy = start_proxy("--tls-cert", pem, "--tls-key", key, "--ca-file", pem)
    run = proxy.create_run(agents=AGENTS, edges=EDGES)
    (evidence := tmp_path / "evidence").mkdir()
    with watched_page(browser, ignore_https_errors=True) as page:
        visit(page, run)
        assert page.url.startswith("https://")
        deliver(run, "researcher", "coder")
        isolate(page, "researcher")
        assert seal_and_download(page, evidence).record["entries"] == run.entries()


def test_an_open_page_outlives_its_runs_owner(page, postgres, tmp_path):
    with Cluster(postgres.create_database(), tmp_path) as cluster:
        nodes = [cluster.add_node() for _ in range(3)]
        run = nodes[0].create_run(agents=AGENTS, edges=EDGES)
        run.proxy = cluster.balance()
        visit(page, run)
        page.evaluate("window.sameDocument = true")
        owner = cluster.owner(run)
        with frozen(owner):
            run.proxy = wait_until(lambda: cluster.owner(run) is not owner and cluster.owner(run))
            deliver(run, "researcher", "coder")
            expect(page.locator("#entry-1")).to_contain_text("researcher sent coder")
            expect(page.get_by_text("● Live")).to_be_visible()
            isolate(page, "researcher")
            run.send("researcher", "coder").expect(403, "edge_absent")
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.evaluate("window.sameDocument")


def test_a_live_page_leads_on_when_its_run_rolls_over_by_itself(page, proxy):
    run = proxy.create_run(alias="shop", retention={"rolloverEntries": 2})
    visit(page, run)
    expect(page.get_by_text("● Live")).to_be_visible()
    run.isolate("coder")
    page.get_by_role("link", name="The team goes on in the next run").click()
    expect(page.get_by_role("heading", name=run.state()["successor"])).to_be_visible()
    expect(page.get_by_text("● Live")).to_be_visible()
