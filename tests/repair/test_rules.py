import codecs
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.guide.catalogue import class_texts
from app.reference import PATTERNS
from app.repair import rewrites
from app.repair.rules.suspicion import LIKELY, RULES, SURE
from tests.repair.support import CURES, IDIOMS, inspected

SEATS = """$express
  if (event.type === 'customer.subscription.updated') {
    teams[event.data.object.customer].seats += event.data.object.quantity; // café
  }
  res.json({ ok: true });
});"""


def diffs_for(inspection, rule, topic=None):
    found = [each for each in inspection.suspicions if each.rule == rule and topic in (None, each.topic)]
    return [candidate.diff for candidate in rewrites.candidates(inspection.app, found[:1])]


def git_apply(folder, diff):
    subprocess.run(["git", "apply", "-"], input=diff.encode(), cwd=folder, check=True)


@pytest.mark.parametrize("idiom", IDIOMS, ids=lambda idiom: idiom["name"])
def test_a_fault_is_seen_and_rewritten_however_it_is_written(tmp_path, idiom):
    inspection = inspected(tmp_path, idiom["files"])
    sign, wanted = ("+", idiom["adds"]) if "adds" in idiom else ("-", idiom["removes"])

    diffs = diffs_for(inspection, idiom["rule"], idiom.get("topic"))

    fitting = [diff for diff in diffs if any(line[:1] == sign and wanted in line for line in diff.splitlines())]
    assert fitting, diffs
    git_apply(tmp_path, fitting[0])
    assert (inspection.failed_rules, inspected(tmp_path, {}).skipped) == ([], {})


def test_every_rule_is_about_a_class_and_every_class_with_reference_handlers_has_one():
    assert set(PATTERNS) <= {patterns[0] for patterns, _ in RULES.values()} <= set(class_texts())


@pytest.mark.parametrize("name", ["page.tsx", "page.jsx"])
def test_a_bare_ampersand_in_jsx_is_no_syntax_error(tmp_path, name):
    page = 'export default () => <a href="/x?a=1&b=2&c">Terms & Conditions, Q&A {n & 1 && <b>R&D</b>}</a>;'

    assert inspected(tmp_path, {name: page}).skipped == {}
    assert inspected(tmp_path, {name: page + "\nconst = <a>&</b;"}).skipped == {
        name: "Twinproof's parser stops at line 2"
    }


def test_the_rules_leave_out_what_only_a_browser_runs(tmp_path):
    files = {
        "src/cart.tsx": '"use client";\nimport { a } from "@/lib/checkout";\nimport "./both";\nimport "./actions";',
        "src/lib/checkout.ts": 'import "../deep/index.js";',
        "src/deep/index.js": "",
        "src/both.ts": "",
        "src/actions.ts": '"use server";',
        "src/pages/api/checkout.ts": 'import "../../both";',
        "src/routes/buy.tsx": 'import { useState } from "react";\nexport async function action() {}',
    }

    read = {module.path for module in inspected(tmp_path, files).app.program.everything}

    assert read == {"src/both.ts", "src/actions.ts", "src/pages/api/checkout.ts", "src/routes/buy.tsx"}


def test_a_careful_handler_raises_no_suspicion(tmp_path):
    careful = """$flask
    with connect() as conn:
        if conn.execute("INSERT OR IGNORE INTO events (id) VALUES (?)", (event["id"],)).rowcount:
            conn.execute("UPDATE users SET credits = credits + 5")
    return ""
"""
    suspicions = inspected(tmp_path, {"app.py": careful}).suspicions
    assert suspicions
    assert [each.rule for each in suspicions if each.weight >= LIKELY] == []


PAYS = """$flask
    if event["type"] == "payment_intent.succeeded":
        %s
    return ""
stripe.api_key = KEY
"""


@pytest.mark.parametrize(
    ("rest", "sure"),
    [("", False), ("def revoke(payment_intent):\n    paid.discard(payment_intent)\n", True)],
    ids=["no sign of refunds", "a helper that nothing calls"],
)
def test_an_ignored_refund_is_a_fault_only_where_the_code_expects_one(tmp_path, rest, sure):
    inspection = inspected(tmp_path, {"app.py": PAYS % 'paid.add(event["data"]["object"]["id"])' + rest})
    assert [each.weight >= LIKELY for each in inspection.suspicions if each.topic == "refund"] == [sure]


@pytest.mark.parametrize(
    ("rescue", "sure"),
    [("console.error(err);", False), ("if (err.status >= 500) throw err; console.error(err);", True)],
    ids=["best effort", "some failures count"],
)
def test_a_swallowed_failure_is_a_sure_fault_only_where_others_are_reported(tmp_path, rescue, sure):
    text = f"async function f(to) {{ try {{ await twilio.messages.create({{ to }}); }} catch (err) {{ {rescue} }} }}"
    found = [each for each in inspected(tmp_path, {"sms.js": text}).suspicions if each.rule == "provider_error_caught"]
    assert (found[0].weight == SURE) == sure


def test_one_page_through_a_helper_is_located_where_it_is_asked_for(tmp_path):
    text = """const get = (path, query) => fetch(`https://api.stripe.com/v1/${path}?${new URLSearchParams(query)}`);
async function subscribers() {
  const query = { limit: 100 };
  const page = await get("subscriptions", query);
}
app.get("/list", (req, res) => res.json({ limit: 5 }));"""
    found = [each for each in inspected(tmp_path, {"app.js": text}).suspicions if each.rule == "first_page_only"]
    assert [(each.line, each.weight) for each in found] == [(4, SURE)]


def test_a_refund_leaves_a_balance_to_its_owner(tmp_path):
    inspection = inspected(tmp_path, {"app.py": PAYS % "user.pro = True\n        user.credits += 5"})
    assert any(each.topic == "refund" for each in inspection.suspicions)
    assert diffs_for(inspection, "bad_news_unhandled", "refund") == []


def test_a_refund_deletes_only_the_row_that_was_bought(tmp_path):
    grant = 'db.execute("INSERT INTO seats (email, course) VALUES (?, ?)", (email, course))'
    (diff,) = diffs_for(inspected(tmp_path, {"app.py": PAYS % grant}), "bad_news_unhandled", "refund")
    assert "DELETE FROM seats WHERE email = ? AND course = ?" in diff


def test_an_import_that_a_diff_leaves_unused_goes_with_it(tmp_path):
    text = "import os\nimport uuid\n$flask\n    key = uuid.uuid4()\n    seen.add(key)\n    return event['type']\n"
    (diff,) = diffs_for(inspected(tmp_path, {"app.py": text}), "unstable_event_key")
    assert [line for line in diff.splitlines() if line.startswith("-i")] == ["-import uuid"]


@pytest.mark.parametrize(
    "encode",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode(), lambda text: codecs.BOM_UTF8 + text.encode()],
    ids=["plain", "crlf", "bom"],
)
def test_a_diff_changes_only_the_fault_however_the_file_was_saved(tmp_path, encode):
    inspection = inspected(tmp_path, {"app.js": SEATS}, encode)
    before = (tmp_path / "app.js").read_bytes()

    git_apply(tmp_path, diffs_for(inspection, "quantity_added")[0])

    assert (tmp_path / "app.js").read_bytes() == before.replace(b"+=", b"=")


def test_a_utf16_file_is_read_but_gets_no_diff(tmp_path):
    inspection = inspected(tmp_path, {"app.js": SEATS}, lambda text: text.encode("utf-16"))
    assert [each.line for each in inspection.suspicions if each.rule == "quantity_added"] == [4]
    assert diffs_for(inspection, "quantity_added") == []


def test_unreadable_files_are_skipped_by_name(tmp_path):
    files = {"app.js": SEATS, "broken.py": "x = 1\ndef (:\n", "bundle.js": "a=1;" * 5000, "blob.js": "a" * 300 + "\0"}

    inspection = inspected(tmp_path, files)

    assert inspection.skipped == {
        "broken.py": "Twinproof's parser stops at line 2",
        "bundle.js": "minified",
        "blob.js": "not text",
    }
    assert {each.file for each in inspection.suspicions} == {"app.js"}


def test_a_secret_is_reported_without_its_value(tmp_path):
    key = "sk_live_" + "4eC39HqLyjWDarjtT1zdp7dc"
    text = f'A = "sk_test_your_key_goes_right_here"\nstripe.api_key = "{key}"\n# "{key}"\n'

    (found,) = inspected(tmp_path, {"pay.py": text}).suspicions

    assert (found.pattern, found.line) == ("hard_coded_secret", 2)
    assert key not in repr(found)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(idiom=st.sampled_from(IDIOMS), dropped=st.sets(st.integers(0, 10), max_size=3))
def test_no_rule_trips_on_code_with_lines_missing(tmp_path_factory, idiom, dropped):
    files = {
        name: "\n".join(line for number, line in enumerate(text.split("\n")) if number not in dropped)
        for name, text in idiom["files"].items()
    }
    assert inspected(tmp_path_factory.mktemp("app"), files).failed_rules == []


@pytest.mark.parametrize("idiom", CURES, ids=lambda idiom: idiom["name"])
def test_a_rule_is_silent_once_its_rewrite_is_applied(tmp_path, idiom):
    def reported(inspection):
        return [each for each in inspection.suspicions if each.rule == idiom["rule"] and each.weight >= LIKELY]

    before = inspected(tmp_path, idiom["files"])
    assert reported(before)

    git_apply(tmp_path, diffs_for(before, idiom["rule"])[0])

    assert reported(inspected(tmp_path, {})) == []


CORRECT = {
    "one named error is forgiven": """async function refund(id) {
  await stripe.refunds.create({ payment_intent: id }).catch((error) => {
    const done = error.code === "charge_already_refunded";
    if (!done) throw error;
  });
}""",
    "a lost answer is tried again": """async function refund(id, idempotencyKey) {
  for (let attempt = 1; attempt <= 3; attempt++) {
    if (await stripe.refunds.create({ payment_intent: id }, { idempotencyKey }).catch(() => null)) return;
  }
  throw new Error("no refund");
}""",
    "svix throws, so it has no verdict": """app.post("/webhooks/clerk", (req, res) => {
  verifier.verify(req.body, req.headers);
  res.end();
});""",
    "a helper decodes for a check by hand": """const parse = (part) => JSON.parse(Buffer.from(part, "base64url"));
function session(jwt) {
  const [head, body, signature] = jwt.split(".");
  if (parse(head).alg === "none") throw new Error("unsigned");
  if (!verify("sha256", `${head}.${body}`, key, signature)) throw new Error("forged");
  return parse(body).exp > now() ? parse(body) : null;
}""",
    "a status is compared in lower case": """$express
  if (event.data.object.payment_status.toLowerCase() === "paid") orders[event.id] = true;
  res.end();
});""",
}


@pytest.mark.parametrize("text", CORRECT.values(), ids=CORRECT)
def test_no_rule_is_sure_of_correct_code(tmp_path, text):
    assert [each.rule for each in inspected(tmp_path, {"app.js": text}).suspicions if each.weight == SURE] == []


def test_a_handler_for_a_refund_reads_dictionaries_where_its_siblings_do(tmp_path):
    text = """stripe.api_key = KEY
def paid(session):
    Order.objects.filter(pk=session["metadata"].get("order")).update(status="paid")
HANDLERS = {"checkout.session.completed": paid}
$flask
    HANDLERS[event.type](event.data.object.to_dict())
    return ""
"""
    inspection = inspected(tmp_path, {"app.py": text})
    (diff,) = diffs_for(inspection, "bad_news_unhandled", "refund")
    assert 'if charge["refunded"]:' in diff
    assert "session = found.to_dict()" in diff
    assert [each.line for each in inspection.suspicions if each.topic == "refund"] == [4]


LOOK_ALIKES = {
    "failed_verification_ignored": """app.post("/webhook", async (req, res) => {
  try {
    const event = stripe.webhooks.constructEvent(req.body, req.get("stripe-signature"), secret);
    await db.query("INSERT INTO sales VALUES ($1)", [event.id]);
  } catch (err) {
    res.json({ ok: false });
  }
});""",
    "failure_acknowledged": """$express
  await db.query("INSERT INTO sales VALUES ($1)", [event.id]);
  try {
    await transporter.sendMail({ to: "a@example.com" });
  } catch (error) {
    console.error(error);
  }
  res.end();
});""",
    "verdict_unread": """const isSignatureValid = (given, body) => given === sign(body);
app.post("/paddle/webhook", (req, res) => {
  if (!isSignatureValid(req.get("paddle-signature"), req.body)) return res.sendStatus(400);
  res.end();
});""",
    "addressee_unchecked": """const issue = (user) => jwt.sign({ user }, secret);
const read = (token) => jwt.verify(token, process.env.JWT_SECRET);""",
    "no_verification": """app.post("/clerk", (req, res) => {
  const anyName = new Webhook(secret);
  anyName.verify(req.body, { "svix-signature": req.headers["svix-signature"] });
  res.end();
});""",
    "retried_without_a_key": """async function charge(user) {
  await stripe.paymentIntents.create({ amount: 5 });
  return ledger.charge(user);
}""",
    "unguarded_effect": """$express
  await User.create({ _id: event.data.object.id });
  await db.insert(plans).values({ subscriptionId: event.data.object.id });
  await new Promise((done) => { const chunks = []; req.on("data", (c) => chunks.push(c)); done(chunks); });
  res.end();
});
const plans = pgTable("plans", { subscriptionId: text("subscription_id").unique() });""",
    "bad_news_unhandled": """$express
  if (event.type === "checkout.session.completed") users[id].periodEnd = await endOf(event);
  res.end();
});
const isPro = (user) => user.periodEnd > Date.now();
const buy = () => stripe.checkout.sessions.create({ mode: "subscription" });""",
    "provider_error_caught": """app.post("/signup", async (req, res) => {
  await db.users.insert(req.body);
  try { await resend.emails.send({ to: req.body.email }); } catch (err) { console.error(err); }
  try { await stripe.customers.retrieve(req.body.customer); } catch (err) { console.error(err); }
  res.end();
});
const stripe = new Stripe(key);""",
    "throttling_unhandled": """async function summarise(posts) {
  for (const post of posts) await assistant.messages.create({ model: "small", messages: [post] });
}""",
    "database_error_ignored": """$express
  try { await work(event); } catch (err) {
    await supabase.from("claims").delete();
    return res.sendStatus(500);
  }
  res.end();
});""",
}


@pytest.mark.parametrize("rule", LOOK_ALIKES)
def test_what_only_looks_like_a_fault_is_not_suspected(tmp_path, rule):
    suspicions = inspected(tmp_path, {"app.js": LOOK_ALIKES[rule]}).suspicions
    assert [each for each in suspicions if each.rule == rule and each.weight >= LIKELY] == []


@pytest.mark.parametrize(("guard", "is_suspect"), [("", True), ("if (earlier) return res.end();", False)])
def test_a_look_up_before_the_work_is_a_record_of_it(tmp_path, guard, is_suspect):
    text = f"""$express
  const {{ data: earlier }} = await supabase.from("sales").select("id").eq("sale", event.data.object.id).maybeSingle();
  {guard}
  await supabase.from("sales").insert({{ sale: event.data.object.id }});
  res.end();
}});"""
    found = (each for each in inspected(tmp_path, {"app.js": text}).suspicions if each.rule == "unguarded_effect")
    assert any(each.weight >= LIKELY for each in found) == is_suspect


@pytest.mark.parametrize(("work", "is_suspect"), [("order.credits += 5;", True), ("order.plan = 'pro';", False)])
def test_two_copies_that_pass_one_check_matter_only_if_their_work_adds_up(tmp_path, work, is_suspect):
    text = f"""$express
  const order = await Order.findById(event.data.object.id);
  if (order.status === "paid") return res.end();
  order.status = "paid";
  {work}
  await order.save();
  res.end();
}});"""
    found = [each for each in inspected(tmp_path, {"app.js": text}).suspicions if each.rule == "check_then_act"]
    assert found
    assert any(each.weight >= LIKELY for each in found) == is_suspect


def test_a_route_is_no_providers_webhook_for_a_word_in_its_code(tmp_path):
    code = """const app = require('express')();
    app.post('/users', (req, res) => { audit('user.created'); res.json({}); });
    app.post('/webhooks/shipping', async (req, res) => { await resend.emails.send(req.body); res.json({}); });
    app.post('/webhooks/resend', (req, res) => { save(req.body); res.json({}); });"""

    assert [hook.route.path for hook in inspected(tmp_path, {"a.js": code}).app.hooks] == ["/webhooks/resend"]
