"""Database servers and the libraries that make tables in them, each through a small app."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import pytest

from app.proof.ports import CannotRun
from tests.limits.table import limit, lower
from tests.workers.support import APPS, Recorder, answer, booted, needs_servers, post, prepared, table, write_tree
from workers.runtime import probe

PLAIN = {"server.py": (APPS / "plain/server.py").read_bytes()}
SERVE = """
    require("node:http").createServer(async (request, response) => {
      response.end(JSON.stringify(await work(request.url.slice(1)).catch((error) => `failed: ${error.message}`)));
    }).listen(process.env.PORT);
"""


def needs(program):
    return pytest.mark.skipif(program not in probe.describe().programs, reason=f"{program} is not installed")


def node_app(tmp_path, dependencies, code, files=()):
    manifest = {"scripts": {"start": "node server.cjs"}, "dependencies": dependencies}
    return write_tree(tmp_path, {"package.json": manifest, "server.cjs": code + SERVE, **dict(files)})


def names(app, name):
    return [row["name"] for row in table(app, name).rows]


def check_faults_and_deploy(project, app, name):
    """For an app that stores each request's path in the table, which must be empty of all but `a`."""
    for new in ("z", "a"):
        assert app.update(table(app, name), table(app, name).rows[0], {"name": new}) and names(app, name) == [new]

    app.checkpoint()
    answer(app, "/undone")
    assert app.rewind() and names(app, name) == ["a"]

    app.fail_write(2)
    assert ["failed" in str(answer(app, f"/{path}")) for path in "bcd"] == [False, True, False]
    assert app.fail_write(None) == 3 and names(app, name) == ["a", "b", "d"]

    deployed = project.boot(Recorder(), stored=app.stored())
    assert "failed" in answer(deployed, "/a") and names(deployed, name) == ["a", "b", "d"]


@needs("mongod")
@pytest.mark.parametrize("transaction", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_mongodb_is_read_seeded_and_failed(cache, tmp_path, monkeypatch, transaction):
    create = "mongoose.connection.transaction((session) => User.create([{ name }], { session }))"
    code = f"""
        const mongoose = require("mongoose");
        mongoose.connect(`${{process.env.MONGODB_URI}}/shop`);
        const User = mongoose.model("User", {{ name: {{ type: String, required: true, unique: true }}, plan: {{ type: String, enum: ["free", "pro"], default: "free" }} }});
        mongoose.model("Order", {{ user: {{ type: mongoose.Schema.ObjectId, ref: "User" }}, at: Date }});
        const work = (name) => {create if transaction else "User.create({ name })"};
    """

    with prepared(
        node_app(tmp_path, {"mongoose": "^8"}, code), cache, env={"MONGODB_URI": "${MONGODB_URL}"}
    ) as project:
        app = project.boot(Recorder())
        assert app.settle()
        columns = {column.name: column for column in table(app, "users").columns}
        assert columns["name"].required and columns["plan"].choices == ("free", "pro")

        user = app.insert(table(app, "users"), {"name": "a"})
        order = app.insert(table(app, "orders"), {"user": user["_id"], "at": "2030-01-02T00:00:00+00:00"})
        assert user["plan"] == "free" and table(app, "orders").rows == [order]
        assert "duplicate key" in app.insert(table(app, "users"), {"name": "a"})
        check_faults_and_deploy(project, app, "users")

        lower(monkeypatch, "workers.runtime.stores.mongodb.MAX_DOCUMENTS", 2)
        assert app.snapshot().gaps == ("The collection users has more than 2 documents.",)


@needs("mariadbd")
def test_mariadb_is_migrated_by_knex_read_seeded_and_failed(cache, tmp_path, monkeypatch):
    files = {
        "knexfile.js": 'module.exports = { client: "mysql2", connection: { host: "db", user: "shop", password: "x", database: "shop" } };',
        "migrations/1.js": 'exports.down = () => {}; exports.up = (db) => db.schema.createTable("users", (t) => { t.increments(); t.string("name").notNullable().unique(); t.enu("plan", ["free", "pro"]); t.datetime("at"); });',
    }
    code = (
        'const db = require("knex")(require("./knexfile")); const work = async (name) => db("users").insert({ name });'
    )

    with prepared(node_app(tmp_path, {"knex": "^3", "mysql2": "^3"}, code, files), cache) as project:
        app = project.boot(Recorder())
        users = table(app, "users")
        assert (users.key, users.columns[1].required, users.columns[2].choices) == (("id",), True, ("free", "pro"))

        stored = app.insert(users, {"name": "a", "at": "2030-01-02T03:04:05Z"})
        assert app.settle() and stored == {"id": 1, "name": "a", "plan": None, "at": "2030-01-02T03:04:05"}
        assert "Duplicate" in app.insert(users, {"name": "a"})
        check_faults_and_deploy(project, app, "users")

        lower(monkeypatch, "workers.runtime.stores.mariadb.MAX_ROWS", 2)
        assert app.snapshot().gaps == ("The table users has more than 2 rows.",)


@needs_servers
def test_neons_drivers_reach_postgres(cache, tmp_path):
    code = """
        const { neon, neonConfig, Pool } = require("@neondatabase/serverless");
        neonConfig.webSocketConstructor = require("ws");
        const sql = neon(process.env.DATABASE_URL), pool = new Pool({ connectionString: process.env.DATABASE_URL });
        const work = async (name) => {
          if (name === "socket") return (await pool.query("INSERT INTO users (name) VALUES ($1) RETURNING id", [name])).rows;
          if (name === "batch") return sql.transaction([sql`INSERT INTO users (name) VALUES ('undone')`, sql`SELECT 1 / 0`]).catch((error) => error.code);
          return sql`INSERT INTO users (name) VALUES (${name}) RETURNING id, name, true AS ok`;
        };
    """
    schema = {"schema.sql": "CREATE TABLE users (id serial PRIMARY KEY, name text);"}

    with booted(node_app(tmp_path, {"@neondatabase/serverless": "^1", "ws": "^8"}, code, schema), cache) as app:
        assert answer(app, "/http") == [{"id": 1, "name": "http", "ok": True}]
        assert [answer(app, "/socket") for _ in range(2)] == [[{"id": 2}], [{"id": 3}]]
        assert answer(app, "/batch") == "22012"
        assert app.settle() and names(app, "users") == ["http", "socket", "socket"]


def prisma_schema(provider, url='url = env("DATABASE_URL")', generator='provider = "prisma-client-js"'):
    return f"""
        generator client {{
          {generator}
        }}
        datasource db {{
          provider = "{provider}"
          {url}
        }}
        model User {{
          id    Int      @id @default(autoincrement())
          name  String   @unique
          plan  Plan     @default(FREE)
          since DateTime @default(now())
        }}
        enum Plan {{
          FREE
          PRO
        }}
    """


@pytest.mark.slow
@needs_servers
@pytest.mark.parametrize("provider", ["postgresql", "sqlite", pytest.param("mysql", marks=needs("mariadbd"))])
def test_prisma_5_runs_without_engines_or_migration_files(cache, tmp_path, provider):
    code = """
        const db = new (require("@prisma/client").PrismaClient)();
        db.$use((params, next) => next({ ...params, args: { data: { ...params.args.data, plan: "PRO" } } }));
        const work = (name) => db.user.create({ data: { name } });
    """
    tree = node_app(tmp_path, {"@prisma/client": "^5.15"}, code, {"prisma/schema.prisma": prisma_schema(provider)})

    with prepared(tree, cache) as project:
        app = project.boot(Recorder())
        assert answer(app, "/a")["plan"] == "PRO" and "the app asks for ^5.15" in project.stack.notes[0]
        check_faults_and_deploy(project, app, "User")


@pytest.mark.slow
@needs_servers
def test_prisma_7_pushes_its_schema(cache, tmp_path):
    files = {
        "prisma/schema.prisma": prisma_schema("postgresql", url=""),
        "prisma.config.ts": 'import { env } from "prisma/config"; export default { datasource: { url: env("DIRECT_URL") } };',
    }
    code = """
        const adapter = new (require("@prisma/adapter-pg").PrismaPg)({ connectionString: process.env.DATABASE_URL });
        const db = new (require("@prisma/client").PrismaClient)({ adapter });
        const work = (name) => db.user.create({ data: { name } });
    """
    versions = dict.fromkeys(("prisma", "@prisma/client", "@prisma/adapter-pg"), "^7")

    with prepared(node_app(tmp_path, versions, code, files), cache) as project:
        assert answer(project.boot(Recorder()), "/a")["plan"] == "FREE" and not project.stack.notes


@pytest.mark.slow
@needs_servers
@pytest.mark.parametrize(
    ("library", "code", "files"),
    [
        (
            "sequelize",
            'const db = new (require("sequelize").Sequelize)(process.env.DATABASE_URL);',
            {
                "config/config.json": {"development": {"use_env_variable": "DATABASE_URL", "dialect": "postgres"}},
                "migrations/1.js": 'exports.up = (queryInterface, types) => queryInterface.createTable("users", { name: types.TEXT });',
            },
        ),
        (
            "sequelize",
            'const db = require("./models").sequelize;',
            {
                "config/config.json": {"development": {"use_env_variable": "DATABASE_URL", "dialect": "postgres"}},
                "migrations/1.js": 'exports.up = (queryInterface, types) => queryInterface.addColumn("users", "name", types.TEXT);',
                "models/index.js": 'const { Sequelize, TEXT } = require("sequelize"); exports.sequelize = new Sequelize(process.env.DATABASE_URL); exports.sequelize.define("user", { name: { type: TEXT, primaryKey: true } }, { timestamps: false });',
            },
        ),
        (
            "typeorm",
            'const { db } = require("./source.js"); db.initialize();',
            {
                "source.js": 'exports.db = new DataSource({ type: "postgres", url: process.env.DATABASE_URL, migrations: ["m/*.js"] }); function DataSource(o) { return new (require("typeorm").DataSource)(o); }',
                "m/1.js": '/** MigrationInterface */ exports.M = class M1700000000000 { up(runner) { return runner.query("CREATE TABLE users (name text)"); } };',
            },
        ),
    ],
)
def test_a_library_migrates_where_no_script_says_how(cache, tmp_path, library, code, files):
    code += "const work = (name) => db.query(`INSERT INTO users VALUES ('${name}')`);"
    version = {"sequelize": "^6", "typeorm": "^0.3"}[library]

    with booted(node_app(tmp_path, {library: version, "pg": "^8"}, code, files), cache) as app:
        assert answer(app, "/a") is not None and names(app, "users") == ["a"]


TYPES = """
    export type Database = {
      public: {
        Tables: {
          orders: {
            Row: {
              id: string
              paid: boolean
              user_id: string
            }
            Insert: {
              id?: string
              paid?: boolean
              user_id: string
            }
            Update: {
            }
            Relationships: []
          }
        }
        Views: {
        }
"""


def supabase_app(tmp_path, files):
    return write_tree(tmp_path, {**PLAIN, "settings.py": "# supabase", "requirements.txt": "psycopg2", **files})


@needs_servers
def test_migrations_that_do_not_replay_are_completed_from_the_generated_types(cache, tmp_path):
    many = limit("workers.runtime.stacks.plan.MAX_PASSED_OVER")
    files = {
        "src/types.ts": TYPES,
        "supabase/migrations/1.sql": "CREATE UNIQUE INDEX one_each ON orders (user_id);\nCREATE TABLE notes (id int);",
        "supabase/migrations/2.sql": "".join(f"CREATE TABEL{number} a ();\n" for number in range(many)),
    }

    with prepared(supabase_app(tmp_path, files), cache) as project:
        app = project.boot(Recorder())
        row = {"user_id": "00000000-0000-4000-8000-000000000000"}
        assert app.insert(table(app, "orders"), row)["paid"] is False
        assert "one_each" in app.insert(table(app, "orders"), row) and table(app, "notes").rows == []

        made, skipped, *_, rest = project.stack.notes
        assert made == "No migration makes the table orders, so it was made from src/types.ts."
        assert skipped == 'A statement of supabase/migrations/2.sql was skipped: syntax error at or near "TABEL0".'
        assert rest == "And 1 more of the kind." and len(project.stack.passed_over) == many + 1


@needs_servers
def test_tables_that_are_written_down_nowhere_are_made_from_the_queries(cache, tmp_path):
    queries = """
        await db.from("profiles").upsert({ email, credits: old + 5, active: true }, { onConflict: "email" });
        await db.from("events").select("kind, profiles(email)").eq("seen_at", when);
    """
    files = {
        "web.js": queries,
        "NOTES.md": "```sql\nCREATE TABLE events (id serial PRIMARY KEY, ref text UNIQUE);\n```",
    }

    with booted(supabase_app(tmp_path, files), cache) as app:
        types = {column.name: column.type for column in table(app, "profiles").columns}
        assert [types[name] for name in ("email", "credits", "active")] == ["text", "numeric", "boolean"]
        assert "duplicate key" in [app.insert(table(app, "profiles"), {"email": "a"}) for _ in range(2)][1]
        assert {"ref", "kind", "seen_at"} <= {column.name for column in table(app, "events").columns}


@needs_servers
def test_a_deploy_stops_at_a_broken_migration_and_names_it(cache, tmp_path):
    with booted(supabase_app(tmp_path, {"supabase/migrations/1.sql": "SELECT 1;"}), cache) as app:
        stored = app.stored()
    tree = supabase_app(tmp_path, {"supabase/migrations/2.sql": "SELECT 1;\nCREATE TABEL a ();"})

    with prepared(tree, cache) as project, pytest.raises(CannotRun, match=r"2\.sql:2: syntax error"):
        project.boot(Recorder(), stored=stored)


@pytest.mark.parametrize("at_the_start", [True, False])
def test_a_store_that_is_missing_is_named(cache, tmp_path, at_the_start):
    code = f"""
        const connect = () => require("node:net").connect(5672, "broker");
        require("node:http").createServer((_, response) => connect().on("error", () => response.destroy())).listen(8000);
        {"connect();" * at_the_start}
    """
    tree = write_tree(tmp_path, {"package.json": {}, "server.cjs": code})

    with pytest.raises(CannotRun, match="needs RabbitMQ at broker:5672") as failed, booted(tree, cache) as app:
        post(app, "/")

    assert not failed.value.app_at_fault


@pytest.mark.slow
def test_the_sqlite3_package_is_built(cache, tmp_path):
    code = """
        const db = new (require("sqlite3").Database)(":memory:");
        const work = (name) => new Promise((done) => db.get("SELECT ? AS name", name, (_, row) => done(row)));
    """
    with prepared(node_app(tmp_path, {"sqlite3": "5.1.7"}, code), cache) as project:
        assert "name" in answer(project.boot(Recorder()), "/a")
