"""Each test runs on SQLite with a folder, and on Postgres with S3."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from app.errors import BadInput
from app.settings import Settings
from app.storage import migrate, schema
from app.storage.backend import Backend, discard_blobs, keep_blob
from app.storage.counters import MinuteCounters
from app.storage.errors import Unavailable
from app.storage.loop_transactions import LoopTransactions
from app.storage.thread_transactions import ThreadTransactions
from app.storage.turns import Turns
from app.storage.twin_store import SqlStore
from app.tools import sandboxes
from app.tools.context import Context
from app.twin.store import MemoryStore, Row


def test_migrations_match_the_models_when_several_processes_start_at_once(settings):
    with ThreadPoolExecutor(3) as pool:
        backends = list(pool.map(Backend.open, [settings] * 3))
    with backends[0].db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    assert migrate.is_current(backends[0].db)
    for backend in backends:
        backend.close()


def test_a_blob_stays_only_while_something_refers_to_it(backend):
    for key in ("runs/kept", "runs/dropped"):
        backend.stage_blob(key, b"\0data")
    with backend.db.write() as connection:
        keep_blob(connection, "runs/kept")
        discard_blobs(connection, ["runs/dropped", "runs/never-written"])
    with pytest.raises(ZeroDivisionError), backend.db.write() as connection:
        discard_blobs(connection, ["runs/kept"])
        raise ZeroDivisionError
    backend.sweep_blobs()
    assert (backend.blobs.get("runs/kept"), backend.blobs.get("runs/dropped")) == (b"\0data", None)


def test_the_sql_store_answers_as_the_memory_store_does(backend):
    space = sandboxes.new_sandbox(Context(backend), "stripe").space
    ids, tags = ["a", "é", "1", "2", "02"], ["x=1", "y=2"]
    edits = st.tuples(st.sampled_from(ids), st.none() | st.sets(st.sampled_from(tags)), st.booleans())

    @hypothesis_settings(
        derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.lists(st.lists(edits, unique_by=lambda edit: edit[0]), max_size=4))
    def check(batches):
        with backend.db.write() as connection:
            sql, memory, rank = SqlStore.within(connection, space), MemoryStore(), 0
            for batch in batches:
                changes = []
                for row_id, new_tags, flag in batch:
                    old, rank = memory.get("k", row_id), rank + 1
                    row = Row("k", row_id, old.rank if old else rank, tuple(sorted(new_tags or ())), b"%d" % flag)
                    if old or new_tags is not None:
                        changes.append((old, None if new_tags is None else row))
                sql.write(changes)
                memory.write(changes)
            assert [sql.get("k", row_id) for row_id in ids] == [memory.get("k", row_id) for row_id in ids]
            for tag in (None, *tags):
                assert sql.count("k", tag) == memory.count("k", tag)
                for after, descending in ((None, False), (None, True), (2, False), (3, True)):
                    window = {"after": after, "descending": descending, "limit": 2}
                    assert sql.page("k", tag, **window) == memory.page("k", tag, **window)
            connection.rollback()

    check()


def test_a_call_that_fails_takes_nothing_from_those_that_share_its_commit(backend):
    with closing((LoopTransactions if backend.db.sqlite else ThreadTransactions)(backend.db)) as transactions:
        space = sandboxes.new_sandbox(Context(backend), "stripe").space

        def write(rank, store):
            store.write([(None, Row("k", f"row{rank}", rank, (), b"{}"))])
            return 2 // (rank - 1)

        async def together():
            calls = (transactions.run(space, partial(write, rank)) for rank in range(3))
            return await asyncio.gather(*calls, return_exceptions=True)

        assert [type(outcome) for outcome in asyncio.run(together())] == [int, ZeroDivisionError, int]
        with backend.db.write() as connection:
            rows = SqlStore.within(connection, space).page("k", None, after=None, descending=False, limit=9)
        assert [row.id for row in rows] == ["row0", "row2"]


def test_turns_come_in_order_and_one_that_is_given_up_is_skipped():
    turns, served = Turns(1), []
    with turns.held(1):
        assert not turns.take(lambda: served.append("first"))
        with pytest.raises(Unavailable, match="busy"), turns.held(0.01):
            served.append("impatient")
        assert not turns.take(lambda: served.append("second"))
    assert served == ["first"]
    turns.pass_on()
    assert served == ["first", "second"]
    turns.pass_on()
    assert [turns.take(print), turns.take(print)] == [True, False]


def test_processes_share_a_rate_limit_through_redis_and_survive_without_it(stores, embedded, monkeypatch):
    monkeypatch.setattr("app.storage.counters.time.time", lambda: 6000.0)
    with closing(Backend(replace(embedded, redis_url=stores.settings["TWINPROOF_REDIS_URL"]))) as backend:
        one, other = MinuteCounters(backend), MinuteCounters(backend)
        assert [counters.take("shared", 3) for counters in (one, other, one, other)] == [True, True, True, False]
        stores.services["redis"].stop()
        try:
            assert [one.take("alone", 2) for _ in range(3)] == [True, True, False]
        finally:
            stores.services["redis"].start()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("REQUESTS_AT_ONCE", "0"),
        ("WEBHOOK_NETWORKS", "office"),
        ("PORT", "eighty"),
        ("PUBLIC_URL", "example.com"),
        ("DATABASE_URL", "mysql://user:pw@host/db"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(BadInput, match=f"TWINPROOF_{name}"):
        Backend(Settings.from_env({f"TWINPROOF_{name}": value}))


@pytest.mark.parametrize(
    ("host", "public_url", "local"),
    [("127.0.0.1", "", True), ("::1", "", True), ("0.0.0.0", "", False), ("127.0.0.1", "https://example.com", False)],
)
def test_only_a_loopback_server_with_no_public_url_is_local(host, public_url, local):
    assert Settings(host=host, public_url=public_url).local is local
