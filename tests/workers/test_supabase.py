"""The Supabase twin over a real Postgres, through supabase-js in an Edge Function and through supabase-py."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app import providers
from app.providers.supabase import attach
from app.providers.supabase.database import ATTACHED
from app.twin.stories import Identity, Person
from app.twin.twin import Twin
from app.twin.wire import Request
from tests.workers.support import APPS, Recorder, answer, booted, post, prepared, table, write_tree
from workers.runtime import probe
from workers.runtime.postgres.gaps import from_types
from workers.runtime.project import run_command

pytestmark = pytest.mark.skipif("postgres" not in probe.describe().programs, reason="Postgres is not installed")
ROLES = {
    "URL": "base_url",
    "ANON_KEY": "publishable_key",
    "SERVICE_ROLE_KEY": "api_key",
    "JWT_SECRET": "jwt_secret",
    "JWKS": "jwks",
}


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


def test_a_token_of_a_session_that_signed_out_gets_no_user(edge):
    """supabase/auth, internal/api/auth.go: the session in the token's claims must still exist."""
    login = "{ email: 'out@example.com', password: 'correct horse' }"
    first = evaluate(edge, f"caller.auth.signUp({login})")["session"]["access_token"]
    second = evaluate(edge, f"caller.auth.signInWithPassword({login})")["session"]["access_token"]
    evaluate(edge, f"admin.auth.admin.signOut('{first}', 'local')")

    refused = edge[1].handle(
        Request("GET", "/auth/v1/user", "", {"apikey": edge[1].api_key, "authorization": f"Bearer {first}"})
    )
    assert (refused.status, json.loads(refused.body)["error_code"]) == (403, "session_not_found")
    assert evaluate(edge, f"admin.auth.getUser('{second}')")["user"]["email"] == "out@example.com"


def test_an_upsert_that_only_updates_answers_200(edge):
    """PostgREST's Response.hs."""
    upsert = "admin.from('teams').upsert({ id: 70 }).then(({ status }) => ({ data: status }))"
    assert [evaluate(edge, upsert) for _ in range(2)] == [201, 200]
    evaluate(edge, "admin.from('teams').delete().eq('id', 70)")


def test_storage_keeps_bytes_and_obeys_the_apps_policies(edge):
    """The errors are those of supabase/storage, src/internal/errors/codes.ts."""
    twin = edge[1]
    people = twin.story(Identity)
    fay, gus = (people.sign_up(Person(name, f"{name}@example.com", "")) for name in ("Fay", "Gus"))

    def files(user, call):
        told = ".then(({ data, error }) => ({ data: error ? error.statusCode : data }))"
        return evaluate(edge, f"caller.storage.from('papers').{call}{told}", people.token(user, at=twin.clock))

    def fetched(url):
        path, _, query = url.partition(".co")[2].partition("?")
        return twin.handle(Request("GET", path, query))

    text, name = "new Blob(['é\\r\\n\\0'], { type: 'text/plain' })", f"{fay}/2026/a b.txt"
    assert files(fay, f"upload('{name}', {text})")["fullPath"] == f"papers/{name}"
    assert files(fay, f"upload('{name}', {text})") == "409"
    assert files(fay, f"upload('{name}', {text}, {{ upsert: true }})")["path"] == name
    assert files(fay, f"upload('{fay}/é.txt', {text})") == "400"
    assert files(fay, f"upload('{fay}/a.png', 'x', {{ contentType: 'image/png' }})") == "415"
    assert files(fay, f"upload('{fay}/big.txt', 'x'.repeat(101))") == "413"
    assert files(gus, f"upload('{fay}/b.txt', {text})") == "403"
    assert files(gus, f"createSignedUrl('{name}', 60)") == "404"
    assert files(gus, f"list('{fay}')") == files(gus, f"remove(['{name}'])") == []

    url = files(fay, f"createSignedUrl('{name}', 60)")["signedUrl"]
    assert fetched(url).body == "é\r\n\0".encode()
    assert not fetched(url.replace("2026", "2027")).ok and not fetched(url.replace("/sign/", "/public/")).ok
    token = files(fay, f"createSignedUploadUrl('{fay}/c.txt')")["token"]
    assert files(gus, f"uploadToSignedUrl('{fay}/c.txt', '{token}', {text})")["path"] == f"{fay}/c.txt"
    assert files(fay, f"move('{fay}/c.txt', '{gus}/c.txt')") == "403"
    files(fay, f"move('{fay}/c.txt', '{fay}/d.txt')")
    files(fay, f"copy('{fay}/d.txt', '{fay}/0.txt')")
    assert [entry["name"] for entry in files(fay, f"list('{fay}')")] == ["2026", "0.txt", "d.txt"]
    assert files(fay, f"info('{name}')")["size"] == 5
    assert [entry["name"] for entry in files(fay, f"remove(['{name}', 'none'])")] == [name]

    def admin(call):
        return evaluate(
            edge, f"admin.storage.{call}.then(({{ data, error }}) => ({{ data: error?.statusCode ?? data }}))"
        )

    assert admin("createBucket('logos', { public: true, fileSizeLimit: '1MB' })") == {"name": "logos"}
    assert [(one["id"], one["file_size_limit"]) for one in admin("listBuckets()")[-2:]] == [
        ("papers", 100),
        ("logos", 10**6),
    ]
    assert admin("deleteBucket('papers')") == "409" and admin("getBucket('none')") == "404"
    admin("emptyBucket('papers')")
    assert admin("deleteBucket('papers')") == {"message": "Successfully deleted"}


@pytest.mark.parametrize(
    "flaw", ["alg_none", "wrong_key", "unknown_key", "edited_payload", "algorithm_confusion", "expired", "early"]
)
@pytest.mark.parametrize("algorithm", ["HS256", "ES256"])
def test_the_gateway_and_the_auth_service_refuse_a_bad_token(edge, flaw, algorithm):
    app, twin = edge
    twin.configure(jwt_algorithm=algorithm)
    people = twin.story(Identity)
    user = people.sign_up(Person("Cy", f"{flaw}-{algorithm}@example.com", ""))
    genuine = people.token(user, at=twin.clock)
    assert evaluate(edge, f"admin.auth.getClaims('{genuine}')", genuine)["header"]["alg"] == algorithm
    token = (
        people.token(user, at=twin.clock - 4000)
        if flaw == "expired"
        else people.token(user, at=twin.clock, claims={"nbf": int(twin.clock) + 4000})
        if flaw == "early"
        else people.token(user, at=twin.clock, forgery=flaw)
    )

    refused = post(app, "/functions/v1/query", "1", {"authorization": f"Bearer {token}"})
    assert (refused.status, refused.headers["twinproof-refused-by"]) == (401, "verify_jwt")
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
        papers, name = client.storage.from_("papers"), client.auth.get_user().user.id + "/a.txt"
        papers.upload(name, b"kept")
        assert papers.download(name) == b"kept" and "token=" in papers.create_signed_url(name, 60)["signedURL"]
        print(client.table("profiles").select("name", count="exact").single().execute().data, client.rpc("add", {"a": 1}).execute().data)
    """
    migration = next((APPS / "edge").rglob("*.sql")).read_bytes()
    files = {"requirements.txt": "supabase", "run.py": script, "supabase/migrations/1.sql": migration}
    world, printed = WithSupabase(), []

    with prepared(write_tree(tmp_path, files), cache, env=world.env, dev=True) as project:
        run_command(project, "python run.py", world, printed.append)

    assert "".join(printed).endswith("{'name': 'Di'} 2\n")


def test_a_rewind_takes_new_users_away(cache):
    world = WithSupabase()
    with booted(APPS / "edge", cache, world, env=world.env) as app:
        app.checkpoint()
        world.twin.story(Identity).sign_up(Person("Ada", "ada@example.com", ""))

        assert app.rewind() and table(app, "auth.users").rows == []


def test_rewinds_do_not_use_up_the_connections(cache):
    world = WithSupabase()
    with booted(APPS / "edge", cache, world, env=world.env) as app:
        app.checkpoint()
        counts = set()
        for _ in range(3):
            assert app.rewind()
            with ATTACHED[world.twin.world].transaction() as connection:
                counts |= set(connection.execute("SELECT count(*) FROM pg_stat_activity"))

        assert len(counts) == 1


@pytest.mark.parametrize("quote", ['"', "'"])
def test_the_generated_types_give_references_in_either_kind_of_quotes(quote):
    types = """
      public: {
        Tables: {
          profiles: {
            Row: {
              team_id: string | null
            }
            Insert: {
            }
            Update: {
            }
            Relationships: [{ columns: ["team_id"]; referencedRelation: "teams"; referencedColumns: ["id"] }]
          }
        }
        Views: {
    """

    assert from_types(types.replace('"', quote))["profiles"].references == [("team_id", "teams", "id")]
