# ruff: noqa: E501  (the sources of small apps are written out here)
import json

import pytest

from app.errors import BadInput
from app.proof.ports import CannotRun, Launch
from tests.workers.support import write_tree
from workers.runtime import stacks
from workers.runtime.fileset import FileSet
from workers.runtime.project import detect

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

    assert (plan.build, plan.setup, plan.start) == (["tsc -p ."], ["node --import=tsx m.ts"], "node dist/a.js")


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
    ("name", "text", "manager"),
    [
        (
            "pnpm-lock.yaml",
            "importers:\n  .:\n    dependencies:\n      express:\n        specifier: ^1\n        version: 1.2.3(a@1)\npackages:\n",
            "pnpm",
        ),
        ("yarn.lock", '__metadata:\n  version: 8\n"express@npm:^1, express@npm:^1.1":\n  version: 1.2.3\n', "yarn"),
        (
            "bun.lock",
            '{"workspaces": {"": {"dependencies": {"express": "^1",},},}, "packages": {"express": ["express@1.2.3", ""],}}',
            "bun",
        ),
    ],
)
def test_other_lock_files_pin_what_they_still_describe(tmp_path, name, text, manager):
    plan = plan_of(tmp_path, {"package.json": package({}, "express", "added"), "a.js": EXPRESS, name: text})

    assert (plan.package_manager, plan.packages.manifest["dependencies"]) == (
        manager,
        {"express": "1.2.3", "added": "^1"},
    )


def test_an_install_sees_no_script_and_no_registry_of_the_project(tmp_path):
    lock = {
        "packages": {"node_modules/a": {"resolved": "https://registry.example/a/-/a-1.tgz", "integrity": "sha512-x"}}
    }

    packages = plan_of(
        tmp_path, {"package.json": package({"postinstall": "x"}), "package-lock.json": lock, "a.js": EXPRESS}
    ).packages

    assert list(packages.manifest) == ["dependencies"]
    assert json.loads(packages.lock["package-lock.json"])["packages"] == {"node_modules/a": {"integrity": "sha512-x"}}


@pytest.mark.parametrize(
    ("requirements", "code", "services"),
    [
        ("sqlalchemy", "", ()),
        ("psycopg2-binary", "", ("postgres",)),
        ("psycopg2-binary", "url = os.getenv('DATABASE_URL', 'sqlite:///a.db')", ()),
        ("asyncpg\nredis", "", ("postgres", "redis")),
        ("supabase", "", ("postgres",)),
    ],
)
def test_services_follow_from_drivers_and_defaults(tmp_path, requirements, code, services):
    assert (
        detect(write_tree(tmp_path, {"main.py": FASTAPI + code, "requirements.txt": requirements})).services == services
    )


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
    assert wanted.items() <= plan.packages.manifest["dependencies"].items()
    assert plan.notes == ["The import https://example.com/x.ts has no counterpart on npm."]


def test_every_shared_case_is_recognised(shared):
    stacks_found = {case.name: detect(case / "app") for case in (shared / "cases").iterdir() if case.is_dir()}

    assert all((stack.runtime == "python") == name.startswith("py-") for name, stack in stacks_found.items())


@pytest.mark.parametrize("line", ["a @ https://example.com/${UV_DEFAULT_INDEX}", "--index-url https://example.com"])
def test_a_requirement_cannot_steer_the_installer(tmp_path, line):
    with pytest.raises(CannotRun, match="not a requirement"):
        plan_of(tmp_path, {"main.py": FASTAPI, "pyproject.toml": f"[project]\ndependencies = [{line!r}]"})
