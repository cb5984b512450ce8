from pathlib import Path

import pytest

from app.settings import Settings
from tests.node_projects import installed
from tests.proof.support import case_named
from tests.service.conftest import engine  # noqa: F401
from tests.service.harness import serving


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    return installed(Path(__file__).parent / "node", tmp_path_factory.mktemp("node") / "clients")


@pytest.fixture(scope="module")
def server(tmp_path_factory, cache):
    """Hosted, and closed to callers without a key."""
    settings = Settings(
        home=tmp_path_factory.mktemp("home"), cache=cache, anonymous_percent=0, requests_per_minute=10**6
    )
    with serving(settings, hosted=True) as server:
        yield server


@pytest.fixture(scope="session")
def case():
    """The case that is quickest to prove."""
    return case_named("js-clerk-notes")
