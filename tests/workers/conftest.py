import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One dependency cache for the whole run. TWINPROOF_TEST_CACHE keeps it between runs."""
    base = tmp_path_factory.getbasetemp()
    shared_by_workers = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    return Path(os.environ.get("TWINPROOF_TEST_CACHE") or shared_by_workers / "cache")
