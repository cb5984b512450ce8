"""Small apps, each with one thing that stands between a customer and the provider."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import hashlib

import pytest

from app.proof.explore.facts import listed
from app.proof.explore.guess import Guesser
from app.proof.explore.perform import Performer
from app.proof.explore.search import MOST_NO_ANSWERS
from app.proof.plan import NO_BODY, Call, Own
from app.twin.stories import Payments
from tests.drive.support import explored
from tests.workers.support import APPS, answer, needs_servers
from tests.workers.test_stacks import PYTHON_PACKAGES

NODE = {"package.json": {"type": "module", "dependencies": {"express": "^5", "stripe": "^18", "zod": "^3", "better-sqlite3": "^12", "express-rate-limit": "^7", "@trpc/server": "^11", "superjson": "^2", "bcryptjs": "^2", "passport": "^0.7", "passport-google-oauth20": "^2"}}}  # fmt: skip
PYTHON = {"requirements.txt": (APPS / "python_lab/requirements.txt").read_bytes()}
EXPRESS = """
    import express from "express";
    import Stripe from "stripe";
    import { z } from "zod";
    const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
    const app = express().use(express.json());
    app.listen(process.env.PORT);
"""
FASTAPI = """
    import os, stripe
    from fastapi import FastAPI, HTTPException, Request
    stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
    app = FastAPI()
"""
THROUGH_A_HELPER = {
    "node": {**NODE, "server.js": EXPRESS + """
    const pick = (source) => (key) => source.body[key.split("").reverse().join("")];
    app.post("/join", async (incoming, response) => {
      const get = pick(incoming);
      if (!String(get("liame")).includes("@") || !get("emankcin")) return response.status(400).send("Tell us who you are.");
      response.json(await stripe.customers.create({ email: get("liame") }));
    });
    """},
    "python": {**PYTHON, "main.py": FASTAPI + """
    async def picker(incoming):
        raw = await incoming.json()
        return lambda key: raw.get(key[::-1], "")

    @app.post("/join")
    async def join(incoming: Request):
        pick = await picker(incoming)
        if "@" not in str(pick("liame")) or not pick("emankcin"):
            raise HTTPException(400, "Tell us who you are.")
        return stripe.Customer.create(email=pick("liame")).id
    """},
}  # fmt: skip


@pytest.mark.parametrize("runtime", THROUGH_A_HELPER)
def test_fields_are_learned_from_the_running_handler(cache, tmp_path, runtime):
    with explored(tmp_path, cache, THROUGH_A_HELPER[runtime]) as app:
        walk = app.replay("/join")

        assert app.sent("customers.create")["email"] == walk.subject.person.email


TIPS = """
    import Database from "better-sqlite3";
    import { rateLimit } from "express-rate-limit";
    const db = new Database("app.db");
    db.exec(`
      CREATE TABLE venues (id TEXT PRIMARY KEY, title TEXT NOT NULL);
      CREATE TABLE stickers (id TEXT PRIMARY KEY, code TEXT NOT NULL UNIQUE, venue_id TEXT NOT NULL REFERENCES venues);
      CREATE TABLE waiters (id TEXT PRIMARY KEY, venue_id TEXT NOT NULL REFERENCES venues);
      CREATE TABLE tips (id INTEGER PRIMARY KEY, venue_id TEXT NOT NULL REFERENCES venues, intent TEXT);
      CREATE TABLE shares (tip_id INT NOT NULL REFERENCES tips, waiter_id TEXT NOT NULL REFERENCES waiters);`);
    const shape = z.object({ stickerCode: z.string(), mood: z.enum(["glad", "thrilled"]), extra: z.object({ cents: z.number().min(100) }), note: z.string().optional() });
    const check = (rule) => (request, response, next) => (rule.safeParse(request.body).success ? next() : response.status(400).end());
    app.post("/tips", rateLimit({ limit: 60, validate: false }), check(shape), async ({ body }, response) => {
      const sticker = db.prepare("SELECT * FROM stickers WHERE code = ?").get(body.stickerCode);
      if (!sticker) return response.status(400).send("Nein.");
      const intent = await stripe.paymentIntents.create({ amount: body.extra.cents, currency: "usd" });
      db.prepare("INSERT INTO tips (venue_id, intent) VALUES (?, ?)").run(sticker.venue_id, intent.id);
      response.json({});
    });
    app.post("/webhook", ({ body, headers }, response) => {
      if (headers["stripe-signature"] && body.type === "payment_intent.succeeded") db.exec("INSERT INTO shares SELECT tips.id, waiters.id FROM tips JOIN waiters USING (venue_id)");
      response.end();
    });
"""


def test_a_schema_in_middleware_is_followed_and_what_a_sale_looks_up_is_seeded(cache, tmp_path):
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + TIPS}) as app:
        walks = [app.replay("/tips") for _ in range(65)]

        assert len({walk.subject.purchase.id for walk in walks}) == 65, "each customer has a rate limit of their own"
        assert (
            app.rows("tips")[-1]["venue_id"] == app.rows("waiters")[-1]["venue_id"] != app.rows("tips")[-2]["venue_id"]
        )
        assert app.rows("shares") == []
        assert ("body", "note") in app.found["POST /tips"].action.options


def test_trpc_procedures_are_routes(cache, tmp_path):
    server = """
    import { initTRPC } from "@trpc/server";
    import { createExpressMiddleware } from "@trpc/server/adapters/express";
    import superjson from "superjson";
    const t = initTRPC.create({ transformer: superjson });
    const billingRouter = t.router({
      enrol: t.procedure.input(z.object({ contact: z.string().email() })).mutation(({ input }) => stripe.customers.create({ email: input.contact })),
      find: t.procedure.input(z.object({ email: z.string().email() })).query(({ input }) => input),
    });
    const appRouter = t.router({ billing: billingRouter });
    app.use("/api/trpc", createExpressMiddleware({ router: appRouter }));
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        walk = app.replay("/api/trpc/billing.enrol")
        page = next(route for route in app.explorer.routes if route.method == "GET")

        assert app.sent("customers.create")["email"] == walk.subject.person.email
        assert walk.subject.person.email.encode() in app.explorer.attempt(walk, page)[0].response.body


def test_the_browser_signs_in_with_google_and_opens_a_payment_link(cache, tmp_path):
    server = """
    import passport from "passport";
    import { Strategy } from "passport-google-oauth20";
    const settings = { clientID: process.env.GOOGLE_ID, clientSecret: process.env.GOOGLE_SECRET, callbackURL: "/auth/back" };
    passport.use(new Strategy(settings, (_a, _r, profile, done) => done(null, profile.emails[0].value)));
    const carts = [];
    app.get("/auth/google", passport.authenticate("google", { scope: ["email"], session: false }));
    app.get("/auth/back", passport.authenticate("google", { session: false }), (request, response) => response.cookie("who", request.user).redirect("/"));
    app.post("/support", ({ headers }, response) => {
      const who = /who=([^;]+)/.exec(headers.cookie)?.[1];
      if (!who) return response.status(401).end();
      response.redirect(303, `https://buy.stripe.com/abc?client_reference_id=cart${carts.push(decodeURIComponent(who))}`);
    });
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        subject = app.replay("/support").subject

        carts = app.tree.app.snapshot().memory["server.carts"]
        assert carts[-1] == subject.person.email and app.found["POST /support"].reaches_provider
        twin = app.tree.twins.twin("stripe")
        app.tree.story("stripe", Payments).pay(subject.purchase, subject.person)
        assert f"cart{len(carts)}" in str([event.payload for event in twin.events(0)])


def test_an_address_is_verified_by_the_link_in_the_mail(cache, tmp_path):
    main = """
    import secrets, smtplib
    from pydantic import BaseModel
    tokens, verified = {}, set()

    class Who(BaseModel):
        email: str

    @app.post("/signup")
    def signup(who: Who):
        tokens[token := "1" + secrets.token_hex(16)] = who.email
        smtplib.SMTP("smtp.example.com", 587).sendmail("a@example.com", [who.email], f"Subject: Hi\\n\\nOpen https://shop.example/v?token={token}")

    @app.get("/auth/verify-email")
    def verify(token: str):
        verified.add(tokens[token])

    @app.post("/enrol")
    def enrol(who: Who):
        if who.email not in verified:
            raise HTTPException(403)
        return stripe.Customer.create(email=who.email).id
    """
    with explored(tmp_path, cache, {**PYTHON, "main.py": FASTAPI + main}) as app:
        walk = app.replay("/enrol")

        assert app.sent("customers.create")["email"] == walk.subject.person.email


def test_a_large_app_is_explored_where_the_diff_is_and_an_obstacle_names_its_line(cache, tmp_path):
    others = "".join(
        f"\n    @app.post('/other{n}')\n    def other{n}():\n        raise HTTPException(400)\n" for n in range(40)
    )
    main = "\n    from pricing import total\n    @app.post('/buy')\n    def buy():\n        return total()\n"
    files = {**PYTHON, "main.py": FASTAPI + others + main, "pricing.py": "def total():\n    return {}['base']"}

    with explored(tmp_path, cache, files, focus=["pricing.py"]) as app:
        assert app.tree.plan.obstacles == {"POST /buy": "500 Internal Server Error (KeyError: 'base' at pricing.py:2)"}
        assert "1 of the app's 41 routes" in app.tree.plan.notes[0]


def test_a_request_with_no_body_is_an_option_where_the_front_end_sends_one(cache, tmp_path):
    main = "\n    @app.post('/upgrade')\n    async def upgrade(request: Request):\n        return len(await request.body())"
    files = {**PYTHON, "main.py": FASTAPI + main, "web/page.js": 'fetch("/upgrade", { method: "POST" })'}

    with explored(tmp_path, cache, files) as app:
        call, walk = app.found["POST /upgrade"].action, app.replay("/upgrade")

        assert NO_BODY in call.options["body", ""]
        assert walk.performer.call(Call(0, call.route, body={"": NO_BODY})).body == b"0"


@needs_servers
@pytest.mark.slow
def test_django_rest_framework_takes_its_own_token(cache, tmp_path):
    files = {
        "requirements.txt": PYTHON_PACKAGES + "djangorestframework\nstripe\n",
        "manage.py": 'import os\nfrom django.core.management import execute_from_command_line\nos.environ["DJANGO_SETTINGS_MODULE"] = "settings"\nexecute_from_command_line()',
        "settings.py": """
            SECRET_KEY, ROOT_URLCONF, ALLOWED_HOSTS = "x", "urls", ["localhost"]
            INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "rest_framework.authtoken"]
            DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop", "USER": "keeper"}}
            REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.TokenAuthentication"]}
        """,
        "urls.py": """
            import os, stripe
            from django.contrib.auth.models import User
            from django.urls import path
            from rest_framework import decorators, permissions, response, serializers
            from rest_framework.authtoken.models import Token

            class Joining(serializers.ModelSerializer):
                class Meta:
                    model, fields = User, ["username", "password"]

            @decorators.api_view(["POST"])
            def register(request):
                (form := Joining(data=request.data)).is_valid(raise_exception=True)
                return response.Response({"token": Token.objects.create(user=User.objects.create_user(**form.validated_data)).key})

            @decorators.api_view(["POST"])
            @decorators.permission_classes([permissions.IsAuthenticated])
            def enrol(request):
                return response.Response(stripe.Customer.create(name=request.user.username, api_key=os.environ["STRIPE_KEY"]).id)

            urlpatterns = [path("register/", register), path("enrol/", enrol)]
        """,
    }
    with explored(tmp_path, cache, files) as app:
        assert app.sent("customers.create")["name"] == app.rows("auth_user")[0]["username"]


def test_only_the_drivers_own_passwords_are_hashed_cheaply(cache, tmp_path):
    python = """
    import hashlib
    @app.post("/hash")
    async def hashed(request: Request):
        return hashlib.pbkdf2_hmac("sha256", (await request.json())["password"].encode(), b"salt", 999).hex()
    """
    node = """
    import { pbkdf2Sync } from "node:crypto";
    app.post("/hash", ({ body }, response) => response.json(pbkdf2Sync(body.password, "salt", 999, 32, "sha256").toString("hex")));
    """
    for name, files in {
        "a": {**PYTHON, "main.py": FASTAPI + python},
        "b": {**NODE, "server.js": EXPRESS + node},
    }.items():
        with explored(tmp_path / name, cache, files) as app:
            ours = Performer(app.tree, app.tree.new_subject()).fill(Own("password"))
            for password, rounds in ((ours, 1), ("hunter2", 999)):
                expected = hashlib.pbkdf2_hmac("sha256", password.encode(), b"salt", rounds).hex()
                assert answer(app.tree.app, "/hash", {"password": password}) == expected


def test_an_untyped_body_takes_a_value_that_the_refusal_quotes(cache, tmp_path):
    source = """
    @app.post("/subscribe")
    def subscribe(given: dict):
        if str(given.get("term"))[::-1] != "launna":
            raise HTTPException(400, "Invalid term. Use '%s'." % "launna"[::-1])
        return stripe.Customer.create(name=given["term"]).id
    """
    with explored(tmp_path, cache, {**PYTHON, "main.py": FASTAPI + source}) as app:
        assert app.sent("customers.create")["name"] == "annual"


def test_tables_come_from_the_models_where_alembic_fails_on_an_empty_database(cache, tmp_path):
    files = {
        "requirements.txt": PYTHON_PACKAGES,
        "alembic.ini": "[alembic]\nscript_location = db\nprepend_sys_path = .",
        "db/env.py": """
            from alembic import context
            from app import engine
            with engine.begin() as connection:
                context.configure(connection=connection)
                context.run_migrations()
        """,
        "db/versions/first.py": """
            from alembic import op
            revision, down_revision = "1", None
            def upgrade():
                op.execute("create table members (id integer primary key)")
                op.execute("update members set email = ''")
        """,
        "app.py": """
            from flask import Flask
            from sqlalchemy import Column, Integer, MetaData, Table, Text, create_engine
            app = Flask(__name__)
            engine, models = create_engine("sqlite:///members.db"), MetaData()
            members = Table("members", models, Column("id", Integer, primary_key=True), Column("email", Text))
        """,
    }
    with explored(tmp_path, cache, files) as app:
        tables = {table.name: table for table in app.tree.app.snapshot().tables}
        assert [column.name for column in tables["members"].columns] == ["id", "email"]
        assert app.rows("alembic_version") == [{"version_num": "1"}]
        assert any("made from the app's models" in note for note in app.tree.project.stack.passed_over)


def test_a_route_that_ends_the_process_is_left_and_a_rate_limit_is_waited_out(cache, tmp_path):
    server = """
    import { rateLimit } from "express-rate-limit";
    app.post("/boom", ({ body }) => { const { a, b, c, d, e, f } = body; process.exit(1); });
    app.post("/join", rateLimit({ limit: 1, validate: false }), async ({ body }, response) => {
      if (body.plan !== "gold") return response.status(400).send("plan must be one of: silver, gold");
      response.json(await stripe.customers.create({ email: body.email }));
    });
    """.replace('"gold"', '["go", "ld"].join("")')
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert "POST /join" in app.found and 0 < app.tree.crashes <= 2 * MOST_NO_ANSWERS


def test_bcryptjs_as_a_module_hashes_the_drivers_passwords_cheaply(cache, tmp_path):
    server = """
    import bcrypt from "bcryptjs";
    app.post("/hash", async ({ body }, response) => response.json(await bcrypt.hash(body.password, 5)));
    """
    packages = {"type": "module", "dependencies": {"express": "^5", "stripe": "^18", "zod": "^3", "bcryptjs": "^3"}}
    with explored(tmp_path, cache, {"package.json": packages, "server.js": EXPRESS + server}) as app:
        ours = Performer(app.tree, app.tree.new_subject()).fill(Own("password"))
        costs = [answer(app.tree.app, "/hash", {"password": each})[4:6] for each in (ours, "hunter2")]

    assert costs == ["04", "05"]


def test_an_app_from_its_authors_laptop_starts_with_no_env_file_and_an_import_in_another_case(cache, tmp_path):
    server = """
    import dotenv from "dotenv";
    import { path } from "./Paths.js";
    if (dotenv.config().error) throw new Error("no .env");
    app.post(path, async ({ body }, response) => response.json(await stripe.customers.create({ email: body.email })));
    """
    packages = {"type": "module", "dependencies": {"express": "^5", "stripe": "^18", "zod": "^3", "dotenv": "^16"}}
    files = {"package.json": packages, "server.js": EXPRESS + server, "paths.js": 'export const path = "/join";'}
    with explored(tmp_path, cache, files) as app:
        assert "POST /join" in app.found
        assert app.tree.project.stack.passed_over == {"server.js imports paths.js as Paths.js, which Linux would not find."}  # fmt: skip


def test_a_field_named_like_a_checkout_is_guessed_before_there_is_one(cache, tmp_path):
    server = """
    app.post("/rooms", async ({ body: { sessionId, paymentIntentId } }, response) => {
      response.json(await stripe.customers.create({ name: `${sessionId}${paymentIntentId}` }));
    });
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert "POST /rooms" in app.found


@pytest.mark.parametrize(
    "code",
    [
        "const KINDS: Record<string, number> = { gold: 1, silver: 2 }",
        'if (body.kind === "gold") pay()',
        'if data.get("kind") not in ("gold", "silver"):',
        'if (!["gold", "silver"].includes(kind)) refuse()',
        'switch (kind) {\n case "gold": { pay() }\n case "silver": break }',
        'const ids = { "gold_usd": 1, "gold_eur": 2 }; ids[`${kind}_${currency}`]',
    ],
)
def test_a_field_first_gets_a_value_that_its_handler_spells(code):
    assert Guesser([], code, [], signed_in=False).options("kind", {})[0].value == "gold"


def test_she_buys_another_plan_than_the_one_that_she_has(cache, tmp_path):
    server = """
    const PLANS = { starter: 500, growth: 900 };
    app.post("/a-shop", (_, response) => response.json({ id: 1, plan: "starter" }));
    app.post("/shop/:id/upgrade", async ({ body: { plan } }, response) => {
      response.json(await stripe.paymentIntents.create({ amount: PLANS[plan], currency: "usd" }));
    });
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert int(app.sent("payment_intents.create")["amount"]) == 900


@pytest.mark.parametrize("stored", ["", "INSERT INTO bookings VALUES (7, 'someone@example.com');"])
def test_she_pays_for_a_booking_of_her_own(cache, tmp_path, stored):
    server = f"""
    import Database from "better-sqlite3";
    const db = new Database("app.db");
    db.exec(`CREATE TABLE IF NOT EXISTS bookings (id INTEGER PRIMARY KEY, email TEXT NOT NULL); {stored}`);
    app.post("/pay", async ({{ body: {{ bookingId }} }}, response) => {{
      response.json(await stripe.paymentIntents.create({{ amount: 900, currency: "usd", metadata: {{ bookingId }} }}));
    }});
    app.post("/bookings", ({{ body: {{ email }} }}, response) => {{
      response.json({{ id: db.prepare("INSERT INTO bookings (email) VALUES (?)").run(email).lastInsertRowid }});
    }});
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        walk = app.replay("/pay")
        hers = [str(row["id"]) for row in app.rows("bookings") if row["email"] == walk.subject.person.email]
        assert [app.sent("payment_intents.create")["metadata"]["bookingId"]] == hers


def test_a_plan_is_asked_for_by_the_name_that_its_table_has():
    rows = [{"id": 1, "name": "FREE"}, {"id": 2, "name": "PRO"}]
    assert (
        Guesser(list(listed("billing_plans", rows)), "", [], signed_in=False).options("planName", {})[0].value == "PRO"
    )


def test_of_the_globals_only_the_apps_own_are_its_memory(cache, tmp_path):
    server = 'globalThis.orders = [1]; globalThis[["gram", "mars"].join("")] = Array(400000).fill(0);'
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        snapshot = app.tree.app.snapshot()
        assert snapshot.memory["globalThis.orders"] == [1] and not snapshot.gaps


def test_a_sign_up_that_wants_a_picture_gets_one(cache, tmp_path):
    server = """
    import multer from "multer";
    app.post("/register", multer().single("logo"), async (req, res) => {
      const { email } = req.body;
      if (!email || !req.file) return res.status(400).send("Missing details");
      res.json(await stripe.customers.create({ email }));
    });
    """
    packages = {"type": "module", "dependencies": {"express": "^5", "stripe": "^18", "zod": "^3", "multer": "^2"}}
    with explored(tmp_path, cache, {"package.json": packages, "server.js": EXPRESS + server}) as app:
        assert "POST /register" in app.found


def test_an_app_that_admits_only_its_front_ends_origin_is_sent_none(cache, tmp_path):
    server = """
    app.use((req, res, next) => next(req.get("origin") && new Error("Not allowed by CORS")));
    app.post("/join", async ({ body }, response) => response.json(await stripe.customers.create({ email: body.email })));
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert "POST /join" in app.found


def test_another_services_webhook_is_not_taken_for_the_providers(cache, tmp_path):
    files = {
        "requirements.txt": "flask\nstripe",
        "app.py": """
            import os, stripe
            from flask import Flask, request
            app = Flask(__name__)

            @app.post("/webhooks/cards")
            def cards():
                stripe.Webhook.construct_event(request.data, request.headers["Stripe-Signature"], os.environ["WHSEC"])
                return ""

            @app.post("/webhooks/coins")
            def coins():
                return request.get_json()["kind"]
        """,
    }
    with explored(tmp_path, cache, files) as app:
        assert [hook.path for hook in app.tree.plan.hooks] == ["/webhooks/cards"]


def test_a_route_that_hands_svix_all_its_headers_is_a_webhook_by_any_name(cache, tmp_path):
    files = {
        "requirements.txt": "flask\nresend\nsvix",
        "app.py": """
            import os, resend
            from flask import Flask, request
            from svix.webhooks import Webhook
            app, inbox = Flask(__name__), []

            @app.post("/eingang")
            def eingang():
                inbox.append(Webhook(os.environ["GEHEIM"]).verify(request.data, dict(request.headers)))
                return ""
        """,
    }
    with explored(tmp_path, cache, files) as app:
        assert [(hook.provider, hook.path) for hook in app.tree.plan.hooks] == [("resend", "/eingang")]


def test_an_app_that_admits_only_its_front_end_is_called_from_there(cache, tmp_path):
    code = """
    @app.post("/join")
    def join(request: Request):
        if request.headers.get("origin") not in json.loads(os.environ["CORS_ORIGINS"]):
            raise HTTPException(403, "Invalid or missing Origin header")
        return stripe.Customer.create(name="Front").id
    """
    files = {"main.py": "\n    import json" + FASTAPI + code, ".env.example": 'CORS_ORIGINS=["https://shop.example"]'}
    with explored(tmp_path, cache, PYTHON | files) as app:
        app.replay("/join")
        assert app.sent("customers.create") == {"name": "Front"}


def test_a_form_that_notes_a_sent_mail_is_no_webhook(cache, tmp_path):
    code = """
    @app.post("/capture")
    async def capture(request: Request):
        event = await request.json()
        stripe.Customer.create(email=event["email"])
        return {"customer_created": True}
    """
    with explored(tmp_path, cache, PYTHON | {"main.py": FASTAPI + code}) as app:
        assert app.tree.plan.hooks == []
