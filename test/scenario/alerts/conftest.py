import contextlib

import pytest
from harness.alerts import Hook


@pytest.fixture
def start_hook():
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(contextlib.closing(Hook()))


@pytest.fixture
def hook(start_hook):
    return start_hook()
