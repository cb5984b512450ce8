from base64 import b64encode, urlsafe_b64decode
from types import SimpleNamespace

import pytest
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.asymmetric import ec

from app.proof.explore.credentials import guards
from app.proof.explore.guess import Guesser
from app.proof.obstacles import obstacle
from app.proof.plan import Given, Plan
from app.proof.ports import Route, Stack
from app.proof.twins import Twins
from app.proof.variables import OPERATOR_SECRET, AppVariables
from app.source.inputs import inputs, keys_given_to_a_checkout, metadata_keys
from app.source.survey import Survey
from app.twin.stories import Order, Payments, Person

KEY = OPERATOR_SECRET.encode()


@pytest.mark.parametrize(
    ("handler", "fields"),
    [
        ("const { userId = null, pack = 'small' } = req.body || {};", {"userId": {}, "pack": {"default": "small"}}),
        ("const n = Number(req.body?.seats ?? 1);", {"seats": {"default": 1}}),
        ("const input = await req.json(); use(input.course, input.email)", {"course": {}, "email": {}}),
        ("async ({ body: { name } }, reply) => {}", {"name": {}}),
        ("data = request.get_json() or {}\nuse(data['a'], data.get('hours', 2))", {"a": {}, "hours": {"default": 2}}),
        ("d = request.json\nfor f in ('name', 'phone'):\n    d.get(f)", {"name": {}, "phone": {}}),
        ("open(req.body)\nasync open({ email, zip }) {\n}", {"email": {}, "zip": {}}),
        ("place(request.json)\ndef place(order):\n    return order['sku']", {"sku": {}}),
        ("request.form['design']", {"design": {}}),
        ("z.object({ plan: z.enum(['a', 'b']) }).parse(req.body)", {"plan": {"enum": ["a", "b"]}}),
    ],
)
def test_fields_of_a_body(handler, fields):
    assert inputs(handler, handler).body == fields


def test_correlation_keys():
    code = "session.metadata?.userId; obj['metadata'].get('order_id'); const { team } = data.customData ?? {};"
    assert list(metadata_keys(code)) == ["userId", "order_id", "team"]


@pytest.mark.parametrize(
    ("data", "keys"), [("user_id: user.id, 'tier': 'a', plan", ["user_id", "tier", "plan"]), ("...more, plan", [])]
)
def test_the_keys_that_a_page_opens_a_checkout_with(data, keys):
    assert keys_given_to_a_checkout(f"paddle.Checkout.open({{ items, customData: {{ {data} }} }})") == keys


def test_a_variable_that_the_app_does_without_is_not_made_up(tmp_path):
    code = "import os\nos.environ.get('DB_SECRET_ARN')\nos.environ.get('CACHE_URL', Defaults.CACHE)\n"
    code += "os.environ['FEED_URL']"
    assert [name for name, value in environment(tmp_path, {"a.py": code})[0].env.items() if value] == ["FEED_URL"]


def test_billing_is_switched_on_and_no_other_feature(tmp_path):
    code = "require('stripe'); const { BILLING_ENABLED = 'false', ENABLE_STRIPE_MOCK, ENABLE_CHAT } = process.env;"
    env = environment(tmp_path, {"a.js": code})[0].env
    assert {name: value for name, value in env.items() if value} == {"BILLING_ENABLED": "true"}


def environment(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode("utf-8-sig"))
    survey, world = Survey(tmp_path), Twins()
    return AppVariables(survey, survey.variables, Stack("node", "Express", "", "node .", "npm"), world, {}), world


def test_variables_get_the_twins_credentials_whatever_they_are_called(tmp_path):
    code = """const s = require('stripe')(process.env.STRIPE_SK_KEY);
    const { ENDPOINT_SECRET, SITE_URL, SKIP_CHECKS, RETRIES = '3' } = process.env; // process.env.ONLY_IN_A_COMMENT
    """
    settings, world = environment(tmp_path, {"a.js": code, ".env": "OWN_SETTING=private-value\r\n"})
    stripe = world.twin("stripe")

    assert {name: value for name, value in settings.env.items() if value} == {
        "STRIPE_SK_KEY": stripe.api_key,
        "ENDPOINT_SECRET": stripe.webhook_secret,
        "SITE_URL": "${ORIGIN}",
        "OWN_SETTING": "private-value",
    }
    assert {"private-value", stripe.api_key, stripe.webhook_secret} <= settings.secrets()


def test_the_twin_signs_with_a_secret_that_is_written_into_the_source(tmp_path):
    _, world = environment(tmp_path, {"a.js": "require('stripe'); const s = 'whsec_written_here';"})
    assert world.twin("stripe").webhook_secret == "whsec_written_here"


@pytest.mark.parametrize(("more", "expected"), [("", "twinproof/demo"), ("process.env.GITHUB_OWNER", "demo")])
def test_a_repository_carries_its_owner_unless_that_has_a_variable(tmp_path, more, expected):
    settings, _ = environment(tmp_path, {"a.js": f"use(process.env.GITHUB_REPO, {more})"})
    assert settings.env["GITHUB_REPO"] == expected


@pytest.mark.parametrize(
    ("middleware", "expected"),
    [
        ("req.get('X-Depot-Key'); req.get('stripe-signature')", {"x-depot-key": OPERATOR_SECRET}),
        ("APIKeyHeader(name='Office-Token')", {"office-token": OPERATOR_SECRET}),
        ("basicAuth({ username: 'clerk' })", {"authorization": f"Basic {b64encode(b'clerk:' + KEY).decode()}"}),
    ],
)
def test_what_middleware_asks_for_is_tried_on_a_refused_route(middleware, expected):
    tried = guards(middleware, {}, Guesser([], "", [], signed_in=False))
    assert expected in [{name: options[0] for name, options in each.items()} for each in tried][:2]


@pytest.mark.parametrize(
    "use",
    [
        "paddle.webhooks.unmarshal(req.body.toString(), process.env.PADDLE_SECRET_KEY, signature)",
        "const key = process.env.PADDLE_SECRET_KEY;\ncreateHmac('sha256', key)",
    ],
)
def test_a_secret_that_checks_signatures_is_the_webhooks_whatever_its_name(tmp_path, use):
    settings, world = environment(tmp_path, {"a.js": f"new Paddle(process.env.PADDLE_API_KEY);\n{use}"})
    paddle = world.twin("paddle")
    assert settings.env == {"PADDLE_API_KEY": paddle.api_key, "PADDLE_SECRET_KEY": paddle.webhook_secret}


def test_an_api_key_stays_one_when_the_code_verifies_with_it(tmp_path):
    code = "const key = process.env.STRIPE_SECRET_KEY; Stripe(key).webhooks.constructEvent(body, signature, key)"
    settings, world = environment(tmp_path, {"a.js": code})
    assert settings.env == {"STRIPE_SECRET_KEY": world.twin("stripe").api_key}


@pytest.mark.parametrize(
    ("helper", "handler"),
    [
        ("readBody = (c) => c.req.json().catch(() => ({}));", "const { title, strokes } = await readBody(c);"),
        (
            "def read(request):\n    try:\n        return json.loads(request.body)",
            "d = read(request)\nd['title'], d.get('strokes')",
        ),
    ],
)
def test_fields_that_are_read_through_a_helper(helper, handler):
    assert set(inputs(handler, f"{handler}\n{helper}").body) == {"title", "strokes"}


def test_a_setting_that_is_a_list_is_given_as_json(tmp_path):
    code = "class Settings(BaseSettings):\n    cors_origins: list[str] = ['http://localhost:8081']\n"
    assert environment(tmp_path, {"config.py": code})[0].env == {"CORS_ORIGINS": '["${ORIGIN}"]'}


@pytest.mark.parametrize(("named", "expected"), [(["gbp"], "gbp"), (["gbp", "eur"], "usd")])
def test_stripes_prices_are_in_the_one_currency_that_the_app_names(tmp_path, named, expected):
    items = "".join(f"stripe.invoiceItems.create({{ currency: '{each}' }});" for each in named)
    payments = environment(tmp_path, {"a.js": f"require('stripe');{items}"})[1].twin("stripe").story(Payments)
    purchase = payments.start(Order(Person("Ada", "ada@example.com", "+12025550100")))
    assert payments.standing(purchase).currency == expected


def test_variables_that_a_library_parses_get_values_that_it_takes(tmp_path):
    code = "Fernet(env.ENCRYPTION_KEY, env.TOKEN_EXPIRY, env.JWT_ALGORITHM, env.VAPID_PUBLIC_KEY, env.CMS_PROJECT_ID)"
    env = environment(tmp_path, {"a.js": code, ".env.example": "CMS_PROJECT_ID=your_project_id"})[0].env

    assert Fernet(env["ENCRYPTION_KEY"]).encrypt(b"") and int(env["TOKEN_EXPIRY"])
    assert ec.EllipticCurvePublicKey.from_encoded_point(
        ec.SECP256R1(), urlsafe_b64decode(f"{env['VAPID_PUBLIC_KEY']}=")
    )
    assert (env["JWT_ALGORITHM"], env["CMS_PROJECT_ID"]) == ("HS256", "your-project-id")


def test_a_placeholder_for_an_address_becomes_one(tmp_path):
    files = {"a.js": "use(process.env.ADMIN_EMAIL)", ".env.example": 'ADMIN_EMAIL="your-admin-email"'}
    assert environment(tmp_path, files)[0].env["ADMIN_EMAIL"] == "shop@example.com"


def test_a_variable_that_the_old_tree_left_to_its_default_is_not_guessed_for_the_new(tmp_path):
    first, world = environment(tmp_path, {"a.js": "use(process.env.MODEL ?? 'small')"})
    second, _ = environment(tmp_path, {"a.js": "const asked = process.env.MODEL?.trim(); use(asked || 'small')"})
    beside = AppVariables(second._survey, second._variables, second._stack, world, {}, first)

    assert (first.env.get("MODEL"), second.env["MODEL"], beside.env["MODEL"]) == (None, "twinproof", "small")


def test_the_app_is_not_told_that_it_runs_at_a_host(tmp_path):
    env = environment(tmp_path, {"a.js": "use(process.env.DYNO, process.env.K_SERVICE, process.env.SHOP)"})[0].env
    assert set(env) == {"SHOP"}


def test_a_secret_that_is_read_beside_fernet_is_one_of_its_keys(tmp_path):
    files = {"a.js": "env.APP_SECRET_KEY; env.JWT_SECRET_KEY_2", "b.js": "Fernet(settings.secret_key)"}
    env = environment(tmp_path, files)[0].env
    assert Fernet(env["APP_SECRET_KEY"]).encrypt(b"") and env["JWT_SECRET_KEY_2"] == OPERATOR_SECRET


def test_a_setting_that_its_schema_makes_optional_gets_no_made_up_word(tmp_path):
    schema = """z.object({
      DOMAIN_DEADLINE: z
        .string()
        .refine((value) => Date.parse(value) > 0)
        .optional(),
      THEME: z.string(),
      BUCKET_NAME: z.string().optional(),
    })"""
    settings = "class Settings(BaseSettings):\n    CLOUD_PROJECT: str | None = None\n"
    assert set(environment(tmp_path, {"a.js": schema, "b.py": settings})[0].env) == {"THEME", "BUCKET_NAME"}


@pytest.mark.parametrize(
    "code",
    [
        "const PACKS = [{ minutes: 60 }, { minutes: 300 }];\nPACKS.find((p) => p.minutes === length)",
        'PACKS = [{"minutes": 60}, {"minutes": 300}]\nnext(p for p in PACKS if p["minutes"] == int(length))',
    ],
)
def test_a_field_that_picks_a_record_is_tried_with_the_records_values(code):
    options = Guesser([], code, [], signed_in=False).options("length", {})
    assert [each.value for each in options if isinstance(each, Given)] == [60, 300]


def test_an_obstacle_names_the_way_in_and_the_route_behind_it_and_no_other():
    refusals = {
        "POST /passkeys": "400 no challenge",
        "POST /approve": "401 sign in",
        "POST /login": "400 wrong password",
    }
    plan = Plan(obstacles=refusals, near=frozenset(["POST /approve"]))
    routes = [Route(*name.split()) for name in refusals]
    tree = SimpleNamespace(
        plan=plan,
        routes=routes,
        watch=(),
        survey=SimpleNamespace(providers=["resend"], source=SimpleNamespace(code="")),
    )

    assert obstacle(tree).endswith("POST /login answered 400 wrong password; POST /approve answered 401 sign in")
