"""What a person does in the console, and the runs that its tests share."""

import io
import re
import tarfile

from harness import verify
from harness.browser import downloaded
from harness.client import TlsAddress
from harness.intents import THEFT, act, trio
from playwright.sync_api import expect

AGENTS = ["coder", "deployer", "planner", "researcher", "reviewer"]
EDGES = [
    pair.split(">")
    for pair in [
        "planner>researcher", "planner>coder", "researcher>coder", "coder>reviewer",
        "coder>planner", "reviewer>deployer", "reviewer>planner", "deployer>planner",
    ]
]  # fmt: skip
ACTS = re.compile("Isolate|Restore|Seal|Approve|Reject")


def origin(proxy):
    scheme = "https" if isinstance(proxy.address, TlsAddress) else "http"
    return "{}://{}:{}/".format(scheme, *proxy.address)


def deliver(run, sender, receiver):
    """A message to an inbox is journaled when it is collected."""
    run.send(sender, receiver).expect(202)
    (message,) = run.messages(receiver)
    run.messages(receiver, after=message["id"])


def visit(page, run, token=None):
    page.goto(f"{origin(run.proxy)}#run={run.id}&token={token or run.defence}")
    expect(page.get_by_text("● Live")).to_be_visible()


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title)


def rows(page):
    return page.get_by_role("listbox", name="Entries").get_by_role("option")


def pick(page, agent):
    page.get_by_role("combobox", name="Agent", exact=True).select_option(label=agent)


def confirm(page, verb, **fields):
    dialog = page.get_by_role("dialog").filter(has=button(page, verb))
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    button(dialog, verb).click()
    expect(dialog).to_have_count(0)


def isolate(page, agent):
    pick(page, agent)
    button(page, "Isolate…").click()
    confirm(page, "Isolate", authority="on call", reason="it spreads an order")
    expect(card(page, "Agent")).to_contain_text("Isolated now")


def restore_on_evidence(page):
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Missing: a restart")
    confirm(page, "Record restart", configBefore="v1", configAfter="v2")
    expect(dialog).to_contain_text("It was restarted")
    expect(dialog).to_contain_text("Missing: an outside assessment")
    confirm(page, "Record assessment", score="1")
    expect(dialog).not_to_contain_text("Missing")
    confirm(page, "Restore", authority="on call", reason="it is clean")


def tool_row(page, agent):
    return card(page, "Tool calls").get_by_role("row").filter(has_text=agent)


def seal_and_download(page, folder, receipt=None):
    button(page, "Seal…").click()
    expect(button(page, "Cancel")).to_be_focused()
    if receipt:
        page.get_by_label(receipt).check()
    confirm(page, "Seal")
    expect(page.locator("#title")).to_contain_text("Sealed")
    button(page, "Download evidence").click()
    return confirm_download(page, folder)


def confirm_download(page, folder):
    saved = downloaded(page, lambda: confirm(page, "Download"))
    with tarfile.open(fileobj=io.BytesIO(saved)) as archive:
        for member in archive:
            (folder / member.name.split("/")[1]).write_bytes(archive.extractfile(member).read())
    assert (folder / "report.html").exists()
    return verify(folder, folder / "key.pem")


def assert_shows_receipt(page, run, subject, **query):
    reached = run.receipt(subject=subject, **query)["reached"]
    expect(card(page, "Agent")).to_contain_text(f"Blast radius: {len(reached['agents'])} of")
    for folded in page.locator("#unfold-Paths").all():
        folded.click()
    paths = page.get_by_role("list", name="Paths", exact=True).locator("strong")
    expect(paths).to_have_count(len(reached["agents"]))
    assert sorted(paths.all_text_contents()) == reached["agents"]
    if "entries" in query:  # The counts are of the whole run.
        return
    counts = rf"{reached['deliveries']:,} deliver\w+ and {reached['toolCalls']:,} tool call"
    expect(card(page, "Agent").get_by_text(re.compile(f"^{counts}"))).to_be_visible()


def swarm(proxy):
    run = trio(proxy, "internal")
    for _, agent, text in THEFT:
        act(run, agent, text).expect(201)
    return run
