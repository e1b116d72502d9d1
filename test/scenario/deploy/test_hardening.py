"""The shipped programs are hardened, as their ELF headers and symbols show."""

import re
import subprocess

import pytest
from harness.programs import BUILD, build_setting

MARKS = {
    "position-independent": r"\(FLAGS_1\).* PIE",
    "read-only relocations": r"GNU_RELRO",
    "bound at start": r"\(FLAGS\).*BIND_NOW",
    "stack not executable": r"GNU_STACK.* RW +0x",
    "stack protector": r"__stack_chk_fail",
    "fortified calls": r"__\w*printf_chk",
}


@pytest.mark.parametrize("program", ["cordon", "cordon-verify"])
def test_a_release_build_is_hardened(program):
    if build_setting("CORDON_SANITIZE") or build_setting("CMAKE_BUILD_TYPE") == "Debug":
        pytest.skip("not a release build")
    command = ["readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", BUILD / program]
    headers = subprocess.check_output(command, text=True)
    assert [name for name, mark in MARKS.items() if not re.search(mark, headers)] == []
