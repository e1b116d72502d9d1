import pytest
from harness.flow import FlowTeam


@pytest.fixture
def flow(proxy, files):
    """Makes a FlowTeam. Keyword arguments replace members of its "flow"."""
    return lambda members=None, **rules: FlowTeam(proxy, files, members, **rules)
