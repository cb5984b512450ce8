"""A bug that no law covers, as an agent meets it."""

from benchmarks.mutation.tree import diff
from tests.mcp.clients import over_stdio, python_client
from tests.workers.support import write_tree

APP = """import os, stripe
from flask import Flask, request

app = Flask(__name__)
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
PRICES = {"monthly": os.environ["STRIPE_PRICE_MONTHLY"], "yearly": os.environ["STRIPE_PRICE_YEARLY"]}
LIMITS = {"monthly": 100, "yearly": 1500}
teams = {}


@app.post("/subscribe")
def subscribe():
    email, plan = request.json["email"], request.json["plan"]
    if plan not in PRICES:
        return {"error": "plan must be monthly or yearly"}, 400
    teams.setdefault(email, {"exports": 3})
    session = stripe.checkout.Session.create(
        mode="subscription",
        line_items=[{"price": PRICES[plan], "quantity": 1}],
        metadata={"email": email, "plan": plan},
        success_url="https://example.com/thanks",
    )
    return {"url": session.url}


@app.get("/teams/<email>")
def team(email):
    return teams.get(email) or ({}, 404)


@app.post("/webhook")
def webhook():
    try:
        signature = request.headers.get("Stripe-Signature", "")
        event = stripe.Webhook.construct_event(request.data, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except stripe.SignatureVerificationError:
        return "", 400
    if event["type"] == "checkout.session.completed" and "plan" in (bought := event["data"]["object"]["metadata"]):
        teams[bought["email"]]["exports"] = LIMITS["monthly"]
    return ""
"""


def test_an_agent_declares_it_in_two_calls(tmp_path, cache):
    app = write_tree(tmp_path / "app", {"app.py": APP, "requirements.txt": "flask\nstripe\n"})
    fix = diff({"app.py": APP}, {"app.py": APP.replace('LIMITS["monthly"]', 'LIMITS[bought["plan"]]')})
    asked = {"diff": fix, "bug": "the yearly plan gets the monthly limits"}
    with python_client(over_stdio(app, tmp_path / "home", cache)) as call:
        first = call("prove_fix", **asked)
        assert first["verdict"] == "unproven" and "100 -> 1500" in first["reason"], first
        action = first["next_actions"][0]
        second = call(action["tool"], **asked, **action["args"])

    assert (second["verdict"], second["green_allowed"]) == ("proven_declared", False), second
    assert "You may report" in second["next_step"]
