"""Checks JSON against a provider's official OpenAPI file."""

import json
import lzma
import re

import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match


def _as_json_schema(node):
    """OpenAPI 3.0's `nullable`, in JSON Schema's terms. `oneOf` is read as `anyOf`: the specs' branches overlap."""
    if isinstance(node, list):
        return [_as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {"anyOf" if key == "oneOf" else str(key): _as_json_schema(value) for key, value in node.items()}
    return {"anyOf": [{"type": "null"}, schema]} if node.get("nullable") is True else schema


class Spec:
    def __init__(self, file, prefix=""):
        data = lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
        self.document = _as_json_schema(json.loads(data) if ".json" in file.name else yaml.load(data, yaml.CSafeLoader))
        self.root = Draft202012Validator(self.document)
        paths = sorted(self.document.get("paths") or {}, key=lambda path: path.count("{"))
        self.routes = [(re.compile(re.sub(r"\\\{.*?\\\}", "[^/]+", re.escape(prefix + path))), path) for path in paths]

    def problems(self, schema, value):
        errors = (best_match([error]) for error in self.root.evolve(schema=schema).iter_errors(value))
        return [f"{'.'.join(map(str, error.absolute_path))}: {error.message[:160]}" for error in errors]

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        target = self.document
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
        return target

    def answer_problems(self, entry):
        """None if the spec doesn't have the operation."""
        method, status = entry.request.method.lower(), str(entry.response.status)
        found = (self.document["paths"][path] for pattern, path in self.routes if pattern.fullmatch(entry.request.path))
        responses = next((item[method]["responses"] for item in found if method in item), None)
        if responses is None:
            return None
        response = responses.get(status) or (not entry.response.ok and responses.get("default"))
        if not response:
            return [f"the spec has no status {status}"]
        content = self._resolved(response).get("content", {}).get("application/json")
        return self.problems(content["schema"], json.loads(entry.response.body)) if content else []

    def event_problems(self, event):
        hooks = self.document.get("webhooks") or self.document["x-webhooks"]
        return self.problems(
            hooks[event.type]["post"]["requestBody"]["content"]["application/json"]["schema"], event.payload
        )
