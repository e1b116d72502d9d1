import pytest
from harness.flow import FlowTeam, StoreTeam


@pytest.fixture
def flow(proxy, files):
    """Makes a FlowTeam. Keyword arguments replace members of its "flow"."""
    return lambda members=None, **rules: FlowTeam(proxy, files, members, **rules)


@pytest.fixture
def stored(proxy, files):
    """Makes a StoreTeam. Keyword arguments are members of its run."""
    return lambda settings=None, **members: StoreTeam(proxy, files, settings, **members)
