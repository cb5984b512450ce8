"""The curated workflows and scenarios."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import yaml

from app import providers
from app.data import data_dir
from app.errors import NotFound
from app.flows.model import Scenario, Workflow
from app.names import folded_name
from app.plain_yaml import SafeLoader
from app.twin.provider import Provider

Named = TypeVar("Named", Workflow, Scenario)


def _entries(file: Path, key: str) -> list[Any]:
    if not file.is_file():
        return []
    return yaml.load(file.read_bytes(), SafeLoader)[key]


@cache
def _workflows(provider: str) -> tuple[Workflow, ...]:
    providers.fingerprint(provider)
    return tuple(map(Workflow.model_validate, _entries(data_dir("specs") / provider / "workflows.yaml", "workflows")))


@cache
def _scenarios() -> tuple[Scenario, ...]:
    files = sorted((data_dir("specs") / "scenarios").glob("*.yaml"))
    return tuple(Scenario.model_validate(entry) for file in files for entry in _entries(file, "scenarios"))


def workflows(provider: str) -> list[Workflow]:
    return list(_workflows(provider))


def workflow(provider: str, name: str) -> Workflow:
    return pick(workflows(provider), name, "workflow")


def scenarios(provider: Provider) -> list[Scenario]:
    """Those that can happen to this provider, `default` first."""
    stories = {None, *(story.__name__ for story in provider.stories)}
    return sorted((one for one in _scenarios() if one.needs in stories), key=lambda one: one.id != "default")


def scenario(provider: Provider, name: str) -> Scenario:
    return pick(scenarios(provider), name, "scenario")


def pick(choices: Sequence[Named], name: str, what: str) -> Named:
    by_id = {folded_name(choice.id): choice for choice in choices}
    if folded_name(name) in by_id:
        return by_id[folded_name(name)]
    near = get_close_matches(folded_name(name), by_id, n=1)
    hint = (
        f"Did you mean {by_id[near[0]].id!r}?" if near else f"Use one of: {', '.join(one.id for one in choices[:30])}."
    )
    raise NotFound(cause=f"The {what} {name!r} was not found.", next_step=hint)
