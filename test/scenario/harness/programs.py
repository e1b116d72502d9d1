"""Finds the built programs and runs their short commands."""

import os
import re
import socket
import subprocess
from pathlib import Path

from .waiting import PATIENCE

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("CORDON_BUILD", ROOT / "build")).resolve()


def assert_no_sanitizer_report(log):
    assert not re.search(r"Sanitizer|runtime error:", log), log


def run_program(name, *args, **options):
    done = subprocess.run(
        [BUILD / name, *map(str, args)],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
        **options,
    )
    assert_no_sanitizer_report(done.stderr)
    return done


def cordon(*args, status=0, **options):
    """Runs `cordon ARGS` to its end, which must be the given exit status."""
    done = run_program("cordon", *args, **options)
    assert done.returncode == status, done.stderr
    return done


def settings():
    """The variables that stand for flags."""
    return re.findall(r"\[\$(\w+)\]", cordon("serve", "--help").stdout)


def free_port():
    """For a server whose address must be known before it starts."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def build_setting(name):
    """A value that the programs were configured with, such as CORDON_SANITIZE."""
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
