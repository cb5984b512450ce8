"""Runs a patch once a module has been imported, so that the agent imports nothing for the app."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

TREE = "/app/"


def is_app_file(path: object) -> bool:
    return isinstance(path, str) and path.startswith(TREE) and "/site-packages/" not in path


class Finder:
    def __init__(self) -> None:
        self.patches: dict[str, list[Callable[[Any], None]]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.patches:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_and_patch(module: Any) -> None:
            load(module)
            for patch in self.patches[name] if module.__name__ == name else ():
                patch(module)

        spec.loader.exec_module = load_and_patch  # type: ignore[method-assign]
        return spec


_finder = Finder()
sys.meta_path.insert(0, _finder)


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
    else:
        _finder.patches.setdefault(name, []).append(patch)
