"""Includes run one way, and each library stays behind the code that wraps it."""

import re

import pytest
from harness.programs import ROOT

pytestmark = pytest.mark.plain

# A folder may include its own row and the rows below. One that is not listed counts as its parent.
LAYERS = [
    ["proxy/cli", "proxy/demo"],
    ["proxy/team"],
    ["proxy/bridge", "proxy/remote"],
    ["proxy/api", "proxy/console", "proxy/export", "proxy/retention"],
    ["proxy/relay"],
    ["proxy/gate", "proxy/defence"],
    [
        "proxy/run",
        "proxy/alert",
        "proxy/log",
        "proxy/intent",
        "proxy/assure",
        "proxy/flow",
        "proxy/content",
    ],
    ["proxy/telemetry"],
    ["proxy/identity"],
    ["proxy/http", "proxy/transport"],
    ["proxy/base"],
    ["journal/export"],
    ["journal"],
    ["journal/store"],
    ["verifier/cli", "verifier/library"],
    ["verifier/evidence"],
    ["verifier/rules"],
    ["verifier/format"],
    ["verifier/base"],
]
DEPTHS = {folder: depth for depth, row in enumerate(LAYERS) for folder in row}
INCLUDES = [
    (str(path.relative_to(ROOT)), mark, target)
    for top in ("proxy", "journal", "verifier")
    for path in sorted((ROOT / top).rglob("*.[ch]"))
    for mark, target in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', path.read_text(), re.M)
]


def depth(path):
    folders = [folder for folder in DEPTHS if path.startswith(folder + "/")]
    assert folders, f"{path} is in no layer"
    return DEPTHS[max(folders, key=len)]


def users(library):
    return {file for file, _, target in INCLUDES if re.match(library, target, re.I)}


def test_includes_run_down_the_layers():
    own = [(file, target) for file, mark, target in INCLUDES if mark == '"']
    assert own
    assert [(file, target) for file, target in own if depth(target) < depth(file)] == []


def test_only_the_transport_includes_libcurl():
    others = {file for file in users("curl/") if not file.startswith("proxy/transport/")}
    # The blocking client of the commands and the demo is no part of the proxy's own traffic.
    assert others == {"proxy/remote/remote.c"}


def test_only_the_pooled_transport_includes_llhttp():
    assert users("llhttp") == {"proxy/transport/pooled/answer.h"}


def test_the_verifier_reaches_libraries_only_for_cryptography():
    libraries = users("openssl/|cjson|curl/|sqlite|libpq|microhttpd|sodium|jose/|jansson")
    ours = {file for file in libraries if file.startswith("verifier/")}
    assert ours and all(re.fullmatch(r"verifier/(base|web)/crypto\w*\.c", file) for file in ours)
