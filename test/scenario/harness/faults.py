"""A proxy run by cordon-faulty (test/faults), whose clock, disk and allocator a test steers."""

import contextlib
import ctypes
import mmap
import resource

from .proxy import Proxy
from .waiting import wait_until

KINDS = [None, "io_error", "disk_full", "kill", "power_cut", "torn_cut", "false_sync"]
KINDS += ["no_memory", "stall"]
FATAL = ["kill", "power_cut", "torn_cut"]


class Plan(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64) for name in ("mishap", "first", "last", "steps", "skipped")
    )


class FaultyProxy(Proxy):
    """Behaves as any other proxy until it is told otherwise."""

    program = "cordon-faulty"

    def __init__(self, data, *flags, env=None):
        self.clock = data.with_name(data.name + "-clock")
        plan = data.with_name(data.name + "-plan")
        plan.write_bytes(bytes(Plan()))
        with plan.open("r+b") as file:
            self.plan = Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        steering = {"CORDON_TEST_CLOCK": str(self.clock), "CORDON_TEST_FAULTS": str(plan)}
        super().__init__(data, *flags, env=steering | (env or {}))

    def set_time(self, seconds):
        """Stops the wall clock at so many seconds since 1970. Timeouts still run in real time."""
        staged = self.clock.with_suffix(".new")
        staged.write_text(str(round(seconds * 1000)))
        staged.replace(self.clock)

    def skip(self, seconds):
        """Moves the clock of timeouts forward, and leaves the wall clock alone."""
        self.plan.skipped += seconds

    @contextlib.contextmanager
    def fault(self, kind, step=1, lasting=False):
        """Within the block, the given step goes wrong, and if lasting, all later ones. Steps are
        allocations for no_memory, and otherwise SQLite's writes, truncations and syncs."""
        # The log commits a run's leaf a moment after the run is made, and would take the fault.
        wait_until(lambda: not self.sql("SELECT 1 FROM facts WHERE kind = 'log-pending'"))
        self.plan.steps, self.plan.first, self.plan.last = 0, step, 2**62 if lasting else step
        self.plan.mishap = KINDS.index(kind)
        try:
            yield
        finally:
            self.plan.mishap = 0

    @property
    def struck(self):
        """Whether the latest fault's step was reached."""
        return self.plan.steps >= self.plan.first


@contextlib.contextmanager
def unwritable_disk(proxy):
    """Fails every commit. Unlike permissions, this also binds root."""
    if proxy.flag("--store"):
        proxy.sql(
            "CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER fail BEFORE INSERT ON entries EXECUTE FUNCTION fail()"
        )
        yield
        proxy.sql("DROP TRIGGER fail ON entries")
        return
    pid = proxy.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
