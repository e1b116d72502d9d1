import contextlib

import pytest
from harness.issuer import Issuer


@pytest.fixture
def issuer():
    with contextlib.closing(Issuer()) as issuer:
        yield issuer


@pytest.fixture
def settings(issuer):
    """A team in which coder, two people on call and an auditor have identities."""
    return {
        "alias": "team",
        "agents": {"coder": {"identity": issuer.identity("coder")}, "planner": {}, "tester": {}},
        "edges": "complete",
        "roles": {
            "defence": {"identity": issuer.identity(["first-on-call", "second-on-call"])},
            "auditor": {"identity": issuer.identity("reader")},
        },
    }


@pytest.fixture
def run(proxy, issuer, settings):
    """That team by its alias. Its coder uses a JWT."""
    first = proxy.create_run(**settings)
    first.tokens["coder"] = issuer.token("coder")
    proxy.secrets.add(first.tokens["coder"])
    return first.named("team")
