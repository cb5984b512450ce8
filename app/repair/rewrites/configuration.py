"""Finds or adds an app's settings and dependencies."""

import re

from app.repair.rewrites.patch import Patch
from app.repair.syntax.node import Node
from app.text import decode


def add_variable(patch: Patch, name: str) -> None:
    """List a new environment variable in the app's example file."""
    example = next((file for file in patch.program.source.env_files if file.suffix in (".example", ".sample")), None)
    if example and name not in (text := decode(example.read_bytes())):
        patch.write(example.relative_to(patch.program.source.root).as_posix(), f"{text.rstrip()}\n{name}=\n")


def environment(patch: Patch, near: Node, wanted: str, default: str) -> str:
    """An expression for a setting: one that the app already reads, or else a new variable."""
    for node in near.module.root.all("assign"):
        if (
            not node.function
            and node.left.kind == "name"
            and (node.left.says(wanted) or node.right.says(rf"env\w*\W+(get\W+)?\w*({wanted})"))
            and not node.right.calls(r"^[A-Z]\w+Client$")
        ):
            return node.left.text
    for node in near.module.root.all("member", "name"):
        if re.fullmatch(rf"((settings|config|env)\.\w*({wanted})\w*|(?-i:[A-Z_]*)({wanted}))", node.text, re.I) and (
            node.kind == "member" or node.up("import") or node.parent.raw == "object_pattern"
        ):
            return node.text
    known = re.search(
        rf"""(?:env\.|(?:environ|getenv|env\.get)\W+(?:get\W+)?)(\w*(?:{wanted})\w*)""", patch.program.source.code, re.I
    )
    name = known[1] if known else default
    add_variable(patch, name)
    if near.python:
        patch.require(near.module, "os")
        return f'os.environ["{name}"]'
    sure = "!" if near.module.typed else ""
    return f'Deno.env.get("{name}"){sure}' if near.module.root.says(r"\bDeno\.") else f"process.env.{name}{sure}"


def add_dependency(patch: Patch, near: Node, package: str, version: str) -> None:
    root = patch.program.source.root
    names = ("requirements.txt", "pyproject.toml") if near.python else ("package.json",)
    folders = [folder for folder in (root / near.module.path).parents if folder.is_relative_to(root)]
    file = next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)
    if file is None or re.search(rf"(?i)\b{package}\b", text := decode(file.read_bytes())):
        return
    if file.suffix == ".txt":
        changed = f"{text.rstrip()}\n{package}{version}\n"
    elif file.suffix == ".toml":
        changed = re.sub(r"(?m)^(dependencies\s*=\s*\[)(\s*)", rf'\1\2"{package}{version}",\2', text, count=1)
    else:
        changed = re.sub(r'("dependencies":\s*\{)(\s*)', rf'\1\2"{package}": "{version}",\2', text, count=1)
    patch.write(file.relative_to(root).as_posix(), changed)
