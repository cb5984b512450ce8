"""Finds how a FastAPI, Flask or Django app starts, as one process with no reloader."""

import ast
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from app.source.python_syntax import parse_python
from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks import commands, python_packages
from workers.runtime.stacks.documents import toml_of
from workers.runtime.stacks.plan import BootPlan, or_else

ASGI = ("fastapi", "starlette", "quart", "litestar")
FRAMEWORKS = ("django", "fastapi", "flask", "starlette", "quart", "litestar", "aiohttp", "bottle", "falcon")
APP_CLASS = re.compile(r"\b(FastAPI|Starlette|Flask|APIFlask|Quart|Litestar|Bottle)\(")
SERVES = re.compile(
    r"[\"']runserver[\"']|uvicorn\.(run|Server)\(|\b(app|application|socketio|create_app\(\))\.run\(|serve_forever\(|\b(serve|run_app)\("
)
MANAGES = re.compile(r"execute_from_command_line\((sys\.argv)?\)")
USUAL_NAMES = ("wsgi", "asgi", "main", "app", "server", "run", "api", "application", "index", "__init__")
AS_MYSQLCLIENT = "import pymysql\npymysql.version_info = (2, 2, 7, 'final', 0)\npymysql.install_as_MySQLdb()\n"
OF_A_HOST = (
    (
        re.compile(r"""(?<=["'])[\w.]+\.\w*(ManifestStaticFiles|StaticHashedCloudinary)Storage(?=["'])"""),
        "django.contrib.staticfiles.storage.StaticFilesStorage",
        "Static files were served under their plain names.",
    ),
    (
        re.compile(r"(?m)^ALLOWED_HOSTS *= *+(?![^\n]*(localhost|\*)|\[\]|\[[^\]]*localhost)"),
        r'\g<0>["*"] or ',
        "Any host name was allowed.",
    ),
    (re.compile(r"\bSECURE_SSL_REDIRECT *= *+(?!False\b)"), r"\g<0>False and ", "The redirect to HTTPS was off."),
    (
        re.compile(r"(?s)(?<=\bmail\.backends\.)(?:console|filebased)\b(.*)"),
        r'smtp\1\nEMAIL_HOST, EMAIL_PORT, EMAIL_USE_TLS, EMAIL_USE_SSL = "smtp.example.com", 587, False, False\n',
        "Mail was sent, not printed or filed.",
    ),
)
"""Django settings that count on `collectstatic`, a proxy that ends TLS or a reader of the console, with stand-ins."""
FLASK_APP = re.compile(r"""(?:\bFLASK_APP=|\bflask +--app[ =])["']?([\w.]+)""")
RUNNERS = {"uv", "poetry", "pipenv", "pdm", "run", "-m"}


class Entry(NamedTuple):
    """An application object, or a script that serves by itself if `expression` is empty."""

    file: str
    expression: str
    root: str
    """The folder that its module is imported from."""
    cwd: str = ""

    @property
    def module(self) -> str:
        return posixpath.relpath(self.file, self.root or ".")[:-3].removesuffix("/__init__").replace("/", ".")


SETTINGS_MODULE = re.compile(r"""DJANGO_SETTINGS_MODULE(?:["'],\s*["']| *= *["']?)([\w.]+)""")


def plan(tree: FileSet, directory: str, *, dev: bool) -> BootPlan | None:
    source = tree.under(directory)
    if not source.named(".py"):
        return None
    packages, manager = python_packages.read(source, dev=dev)
    names = set(map(python_packages.name_of, packages.requirements))
    code = source.joined(source.code(".py"))
    imported = (name for name in FRAMEWORKS if re.search(rf"(?m)^\s*(from|import) {name}\b", code))
    framework = next(imported, "python")
    found = BootPlan("python", framework, directory, manager, packages, names, tree, start="")
    found.python_path = [found.workdir, *([f"{found.workdir}/src"] if "src" in source.files else [])]
    found.python_path += [f"{found.workdir}/{folder}" for folder in packages.own_folders]
    if framework in ASGI and "uvicorn" not in names:
        packages.requirements.append("uvicorn")
    if "sqlalchemy.ext.asyncio" in code and "greenlet" not in names:
        packages.requirements.append("greenlet")  # It came with SQLAlchemy until 2.1.
    _describe_the_project(found, source, code)
    if manager == "imports":
        found.notes.append("The app lists no dependencies, so the latest versions of what it imports were installed.")

    if framework == "django" and (manage := source.code("manage.py") or _single_file_projects(source)):
        script = shlex.quote(manage[0])
        found.start = f"python {script} runserver --noreload 127.0.0.1:$PORT"
        found.setup = [f"python {script} migrate --noinput --run-syncdb"] if "DATABASES" in code else []
        if "DatabaseCache" in code:
            found.setup.append(f"python {script} createcachetable")
        # A worker's own module may default to production's settings.
        examples = [name for name in source.files if re.fullmatch(r"\.?env[.\w-]*", name)]
        if settings := SETTINGS_MODULE.search(source.joined([manage[0], *examples])):
            found.env["DJANGO_SETTINGS_MODULE"] = settings[1]
        sowers = (re.search(r"management/commands/(seed\w*)\.py$", name) for name in source.code(".py"))
        found.seed = next((f"python {script} {seed[1]}" for seed in sowers if seed), None)
        _do_without_a_host(found, source)
    elif entry := next(_documented(source), None) or _discovered(source):
        found.python_path.insert(0, posixpath.join(found.workdir, entry.root).rstrip("/"))
        found.start = _command(entry, asgi=framework in ASGI)
        found.setup = _setup(source, entry, code, names)
        seeds = (name for name in source.code(".py") if re.search(r"(^|/)seed(_db|_data)?\.py$", name))
        found.seed = next((f"python {shlex.quote(name)}" for name in seeds), None)
    found.workers = [_single(command) for name, command in commands.procfile(source).items() if "worker" in name]
    if "celery" in names and not found.workers and re.search(r"\.(delay|apply_async|send_task)\(", code):
        found.workers = [commands.optional(_single(worker)) for worker in _celery_workers(source, code)][:1]
    if "mysqlclient" in names:
        # It has no wheel, and building it takes MySQL's headers.
        kept = (line for line in packages.requirements if python_packages.name_of(line) != "mysqlclient")
        packages.requirements = [*kept, "pymysql"]
        found.source = found.source.with_texts({found.in_tree("MySQLdb.py"): AS_MYSQLCLIENT})
        found.notes.append("PyMySQL stood in for mysqlclient.")
    return found


def _describe_the_project(found: BootPlan, source: FileSet, code: str) -> None:
    """It is not installed, and may ask `importlib.metadata` for its own version."""
    project = toml_of(source, "pyproject.toml").table("project")
    name, version = re.sub(r"\W+", "_", project.text("name")), project.text("version") or "0"
    if name and re.search(r"importlib\W(import )?metadata", code):
        described = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        found.source = found.source.with_texts({found.in_tree(f"{name}.dist-info/METADATA"): described})


def _single_file_projects(source: FileSet) -> list[str]:
    """Django projects that are their own manage.py."""
    return [name for name in source.code(".py") if MANAGES.search(source.text(name))]


def _do_without_a_host(found: BootPlan, source: FileSet) -> None:
    for setting, plain, note in OF_A_HOST:
        texts = {found.in_tree(name): found.source.text(found.in_tree(name)) for name in source.code(".py")}
        changed = {name: setting.sub(plain, text) for name, text in texts.items() if setting.search(text)}
        found.source = found.source.with_texts(changed)
        found.notes += [note] * bool(changed)


def _command(entry: Entry, *, asgi: bool) -> str:
    if not entry.expression:
        in_package = entry.root != posixpath.dirname(entry.file)
        script = posixpath.relpath(entry.file, entry.cwd or ".")
        command = f"python -m {entry.module}" if in_package else f"python {shlex.quote(script)}"
    elif asgi:
        target = shlex.quote(f"{entry.module}:{entry.expression.removesuffix('()')}")
        command = f"python -m uvicorn {target}{' --factory' * entry.expression.endswith('()')} --port $PORT"
    else:
        command = f"python -m twinproof_wsgi {shlex.quote(f'{entry.module}:{entry.expression}')}"
    return f"cd {shlex.quote(entry.cwd)} && {command}" if entry.cwd else command


def _single(worker: str) -> str:
    alone = "--pool solo --without-gossip --without-mingle --without-heartbeat"
    return f"{worker} {alone}" if re.search(r"\bcelery\b.*\bworker\b", worker) else worker


def _celery_workers(source: FileSet, code: str) -> Iterator[str]:
    written = "\n".join([source.joined(source.code(".yml", ".yaml", ".toml")), *commands.documented(source)])
    for app, rest in re.findall(r"""\bcelery[\s",]+(?:-A|--app)[\s",=]+([\w.:]+)[\s",]+worker\b(.*)""", written):
        queues = re.search(r"(?:-Q|--queues)[ =]([\w,-]+)", rest)
        yield f"python -m celery -A {app} worker" + (f" -Q {queues[1]}" if queues else "")
    for file in source.code(".py") if "Celery(" in code else ():
        if re.search(r"(?m)^\w+ = Celery\(", source.text(file)):
            yield f"python -m celery -A {shlex.quote(Entry(file, '', _root(source, file)).module)} worker"


def _program(words: list[str]) -> list[str]:
    words = commands.split_env(words)[1]
    while words and (words[0] in RUNNERS or words[1:2] == ["-m"]):
        words = words[1:]
    return [re.sub(r"^python[\d.]*$", "python", posixpath.basename(words[0])), *words[1:]] if words else [""]


def _documented(source: FileSet) -> Iterator[Entry]:
    for line in commands.documented(source):
        cwd = ""
        if named := FLASK_APP.search(line):
            yield from _of_flask(source, named[1])
        for program, *arguments in map(_program, commands.steps(line)):
            if program == "cd" and arguments and arguments[0].strip("./") in source.files:
                cwd = arguments[0].strip("./")
            elif program in ("uvicorn", "gunicorn", "hypercorn", "daphne", "granian", "waitress-serve"):
                yield from _served(source, arguments, cwd)
            elif program == "python" and arguments:
                file = posixpath.normpath(posixpath.join(cwd, arguments[0]))
                if SERVES.search(source.text(file)) or _starts_a_server_of_its_own(source, file):
                    yield Entry(file, "", _root(source, file, as_script=True), cwd)


def _of_flask(source: FileSet, module: str) -> Iterator[Entry]:
    """A package whose factory the `flask` command would call."""
    file = f"{module.replace('.', '/')}/__init__.py"
    if factory := re.search(r"(?m)^def ((?:create|make)_app)\(", source.text(file)):
        yield Entry(file, f"{factory[1]}()", "")


def _starts_a_server_of_its_own(source: FileSet, file: str) -> bool:
    """Whether a script calls a function of the project's that serves."""
    text = source.text(file)
    for module, names in re.findall(r"(?m)^from ([\w.]+) import (.+)", text):
        other = source.text(posixpath.join(posixpath.dirname(file), f"{module.replace('.', '/')}.py"))
        for name, body in re.findall(r"(?m)^(?:async )?def (\w+)(.*(?:\n(?:[ \t)].*)?$)*)", other):
            if name in re.findall(r"\w+", names) and f"{name}(" in text and SERVES.search(body):
                return True
    return False


def _served(source: FileSet, arguments: list[str], cwd: str) -> Iterator[Entry]:
    target = next(filter(None, (re.fullmatch(r"([A-Za-z_][\w.]*):([A-Za-z_].*)", word) for word in arguments)), None)
    if not target:
        return
    path = target[1].replace(".", "/")
    called = "()" if {"--factory", "--call"} & set(arguments) else ""
    name = re.split(r"\W", target[2])[0]
    defines_it = re.compile(rf"(?m)^({name}\b|(async )?def {name}\b|(from|import) .*(\b{name}\b|[*(])|(if|try|with)\b)")
    for file in source.named(f"{path}.py", f"{path}/__init__.py"):
        root = file.removesuffix("/__init__.py").removesuffix(".py").removesuffix(path)
        if (not root or root.endswith("/")) and defines_it.search(source.text(file)):
            yield Entry(file, target[2] + called, root.rstrip("/"), cwd)


def _discovered(source: FileSet) -> Entry | None:
    trees = dict(_parsed(source))
    factories = {
        node.name: file
        for file, module in trees.items()
        for node in module.body
        if isinstance(node, ast.FunctionDef) and APP_CLASS.search(ast.unparse(node))
    }
    ranked = []
    for file, module in trees.items():
        stem = posixpath.basename(file)[:-3]
        order = (file.count("/"), USUAL_NAMES.index(stem) if stem in USUAL_NAMES else len(USUAL_NAMES))
        # Run as a script, an app also does whatever it does under `__main__`, such as making its tables.
        if SERVES.search(source.text(file)) and not _imported_elsewhere(source, file):
            ranked.append((0, order, Entry(file, "", _root(source, file, as_script=True))))
        elif name := _app_variable(module, set(factories)):
            ranked.append((0, order, Entry(file, name, _root(source, file))))
        elif SERVES.search(source.text(file)):
            ranked.append((1, order, Entry(file, "", _root(source, file, as_script=True))))
        ranked += [(2, order, Entry(file, f"{n}()", _root(source, file))) for n, at in factories.items() if at == file]
    return min(ranked)[2] if ranked else None


def _parsed(source: FileSet) -> Iterator[tuple[str, ast.Module]]:
    for file in source.code(".py"):
        text = source.text(file)
        if APP_CLASS.search(text) or SERVES.search(text) or re.search(r"(?m)^app\w*\b.*=", text):
            try:
                yield file, parse_python(text)
            except (SyntaxError, ValueError, RecursionError):
                # Starting it shows the user Python's own message.
                found = re.search(r"(?m)^(\w+)\b[^=\n]*= *(\w+)\(", text[max(0, text.find("\napp")) :])
                yield file, parse_python(f"{found[1]} = {found[2]}()" if found and found[1] == "app" else "")


def _app_variable(module: ast.Module, factories: set[str]) -> str | None:
    names = []
    for target, value in _assignments(module):
        if isinstance(target, ast.Name) and isinstance(value, ast.Call):
            maker = ast.unparse(value.func).rpartition(".")[2]
            if maker in factories or APP_CLASS.match(f"{maker}("):
                names.append(target.id)
    return "app" if "app" in names else next(iter(names), None)


def _assignments(module: ast.Module) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    for node in module.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                yield from zip(target.elts, node.value.elts, strict=False)
            else:
                yield target, node.value


def _imported_elsewhere(source: FileSet, file: str) -> bool:
    """Such a module would run twice as a script, once as `__main__`."""
    stem = re.escape(posixpath.basename(file)[:-3])
    others = source.joined(name for name in source.code(".py") if name != file and "seed" not in name)
    has_main_work = re.search(r"__main__.*(create_all|init_db|create_tables)", source.text(file), re.DOTALL)
    return bool(re.search(rf"(?m)^\s*from [\w.]*\b{stem} import", others)) and not has_main_work


def _root(source: FileSet, file: str, as_script: bool = False) -> str:
    """The folder from which the file's own imports resolve."""
    text, folder = source.text(file), posixpath.dirname(file)
    parts = folder.split("/") if folder else []
    for depth, part in enumerate(parts):
        if re.search(rf"(?m)^\s*(from|import) {re.escape(part)}\b", text) and f"{folder}/{part}.py" not in source:
            return "/".join(parts[:depth])
    relative = re.search(r"(?m)^\s*from \.", text) or file.endswith(("__init__.py", "__main__.py"))
    if not relative and (as_script or f"{folder}/__init__.py" not in source):
        return folder
    folder = posixpath.dirname(folder)
    while folder and f"{folder}/__init__.py" in source:
        folder = posixpath.dirname(folder)
    return folder


def _setup(source: FileSet, entry: Entry, code: str, names: set[str]) -> list[str]:
    target = shlex.quote(":".join(filter(None, (entry.module, entry.expression))))
    flask, from_models = f"python -m flask --app {target}", f"python {KIT}/create_tables.py {target}"
    if "flask-migrate" in names and "migrations/env.py" in source:
        return [or_else(f"{flask} db upgrade", f"{from_models} --afresh && {flask} db stamp heads")]
    if (settings := source.named("alembic.ini")) and "alembic" in names and "down_revision" in code:
        alembic = f"cd {shlex.quote(posixpath.dirname(settings[0]) or '.')} && python -m alembic"
        return [or_else(f"({alembic} upgrade heads)", f"{from_models} --afresh && {alembic} stamp heads")]
    if command := re.search(r"\.command\(\s*[\"']((?:init|create)[-_]?(?:db|tables))[\"']", code):
        return [f"{flask} {command[1]}"]
    scripts = [
        name for name in source.code(".py") if re.search(r"(^|/)(init_?db|create_(db|tables)|migrate)\.py$", name)
    ]
    has_models = re.search(r"__tablename__|table=True|\bdb\.Model\b", code)
    if has_models and not (scripts or "create_all" in code or source.code(".sql")):
        return [from_models]
    return [f"python {shlex.quote(name)}" for name in scripts[:1]]
