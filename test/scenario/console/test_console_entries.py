"""The console's list of entries and its card, in Chromium."""

import pytest
from console.driving import assert_shows_receipt, button, card, deliver, visit
from playwright.sync_api import expect

pytestmark = pytest.mark.plain


def test_the_list_follows_a_live_run_until_it_is_scrolled_back(page, release):
    def call_tools(count):
        for _ in range(count):
            release.ask("coder", "shell").expect(201)

    page.set_viewport_size({"width": 1280, "height": 620})  # A small laptop's window.
    visit(page, release)
    call_tools(20)
    expect(page.locator("#entry-20")).to_be_in_viewport(ratio=0.9)
    page.get_by_role("listbox", name="Entries").hover()
    page.mouse.wheel(0, -2000)
    expect(page.locator("#entry-0")).to_be_in_viewport(ratio=0.9)
    call_tools(1)
    expect(page.get_by_role("heading", name="22 entries")).to_be_visible()
    expect(page.locator("#entry-0")).to_be_in_viewport()

    page.locator("#entry-1").hover()
    page.mouse.down()  # In a live run, the row has moved before the button comes up.
    expect(card(page, "Entry 1")).to_be_visible()
    page.mouse.up()
    page.keyboard.press("ArrowDown")
    expect(card(page, "Entry 2")).to_be_visible()


def test_an_entry_is_read_whole_and_traced(page, release):
    for sender, receiver in ("coder", "planner"), ("coder", "reviewer"), ("reviewer", "deployer"):
        deliver(release, sender, receiver)
    visit(page, release)
    page.locator("#entry-2").click()
    expect(card(page, "Entry 2")).to_contain_text("coder sent reviewer a message.")
    button(page, "Trace coder from here").click()
    expect(card(page, "Agent")).to_contain_text("Blast radius: 2 of 4")
    assert_shows_receipt(page, release, "coder", fromSeq=2)
