import pytest
from pydantic import ValidationError

from app import providers
from app.errors import NotFound
from app.flows import catalogue
from app.flows.model import Workflow
from app.flows.runner import run_workflow
from app.twin.faults import Fault
from tests.providers.harness import twin_of
from tests.providers.tours import TOURS


def run(name, workflow, scenario=None, twin=None):
    twin = twin or twin_of(name)
    return run_workflow(
        twin, catalogue.workflow(name, workflow), scenario and catalogue.scenario(twin.provider, scenario)
    )


@pytest.mark.parametrize("name", TOURS)
def test_every_workflow_passes_twice_on_one_twin(name):
    twin, workflows = twin_of(name), catalogue.workflows(name)
    runs = [run_workflow(twin, workflow) for workflow in workflows * 2]

    assert len(workflows) >= 4
    assert [(one.workflow_id, step.detail) for one in runs for step in one.steps if step.status != "passed"] == []
    assert not any(twin.api_key in one.model_dump_json() for one in runs)


def test_accept_payment_passes_six_of_six():
    result = run("stripe", "Accept-Payment")

    assert result.passed and [step.status for step in result.steps] == ["passed"] * 6
    assert result.ledger_span == (0, 5)


def test_a_declined_payment_stops_at_confirm():
    result = run("stripe", "accept_payment", "payment_declined")
    stopped = result.steps[2]

    assert not result.passed and [step.status for step in result.steps] == ["passed"] * 2 + ["failed"] + ["skipped"] * 3
    assert stopped.name == "confirm" and "402 card_declined" in stopped.detail
    assert stopped.data["response"]["body"]["error"]["code"] == "card_declined"


@pytest.mark.parametrize("name", TOURS)
@pytest.mark.parametrize(
    ("scenario", "says"),
    [
        ("auth_failure", "401"),
        ("rate_limited", "429"),
        ("server_error", "500"),
        ("timeout", "no answer"),
        ("lost_response", "no answer"),
    ],
)
def test_a_request_scenario_fails_the_first_call(name, scenario, says):
    first = run(name, catalogue.workflows(name)[0].id, scenario).steps[0]

    assert first.status == "failed" and says in first.detail


def test_a_runs_scenario_lasts_for_the_run_and_an_armed_one_stays():
    twin = twin_of("stripe")
    twin.arm(Fault("auth_failure", times=None))

    assert run("stripe", "checkout", "default", twin).passed
    assert not run("stripe", "checkout", twin=twin).passed


def test_only_scenarios_that_can_happen_are_offered():
    with pytest.raises(NotFound, match="scenario 'payment_declined' was not found"):
        catalogue.scenario(providers.load("resend"), "payment_declined")
    with pytest.raises(NotFound, match="Did you mean 'accept_payment'"):
        catalogue.workflow("stripe", "accept payments")


@pytest.mark.parametrize(
    ("step", "says"),
    [
        ({"call": "POST /v1/customers", "expect": {"body": {"balance": 1}}}, "Expected balance to be 1, but it is 0."),
        ({"call": "POST /v1/customers", "expect": {"status": 402}}, "answered 200"),
        ({"call": "POST /v1/customers", "save": {"x": "no.such"}}, "no no.such to save"),
        ({"call": "GET /v1/customers/${nobody}"}, "No earlier step saved 'nobody'"),
        ({"events": ["invoice.paid"]}, "No invoice.paid event"),
        ({"sent": "${email}"}, "Nothing was sent"),
        ({"story": "payments._customer"}, "has no story"),
        ({"story": "payments.pay", "with": {"purchase": "cs_none"}}, "not a purchase"),
        ({"story": "payments.start", "with": {"order": {"colour": "red"}}}, "takes no 'colour'"),
    ],
)
def test_a_step_that_does_not_hold_fails_and_says_why(step, says):
    result = run_workflow(twin_of("stripe"), Workflow(id="x", name="x", steps=[{"name": "only"} | step]))

    assert not result.passed and says in result.steps[0].detail


def test_a_step_has_one_action():
    with pytest.raises(ValidationError, match="exactly one"):
        Workflow(id="x", name="x", steps=[{"name": "both", "call": "GET /", "advance": 1}])
