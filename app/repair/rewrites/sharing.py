"""Makes a name from one place usable in another."""

import posixpath
import re

from app.repair.rewrites.imports import imported, imports_of
from app.repair.rewrites.patch import DoesNotFit, Patch, need
from app.repair.syntax.node import Module, Node, first


def root_of(node: Node) -> Node:
    """The name with which a chain begins."""
    while node.kind in ("call", "member", "subscript"):
        node = node.target if node.kind == "call" else node.receiver
    return node


def declaration_of(name: Node) -> Node:
    """The parameter, assignment or `with` that binds a local name. NOTHING for a top-level one."""
    for scope in (each for each in name.ancestors() if each.kind == "function"):
        opened = (each for each in scope.all("with") if each.child(0).says(rf"\bas {re.escape(name.text)}\b"))
        assigned = (each for each in scope.all("assign") if name.text in bound_by(each) and each.function is scope)
        if found := first([*(each for each in scope.parameters if each.variable == name.text), *opened, *assigned]):
            return found
    return first([])


def bound_by(node: Node) -> set[str]:
    targets = [each.left for each in node.all("assign") if each.left.kind not in ("member", "subscript")]
    return {name.text for target in targets for name in target.all("name")}


def is_visible(name: Node, place: Node) -> bool:
    """A top-level name counts, since `share` can bring it."""
    declared = declaration_of(name)
    if name.text in ("self", "this"):
        return place in first(each for each in name.ancestors() if each.kind == "class")
    if declared.kind == "with":
        return place in declared.body
    if declared.kind == "assign":
        return declared.end <= place.start and place in (
            declared.function if place.python else declared.statement.parent
        )
    return not declared or place in declared.function


def share(patch: Patch, name: str, home: Module, user: Module, *, new: bool = False) -> None:
    """Import into `user` a top-level name that `home` defines or imports. A new one is the caller's to export."""
    if home is user or name in imported(user) or name in ("self", "this"):
        return
    if entry := imported(home).get(name):
        _copy_import(patch, entry, name, user)
        return
    if not new:
        _export(patch, home, name)
    stem = re.escape(re.sub(r"(/index|/__init__)?\.\w+$", "", home.path).rpartition("/")[2])
    if user.python:
        known = first(each for each in imports_of(user) if each.says(rf"^from \S*\b{stem} import"))
        patch.require(user, known.field("module_name").text or _dotted_path(home, user), name)
    else:
        paths = (first(each.all("string")).value for each in imports_of(user))
        named = next((path for path in paths if re.search(rf"/{stem}(\.\w+)?$", path)), "")
        patch.require(user, named or _relative_path(home.path, user), name)


def define_beside(patch: Patch, near: Node, name: str, code: str, user: Module) -> None:
    """Add a top-level function to the file of `near`, for `user` to call."""
    apart = near.module is not user and not near.python
    listed = _exports(near.module)
    if apart and listed:
        patch.add_item(listed, name)
    elif apart:
        code = f"export {code}" if near.module.root.says(r"(?m)^export ") else f"{code}\nexports.{name} = {name};"
    patch.define(near, code)
    share(patch, name, near.module, user, new=True)


def _exports(module: Module) -> Node:
    found = (each.right for each in module.root.all("assign") if each.left.text == "module.exports")
    return first(each for each in found if each.kind == "object")


def _export(patch: Patch, home: Module, name: str) -> None:
    if home.python or home.root.says(
        rf"export\s+((async )?function|const|let|\{{[^}}]*)\s*\b{name}\b|exports\.{name}\b"
    ):
        return
    if listed := _exports(home):
        if not listed.says(rf"\b{name}\b"):
            patch.add_item(listed, name)
        return
    need(home.root.says(r"(?m)^export "))
    patch.prefix(
        need(first(each for each in home.root.children if each.says(rf"^((async )?function|const) {name}\b"))),
        "export ",
    )


def _copy_import(patch: Patch, entry: Node, name: str, user: Module) -> None:
    statement, folder = entry.statement, posixpath.dirname(entry.module.path)
    if entry.python:
        package = statement.field("module_name").text
        if package.startswith(".") and folder != posixpath.dirname(user.path):
            raise DoesNotFit
        patch.require(user, *((package, name) if package else (name,)))
        return
    written = path = first(statement.all("string")).value
    if path.startswith("."):
        path = _relative_path(posixpath.normpath(posixpath.join(folder, path)), user, as_written=True)
    if entry.parent.raw in ("named_imports", "object_pattern"):
        patch.require(user, path, name)
    else:
        patch.after(need(imports_of(user))[-1], statement.text.replace(written, path))


def _dotted_path(home: Module, user: Module) -> str:
    path = home.path.removesuffix(".py").removesuffix("/__init__")
    if posixpath.dirname(home.path) == posixpath.dirname(user.path) and user.root.says(r"(?m)^from \."):
        return "." + posixpath.basename(path)
    return path.removeprefix("src/").replace("/", ".")


def _relative_path(path: str, user: Module, *, as_written: bool = False) -> str:
    relative = posixpath.relpath(path, posixpath.dirname(user.path) or ".")
    if user.typed and not as_written:
        suffix = re.search(r"""from ["']\.[^"']*?(\.[jt]s)["']""", user.text)
        relative = re.sub(r"\.tsx?$", suffix[1] if suffix else "", relative)
    return relative if relative.startswith(".") else f"./{relative}"
