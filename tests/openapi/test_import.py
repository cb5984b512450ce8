import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import BadInput
from app.flows.model import Workflow
from app.flows.runner import run_workflow
from app.openapi import compile_spec, reading
from app.settings import Settings
from app.twin.twin import Twin
from benchmarks.fuzzing.damage import slots_of
from tests.openapi.conformance import content_of, score, spec_files
from tests.service.harness import ok, serving

FILE = Path(__file__).with_name("library.yaml")
TEXT = FILE.read_text("utf-8")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openapi")
    with serving(Settings(home=folder / "home", cache=folder / "cache")) as running:
        yield running


@pytest.fixture
def api(server):
    sandbox = ok(server.client().post("/api/sandboxes", json={"content": TEXT}))
    with httpx.Client(
        base_url=sandbox["base_url"], headers={"x-library-key": sandbox["api_key"]}, trust_env=False
    ) as api:
        yield api


def test_what_is_created_can_be_read_updated_and_deleted(api):
    created = api.post("/shelves", json={"name": "Poetry", "code": "aa", "above": {"name": "Top"}})
    shelf = created.json()["data"]
    assert (created.status_code, shelf["id"], shelf["lit"], shelf["above"]["name"]) == (201, 1, "off", "Top")
    assert "code" not in shelf
    assert ok(api.get("/shelves/1")) == ok(api.get("/api/v2/shelves/1")) == {"data": shelf}
    assert ok(api.patch("/shelves/1", json={"name": "Verse"}))["data"] == shelf | {"name": "Verse"}
    assert api.delete("/shelves/1").status_code == 204
    assert api.get("/shelves/1").status_code == 404
    assert ok(api.get("/shelves"))["data"] == []


def test_nested_objects_belong_to_their_parent(api):
    for name in ("One", "Two"):
        api.post("/shelves", json={"name": name})
    form = {"slug": "a/b", "pages": "12", "cover[colour]": "red"}
    book = ok(api.post("/shelves/2/books", data=form))
    assert book == {"slug": "a/b", "pages": 12, "cover": {"colour": "red"}, "shelf_id": 2, "status": "available"}
    assert (ok(api.get("/shelves/1/books")), ok(api.get("/shelves/2/books"))) == ([], [book])
    assert api.post("/shelves/2/books", data=form).status_code == 409
    assert api.post("/shelves/9/books", data=form).status_code == 404
    ok(api.post("/shelves/2/books/a%2Fb/borrow"))
    assert ok(api.get("/shelves/2/books/a%2Fb"))["status"] == "borrowed"
    api.delete("/shelves/2")
    assert api.get("/shelves/2/books/a%2Fb").status_code == 404


def test_lists_page_and_filter(api):
    for number in range(5):
        api.post("/shelves", json={"name": f"Shelf {number}", "lit": "on" if number % 2 else "off"})
    first = ok(api.get("/shelves", params={"limit": 3}))
    rest = ok(api.get("/shelves", params={"limit": 3, "after": first["meta"]["next_cursor"]}))
    assert [shelf["id"] for shelf in first["data"] + rest["data"]] == [1, 2, 3, 4, 5]
    assert rest["meta"] == {"total": 5, "next_cursor": None}
    assert [shelf["id"] for shelf in ok(api.get("/shelves?lit=on"))["data"]] == [2, 4]
    assert api.get("/shelves?limit=51").status_code == 400


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "name"),
        ({"name": 7}, "name"),
        ({"name": "ok", "lit": "dim"}, "lit"),
        ({"name": "ok", "colour": "red"}, "colour"),
        ({"name": "ok", "above": {"name": "x"}}, "above.name"),
        ({"name": "ok", "code": "a" * 80 + "!"}, "code"),
    ],
)
def test_a_bad_body_gets_the_specs_own_error(api, body, field):
    answer = api.post("/shelves", json=body)
    assert (answer.status_code, answer.json()["errors"][0]["field"]) == (422, field)
    assert ok(api.get("/shelves"))["data"] == []


def test_keys_routes_and_media_types_are_checked(api):
    assert api.get("/shelves", headers={"x-library-key": "wrong"}).status_code == 401
    assert api.get("/shelves", headers={"x-library-key": ""}).status_code == 401
    assert api.get("/nothing").status_code == 404
    assert api.post("/shelves", data={"name": "A form"}).status_code == 415


def test_the_run_command_takes_a_file_and_a_scenario(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "app.cli", "run", str(FILE), *arguments, "--json"]
        done = subprocess.run(command, capture_output=True, env={"TWINPROOF_HOME": str(tmp_path)}, check=False)
        return done.returncode, json.loads(done.stdout)

    status, summary = run("--all")
    assert (status, summary["passed"], summary["total"]) == (0, 2, 2)
    status, result = run("shelves_lifecycle", "--scenario", "rate_limited")
    assert (status, "429" in result["reason"]) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("as_json", [False, True])
def test_files_read_alike_however_they_were_saved(encoding, as_json):
    text = json.dumps(reading.read(TEXT.encode()), indent=1, ensure_ascii=False) if as_json else TEXT
    compiled = compile_spec(text.replace("\n", "\r\n").encode(encoding))
    assert (compiled.title, compiled.version, len(compiled.workflows)) == ("Bibliothèque", "2024-01-01", 2)


BOMB = "openapi: 3.0.0\na0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("<html></html>", "not an OpenAPI file"),
        ('{"openapi": "3.0.0", "paths": {', "not valid JSON"),
        ("swagger: '2.0'", "Swagger 2.0"),
        ("openapi: 4.0.0", "OpenAPI 4.0.0"),
        (BOMB, "alias bomb"),
        ("openapi: 3.0.0\na: &a [*a]", "holds itself"),
        ("openapi: 3.0.0\na: " + "[" * 500 + "]" * 500, "nests deeper"),
        (TEXT.replace("#/components/schemas/NewBook", "other.yaml#/NewBook"), "remote reference"),
        (TEXT.replace("schemas/NewBook", "schemas/Absent"), "points to nothing"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_their_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        compile_spec(content.encode())


AS_JSON = json.dumps(reading.read(TEXT.encode()))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.sampled_from([None, True, -1, 1e300, "", "{", [], [[]], {}, {"$ref": "#/paths"}]))
def test_a_damaged_spec_is_refused_or_served(position, junk):
    document = json.loads(AS_JSON)
    slots = list(slots_of(document))
    holder, key = slots[position % len(slots)]
    holder[key] = junk
    try:
        compiled = compile_spec(json.dumps(document).encode())
    except BadInput:
        return
    twin = Twin.in_memory(compiled.provider, seed=1)
    for workflow in compiled.workflows:
        run_workflow(twin, Workflow.model_validate(workflow))
    assert all(entry.modelled for entry in twin.ledger())


def test_real_specs_import_and_their_workflows_pass(shared):
    files = spec_files(shared / "openapi")
    assert files
    for file in files:
        found = score(content_of(file))
        assert len(found.uncovered) <= 0.2 * found.collections, (file.name, found.uncovered)
        assert len(found.failed) <= 0.1 * found.workflows, (file.name, found.failed)
        assert found.misfits == [], file.name
