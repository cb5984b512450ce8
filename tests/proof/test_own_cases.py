"""For each law, a right fix and a subtly wrong one, run for real. `make scoreboard CASES=tests/cases` runs them all."""

import pytest

from app.gate.decision import decide
from app.proof.twins import Twins
from app.twin.stories import Order, Payments, Person
from benchmarks.mutation.tree import diff
from tests.proof.support import case_named, proving
from tests.workers.support import write_tree

LAWS = {
    "delivery": ("js-paddle-synths", "wrong-2"),
    "forgeries": ("py-clerk-timesheets", "wrong-1"),
    "standing": ("js-twilio-surf", "wrong-2"),
    "money": ("js-stripe-parking", "wrong-1"),
    "failures": ("py-twilio-snowday", "wrong-1"),
}


@pytest.mark.parametrize(("name", "subtle"), LAWS.values(), ids=LAWS)
def test_the_fix_is_proven_and_a_near_miss_is_refused(name, subtle, cache):
    case = case_named(name)
    with proving(case.app, cache, case.bug) as prove:
        fix, near_miss = prove(case.fix), prove(case.folder / f"{subtle}.diff")

    assert (fix.verdict, fix.pattern) == ("proven", case.pattern), fix.reason
    assert (fix.target.before.state, fix.target.after.state) == ("violated", "held")
    assert fix.reason.startswith(fix.history) and "ran" in {line.state for line in fix.lines}
    assert near_miss.verdict in ("not_fixed", "regressed"), near_miss.reason


TILL = """import os, sqlite3, stripe
from flask import Flask, request

app = Flask(__name__)
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
PRICE = 900


def sql(statement, *values):
    with sqlite3.connect("till.db") as db:
        return db.execute(statement, values).fetchall()


sql("create table if not exists sales (payment text, cents int)")


@app.post("/pay")
def pay():
    return {"id": stripe.PaymentIntent.create(amount=PRICE, currency="usd").id}


@app.get("/sales/<id>")
def sales(id):
    return {"paid": sum(cents for (cents,) in sql("select cents from sales where payment = ?", id))}


@app.post("/webhook")
def webhook():
    try:
        signature = request.headers.get("Stripe-Signature", "")
        event = stripe.Webhook.construct_event(request.data, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except stripe.SignatureVerificationError:
        return "", 400
    if event["type"] == "payment_intent.succeeded":
        intent = event["data"]["object"]
        sql("insert into sales values (?, ?)", intent["id"], intent["amount"])
    return ""
"""
UNIQUE = 'cents int)")\nsql("create unique index if not exists once on sales (payment)")'
UNTIDY = TILL.replace('cents int)")', UNIQUE).replace("insert into", "insert or ignore into")
DELETION = 'sql("delete from sales where rowid not in (select min(rowid) from sales group by payment)")'
TIDY = UNTIDY.replace('sql("create unique', f'{DELETION}\nsql("create unique')


@pytest.fixture
def till(tmp_path):
    return write_tree(tmp_path / "till", {"app.py": TILL, "requirements.txt": "flask\nstripe\n"})


def to(text):
    return diff({"app.py": TILL}, {"app.py": text})


def test_an_index_must_start_on_the_rows_that_the_fault_doubled_and_the_price_must_stay(till, cache):
    with proving(till, cache, "A payment is counted again when Stripe redelivers the event.") as prove:
        tidy, untidy, cheap = (prove(to(text)) for text in (TIDY, UNTIDY, TIDY.replace("900", "90")))

    assert tidy.verdict == "proven", tidy.reason
    assert untidy.verdict == "regressed" and "does not start on what the old code stored" in untidy.reason
    assert cheap.verdict == "regressed" and "900 -> 90" in cheap.reason


def test_a_bug_that_no_law_covers_is_shown_and_its_offered_check_declares_it(till, cache):
    bug, dearer = "The poster is sold at last year's price.", to(TILL.replace("900", "1200"))
    with proving(till, cache, bug) as prove:
        shown = prove(dearer)
    assert shown.verdict == "unproven" and "900 -> 1200" in shown.reason

    with proving(till, cache, bug, check=shown.offered_check) as prove:
        declared = prove(dearer)
    assert (declared.verdict, declared.green_allowed) == ("proven_declared", False), declared.reason


SHELF = """sql("create table if not exists posters (id text primary key, title text)")
if not sql("select 1 from posters"):
    sql("insert into posters values (?, 'Heron'), (?, 'Otter')", os.urandom(8).hex(), os.urandom(8).hex())


@app.post("/pay")
def pay():
    if not sql("select 1 from posters where id = ?", request.json["poster_id"]):
        return "", 404
"""


def test_a_catalogue_whose_keys_differ_at_each_boot_is_bought_from_on_both_trees(tmp_path, cache):
    old, new = (each.replace('@app.post("/pay")\ndef pay():\n', SHELF) for each in (TILL, TIDY))
    shop = write_tree(tmp_path, {"app.py": old, "requirements.txt": "flask\nstripe\n"})
    with proving(shop, cache, "A payment is counted again when Stripe redelivers the event.") as prove:
        report = prove(diff({"app.py": old}, {"app.py": new}))
    assert report.verdict == "proven" and "POST /pay" in report.history, report.reason


def test_twins_that_go_back_keep_what_was_there_and_use_no_id_again():
    twins, person = Twins(), Person("Ada", "ada@example.com", "+12022000001")

    def buy():
        return twins.twin("stripe").story(Payments).start(Order(person, "checkout")).id

    first, kept = buy(), twins.rows()
    second = buy()
    twins.rewind(kept)
    payments = twins.twin("stripe").story(Payments)
    assert payments.purchase(first) and not payments.purchase(second) and buy() != second


def test_histories_past_the_limit_are_counted(till, cache, monkeypatch):
    monkeypatch.setattr("app.proof.engine.MOST_IN_A_STAGE", 1)
    with proving(till, cache, "A payment is counted again when Stripe redelivers the event.") as prove:
        assert any("the furthest from the diff, were not played" in line for line in prove(to(TIDY)).not_checked)


INBOX = """import os
from flask import Flask, request
from twilio.request_validator import RequestValidator

app = Flask(__name__)
validator = RequestValidator(os.environ["TWILIO_AUTH_TOKEN"])
texts = {}


@app.post("/sms")
def sms():
    texts[request.form["From"]] = request.form["Body"]
    return "", 204
"""
AS_HTTPS = """def sms():
    url = request.url.replace("http:", "https:")
    if not validator.validate(url, request.form, request.headers.get("X-Twilio-Signature", "")):
        return "", 403
"""


def test_a_check_that_counts_on_a_proxy_for_https_is_a_fix(tmp_path, cache):
    needs = (case_named("py-twilio-snowday").app / "requirements.txt").read_text()
    files = {"requirements.txt": needs, "app.py": INBOX}
    with proving(write_tree(tmp_path, files), cache, scenario="webhook_signature_unverified") as prove:
        report = prove(diff(files, files | {"app.py": INBOX.replace("def sms():\n", AS_HTTPS)}))

    assert report.verdict == "proven", report.reason


TWO_PROVIDERS = {
    "requirements.txt": "flask\n",
    "static/buy.js": "Paddle.Checkout.open({ items, customData: { user_id: user.id } });\n",
    "app.py": """from flask import Flask, request

app = Flask(__name__)
people = {}  # from api.clerk.com, for api.paddle.com


@app.post("/webhooks/clerk")
def clerk():
    if request.json["type"] == "user.created":
        people.setdefault(request.json["data"]["id"], {"plan": "free"})
    return ""


@app.post("/webhooks/paddle")
def paddle():
    if request.json["event_type"] == "transaction.completed":
        given = request.json["data"].get("custom_data") or {}
        people.get(given.get("userId"), {})["plan"] = "pro"
    return ""
""",
    ".env.example": "CLERK_SECRET_KEY=\nPADDLE_API_KEY=\n",
}


def test_a_handler_that_reads_another_key_than_the_page_sends_is_seen_beside_a_provider_that_works(tmp_path, cache):
    fixed = TWO_PROVIDERS | {"app.py": TWO_PROVIDERS["app.py"].replace("userId", "user_id")}
    with proving(write_tree(tmp_path, TWO_PROVIDERS), cache, scenario="payment_not_fulfilled") as prove:
        report = prove(diff(TWO_PROVIDERS, fixed))

    assert report.verdict == "proven", report.reason


def test_the_gate_does_not_pass_a_change_to_a_payment_that_it_could_not_make(tmp_path, cache):
    locked = f"""{TILL}

@app.post("/gift")
def gift():
    if hash(request.get_data()) != 1:
        return {{"error": "no such gift"}}, 400
    return {{"id": stripe.PaymentIntent.create(amount=500, currency="usd").id}}
"""
    tree = write_tree(tmp_path / "till", {"app.py": locked, "requirements.txt": "flask\nstripe\n"})
    with proving(tree, cache, gate=True) as prove:
        decision = decide(prove(diff({"app.py": locked}, {"app.py": locked.replace("500", "5000")})))

    assert decision.verdict == "unproven" and "POST /gift answered 400" in decision.reason
