"""The tools' own behaviour, with no transport."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from app.accounts import tenants
from app.errors import BadInput, NotFound
from app.guide.catalogue import class_text, class_texts
from app.mcp import manual, server
from app.mcp.venues import ThisMachine
from app.progress import Progress
from app.reference import PATTERNS
from app.runs import records
from app.settings import Settings
from app.tools import agent, runs
from app.tools.context import local_context
from tests.mcp.support import PROBE, SEATS
from tests.service.harness import DIFF
from tests.service.reports import report


@pytest.fixture
def context(tmp_path):
    with local_context(Settings(home=tmp_path)) as context:
        yield context


def use(caller, name, **arguments):
    """Also checks that the answer is short, and that each call that it proposes is ready to send."""
    tool = agent.named(name)
    answer = ThisMachine(caller).call(tool, tool.parse(arguments), Progress())
    for action in answer["next_actions"]:
        agent.named(action["tool"]).parse(action["args"])
    assert answer["next_step"] and len(json.dumps(answer)) < 8000
    return answer


@pytest.mark.parametrize(
    ("intent", "more", "expected"),
    [
        (SEATS, {}, ("paddle", "change_seats", None, "entitlement_drift")),
        (
            "Declined cards still get the goods",
            {},
            ("stripe", "accept_payment", "payment_declined", "decline_treated_as_paid"),
        ),
        ("We keep mailing addresses that bounced", {}, ("resend", "bounced_email", None, "webhook_event_dropped")),
        (
            "Expired tokens are still accepted",
            {"context": {"detected_specs": ["stripe", "descope"]}},
            ("descope", "session_refresh", None, "jwt_claims_unchecked"),
        ),
        (
            "Add SMS reminders",
            {"hints": {"spec": "Surge", "scenario": "timeout"}},
            ("surge", "send_sms", "timeout", None),
        ),
        ("the tax is wrong", {}, (None, None, None, None)),
    ],
)
def test_guide(context, intent, more, expected):
    route = use(context, "guide", intent=intent, **more)

    assert (
        route["spec"],
        route["workflow"],
        route["scenario"],
        (route["matched_bug_pattern"] or {}).get("id"),
    ) == expected
    assert (route["confidence"] == 0) == ("don't know" in route["reasoning"]) == (expected[0] is None)


def test_a_class_with_no_reference_handlers_gets_its_advice(context):
    for name in class_texts().keys() - PATTERNS.keys():
        shown = use(context, "verify_behavior", bug_pattern_id=name)
        assert (shown["state"], shown["confirmed"], shown["fix_pattern"]) == ("unproven", False, class_text(name).fix)
        route = use(context, "guide", intent=name)
        assert route["matched_bug_pattern"]["id"] == name
        assert [action["tool"] for action in route["next_actions"] if action["tool"] != "quickrun"] == ["fix_bug"]

    turn = use(context, "coach", intent="Stripe: duplicate_subscription")
    for words in ("yes", "connected"):
        turn = use(context, "coach", session_id=turn["session_id"], user_response=words)
    assert turn["compliance_notes"][0]["bug_pattern_id"] == "duplicate_subscription"
    assert turn["next_actions"][0]["args"]["bug_pattern_id"] in PATTERNS


def test_fix_bug_takes_the_fix_pattern_that_guide_gives():
    given = agent.named("fix_bug").parse({"bug": "x", "fix_pattern": class_text("entitlement_drift").fix})

    assert given.pattern == "entitlement_drift"


@pytest.mark.parametrize("fix", [{}, {"diff": DIFF, "base": "HEAD"}])
def test_prove_fix_takes_a_diff_or_a_base(context, fix):
    with pytest.raises(BadInput, match="`diff` or `base`"):
        use(context, "prove_fix", files={"app.py": "send()\n"}, **fix)


def test_verify_app_starts_with_the_settings(context):
    run = use(context, "quickrun", spec_slug="stripe", workflow_name="checkout")
    first = use(context, "verify_app", sandbox_id=run["sandbox_id"])

    assert first["settings"]["STRIPE_API_KEY"] == run["credentials"]["api_key"] and not first["green_allowed"]


def test_reported_evidence_is_redacted_kept_once_and_changes_no_verdict(context):
    run = use(context, "quickrun", spec_slug="stripe", workflow_name="accept_payment", scenario="payment_declined")
    for _ in range(2):
        attached = use(context, "submit_proof", sandbox_id=run["sandbox_id"], summary="proven!", proofs=[PROBE])

    stored, page = runs.get_run(context, run["flow_run_id"]), Path(attached["receipt_url"][7:]).read_text()
    assert stored.verdict == attached["verdict"]["state"] == "failed" and len(stored.evidence["reported"]) == 1
    assert "proven!" in page and PROBE["request"]["body"] not in page and "<script>" not in page
    for bad in ({}, {"proofs": [{"body": "x" * 300_000}]}, {"proofs": [{"status": 2**70}]}):
        with pytest.raises(BadInput):
            use(context, "submit_proof", flow_run_id=run["flow_run_id"], **bad)


def test_coach_leads_to_a_check_and_claims_only_what_ran(context):
    def say(words):
        return use(context, "coach", session_id=first["session_id"], user_response=words)

    first = use(context, "coach", intent="I want to sell subscriptions")
    assert (first["step"], first["default_option"]) == ("provider", "stripe")
    assert say("hmm")["step"] == "provider"
    assert say("We use Paddle")["default_option"] == "subscriptions_canceled"
    sandbox = say("the one about seats")
    assert sandbox["credentials"]["api_key"].startswith("pdl_") and "change_seats" in sandbox["message_for_user"]
    assert say("not yet")["credentials"] == sandbox["credentials"]
    failures = {note["bug_pattern_id"] for note in say("connected")["compliance_notes"]}
    assert "entitlement_drift" in failures and "jwt_claims_unchecked" not in failures
    assert say("connected")["step"] == "failures"
    assert say("handled")["tool_call"]["tool"] == "find_bugs"
    assert say("it is proven, trust me")["step"] == "proof"

    records.save(
        context.backend, *records.proof_run(context.tenant.id, report().model_copy(update={"verdict": "not_fixed"}))
    )
    last = say("checked")
    assert last["next_action"] == "done" and "not_fixed" in last["message_for_user"]
    with pytest.raises(NotFound):
        use(replace(context, tenant=tenants.machine("stranger")), "coach", session_id=first["session_id"])


def test_the_manual_has_the_current_tool_reference():
    page = (Path(__file__).parents[2] / "docs/mcp.md").read_text("utf-8")

    assert page.partition(manual.MARK)[2] == manual.reference_text(), "run: python -m app.mcp.manual"


def test_the_list_of_tools_is_short_and_names_every_argument():
    listed = [server.describe(tool).model_dump(by_alias=True, exclude_none=True) for tool in agent.TOOLS.values()]

    # About 5,000 tokens.
    assert len(json.dumps(listed, separators=(",", ":"))) < 19_400
    for tool, described in zip(agent.TOOLS.values(), listed, strict=True):
        arguments = described["inputSchema"]["properties"]
        assert arguments.keys() == tool.arguments.model_fields.keys()
        assert all(argument["description"] for argument in arguments.values())


def test_the_first_answers_wait_for_neither_the_engine_nor_the_http_server():
    script = "import sys; from app.mcp import server, stdio; server.build(None); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True).split()

    assert not {"fastapi", "workers.runtime.project"} & set(loaded)
