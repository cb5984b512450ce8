"""Structural rules: where in the source each failure class may be."""

import logging
from dataclasses import dataclass

from app.repair.rules import (
    delivery,
    digests,
    gatekeepers,
    hygiene,
    news,
    payments,
    requests,
    signatures,
    state,
    tokens,
)
from app.repair.rules.suspicion import PLACE, RULES, App, Suspicion
from app.repair.syntax.program import MOST_MODULES, Program
from app.repair.syntax.server import server_files
from app.source.files import Source

__all__ = [
    "Inspection",
    "delivery",
    "digests",
    "gatekeepers",
    "inspect",
    "news",
    "payments",
    "requests",
    "signatures",
    "state",
    "tokens",
]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspection:
    app: App
    suspicions: list[Suspicion]
    """The weightiest first."""
    skipped: dict[str, str]
    files: int
    failed_rules: list[str]


def inspect(source: Source) -> Inspection:
    files = server_files(source.files)
    broken = {file.path: line for file in files if (line := hygiene.syntax_error(file))}
    program = Program(source, [file for file in files if file.path not in broken])
    app, failed = App(program), []
    suspicions = list(hygiene.secrets(source))
    for name, (patterns, finder) in RULES.items():
        try:
            matches = {(match.node, match.topic): match for match in finder(app) if match.node}
        except Exception:
            # Users' syntax is endless. One rule that trips must not cost the others' findings.
            _log.debug("the rule %s failed", name, exc_info=True)
            failed.append(name)
            continue
        for (node, _), match in matches.items():
            for pattern in patterns:
                weight = match.weight if pattern == patterns[0] else PLACE
                suspicions.append(
                    Suspicion(pattern, name, *match.at, match.summary, weight, match.topic, node, match.parts)
                )
    skipped = source.skipped | {path: f"Twinproof's parser stops at line {line}" for path, line in broken.items()}
    skipped |= {module.path: f"the rules follow {MOST_MODULES} files at most" for module in program.left_out}
    suspicions.sort(key=lambda each: (-each.weight, each.rule in RULES and each.pattern != RULES[each.rule][0][0]))
    return Inspection(app, suspicions, skipped, len(program.everything), failed)
