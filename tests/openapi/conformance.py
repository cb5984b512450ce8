"""Judges an import from the outside: by the spec's own text, and with the jsonschema library."""

import lzma
import re
import time
from dataclasses import dataclass, field

import orjson
from jsonschema import Draft202012Validator

from app.flows.model import Workflow
from app.flows.runner import run_workflow
from app.openapi import compile_spec, reading
from app.twin.twin import Twin


@dataclass
class Score:
    seconds: float
    operations: int
    collections: int = 0
    uncovered: list = field(default_factory=list)
    workflows: int = 0
    failed: list = field(default_factory=list)
    answers: int = 0
    misfits: list = field(default_factory=list)


def content_of(file):
    return lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()


def spec_files(folder):
    return sorted(file for file in folder.glob("*.*") if re.search(r"(?<!swagger2)\.(json|yaml)(\.xz)?$", file.name))


def create_and_read_pairs(document):
    """A POST, and a GET one value further down."""
    paths = document.get("paths") or {}
    posts = {re.sub(r"\{[^}]*\}", "{}", path).removesuffix(".json"): path for path in paths if "post" in paths[path]}
    for path, item in paths.items():
        parent, _, last = re.sub(r"\{[^}]*\}", "{}", path).removesuffix(".json").rpartition("/")
        if "get" in item and last == "{}" and parent in posts and not parent.endswith("}"):
            yield f"POST {posts[parent]}", f"GET {path}"


def as_json_schema(node):
    """OpenAPI 3.0's dialect in 2020-12's words. oneOf counts as anyOf: real specs' alternatives overlap."""
    if isinstance(node, list):
        return [as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    made = {("anyOf" if key == "oneOf" else key): as_json_schema(value) for key, value in node.items()}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(made.get(exclusive), bool) and made.pop(exclusive):
            made[exclusive] = made.pop(bound)
    if isinstance(made.get("pattern"), str) and "\\p" in made["pattern"]:
        del made["pattern"]
    return {"anyOf": [made, {"type": "null"}]} if made.get("nullable") is True else made


class Judge:
    def __init__(self, document):
        self.document = as_json_schema(document)
        self.validator = Draft202012Validator(self.document)

    def misfit(self, method, path, status, body):
        answers = self.document["paths"][path][method.lower()].get("responses", {})
        answer = answers.get(str(status)) or answers.get(f"{status // 100}XX") or answers.get("default") or {}
        while "$ref" in answer:
            answer = reading.target(self.document, answer["$ref"])
        schema = answer.get("content", {}).get("application/json", {}).get("schema")
        if schema is None or status == 204:
            return None
        error = next(self.validator.evolve(schema=schema).iter_errors(body), None)
        return error and f"{method} {path} {status}: {error.json_path} {error.message[:160]}"


def score(content):
    started = time.process_time()
    compiled = compile_spec(content)
    workflows = [Workflow.model_validate(each) for each in compiled.workflows]
    result = Score(time.process_time() - started, len(compiled.provider.api.operations), workflows=len(workflows))
    document = compiled.provider.resources.schemas.document
    calls = [{step.description for step in workflow.steps} for workflow in workflows]
    pairs = list(create_and_read_pairs(document))
    result.collections = len(pairs)
    result.uncovered = [pair[0] for pair in pairs if not any(set(pair) <= each for each in calls)]
    twin, judge = Twin.in_memory(compiled.provider, seed=1), Judge(orjson.loads(orjson.dumps(document)))
    for workflow in workflows:
        run = run_workflow(twin, workflow)
        result.failed += [f"{workflow.id}: {step.detail}" for step in run.steps if step.status == "failed"]
        for step in run.steps:
            if answer := step.data.get("response"):
                result.answers += 1
                misfit = judge.misfit(*step.description.split(" ", 1), answer["status"], answer["body"])
                result.misfits += [misfit] if misfit else []
    return result
