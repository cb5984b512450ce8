import json

from tests.gate.conftest import ROOT

PYTEST_SUITE = """
import os
import stripe

def test_a_payment():
    stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
    paid = stripe.PaymentIntent.create(amount=500, currency="usd", payment_method="pm_card_visa", confirm=True,
                                       payment_method_types=["card"])
    assert paid.status == "succeeded"
"""
NODE_SUITE = """
const test = require("node:test"), assert = require("node:assert");
const stripe = require("stripe")(process.env.STRIPE_SECRET_KEY);
test("a customer is kept", async () => {
  const made = await stripe.customers.create({ email: "ada@example.com" });
  assert.equal((await stripe.customers.retrieve(made.id)).email, "ada@example.com");
});
"""


def calls(done):
    return [(line["provider"], line["operation"], line["status"]) for line in done["ledger"]]


def test_a_pytest_suite_runs_against_the_twin(machine, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "requirements.txt").write_text("stripe\npytest\n")
    (project / "test_pay.py").write_text(PYTEST_SUITE)
    status, done = machine.json("exec", "--", "pytest", "-q", cwd=project)
    assert (status, calls(done)) == (0, [("stripe", "payment_intents.create", 200)])
    assert "verdict" not in done
    status, done = machine.json("exec", "--scenario", "payment_declined", "--", "pytest", "-q", cwd=project)
    assert (status, done["exit_status"], calls(done)) == (1, 1, [("stripe", "payment_intents.create", 402)])


def test_a_node_suite_runs_against_the_twin(machine, tmp_path):
    (project := tmp_path / "project").mkdir()
    version = json.loads((ROOT / "tests/providers/node/package.json").read_text())["dependencies"]["stripe"]
    (project / "package.json").write_text(json.dumps({"devDependencies": {"stripe": version}}))
    (project / "customers.test.js").write_text(NODE_SUITE)
    done = machine.run("exec", "--path", project, "--", "node", "--test")
    assert (done.returncode, "pass 1" in done.stdout) == (0, True), done.stdout + done.stderr
    assert "1 × customers.create 200" in done.stderr
