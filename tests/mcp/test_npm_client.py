"""The unmodified npm package fetchsandbox-mcp, with nothing changed but its base URL."""

import os
import re

import pytest

from tests.mcp.clients import typescript_client
from tests.mcp.support import PETS, PROBE, SEATS, SIXTEEN, together
from tests.proof.support import case_named
from tests.service.harness import UPLOAD, ok


@pytest.fixture(scope="module")
def agent(server, node_project, tmp_path_factory, case):
    """Signed in by the device flow. Its workspace holds both our cases and those beside the checkout."""
    assert server.url.startswith("http://127.0.0.1:")
    home = tmp_path_factory.mktemp("npm-home")
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "FETCHSANDBOX_BASE_URL": server.url}
    env["FETCHSANDBOX_WORKSPACE_ROOT"] = str(case.app.parents[4])
    program = str(node_project / "node_modules/fetchsandbox-mcp/dist/index.js")
    with typescript_client(node_project, {"command": "node", "args": [program], "cwd": str(home), "env": env}) as agent:
        invitation = agent.refusal("quickrun", spec_slug="stripe", workflow_name="accept_payment")
        code = re.search(rf"{server.url}/device\?code=([A-Z-]+)", invitation)[1]
        browser, csrf = server.browser("npm@example.com")
        assert browser.post("/device", data={"csrf": csrf, "code": code, "approve": "true"}).status_code == 303
        assert agent("quickrun", spec_slug="stripe", workflow_name="accept_payment")["status"] == "pass"
        assert "npm@example.com" in (home / ".fetchsandbox/credentials.json").read_text()
        yield agent


def tour_the_twins(agent, server):
    route = agent("guide", intent=SEATS)
    assert route["matched_bug_pattern"]["id"] == "entitlement_drift"
    run = agent(route["next_actions"][0]["tool"], **route["next_actions"][0]["args"])
    assert run["status"] == "pass" and run["steps_passed"] == run["steps_total"] > 0
    sandbox, flow = {"sandbox_id": run["sandbox_id"]}, {"flow_run_id": run["flow_run_id"]}

    pattern = agent("verify_behavior", bug_pattern_id="entitlement_drift", **sandbox, **flow)
    assert pattern["confirmed"] and "pattern_proven_fix_unproven" in pattern["disclaimer"]
    assert "def sets_the_quantity" in pattern["prove_instructions"]
    attached = agent("submit_proof", bug_pattern_id="entitlement_drift", proofs=[PROBE], **sandbox, **flow)
    assert (attached["green_allowed"], attached["proof_grade"], attached["probes"]) == (False, "self_reported", 1)
    assert "replay" in server.client().get(run["share_url"]).text

    assert "auth_failure" in str(agent("set_scenario", **sandbox, scenario="auth_failure"))
    assert agent("list_scenarios", **sandbox)["active_scenario"] == "auth_failure"
    assert agent("run_workflow", **sandbox, workflow_name="Change-Seats")["status"] == "fail"
    agent("set_scenario", **sandbox, scenario="default")
    assert "change_seats" in str(agent("list_workflows", spec_slug="paddle"))
    assert agent("run_all_workflows", **sandbox)["failed"] == 0
    assert run["flow_run_id"] in str(agent("list_runs", **sandbox))
    assert agent("import_spec", content=PETS)["spec_id"] in str(agent("list_specs", filter="pets"))
    talk = agent("coach", intent="send receipts with Resend")
    assert agent("coach", session_id=talk["session_id"], user_response="send_email")["credentials"]["api_key"]
    assert "[object" not in agent.refusal("verify_behavior", bug_pattern_id="nothing")


def test_every_tool(agent, server, case):
    path = str(case.app)
    _, proof, found, fix = together(
        lambda: tour_the_twins(agent, server),
        lambda: agent("prove_fix", path=path, diff=case.fix.read_text(), bug=case.bug),
        lambda: agent("find_bugs", path=path),
        lambda: agent("fix_bug", path=path, bug=case.bug),
    )

    assert agent.called == SIXTEEN == set(agent.tools)
    assert (proof["green_allowed"], proof["state"], proof["reproduced"]) == (True, "proven", True)
    assert case.pattern in [bug["pattern"] for bug in found["bugs"] if bug["confirmed"]]
    assert fix["engine"].startswith("twinproof") and ("Proven." in fix["prove_instructions"]) == bool(fix["diff"])


def test_only_the_fix_is_green(agent, shared):
    case = case_named("py-stripe-retry", shared / "cases")
    fix, *wrong = together(
        *(
            lambda diff=diff: agent("prove_fix", path=str(case.app), diff=diff.read_text(), bug=case.bug)
            for diff in case.diffs("fix", "wrong")
        )
    )

    assert (fix["green_allowed"], fix["state"]) == (True, "proven")
    assert wrong and all(not one["green_allowed"] and one["state"] in ("not_fixed", "regressed") for one in wrong)


def test_a_repeated_post_is_one_job_and_waiting_reads_as_running(server, engine):
    engine.go.clear()
    client = server.account("retries@example.com")
    jobs = [ok(client.post("/api/mcp/prove_fix", json=UPLOAD | {"bug": bug}))["job_id"] for bug in "aabc"]

    assert jobs[0] == jobs[1] and len(set(jobs)) == 3
    assert {ok(client.get(f"/api/mcp/jobs/{job}"))["status"] for job in jobs} == {"running"}
    for job in jobs:
        ok(client.post(f"/api/jobs/{job}/cancel"))
    ended = ok(client.get(f"/api/mcp/jobs/{jobs[0]}"))
    assert (ended["status"], ended["green_allowed"]) == ("error", False) and "cancelled" in ended["error"]


@pytest.mark.parametrize("route", ["validate_integration", "native_handoff/vs_1/vr_2", "tunnels"])
def test_newer_tools_are_refused_in_words(server, route):
    answer = server.client().post(f"/api/mcp/{route}", json={})

    assert answer.status_code == 400 and "not supported here" in answer.json()["detail"]
