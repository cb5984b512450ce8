"""Small apps that expect of a browser what frameworks and their authors commonly do."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import pytest

from app.proof.explore.guess import Guesser
from app.proof.plan import Given, Own, Text
from tests.drive.support import explored
from tests.drive.test_exploring import EXPRESS, NODE
from tests.workers.support import needs_servers

JOINS = "response.json(await stripe.customers.create({ email: request.body.email }))"


def test_a_handler_that_is_mounted_as_middleware_is_a_webhook(cache, tmp_path):
    server = """
    const raw = express.raw({ type: "*/*" });
    app.use("/hooks/stripe", raw, (request, response) => {
      const event = stripe.webhooks.constructEvent(request.body, request.get("stripe-signature"), process.env.WHSEC);
      response.json({ type: event.type });
    });
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert [hook.path for hook in app.tree.plan.hooks] == ["/hooks/stripe"]


def test_a_token_against_forgery_goes_from_its_cookie_to_its_header(cache, tmp_path):
    server = f"""
    app.post("/register", (request, response) => response.cookie("XSRF-TOKEN", `a=${{request.body.email}}`).json({{}}));
    app.post("/join", async (request, response) => {{
      const sent = decodeURIComponent(/XSRF-TOKEN=([^;]+)/.exec(request.get("cookie"))?.[1]);
      if (sent !== request.get(["x", "xsrf", "token"].join("-"))) return response.sendStatus(403);
      {JOINS};
    }});
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert "POST /join" in app.found


def test_a_header_that_is_refused_and_not_needed_is_left_out(cache, tmp_path):
    server = f"""
    app.post("/join", async (request, response) => {{
      if (request.headers["x-tenant"]) return response.status(404).json({{ error: "Unknown x-tenant" }});
      if (request.body.size !== ["gr", "and"].join("")) return response.status(400).json({{ error: "size must be one of: gr" + "and, gr" + "ander" }});
      {JOINS};
    }});
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert "POST /join" in app.found


def test_a_refusal_that_asks_for_a_list_gets_one(cache, tmp_path):
    server = f"""
    const known = "sikol,dumat".split(",").map((word) => word.toUpperCase());
    const isKnown = (value) => JSON.stringify(value) === JSON.stringify(known.slice(0, 1));
    app.post("/join", async (request, response) => {{
      if (!isKnown(request.body.taste)) return response.status(400).json({{ error: `taste must be a list of ${{known.join(", ")}}` }});
      {JOINS};
    }});
    """
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + server}) as app:
        assert "POST /join" in app.found


TEAMS = """
    import os, psycopg, stripe
    from flask import Flask, abort, request, session
    app = Flask(__name__)
    app.secret_key, stripe.api_key = "s", os.environ["STRIPE_SECRET_KEY"]
    db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
    db.execute("create table organizations (id serial primary key, name text not null)")
    db.execute("create table users (id serial primary key, email text, organization_id int references organizations)")

    @app.post("/register")
    def register():
        session["user"], = db.execute("insert into users (email) values (%s) returning id", [request.json["email"]]).fetchone()
        return {}

    @app.post("/billing")
    def billing():
        query = "select o.name from organizations o join users u on u.organization_id = o.id where u.id = %s"
        name, = db.execute(query, [session["user"]]).fetchone() or abort(404, "Organization not found")
        return {"id": stripe.Customer.create(name=name).id}
"""


@needs_servers
def test_she_is_put_in_an_organization_that_no_route_makes(cache, tmp_path):
    with explored(tmp_path, cache, {"requirements.txt": "flask\nstripe\npsycopg[binary]", "app.py": TEAMS}) as app:
        assert "POST /billing" in app.found
        assert app.rows("users")[-1]["organization_id"] == app.rows("organizations")[-1]["id"]
        assert app.sent("customers.create")["name"] == app.rows("organizations")[-1]["name"]


@pytest.mark.parametrize(
    ("name", "schema", "code", "first"),
    [
        ("plan", {}, "const ALL = [{ name: 'studio' }];\nALL.find(({ name }) => name === req.body?.plan)", Given("studio", "studio")),
        ("items", {}, "const PLANTS = new Map([['fern', a], ['ivy', b]]);\nitems.every((i) => PLANTS.has(i))", [Given("fern", "ivy"), Given("ivy", "fern")]),
        ("item", {}, "Number.isInteger(item) && order.items[item]", 0),
        ("account", {"type": "string", "pattern": "^acct_"}, "", Text(("acct_", Own("slug")))),
        ("plate", {}, "Permit.validFor(plate).some((p) => p.zone === zone)", Own("slug")),
    ],
    ids=["a key taken apart", "a list of known words", "a position", "a prefix", "no list for a loop over its result"],
)  # fmt: skip
def test_the_first_guess_is_what_the_code_looks_for(name, schema, code, first):
    assert Guesser([], code, [], signed_in=False).options(name, schema)[0] == first
