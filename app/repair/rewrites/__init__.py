"""Syntax-aware rewrites: from what a rule matched to diffs in the file's own style."""

import logging
from collections.abc import Iterator, Sequence
from importlib import import_module
from inspect import signature

from app.repair.rewrites.candidate import REWRITES, Candidate, Rewriter
from app.repair.rewrites.patch import DoesNotFit, Patch
from app.repair.rules.suspicion import LIKELY, App, Suspicion

# Importing a module registers its rewrites, and the earlier ones are tried first.
for _module in (
    "claims",
    "models",
    "events",
    "delivery",
    "signatures",
    "bodies",
    "admission",
    "ordering",
    "state",
    "news",
    "payments",
    "requests",
    "paging",
    "tokens",
):
    import_module(f"{__name__}.{_module}")

_log = logging.getLogger(__name__)


def strategies() -> list[str]:
    """The names that `fix_pattern` takes."""
    return sorted({name for name, _, _ in REWRITES})


def candidates(app: App, suspicions: Sequence[Suspicion], strategy: str | None = None) -> Iterator[Candidate]:
    """Distinct diffs for one class's suspicions, in their order. A fault in several places gets one diff for all."""
    seen = {""}
    for found, groups in _attempts(suspicions):
        for name, rules, rewriter in REWRITES:
            for places in groups if found.rule in rules and strategy in (None, name) else []:
                diff = _diff(app, rewriter, places)
                if diff not in seen:
                    seen.add(diff)
                    yield Candidate(found.pattern, name, rewriter.__doc__ or "", diff)


def _attempts(suspicions: Sequence[Suspicion]) -> Iterator[tuple[Suspicion, list[list[Suspicion]]]]:
    """Each place alone, then with the others of its rule. Any call to a provider may be throttled."""
    for found in suspicions:
        alike = [each for each in suspicions if each.rule == found.rule]
        everywhere = [alike] if found.rule == "throttling_unhandled" else []
        yield found, [[found], [each for each in alike if each.weight >= LIKELY], *everywhere]


def _diff(app: App, rewriter: Rewriter, places: Sequence[Suspicion]) -> str:
    patch, wanted = Patch(app), signature(rewriter).parameters
    try:
        for found in places:
            parts = found.parts | {"topic": found.topic}
            rewriter(patch, found.node, **{name: part for name, part in parts.items() if name in wanted})
        return patch.diff()
    except DoesNotFit:
        return ""
    except Exception:
        _log.debug("the rewrite %s failed", rewriter.__name__, exc_info=True)
        return ""
