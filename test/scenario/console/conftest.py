"""The fixtures that the console's tests share."""

import pytest
from console.driving import AGENTS, EDGES


@pytest.fixture
def release(proxy):
    claims = {"channelsClosed": True, "restorationGated": True, "defendedThroughout": True}
    return proxy.create_run(runId="release", agents=AGENTS, edges=EDGES, claims=claims)
