"""Finds the app in a tree, and plans how to run it."""

import posixpath
import re
from collections.abc import Iterator

from app.errors import BadInput
from app.proof.ports import CannotRun, Launch
from workers.runtime.fileset import FileSet
from workers.runtime.stacks import deno, examples, node, node_packages, python, services
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.plan import BootPlan, NodePackages

PYTHON_MARKERS = ("requirements.txt", "pyproject.toml", "Pipfile", "manage.py")
PROVIDER_WORDS = re.compile(r"(?i)webhook|stripe|paddle|clerk|twilio|resend|descope")
MAX_DEPTH = 3
READ_BY_NAME = (*PYTHON_MARKERS[:3], "uv.lock", "poetry.lock", "package.json", *node_packages.LOCKS, "Procfile")


def plan(tree: FileSet, launch: Launch, *, dev: bool = False, lean: bool = True) -> BootPlan:
    """With `dev`, the plan is for running a command, and a tree that starts no server will do.

    With `lean`, a framework's front end is left out of the build.
    """
    lean = lean and not dev and not launch.build
    plans = list(_candidates(tree.as_usually_saved(READ_BY_NAME), launch, dev, lean))
    usable = [found for found in plans if found.start or launch.start] or (plans if dev else [])
    if not usable:
        raise BadInput(
            cause="No app was found: nothing here starts a Python or Node server, or holds Supabase Edge Functions.",
            next_step="Give the folder that holds the server, or put its start command in twinproof.yaml.",
        )
    chosen = max(usable, key=lambda found: _likelihood(found, launch))
    if chosen.runtime == "node" and isinstance(chosen.packages, NodePackages):
        node.complete(chosen, chosen.packages, launch, lean=lean)
    if launch.start:
        chosen.start = launch.start
    if launch.build:
        chosen.build = [launch.build]
    if launch.setup:
        chosen.setup = list(launch.setup)
    examples.copy_settings(chosen)
    services.add(chosen, launch)
    others = [found.directory or "the root" for found in usable if found.directory != chosen.directory and found.start]
    if others:
        chosen.notes.append(f"Only the app in {chosen.directory or 'the root'} was run, not {', '.join(others)}.")
    return chosen


def _candidates(tree: FileSet, launch: Launch, dev: bool, lean: bool) -> Iterator[BootPlan]:
    broken, found_one = None, False
    for directory in _directories(tree, launch):
        source = tree.under(directory)
        nested = any(name.count("/") for name in source.code(*PYTHON_MARKERS, "package.json"))
        is_python = any(name.lower() in map(str.lower, PYTHON_MARKERS) for name in source.files)
        is_node = "package.json" in source
        bare = not (is_python or is_node) and (not nested or launch.directory is not None)
        try:
            plans = [
                deno.plan(tree, directory, launch.changed),
                python.plan(tree, directory, dev=dev) if is_python or bare or _has_unlisted_python(source) else None,
                node.plan(tree, directory, dev=dev, lean=lean) if is_node or bare else None,
            ]
        except CannotRun as error:
            broken = broken or error
            continue
        found_one |= any(found and found.start for found in plans)
        yield from filter(None, plans)
    if broken and not found_one:
        raise broken


def _has_unlisted_python(source: FileSet) -> bool:
    return bool(source.code(".py")) and not source.code(*PYTHON_MARKERS)


def _directories(tree: FileSet, launch: Launch) -> list[str]:
    if launch.directory is not None:
        directory = posixpath.normpath(launch.directory).removeprefix("./").removesuffix(".")
        if directory and directory not in tree.files:
            raise BadInput(cause=f"The app has no folder {launch.directory}.", next_step="Correct twinproof.yaml.")
        return [directory]
    folders = [posixpath.dirname(name) for name in tree.code(*PYTHON_MARKERS, "package.json")]
    folders += [name.removesuffix(deno.FUNCTIONS).rstrip("/") for name in tree.files if name.endswith(deno.FUNCTIONS)]
    return list(dict.fromkeys(["", *(f for f in folders if f.count("/") < MAX_DEPTH and deno.FUNCTIONS not in f)]))


def _likelihood(found: BootPlan, launch: Launch) -> tuple[bool, bool, bool, int, int, int]:
    """Of a server and its front end, the one that deals with providers is the app."""
    source = found.source.under(found.directory)
    if found.routes:
        text = "\n".join(route.source for route in found.routes if route.method != "GET")
    else:
        text = source.joined(source.code(*((".py",) if found.runtime == "python" else (".js", ".ts", ".mjs", ".cjs"))))
    started_by_python = bool(re.search(r"python|uvicorn|gunicorn|flask|fastapi", launch.start or ""))
    fits_command = not launch.start or started_by_python == (found.runtime == "python")
    words = {word.lower() for word in PROVIDER_WORDS.findall(text)}
    return (
        fits_command,
        bool(found.start) and not found.doubtful,
        (found.directory, found.runtime) == launch.like and bool(words),
        _nearness(found, launch) if words else -1,
        len(words),
        -len(found.directory),
    )


def _nearness(found: BootPlan, launch: Launch) -> int:
    """The length of the innermost of the app's folders that holds changed code of its language, or -1."""
    folders = [found.in_tree(deno.FUNCTIONS)] if found.runtime == "deno" else found.folders()
    code = [name for name in launch.changed if name.endswith((".py",) if found.runtime == "python" else SCRIPTS)]
    holding = (folder for folder in folders if any(name.startswith(f"{folder}/".lstrip("/")) for name in code))
    return max(map(len, holding), default=-1)
