"""What a running proxy takes from the system, and caps on it."""

import os
import resource
from pathlib import Path

from .programs import build_setting


def entry(proxy, name):
    return Path(f"/proc/{proxy.process.pid}/{name}")


def descriptors(proxy):
    return len(list(entry(proxy, "fd").iterdir()))


def processor_seconds(proxy, loop_only=False):
    name = f"task/{proxy.process.pid}/stat" if loop_only else "stat"
    fields = entry(proxy, name).read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cap(proxy, kind, value):
    resource.prlimit(proxy.process.pid, kind, (value, value))


def cap_memory_and_time(proxy, mebibytes, seconds=20):
    """Past the first, allocations fail. Past the second, the proxy is killed.
    A sanitizer's own needs would swamp both."""
    if not build_setting("CORDON_SANITIZE"):
        cap(proxy, resource.RLIMIT_DATA, mebibytes << 20)
        cap(proxy, resource.RLIMIT_CPU, seconds)
