"""Package managers, and the frameworks that are built before they start."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import time

import pytest

from app.errors import Cancelled
from app.progress import Progress
from app.proof.ports import CannotRun, Launch
from app.twin.wire import Request
from tests.workers.support import APPS, Recorder, answer, booted, paths, prepared, table, write_tree
from workers.runtime.outputs import gist

PNPM_LOCK = """
    lockfileVersion: '9.0'

    settings:
      autoInstallPeers: true
      excludeLinksFromLockfile: false

    importers:

      .:
        devDependencies:
          prettier:
            specifier: ^3
            version: 3.0.0

      apps/api:
        dependencies:
          '@shop/core':
            specifier: workspace:*
            version: link:../../packages/core
          ms:
            specifier: ^2.0.0
            version: 2.0.0

      packages/core:
        dependencies:
          ms:
            specifier: ^1.0.0
            version: 1.0.0

    packages:

      ms@1.0.0:
        resolution: {integrity: sha1-Wa3NIu3FQ/e1OBhi0xOHsfS8lHM=}

      ms@2.0.0:
        resolution: {integrity: sha1-VgiurfwAvmwpAd9fmGF4jeDVl8g=}

    snapshots:

      ms@1.0.0: {}

      ms@2.0.0: {}
"""
YARN_LOCK = 'ms@^2.0.0:\n  version "2.0.0"\n  resolved "https://theirs.example/ms/-/ms-2.0.0.tgz"\n'
NPM_LOCK = {"lockfileVersion": 3, "packages": {"node_modules/ms": {"version": "2.0.0"}}}
BERRY_LOCK = '__metadata:\n  version: 8\n\n"ms@npm:^2.0.0":\n  version: 2.0.0\n  resolution: "ms@npm:2.0.0"\n  languageName: node\n  linkType: hard\n'
BUN_LOCK = {"lockfileVersion": 1, "workspaces": {"": {}, "apps/api": {"name": "api", "dependencies": {"ms": "^2.0.0"}}}, "packages": {"api": ["api@workspace:apps/api"], "ms": ["ms@2.0.0", "", {}, ""]}}  # fmt: skip
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("files", "protocol"),
    [
        ({"pnpm-lock.yaml": PNPM_LOCK, "pnpm-workspace.yaml": "packages: [apps/*, packages/*]"}, "workspace:*"),
        ({"package-lock.json": NPM_LOCK}, "*"),
        pytest.param({"yarn.lock": YARN_LOCK}, "1.0.0", marks=slow),
        pytest.param({"yarn.lock": BERRY_LOCK}, "workspace:*", marks=slow),
        pytest.param({"bun.lock": BUN_LOCK}, "workspace:*", marks=slow),
    ],
    ids=["pnpm", "npm", "yarn 1", "yarn 4", "bun"],
)
def test_a_workspace_is_installed_as_locked_without_its_front_end(cache, tmp_path, files, protocol):
    files = {
        "package.json": {"private": True, "workspaces": ["apps/*", "packages/*"], "devDependencies": {"prettier": "^3"}},
        "apps/web/package.json": {"name": "web", "dependencies": {"@shop/on-no-registry": "1"}},
        "apps/api/package.json": {"name": "api", "version": "1.0.0", "dependencies": {"@shop/core": protocol, "ms": "^2.0.0"}},
        "apps/api/server.js": 'require("http").createServer((_, out) => out.end(JSON.stringify([require("ms/package.json").version, require("@shop/core")]))).listen(8000);',
        "packages/core/package.json": {"name": "@shop/core", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "cp -r src dist"}, "dependencies": {"ms": "^1.0.0"}},
        "packages/core/src/index.js": 'module.exports = require("ms/package.json").version;',
        **files,
    }  # fmt: skip

    with prepared(write_tree(tmp_path, files), cache) as project:
        assert answer(project.boot(Recorder()), "/") == ["2.0.0", "1.0.0"] and project.stack.notes == ()


REACT = {"react": "^18", "react-dom": "^18", "isbot": "^5"}
ROOT = "export default function Root() { return null; }"
ACTION = 'import { add } from "../store"; export async function action({ params }) { return Response.json(add(params.id, process.env.SECRET)); }'
FRAMEWORKS = {
    "sveltekit": {
        "package.json": {"type": "module", "devDependencies": {"@sveltejs/kit": "^2", "@sveltejs/adapter-auto": "^3", "@sveltejs/vite-plugin-svelte": "^3", "svelte": "^4", "vite": "^5"}},
        "svelte.config.js": 'import adapter from "@sveltejs/adapter-auto"; export default { kit: { adapter: adapter() } };',
        "vite.config.js": 'import { sveltekit } from "@sveltejs/kit/vite"; export default { plugins: [sveltekit()] };',
        "src/app.html": "%sveltekit.head%<div>%sveltekit.body%</div>",
        "src/routes/+page.svelte": '<script>import Chart from "not-installed";</script>',
        "src/routes/+page.server.js": 'import { add } from "../../app/store";\nexport const actions = {\n  join: async ({ request }) => ({ all: add((await request.formData()).get("name")) }),\n};',
        "src/routes/api/teams/[id]/+server.js": 'import { SECRET } from "$env/static/private"; import { add } from "../../../../../app/store";\nexport const POST = ({ params }) => Response.json(add(params.id, SECRET));',
    },
    "nuxt": {
        "package.json": {"type": "module", "dependencies": {"nuxt": "~3.13"}},
        "nuxt.config.ts": 'export default defineNuxtConfig({ nitro: { preset: "vercel" } });',
        "app.vue": "<template><p>Shop</p></template>",
        "server/api/teams/[id].post.ts": 'import { add } from "../../../app/store"; export default defineEventHandler((event) => add(getRouterParam(event, "id"), process.env.SECRET));',
    },
    "astro": {
        "package.json": {"type": "module", "dependencies": {"astro": "^5"}},
        "astro.config.mjs": "export default {};",
        "src/pages/api/teams/[id].ts": 'import { add } from "../../../../app/store";\nexport const POST = ({ params }) => Response.json(add(params.id, import.meta.env.SECRET));',
    },
    "react-router": {
        "package.json": {"type": "module", "dependencies": {**REACT, "react-router": "^7", "@react-router/node": "^7", "@react-router/dev": "^7", "vite": "^6"}},
        "vite.config.js": 'import { reactRouter } from "@react-router/dev/vite"; export default { plugins: [reactRouter()] };',
        "app/root.jsx": ROOT,
        "app/routes.js": 'export default [{ path: "api/teams/:id", file: "routes/team.js" }];',
        "app/routes/team.js": ACTION,
    },
    "remix": {
        "package.json": {"type": "module", "dependencies": {**REACT, "@remix-run/react": "^2", "@remix-run/node": "^2", "@remix-run/dev": "^2", "vite": "^5"}},
        "vite.config.js": 'import { vitePlugin } from "@remix-run/dev"; export default { plugins: [vitePlugin()] };',
        "app/root.jsx": ROOT,
        "app/routes/api.teams.$id.js": ACTION,
    },
    "nest": {
        "package.json": {"scripts": {"build": "nest build", "start": "nest start"}, "dependencies": {"@nestjs/core": "^11", "@nestjs/common": "^11", "@nestjs/platform-express": "^11", "reflect-metadata": "*", "rxjs": "^7"}},
        "tsconfig.json": {"compilerOptions": {"outDir": "dist", "baseUrl": ".", "target": "es2022", "module": "commonjs", "allowJs": True, "experimentalDecorators": True, "emitDecoratorMetadata": True, "skipLibCheck": True}},
        "src/main.ts": """
            import { Controller, Module, Param, Post } from "@nestjs/common";
            import { NestFactory } from "@nestjs/core";
            import { add } from "app/store";
            @Controller("api") class Teams { @Post("teams/:id") join(@Param("id") id: string) { return add(id, process.env.SECRET); } }
            @Module({ controllers: [Teams] }) class Shop {}
            NestFactory.create(Shop).then((app) => app.listen(3000));
        """,
    },
}  # fmt: skip


@slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_framework_is_built_and_shows_its_routes_and_memory(cache, tmp_path, framework):
    store = "const teams = [];\nexport function add(name, secret) { teams.push(name); return [name, secret]; }"
    tree = write_tree(tmp_path, {"app/store.js": store, **FRAMEWORKS[framework]})

    with booted(tree, cache, env={"SECRET": (secret := str(time.time()))}) as app:
        assert "POST /api/teams/{id}" in paths(app) and answer(app, "/api/teams/red") == ["red", secret]
        assert any("add(" in route.source for route in app.routes())
        for route in (route for route in app.routes() if route.action):
            headers = {"content-type": "application/x-www-form-urlencoded"}
            assert b"Bo" in app.send(Request("POST", route.path, "", headers, b"%24action=join&name=Bo")).body
        assert any(isinstance(value, list) and "red" in value for value in app.snapshot().memory.values())


@pytest.mark.parametrize(
    "files",
    [
        {"api/teams/[id].ts": "export default (request: any, response: any) => response.status(201).json([request.query.id, request.body.a]);"},
        {"api/teams/[id].mjs": "export const POST = async (request) => Response.json([new URL(request.url).searchParams.get('id'), (await request.json()).a]);"},
        {"index.js": "const app = require('express')(); app.post('/api/teams/:id', require('express').json(), (q, r) => r.json([q.params.id, q.body.a]));\nmodule.exports = app;"},
        {
            "package.json": {"scripts": {"start": "node index.js"}, "dependencies": {"express": "^4", "tsx": "^4"}},
            "index.js": "const app = require('express')(); app.post('/api/teams/:id', require('express').json(), (q, r) => r.json([q.params.id, q.body.a]));\nmodule.exports = (q, r) => app(q, r);",
        },
    ],
    ids=["Vercel's request and response", "the web's", "an exported app", "one whose start script doesn't listen"],
)  # fmt: skip
def test_functions_that_a_host_serves_get_a_server(cache, tmp_path, files):
    tree = write_tree(tmp_path, {"package.json": {"dependencies": {"express": "^4", "tsx": "^4"}}, **files})

    with booted(tree, cache) as app:
        assert paths(app) == {"POST /api/teams/{id}"} and answer(app, "/api/teams/red", {"a": 1}) == ["red", 1]


def test_a_type_error_is_passed_over_and_a_syntax_error_is_named(cache, tmp_path):
    files = {
        "package.json": {"scripts": {"start": "node dist/a.js"}},
        "tsconfig.json": {"compilerOptions": {"outDir": "dist", "lib": ["es5"]}},
        "a.ts": 'declare const require: any; const n: number = "one"; require("http").createServer().listen(8000);',
    }

    with prepared(write_tree(tmp_path, files), cache) as project:
        assert project.boot(Recorder()) and "a.ts: error TS2322" in "".join(project.stack.passed_over)
    with (
        pytest.raises(CannotRun, match=r"build failed: a\.ts\(2,\d+\): error TS1"),
        prepared(write_tree(tmp_path, {"a.ts": "1;\nconst = ;"}), cache),
    ):
        pass


def test_sqlalchemy_models_become_tables_where_nothing_makes_them(cache, tmp_path):
    code = """
        import pip, sqlalchemy, sqlalchemy.orm
        from flask import Flask
        app = Flask(__name__)
        engine = sqlalchemy.create_engine("sqlite:///shop.db")
        class Order(sqlalchemy.orm.declarative_base()):
            __tablename__ = "orders"
            id = sqlalchemy.Column(sqlalchemy.Integer, primary_key=True)
    """

    with booted(write_tree(tmp_path, {"requirements.txt": "flask\nsqlalchemy", "app.py": code}), cache) as app:
        assert table(app, "orders").key == ("id",)


def test_a_timeout_says_what_was_running(cache, tmp_path):
    progress = Progress()
    progress.on_phase = lambda _, detail: setattr(
        progress, "deadline", time.monotonic() + 2 if "Build" in detail else None
    )
    tree = write_tree(tmp_path, {"server.py": (APPS / "plain/server.py").read_bytes()})

    with (
        pytest.raises(Cancelled, match=r"time limit.*The app's build had run for \d+ s"),
        prepared(tree, cache, launch=Launch(build="sleep 600"), progress=progress),
    ):
        pass


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ('  File "/app/a.py", line 3\n  File "/app/b.py", line 9\n  File "/deps/x.py", line 1\nKeyError: \'k\'', ": KeyError: 'k' (b.py:9)"),
        ("TypeError: x is not a function\n  at /app/node_modules/a/i.js:1:1\n  at f (/app/src/(shop)/b.js:7:2)", ": TypeError: x is not a function (src/(shop)/b.js:7)"),
        ("./app/a.ts:2:1\nModule not found: Can't resolve 'b'\nError: Build failed", ": Module not found: Can't resolve 'b' (app/a.ts:2)"),
        ("npm error code E404\nnpm error 404 Not Found - b", ": npm error 404 Not Found - b"),
        ("applying 001\n❌ Migration run failed: no such table", ": ❌ Migration run failed: no such table"),
        ("error: No solution found when resolving dependencies\n  cause: Because there is no version of\n  a==9, we can conclude so.", ": Because there is no version of a==9"),
        ("Listening", ""),
    ],
)  # fmt: skip
def test_the_line_that_says_why_is_found(output, said):
    assert gist(output) == said
