"""run.sh starts pytest in one framework's environment, with that framework's folder on the path."""

import cordon
import pytest


@pytest.fixture(scope="session")
def server():
    with cordon.serve() as server:
        yield server
