"""Fixtures for the scenario tests, and the choice of the store that each test runs on.

CORDON_BUILD names the folder of the programs. A test runs on SQLite. If it is marked `both_stores`
or `fronted`, it runs on PostgreSQL too, which outside store/ counts as `slow`.
CORDON_TEST_STORE=sqlite leaves that second run out, and CORDON_TEST_STORE=postgresql moves every
test there that can be moved. pytest.ini has the markers.
CORDON_TEST_TRANSPORT=libcurl gives every proxy that --transport.
"""

import contextlib
import gc
import itertools
import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "random_runs")

from harness import Proxy, Receiver  # noqa: E402 - must follow the line above
from harness.browser import chromium, watched_page  # noqa: E402
from harness.faults import FaultyProxy  # noqa: E402
from harness.nodes import Alone, Fronted  # noqa: E402
from harness.notaries import Authority, MockWitness  # noqa: E402
from harness.postgres import Postgres  # noqa: E402
from harness.programs import settings  # noqa: E402
from harness.witness import LONG  # noqa: E402

HERE = Path(__file__).parent
CHOSEN_STORE = os.environ.get("CORDON_TEST_STORE")
# Every test in these folders counts as marked `both_stores`.
BOTH_STORES = ("faults", "run", "store")
# These folders have the longest files. They start first, so that none runs alone at the end.
FIRST = ("promises", "deploy", "console", "store", "faults", "run", "relay")


def pytest_configure():
    if CHOSEN_STORE not in (None, "sqlite", "postgresql"):
        raise pytest.UsageError("CORDON_TEST_STORE is sqlite or postgresql")
    # No test may reach a developer's own server, its store or its collector.
    telemetry = [name for name in os.environ if name.startswith("OTEL_")]
    for name in *settings(), "CORDON_URL", "CORDON_TOKEN", *telemetry:
        os.environ.pop(name, None)
    if transport := os.environ.get("CORDON_TEST_TRANSPORT"):
        os.environ["CORDON_TRANSPORT"] = transport


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the tests import lives to the end, so the garbage collector need never search it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collectstart(collector):
    if collector.path.parent == HERE and collector.path.name in BOTH_STORES:
        collector.add_marker("both_stores")


def stores_of(test):
    marks = {mark.name for mark in test.iter_markers()}
    if "sqlite" in marks or "postgres" in test.fixturenames:  # The latter chooses its own.
        return ["sqlite"]
    if marks & {"both_stores", "fronted"}:
        return [CHOSEN_STORE] if CHOSEN_STORE else ["sqlite", "postgresql"]
    return [CHOSEN_STORE] if CHOSEN_STORE and "plain" not in marks else ["sqlite"]


def pytest_generate_tests(metafunc):
    if "store_kind" in metafunc.fixturenames:
        stores = stores_of(metafunc.definition)
        if len(stores) > 1 and metafunc.definition.path.parent.name != "store":
            stores = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
        if stores != ["sqlite"]:
            metafunc.parametrize("store_kind", stores)


def pytest_collection_modifyitems(items):
    ranks = {HERE / name: rank for rank, name in enumerate(FIRST)}
    items.sort(key=lambda test: ranks.get(test.path.parent, len(FIRST)))


@pytest.fixture
def store_kind():
    """Where start_proxy keeps the runs. pytest_generate_tests overrides it."""
    return "sqlite"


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


def layout_of(test):
    fronted = LONG or test.get_closest_marker("fronted")
    return Fronted if fronted and not test.get_closest_marker("one_node") else Alone


@pytest.fixture
def start_proxy(tmp_path, request, store_kind):
    """Starts proxies. At the end, each must stop cleanly on SIGTERM."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def start(*flags, env=None, kind=Proxy):
            if store_kind == "postgresql":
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
def start_witness():
    with contextlib.ExitStack() as stack:
        yield lambda *name: stack.enter_context(contextlib.closing(MockWitness(*name)))


@pytest.fixture
def authority():
    with contextlib.closing(Authority()) as authority:
        yield authority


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


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if subprocess.run(command, capture_output=True, check=False).returncode != 0:
        pytest.skip("this user may not mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)
