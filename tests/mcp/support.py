import json
from concurrent.futures import ThreadPoolExecutor

SIXTEEN = set(
    "guide find_bugs fix_bug prove_fix quickrun verify_behavior run_workflow run_all_workflows list_workflows"
    " list_scenarios set_scenario list_runs list_specs import_spec submit_proof coach".split()
)
SEATS = "people end up with more seats than they bought after a Paddle payment"
_PET = {"content": {"application/json": {"schema": {"type": "object", "properties": {"id": {"type": "string"}}}}}}
_ID = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
PETS = json.dumps(
    {
        "openapi": "3.0.3",
        "info": {"title": "Pets", "version": "2"},
        "paths": {
            "/pets": {"post": {"requestBody": _PET, "responses": {"201": {"description": "made"} | _PET}}},
            "/pets/{id}": {"get": {"parameters": _ID, "responses": {"200": {"description": "one"} | _PET}}},
        },
    }
)
PROBE = {
    "name": "replay",
    "request": {"method": "POST", "path": "/hook", "body": "sk_test_4eC39HqLyjWDarjtT1"},
    "before": {"status": 200, "body": "<script>alert(1)</script>"},
    "after": {"status": 409, "body": "seen"},
}


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}
