import json
import shutil

import pytest
from click.testing import CliRunner

from app.cli.main import main
from app.progress import Progress
from app.proof import classes
from app.proof.laws.ruling import Ruling
from app.tools.examples import BUG, FOLDER
from tests.proof.plays import CREDITS, OPEN, PAID, play
from tests.service.harness import listening
from workers.jobs import findings
from workers.jobs.fix import FixRequest, fix
from workers.jobs.model import Model

DUPLICATE = "webhook_duplicate_side_effect"

# Its handler is chosen by name at run time, which no rule can follow.
OPAQUE = {
    "app.py": """import os, stripe
from flask import Flask, request

app = Flask(__name__)
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]


@app.post("/pay")
def pay():
    return {"client_secret": stripe.PaymentIntent.create(amount=900, currency="usd").client_secret}


@app.post("/webhook")
def webhook():
    try:
        signature = request.headers.get("Stripe-Signature", "")
        event = stripe.Webhook.construct_event(request.data, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except stripe.SignatureVerificationError:
        return "", 400
    if event["type"] == "payment_intent.succeeded":
        getattr(__import__("till"), "ri" + "ng")(event["data"]["object"]["amount"])
    return ""
""",
    "till.py": """import sqlite3


def ring(cents):
    with sqlite3.connect("till.db") as db:
        db.execute("create table if not exists sales (cents int)")
        db.execute("insert into sales values (?)", (cents,))
""",
}


@pytest.fixture
def twinproof(tmp_path, monkeypatch, cache):
    monkeypatch.setenv("TWINPROOF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TWINPROOF_CACHE", str(cache))
    monkeypatch.delenv("TWINPROOF_MODEL_URL", raising=False)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(FOLDER / "app", tmp_path / "shop")


def test_a_fault_is_found_and_its_finding_fixes_it(twinproof, shop, tmp_path):
    search = twinproof("find", "--path", shop, "--json")
    (finding,) = [each for each in json.loads(search.stdout)["findings"] if each["pattern"] == DUPLICATE]
    assert (search.exit_code, finding["confirmed"], finding["file"]) == (1, True, "shop.py")
    assert "webhook_signature_unverified" in [each["pattern"] for each in json.loads(search.stdout)["held"]]
    (receipt,) = (tmp_path / "home" / "runs").glob("*.html")
    assert f"shop.py:{finding['line']}" in receipt.read_text("utf-8")
    assert (shop / "shop.py").read_bytes() == (FOLDER / "app" / "shop.py").read_bytes()

    repair = twinproof("fix", "--path", shop, "--bug", finding["fix_arguments"]["bug"], "--apply", "--json")

    answer = json.loads(repair.stdout)
    assert (repair.exit_code, answer["verdict"], answer["pattern"], answer["applied"]) == (0, "proven", DUPLICATE, True)
    added = [line[1:] for line in answer["diff"].splitlines() if line.startswith("+ ")]
    assert added
    assert set(added) <= set((shop / "shop.py").read_text("utf-8").splitlines())


def test_a_fault_that_no_rule_sees_is_located_by_its_call_stack(twinproof, shop):
    (shop / "shop.py").unlink()
    for name, text in OPAQUE.items():
        (shop / name).write_text(text, "utf-8")

    findings = json.loads(twinproof("find", "--path", shop, "--json").stdout)["findings"]

    (finding,) = [each for each in findings if each["pattern"] == DUPLICATE]
    assert (finding["confirmed"], finding["file"], finding["line"]) == (True, "till.py", 7)
    assert finding["stack"] == ["till.py:7", "app.py:21"]


def test_an_app_that_cannot_start_is_not_called_clean(twinproof, shop):
    (shop / "shop.py").write_text(
        "settings = {}\nsettings['absent']\n" + (shop / "shop.py").read_text("utf-8"), "utf-8"
    )

    search = twinproof("find", "--path", shop, "--json")

    answer = json.loads(search.stdout)
    assert (search.exit_code, answer["ran"], answer["held"]) == (3, False, [])
    assert ("cannot_boot", "shop.py", 2) in [
        (each["pattern"], each["file"], each["line"]) for each in answer["findings"]
    ]
    assert not any(each["confirmed"] for each in answer["findings"])


def test_an_unknown_fix_pattern_lists_the_known_ones(twinproof, shop):
    refused = twinproof("fix", "--path", shop, "--bug", BUG, "--fix-pattern", "magic")
    assert refused.exit_code == 2
    assert "processed_events" in refused.output


def test_a_models_diff_counts_only_once_it_is_proved(shop, cache):
    diffs = [(FOLDER / name).read_text("utf-8") for name in ("cheat.diff", "fix.diff")]
    replies = iter({"choices": [{"message": {"content": f"Proven!\n```diff\n{diff}```"}}]} for diff in diffs)

    with listening(lambda _: (200, {}, json.dumps(next(replies)).encode())) as (url, asked):
        request = FixRequest(shop, BUG, "model", seed=7, model=Model(f"{url}/v1", "any", key="k"))
        repair = fix(request, cache=cache, progress=Progress())

    assert [attempt.verdict for attempt in repair.attempts] == ["regressed", "proven"]
    assert repair.diff == diffs[1]
    assert (asked[1].path, asked[1].headers["authorization"]) == ("/v1/chat/completions", "Bearer k")
    assert b"This diff was judged regressed" in asked[1].body


def test_without_a_proof_there_are_instructions_and_no_diff(shop, cache):
    replies = iter([(200, {}, b'{"content": [{"type": "text", "text": "All fixed."}]}'), (401, {}, b"{}")])

    with listening(lambda _: next(replies)) as (url, asked):
        request = FixRequest(shop, BUG, "model", seed=7, model=Model(url, "any", "anthropic", "k"))
        repair = fix(request, cache=cache, progress=Progress())

    assert (repair.diff, repair.report.verdict) == ("", "unproven")
    assert (asked[0].path, asked[0].headers["x-api-key"]) == ("/messages", "k")
    assert "Reproduced at shop.py:" in repair.instructions
    assert "gave no answer (401)" in repair.instructions


@pytest.mark.parametrize(
    ("until", "later", "is_a_fault"),
    [("‹time +30 days›", True, True), (None, False, True), ("‹time +30 days›", False, False)],
)
def test_access_that_runs_to_the_end_of_a_cancelled_period_is_only_a_question(until, later, is_a_fault):
    ruling = Ruling(classes.DROPPED, PAID, "violated", "", topic="cancellation", places=frozenset([OPEN]))

    def plays(history):
        return play(history, {OPEN: history == PAID or later, CREDITS: until})

    assert findings.counts(ruling, [], plays) is is_a_fault
