"""docs/limits.md has every limit, with the code's value, and each has a test."""

import dataclasses
import inspect
import pkgutil
import re
from pathlib import Path

import pytest
from pydantic import BaseModel, TypeAdapter

from app.settings import Settings
from tests.limits.table import ROOT, ROWS
from workers.runtime.limits import Limits

UNSEEN = {
    "app.twin.store.MAX_KEY": "a longer key is hashed",
    "workers.runtime.relay.tls.MAX_HOSTS": "the size of a cache",
    "workers.inside.supervisor.agents.MAX_STACKS": "call stacks only help to locate a finding",
    "workers.inside.supervisor.pacing.MAX_TICKS": "how a poller is paced, which docs/runners.md gives",
}
"""Constants named like limits that no user can run into."""

_CONTRACT = "workers/test_contract.py::test_an_app_that_passes_a_limit_is_stopped_and_told_why"
_ANONYMOUS = "service/test_accounts.py::test_anonymous_quotas_count_per_machine_and_per_address"
_RATES = "service/test_accounts.py::test_one_tenants_rate_limit_leaves_another_alone"
TESTED_ELSEWHERE = {
    **{f"workers.runtime.limits.Limits.{name}": _CONTRACT for name in ("memory", "tasks", "disk", "output")},
    "workers.runtime.limits.Limits.seconds": "workers/test_contract.py::test_the_life_of_a_container_is_limited",
    "workers.runtime.limits.Limits.settle_seconds": "workers/test_contract.py::test_a_request_that_hangs_gets_no",
    "workers.runtime.stores.mariadb.MAX_ROWS": "workers/test_databases.py::test_mariadb_is_migrated",
    "workers.runtime.stores.mongodb.MAX_DOCUMENTS": "workers/test_databases.py::test_mongodb_is_read",
    "workers.runtime.stacks.plan.MAX_PASSED_OVER": "workers/test_databases.py::test_migrations_that_do_not_replay",
    "app.proof.engine.MOST_IN_A_STAGE": "proof/test_own_cases.py::test_histories_past_the_limit_are_counted",
    "workers.runtime.running.FOR_AN_IDLE_APP": "workers/test_measuring.py::test_a_handler_that_forgets_to_answer",
    "workers.runtime.install.absent.MOST_ABSENT": "workers/test_install.py::test_too_many_packages_that_the_registry",
    "app.proof.explore.search.MOST_NO_ANSWERS": "drive/test_exploring.py::test_a_route_that_ends_the_process",
    "workers.jobs.warm.MOST_KEPT": "proof/test_reuse.py::test_other_content_another_tenant",
    "workers.jobs.warm.KEPT_SECONDS": "proof/test_reuse.py::test_a_kept_tree_is_closed",
    "app.settings.Settings.requests_at_once": "service/test_admission.py::test_api_requests_past_the_limit",
    "app.settings.Settings.twin_calls_at_once": "service/test_admission.py::test_a_tenant_gets_half_of_the_places",
    "app.accounts.grants.ACCESS_SECONDS": "mcp/test_oauth.py::test_the_official_client_signs_in_once",
    "app.accounts.grants.REFRESH_SECONDS": "mcp/test_oauth.py::test_a_token_is_short_lived",
    "app.tools.oauth_clients.MAX_DOCUMENT_BYTES": "mcp/test_oauth.py::test_a_client_may_be_named",
    "app.runs.records.MAX_KEPT_DIFF": "service/test_defaults.py::test_a_huge_diff",
    "app.tools.fields.MAX_NESTING": "service/test_defaults.py::test_deep_json",
    "app.runs.sandboxes.ANONYMOUS_SECONDS": "service/test_accounts.py::test_an_anonymous_sandbox_takes_no_calls",
    "app.proof.standins.buckets.MAX_HELD_BYTES": "drive/test_stand_ins.py::test_s3_holds_what_it_is_given",
    "app.runs.jobs.MAX_WAIT_SECONDS": "service/test_jobs.py::test_a_job_that_no_worker_takes_ends",
    "app.runs.jobs.MAX_ATTEMPTS": "service/test_jobs.py::test_a_job_that_keeps_killing_workers_ends",
    "app.runs.retention.JOB_DAYS": "releases/test_releases.py::test_ten_years_on_only_the_job_is_gone",
    "app.settings.Settings.requests_per_minute": _RATES,
    "app.settings.Settings.twin_calls_per_minute": _RATES,
    "app.settings.Settings.sandboxes_per_day": _ANONYMOUS,
    "app.settings.Settings.anonymous_percent": _ANONYMOUS,
    "app.settings.Settings.machines_per_address": _ANONYMOUS,
    "app.settings.Settings.waiting_jobs": "service/test_jobs.py::test_unfinished_jobs_are_capped_per_tenant",
    "app.settings.Settings.sandbox_megabytes": "service/test_sandboxes.py::test_a_full_sandbox_says_so",
    "app.settings.Settings.anonymous_evidence_days": "service/test_accounts.py::test_signing_in_claims_a_machines_runs",
}


def value_in_code(name):
    """None for a number inside a function, which its test meets from both sides."""
    if ":" in name:
        file, constant = name.split(":")
        return int(re.search(rf"\b{constant} = ([\d_]+)", (ROOT / file).read_text("utf-8"))[1])
    path, _, last = name.rpartition(".")
    holder = pkgutil.resolve_name(path)
    if inspect.isclass(holder) and issubclass(holder, BaseModel):
        return _bound(holder.model_json_schema()["properties"][last])
    found = getattr(holder, last)
    if isinstance(found, int | float):
        return found
    return None if inspect.isfunction(found) else _bound(TypeAdapter(found).json_schema())


def _bound(schema):
    schema = schema.get("anyOf", [schema])[0]
    return next(schema[key] for key in ("maxItems", "maxLength", "maxProperties", "maximum") if key in schema)


def test_each_value_is_the_codes():
    assert len(dict(ROWS)) == len(ROWS)
    assert [(name, value) for name, value in ROWS if value_in_code(name) not in (value, None)] == []


def test_no_limit_is_missing():
    names = {f"workers.runtime.limits.Limits.{field.name}" for field in dataclasses.fields(Limits)}
    names |= {
        f"app.settings.Settings.{f.name}" for f in dataclasses.fields(Settings) if re.search("_per_|_at_once", f.name)
    }
    for file in (file for folder in ("app", "workers") for file in (ROOT / folder).rglob("*.*")):
        path = file.relative_to(ROOT)
        if file.suffix in (".py", ".cjs") and "providers" not in path.parts:
            module = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
            is_agent = path.parts[:3] in (("workers", "inside", "python"), ("workers", "inside", "node"))
            for constant in re.findall(r"(?m)^(?:const )?(MAX_\w+) = ", file.read_text("utf-8")):
                names.add(f"{path}:{constant}" if is_agent else f"{module}.{constant}")
    assert names - dict(ROWS).keys() == UNSEEN.keys(), "Give a new limit a row in docs/limits.md, and a test."


def test_each_limit_has_a_test():
    here = Path(__file__)
    tests = "".join(file.read_text("utf-8") for file in here.parent.glob("test_*.py") if file != here)
    assert [name for name, _ in ROWS if f'"{name}"' not in tests and name not in TESTED_ELSEWHERE] == []


@pytest.mark.parametrize("test", sorted(set(TESTED_ELSEWHERE.values())))
def test_the_tests_elsewhere_exist(test):
    file, name = test.split("::")
    assert f"def {name}" in (ROOT / "tests" / file).read_text("utf-8")
