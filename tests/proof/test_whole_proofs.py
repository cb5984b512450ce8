"""How a proof answers when the question, the app or the diff is not the plain one."""

import json

from click.testing import CliRunner

from app.cli.commands import doctor, init
from app.errors import BadInput
from app.gate.decision import decide
from app.progress import Progress
from app.proof.draft import draft_manifest
from app.proof.manifest import parse_manifest
from benchmarks.mutation.tree import diff
from tests.proof.support import case_named, comment_only, copy_of, proving
from tests.workers.support import write_tree
from workers.jobs.find import FindRequest, find
from workers.jobs.prove import ProofRequest, prove

CASE = case_named("js-stripe-arcade")
SERVER = (CASE.app / "arcade.cjs").read_text()
FIXED = SERVER.replace("req.get('stripe-event-id')", "event.id")


def change(old, new):
    return diff({"arcade.cjs": old}, {"arcade.cjs": new})


def app_with(tmp_path, server, manifest=None):
    tree = copy_of(CASE, tmp_path)
    (tree / "arcade.cjs").write_text(server)
    if manifest:
        (tree / "twinproof.yaml").write_text(manifest)
    return tree


def test_a_text_about_something_else_is_not_green_and_says_what_flipped(cache):
    with proving(CASE.app, cache, "The tax is wrong on every invoice") as prove:
        report = prove(CASE.fix)

    assert (report.verdict, report.pattern) == ("unproven", None)
    assert "--scenario " in report.next_step


def test_an_app_that_swallows_later_events_is_violated_on_both_trees(cache):
    with proving(CASE.app, cache, scenario="webhook_duplicate_side_effect") as prove:
        report = prove(comment_only("arcade.cjs", SERVER))

    assert report.verdict == "not_fixed"
    assert "Only the first event" in report.reason


def test_with_no_text_a_handler_that_still_repeats_is_not_green_for_another_class(cache):
    with proving(CASE.app, cache) as prove:
        assert prove(CASE.diffs("wrong")[0]).verdict == "not_fixed"


def test_a_diff_that_breaks_the_boot_or_another_invariant_has_regressed(cache, tmp_path):
    repeats = SERVER.replace("req.get('stripe-event-id')", "Math.random()")
    unverified = FIXED.replace("return res.sendStatus(400);", "event = JSON.parse(req.body);")
    with proving(app_with(tmp_path, repeats), cache, "coins are added twice") as prove:
        crash = prove(change(repeats, f"throw new Error('broken on purpose');\n{FIXED}"))
        forged = prove(change(repeats, unverified))

    assert crash.verdict == "regressed"
    assert "broken on purpose" in crash.output["after"]
    assert forged.verdict == "regressed"
    assert "webhook_signature_unverified" in forged.reason


def test_a_change_to_loaded_code_whose_lines_are_not_measured_is_not_green(cache, tmp_path):
    server, rare = f"require('./vendor/rates.cjs');\n{SERVER}", "exports.rare = () => {};\n"
    tree = app_with(tmp_path, server)
    (tree / "vendor").mkdir()
    (tree / "vendor/rates.cjs").write_text(rare)
    old = {"arcade.cjs": server, "vendor/rates.cjs": rare}
    new = {"arcade.cjs": server.replace(SERVER, FIXED), "vendor/rates.cjs": rare.replace("{}", "7")}
    with proving(tree, cache, CASE.bug) as prove:
        report = prove(diff(old, new))

    assert report.verdict == "unproven" and "vendor/rates.cjs" in report.reason


def test_a_route_that_cannot_be_guessed_is_named_and_its_draft_is_one_edit_from_green(cache, tmp_path):
    def locked(server):
        gate = "if (req.body.cents !== 7 * 191) return res.status(400).json({ error: 'not on the price list' });\n    "
        server = server.replace("stripe.paymentIntents", f"{gate}stripe.paymentIntents")
        return (
            server.replace("players.get(event.data.object.metadata.handle)", "owners.get(event.data.object.id)")
            .replace(
                "res.json({ secret: intent.client_secret })",
                "owners.set(intent.id, players.get(req.params.handle)) && res.json({})",
            )
            .replace("const seen", "const owners = new Map();\n  const seen")
        )

    tree, fix = app_with(tmp_path, locked(SERVER)), change(locked(SERVER), locked(FIXED))
    with proving(tree, cache, CASE.bug) as prove:
        stuck = prove(fix)
    assert stuck.verdict == "unproven"
    assert "not on the price list" in stuck.reason

    (tree / "twinproof.yaml").write_text(stuck.draft_manifest.replace("${amount}", "1337"))
    with proving(tree, cache, CASE.bug) as prove:
        assert prove(fix).verdict == "proven"


DECLARED = """
checks:
  - name: Coins are sold in euros
    steps:
      - request: PUT /players/${slug}
      - request: POST /players/${slug}/coins
        json: {cents: 500}
    expect:
      - status: 200
      - calls: payment_intents.create
        where: {currency: eur, amount: 500}
        count: 1
"""


def test_the_authors_own_check_flips_without_going_green(cache, tmp_path):
    unsold = FIXED.replace("'usd'", "'usd', description: 'coins'")
    manifest = DECLARED.replace("currency: eur", "description: coins")
    with proving(app_with(tmp_path, FIXED, manifest), cache, "Payments have no description") as prove:
        declared = prove(change(FIXED, unsold))
        broken = prove(change(FIXED, unsold.replace("if (player)", "if (!player)")))

    assert (declared.verdict, declared.green_allowed) == ("proven_declared", False)
    assert broken.verdict == "regressed"


def test_a_declared_check_may_change_the_value_that_it_is_about(cache, tmp_path):
    with proving(app_with(tmp_path, FIXED, DECLARED), cache, "We charge in the wrong currency") as prove:
        assert prove(change(FIXED, FIXED.replace("'usd'", "'eur'"))).verdict == "proven_declared"


def test_a_folder_with_no_app_is_unproven_with_a_next_step(cache, tmp_path):
    (tmp_path / "notes.txt").write_text("nothing to run")
    report = prove(ProofRequest(tmp_path, CASE.fix.read_bytes()), cache=cache, progress=Progress()).report

    assert (report.verdict, "start:" in report.draft_manifest, bool(report.next_step)) == ("unproven", True, True)


def test_a_draft_keeps_what_its_author_wrote():
    own = parse_manifest(f"start: node mine.js\nenv: {{REGION: eu}}\n{DECLARED}".encode())
    draft = parse_manifest(draft_manifest(None, {"REGION": "?", "OTHER": "?"}, None, own).encode())

    assert (draft.start, draft.env, draft.checks) == (own.start, {"REGION": "eu", "OTHER": "?"}, own.checks)


def test_init_writes_what_doctor_shows(cache, tmp_path):
    tree, runner = app_with(tmp_path, FIXED), CliRunner(env={"TWINPROOF_CACHE": str(cache)})

    assert runner.invoke(init.command, ["--path", str(tree)]).exit_code == 0
    manifest = parse_manifest((tree / "twinproof.yaml").read_bytes())
    found = json.loads(runner.invoke(doctor.command, ["--path", str(tree), "--json"]).stdout)

    assert manifest.webhooks == {"stripe": "/hooks"}
    assert (found["ready"], found["missing"], found["detected"]["framework"].lower()) == (True, [], "express")
    assert found["flows"][0].endswith("/coins")
    assert isinstance(runner.invoke(init.command, ["--path", str(tree)]).exception, BadInput)


def test_an_import_that_cannot_be_stood_in_for_is_no_regression(cache, tmp_path):
    name, code = "supabase/functions/hello/index.ts", "Deno.serve(() => Response.json({ said: 'hello' }));\n"
    old = {name: code, "supabase/functions/other/index.ts": code}
    new = old | {name: f'import {{ create }} from "https://deno.land/x/djwt@v2.8/mod.ts";\ncreate;\n{code}'}
    with proving(write_tree(tmp_path, old), cache, gate=True) as prove:
        decision = decide(prove(diff(old, new)))

    assert decision.verdict == "unproven" and "djwt" in decision.reason


MEMBERS = """
const express = require("express"), stripe = require("stripe")(process.env.STRIPE_SECRET_KEY);
const app = express(), members = new Map(), sessions = new Map();
app.post("/webhook", express.raw({ type: "*/*" }), async (req, res) => {
  const event = stripe.webhooks.constructEvent(req.body, req.get("stripe-signature"), process.env.STRIPE_WEBHOOK_SECRET);
  if (event.type !== "checkout.session.completed") return;
  const session = await stripe.checkout.sessions.retrieve(event.data.object.id);
  if (session.payment_status === "paid") members.get(session.client_reference_id).plan = "pro";
  res.json({});
});
app.use(express.json());
app.post("/signup", ({ body }, res) => { members.set(body.email, { password: body.password, plan: "free" }); res.json({}); });
app.post("/login", ({ body }, res) => {
  if (members.get(body.email)?.password !== body.password) return res.sendStatus(401);
  const token = crypto.randomUUID();
  sessions.set(token, { email: body.email, until: Date.now() + 900000 });
  res.json({ token });
});
app.use((req, res, next) => {
  const session = sessions.get(req.get("authorization")?.slice(7));
  req.email = session?.email;
  session?.until > Date.now() ? next() : res.sendStatus(401);
});
app.get("/me", (req, res) => res.json({ plan: members.get(req.email).plan }));
app.post("/checkout", async (req, res) => res.json(await stripe.checkout.sessions.create({
  mode: "payment", payment_method_types: ["card"], client_reference_id: req.email, success_url: "https://example.com",
  line_items: [{ price: "price_pro", quantity: 1 }],
})));
app.listen(process.env.PORT);
"""  # noqa: E501


def test_neither_a_session_that_ends_before_a_retry_nor_an_ignored_event_is_a_fault(cache, tmp_path):
    files = {"package.json": {"dependencies": {"express": "^5", "stripe": "^18"}}, "server.js": MEMBERS}
    result = find(FindRequest(write_tree(tmp_path, files)), cache=cache, progress=Progress()).result

    assert "webhook_lost_on_failure" in [each.pattern for each in result.held], result.findings
    assert not [each.evidence for each in result.findings if each.confirmed]
