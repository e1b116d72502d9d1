"""verify.html, which is built when a test first asks for it."""

import functools
import os
from pathlib import Path

from .programs import ROOT
from .tools import tool

# A clone that is given this does not compile OpenSSL again.
SHARED_CACHE = {"CORDON_WEB_CACHE": os.environ.get("CORDON_WEB_CACHE", ROOT / "build/web")}


@functools.cache
def built_page():
    return Path(tool(ROOT / "deploy/run.sh", "page").strip())


def assert_is_the_page(data):
    for owner in b"The OpenSSL Project", b"wasi-libc", b"LLVM", b"END OF TERMS AND CONDITIONS":
        assert owner in data
    assert data.startswith(b"<!doctype html>") and b'id="program">AGFzbQ' in data
