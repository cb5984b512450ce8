"""One module per failure class, named by the class's id."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.proof.probes import FailureClass


@cache
def failure_classes() -> dict[str, "FailureClass"]:
    """In the order in which they run."""
    found = {module.name: import_module(f"{__name__}.{module.name}").CLASS for module in iter_modules(__path__)}
    return dict(sorted(found.items(), key=lambda entry: entry[1].stage))
