"""Writes specs/stripe/parameters.json from the installed SDK and an older spec.

Usage: python -m tests.providers.stripe_parameters SPEC.yaml.xz
"""

import ast
import json
import lzma
import re
import sys
from collections import defaultdict
from pathlib import Path

import stripe
import yaml

from app import providers
from app.data import data_dir

# Stripe still takes these, though neither source lists them.
UNLISTED = {"subscriptions.update": {"quantity"}, "subscription_items.create": {"plan"}}


def route(method, path):
    return method.upper(), re.sub(r"\{\w+\}", "{}", path)


def from_sdk(known):
    root = Path(stripe.__file__).parent
    fields = {}
    for file in root.glob("params/**/_*_params.py"):
        first = next(node for node in ast.parse(file.read_text()).body if isinstance(node, ast.ClassDef))
        names = {node.target.id for node in first.body if isinstance(node, ast.AnnAssign)}
        fields[file.parent.name, first.name] = names
    call = re.compile(
        r'def \w+\((?:(?!def ).)*?"(\w+Params)"(?:(?!def ).)*?"(get|post|delete)",\s+"(/v1/[^"]+)"', re.DOTALL
    )
    for file in root.glob("**/_*_service.py"):
        for name, method, path in call.findall(file.read_text()):
            known[route(method, path)] |= fields.get(
                ("params" if file.parent == root else file.parent.name, name), set()
            )


def from_spec(known, spec):
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            known[route(method, path)] |= {
                one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"
            }
            for content in operation.get("requestBody", {}).get("content", {}).values():
                known[route(method, path)] |= content["schema"].get("properties", {}).keys()


def main(spec_file):
    known = defaultdict(lambda: {"expand"})
    from_sdk(known)
    with lzma.open(spec_file) as spec:
        from_spec(known, yaml.load(spec, yaml.CSafeLoader))
    names = {
        one.name: " ".join(sorted(known[route(one.method, one.path)] | UNLISTED.get(one.name, set())))
        for one in providers.load("stripe").api.operations
        if not one.page
    }
    (data_dir("specs") / "stripe" / "parameters.json").write_text(json.dumps(names, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
