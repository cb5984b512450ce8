# ruff: noqa: E501  (the sources of small apps are written out here)
from dataclasses import replace
from importlib import metadata

import pytest

from app.errors import BadInput
from app.proof.ports import CannotRun, Launch, Route
from tests.workers.support import write_tree
from workers.runtime import stacks
from workers.runtime.fileset import FileSet
from workers.runtime.install import managers, python
from workers.runtime.project import detect
from workers.runtime.stacks.nextjs import in_its_own_language
from workers.runtime.stacks.plan import PythonPackages, or_else

FASTAPI = "from fastapi import FastAPI\napp = FastAPI()\n"
FACTORY = "from flask import Flask\ndef create_app():\n    return Flask(__name__)\n"
EXPRESS = "require('express')().post('/webhook', () => {}).listen(3000)"
UVICORN, WSGI = "python -m uvicorn {} --port $PORT", "python -m twinproof_wsgi {}"


def package(scripts=(), *names, **more):
    return {"scripts": dict(scripts), "dependencies": dict.fromkeys(names or ["express"], "^1"), **more}


def plan_of(tmp_path, files):
    return stacks.plan(FileSet.read(write_tree(tmp_path, files)), Launch())


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"main.py": FASTAPI}, UVICORN.format("main:app")),
        ({"main.py": "from fastapi import FastAPI\nseen, api = {}, FastAPI()"}, UVICORN.format("main:api")),
        ({"main.py": FASTAPI.replace("\n", "\r\n").encode("utf-8-sig")}, UVICORN.format("main:app")),
        ({"src/shop/__init__.py": "", "src/shop/web.py": FASTAPI}, UVICORN.format("shop.web:app")),
        ({"app/main.py": "from app.db import x\n" + FASTAPI, "app/db.py": ""}, UVICORN.format("app.main:app")),
        (
            {"api.py": "from fastapi import FastAPI\ndef build():\n    return FastAPI()"},
            UVICORN.format("api:build --factory"),
        ),
        (
            {
                "main.py": FASTAPI,
                "tests/app.py": FASTAPI,
                "b.py": FASTAPI,
                "README.md": "Run `uv run uvicorn b:app --reload`",
            },
            UVICORN.format("b:app"),
        ),
        (
            {"a.py": FASTAPI, "b.py": FASTAPI, "Dockerfile": 'CMD ["gunicorn", "-w", "4", "-k", "x.W", "b:app"]'},
            UVICORN.format("b:app"),
        ),
        ({"main.py": FASTAPI + "def broken(:\n"}, UVICORN.format("main:app")),
        ({"shop/__init__.py": FACTORY}, WSGI.format("'shop:create_app()'")),
        (
            {"shop/__init__.py": FACTORY, "wsgi.py": "from shop import create_app\napplication = create_app()"},
            WSGI.format("wsgi:application"),
        ),
        (
            {
                "shop/__init__.py": FACTORY,
                "run.py": "from shop import create_app\napp = create_app()\napp.run(debug=True)",
            },
            "python run.py",
        ),
        (
            {"site/manage.py": "import django", "requirements.txt": "Django"},
            "python site/manage.py runserver --noreload 127.0.0.1:$PORT",
        ),
        ({"server.js": EXPRESS}, "node server.js"),
        ({"package.json": package({"dev": "nodemon -w src src/app"}), "src/app.js": ""}, "node src/app.js"),
        (
            {"package.json": package({"start": "cross-env A=b node -r dotenv/config ./bin/www"}), "bin/www": ""},
            "node --require=dotenv/config ./bin/www",
        ),
        ({"package.json": package({"start": "node a.js | node log.js"}), "a.js": "", "log.js": ""}, "node a.js"),
        ({"package.json": package({"start": "yes | node a.js"}), "a.js": ""}, "node a.js"),
        ({"package.json": package({"start": "node ."}, main="lib/x.js"), "lib/x.js": ""}, "node lib/x.js"),
        ({"package.json": package({"dev": "tsx watch src/a.ts"}), "src/a.ts": ""}, "node --import=tsx src/a.ts"),
        ({"package.json": package({"start": "bun run --hot a.ts"}), "a.ts": ""}, "node --import=tsx a.ts"),
        ({"package.json": package({"start": "vite", "server": "node api.js"}), "api.js": ""}, "node api.js"),
        (
            {"package.json": package({"start": 'concurrently "npm:a" "npm:b"'}), "server/index.js": EXPRESS},
            "node server/index.js",
        ),
    ],
)
def test_the_start_command_is_found(tmp_path, files, start):
    assert detect(write_tree(tmp_path, files)).start == start


def test_a_compiled_app_is_built_and_migrated_first(tmp_path):
    scripts = {
        "build": "vite build && tsc -p .",
        "prestart": "npm run migrate",
        "migrate": "tsx m.ts",
        "start": "node dist/a.js",
    }

    plan = plan_of(tmp_path, {"package.json": package(scripts), "a.ts": "", "m.ts": ""})

    assert (plan.build, plan.setup, plan.start) == (
        ["node /twinproof/node/tsc.cjs -p ."],
        ["node --import=tsx m.ts"],
        "node dist/a.js",
    )


@pytest.mark.parametrize(
    ("files", "directory", "runtime"),
    [
        (
            {"package.json": package({"dev": "vite"}, "vite"), "api/package.json": package(), "api/index.js": EXPRESS},
            "api",
            "node",
        ),
        (
            {
                "web/package.json": package({}, "next"),
                "web/app/page.tsx": "stripe",
                "back/requirements.txt": "fastapi",
                "back/main.py": FASTAPI + "# webhook",
            },
            "back",
            "python",
        ),
        (
            {
                "package.json": package({"dev": "vite"}, "vite"),
                "supabase/functions/pay/index.ts": "Deno.serve(() => {})",
            },
            "",
            "deno",
        ),
        (
            {
                "package.json": package({"start": "node api/index.js"}, "concurrently"),
                "api/package.json": package(),
                "api/index.js": EXPRESS,
            },
            "api",
            "node",
        ),
        (
            {
                "package.json": package({"start": "react-scripts start"}, "react-scripts"),
                "api/package.json": package({"start": "node index.js"}),
                "api/index.js": "const app = express();\napp.post('/webhook', () => {});\nmodule.exports = app;",
            },
            "api",
            "node",
        ),
        ({"requirements.txt": "fastapi", "main.py": FASTAPI, "package.json": package({}, "tailwindcss")}, "", "python"),
        ({"web/package.json": package({"dev": "vite"}, "vite"), "api/main.py": FASTAPI}, "", "python"),
    ],
)
def test_the_server_is_told_from_its_front_end(tmp_path, files, directory, runtime):
    stack = detect(write_tree(tmp_path, files))

    assert (stack.directory, stack.runtime) == (directory, runtime)


@pytest.mark.parametrize(
    "files", [{}, {"notes.txt": "hi"}, {"util.py": "x = 1"}, {"package.json": package({"dev": "vite"})}]
)
def test_a_folder_without_an_app_is_refused(tmp_path, files):
    with pytest.raises(BadInput, match="No app was found"):
        detect(write_tree(tmp_path, files))


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": "{,}", "a.js": EXPRESS},
        {"package.json": "[]", "a.js": EXPRESS},
        {"pyproject.toml": "[", "a.py": FASTAPI},
    ],
)
def test_a_broken_dependency_file_is_named(tmp_path, files):
    with pytest.raises(CannotRun, match=next(iter(files))):
        detect(write_tree(tmp_path, files))


def test_the_manifest_cannot_name_a_folder_outside_the_tree(tmp_path):
    with pytest.raises(BadInput, match="no folder"):
        detect(write_tree(tmp_path, {"main.py": FASTAPI}), Launch(directory="../other"))


LOCK = '[[package]]\nname = "fastapi"\nversion = "0.115.2"\n'


@pytest.mark.parametrize(
    ("files", "requirements", "constraints"),
    [
        ({"requirements-prod.txt": "uwsgi==2.0.18", "requirements.txt": "fastapi"}, ["fastapi"], []),
        (
            {"requirements-prod.txt": "fastapi==1", "requirements.txt": "stripe>=6\nblack", "pay.py": "import stripe"},
            ["fastapi==1", "stripe>=6"],
            [],
        ),
        (
            {
                "requirements-prod.txt": "fastapi==1",
                "requirements.txt": "fastapi==2",
                "Dockerfile": "COPY requirements*.txt ./\nRUN pip install -r requirements.txt",
            },
            ["fastapi==2"],
            [],
        ),
        (
            {
                "requirements.txt": "fastapi==1  # web\r\n-r more.txt\r\n-i https://x\r\n".encode("utf-16"),
                "more.txt": "psycopg2>=2",
            },
            ["fastapi==1", "psycopg2-binary>=2"],
            [],
        ),
        (
            {"pyproject.toml": '[project]\ndependencies = ["fastapi"]', "uv.lock": LOCK},
            ["fastapi"],
            ["fastapi==0.115.2"],
        ),
        ({"pyproject.toml": '[project]\ndependencies = ["fastapi>1"]', "uv.lock": LOCK}, ["fastapi>1"], []),
        (
            {
                "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\nfastapi = "^0.115.0"\na = {version = "~1.2", extras = ["b"]}',
                "poetry.lock": LOCK,
            },
            ["a[b]>=1.2,<1.3", "fastapi>=0.115.0,<0.116"],
            ["fastapi==0.115.2"],
        ),
        (
            {"auth.py": "import os, jwt\nfrom dotenv import x\nimport main\nx: EmailStr"},
            ["email-validator", "fastapi", "pyjwt[crypto]", "python-dotenv"],
            [],
        ),
    ],
)
def test_python_dependencies_are_read(tmp_path, files, requirements, constraints):
    packages = plan_of(tmp_path, {"main.py": FASTAPI, **files}).packages

    assert (packages.requirements, packages.constraints) == ([*requirements, "uvicorn"], constraints)


@pytest.mark.parametrize(
    ("files", "more", "tool"),
    [
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, {}, "pnpm@8"),
        ({"pnpm-lock.yaml": "lockfileVersion: '9.0'"}, {"packageManager": "pnpm@9.1.0"}, "pnpm@9"),
        ({"yarn.lock": "# yarn lockfile v1"}, {}, "yarn@1"),
        ({"yarn.lock": "__metadata:"}, {}, "@yarnpkg/cli-dist@4"),
        ({"bun.lockb": b"\0"}, {}, "bun@1"),
        ({"package-lock.json": "{}"}, {"packageManager": "yarn@1.22.22"}, "npm"),
        ({"bun.lockb": b"\0", "package-lock.json": "{}"}, {}, "npm"),
        ({"yarn.lock": "", "package-lock.json": "{}", "Dockerfile": "RUN yarn install"}, {}, "yarn@1"),
    ],
)
def test_the_package_manager_is_the_one_that_the_app_is_deployed_with(tmp_path, files, more, tool):
    packages = plan_of(tmp_path, {"package.json": package(**more), "a.js": EXPRESS, **files}).packages

    assert packages.tool == tool and len(packages.lock) == 1


def test_an_install_sees_no_script_and_no_registry_of_the_project(tmp_path):
    files = {
        "package.json": package({"postinstall": "x"}, pnpm={"configDependencies": {"a": "1"}}),
        "pnpm-workspace.yaml": "registry: https://theirs.example\npnpmfile: run.cjs",
        ".npmrc": "registry=https://theirs.example",
        "a.js": EXPRESS,
    }
    lock = b'"resolved": "https://theirs.example/npm/@a/b/-/b-1.tgz", "https://theirs.example/c/-/c-1.tgz#1"'
    npmrc = {"registry": "https://ours.example/", "@a:registry": "https://scoped.example"}

    packages = plan_of(tmp_path, files).packages

    assert packages.manifests == {"": {"dependencies": {"express": "^1"}, "pnpm": {}}}
    assert packages.files == {"pnpm-workspace.yaml": "packages:\n- .\n"}
    assert managers.from_our_registry("yarn.lock", lock, npmrc) == (
        b'"resolved": "https://scoped.example/@a/b/-/b-1.tgz", "https://ours.example/c/-/c-1.tgz#1"'
    )


def test_a_server_that_serves_its_front_end_gets_an_empty_one(tmp_path):
    scripts = {"build": "vite build && esbuild server.ts --outdir=dist", "start": "node dist/server.js"}
    files = {
        "package.json": package(scripts, "express", "vite", "recharts"),
        "vite.config.ts": 'export default { build: { outDir: path.resolve(here, "dist/public") } }',
        "server.ts": EXPRESS,
        "client/Chart.tsx": 'import "recharts"',
    }

    plan = plan_of(tmp_path, files)

    assert plan.build[0].endswith("--sourcemap") and plan.build[1].endswith("touch dist/public/index.html")
    assert set(plan.packages.wanted) == {"express", "vite"}


@pytest.mark.parametrize(("target", "build"), [("node", ["webpack"]), ("web", [])])
def test_webpack_runs_where_it_makes_the_server(tmp_path, target, build):
    scripts = {"build": "webpack", "start": "npm run build && node dist/server.js"}
    files = {"package.json": package(scripts), "webpack.config.js": f"module.exports = {{ target: '{target}' }};"}

    plan = plan_of(tmp_path, files | {"src/a.ts": EXPRESS})

    assert (plan.build, plan.setup, plan.start) == (build, [], "node dist/server.js")


def test_typeorm_synchronizes_where_nothing_else_makes_its_tables(tmp_path):
    files = {"package.json": package({}, "typeorm", "pg"), "a.js": f"connect({{ synchronize: false }}); {EXPRESS}"}

    assert "synchronize: Boolean(1) || false" in plan_of(tmp_path, files).source.text("a.js")
    assert "synchronize: false" in plan_of(tmp_path, {"schema.sql": ""}).source.text("a.js")


def test_a_second_app_that_a_diff_adds_is_not_compared_with_the_first(tmp_path):
    files = {"supabase/functions/a/index.ts": "// webhook", "coins/supabase/functions/b/index.ts": "// webhook"}
    tree, launch = write_tree(tmp_path, files), Launch(changed=("coins/supabase/functions/b/index.ts",))

    assert detect(tree, launch).directory == "coins"
    assert detect(tree, replace(launch, like=("", "deno"))).directory == ""
    assert detect(tree, replace(launch, like=("gone", "deno"))).directory == "coins"


def test_of_two_servers_the_one_that_a_diff_touches_is_run(tmp_path):
    files = {"package.json": package(), "a.js": f"{EXPRESS} // stripe", "supabase/functions/b/index.ts": "// webhook"}
    tree = write_tree(tmp_path, files)

    chosen = [detect(tree, Launch(changed=(name,))).runtime for name in ("README.md", *list(files)[1:])]

    assert chosen == ["node", "node", "deno"]


@pytest.mark.parametrize(
    ("files", "worker"),
    [
        (
            {"docker-compose.yml": "command: uv run celery -A shop worker -l info -Q mail,pay"},
            "shop worker -Q mail,pay",
        ),
        ({"shop/__init__.py": "", "shop/jobs.py": "app = Celery()"}, "shop.jobs worker"),
    ],
)
def test_a_celery_worker_starts_beside_the_app(tmp_path, files, worker):
    plan = plan_of(tmp_path, {"main.py": FASTAPI + "mail.delay()", "requirements.txt": "celery", **files})

    assert plan.workers[0].startswith(f"python -m celery -A {worker} --pool solo")


def test_any_start_script_is_tried_but_gives_way_to_a_known_server(tmp_path):
    odd = {
        "package.json": package({"start": "micro -l 3000", "build": "swc src"}, "micro"),
        "a.js": "// stripe webhook",
    }

    plan = plan_of(tmp_path, odd)

    assert (plan.build, plan.start) == (["swc src"], "micro -l 3000")
    assert plan_of(tmp_path, {"api/package.json": package(), "api/a.js": EXPRESS}).directory == "api"


def test_python_takes_its_version_and_its_list_from_the_deployment(tmp_path):
    files = {
        "main.py": FASTAPI,
        "pyproject.toml": '[project]\ndependencies = ["fastapi==0.1", "stale"]',
        "requirements.txt": "fastapi==0.2\n-e ./core",
        "core/pyproject.toml": '[project]\nname = "core"\ndependencies = ["stripe"]',
        "core/src/core/__init__.py": "",
        "Dockerfile": "FROM python:3.12-slim\nRUN pip install -r requirements.txt",
    }

    plan = plan_of(tmp_path, files)

    assert plan.packages.requirements == ["fastapi==0.2", "stripe", "uvicorn"]
    assert plan.packages.preferred_python == "3.12" and "/app/core/src" in plan.python_path


def test_a_front_end_is_left_out_of_a_next_build_with_its_packages(tmp_path):
    files = {
        "package.json": package({}, "next", "react", "recharts", "stripe", "pg", "tailwindcss", "icons"),
        "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}} // comment',
        "src/app/page.tsx": 'import { Star } from "icons"; export default () => <Star />',
        "src/app/plan/page.tsx": 'import { Chart } from "@/ui/chart"; export default async () => <Chart />',
        "src/ui/chart.tsx": '"use client"; import "recharts"; import { pay } from "../pay"; export const Chart = 1',
        "src/pay.ts": '"use server"; import Stripe from "stripe"; export async function pay() {}',
    }

    plan = plan_of(tmp_path, files)

    assert set(plan.packages.wanted) == {"next", "react", "stripe", "pg"}
    assert plan.source.text("src/app/plan/page.tsx") == files["src/app/plan/page.tsx"]
    assert '"./../pay"' in plan.source.text("src/ui/chart.tsx") and "as Chart" in plan.source.text("src/ui/chart.tsx")


@pytest.mark.parametrize(
    ("requirements", "code", "services"),
    [
        ("sqlalchemy", "", ()),
        ("psycopg2-binary", "", ("postgres",)),
        ("psycopg2-binary", "url = os.getenv('DATABASE_URL', 'sqlite:///a.db')", ()),
        ("psycopg2-binary", "import sqlalchemy\nurl = os.getenv('DATABASE_URL', 'sqlite:///a.db')", ("postgres",)),
        ("psycopg2-binary", "engine = 'django.db.backends.sqlite3'\nconfig(ssl_require=True)", ("postgres",)),
        ("asyncpg\nredis", "", ("postgres", "redis")),
        ("supabase", "", ("postgres",)),
        ("pymysql", "", ("mariadb",)),
        ("motor", "", ("mongodb",)),
    ],
)
def test_services_follow_from_drivers_and_defaults(tmp_path, requirements, code, services):
    assert (
        detect(write_tree(tmp_path, {"main.py": FASTAPI + code, "requirements.txt": requirements})).services == services
    )


@pytest.mark.parametrize("settings", [{}, {"supabase/config.toml": ""}])
def test_a_webhook_needs_no_token_unless_the_project_has_settings_that_leave_it_so(tmp_path, settings):
    files = {"supabase/functions/a/index.ts": 'request.headers.get("Stripe-Signature")', **settings}

    assert ('"verifyJwt": true' in plan_of(tmp_path, files).env["TWINPROOF_FUNCTIONS"]) == bool(settings)


def test_url_imports_come_from_npm(tmp_path):
    function = """
        import { serve } from "https://deno.land/std@0.190.0/http/server.ts";
        import Stripe from "https://esm.sh/stripe@14.21.0?target=deno";
        import Newer from "npm:stripe@17";
        import { createClient } from "jsr:@supabase/supabase-js@2";
        import { z } from "zod";
        import "https://example.com/x.ts";
    """
    files = {
        "supabase/functions/a/index.ts": function,
        "supabase/functions/a/deno.json": {"imports": {"zod": "npm:zod@3"}},
    }

    plan = plan_of(tmp_path, files)

    wanted = {"stripe": "14.21.0", "stripe-17-alias": "npm:stripe@17", "@supabase/supabase-js": "2", "zod": "3"}
    assert wanted.items() <= plan.packages.wanted.items()
    assert plan.notes == ["The import https://example.com/x.ts has no counterpart on npm."]


def test_every_shared_case_is_recognised(shared):
    stacks_found = {case.name: detect(case / "app") for case in (shared / "cases").iterdir() if case.is_dir()}

    assert all((stack.runtime == "python") == name.startswith("py-") for name, stack in stacks_found.items())


@pytest.mark.parametrize("line", ["a @ https://example.com/${UV_DEFAULT_INDEX}", "--index-url https://example.com"])
def test_a_requirement_cannot_steer_the_installer(tmp_path, line):
    with pytest.raises(CannotRun, match="not a requirement"):
        plan_of(tmp_path, {"main.py": FASTAPI, "pyproject.toml": f"[project]\ndependencies = [{line!r}]"})


def test_django_needs_no_manifest_of_static_files_no_proxy_and_no_database(tmp_path):
    settings = 'STATICFILES_STORAGE = "whitenoise.storage.CompressedManifestStaticFilesStorage"\n'
    settings += "SECURE_SSL_REDIRECT = not DEBUG\nEMAIL_BACKEND = 'django.core.mail.backends.console.EmailBackend'\n"
    plan = plan_of(tmp_path, {"manage.py": "import django", "site/settings.py": settings})
    assert "Manifest" not in plan.source.text("site/settings.py") and plan.setup == []
    assert "SECURE_SSL_REDIRECT = False and not DEBUG" in plan.source.text("site/settings.py")
    assert "backends.smtp.EmailBackend" in plan.source.text("site/settings.py")


@pytest.mark.parametrize(
    ("routing", "paths"),
    [("defaultLocale: 'de'", ["/de", "/de/cart"]), ("defaultLocale: 'de', localePrefix: 'as-needed'", ["/", "/cart"])],
)
def test_pages_under_a_locale_are_opened_in_the_default_one(tmp_path, routing, paths):
    source = FileSet.read(write_tree(tmp_path, {"routing.ts": f"export default {{ {routing} }}"}))
    routes = [Route("GET", path) for path in ("/{locale}", "/{locale}/cart", "/api/{lang}")]
    assert [route.path for route in in_its_own_language(routes, source)] == [*paths, "/api/{lang}"]


def test_a_stylesheet_does_not_stand_in_the_way_of_a_build(tmp_path):
    files = {"package.json": package((), "@react-router/dev"), "app/routes/pay.ts": "export async function action() {}"}
    assert plan_of(tmp_path, files | {"app/page.css": "a { broken"}).source.text("app/page.css") == ""


@pytest.mark.parametrize(
    "line",
    [
        "django-push @ git+https://example.com/someone/fork.git@22fda99",
        "git+https://example.com/someone/fork.git@b1d1a36#egg=django-push",
        "git+https://example.com/someone/django-push.git@some-branch",
    ],
)
def test_a_repository_that_is_out_of_reach_gives_way_to_the_registry(tmp_path, monkeypatch, line):
    tries = []

    def fill(folder, packages, *_):
        tries.append(packages.requirements)
        if "git+" in str(packages.requirements):
            raise CannotRun(cause="The install failed.", next_step="", output="error: Git operation failed")

    monkeypatch.setattr(python, "_fill", fill)
    python._fill_loosening_pins(tmp_path, PythonPackages(["flask==3.1", line]), "", None)
    assert tries == [["flask==3.1", line], ["flask==3.1", "django-push"]]
    assert (tmp_path / python.LOOSENED).read_text() == "django-push"


def test_a_django_project_in_one_file_is_started_as_it_starts_itself(tmp_path):
    code = "from django.core.management import execute_from_command_line as run\nrun(['club.py', 'runserver'])\n"
    assert plan_of(tmp_path, {"club.py": code}).start == "python club.py"


def test_the_extra_that_holds_the_server_is_installed(tmp_path):
    project = '[project]\ndependencies = ["click"]\n[project.optional-dependencies]\nweb = ["fastapi", "sqlmodel"]\nx = ["torch"]\n'
    wanted = plan_of(tmp_path, {"pyproject.toml": project, "main.py": FASTAPI}).packages.requirements
    assert "sqlmodel" in wanted and "torch" not in wanted


def test_tables_are_synced_where_migrations_fail_on_an_empty_database(tmp_path):
    scripts = {"start": "node a.js", "db:migrate": "node up.js", "db:sync": "node sync.js"}
    plan = plan_of(tmp_path, {"package.json": package(scripts), "a.js": EXPRESS, "up.js": "", "sync.js": ""})
    assert plan.setup == [or_else("node up.js", "node sync.js")]


@pytest.mark.parametrize(
    ("changed", "is_open"),
    [(("supabase/functions/stripe-webhook/index.ts",), True), (("supabase/config.toml",), False)],
)
def test_a_webhook_needs_no_token_unless_the_diff_is_about_that_setting(tmp_path, changed, is_open):
    files = {
        "supabase/config.toml": "",
        "supabase/functions/stripe-webhook/index.ts": "Deno.serve(() => new Response())",
    }
    plan = stacks.plan(FileSet.read(write_tree(tmp_path, files)), Launch(changed=changed))

    assert any("taken to need no token" in note for note in plan.notes) == is_open


def test_a_client_component_that_a_handler_reaches_keeps_its_packages(tmp_path):
    files = {
        "package.json": package({}, "next", "react", "icons", "charts"),
        "app/api/notes/route.ts": 'import { Tip } from "../../tip"; export async function POST() {}',
        "app/tip.tsx": '"use client"; import "icons"; export const Tip = 1',
        "app/chart.tsx": '"use client"; import "charts"; export const Chart = 1',
    }
    assert set(plan_of(tmp_path, files).packages.wanted) == {"next", "react", "icons"}


def test_a_package_of_a_workspace_that_was_left_out_is_named(tmp_path):
    manifest = {"name": "@shop/api", "scripts": {"start": "node a.js"}, "dependencies": {"@shop/db": "*"}}
    with pytest.raises(CannotRun, match=r"@shop/db.*Give the workspace's root"):
        plan_of(tmp_path, {"package.json": manifest, "a.js": f"require('@shop/db'); {EXPRESS}"})


TYPEORM = {"start": "node a.js", "typeorm": "typeorm -d db.js", "migration:run": "npm run typeorm -- migration:run"}


def test_a_script_gets_its_arguments_and_typeorm_falls_back_on_its_entities(tmp_path):
    plan = plan_of(tmp_path, {"package.json": package(TYPEORM, "express", "typeorm", "pg"), "a.js": EXPRESS})
    assert plan.setup == [or_else("(typeorm -d db.js migration:run)", "typeorm -d db.js schema:sync")]


def test_a_documented_script_may_serve_through_a_function_of_the_projects(tmp_path):
    files = {
        "main.py": "from web.server import start\nprepare()\nstart()",
        "web/server.py": FASTAPI + "def start(\n):\n    config = 1\n\n    uvicorn.Server(config).run()\n",
        "Dockerfile": 'CMD ["python", "main.py"]',
    }
    assert plan_of(tmp_path, files).start == "python main.py"


def test_alembic_reaches_the_database_here_and_not_its_authors(tmp_path):
    files = {"main.py": FASTAPI, "requirements.txt": "fastapi\nsqlalchemy\npsycopg2"}
    plan = plan_of(tmp_path, files | {"alembic.ini": "sqlalchemy.url = postgresql://me:x@db.example.com/shop\nb = 1"})
    expected = "sqlalchemy.url = postgresql+psycopg2://postgres:postgres@127.0.0.1:5432/shop\nb = 1"
    assert plan.source.text("alembic.ini") == expected


@pytest.mark.parametrize(
    ("column", "launch", "is_pushed"),
    [
        ("full_name", Launch(), False),
        ("nickname", Launch(), True),
        ("nickname", Launch(trusts_migrations=True), False),
        ("nickname", Launch(changed=("prisma/migrations/2/migration.sql",)), False),
    ],
)
def test_a_prisma_schema_that_outgrew_its_migrations_before_the_diff_is_pushed(tmp_path, column, launch, is_pushed):
    schema = f"""
        datasource db {{
          provider = "postgresql"
        }}
        model User {{
          id Int @id // the key
          name String @map("{column}")
          friends User[]
          @@map("users")
        }}
    """
    files = {"package.json": package({"start": "node a.js"}, "express", "@prisma/client"), "a.js": EXPRESS}
    files["prisma/migrations/1/migration.sql"] = 'CREATE TABLE "users" ("id" INT, "full_name" TEXT);'
    plan = stacks.plan(FileSet.read(write_tree(tmp_path, files | {"prisma/schema.prisma": schema})), launch)

    assert plan.stack.outgrew_its_migrations == any("push" in step for step in plan.setup) == is_pushed


@pytest.mark.parametrize(("first", "is_pushed"), [("ALTER", True), ("CREATE", False)])
def test_prisma_migrations_that_are_out_of_order_give_way_to_the_schema(tmp_path, first, is_pushed):
    scripts = ['ALTER TABLE "User" ADD "name" TEXT;', 'CREATE TABLE "User" ("id" INT);']
    scripts.sort(key=lambda text: not text.startswith(first))
    files = {f"prisma/migrations/{number}/migration.sql": text for number, text in enumerate(scripts)}
    files |= {"prisma/schema.prisma": 'datasource db {\n  provider = "postgresql"\n}\n', "a.js": EXPRESS}
    files["migrate.js"] = 'require("child_process").execSync("npx prisma migrate deploy");'
    files["package.json"] = package({"start": "node a.js", "migrate": "node migrate.js"}, "express", "@prisma/client")

    assert [step.split()[2] for step in plan_of(tmp_path, files).setup] == ["push"] * is_pushed


def test_a_set_up_step_compiles_past_type_errors_as_a_build_does(tmp_path):
    files = {"package.json": package({"start": "node a.js", "migrate": "tsc -p m.json"}, "express"), "a.js": EXPRESS}
    assert plan_of(tmp_path, files).setup[0].endswith("/node/tsc.cjs -p m.json")


def test_what_only_windows_installs_by_itself_is_added_where_it_is_imported(tmp_path):
    files = {"requirements.txt": "flask", "app.py": "import colorama, rich, flask\napp = flask.Flask(__name__)\n"}
    assert plan_of(tmp_path, files).packages.requirements == ["colorama", "flask"]


def test_a_documented_target_that_its_module_lacks_is_passed_over(tmp_path):
    files = {"app/__init__.py": FACTORY, "Dockerfile": 'CMD ["gunicorn", "app:app"]'}
    assert plan_of(tmp_path, files).start == WSGI.format("'app:create_app()'")


@pytest.mark.parametrize(("hosts", "is_opened"), [("os.getenv('H').split()", True), ("[\n 'localhost',\n]", False)])
def test_django_answers_on_localhost(tmp_path, hosts, is_opened):
    plan = plan_of(tmp_path, {"manage.py": "import django", "settings.py": f"ALLOWED_HOSTS = {hosts}"})
    assert plan.source.text("settings.py") == "ALLOWED_HOSTS = " + '["*"] or ' * is_opened + hosts


@pytest.mark.parametrize(("asked", "is_held_back"), [("sqlalchemy>=2.0", True), ("sqlalchemy>=2.1", False)])
def test_sqlalchemy_stays_at_a_version_whose_usual_driver_the_app_has(tmp_path, asked, is_held_back):
    plan = plan_of(tmp_path, {"main.py": FASTAPI, "requirements.txt": f"fastapi\npsycopg2\n{asked}"})
    assert ("sqlalchemy<2.1" in plan.packages.requirements) == is_held_back


def test_beside_a_locked_project_a_stale_list_adds_only_what_the_code_names(tmp_path):
    files = {"main.py": f"import stripe\n{FASTAPI}", "requirements.txt": "stripe\nawsebcli==3.20.3", "uv.lock": ""}
    plan = plan_of(tmp_path, files | {"pyproject.toml": '[project]\nname = "shop"\ndependencies = ["fastapi"]'})
    assert set(plan.packages.requirements) == {"fastapi", "stripe", "uvicorn"}


def test_of_the_development_packages_only_those_that_the_server_imports_are_installed(tmp_path):
    project = '[project]\nname = "shop"\ndependencies = ["fastapi"]\n[dependency-groups]\ndev = ["httpx<1", "black"]'
    plan = plan_of(tmp_path, {"main.py": f"import httpx\n{FASTAPI}", "pyproject.toml": project})
    assert set(plan.packages.requirements) == {"fastapi", "httpx<1", "uvicorn"}


def test_a_project_can_ask_for_its_own_version(tmp_path):
    project = '[project]\nname = "my-shop"\nversion = "1.4"\ndependencies = ["fastapi"]'
    plan = plan_of(tmp_path, {"main.py": f"from importlib import metadata\n{FASTAPI}", "pyproject.toml": project})
    served = write_tree(tmp_path / "served", {name: plan.source.text(name) for name in plan.source.named("METADATA")})
    assert [each.version for each in metadata.distributions(name="my-shop", path=[str(served)])] == ["1.4"]


def test_djangos_workers_get_the_settings_of_manage_py_and_its_seed_command_runs(tmp_path):
    manage = 'import django, os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.local")'
    plan = plan_of(tmp_path, {"manage.py": manage, "shop/management/commands/seed_plans.py": ""})
    assert (plan.env["DJANGO_SETTINGS_MODULE"], plan.seed) == ("config.local", "python manage.py seed_plans")


@pytest.mark.parametrize(("asked", "installed"), [("^4.7", "^5"), ("~5.1", "~5.1")])
def test_a_replaced_prisma_gets_a_typescript_that_reads_its_types(tmp_path, asked, installed):
    files = {"package.json": package({"start": "node a.js"}, "express", "@prisma/client"), "a.js": EXPRESS}
    files["package.json"]["devDependencies"] = {"typescript": asked}
    files["prisma/schema.prisma"] = 'datasource db {\n provider = "postgresql"\n url = env("DATABASE_URL")\n}'
    assert plan_of(tmp_path, files).packages.wanted["typescript"] == installed


def test_djangos_settings_may_be_named_only_in_an_example(tmp_path):
    files = {"manage.py": "import django", ".env.template": "DJANGO_SETTINGS_MODULE = shop.settings.dev\n"}
    assert plan_of(tmp_path, files).env["DJANGO_SETTINGS_MODULE"] == "shop.settings.dev"


def test_a_collation_that_mariadb_lacks_is_replaced_and_noted(tmp_path):
    files = {
        "package.json": package(dependencies={"express": "4", "mysql2": "3"}),
        "a.js": EXPRESS + "require('mysql2')",
    }
    plan = plan_of(tmp_path, files | {"schema.sql": "CREATE TABLE a (b text) COLLATE=utf8mb4_0900_ai_ci;"})

    assert plan.source.text("schema.sql").endswith("COLLATE=utf8mb4_unicode_ci;")
    assert any("MariaDB lacks" in note for note in plan.notes)


@pytest.mark.parametrize(
    ("example", "use", "made"),
    [
        ("settings.yaml.example", 'open("settings.yaml")', "settings.yaml"),
        ("config.sample.py", "from config import KEY", "config.py"),
        ("local_settings.py.example", "try:\n    import local_settings\nexcept ImportError:\n    pass", None),
        ("settings.yaml.example", "", None),
    ],
)
def test_an_example_stands_in_for_settings_that_the_app_needs(tmp_path, example, use, made):
    plan = plan_of(tmp_path, {"main.py": FASTAPI + use, example: "KEY = 1"})
    assert {name for name in plan.source.files if plan.source.text(name) == "KEY = 1"} - {example} == {made} - {None}


def test_the_package_that_flask_is_told_of_is_the_app(tmp_path):
    files = {"shop/__init__.py": FACTORY, "shop/tool/run.py": "from flask import Flask\napp = Flask(__name__)"}
    assert plan_of(tmp_path, files | {"README.md": "export FLASK_APP=shop"}).start == WSGI.format("'shop:create_app()'")


def test_an_optional_peer_that_the_lock_holds_is_installed(tmp_path):
    peer = {"version": "2.3.0", "optional": True, "peer": True}
    locked = {"node_modules/express": {"peerDependencies": {"loader": "*", "absent": "*"}}, "node_modules/loader": peer}
    files = {"package.json": package(), "package-lock.json": {"packages": locked}, "server.js": EXPRESS}
    assert plan_of(tmp_path, files).packages.added == {"loader": "2.3.0"}
