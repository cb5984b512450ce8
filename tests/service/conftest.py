import secrets
import tempfile
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from app.runs.redact import Redactor
from app.settings import Settings
from app.storage.backend import Backend
from app.storage.blobs import S3Blobs
from deploy.local_stack import MissingProgram, Stack
from tests.service.harness import serving
from tests.service.reports import CONFIG_VALUE, report


@pytest.fixture(scope="session")
def stores():
    """Real Postgres, Redis and S3 servers."""
    with tempfile.TemporaryDirectory(prefix="twinproof-stores-") as folder, Stack(Path(folder)) as stack:
        try:
            stack.start_stores()
        except MissingProgram as missing:
            pytest.skip(str(missing))
        yield stack


@pytest.fixture
def embedded(tmp_path):
    return Settings(home=tmp_path / "home", cache=tmp_path / "cache")


@pytest.fixture
def production(stores, embedded):
    """An empty database and bucket. Jobs still run in the server's process."""
    name, given = f"t{secrets.token_hex(6)}", Settings.from_env(stores.settings)
    with psycopg.connect(given.database_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = f"{given.database_url.rpartition('/')[0]}/{name}"
    settings = replace(given, home=embedded.home, cache=embedded.cache, database_url=url, s3_bucket=name, redis_url="")
    S3Blobs(settings).create_bucket()
    return settings


@pytest.fixture(params=["embedded", "production"])
def settings(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def backend(settings):
    with closing(Backend.open(settings)) as backend:
        yield backend


@pytest.fixture
def local(embedded):
    with serving(embedded) as server:
        yield server


@pytest.fixture
def hosted(embedded):
    with serving(embedded, hosted=True) as server:
        yield server


@pytest.fixture
def engine(monkeypatch):
    """Stands in for the proof engine, so that a test decides when a job ends. Clear `go` to hold jobs."""
    state = SimpleNamespace(go=threading.Event(), trees=[], stopped=threading.Event())
    state.go.set()

    def prove(*, tree, progress, bug, **_):
        state.trees.append(tree)
        progress.on_phase("boot", "Booting both trees")
        while not state.go.wait(0.02):
            if progress.stop.is_set():
                state.stopped.set()
            progress.check()
        return Redactor([CONFIG_VALUE]).report(report().model_copy(update={"bug": bug}))

    monkeypatch.setattr("workers.queue.kinds.prove.redacted_proof", prove)
    return state
