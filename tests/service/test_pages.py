"""First steps, the catalogue, a sandbox's page and the search, in Chromium."""

import json
import os
import subprocess
import sys
import sysconfig
import tomllib
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from app.mcp import install
from app.runs import records
from app.tools import account
from app.tools.context import Context
from app.web import first_steps
from tests.mcp.clients import python_client
from tests.service.harness import call, listening, ok, serving, until
from tests.service.reports import report
from tests.service.test_browser import chromium, new_page  # noqa: F401
from tests.service.test_forms import press

ADA = "ada@example.com"


@pytest.fixture
def laptop(tmp_path):
    """A newcomer's environment, with a home folder of its own."""
    (home := tmp_path / "laptop").mkdir()
    ours = ("TWINPROOF_", "FETCHSANDBOX_", "XDG_", "CLAUDE_", "CODEX_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {"HOME": str(home)}


def shell(command, env):
    return subprocess.run(command, shell=True, env=env, cwd=env["HOME"], check=True, capture_output=True).stdout


def connected(page, env, name):
    """Follows the page's step for one editor, and returns the entry that the editor would start."""
    step = page.locator("#connect details").filter(has=page.get_by_text(first_steps.EDITORS[name], exact=True))
    path = shell(step.locator("pre").text_content(), env).decode().partition(" is in ")[2].partition(". Restart")[0]
    with open(path) as file:
        entry = (tomllib if name == "codex" else json).loads(file.read())[install.clients()[name].section]["twinproof"]
    return {"command": entry["command"], "args": entry["args"], "env": env | entry.get("env", {}), "cwd": env["HOME"]}


def test_a_hosted_servers_first_steps_work_as_written(hosted, new_page, laptop, tmp_path):  # noqa: F811
    page = new_page()
    page.goto(hosted.url)
    assert "stays on" not in page.inner_text("main") and "uploads your project" in page.inner_text("main")

    # The dependencies are borrowed, so that no registry is needed.
    tool, wheel = page.text_content("#install pre").rsplit(" ", 1)
    uv, venv = [sys.executable, "-m", "uv", "--quiet", "--no-cache"], tmp_path / "tool"
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "--no-deps", "--python", venv, wheel], check=True)
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    laptop = laptop | {"PATH": f"{venv}/bin:{laptop['PATH']}", "PYTHONPATH": ""}
    assert tool == "uv tool install"

    sign_in = page.text_content("#sign-in pre")
    with subprocess.Popen(sign_in, shell=True, env=laptop, cwd=laptop["HOME"], stdout=subprocess.PIPE) as login:
        page.goto(login.stdout.readline().split()[-1].decode())
        page.goto(account.sign_in_link(hosted.owner(ADA)))
        press(page, "Approve")
        assert ADA.encode() in login.communicate()[0]
    page.goto(hosted.url)
    entries = [connected(page, laptop, name) for name in install.clients()]
    assert entries == entries[:1] * len(first_steps.EDITORS) and entries[0]["command"].startswith(str(venv))
    with python_client(entries[0]) as agent:
        run = agent("quickrun", spec_slug="stripe", workflow_name="accept_payment")
    key = account.create_key(hosted.owner(ADA), "curl").api_key
    made = json.loads(shell(page.text_content("#twin pre"), laptop | {"TWINPROOF_API_KEY": key}))
    assert {one["id"] for one in ok(hosted.client(key).get("/api/sandboxes"))} == {run["sandbox_id"], made["id"]}


def test_a_local_servers_first_steps_work_as_written(local, new_page, laptop):  # noqa: F811
    page = new_page()
    page.goto(local.url)
    assert "/mcp/v1" not in page.content() and "can't reach this server" in page.text_content("#builders")
    with python_client(connected(page, laptop, "cursor")) as agent:
        agent("quickrun", spec_slug="stripe", workflow_name="accept_payment")
    assert json.loads(shell(page.text_content("#twin pre"), laptop))["spec"] == "stripe"
    assert len(ok(local.client().get("/api/runs"))) == 1

    account.note_address(local.backend)
    page.goto(f"{local.url}/keys")
    page.goto(shell(page.text_content("main pre"), laptop).decode().strip())
    expect(page.get_by_role("heading", name="Keys")).to_be_visible()


@pytest.mark.parametrize("host", ["proof.example.com", "localhost", "app.localhost", "10.0.0.5", "intranet"])
def test_builders_are_offered_only_an_address_that_they_may_reach(hosted, host):
    url = first_steps.of(Context(hosted.backend, base_url=f"https://{host}")).builder_url

    assert url == ("https://proof.example.com/mcp/v1" if host == "proof.example.com" else None)


def test_the_catalogue_runs_scenarios_in_one_sandbox_and_leads_to_it(local, new_page):  # noqa: F811
    page = new_page()
    for scenario, heading in (("payment_declined", "Failed"), ("default", "Passed")):
        page.goto(f"{local.url}/catalogue")
        page.locator("#stripe > summary").click()
        page.locator("#stripe").get_by_label("Run under").select_option(scenario)
        assert "clock 48 days" in page.inner_text("#stripe")
        page.locator("#stripe").get_by_role("button", name="Run accept_payment", exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    page.get_by_role("link", name="Back to the sandbox").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Stripe catalogue")
    assert len(ok(local.client().get("/api/sandboxes"))) == 1

    page.get_by_label("Workflow").select_option(label=page.locator("option", has_text="48 days").text_content())
    press(page, "Run")
    expect(page.get_by_text("clock on by 48 days")).to_be_visible()
    page.goto(f"{local.url}/catalogue")
    page.locator("#paddle > summary").click()
    press(page, "New Paddle sandbox")
    expect(page.get_by_role("heading", level=1)).to_have_text("Paddle")


@pytest.mark.parametrize("script", [True, False])
def test_a_chosen_scenario_counts_without_set_and_shows_as_spent(local, new_page, script):  # noqa: F811
    sandbox, page = (
        ok(local.client().post("/api/sandboxes", json={"spec": "stripe"})),
        new_page(java_script_enabled=script),
    )
    page.goto(sandbox["dashboard_url"])
    if script:
        page.get_by_label("Scenario").select_option("auth_failure")
        expect(page.get_by_text("auth_failure is set")).to_be_visible()
        assert call(sandbox, "GET", "/v1/customers").status_code == 401
    page.get_by_label("Scenario").select_option("timeout")
    for heading in ("Failed", "Passed"):
        press(page, "Run")
        assert page.inner_text("h1") == heading and ("Injected" in page.content()) == (heading == "Failed")
        page.goto(sandbox["dashboard_url"])
        assert "timeout is spent" in page.inner_text("main")


def test_a_sandbox_shows_its_events_objects_and_every_call_and_delivery(local, new_page):  # noqa: F811
    api, page = local.client(), new_page()
    sandbox = ok(api.post("/api/sandboxes", json={"spec": "stripe"}))
    for card in ("pm_card_visa_chargeDeclined", "pm_card_visa"):
        payment = {"amount": 4321, "currency": "usd", "confirm": "true", "payment_method": card}
        call(sandbox, "POST", "/v1/payment_intents", data=payment | {"return_url": "https://shop.example/back"})
    page.goto(sandbox["dashboard_url"])
    for row in (
        page.locator("#events li", has=page.get_by_text("payment_intent.payment_failed", exact=True)),
        page.locator("#objects .item", has=page.get_by_text("payment_intent", exact=True)).first,
    ):
        row.locator("summary").click()
        assert "UTC" in row.locator("summary").inner_text() and '"amount": 4321' in row.locator("pre").inner_text()
    press(page, "Send payment_intent.succeeded")
    expect(page.get_by_role("alert")).to_contain_text("No endpoint takes")

    with listening(lambda _: (200, {}, b"thanks")) as (url, seen):
        page.get_by_label("Webhook URL").fill(url)
        press(page, "Add endpoint")
        press(page, "Send payment_intent.succeeded")
        press(page, "Resend")
        until(lambda: [b'"payment_intent.succeeded"' in request.body for request in seen] == [True, True])

        page.locator("#call-1 summary").click()
        calls = [{"call": "POST /v1/customers"}] * 30
        ok(api.post(f"/api/sandboxes/{sandbox['id']}/seed", json={"calls": calls}))
        expect(page.locator("#call-32")).to_be_visible()
        expect(page.locator("#call-1 details")).to_have_attribute("open", "")
        until(lambda: len(seen) == 32)
    stored = ok(api.get(f"/api/sandboxes/{sandbox['id']}"))
    totals = {"ledger": 32, "deliveries": 32, "events": stored["event_count"]}
    totals["objects"] = sum(ok(api.get(f"/api/sandboxes/{sandbox['id']}/objects"))["kinds"].values())
    for name, total in totals.items():
        page.goto(sandbox["dashboard_url"])
        rows = f"#{name} > li:has(details)"
        first = page.locator(rows).evaluate_all("rows => rows.map(row => row.id)")
        with page.expect_navigation():
            page.locator(f"#{name}").get_by_role("link", name="Older").click()
        assert len({*first, *page.locator(rows).evaluate_all("rows => rows.map(row => row.id)")}) == total, name


def test_search_finds_a_run_by_any_of_its_words(settings, new_page):  # noqa: F811
    with serving(settings) as server:
        api, page = server.client(), new_page()
        passed, declined = (
            ok(api.post("/api/mcp/quickrun/stripe/accept_payment", json=options))["flow_run_id"]
            for options in ({}, {"scenario": "payment_declined"})
        )
        proof, evidence = records.proof_run("local", report().model_copy(update={"bug": "Buyers get two receipts"}))
        others = {
            kind: replace(proof, id=records.new_run_id(), kind=kind, title=kind, summary={})
            for kind in ("check", "find")
        }
        for run in (proof, *others.values()):
            records.save(server.backend, run, evidence)

        def found(words="", kind=""):
            page.goto(f"{server.url}/runs")
            page.get_by_label("Search").fill(words)
            page.get_by_label("Kind").select_option(kind)
            press(page, "Filter")
            return set(page.locator("#runs .entry").evaluate_all("rows => rows.map(row => row.id)"))

        assert found(passed[:12]) == found(f"{server.url}/runs/{passed}") == {passed}
        assert found("accept_payment") == {passed, declined} and found("payment_declined STRIPE") == {declined}
        assert found("receipts buyers") == found(proof.summary["pattern"]) == {proof.id}
        assert found("100%") == set() and all(found(kind=kind) == {run.id} for kind, run in others.items())
        found()
        assert len(set(page.locator("#runs .entry").all_inner_texts())) == 5
        assert ok(api.get(f"/api/sandboxes/{ok(api.get('/api/sandboxes'))[0]['id']}/objects"))["entries"]
