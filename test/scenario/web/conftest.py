"""verify.html, opened from the disk in each browser."""

import pytest
from harness.browser import chromium, firefox, watched_page
from harness.verify_page import built_page


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    built_page()
    with request.param() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        page.goto(built_page().as_uri())
        yield page
