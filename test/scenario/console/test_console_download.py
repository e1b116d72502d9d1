"""Downloading evidence from the console, in Chromium."""

import pytest
from console.driving import seal_and_download, visit

pytestmark = pytest.mark.plain


def test_the_download_of_a_run_that_keeps_content_verifies(page, proxy, tmp_path):
    visit(page, proxy.create_run(keep={"days": 1}))
    seal_and_download(page, tmp_path)
    assert (tmp_path / "calls.jsonl").exists()
