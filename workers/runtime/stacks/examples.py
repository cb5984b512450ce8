"""A file of settings that each developer makes from an example, and that git never sees."""

import posixpath
import re

from workers.runtime.fileset import FileSet
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.plan import BootPlan

_MARK = r"[._-](?:example|sample|template|dist)"
_KIND = r"\.(?:ya?ml|json|toml|ini|cfg|py|[cm]?js|ts)"
_EXAMPLE = re.compile(rf"(?i)(.*(?:settings|config|secrets|keys)\w*)(?:({_KIND}){_MARK}|{_MARK}({_KIND}))")


def copy_settings(plan: BootPlan) -> None:
    source = plan.source.under(plan.directory)
    examples = [found for name in source.files if name in source and (found := _EXAMPLE.fullmatch(name))]
    for example in examples:
        stem, kind = example[1], example[2] or example[3]
        if stem + kind not in source.files and stem not in source.files and _is_needed(source, stem, kind):
            plan.source |= FileSet({plan.in_tree(stem + kind): source.files[example[0]]})
            plan.notes.append(f"{example[0]} stood in for {stem}{kind}.")


def _is_needed(source: FileSet, stem: str, kind: str) -> bool:
    """A Python module that is imported inside a block, such as a `try`, is one that the app can do without."""
    name = re.escape(posixpath.basename(stem))
    imported = rf"(?m)^(from [\w.]*\b{name} import|(from \S+ )?import {name}\b)"
    named = rf"""/{name}["']|\b{name}{re.escape(kind)}["']"""
    code = source.joined(source.code(*((".py",) if kind == ".py" else (".py", *SCRIPTS))))
    return bool(re.search(imported if kind == ".py" else named, code))
