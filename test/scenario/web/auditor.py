"""What an auditor does on verify.html."""

import tarfile

from playwright.sync_api import expect


def choose(page, zone, *paths):
    page.locator(f"#{zone} input").first.set_input_files(paths)
    expect(page.locator(f"#{zone} li").first).to_be_attached()


def vouch(page, key):
    choose(page, "key", key)
    page.get_by_label("I know that this key is the operator").check()


def unfold(page):
    for summary in page.locator("form summary").all():
        summary.click()


def check(page, title, **options):
    """Presses Check, and gives the verdict's card once it has that title."""
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator("#verdict")).to_be_visible(**options)
    verdict = page.locator("#verdict")
    assert verdict.locator("h2").inner_text().startswith(title), verdict.inner_text()
    return verdict


def archive_of(folder):
    path = folder.with_name(folder.name + ".tar")
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for file in sorted(folder.iterdir()):
            archive.add(file, f"{folder.name}/{file.name}")
    return path
