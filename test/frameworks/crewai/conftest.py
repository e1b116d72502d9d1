"""Gives CrewAI a home of its own for the files that it writes."""

import atexit
import os
import shutil
import tempfile

# CrewAI finds its folders when it is imported.
HOME = tempfile.mkdtemp(prefix="cordon-crewai-")
atexit.register(shutil.rmtree, HOME, ignore_errors=True)
for variable in ("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
    os.environ[variable] = HOME
os.environ["CREWAI_TESTING"] = "true"


def pytest_configure(config):
    """CrewAI warns about its own use of its deprecated fields, at every task."""
    config.addinivalue_line("filterwarnings", "ignore::DeprecationWarning:crewai.*")
