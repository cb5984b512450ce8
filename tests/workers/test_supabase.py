"""The Supabase twin over a real Postgres, through supabase-js in an Edge Function and through supabase-py."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app import providers
from app.providers.supabase import attach
from app.twin.stories import Identity, Person
from app.twin.twin import Twin
from app.twin.wire import Request
from tests.workers.support import APPS, Recorder, answer, booted, post, prepared, table, write_tree
from workers.runtime import probe
from workers.runtime.project import run_command

pytestmark = pytest.mark.skipif("postgres" not in probe.describe().programs, reason="Postgres is not installed")
ROLES = {"URL": "base_url", "ANON_KEY": "publishable_key", "SERVICE_ROLE_KEY": "api_key", "JWT_SECRET": "jwt_secret"}


class WithSupabase(Recorder):
    def __init__(self):
        super().__init__()
        self.twin = Twin.in_memory(providers.load("supabase"), seed=1)
        self.env = {f"SUPABASE_{name}": self.twin.settings()[role] for name, role in ROLES.items()}

    def http(self, request):
        return self.twin.handle(request)

    def postgres_ready(self, sql):
        attach(self.twin, sql)


@pytest.fixture(scope="module")
def edge(cache):
    world = WithSupabase()
    with booted(APPS / "edge", cache, world, env=world.env) as app:
        yield app, world.twin


def evaluate(edge, expression, token=None):
    app, twin = edge
    headers = {"authorization": f"Bearer {token or twin.settings()['publishable_key']}"}
    return answer(app, "/functions/v1/query", expression, headers)


def ids(*numbers):
    return [{"id": number} for number in numbers]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("from('teams').select('id').order('seats', { ascending: false })", ids(2, 1)),
        ("from('teams').select('id').in('name', ['red, dark', 'x'])", ids(1)),
        ("from('teams').select('id').or('seats.gt.7,and(name.eq.x,id.eq.1)')", ids(2)),
        ("from('teams').select('id').not('extra', 'is', null).ilike('name', 'RED%').contains('tags', ['a'])", ids(1)),
        ("from('teams').select('id').eq('name', `x' OR '1'='1`)", []),
        ("from('teams').select('id').order('id').range(1, 5)", ids(2)),
        (
            "from('teams').select('n:seats::text, extra->>plan').eq('extra->>plan', 'pro').single()",
            {"n": "5", "plan": "pro"},
        ),
        ("from('teams').select('*', { count: 'exact', head: true })", 2),
        ("from('teams').select('count')", [{"count": 2}]),
        ("from('teams').select().eq('id', 9).single()", {"error": "PGRST116"}),
        ("from('teams').select().eq('id', 9).maybeSingle()", None),
        ("from('teams').select('players(id)').eq('players.id', 2).order('id')", [{"players": ids(2)}, {"players": []}]),
        ("from('teams').select('id, players!inner(count)')", [{"id": 1, "players": [{"count": 2}]}]),
        ("from('players').select('team:team_id(seats)').eq('id', 1)", [{"team": {"seats": 5}}]),
        ("from('teams').select('nothing')", {"error": "42703"}),
        ("from('teams').select('profiles(id)')", {"error": "PGRST200"}),
        ("from('nothing').select()", {"error": "PGRST205"}),
        ("from('teams').insert({ id: 3, name: 'blue' })", {"error": "23505"}),
        ("from('teams').insert({ id: 3, nothing: 1 })", {"error": "PGRST204"}),
        ("from('players').insert({ id: 3, team_id: 9 })", {"error": "23503"}),
        ("from('teams').upsert({ id: 7, name: 'blue' }, { onConflict: 'name', ignoreDuplicates: true }).select()", []),
        ("from('teams').update({ seats: 0 }).gt('id', 0).select().single()", {"error": "PGRST116"}),
        ("from('teams').delete()", {"error": "21000"}),
        ("rpc('add', { a: 2 })", 3),
        ("rpc('add', { a: 2, b: 5 }, { get: true })", 7),
        ("rpc('larger', { than: 4 }).select('id').lt('id', 2)", ids(1)),
        ("rpc('refuse')", {"error": "P0001"}),
        ("rpc('add', { c: 1 })", {"error": "PGRST202"}),
        ("functions.invoke('relay', { body: '\"via the host\"' })", "/relay"),
    ],
)
def test_rest_answers_as_postgrest_does_and_changes_nothing_it_refuses(edge, expression, expected):
    before = edge[0].snapshot().tables

    assert evaluate(edge, f"admin.{expression}") == expected
    assert edge[0].snapshot().tables == before


def test_rows_are_written_changed_and_deleted(edge):
    rows = "[{ id: 5, seats: 2, extra: { a: '100%' } }, { id: 6 }], { defaultToNull: false }"
    written = evaluate(edge, f"admin.from('teams').insert({rows}).select('seats, extra')")
    assert written == [{"seats": 2, "extra": {"a": "100%"}}, {"seats": 1, "extra": None}]

    assert evaluate(edge, "admin.from('teams').upsert({ id: 5, seats: 3 })") is None
    assert evaluate(edge, "admin.from('teams').update({ seats: 4 }).eq('seats', 1).select('id')") == ids(6)
    assert [row["seats"] for row in table(edge[0], "teams").rows] == [5, 8, 3, 4]

    assert evaluate(edge, "admin.from('teams').delete({ count: 'exact' }).gt('id', 4)") == 2


def test_grants_and_row_security_are_real(edge):
    app, twin = edge
    people = twin.story(Identity)
    ada, _ = (people.sign_up(Person(name, f"{name}@example.com", "")) for name in ("Ada", "Bo"))
    token = people.token(ada, at=twin.clock)

    assert evaluate(edge, "caller.from('profiles').select('name')", token) == [{"name": "Ada"}]
    assert evaluate(edge, "caller.from('profiles').select('name')") == []
    assert evaluate(edge, f"caller.from('profiles').insert({{ id: '{ada}' }})", token) == {"error": "42501"}
    assert evaluate(edge, "caller.from('teams').select('id').eq('id', 1)") == ids(1)
    assert evaluate(edge, "caller.from('teams').delete().eq('id', 2)") == {"error": "42501"}
    assert evaluate(edge, f"admin.auth.getUser('{token}')")["user"]["email"] == "ada@example.com"
    assert len(evaluate(edge, "admin.auth.admin.listUsers()")["users"]) == len(table(app, "auth.users").rows)
    assert evaluate(edge, "caller.auth.admin.listUsers()", token) == {"error": "not_admin"}


@pytest.mark.parametrize(
    "flaw", ["alg_none", "wrong_key", "unknown_key", "edited_payload", "algorithm_confusion", "expired"]
)
def test_the_gateway_and_the_auth_service_refuse_a_bad_token(edge, flaw):
    app, twin = edge
    people = twin.story(Identity)
    user = people.sign_up(Person("Cy", f"{flaw}@example.com", ""))
    token = (
        people.token(user, at=twin.clock - 4000)
        if flaw == "expired"
        else people.token(user, at=twin.clock, forgery=flaw)
    )

    assert post(app, "/functions/v1/query", "1", {"authorization": f"Bearer {token}"}).status == 401
    assert evaluate(edge, f"admin.auth.getUser('{token}')") == {"error": "bad_jwt"}


def test_a_function_without_verify_jwt_is_open_and_its_late_work_is_seen(edge):
    app, _ = edge

    assert post(app, "/functions/v1/query", "1").status == 401
    assert answer(app, "/functions/v1/relay", "late") == "/relay"

    assert app.settle() and app.snapshot().memory["supabase/functions/relay/index.seen"][-1] == "late"


PIECES = [
    "id",
    "name",
    "players",
    "or",
    "and",
    "not",
    "eq",
    "in",
    "is",
    "like",
    "null",
    "1",
    "->",
    "::",
    "!inner",
    *".,()\"'*%\\;:{}\0 ",
]
phrases = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(name=st.sampled_from(["select", "order", "or", "name", "limit"]) | phrases, value=phrases)
def test_any_filter_is_answered_or_refused_as_the_callers_fault(edge, name, value):
    twin = edge[1]

    response = twin.handle(Request("GET", "/rest/v1/teams", urlencode({name: value}), {"apikey": twin.api_key}))

    assert response.status in (200, 400, 404) and b"this form of" not in response.body
    assert json.loads(response.body) is not None and b'"42601"' not in response.body


def test_the_python_client_signs_up_and_reads_its_own_row(cache, tmp_path):
    script = """
        import os, supabase
        client = supabase.create_client(os.environ["SUPABASE_URL"], os.environ["SUPABASE_ANON_KEY"])
        login = {"email": "di@example.com", "password": "correct horse"}
        client.auth.sign_up({**login, "options": {"data": {"name": "Di"}}})
        client.auth.sign_in_with_password(login)
        print(client.table("profiles").select("name", count="exact").single().execute().data, client.rpc("add", {"a": 1}).execute().data)
    """
    migration = next((APPS / "edge").rglob("*.sql")).read_bytes()
    files = {"requirements.txt": "supabase", "run.py": script, "supabase/migrations/1.sql": migration}
    world, printed = WithSupabase(), []

    with prepared(write_tree(tmp_path, files), cache, env=world.env, dev=True) as project:
        run_command(project, "python run.py", world, printed.append)

    assert "".join(printed).endswith("{'name': 'Di'} 2\n")
