"""Fixtures for the scenario tests. CORDON_BUILD names the folder of the programs.
CORDON_TEST_STORE=postgresql puts their proxies on PostgreSQL."""

import contextlib
import itertools
import os
import re

import pytest

pytest.register_assert_rewrite("harness", "random_runs")

from harness import Proxy, Receiver  # noqa: E402 - must follow the line above
from harness.browser import chromium, watched_page  # noqa: E402
from harness.faults import FaultyProxy  # noqa: E402
from harness.nodes import Alone, Fronted  # noqa: E402
from harness.postgres import Postgres  # noqa: E402
from harness.programs import settings  # noqa: E402
from harness.witness import LONG  # noqa: E402

ON_POSTGRES = {"sqlite": False, "postgresql": True}[os.environ.get("CORDON_TEST_STORE", "sqlite")]
# On PostgreSQL, these files' requests go through a node that does not own the run. With
# CORDON_LONG=1, every file's do.
FRONTED = re.compile(r"test_(deletion|forwarding|framing|limits|replies|rollover|streams|tail|tls)")


def pytest_configure(config):
    for name in settings():  # No test may reach the store of a developer's own server.
        os.environ.pop(name, None)
    config.addinivalue_line("markers", "flags(*args): flags for the proxy fixture")
    config.addinivalue_line("markers", "faulty: the proxy fixture is a FaultyProxy")
    config.addinivalue_line("markers", "plain: not run again under the sanitizers")
    config.addinivalue_line("markers", "sqlite: about SQLite's files, so never on PostgreSQL")
    config.addinivalue_line("markers", "one_node: about one process, so run with no front node")


@pytest.fixture(scope="session")
def postgres():
    with contextlib.closing(Postgres(fsync="off", full_page_writes="off")) as server:
        yield server.start()


@pytest.fixture
def store(postgres):
    """The URL of an empty database. Ask for it before start_proxy, so that it outlasts them."""
    with postgres.lend_database() as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright's event loop would stand in the way of asyncio.run()."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A script's error, a breach of the page's policy or an outside request fails the test."""
    with watched_page(browser) as page:
        yield page


def goes_on_postgres(test):
    """Not one that chooses its own store, nor a `plain` one, which has no other run on SQLite."""
    marks = {mark.name for mark in test.iter_markers()}
    return ON_POSTGRES and "postgres" not in test.fixturenames and not marks & {"sqlite", "plain"}


def layout_of(test):
    fronted = LONG or FRONTED.fullmatch(test.path.stem)
    return Fronted if fronted and not test.get_closest_marker("one_node") else Alone


@pytest.fixture
def start_proxy(tmp_path, request):
    """Starts proxies. At the end, each must stop cleanly on SIGTERM."""
    numbers, on_postgres = itertools.count(), goes_on_postgres(request.node)
    with contextlib.ExitStack() as stack:

        def start(*flags, env=None, kind=Proxy):
            if on_postgres:
                url = stack.enter_context(request.getfixturevalue("postgres").lend_database())
                flags = (*flags, "--store", url)
                kind = type(kind.__name__, (layout_of(request.node), kind), {})
            proxy = kind(tmp_path / f"data-{next(numbers)}", *flags, env=env)
            stack.callback(proxy.stop)
            return proxy.start()

        yield start


@pytest.fixture
def proxy(start_proxy, request):
    """A proxy whose runs must all verify at the end, whatever the test did."""
    marker = request.node.get_closest_marker("flags")
    kind = FaultyProxy if request.node.get_closest_marker("faulty") else Proxy
    proxy = start_proxy(*(marker.args if marker else ()), kind=kind)
    yield proxy
    proxy.stop()
    proxy.verify_all()


@pytest.fixture
def start_receiver():
    with contextlib.ExitStack() as stack:
        yield lambda tls=None: stack.enter_context(contextlib.closing(Receiver(tls)))


@pytest.fixture
def coder(start_receiver):
    return start_receiver()


@pytest.fixture
def planner(start_receiver):
    return start_receiver()


@pytest.fixture
def files(start_receiver):
    """A tool server."""
    return start_receiver()


@pytest.fixture
def tooled(team, files):
    """Makes the team's runs, with `files` as a tool server."""

    def create(settings=None, **members):
        return team(tools={"files": {"url": files.url, **(settings or {})}}, **members)

    return create


@pytest.fixture
def team(proxy, coder, planner):
    """Makes runs in which coder and planner have a url, and tester an inbox."""

    def create(coder_settings=None, **members):
        agents = {
            "coder": {"url": coder.url, **(coder_settings or {})},
            "planner": {"url": planner.url},
            "tester": {},
        }
        return proxy.create_run(agents=agents, **members)

    return create


@pytest.fixture
def run(team):
    """The team in an enforced run with a complete graph."""
    return team()
