"""Downloading evidence from the console, in Chromium."""

import json

import pytest
from console.driving import button, confirm_download, deliver, origin, seal_and_download, visit
from console.reports import sections
from harness.browser import accessible
from harness.intents import act, bind_to_crm
from playwright.sync_api import expect

pytestmark = [pytest.mark.plain, pytest.mark.slow]


def test_the_download_follows_the_screen_and_says_what_it_will_hold(page, release, tmp_path):
    for sender, receiver in [("planner", "researcher"), ("researcher", "coder")] * 2:
        deliver(release, sender, receiver)
    release.isolate("coder")
    place = f"run={release.id}&token={release.auditor}&agent=researcher&from=3&seq=4"
    page.goto(f"{origin(release.proxy)}#{place}")
    dialog = page.get_by_role("dialog")
    for entries in 6, 5:
        button(page, "Download evidence").click()
        expect(dialog).to_contain_text("all 6 entries")
        expect(dialog).to_contain_text("follow researcher from entry 3")
        expect(dialog).to_contain_text("not sealed")
        if entries == 5:
            accessible(page)
            page.get_by_label("End the record at entry 4").check()
        confirm_download(page, tmp_path)
        receipt = json.loads((tmp_path / "receipt.json").read_text())
        assert (receipt["subject"], receipt["fromSeq"]) == ("researcher", 3)
        assert receipt["journal"]["entries"] == entries
        told = sections((tmp_path / "report.html").read_text())
        assert "From entry 3 on, researcher reached 1 of" in told["through"]


def test_the_download_has_every_file_of_an_export_though_they_change(page, proxy, tmp_path):
    run = proxy.create_run(keep={"days": 1})
    bind_to_crm(run, "coder")
    act(run, "coder", "READ crm://co/deals")

    def amend_first(route):
        bind_to_crm(run, "planner")
        route.continue_()

    visit(page, run)
    page.route("**/trajectories.jsonl?*", amend_first, times=1)
    button(page, "Download evidence").click()
    expect(page.get_by_role("dialog")).to_contain_text("the default agent")
    expect(page.get_by_role("dialog")).to_contain_text("no kept content")
    (tmp_path / "tab").mkdir()
    confirm_download(page, tmp_path / "tab")
    seal_and_download(page, tmp_path / "tab")
    proxy.offline("export", run.id, "--out", tmp_path / "whole")
    tab, whole = (
        {p.name: p.read_bytes() for p in (tmp_path / f).iterdir()} for f in ("tab", "whole")
    )
    assert tab.pop("key.pem") and tab == whole and len(whole) == 11


def test_the_download_has_the_timestamp(page, start_proxy, authority, tmp_path):
    visit(page, start_proxy(*authority.flags).create_run())
    button(page, "Download evidence").click()
    confirm_download(page, tmp_path)
    authority.verify(*((tmp_path / f"checkpoint.{kind}").read_bytes() for kind in ("txt", "tsr")))
