"""What a proof learns from a running app beside its state: lines that ran, exceptions, writes; and the deploy."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import textwrap
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.proof.ports import CannotRun, Raised, Table
from tests.limits.table import lower
from tests.workers.support import Recorder, answer, needs_servers, post, prepared, table, write_tree
from tests.workers.test_stacks import PYTHON_PACKAGES
from workers.inside.supervisor import sqlite
from workers.runtime.postgres.tables import Rows
from workers.runtime.snapshots import Mirror

PYTHON_SERVER = """
    import json, logging, os
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from rules import decide

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            try:
                result = decide(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            except Exception as error:
                logging.exception("failed")
                result = type(error).__name__
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(result).encode())

    ThreadingHTTPServer(("", int(os.environ["PORT"])), Handler).serve_forever()
"""
PYTHON_RULES = '''
    """The first statement stays the first."""
    from __future__ import annotations
    limit = 10  # start

    def decide(body):
        # nothing
        if body["n"] > limit:  # any
            return "big"  # big
        elif body["n"] < 0:  # small negative
            raise ValueError("below zero")  # negative
        return "small"  # small
'''
TYPED_RULES = """
    interface Body {
      n: number; // nothing
    }
    const limit = Number("10"); // start

    export async function decide(body: Body) {
      // nothing
      await null; // any
      if (body.n > limit) { // any
        return "big"; // big
      } else if (body.n < 0) {
        throw new RangeError("below zero"); // negative
      } // nothing
      return "small"; // small
    }
"""
PLAIN_RULES = TYPED_RULES[TYPED_RULES.index("    const") :].replace(": Body", "")
HANDLE = "async (request) => Response.json(await decide(await request.json()).catch((error) => (console.error(error), error.name)))"
NODE_SERVER = """
    import { createServer } from "node:http";
    import { json } from "node:stream/consumers";
    import { decide } from "./rules.js";
    createServer(async (request, response) => {
      response.end(JSON.stringify(await decide(await json(request)).catch((error) => (console.error(error), error.name))));
    }).listen(process.env.PORT);
"""
NEXT = {
    "package.json": {"dependencies": {"next": "^16", "react": "^19", "react-dom": "^19", "typescript": "^5", "@types/node": "^20", "@types/react": "^19"}},
    "app/go/route.js": f'import {{ decide }} from "../../rules";\nexport const POST = {HANDLE};',
    "rules.ts": TYPED_RULES,
    "unused.ts": "export const unused = 1;",
}  # fmt: skip
STACKS = {
    "python": ("rules.py", "/go", {"server.py": PYTHON_SERVER, "rules.py": PYTHON_RULES, "unused.py": "a = 1"}),
    "node": ("rules.js", "/go", {"package.json": {"type": "module"}, "server.js": NODE_SERVER, "rules.js": PLAIN_RULES}),
    "tsx": ("rules.ts", "/go", {"package.json": {}, "server.ts": NODE_SERVER, "rules.ts": TYPED_RULES}),
    "tsc": ("rules.ts", "/go", {
        "package.json": {"scripts": {"build": "tsc", "start": "node dist/server.js"}, "dependencies": {"typescript": "^5"}},
        "tsconfig.json": {"compilerOptions": {"outDir": "dist", "module": "nodenext", "noCheck": True}},
        "server.ts": NODE_SERVER, "rules.ts": TYPED_RULES,
    }),
    "tsx-over-tsc": ("rules.ts", "/go", {
        "package.json": {"type": "module", "scripts": {"build": "tsc", "start": "node --import=./load.js dist/server.js"}, "dependencies": {"typescript": "^5", "tsx": "^4"}},
        "tsconfig.json": {"compilerOptions": {"outDir": "dist", "module": "nodenext", "noCheck": True}},
        "load.js": 'import "tsx";', "server.ts": NODE_SERVER, "rules.ts": TYPED_RULES,
    }),
    "deno": ("supabase/functions/go/rules.ts", "/functions/v1/go", {
        "supabase/config.toml": "[functions.go]\nverify_jwt = false",
        "supabase/functions/go/index.ts": f'import {{ decide }} from "./rules.ts";\nDeno.serve({HANDLE});',
        "supabase/functions/go/rules.ts": TYPED_RULES,
    }),
    "next": ("rules.ts", "/go", NEXT),
    "next-webpack": ("rules.ts", "/go", {**NEXT, "package.json": {"dependencies": {**NEXT["package.json"]["dependencies"], "next": "^15"}}}),
}  # fmt: skip


@pytest.mark.parametrize(
    "stack", [pytest.param(name, marks=[pytest.mark.slow] * name.startswith("next")) for name in STACKS]
)
def test_each_reading_has_the_lines_and_exceptions_since_the_last(cache, tmp_path, stack):
    file, path, files = STACKS[stack]
    lines = textwrap.dedent(files[file]).lstrip("\n").splitlines()

    def marked(*words):
        comments = (line.replace("//", "#").partition("#")[2].split() for line in lines)
        return {number for number, comment in enumerate(comments, 1) if set(comment) & set(words)}

    def ran():
        return app.coverage().ran.get(file, set()) & marked("start", "any", "big", "small", "negative", "nothing")

    with prepared(write_tree(tmp_path, files), cache) as project:
        app = project.boot(Recorder(), watch=[file, "server.py"])
        assert answer(app, path, {"n": 11}) == "big"
        assert ran() == marked("start", "any", "big")
        assert ran() == set()
        assert answer(app, path, {"n": 1}) == "small"
        assert ran() == marked("any", "small")

        kind = answer(app, path, {"n": -1})
        app.restart()

        assert ran() - marked("start") == marked("any", "negative")
        assert app.raised() == [Raised(kind, "below zero", file, max(marked("negative")))]
        assert app.raised() == []
        coverage = app.coverage()
        assert coverage.measured and marked("big", "small") <= coverage.countable[file]
        assert not marked("nothing") & coverage.countable[file]
        assert stack != "python" or 8 in coverage.countable["server.py"]

        unwatched = project.boot(Recorder()).coverage()
        assert file in unwatched.loaded and not unwatched.ran
        assert not any("unused" in name or "node_modules" in name for name in unwatched.loaded)


SCHEMA = "CREATE TABLE notes (id int PRIMARY KEY, text text);"
WRITER = """
    import {driver}
    db = {connect}
    def decide(statements):
        outcomes = []
        for sql in statements:
            try:
                db.execute(sql)
                outcomes.append("ok")
            except {driver}.OperationalError:
                outcomes.append("down")
        return outcomes
"""
NODE_WRITER = """
    import Database from "better-sqlite3";
    const db = new Database("data/shop.db");
    export const decide = async (statements) => statements.map((sql) => {
      try {
        const statement = db.prepare(sql);
        return statement.reader ? statement.all() && "ok" : statement.run() && "ok";
      } catch (error) {
        return error.code === "SQLITE_IOERR" ? "down" : error.message;
      }
    });
"""
BY_README = {"README.md": "`sqlite3 data/shop.db < 1.sql`", "1.sql": SCHEMA}
DATABASES = {
    "sqlite3": {"server.py": PYTHON_SERVER, "rules.py": WRITER.format(driver="sqlite3", connect='sqlite3.connect("data/shop.db", check_same_thread=False, isolation_level=None)'), **BY_README},
    "better-sqlite3": {"package.json": {"type": "module", "dependencies": {"better-sqlite3": "^12"}}, "server.js": NODE_SERVER, "rules.js": NODE_WRITER, **BY_README},
    "postgres": {"requirements.txt": PYTHON_PACKAGES, "server.py": PYTHON_SERVER, "rules.py": WRITER.format(driver="psycopg2", connect="psycopg2.connect('').cursor(); db.connection.autocommit = True"), "supabase/migrations/1.sql": SCHEMA},
}  # fmt: skip
EACH_DATABASE = pytest.mark.parametrize(
    "database", ["sqlite3", pytest.param("better-sqlite3", marks=pytest.mark.slow), pytest.param("postgres", marks=needs_servers)]
)  # fmt: skip


def add(*numbers):
    return [
        f"INSERT INTO notes (id, text) VALUES ({n}, 'a') ON CONFLICT (id) DO UPDATE SET text = 'b'" for n in numbers
    ]


@EACH_DATABASE
def test_the_nth_write_fails_and_snapshots_share_what_is_unchanged(cache, tmp_path, database):
    with prepared(write_tree(tmp_path, DATABASES[database]), cache) as project:
        app = project.boot(Recorder())
        empty = app.snapshot()
        app.fail_write(2)
        assert app.snapshot() == empty

        assert answer(app, "/", ["SELECT 1", *add(1, 2, 3)]) == ["ok", "ok", "down", "ok"]
        assert app.fail_write(2, lasting=True) == 3
        assert app.insert(table(app, "notes"), {"id": 9, "text": "seed"}) == {"id": 9, "text": "seed"}
        assert answer(app, "/", ["DELETE FROM notes WHERE id = 0", *add(4, 5)]) == ["ok", "down", "down"]
        assert app.fail_write(None) == 3

        before = table(app, "notes")
        assert table(app, "notes") is before
        assert answer(app, "/", add(3)) == ["ok"]
        after = table(app, "notes")
        assert after.rows == [{"id": 1, "text": "a"}, {"id": 3, "text": "b"}, {"id": 9, "text": "seed"}]
        assert [new is old for new, old in zip(after.rows, before.rows, strict=True)] == [True, False, True]

        answer(app, "/", ["ALTER TABLE notes ADD more int", "DELETE FROM notes WHERE id > 1", "CREATE TABLE t (a int)"])
        assert table(app, "notes").rows == [{"id": 1, "text": "a", "more": None}]
        answer(app, "/", ["INSERT INTO t VALUES (1), (1)", "BEGIN", "DELETE FROM t", "ROLLBACK"])
        assert table(app, "t").rows == [{"a": 1}, {"a": 1}]


@pytest.mark.parametrize("database", ["sqlite3", pytest.param("postgres", marks=needs_servers)])
def test_a_deploy_starts_on_what_the_old_tree_left(cache, tmp_path, database):
    def tree(name, migration):
        files = {"README.md": "`sqlite3 data/shop.db < 1.sql`\n`sqlite3 data/shop.db < 2.sql`", "2.sql": migration}
        added = files if database == "sqlite3" else {"supabase/migrations/2.sql": migration}
        return prepared(write_tree(tmp_path / name, {**DATABASES[database], **(added if migration else {})}), cache)

    with tree("old", "") as project:
        old = project.boot(Recorder())
        old.snapshot()
        answer(old, "/", add(1, 2))
        old.advance_clock(86400)
        old.fail_write(1, lasting=True)
        stored, left_at = old.stored(), old.now()

    with tree("new", "ALTER TABLE notes ADD size int DEFAULT 7;") as project:
        new = project.boot(Recorder(), stored=stored)
        assert answer(new, "/", add(3)) == ["ok"] and new.now() >= left_at
        assert [(row["id"], row["size"]) for row in table(new, "notes").rows] == [(1, 7), (2, 7), (3, 7)]

    with tree("bad", "CREATE UNIQUE INDEX once ON notes (text);") as project, pytest.raises(CannotRun) as failure:
        project.boot(Recorder(), stored=stored)
    assert "unique" in failure.value.output.lower()


@needs_servers
def test_a_deploy_keeps_redis_and_the_files_that_the_app_wrote(cache, tmp_path):
    rules = """
        import pathlib, redis
        def decide(_):
            pathlib.Path("count.json").write_text(str(redis.Redis().incr("count")))
    """
    files = {"requirements.txt": PYTHON_PACKAGES, "server.py": PYTHON_SERVER, "rules.py": rules, "count.json": "0"}

    with prepared(write_tree(tmp_path, files), cache) as project:
        old = project.boot(Recorder())
        answer(old, "/")
        snapshot = project.boot(Recorder(), stored=old.stored()).snapshot()

    assert (snapshot.redis, snapshot.files) == ({"count": 1}, {"count.json": 1})


@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
def test_a_shared_object_has_one_name_in_any_order_of_imports(cache, tmp_path, order):
    files = {
        "package.json": {},
        "store.js": "exports.orders = [1];",
        "a.js": 'const { orders } = require("./store"); module.exports = () => orders;',
        "b.js": 'const { orders: all } = require("./store"); module.exports = () => all;',
        "server.js": f'const uses = [require("./{order[0]}"), require("./{order[1]}")]; require("http").createServer(() => uses).listen(process.env.PORT);',
    }

    with prepared(write_tree(tmp_path, files), cache) as project:
        memory = project.boot(Recorder()).snapshot().memory

    assert [name for name, value in memory.items() if value == [1]] == ["store.orders"]


def test_a_restart_after_a_limit_names_the_limit(cache, tmp_path):
    files = {"server.py": PYTHON_SERVER, "rules.py": "def decide(_):\n    while True:\n        print('a' * 9999)"}

    with prepared(write_tree(tmp_path, files), cache) as project:
        app = project.boot(Recorder())
        for step in (lambda: post(app, "/"), app.restart):
            with pytest.raises(CannotRun, match="printed more than"):
                step()


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=6), max_size=5), st.booleans())
def test_tables_follow_any_run_of_changes(versions, keyed):
    columns = [
        {"name": n, "type": "", "required": False, "references": None, "choices": [], "default": None} for n in "ab"
    ]
    shape = {"database": "d", "name": "t", "columns": columns, "key": []}
    mirror, before = Mirror(), None
    postgres = Rows(Table("postgres", "t", (), ("a",) if keyed else (), []))

    for rows in versions:
        rows = list(dict(rows).items()) if keyed else rows
        read = sqlite.Read(shape, rows)
        changes = {"tables": {"t": sqlite.difference(before, read)}, "files": {}, "memory": {}, "redis": {}, "gaps": []}
        before = read
        postgres.become([f'{{"a": {a}, "b": {b}}}' for a, b in rows])

        assert [(row["a"], row["b"]) for row in mirror.updated(changes).tables[0].rows] == rows
        assert Counter((row["a"], row["b"]) for row in postgres.table.rows) == Counter(rows)


HARD_CODED = {
    "python": {"server.py": PYTHON_SERVER, "db.json": "[]", "rules.py": """
        import dataclasses, itertools, pathlib, sqlite3, threading
        @dataclasses.dataclass
        class User:
            credits: int
        users, seen, ids = {"u1": User(5)}, [], itertools.count()
        scratch = sqlite3.connect(":memory:", isolation_level=None)
        scratch.execute("CREATE TABLE t (a)")
        def decide(how):
            global seen
            users["u1"].credits += 1
            users[f"x{next(ids)}"], seen = User(0), [*seen, how]
            scratch.execute("INSERT INTO t VALUES (1)")
            for name in ("db.json", "new.json"):
                pathlib.Path(name).write_text("[1]")
            if how == "timer":
                threading.Timer(9999, print).start()
            return [users["u1"].credits, len(users), len(seen)]
    """},
    "node": {"package.json": {"type": "module"}, "server.js": NODE_SERVER, "rules.js": """
        const users = new Map([["u1", { credits: 5 }]]);
        const seen = [];
        let next = 0, latest = [];
        export async function decide(how) {
          users.get("u1").credits += 1;
          users.set(`x${next++}`, {});
          if (how === "timer") setTimeout(console.log, 9999000);
          if (how === "assigned") latest = [how];
          return [users.get("u1").credits, users.size, seen.push(how)];
        }
    """},
}  # fmt: skip


@pytest.mark.parametrize(("runtime", "beyond_it"), [("python", "timer"), ("node", "timer"), ("node", "assigned")])
def test_a_rewind_gives_hard_coded_customers_back_or_says_that_it_did_not(cache, tmp_path, runtime, beyond_it):
    with prepared(write_tree(tmp_path, HARD_CODED[runtime]), cache) as project:
        app = project.boot(Recorder())
        assert not app.rewind()
        app.checkpoint()

        for _ in range(2):
            assert answer(app, "/", "a") == [6, 2, 1]
            assert app.rewind() and app.snapshot().files == {}
            assert answer(app, "/", "a") == [6, 2, 1]
            app.restart()
            assert app.rewind()

        answer(app, "/", beyond_it)
        assert not app.rewind()
        assert app.start_over() and app.rewind()


@pytest.mark.parametrize("database", ["sqlite3", pytest.param("postgres", marks=needs_servers)])
def test_a_rewind_gives_rows_back(cache, tmp_path, database):
    with prepared(write_tree(tmp_path, DATABASES[database]), cache) as project:
        app = project.boot(Recorder())
        answer(app, "/", add(1, 2))
        app.checkpoint()

        answer(app, "/", [*add(2, 3), "DELETE FROM notes WHERE id = 1"])

        assert app.rewind()
        assert sorted(table(app, "notes").rows, key=str) == [{"id": 1, "text": "a"}, {"id": 2, "text": "a"}]


def test_a_handler_that_forgets_to_answer_is_not_waited_for(cache, tmp_path, monkeypatch):
    lower(monkeypatch, "workers.runtime.running.FOR_AN_IDLE_APP", 1)
    server = 'require("node:http").createServer(() => {}).listen(process.env.PORT);'
    with prepared(write_tree(tmp_path, {"package.json": {}, "server.js": server}), cache) as project:
        assert post(project.boot(Recorder()), "/", timeout=3600).status == 0
