"""All sixteen tools through the official Python and TypeScript clients, over both transports."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from app.server import create_app
from app.settings import Settings
from tests.mcp.clients import over_http, over_stdio, python_client, typescript_client
from tests.mcp.support import PETS, PROBE, SEATS, SIXTEEN, files_of, together
from tests.service.harness import DIFF, call, ok, serving, until


def read(url):
    return Path(urlsplit(url).path).read_text() if url.startswith("file:") else httpx.get(url, trust_env=False).text


def tour_the_twins(agent):
    route = agent("guide", intent=SEATS)
    assert (route["spec"], route["workflow"]) == ("paddle", "change_seats")
    run, pattern = (agent(action["tool"], **action["args"]) for action in route["next_actions"][:2])
    assert run["passed"] and "says nothing about your app" in run["note"]
    assert (pattern["pattern_id"], pattern["provider"], pattern["confirmed"]) == ("entitlement_drift", "paddle", True)
    assert (pattern["state"], pattern["green_allowed"]) == ("pattern_proven_fix_unproven", False)
    assert "def sets_the_quantity" in read(pattern["receipt_url"])

    sandbox = {"sandbox_id": run["sandbox_id"]}
    assert call(run["credentials"], "GET", "/products").status_code == 200
    assert agent("set_scenario", **sandbox, scenario="Rate-Limited")["active_scenario"] == "rate_limited"
    assert call(run["credentials"], "GET", "/products").status_code == 429
    assert agent("list_scenarios", **sandbox)["active_scenario"] == "rate_limited"
    assert not agent("run_workflow", **sandbox, workflow_name="change_seats")["passed"]
    agent("set_scenario", **sandbox, scenario="default")
    listed = agent("list_workflows", spec_slug="paddle")
    assert "webhook_retries" in [scenario["id"] for scenario in listed["scenarios"]]
    assert agent("run_all_workflows", **sandbox)["passed"] == len(listed["workflows"])
    assert agent("list_runs", **sandbox, limit=1)["total"] == len(listed["workflows"]) + 2

    attached = agent("submit_proof", **sandbox, flow_run_id=run["flow_run_id"], proofs=[PROBE])
    assert not attached["green_allowed"] and "Reported by the caller" in read(attached["receipt_url"])
    imported = agent("import_spec", content=PETS)
    assert call(imported, "POST", "/pets", json={}).status_code == 201
    assert [spec["id"] for spec in agent("list_specs", filter="PETS")["specs"]] == [imported["spec_id"]]
    assert agent("coach", intent="take payments with Stripe")["default_option"] == "accept_payment"


@pytest.mark.parametrize(
    ("language", "transport"),
    [
        ("python", "stdio"),
        ("typescript", "http"),
        pytest.param("python", "http", marks=pytest.mark.slow),
        pytest.param("typescript", "stdio", marks=pytest.mark.slow),
    ],
)
def test_every_tool(language, transport, server, case, cache, tmp_path, request):
    target = over_stdio(case.app, tmp_path, cache) if transport == "stdio" else over_http(server, f"{language}@a.test")
    project = {} if transport == "stdio" else {"files": files_of(case.app)}
    untouched = files_of(case.app)
    connected = (
        python_client(target)
        if language == "python"
        else typescript_client(request.getfixturevalue("node_project"), target)
    )
    with connected as agent:
        _, proof, found, fix = together(
            lambda: tour_the_twins(agent),
            lambda: agent("prove_fix", diff=case.fix.read_text(), bug=case.bug, **project),
            lambda: agent("find_bugs", **project),
            lambda: agent("fix_bug", bug=case.bug, **project),
        )

    assert agent.called == SIXTEEN <= set(agent.tools)
    assert (proof["verdict"], proof["green_allowed"], proof["pattern"]) == ("proven", True, case.pattern)
    assert case.pattern in [finding["pattern"] for finding in found["findings"] if finding["confirmed"]]
    assert fix["pattern"] == case.pattern and fix["green_allowed"] == bool(fix["diff"])
    assert agent.progress and files_of(case.app) == untouched
    assert all({"readOnlyHint", "destructiveHint"} <= set(tool["annotations"]) for tool in agent.tools.values())


@pytest.mark.parametrize("client", ["python", "python with a handshake", "typescript", "through stdio"])
def test_cancelling_a_call_stops_its_job(client, server, engine, cache, tmp_path, request):
    engine.go.clear()
    target = over_http(server, "impatient@example.com")
    if client == "through stdio":
        key = target["headers"]["authorization"].split()[1]
        target = over_stdio(tmp_path, tmp_path, cache, TWINPROOF_BASE_URL=server.url, TWINPROOF_API_KEY=key)
    connected = (
        typescript_client(request.getfixturevalue("node_project"), target)
        if client == "typescript"
        else python_client(target, mode="legacy" if "handshake" in client else "auto")
    )
    with connected as agent:
        assert "thrown" in agent.send(
            "prove_fix", {"diff": DIFF, "files": {"app.py": "send()\n"}}, "Booting both trees"
        )
        until(engine.stopped.is_set)
    assert ok(server.account("impatient@example.com").get("/api/jobs"))[0]["status"] == "cancelled"


def test_mistakes_get_the_cause_and_the_near_matches(server):
    with python_client(over_http(server)) as agent:
        assert "prove_fix" in agent.refusal("proof_fix")
        assert "Did you mean workflow_name" in agent.refusal("quickrun", spec_slug="stripe", workflow="checkout")
        assert "accept_payment" in agent.refusal("quickrun", spec_slug="stripe", workflow_name="acept_payment")
        assert "stripe" in agent.refusal("list_workflows", spec_slug="strpe")
        assert "entitlement_drift" in agent.refusal("verify_behavior", bug_pattern_id="entitlement_drif")
        assert "rate_limit_unhandled" in agent.refusal("prove_fix", diff=DIFF, files={"a": ""}, scenario="rate_limit")
        for tool, arguments in {"find_bugs": {}, "fix_bug": {"bug": "x"}, "prove_fix": {"diff": DIFF}}.items():
            refusal = json.loads(agent.refusal(tool, path=".", **arguments))
            assert "no `path`" in refusal["reason"] and "`files`" in refusal["next_step"]


@pytest.mark.parametrize("key", [None, "fsk_unknown"])
def test_a_caller_without_a_good_key_is_told_where_to_get_one(server, key):
    answer = server.client(key).post("/mcp/v1", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"})

    assert answer.status_code == 401 and f"{server.url}/keys" in answer.json()["detail"]
    metadata = re.search(r'resource_metadata="(.*?)"', answer.headers["www-authenticate"])[1]
    assert ok(server.client().get(metadata))["resource"] == f"{server.url}/mcp/v1"


def recent_node():
    for node in filter(None, (shutil.which("node"), shutil.which("node", path=Path(sys.prefix) / "node/bin"))):
        if int(subprocess.check_output([node, "-p", "parseInt(process.versions.node)"])) >= 22:
            return node
    pytest.skip("The conformance suite needs Node.js 22")


def test_the_conformance_checks_that_apply(node_project, tmp_path, monkeypatch):
    """The others need capabilities that aren't offered, or tools of the suite's own."""
    node, authorization = recent_node(), []

    def with_key(backend):
        app = create_app(backend)

        # The suite has no option for a header.
        async def keyed(scope, receive, send):
            await app(scope | {"headers": [*scope.get("headers", ()), *authorization]}, receive, send)

        return keyed

    def check(scenario):
        suite = node_project / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
        command = [node, suite, "server", "--url", target["url"], "--scenario", scenario]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    monkeypatch.setattr("tests.service.harness.create_app", with_key)
    scenarios = ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]
    with serving(Settings(home=tmp_path, workers=0)) as local:
        target = over_http(local)
        authorization.append((b"authorization", target["headers"]["authorization"].encode()))
        for result in together(*(lambda name=name: check(name) for name in scenarios)):
            assert result.returncode == 0 and re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", result.stdout), (
                result.stdout
            )
