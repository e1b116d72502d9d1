import contextlib

import pytest
from harness.collector import Collector


@pytest.fixture
def collector():
    with contextlib.closing(Collector()) as server:
        yield server


@pytest.fixture
def receiver(start_receiver):
    return start_receiver()


@pytest.fixture
def proxy(collector, start_proxy):
    """It sends its spans to the collector."""
    proxy = start_proxy(env=collector.env)
    yield proxy
    proxy.stop()
    proxy.verify_all()
