"""What a Python project depends on: from its dependency files, or else from its imports."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from app.proof.ports import CannotRun
from app.text import slip
from workers.runtime.fileset import FileSet
from workers.runtime.stacks import commands
from workers.runtime.stacks.documents import Table, toml_of
from workers.runtime.stacks.plan import PythonPackages

REQUIREMENT_FILES = (
    *("requirements.txt", "requirements.in", "requirements/production.txt", "requirements/prod.txt"),
    *("requirements/base.txt", "requirements-prod.txt"),
)
DEV_FILES = ("requirements-dev.txt", "requirements_dev.txt", "requirements-test.txt", "dev-requirements.txt")
DEV_GROUPS = ("dev", "test", "tests", "testing")
WEB_FRAMEWORKS = {"django", "fastapi", "flask"}
DISTRIBUTIONS = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "corsheaders": "django-cors-headers",
    "dateutil": "python-dateutil",
    "decouple": "python-decouple",
    "dotenv": "python-dotenv",
    "environ": "django-environ",
    "github": "pygithub",
    "jose": "python-jose[cryptography]",
    "jwt": "pyjwt[crypto]",
    "multipart": "python-multipart",
    "paddle_billing": "paddle-python-sdk",
    "PIL": "pillow",
    "rest_framework": "djangorestframework",
    "surge": "surge-sdk",
    "yaml": "pyyaml",
}
IMPLIED = {
    r"\bEmailStr\b": "email-validator",
    r"\b(Form|File)\(|UploadFile|await \w+\.form\(": "python-multipart",
    r"Jinja2Templates": "jinja2",
    r"SessionMiddleware": "itsdangerous",
    r"sqlite\+aiosqlite": "aiosqlite",
}
"""Packages that a library needs for a feature, and that no import names."""
WITH_WHEELS = {"psycopg2": "psycopg2-binary", "psycopg-c": "psycopg-binary"}
WINDOWS_ONLY = {"pywin32", "pypiwin32", "pywinpty", "pkg-resources"}
NEVER_STARTED = {"uwsgi", "mod-wsgi"}
"""Servers that take a compiler and one version of Python, and that the app is not started with here."""


def read(source: FileSet, *, dev: bool) -> tuple[PythonPackages, str]:
    """The packages, and the name of the tool that manages them."""
    project = toml_of(source, "pyproject.toml")
    poetry = project.table("tool", "poetry")
    deployment = commands.deployment(source)
    lists = [name for name in source.files if name.lower() in REQUIREMENT_FILES]
    listed = min(lists, key=lambda name: f"-r {name}" not in deployment, default=None)
    lock = next((name for name in ("uv.lock", "poetry.lock") if name in source), "")
    declared = [*project.table("project").texts("dependencies"), *_from_table(poetry.table("dependencies"))]
    declared += list(_of_the_server_extras(source, project, declared))
    declared += _from_table(toml_of(source, "Pipfile").table("packages"))
    manager = lock.partition(".")[0] or ("poetry" if poetry else "pip")
    requirements = [*(_from_file(source, listed, set()) if listed else ()), *declared]
    has_two_lists = listed not in (None, "requirements.txt") and "requirements.txt" in source
    if has_two_lists and WEB_FRAMEWORKS.isdisjoint(map(name_of, requirements)):
        # A list for production may hold only what it adds.
        requirements += _from_file(source, "requirements.txt", set())
    if listed and declared:
        if posixpath.basename(listed) in deployment and not re.search(r"\b(uv sync|(uv|poetry) export)", deployment):
            requirements, lock, manager = list(_from_file(source, listed, set())), "", "pip"
        else:
            # A list that was exported from the project goes stale, so the project decides where both name a package.
            named = {name_of(line) for line in declared}
            code = source.joined(source.code(".py")).lower()
            requirements = [
                line
                for line in requirements
                if line in declared
                or (name_of(line) not in named and (not lock or name_of(line).replace("-", "_") in code))
            ]
    own = _own_packages(source, {*map(name_of, requirements)}, source.text(listed or ""))
    requirements += [line for _, lines in own.values() for line in lines]
    if not requirements:
        requirements, manager = list(_from_imports(source, source.code(".py"))), "imports"
    if dev:
        requirements += _for_development(source, project, manager)
    elif manager != "imports":
        # Many a deployment installs these too, and nobody notices that the server imports one.
        settings = source.joined(name for name in source.code(".py") if "settings" in name)
        apps = re.findall(r"""(?m)^\s*["']([a-z]\w+[a-z])["'],$""", settings)
        used = [*_from_imports(source, source.code(".py")), *apps, *(f"django-{name}" for name in apps)]
        unlisted = {*map(name_of, used)} - {*map(name_of, requirements), "pytest"}
        others = (line for name in lists if name != listed for line in _from_file(source, name, set()))
        spare = {name_of(line): line for line in (*others, *_for_development(source, project, manager))}
        requirements += [line for name, line in spare.items() if name in unlisted]
        # On Windows it comes with click, so an app that was written there may import it unlisted.
        requirements += sorted(unlisted & {"colorama"})
    for line in requirements:
        # An installer would read an option, or fill in a variable that holds the registry's password.
        if re.search(r"^\s*-|\$\{|[\r\n]", line):
            cause = f"{line[:80]!r} is not a requirement that can be installed here."
            raise CannotRun(cause=cause, next_step="Name a package on the registry, with no variable or option.")
    left_out = {canonicalize_name(project.table("project").text("name") or "-"), *own, *WINDOWS_ONLY, *NEVER_STARTED}
    requirements = [line for line in map(_with_wheels, requirements) if name_of(line) not in left_out]
    python = project.table("project").text("requires-python")
    python = python or _range(poetry.table("dependencies").values.get("python"))
    names = set(map(name_of, requirements))
    if {"psycopg2-binary", "sqlalchemy"} <= names and "psycopg" not in names and not lock:
        # From 2.1 a plain postgresql:// address means psycopg 3.
        asked = [line for line in requirements if name_of(line) == "sqlalchemy"]
        requirements += [] if any(re.search(r"==|\b2\.[1-9]", line) for line in asked) else ["sqlalchemy<2.1"]
    constraints = _locked(toml_of(source, lock), requirements)
    packages = PythonPackages(sorted(set(requirements)), constraints, _valid_range(python), _deployed(source))
    packages.own_folders = [folder for folder, _ in own.values()]
    return packages, manager


def _of_the_server_extras(source: FileSet, project: Table, declared: list[str]) -> Iterator[str]:
    """A project that is a library or a command too keeps its server's packages in an extra."""
    extras, deployment = project.table("project", "optional-dependencies"), commands.deployment(source)
    lacks_a_server = WEB_FRAMEWORKS.isdisjoint(map(name_of, declared))
    for name in (name for name in extras.values if name not in DEV_GROUPS):
        is_deployed = re.search(rf"(\.\[[\w,-]*|--extra[ =])\b{re.escape(name)}\b", deployment)
        if is_deployed or (lacks_a_server and not WEB_FRAMEWORKS.isdisjoint(map(name_of, extras.texts(name)))):
            yield from extras.texts(name)


def _deployed(source: FileSet) -> str:
    """The version of Python that a version manager, an image or a host is told to use."""
    of_host = re.findall(r"(?i)\bpython(?::|_version\W+(?:value\W+)?)(3\.\d+)", commands.deployment(source))
    written = "\n".join([source.joined((".python-version", "runtime.txt")), *of_host])
    return next(iter(re.findall(r"\b3\.\d{1,2}\b", written)), "")


def _own_packages(source: FileSet, required: set[str], listed: str) -> dict[str, tuple[str, list[str]]]:
    """Those in the project's folders that it requires by name or by path, each with its folder and requirements."""
    paths = {posixpath.normpath(path) for path in re.findall(r"(?m)^(?:-e +)?(\./[\w./-]+)", listed)}
    paths |= {posixpath.normpath(path) for path in re.findall(r'\bpath *= *"([^"]+)"', source.text("pyproject.toml"))}
    found = {}
    for file in source.code("/pyproject.toml"):
        folder, named = posixpath.dirname(file), re.search(r'(?m)^name *= *"([^"]+)"', source.text(file))
        if named and (folder in paths or canonicalize_name(named[1]) in required):
            project = toml_of(source, file)
            lines = project.table("project").texts("dependencies")
            lines += _from_table(project.table("tool", "poetry", "dependencies"))
            folder += "/src" * (f"{folder}/src" in source.files)
            found[str(canonicalize_name(named[1]))] = (folder, lines)
    return found


def name_of(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def _from_file(source: FileSet, name: str, seen: set[str]) -> Iterator[str]:
    seen.add(name)
    for raw in source.text(name).replace("\\\n", " ").splitlines():
        # Any space, a pasted no-break one included, becomes one that an installer takes.
        line = re.sub(r"(^| )#.*| --hash[= ]\S+", "", " ".join(raw.replace("\ufeff", "").split()))
        if advice := slip(line, 1):
            raise CannotRun(cause=f"{name} has a line that is no requirement, {line[:80]!r}.", next_step=advice)
        if included := re.fullmatch(r"(?:-r|--requirement)[= ]*+(\S+)", line):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), included[1].replace("\\", "/")))
            path = source.spelled(path)
            yield from () if path in seen else _from_file(source, path, seen)
        elif line and not line.startswith(("-", ".", "/")):
            yield re.sub(r" ?@ ?file:.*", "", line)


def _from_table(table: Table) -> Iterator[str]:
    """Poetry's and Pipenv's tables."""
    for name, entry in table.values.items():
        entry = entry[0] if isinstance(entry, list) and entry else entry
        details = entry if isinstance(entry, dict) else {"version": entry}
        if name != "python" and "path" not in details and not details.get("optional"):
            extras = ",".join(Table(details, table.file, (*table.path, name)).texts("extras"))
            version = f" @ git+{details['git']}" if "git" in details else _range(details.get("version"))
            yield name + (extras and f"[{extras}]") + version


def _range(poetry_range: object) -> str:
    text = str(poetry_range or "*").strip()
    if not (found := re.fullmatch(r"([\^~]?)\s*(\d{1,18}(?:\.\d{1,18})*+)(\S*)", text)):
        return "" if text == "*" or "|" in text else text
    sign, numbers = found[1], [int(part) for part in found[2].split(".")]
    if not sign:
        return f"=={text}"
    last = len(numbers) - 1
    fixed = min(1, last) if sign == "~" else next((at for at, number in enumerate(numbers) if number), last)
    return f">={found[2]}{found[3]},<" + ".".join(map(str, [*numbers[:fixed], numbers[fixed] + 1]))


def _valid_range(text: str) -> str:
    try:
        return str(SpecifierSet(text))
    except ValueError:
        return ""


def _from_imports(source: FileSet, files: Iterable[str]) -> Iterator[str]:
    code = source.joined(files)
    own = {part.removesuffix(".py") for name in source.named(".py") for part in name.split("/")}
    lines = re.findall(r"(?m)^\s*(?:from (\w+)[\w.]* import |import ([\w., ]+?)\s*(?:#.*)?$)", code)
    modules = {re.split(r"[. ]", part.strip())[0] for one, many in lines for part in (one or many).split(",")}
    for module in sorted(modules - own - sys.stdlib_module_names - {""}):
        yield DISTRIBUTIONS.get(module, module.replace("_", "-"))
    yield from (package for pattern, package in IMPLIED.items() if re.search(pattern, code))


def _for_development(source: FileSet, project: Table, manager: str) -> Iterator[str]:
    for name in DEV_FILES:
        yield from _from_file(source, source.spelled(name), set())
    for group in DEV_GROUPS:
        yield from project.table("project", "optional-dependencies").texts(group)
        yield from (line for line in project.table("dependency-groups").items(group) if isinstance(line, str))
        yield from _from_table(project.table("tool", "poetry", "group", group, "dependencies"))
    yield from _from_table(project.table("tool", "poetry", "dev-dependencies"))
    yield from project.table("tool", "uv").texts("dev-dependencies")
    if manager == "imports":
        yield from _from_imports(source, source.named(".py"))
    if any(posixpath.basename(name).startswith("test_") for name in source.named(".py")):
        yield "pytest"


def _with_wheels(line: str) -> str:
    name = name_of(line)
    if name == "psycopg":
        return re.sub(r"^[\w-]+(\[[^\]]*\])?", "psycopg[binary,pool]", line)
    return re.sub(r"^[\w.-]+", WITH_WHEELS[name], line) if name in WITH_WHEELS else line


def _locked(lock: Table, requirements: list[str]) -> list[str]:
    """The lock's versions, unless the requirements have moved on without it."""
    versions: dict[str, list[str]] = {}
    for package in lock.tables("package"):
        name, version = package.text("name"), package.text("version")
        if name and version and not {"editable", "virtual", "git"} & package.table("source").values.keys():
            versions.setdefault(canonicalize_name(name), []).append(version)
    pins = {name: found[0] for name, found in versions.items() if len(found) == 1}
    for line in requirements:
        try:
            if name_of(line) in pins and not Requirement(line).specifier.contains(pins[name_of(line)], True):
                return []
        except (ValueError, RecursionError):
            continue
    return [f"{name}=={version}" for name, version in sorted(pins.items())]
