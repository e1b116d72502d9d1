"""Tests wait for conditions, so that a slow build is slower but no less right."""

import threading
import time
from concurrent.futures import Future

PATIENCE = 30  # Seconds. Only a failing test waits this long.


def wait_until(condition):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.01)
    return value


def in_background(function, *args, **kwargs):
    """Calls function on a thread of its own, and returns a Future."""
    future = Future()

    def call():
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:  # noqa: BLE001 - raised again by result()
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future
