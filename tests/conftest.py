import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of cases and provider specs that sits beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One dependency cache for the whole run. TWINPROOF_TEST_CACHE keeps it between runs."""
    base = tmp_path_factory.getbasetemp()
    shared_by_workers = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    return Path(os.environ.get("TWINPROOF_TEST_CACHE") or shared_by_workers / "cache")
