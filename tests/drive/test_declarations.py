"""What the driver reads from schemas, types and table names."""

import pytest

from app.proof.explore.credentials import settings_like, token_headers
from app.proof.explore.tables import TableUses
from app.proof.ports import Table
from app.source.definitions import Definitions
from app.source.files import Source
from app.source.inputs import element_fields, inputs
from app.source.schemas import Schemas

DECLARED = """
export const base = z.object({ email: z.string().email(), secret: z.string() });
export const order = base.omit({ secret: true }).extend({
  // How many.
  seats: z.coerce.number().int().min(3).max(9).default(3),
  tier: z.nativeEnum(Tier),
  lines: z.array(z.object({ sku: z.string() })).optional(),
}).refine((value) => value.seats);
export enum Tier { Solo = "solo", Crew = "crew" }
interface Named { name: string }
interface Payload extends Named { tier: "a" | "b" | null; tags?: string[]; parent?: Payload }
type Order = z.infer<typeof order>;
"""
ORDER = {"email": "email", "seats": "integer", "tier": ["solo", "crew"], "lines": "array"}
PAYLOAD = {"name": "string", "tier": ["a", "b"], "tags": "array", "parent": "object"}


@pytest.fixture
def schemas(tmp_path):
    (tmp_path / "a.ts").write_text(DECLARED)
    return Schemas(Definitions(Source(tmp_path)), "a.ts")


def kinds(schema):
    return {name: s.get("enum") or s.get("format") or s["type"] for name, s in schema["properties"].items()}


@pytest.mark.parametrize(
    ("handler", "fields", "required"),
    [
        ("const data = order.parse(await req.json())", ORDER, ["email", "tier"]),
        ("const body = (await request.json()) as Order", ORDER, ["email", "tier"]),
        ("const { tier, name }: Payload = await req.json()", PAYLOAD, ["name", "tier"]),
        ("const { n }: { n: number } = req.body", {"n": "integer"}, ["n"]),
        ("z.object({ body: z.object({ id: z.uuid() }) }).parse(req)", {"id": "uuid"}, ["id"]),
    ],
)
def test_a_body_has_the_shape_that_is_declared_for_it(schemas, handler, fields, required):
    schema = schemas.of_body(handler)

    assert (kinds(schema), schema["required"]) == (fields, required)


@pytest.mark.parametrize("code", ["", "z.object(", "const a: = req.body as", "export const f = ({", "z.array().of()"])
def test_broken_code_declares_nothing(schemas, code):
    assert not schemas.of_body(code) and not schemas.of_parameters(code)


def test_parameters_keep_their_order(schemas):
    found = schemas.of_parameters("export const buy = async (id: string, order: Order, note?: string) => {}")

    assert list(found) == ["id", "order", "note"] and kinds(found["order"]) == ORDER and found["note"]["optional"]
    assert schemas.of_parameters("export const buy = client.schema(order).action(async () => {})") is None


@pytest.mark.parametrize(
    ("code", "fills"),
    [
        ("prisma.planPrice.findUnique({})", False),
        ("PlanPrice.objects.filter(id=1)", False),
        ("db.select().from(planPriceTable)", False),
        ("supabase.from('shop_plan_prices').select()", False),
        ("supabase.from('shop_plan_prices')\n  .insert({})", True),
        ('db.execute("INSERT INTO shop_plan_prices VALUES (1)")', True),
        ("db.insert(planPrices).values({})", True),
        ("row = PlanPrice(amount=1)", True),
    ],
)
def test_a_table_is_known_under_each_orms_name_for_it(code, fills):
    uses = TableUses(Table("db", name, (), (), []) for name in ("shop_plan_prices", "shop_plans"))

    assert uses.named(code) == {"shop_plan_prices"} and bool(uses.filled(code)) == fills


def test_a_field_that_is_named_to_a_helper_is_read():
    handler = "const formData = await request.formData(); readNumber(formData, 'width'); text(formData, 'title')"

    assert inputs(handler, handler).body == {"width": {"type": "integer"}, "title": {}}


@pytest.mark.parametrize(
    ("code", "headers"),
    [
        ("const token = req.headers.authorization.split(' ')[1];", {"authorization": "Bearer "}),
        ("const raw = req.headers.authorization;\njwt.verify(raw, key);", {"authorization": ""}),
        ("const { token } = req.headers;", {"authorization": "Bearer ", "token": ""}),
        ("authentication_classes = [TokenAuthentication]", {"authorization": "Token "}),
    ],
)
def test_a_session_token_goes_where_the_app_reads_it(code, headers):
    assert token_headers(code) == headers


@pytest.mark.parametrize(("source", "fields"), [("lines", ["sku"]), ("sorted(lines)", ["sku"]), ("rows_of(lines)", [])])
def test_only_a_loop_over_a_field_itself_makes_it_a_list(source, fields):
    assert element_fields("lines", f"for line in {source}:\n    take(line['sku'])") == fields


@pytest.mark.parametrize("taken", ['form().get("lines")', "req.body.lines ?? [];", "data['lines']"])
def test_a_list_is_followed_under_another_name(taken):
    assert element_fields("lines", f"rows = {taken}\n\n\n\n\nfor row in rows:\n    take(row['sku'])") == ["sku"]


def test_fields_that_a_helper_is_given_by_name_are_read():
    handler = "def join(request):\n    email, plan = pick(request, 'email', 'plan')"
    helper = "def pick(request, *names):\n    given = json.loads(request.body)\n    return map(given.get, names)"
    assert list(inputs(handler, f"{handler}\n{helper}").body) == ["email", "plan"]


def test_a_call_leads_to_the_service_that_it_names_among_many_namesakes(tmp_path):
    for name in ("orders", "users", "plans", "teams"):
        (tmp_path / f"{name}.service.ts").write_text(f"class Service {{ create() {{ return '{name} made'; }} }}")
    handler = "create(body) { return this.ordersService.create(body); }"
    (tmp_path / "orders.controller.ts").write_text(f"class Controller {{ {handler} }}")

    reached = Definitions(Source(tmp_path)).reach(handler, "orders.controller.ts")

    assert "orders made" in reached and "users made" not in reached


def test_a_body_that_is_named_on_the_line_after_a_colon_is_read():
    handler = 'try:\n    data = request.get_json()\n    sku, extra = data["sku"], data.get("extra", 0)\n'
    assert inputs(handler, handler).body == {"sku": {}, "extra": {"type": "integer"}}


def test_a_staff_secret_is_taken_from_the_variable_that_is_named_like_it():
    env = {"WORKSHOP_PIN": "4821", "SECRETARY_PASSWORD": "s3", "PORT": "80"}
    assert [settings_like(name, env) for name in ("pin", "x-secretary", "x")] == [["4821"], ["s3"], []]
