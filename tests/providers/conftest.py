from contextlib import ExitStack

import pytest

from tests.providers.harness import served, twin_of


@pytest.fixture
def serve(monkeypatch):
    """`twin, url = serve("stripe")`: a twin on a loopback port until the test ends."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:

        def start(name):
            twin = twin_of(name)
            return twin, stack.enter_context(served(twin))

        yield start
