"""Other frameworks, and real Postgres and Redis, each booted once."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import pytest

from app.twin.wire import Request
from tests.workers.support import APPS, Recorder, answer, booted, needs_servers, paths, prepared, table, write_tree
from workers.runtime.project import run_command

NODE_PACKAGES = {"express": "^4", "fastify": "^5", "hono": "^4", "@hono/node-server": "^1", "tsx": "^4"}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        (
            "server.cjs",
            """
            const express = require("express");
            const teams = require("./teams.cjs");
            const router = express.Router().post("/teams/:id", (request, response) => response.json(teams.add(request.params.id)));
            express().use("/v1", router).listen(4001);
            """,
        ),
        (
            "server.mjs",
            """
            import Fastify from "fastify";
            import teams from "./teams.cjs";
            const app = Fastify();
            app.register(async (v1) => v1.post("/teams/:id", async (request) => teams.add(request.params.id)), { prefix: "/v1" });
            await app.listen({ port: 4002 });
            """,
        ),
        (
            "server.ts",
            """
            import { serve } from "@hono/node-server";
            import { Hono } from "hono";
            import teams from "./teams.cjs";
            const v1: Hono = new Hono().post("/teams/:id", (c) => c.json(teams.add(c.req.param("id"))));
            serve({ fetch: new Hono().basePath("/v1").route("/", v1).fetch, port: 4003 });
            """,
        ),
        (
            "server.js",
            """
            const teams = require("./teams.cjs");
            const app = require("express")().post("/v1/teams/:id", (request, response) => response.json(teams.add(request.params.id)));
            require("http").createServer((request, response) => app(request, response)).listen(4004);
            """,
        ),
    ],
    ids=["express 4", "fastify", "hono", "express behind another listener"],
)
def test_node_frameworks_show_their_routes_and_memory(cache, tmp_path, name, code):
    teams = "const ids = []; let last; exports.add = (id) => ids.push((last = id));"
    files = {"api/package.json": {"dependencies": NODE_PACKAGES}, f"api/{name}": code, "api/teams.cjs": teams}

    with booted(write_tree(tmp_path, files), cache) as app:
        assert paths(app) == {"POST /v1/teams/{id}"} and "add(" in app.routes()[0].source
        assert answer(app, "/v1/teams/red") == 1 and app.settle()

        assert {"api/teams.ids": ["red"], "api/teams.last": "red"}.items() <= app.snapshot().memory.items()


PYTHON_PACKAGES = "flask\ndjango<6\nsqlalchemy\nalembic\npsycopg2\nredis\n"
FLASK = """
    import redis, sqlalchemy
    from flask import Blueprint, Flask

    engine = sqlalchemy.create_engine("postgresql+psycopg2://shop:secret@db:5432/shop")
    cache = redis.Redis()

    def create_app():
        seen = []
        shop = Blueprint("shop", __name__)

        @shop.post("/orders/<int:number>")
        def order(number):
            seen.append(number)
            cache.set(f"order:{number}", '{"paid": true}', ex=3600)
            cache.sadd("numbers", number)
            try:
                with engine.begin() as connection:
                    statement = sqlalchemy.text("INSERT INTO orders (id) VALUES (:id) RETURNING extract(epoch FROM now())")
                    return [float(connection.scalar(statement, {"id": number}))]
            except sqlalchemy.exc.DBAPIError as error:
                return [type(error).__name__]

        app = Flask(__name__)
        app.register_blueprint(shop, url_prefix="/shop")
        return app
"""
ALEMBIC = {
    "alembic.ini": "[alembic]\nscript_location = db",
    "db/env.py": """
        from alembic import context
        from shop import engine
        with engine.begin() as connection:
            context.configure(connection=connection)
            context.run_migrations()
    """,
    "db/versions/1.py": """
        from alembic import op
        revision, down_revision = "1", None
        def upgrade():
            op.execute("CREATE TYPE size AS ENUM ('s', 'l'); CREATE TABLE orders (id int PRIMARY KEY, size size, tags text[])")
    """,
}


@needs_servers
def test_flask_gets_postgres_by_its_own_address_and_redis(cache, tmp_path):
    files = {"requirements.txt": PYTHON_PACKAGES, "shop/__init__.py": FLASK, **ALEMBIC}

    with booted(write_tree(tmp_path, files), cache) as app:
        assert paths(app) == {"POST /shop/orders/{number}"}
        answer(app, "/shop/orders/1")
        assert app.snapshot().redis == {"numbers": [1], "order:1": {"paid": True}}
        assert app.snapshot().memory["shop.create_app.seen"] == [1]

        orders = table(app, "orders")
        assert (orders.key, orders.columns[1].choices, orders.rows) == (
            ("id",),
            ("s", "l"),
            [{"id": 1, "size": None, "tags": None}],
        )
        assert app.insert(orders, {"id": 2, "size": "l", "tags": ["100%"]}) == {"id": 2, "size": "l", "tags": ["100%"]}
        assert "duplicate key" in app.insert(orders, {"id": 2})

        assert app.fail_writes(True) and answer(app, "/shop/orders/3") == ["OperationalError"]
        app.fail_writes(False)
        app.advance_clock(86400)
        assert app.snapshot().redis == {"numbers": [1, 3]}
        app.restart()
        assert app.now() - 1 < answer(app, "/shop/orders/3")[0] < app.now() + 1
        assert [row["id"] for row in table(app, "orders").rows] == [1, 2, 3]


@needs_servers
def test_django_is_migrated_and_shows_its_url_patterns(cache, tmp_path):
    files = {
        "requirements.txt": PYTHON_PACKAGES,
        "manage.py": """
            import os
            from django.core.management import execute_from_command_line
            os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
            execute_from_command_line()
        """,
        "settings.py": """
            SECRET_KEY, ROOT_URLCONF, ALLOWED_HOSTS, INSTALLED_APPS = "x", "urls", ["localhost"], ["shop", "search"]
            DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "books", "USER": "keeper"}}
        """,
        "search/__init__.py": "",
        "search/migrations/__init__.py": "",
        "search/migrations/0001_vectors.py": """
            from django.db import migrations
            class Migration(migrations.Migration):
                operations = [migrations.RunSQL("CREATE EXTENSION IF NOT EXISTS vector; CREATE TABLE meanings (v vector(2)); INSERT INTO meanings VALUES ('[1,2]')")]
        """,
        "shop/__init__.py": "",
        "shop/models.py": "from django.db import models\nclass Order(models.Model):\n    name = models.TextField()",
        "urls.py": """
            from django.core.cache import cache
            from django.http import JsonResponse
            from django.urls import include, path, re_path
            from django.views import View
            from django.views.decorators.http import require_POST
            from shop.models import Order

            @require_POST
            def order(request, name):
                cache.set_many({name: [1, 2], "an object": Order(name=name)})
                return JsonResponse({"id": Order.objects.create(name=name).id})

            class Item(View):
                def get(self, request, pk): ...

            urlpatterns = [path("shop/", include([path("orders/<slug:name>/", order), re_path(r"^items/(?P<pk>[0-9]+)$", Item.as_view())]))]
        """,
    }

    with booted(write_tree(tmp_path, files), cache) as app:
        assert paths(app) == {"POST /shop/orders/{name}/", "GET /shop/items/{pk}"}
        assert table(app, "meanings").rows == [{"v": "[1,2]"}]
        app.checkpoint()
        assert answer(app, "/shop/orders/tea/") == {"id": 1}
        assert table(app, "shop_order").rows == [{"id": 1, "name": "tea"}]
        assert app.snapshot().memory["django.cache"] == {":1:tea": [1, 2]}
        assert app.rewind()


BROKEN_MIGRATION = {
    "drizzle/0000_a.sql": 'ALTER TABLE "gone" ADD COLUMN "a" text;',
    "drizzle/meta/_journal.json": {"dialect": "postgresql", "entries": [{"idx": 0, "when": 1, "tag": "0000_a"}]},
}


@needs_servers
@pytest.mark.parametrize("migrations", [{}, BROKEN_MIGRATION], ids=["with no migration", "past one that fails"])
def test_drizzle_pushes_its_schema_and_tsc_builds(migrations, cache, tmp_path):
    versions = {"drizzle-orm": "^0.44", "drizzle-kit": "^0.31", "pg": "^8", "typescript": "^5"}
    files = {
        "package.json": {"scripts": {"build": "tsc", "start": "node dist/main.js"}, "dependencies": versions},
        "tsconfig.json": {
            "compilerOptions": {"outDir": "dist", "module": "nodenext", "noCheck": True},
            "include": ["src"],
        },
        "drizzle.config.ts": 'export default { dialect: "postgresql", schema: "src/schema.ts", dbCredentials: { url: process.env.DB } }',
        "src/schema.ts": 'import { pgTable, serial } from "drizzle-orm/pg-core"; export const hits = pgTable("hits", { id: serial() });',
        "src/main.ts": """
            import { createServer } from "node:http";
            import { drizzle } from "drizzle-orm/node-postgres";
            import { hits } from "./schema";
            const db = drizzle({ connection: { connectionString: process.env.DB, ssl: true } });
            createServer(async (_, response) => {
              response.end("null");
              await db.insert(hits).values({});
            }).listen(process.env.PORT);
        """,
    }

    with booted(write_tree(tmp_path, files | migrations), cache, env={"DB": "${POSTGRES_URL}"}) as app:
        answer(app, "/")

        assert app.settle() and table(app, "hits").rows == [{"id": 1}]


def test_next_builds_offline_and_takes_server_action_forms(cache, tmp_path):
    files = {
        "package.json": {"dependencies": {"next": "^16", "react": "^19", "react-dom": "^19"}},
        "app/layout.js": """
            import { Inter } from "next/font/google";
            const inter = Inter({ subsets: ["latin"] });
            export default ({ children }) => <html><body className={inter.className}>{children}</body></html>;
        """,
        "lib/store.js": "export const names = (globalThis.names ??= []);\nlet last;\nexport const add = (name) => names.push((last = name));",
        "app/actions.js": """
            "use server";
            import { add } from "../lib/store";
            export async function join(form) { add(form.get("name")); }
            export async function rejoin(state, formData) { add(formData.get("name") + "!"); return state; }
        """,
        "app/(site)/join/page.js": """
            "use client";
            import { useActionState } from "react";
            import { join, rejoin } from "../../actions";
            export default function Page() { return <><form action={join} /><form action={useActionState(rejoin, {})[1]} /></>; }
        """,
        "app/api/teams/[id]/route.js": """
            import { after } from "next/server";
            import { add } from "../../../../lib/store";
            export async function POST(_, { params }) {
              const { id } = await params;
              after(async () => { await new Promise((wake) => setTimeout(wake, 30000)); await fetch("https://a.example/"); add(id); });
              return Response.json(null);
            }
        """,
        "pages/api/old.js": 'export default (request, response) => response.json(request.method === "PUT");',
    }

    with prepared(write_tree(tmp_path, files), cache) as project:
        app = project.boot(Recorder())
        assert paths(app) == {"GET /join", "POST /join", "POST /api/teams/{id}", "PUT /api/old"}
        assert "fonts" in project.stack.notes[0]

        answer(app, "/api/teams/red")
        assert app.settle()
        for route in (route for route in app.routes() if route.fixed_fields):
            parts = (
                f'--boundary\r\nContent-Disposition: form-data; name="{n}"\r\n\r\n{v}\r\n'
                for n, v in {**route.fixed_fields, "name": "Bo"}.items()
            )
            headers = {"content-type": "multipart/form-data; boundary=boundary"}
            assert app.send(
                Request("POST", route.path, "", headers, "".join([*parts, "--boundary--\r\n"]).encode())
            ).ok, app.output()

        assert sorted(app.snapshot().memory["globalThis.names"]) == ["Bo", "Bo!", "red"]


@pytest.mark.slow
def test_an_import_that_webpack_cannot_find_fails_only_its_own_route(cache, tmp_path):
    files = {
        "package.json": {"dependencies": {"next": "^14.2", "react": "^18", "react-dom": "^18"}},
        "app/api/pay/route.js": "export const POST = () => Response.json('paid');",
        "app/api/pdf/route.js": "import draw from 'never-listed';\nexport const POST = () => Response.json(draw());",
    }

    with prepared(write_tree(tmp_path, files), cache) as project:
        app = project.boot(Recorder())

        assert answer(app, "/api/pay") == "paid"
        assert app.send(Request("POST", "/api/pdf")).status == 500
        assert project.stack.passed_over == {
            "app/api/pdf/route.js imports never-listed, which is not there, so that module fails to load."
        }


@pytest.mark.parametrize(
    ("lab", "command", "files"),
    [
        (
            "python_lab",
            "pytest -q",
            {
                "test_a.py": "import stripe\ndef test_a():\n    assert stripe.Customer.create(api_key='sk_test_1').id == 'cus_1'"
            },
        ),
        (
            "node_lab",
            "node --test",
            {
                "a.test.js": "import test from 'node:test'; import Stripe from 'stripe'; test('a', () => new Stripe('sk_test_1').customers.create({}));"
            },
        ),
    ],
)
def test_a_test_suite_reaches_its_provider_at_the_default_host(cache, tmp_path, lab, command, files):
    manifest = next(path for path in (APPS / lab).iterdir() if path.name in ("package.json", "requirements.txt"))
    world, printed = Recorder(), []

    with prepared(write_tree(tmp_path, {manifest.name: manifest.read_bytes(), **files}), cache, dev=True) as project:
        status = run_command(project, command, world, printed.append)

    assert status == 0 and "pass" in "".join(printed)
    assert [(call.host, call.path) for call in world.requests] == [("api.stripe.com", "/v1/customers")]


def test_a_documented_sqlite_schema_and_a_seed_are_applied(cache, tmp_path):
    files = {
        "server.py": (APPS / "plain/server.py").read_bytes(),
        "README.md": "First `sqlite3 data/shop.db < schema.sql`.",
        "schema.sql": "CREATE TABLE plans (name TEXT);",
        "seed.py": """
            import sqlite3
            sqlite3.connect("data/shop.db").executescript("INSERT INTO plans VALUES ('pro')")
        """,
    }

    with booted(write_tree(tmp_path, files), cache) as app:
        assert table(app, "plans").rows == [{"name": "pro"}]
