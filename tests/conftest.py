import gc
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
QUICK = ("flows", "guide", "openapi", "parsers", "patch", "providers", "releases", "twin")


def pytest_collection_modifyitems(items):
    """Quick files run last, so that no worker is left alone with a slow one."""
    items.sort(key=lambda item: item.path.parent.name in QUICK)


def pytest_collection_finish():
    """Every provider's SDK is imported by now. The collector would walk them all again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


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
