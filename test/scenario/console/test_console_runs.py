"""The list of runs, and the ways out of an empty server."""

import os
import re
import subprocess

import pytest
from console.driving import button, origin
from harness import PATIENCE
from harness.browser import accessible
from harness.cluster import frozen
from harness.flow import held_team
from harness.programs import BUILD
from harness.receiver import Reply
from playwright.sync_api import expect

pytestmark = pytest.mark.plain


def open_list(page, proxy):
    """The test moves the page's clock on, so as not to wait for a poll."""
    page.clock.install()
    page.goto(f"{origin(proxy)}#token={proxy.admin}")
    expect(page.get_by_text("● Live")).to_be_visible()


def poll(page):
    page.clock.fast_forward(2000)


def test_the_run_in_trouble_stands_out_at_once_and_none_is_left_out(page, proxy, files, coder):
    team = held_team(proxy, files, "payments", inspector={"url": coder.url})
    team.run.isolate("reader")
    runs = [proxy.create_run(runId=f"calm-{i}") for i in range(52)]
    runs[51].seal().expect(200)
    coder.reply = Reply(status=500)
    team.run.send("user", "actor").expect(503)
    open_list(page, proxy)
    rows, headline = page.locator("tbody tr"), page.get_by_role("status")
    trouble = r"^payments\s*1 outage1 hold1 isolated1 call stopped, .*1 exposed"
    expect(rows.first).to_have_text(re.compile(trouble))
    expect(rows.nth(1)).to_have_text(re.compile("^calm-50Quiet"))
    expect(headline).to_have_text("1 of 53 runs needs attention.")

    runs[0].isolate("coder")
    proxy.sql("DELETE FROM facts WHERE kind = 'summary' AND run = 3")
    poll(page)
    expect(rows.nth(1)).to_have_text(re.compile("^calm-01 isolated"))
    expect(rows.nth(2)).to_have_text(re.compile("^calm-1Not checked yet"))
    expect(headline).to_have_text("2 of 53 runs need attention. 1 is not checked yet.")
    expect(page).to_have_title("(2) Runs · Cordon")

    expect(page.get_by_role("navigation")).to_contain_text("1 to 50 of 53")
    button(page, "Next").click()
    expect(rows.locator("a")).to_have_text(["calm-3", "calm-2", "calm-51"])
    expect(button(page, "Next")).to_be_disabled()
    button(page, "Isolations 2").click()
    expect(rows.locator("a")).to_have_text(["payments", "calm-0"])
    page.get_by_label("Search the runs").fill("PAY")
    expect(rows).to_have_count(1)
    page.reload()
    expect(headline).to_have_text("1 of 1 matching run needs attention.")
    expect(button(page, "Isolations 1")).to_have_attribute("aria-pressed", "true")
    accessible(page)

    with frozen(proxy):
        with page.expect_request("**/v1/runs?*"):
            poll(page)
        page.clock.fast_forward(3000)
        expect(page.locator("#stale")).to_contain_text("What you see is from")
        expect(headline).to_contain_text("When last heard")
        expect(page.get_by_text("● Live")).to_have_count(0)
    expect(page.get_by_text("● Live")).to_be_visible()
    expect(page.locator("#stale")).to_be_hidden()


def test_an_empty_server_leads_to_a_first_run(page, proxy, tmp_path):
    def paste(title):
        commands = page.get_by_role("group", name=title).text_content()
        assert proxy.admin not in page.content()
        return lambda **env: subprocess.run(
            ["sh", "-c", commands],
            cwd=folder,
            env={"PATH": f"{BUILD}:{os.environ['PATH']}", **env},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    folder = tmp_path / "support"
    folder.mkdir()
    open_list(page, proxy)
    sample, team = paste("Commands for a sample run"), paste("Commands for your own team")
    accessible(page)
    lost = sample()
    assert lost.returncode != 0 and "admin-token" in lost.stderr and not lost.stdout

    button(page, "Start a sample run").click()
    expect(page.get_by_role("region", name="Attention")).to_contain_text("1 call or message stop")

    *passed, dropped = sample(CORDON_ADMIN_TOKEN=proxy.admin).stdout.splitlines()
    assert passed == ["delivered"] * 3 and "edge" in dropped
    (folder / "cordon-data").mkdir()
    (folder / "cordon-data/admin-token").write_text(proxy.admin + "\n")
    done = team()
    assert done.returncode == 0 and f"{origin(proxy)}v1/runs/support" in done.stdout, done.stderr

    page.get_by_role("link", name="Cordon").click()
    told = [re.compile("1 call stopped, .*5 entries")] * 2 + [re.compile("^support.*Quiet")]
    expect(page.locator("tbody tr")).to_have_text(told)
